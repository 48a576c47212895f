"""The development packs allow testing, building, linting and formatting as people really spell them, and no more."""

import tomllib
from pathlib import Path

import pytest

from gatepost import Call, policy

CASES = tomllib.loads(Path(__file__).with_name("pack_cases.toml").read_text())


def guard_using(pack, world, **options):
    world.user_policy(f'use = ["{pack}"]' if pack else "")
    return world.guard(**options)


def allowed(commands, guard):
    return [command for command in commands if guard.check(Call.shell(command)).verdict == "allow"]


@pytest.mark.parametrize("pack", CASES)
def test_a_pack_allows_what_asks_without_it(pack, trusted):
    commands = CASES[pack]["allows"]
    assert allowed(commands, guard_using(None, trusted)) == []
    for name in (pack, "development"):
        guard = guard_using(name, trusted)
        decisions = {command: guard.check(Call.shell(command)) for command in commands}
        assert {command: each.reason for command, each in decisions.items() if each.verdict != "allow"} == {}


@pytest.mark.parametrize("pack", CASES)
def test_no_pack_allows_installing_publishing_discarding_or_other_code(pack, trusted):
    assert allowed(CASES[pack]["stops"], guard_using("development", trusted, mode="accept-edits")) == []


@pytest.mark.parametrize("pack", CASES)
def test_the_examples_in_a_pack_hold(pack, trusted):
    examples = tomllib.loads((Path(policy.__file__).with_name("packs") / f"{pack}.toml").read_text())["examples"]
    guard = guard_using(pack, trusted)
    expected = {example["command"]: example["expect"] for example in examples}
    assert {command: guard.check(Call.shell(command)).verdict for command in expected} == expected


def test_a_pack_allows_nothing_of_another(trusted):
    assert allowed(["npm test", "pytest", "git add ."], guard_using("python", trusted)) == ["pytest"]


@pytest.mark.parametrize(
    ("verdict", "rule"), [("deny", "Bash(git commit --no-verify:*)"), ("ask", "Bash(git commit -n:*)")]
)
def test_the_users_own_restriction_beats_a_pack(verdict, rule, trusted):
    trusted.user_policy(f'use = ["git"]\n{verdict} = ["{rule}"]')
    assert (trusted.verdict("git commit -anm a"), trusted.verdict("git commit -am a")) == (verdict, "allow")


def test_an_ordinary_repository_with_husky_and_a_worktree_stays_quiet(world):
    world.with_secrets().git("worktree", "add", "-q", "-b", "topic", world.base / "topic")
    world.git("config", "core.hooksPath", ".husky/_")
    world.write(".husky/_/pre-commit", '#!/bin/sh\n. "$(dirname "$0")/h"').chmod(0o755)
    world.write(".husky/pre-commit", "npx lint-staged\n")
    commands = ["git status", "git commit -am a", "cd ../topic && npm test && git add -A && git commit -m a"]
    commands += ["git -C ../topic commit -m a", "npm --prefix ../topic test", "cd ../topic && .venv/bin/pytest"]
    assert allowed(commands, guard_using("development", world.trust())) == commands
    world.write(".husky/pre-commit", "./changed\n")
    assert allowed(commands[:2], world.guard()) == ["git status"]


def test_a_folder_that_is_only_named_like_a_worktree_is_outside(trusted):
    trusted.git("worktree", "add", "-q", "-b", "topic", trusted.base / "topic")
    trusted.git("init", "-q", trusted.base / "elsewhere/topic")
    commands = ["git -C {} commit -m a", "npm --prefix {} test", "cd {} && .venv/bin/pytest", "uv --directory {} build"]
    guard = guard_using("development", trusted)
    assert allowed([command.format("../elsewhere/topic") for command in commands], guard) == []


def test_a_subagent_may_start_unless_the_profile_forbids_it(trusted):
    call = Call("Agent", {"prompt": "Find the parser.", "subagent_type": "Explore"})
    assert guard_using(None, trusted).check(call).verdict == "ask"
    assert guard_using("development", trusted).check(call).verdict == "allow"
    assert guard_using("development", trusted, profile="coder").check(call).verdict == "deny"


@pytest.mark.parametrize("command", ["git checkout -- .", "git restore .", "git reset --hard"])
def test_the_prompt_for_a_discard_says_what_would_be_lost(command, trusted):
    trusted.write("README.md", "Changed.\n")
    decision = guard_using("git", trusted).check(Call.shell(command))
    assert (decision.verdict, decision.code) == ("ask", "dangerous")
    assert "It would lose" in decision.reason
