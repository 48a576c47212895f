"""Builds scratch git repositories that see nothing of the real home."""

import os
import subprocess

from tests.support.programs import require


class Scratch:
    """A repository with one commit, beside a home folder of its own."""

    def __init__(self, folder, *init_options):
        self.folder = folder.resolve()
        self.home = self.folder / "home"
        self.project = self.folder / "project"
        self.home.mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_EDITOR": "true",
        }
        settings = '[user]\nname = a\nemail = a@example.com\n[protocol "file"]\nallow = always\n'
        (self.home / ".gitconfig").write_text(settings)
        self.create(self.project, *init_options)

    def create(self, top, *init_options):
        self.git("init", "-q", "-b", "main", *init_options, top, cwd=self.folder)
        self.write(top / "a.txt", "one\n")
        self.write(top / "src/b.txt", "two\n")
        self.git("add", ".", cwd=top)
        self.git("commit", "-qm", "Start", cwd=top)
        return top

    def write(self, name, text, *, executable=False):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if executable:
            path.chmod(0o755)
        return path

    def git(self, *arguments, cwd=None, check=True):
        """What git prints, or None if it fails and `check` is off."""
        done = self._run(arguments, cwd)
        assert not (check and done.returncode), done.stderr
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def output(self, *arguments):
        """All that git prints, whether or not it fails."""
        done = self._run(arguments, None)
        return os.fsdecode(done.stderr + done.stdout)

    def _run(self, arguments, cwd):
        return subprocess.run(
            [require("git"), *map(str, arguments)],
            cwd=cwd or self.project,
            env={**self.environment, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
