"""Compares a confined `echo` from Python with bare bubblewrap, in a 10,000-file project. Exits 1 past the target."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gatepost.guard.checker import Checker, Terms
from gatepost.guard.running import run_decided
from gatepost.guard.workspace import Workspace
from gatepost.model.call import Call
from gatepost.store.folders import Folders
from gatepost.store.overrides import Overrides
from gatepost.store.sessions import Session

MOST_TIMES_BARE = 3
ROUNDS = 41
FOLDERS, FILES_IN_EACH = 500, 20
BARE = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "echo"]


def make_project(home):
    project = home / "project"
    for number in range(FOLDERS):
        folder = project / f"package{number // 25}/module{number}"
        folder.mkdir(parents=True)
        for index in range(FILES_IN_EACH):
            (folder / f"file{index}.py").touch()
    for name in (".env", "Makefile", "package.json"):
        (project / name).touch()
    (project / ".gitignore").write_text(".env\n")
    for name in (".pyenv", ".cache/pip", ".config/gatepost"):
        (home / name).mkdir(parents=True)
    (home / ".config/gatepost/policy.toml").write_text('runner = "bwrap"\ndeny = ["Read(*.sqlite)"]\n')
    for arguments in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *arguments], cwd=project, env={"PATH": os.defpath}, check=True)
    return project


def confined_echo(project, home):
    """A trial that runs a command which has been judged. The judge and checkpoints have benchmarks of their own."""
    environment = {"PATH": os.defpath, "HOME": str(home)}
    workspace = Workspace(str(project), Overrides(trust=True), Folders.find(environment), environment)
    checker, call = Checker(workspace, Session()), Call.shell("echo")
    decision = checker.decide(call, Terms(can_confine=True))
    assert decision.confined
    return lambda write: run_decided(checker, call, decision, stdout=write)


def bare(write):
    with subprocess.Popen(BARE, stdout=subprocess.PIPE) as process:
        write(process.stdout.read(1))


def timed(trial):
    """The seconds until the command's output comes, and until all has been cleared away."""
    moments = [time.perf_counter()]
    trial(lambda output: moments.append(time.perf_counter()))
    return moments[1] - moments[0], time.perf_counter() - moments[0]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        project = make_project(home)
        trials = {"bare bubblewrap": bare, "confined": confined_echo(project, home)}
        rounds = [
            {name: timed(trial) for name, trial in trials.items()}
            | {"confined, first command": timed(confined_echo(project, home))}
            for _ in range(ROUNDS)
        ]
    medians = {name: [statistics.median(each[name][part] for each in rounds) for part in (0, 1)] for name in rounds[0]}
    least_start, least_whole = medians["bare bubblewrap"]
    for name, (start, whole) in medians.items():
        print(f"{name:24} start {start * 1000:6.1f} ms {start / least_start:4.1f}x", end="")
        print(f"   whole run {whole * 1000:6.1f} ms {whole / least_whole:4.1f}x")
    return medians["confined"][0] > MOST_TIMES_BARE * least_start


if __name__ == "__main__":
    sys.exit(main())
