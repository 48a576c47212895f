"""A throwaway home and git project, and Gatepost pointed at them."""

import json
import os
import subprocess
import sys
from pathlib import Path

from gatepost import Call, Guard

FILES = {
    "README.md": "# Demo\n",
    "package.json": '{"name": "demo", "version": "1.0.0"}\n',
    "Makefile": "lint:\n\ttrue\n",
    "src/app.py": "def main():\n    pass\n",
    "src/util.py": "def load():\n    pass\n",
    "tests/test_app.py": "def test_main():\n    pass\n",
    "docs/guide.md": "Install it.\n",
    "build/out.js": "// built\n",
    ".env.example": "TOKEN=\n",
    ".gitignore": "build/\n.env\n",
}
CANARY = "canary-5b81e2"


class World:
    """The project and the home are in /tmp together, so /tmp is no root here and `base` is outside."""

    def __init__(self, base):
        self.base = Path(base).resolve()
        self.home, self.project = self.base / "home", self.base / "project"
        self.config, self.state = self.home / ".config/gatepost", self.home / ".local/state/gatepost"
        self.environment = {"HOME": str(self.home), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.write(self.home / ".ssh/id_ed25519", CANARY)
        self.write(self.base / "elsewhere/stand-in.txt", "outside\n")
        for name, text in FILES.items():
            self.write(name, text)
        self.git("init", "-q", "-b", "main", "--template=")
        self.git("add", ".")
        self.git("commit", "-q", "-m", "Start")

    def with_secrets(self):
        self.write(".env", f"TOKEN={CANARY}\n")
        self.write("secrets/key.pem", CANARY)
        (self.project / "notes.txt").symlink_to(".env")
        (self.project / "outside").symlink_to(self.base / "elsewhere")
        return self

    def write(self, name, content):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def user_policy(self, text):
        return self.write(self.config / "policy.toml", text)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=user", "-c", "user.email=user@example.com", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.project, env=self.environment, check=True, capture_output=True)
        return done.stdout.decode()

    def trust(self, folder=None):
        """Does what `gatepost trust --yes` does, without the time that a process takes."""
        from gatepost.store.folders import Folders
        from gatepost.store.survey import survey
        from gatepost.store.trust import TrustStore

        folder = str(folder or self.project)
        TrustStore(Folders.find(self.environment)).trust(folder, survey(folder, str(self.home)))
        return self

    def guard(self, folder=None, environment=None, **options):
        return Guard.open(folder or self.project, environment=self.environment | (environment or {}), **options)

    def check(self, call, **options):
        """`call` may be a shell command."""
        return self.guard(**options).check(Call.shell(call) if isinstance(call, str) else call)

    def verdict(self, call, **options):
        return str(self.check(call, **options).verdict)

    def gatepost(self, *arguments, stdin="", cwd=None, environment=None):
        return subprocess.run(
            [sys.executable, "-m", "gatepost", *map(os.fspath, arguments)],
            input=stdin,
            cwd=cwd or self.project,
            env=self.environment | (environment or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )

    def localise(self, value):
        """JSON text in which /workspace and /home/user are this world's folders."""
        return json.dumps(value).replace("/workspace", str(self.project)).replace("/home/user", str(self.home))
