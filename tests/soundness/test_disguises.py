"""Requoting, respelling or wrapping a command never loosens its verdict, and never gets it past a deny."""

import json
import shlex

import pytest

from gatepost import Call
from gatepost.lowering.programs.spec import Role
from tests.soundness.disguises import DATA, every_level, inside, requoted, respelled, wrapped
from tests.soundness.effort import LONG, random_for

STRICTNESS = ("allow", "ask", "deny")
STARTS_A_COMMAND = {Role.COMMAND: "WORDS", Role.COMMAND_LINE: "TEXT", Role.SCRIPT: "TEXT", Role.PROGRAM: "TEXT"}


def verdict(guard, line):
    return str(guard.check(Call.shell(line)).verdict)


def denying(world, rule):
    """Only the deny can stop anything here."""
    world.user_policy(f'allow = ["Bash"]\ndeny = [{json.dumps(rule)}]')
    guard = world.trust().guard(mode="bypass")
    return lambda line: any(
        finding.code == "deny_rule" and str(finding.grade) == "deny"
        for finding in guard.check(Call.shell(line)).findings
    )


@pytest.mark.parametrize(
    ("mode", "policy"), [("default", ""), ("accept-edits", 'use = ["development"]'), ("full", ""), ("bypass", "")]
)
def test_a_disguise_never_loosens(mode, policy, trusted):
    trusted.user_policy(policy)
    guard, random = trusted.guard(mode=mode), random_for(mode)
    plainly = {command: verdict(guard, command) for command in DATA["commands"]}
    assert {"allow", "deny"} <= set(plainly.values())
    looser = {}
    for command in DATA["commands"] * (100 if LONG else 8):
        line = requoted(respelled(shlex.split(command), random), random)
        for disguise in (line, wrapped(line, random)):
            if STRICTNESS.index(found := verdict(guard, disguise)) < STRICTNESS.index(plainly[command]):
                looser[disguise] = f"{found}, but `{command}` is {plainly[command]}"
    assert looser == {}


@pytest.mark.parametrize("command", ["ls -l src", "grep -n -e a README.md", "git log -n 1"])
def test_requoting_and_respelling_do_not_bring_a_prompt(command, trusted):
    guard, random = trusted.guard(), random_for(command)
    lines = [requoted(respelled(shlex.split(command), random), random) for _ in range(50)]
    assert [line for line in lines if verdict(guard, line) != "allow"] == []


@pytest.mark.parametrize("deny", DATA["denies"], ids=lambda deny: deny["rule"])
def test_a_deny_holds_in_every_spelling_and_behind_everything(deny, world):
    is_denied, random = denying(world, deny["rule"]), random_for(deny["rule"])
    covers = [*DATA["syntax"], *DATA["wrappers"], *DATA["runners"]]
    lines = [
        inside(cover, line) for cover in covers for line in (deny["stops"] if LONG else [random.choice(deny["stops"])])
    ]
    assert [line for line in (*deny["stops"], *lines) if not is_denied(line)] == []
    assert [cover for cover in covers if is_denied(inside(cover, deny["spares"]))] == []


def runners_in_the_specs():
    for spec, start in every_level():
        for spelling, option in spec.options.items():
            if len(option.roles) == 1 and (form := STARTS_A_COMMAND.get(option.roles[0])):
                glue = " " if not option.attached_only else "=" if len(spelling) > 2 else ""
                yield f"{shlex.join(start)} {spelling}{glue}{form}"
        places = [place for place in spec.operands if place.when.holds({"operand"})]
        for number, place in enumerate(places):
            if form := STARTS_A_COMMAND.get(place.role):
                yield f"{shlex.join(start)} {'1 ' * number}{form}"


def test_a_deny_holds_wherever_a_spec_takes_a_command(world):
    is_denied, runners = denying(world, "Bash(shipit launch:*)"), list(runners_in_the_specs())
    assert len(runners) > 100
    assert [runner for runner in runners if not is_denied(inside(runner, "shipit launch"))] == []
