"""The matcher against real git."""

import os
import random
import re
import subprocess

import pytest

from gatepost.policy.ignore import IgnoreFile
from tests.support.programs import require

ROUNDS = 5_000 if os.environ.get("GATEPOST_LONG_TESTS") else 300
FOLDERS = ["a", "b", "a/b", "a/a", "a/b/c", "b/a b", "é"]
NAMES = ["c", "ab", "a.x", ".x", "B", "#a", "!a", "a ", "*", "[a]", "-", "]", "é.x", "1", "\\", "^"]
PIECES = [
    *["a", "b", "c", "/", "*", "**"] * 5,
    *("?", ".x", "**/", "/**", "/**/", "***", "B", "é", " ", "\\ ", "\\", "\\*", "\\#", "\\!", "#", "!", "[", "]", "-"),
    *(
        "[ab]",
        "[!a]",
        "[^b]",
        "[a-c]",
        "[c-a]",
        "[]]",
        "[a-]",
        "[\\]]",
        "[[:digit:]]",
        "[[:upper:]-]",
        "[[:no:]]",
        "\t",
    ),
    *("[a/]", "\\/", "[--a]", "[[]", "[[:a]", "[é]"),
]
# Git lets the stars in `a**/b` span folders, and keeps those in `**\/b` from matching none.
AGAINST_THE_MANUAL = r"[^/*]\*\*+(/|$)|\*\*\\/"


def random_lines(chance):
    def line():
        return "!" * (chance.random() < 0.3) + "".join(chance.choices(PIECES, k=chance.randint(1, 4)))

    return [each for each in (line() for _ in range(chance.randint(1, 6))) if not re.search(AGAINST_THE_MANUAL, each)]


def test_it_ignores_what_git_ignores(world):
    require("git")
    top = world.project / "tree"
    top.mkdir()
    world.git("-C", top, "init", "-q", "--template=")
    for folder in FOLDERS:
        (top / folder).mkdir()
    entries = [*FOLDERS, *(f"{folder}{name}" for folder in ("", "a/", "a/b/c/", "b/a b/", "é/") for name in NAMES)]
    chance, ignored = random.Random(2), 0
    for _ in range(ROUNDS):
        lines = random_lines(chance)
        (top / ".gitignore").write_text("\n".join(lines) + "\n", encoding="utf-8")
        listed = "".join(f"./{entry}\0" for entry in entries).encode()
        command = ["git", "-c", "core.ignoreCase=false", "check-ignore", "--stdin", "-z", "--no-index"]
        done = subprocess.run(command, input=listed, cwd=top, env=world.environment, capture_output=True, check=False)
        assert done.returncode in (0, 1), done.stderr
        by_git = {path[2:] for path in done.stdout.decode().split("\0") if path}
        file = IgnoreFile(lines)
        ours = {entry for entry in entries if file.ignoring(entry.split("/"), entry in FOLDERS)}
        assert ours == by_git, lines
        ignored += bool(by_git)
    assert ignored > ROUNDS / 3


@pytest.mark.parametrize("pattern", ["*a" * 50 + "*b", "**/a/" * 50 + "b", "*[a]?" * 40 + "[b]"])
def test_a_pattern_built_to_backtrack_gets_its_answer(pattern):
    file = IgnoreFile([pattern])
    assert not file.ignoring(["a", "a" * 250] * 100, False)
    assert file.ignoring([*["a"] * 100, "b", "a" * 250 + "b"], False)


def test_in_any_case_it_matches_as_a_case_blind_disk_would():
    file = IgnoreFile(["Secret/", "[A-C].txt", "café"], any_case=True)
    assert all(file.ignoring(names, False) for names in (["SECRET", "a"], ["b.TXT"], ["CAFE\u0301"]))
    assert not file.ignoring(["d.txt"], False)
