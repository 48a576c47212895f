"""What ten times the rules, command length, tree size and log size cost. Exits 1 past a target."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gatepost import Call, Guard

COMMANDS = [
    "git status && rg TODO src",
    "cat src/a.py | head -5",
    "npm test -- --watch",
    "rm -rf build",
    "tool7 go now",
]
ROUNDS = 15


def processor_seconds():
    """By the wall clock a busy machine slows long work more than short work, which fits into one turn on a core."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(work):
    start = processor_seconds()
    work()
    return processor_seconds() - start


def ratio(small, large):
    """They take turns, so that a slow moment slows both."""
    pairs = [(seconds(small), seconds(large)) for _ in range(ROUNDS)]
    return statistics.median(of_large / of_small for of_small, of_large in pairs)


def open_guard(home, policy=""):
    (home / "project/src").mkdir(parents=True)
    (home / ".config/gatepost").mkdir(parents=True)
    (home / ".config/gatepost/policy.toml").write_text(policy)
    return Guard.open(home / "project", trust=True, environment={"HOME": str(home), "PATH": os.environ["PATH"]})


def rules(home, size):
    kinds = [
        "Bash(tool{} go:*)",
        "Bash(git task{}:*)",
        "Read(area{}/**)",
        "Edit(**/*.kind{})",
        "WebFetch(domain:h{}.test)",
    ]
    texts = [kinds[number % len(kinds)].format(number) for number in range(size)]
    guard = open_guard(home, f"allow = {texts[0::3]}\nask = {texts[1::3]}\ndeny = {texts[2::3]}\n")
    return lambda: [guard.check(Call.shell(command)) for command in COMMANDS * 40]


def command_length(home, size):
    guard, call = open_guard(home), Call.shell("; ".join(f"grep -n word{n} src/file{n}.py | head" for n in range(size)))
    return lambda: guard.check(call)


def tree_size(home, size):
    guard = open_guard(home)
    for number in range(size):
        (folder := home / f"project/src/part{number // 20}").mkdir(exist_ok=True)
        (folder / f"file{number}.py").touch()
    assert guard.check(Call.shell("grep -r TODO .")).verdict == "allow"
    return lambda: guard.check(Call.shell("grep -r TODO ."))


def filled_log(home, size):
    guard = open_guard(home)
    guard.authorize(Call.shell("ls"))
    log = home / ".local/state/gatepost/audit/audit.jsonl"
    log.write_bytes(log.read_bytes() * size)
    return guard


def log_append(home, size):
    guard = filled_log(home, size)
    return lambda: [guard.authorize(Call.shell("ls")) for _ in range(20)]


def log_search(home, size):
    return log_command(home, size, "log", "--verdict", "deny")


def log_report(home, size):
    return log_command(home, size, "report")


def log_command(home, size, *arguments):
    filled_log(home, size)
    argv = [sys.executable, "-m", "gatepost", *arguments]
    options = {"cwd": home / "project", "env": {"HOME": str(home)}, "check": True, "capture_output": True}
    return lambda: subprocess.run(argv, **options)


def main():
    missed = False
    sizes = [
        (rules, 100, 2),
        (command_length, 50, 10),
        (tree_size, 1000, 10),
        (log_append, 2000, 10),
        (log_search, 2000, 10),
        (log_report, 2000, 10),
    ]
    for prepare, size, most in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            times = ratio(*(prepare(Path(scratch, str(each)), each) for each in (size, 10 * size)))
        print(f"{prepare.__name__:<16}{size:>6} to {10 * size:<7}{times:6.2f} times (at most {most})")
        missed |= times > most
    return missed


if __name__ == "__main__":
    sys.exit(main())
