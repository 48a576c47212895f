"""What git may do in a call of its own, with real policies and real bubblewrap."""

import pytest

from gatepost.sandbox.turns import turn
from tests.sandbox.box import SECRET
from tests.sandbox.test_policy import Governed

CHANGED = ("Makefile", "packages/web/package.json", ".github/workflows/ci.yml", "migrations/1.sql", ".mcp.json")
CONTROL_FILES = set(CHANGED[:3])


@pytest.fixture
def box(bwrap):
    """On main, with no credentials in its settings, and a branch on which protected files differ."""
    bwrap.git("config", "--remove-section", "http")
    bwrap.git("remote", "set-url", "origin", "https://example.com/app.git")
    for text in ("main", "topic"):
        bwrap.git("switch", "-qC", text)
        bwrap.write(dict.fromkeys(CHANGED, text))
        bwrap.git("add", *CHANGED)
        bwrap.git("commit", "-qm", text)
    bwrap.git("update-ref", "refs/remotes/origin/theirs", "main")
    bwrap.git("switch", "-q", "main")
    return bwrap


def replaced(box, command, policy=""):
    Governed(box, f'ask = ["Edit(migrations/**)"]\n{policy}').output(command, judged=True)
    return {name for name in CHANGED if (box.project / name).read_text() == "topic"}


def settings_after(box, command):
    Governed(box, "").output(command, judged=True)
    return box.git("config", "--local", "--list")


@pytest.mark.parametrize("command", ["git switch topic", "cd src && git checkout topic 2>/dev/null | tail -1"])
def test_git_replaces_control_files_and_no_other_protected_one(box, command):
    assert replaced(box, command) == CONTROL_FILES


@pytest.mark.parametrize(
    "command",
    ["git switch topic; python3 src/main.py", "git switch topic > log", 'git switch topic; touch "$(cat name)"'],
)
def test_git_in_company_replaces_none(box, command):
    assert replaced(box, command) == set()


def test_a_hook_is_company(box):
    box.write({".git/hooks/post-checkout": "#!/bin/sh\n"})
    (box.project / ".git/hooks/post-checkout").chmod(0o755)
    assert replaced(box, "git switch topic") == set()


def test_a_rule_on_a_control_file_holds(box):
    assert replaced(box, "git switch topic", 'deny = ["Edit(**/workflows/c*.yml)"]') == set(CHANGED[:2])


def test_a_raised_guard_holds(box):
    assert replaced(box, "git switch topic", 'guards = { control_write = "deny" }') == set()


def test_a_program_that_lies_in_the_project_is_passed_over(box):
    box.write({".venv/bin/bash": "#!/bin/sh\n"})
    (box.project / ".venv/bin/bash").chmod(0o755)
    box.environment["PATH"] = f"{box.project}/.venv/bin:{box.environment['PATH']}"
    assert replaced(box, "git switch topic") == CONTROL_FILES


def test_git_is_told_how_to_get_through(box):
    notes = box.run("git switch topic").notes
    assert ("Makefile" in notes, "a call of its own" in notes) == (True, True)
    assert "a call of its own" not in box.run("echo x > Makefile").notes


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("git switch theirs", "branch.theirs.remote=origin"),
        ("git remote add other https://example.com/b.git", "remote.other.url"),
        ("git branch -u origin/theirs", "branch.main.merge=refs/heads/theirs"),
        ("git config user.name Grace", "user.name=Grace"),
    ],
)
def test_git_notes_things_in_its_settings(box, command, setting):
    assert setting in settings_after(box, command)


def test_masks_stay_out_of_a_commit_while_the_settings_are_open(box):
    box.write({"new": ""})
    assert "theirs" in settings_after(box, "git switch theirs && git add -A && git commit -m More")
    assert box.git("show", "--format=", "--name-only") == "new\n"


@pytest.mark.parametrize("command", ["git -c core.pager=x switch theirs", "git switch theirs; python3 src/main.py"])
def test_git_in_company_finds_them_closed(box, command):
    assert "theirs" not in settings_after(box, command)


def test_settings_with_credentials_stay_closed(box):
    box.git("remote", "set-url", "origin", f"https://ada:{SECRET}@example.com/app.git")
    assert SECRET not in Governed(box, "").output("git switch theirs; git remote -v", judged=True)
    assert "theirs" not in box.git("config", "--local", "--list")


def test_a_link_in_the_git_folder_keeps_them_closed(box):
    (box.project / ".git/COMMIT_EDITMSG").unlink()
    (box.project / ".git/COMMIT_EDITMSG").symlink_to("config")
    assert "theirs" not in settings_after(box, "git switch theirs")


def test_they_stay_closed_while_another_command_runs(box):
    with turn(f"{box.project}/.git", alone=False):
        assert "theirs" not in settings_after(box, "git switch theirs")
