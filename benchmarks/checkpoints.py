"""Measures checkpoints against `git status` on the same tree: `python benchmarks/checkpoints.py [FILES ...]`.

The two take turns, so that a busy machine slows both alike. Exits with 1 if a checkpoint of an unchanged project
costs more than three times `git status`.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from gatepost.undo.history import History
from gatepost.undo.values import Author

ROUNDS = 15
FILES_PER_FOLDER = 20
FILE_BYTES = 2048
LARGEST_RATIO = 3
GIT_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
FRESH_PROCESS = "import sys; from gatepost.undo.history import History; History(*sys.argv[1:]).checkpoint()"


def git(project: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=project, env=GIT_ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)


def make_project(project: Path, files: int) -> None:
    for number in range(files):
        folder = project / f"package{number // 1000}" / f"module{number // FILES_PER_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_text(os.urandom(FILE_BYTES // 8).hex() * 4)
    (project / ".gitignore").write_text("*.pyc\nbuild/\n")
    git(project, "init", "--quiet")
    git(project, "add", "--all")
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    git(project, *identity, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Start")
    os.sync()
    time.sleep(1)  # Git rereads files that are as new as its index.
    git(project, "status")


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(action: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), cpu_seconds()
    action()
    return time.perf_counter() - wall, cpu_seconds() - cpu


def run(scratch: Path, files: int) -> bool:
    project, state = scratch / "project", scratch / "state"
    make_project(project, files)
    history = History(str(project), str(state))
    edited = project / "package0" / "module0" / "file0.py"

    def call(paths: list[str] | None) -> None:
        history.before("call", Author(agent="benchmark"), paths)
        edited.write_text(os.urandom(8).hex())
        history.after("call")

    wall, cpu = measure(history.checkpoint)
    size = sum(path.stat().st_size for path in state.rglob("*"))
    print(f"{files:,} files: first checkpoint {wall:.1f} s ({cpu:.1f} s CPU), store {size / 1e6:.0f} MB")
    unchanged: dict[str, Callable[[], object]] = {
        "git status": lambda: git(project, "status"),
        "checkpoint, no change": history.checkpoint,
        "the same, in a new Python": lambda: subprocess.check_call(
            [sys.executable, "-c", FRESH_PROCESS, project, state]
        ),
    }
    changing: dict[str, Callable[[], object]] = {
        "before + after an edit": lambda: call([str(edited)]),
        "before + after a command": lambda: call(None),
    }
    medians = {}
    for actions in (unchanged, changing):
        rounds = [{name: measure(action) for name, action in actions.items()} for _ in range(ROUNDS)]
        for name in actions:
            medians[name] = [statistics.median(times[name][clock] for times in rounds) for clock in (0, 1)]
    git_wall, git_cpu = medians["git status"]
    for name, (wall, cpu) in medians.items():
        print(f"  {name:27}{wall * 1e3:6.0f} ms {wall / git_wall:5.2f}x   CPU{cpu * 1e3:6.0f} ms {cpu / git_cpu:5.2f}x")
    return medians["checkpoint, no change"][0] <= LARGEST_RATIO * git_wall


def main() -> int:
    passed = True
    for files in map(int, sys.argv[1:] or ["10000", "100000"]):
        with tempfile.TemporaryDirectory() as scratch:
            passed &= run(Path(scratch), files)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
