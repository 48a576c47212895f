"""git and gh commands are described as the tables beside this file say."""

import tomllib
from pathlib import Path

import pytest

from gatepost.disk.view import DiskView
from tests.support.descriptions import describe, summary
from tests.support.repositories import Scratch


def cases(program):
    groups = tomllib.loads(Path(__file__).with_name(f"{program}_cases.toml").read_text())
    return [case for group in groups.values() for case in group.items()]


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    scratch = Scratch(tmp_path_factory.mktemp("git"))
    scratch.write(".env", "")
    return DiskView(str(scratch.project), str(scratch.home), {"PATH": "/usr/bin:/bin"})


def lines(expected, usual, without):
    written = set(expected.split("; "))
    return sorted(written - {without} if without in written else written | {usual})


@pytest.mark.parametrize(("command", "expected"), cases("git"))
def test_git(command, expected, view):
    assert summary(describe(command, view), view) == lines(expected, "repository", "no repository")


@pytest.mark.parametrize(("command", "expected"), cases("gh"))
def test_gh(command, expected, view):
    assert summary(describe(command, view), view) == lines(expected, "connect implied", "offline")


@pytest.mark.parametrize(
    ("command", "is_plain"),
    [
        ("git merge-base main HEAD", True),
        ("git rev-parse HEAD~1", True),
        ("git --no-pager rev-parse --short main", True),
        ("git rev-list --count HEAD", True),
        ("gh run list --json databaseId -q .[0].databaseId", True),
        ("""gh run view 1 --json jobs -q '.jobs[] | select(.name=="a") | .databaseId'""", True),
        ("gh pr view --json title -q .title", False),
        ("gh pr view --json title,number -q .title,.number", False),
        ("gh pr view --json title -q '{number: .title} | .number'", False),
        ("gh api repos/a/b/contents/c -q .number", False),
        ("git rev-parse .env", False),
        ("git rev-parse --abbrev-ref HEAD", False),
        ("git rev-parse --show-toplevel", False),
        ("git rev-list --format=%s HEAD", False),
    ],
)
def test_only_ids_and_numbers_are_plain_words(command, is_plain, view):
    assert describe(command, view).prints_plain_word is is_plain


def test_a_forcing_refspec_is_spelled_as_the_option_too(view):
    assert "--force" in describe("git push origin +main", view).run.spelling.flags


def test_a_new_worktree_is_marked(view):
    assert [effect.makes_worktree for effect in describe("git worktree add ../x", view).effects[1:]] == [True]
