import json
import shutil
import sys

import pexpect
import pytest

from gatepost.cli.trust import ask_about
from tests.support.workspaces import at_home, command

POLICY = ".gatepost/policy.toml"


def states(world):
    return [each["state"] for each in json.loads(command(world, "trust", "--list", "--json").out)]


def test_it_shows_first_and_pins_only_what_it_showed(world):
    world.write(POLICY, 'allow = ["Bash(shown)"]')
    arguments = ["-m", "gatepost", "trust"]
    child = pexpect.spawn(sys.executable, arguments, cwd=world.project / "src", env=world.environment, timeout=120)
    child.expect_exact("Bash(shown)")
    child.expect_exact("Trust this folder?")
    world.write(POLICY, 'allow = ["Bash(slipped)"]')
    child.sendline("y")
    child.expect_exact("Trusted")
    assert child.wait() == 0
    assert world.verdict("slipped") == "ask"
    world.write(POLICY, 'allow = ["Bash(shown)"]')
    assert world.verdict("shown") == "allow"


@pytest.mark.parametrize(("options", "typed", "status"), [((), "n\n", 1), ((), None, 2), (("--show", "-y"), None, 1)])
def test_without_a_yes_nothing_changes(world, options, typed, status):
    assert command(world, "trust", *options, typed=typed).status == status
    assert states(world) == []


def test_nothing_new_asks_nothing(trusted):
    assert [command(trusted, "trust", *options).status for options in ((), ("--show",))] == [0, 0]


def test_a_lost_policy_is_asked_about_before_its_restrictions_lapse(world):
    path = world.write(POLICY, 'deny = ["Bash(ls)"]')
    world.trust()
    path.unlink()
    assert f"gone: {POLICY}" in command(world, "trust", typed="n\n").out
    assert world.verdict("ls") == "deny"
    command(world, "trust", typed="y\n")
    assert world.verdict("ls") == "allow"


def test_json_lists_each_item(world):
    world.write(".envrc", "use nix\n")
    world.write("AGENTS.md", "Be brief.")
    assert json.loads(command(world, "trust", "--yes", "--json").out) == {
        "path": str(world.project),
        "state": "trusted",
        "items": [
            {"name": ".envrc", "kind": "environment", "approved": True, "lines": ["use nix"]},
            {"name": "AGENTS.md", "kind": "instructions", "approved": None, "lines": []},
        ],
    }


@pytest.mark.parametrize("name", [POLICY, ".gatepost/specs/a.toml"])
def test_what_does_not_load_is_not_pinned(world, name):
    world.write(name, "dney = []")
    done = command(world, "trust", "--yes")
    assert (done.status, states(world)) == (2, [])
    assert name in done.err


@pytest.mark.parametrize("folder", ["home", ".", "missing", "project/README.md"])
def test_only_a_project_folder_can_be_trusted(world, folder):
    assert (command(world, "trust", world.base / folder, "--yes").status, states(world)) == (2, [])


def test_untrust_stores_a_refusal_or_forgets(trusted):
    assert "no longer trusted" in command(trusted, "untrust").out
    assert (states(trusted), trusted.verdict("ls")) == (["refused"], "deny")
    command(trusted, "untrust", "--forget")
    assert states(trusted) == []


def test_untrusting_a_subfolder_says_that_its_project_is_still_trusted(trusted):
    assert "still trusted" in command(trusted, "untrust", "src").err


def test_a_deleted_folder_can_be_untrusted(trusted):
    shutil.rmtree(trusted.project)
    assert "(gone)" in command(trusted, "trust", "--list", cwd=trusted.base).out
    assert command(trusted, "untrust", "project", cwd=trusted.base).status == 0
    assert command(trusted, "untrust", "never", cwd=trusted.base).status == 2
    trusted.project.mkdir()
    assert trusted.verdict("ls") == "deny"


def test_asking_on_behalf_of_another_command_is_quiet_once_approved(world, capsys):
    with at_home(world):
        world.write(".envrc", "use nix")
        assert ask_about(str(world.project), yes=True)
        assert "use nix" in capsys.readouterr().err
        assert ask_about(str(world.project), yes=False)
        assert capsys.readouterr() == ("", "")
