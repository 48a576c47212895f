"""A hook runs the code that is on the disk now, whatever has become of its cached bundles."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import gatepost
from gatepost.hosts.rewriting import PROGRAM

ANSWER_CHANGED = "\nwrite = lambda *_: 'changed'\n"
DENY_ALL = "\n_checks = lambda effect, case: [Finding(effect, Grade.DENY, Code.CEILING)]\n"


class Copy:
    """The package in a folder of its own, with no cache yet."""

    def __init__(self, world, folder):
        self.world, self.python = world, sys.executable
        self.package = shutil.copytree(
            Path(gatepost.__file__).parent, folder / "gatepost", ignore=shutil.ignore_patterns("__pycache__")
        )

    def hook(self, command="ls", *options):
        payload = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(self.world.project)}
        payload |= {"tool_name": "Bash", "tool_input": {"command": command}}
        argv = [self.python, *options, *PROGRAM[1:-1], self.package / "launcher.py", "hook", "claude", "--trust"]
        place = {"cwd": self.world.project, "env": self.world.environment}
        return subprocess.run(argv, input=json.dumps(payload), capture_output=True, text=True, check=True, **place)

    def verdict(self, command="ls"):
        return json.loads(self.hook(command).stdout)["hookSpecificOutput"]["permissionDecision"]

    def append(self, name, text):
        with open(self.package / name, "a") as file:
            file.write(text)

    @property
    def bundles(self):
        return sorted(self.package.glob("__pycache__/*.bundle*"))


@pytest.fixture
def copy(world):
    return Copy(world, world.base / "copy")


def test_the_second_call_opens_few_modules(copy):
    def opened():
        return copy.hook("ls", "-v").stderr.count("# code object from")

    copy.hook()
    for bundle in copy.bundles:
        bundle.unlink()
    assert opened() > 100
    assert opened() < 15
    assert (copy.verdict("ls"), copy.verdict("cat .env")) == ("allow", "deny")


def test_a_changed_module_counts_at_once(copy):
    assert copy.verdict() == "allow"
    copy.append("hosts/claude.py", ANSWER_CHANGED)
    assert [copy.hook().stdout for _ in range(2)] == ['"changed"\n'] * 2


def test_so_does_one_that_another_brings_in(copy):
    assert copy.verdict() == "allow"
    copy.append("policy/judge.py", DENY_ALL)
    assert [copy.verdict() for _ in range(2)] == ["deny"] * 2


def test_a_copy_does_not_take_the_bundles_of_its_original_for_its_own(copy):
    assert copy.verdict() == "allow"
    copy.package = shutil.copytree(copy.package, copy.world.base / "second/gatepost")
    copy.append("policy/judge.py", DENY_ALL)
    assert copy.verdict() == "deny"


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"text\n"])
def test_a_damaged_bundle_is_written_again(copy, damage):
    copy.hook()
    for bundle in copy.bundles:
        bundle.write_bytes(damage(bundle.read_bytes()))
    assert copy.verdict() == "allow"
    assert max(bundle.stat().st_size for bundle in copy.bundles if "hosts.hook" in bundle.name) > 400_000


def test_it_works_where_no_bundle_can_be_written(copy):
    (copy.package / "__pycache__").write_text("")
    assert [copy.verdict(command) for command in ("ls", "cat .env")] == ["allow", "deny"]


def test_a_failed_write_leaves_no_draft(copy):
    copy.hook()
    bundles = copy.bundles
    for bundle in bundles:
        bundle.unlink()
        bundle.mkdir()
    assert copy.verdict() == "allow"
    assert [bundle for bundle in copy.bundles if bundle.suffix != ".bundle"] == []


def test_a_module_that_fails_in_a_bundle_gives_a_deny(copy):
    copy.append("policy/judge.py", "\nassert not __import__('os').path.exists('fail')\n")
    assert copy.verdict() == "allow"
    copy.world.write("fail", "")
    assert copy.verdict() == "deny"


@pytest.mark.parametrize("name", ["pyvenv.cfg", "bin/pyvenv.cfg"])
def test_what_steers_the_hooks_interpreter_cannot_be_written_even_in_the_project(copy, name):
    venv.create(copy.world.project / ".venv", symlinks=os.name != "nt")
    assert copy.verdict(f"cat .venv/{name}") == "allow"
    assert "Gatepost's own" not in copy.hook(f"echo x > .venv/{name}").stdout
    copy.python = copy.world.project / ".venv/bin/python"
    assert copy.verdict(f"echo x > .venv/{name}") == "deny"
