"""From the specs' own data: a denied path in any position that takes a path denies the call."""

import shlex

import pytest

from gatepost import Call
from gatepost.lowering.programs.spec import ANY_OPERAND, Role, Syntax
from gatepost.model.effects import Action
from gatepost.model.grades import Grade
from gatepost.model.resolved import Touch
from tests.soundness.disguises import every_level, requoted, wrapped
from tests.soundness.effort import LONG, random_for

ACTIONS = {
    Role.READ: {Action.READ},
    Role.PATH_LIST: {Action.READ},
    Role.CODE_FILE: {Action.READ},
    Role.SCRIPT_FILE: {Action.READ},
    Role.LIST: {Action.LIST},
    Role.WRITE: {Action.WRITE},
    Role.MODIFY: {Action.READ, Action.WRITE},
    Role.DELETE: {Action.DELETE},
}
RULES = {Action.READ: "Read", Action.LIST: "Read", Action.WRITE: "Edit", Action.DELETE: "Edit"}
TARGET = "guarded.txt"


def with_values(spec, spelling, values, attached):
    if spelling.endswith("="):
        return (spelling + values[0],)
    glue = "=" if len(spelling) > 2 or spec.syntax is Syntax.SINGLE_DASH else ""
    return (spelling + glue + values[0],) if attached else (spelling, *values)


def option_positions(spec):
    for spelling, option in spec.options.items():
        for number, role in enumerate(option.roles):
            values = [TARGET if each == number else "other" for each in range(len(option.roles))]
            if not option.attached_only:
                yield role, with_values(spec, spelling, values, attached=False)
            if len(values) == 1:
                yield role, with_values(spec, spelling, values, attached=True)


def operand_positions(spec):
    for place in spec.operands:
        for spelling in sorted(place.when.any_of - {ANY_OPERAND}) or [None]:
            option = spec.options.get(spelling)
            takes = ["other"] * len(option.roles) if option and not option.attached_only else []
            present = {ANY_OPERAND, *(option.spellings if option else ())}
            places = [each for each in spec.operands if each.when.holds(present)]
            if place in places:
                operands = [TARGET if each is place else "other" for each in places]
                yield place.role, (*([spelling, *takes] if option else []), *operands)


def commands_that(action):
    for spec, start in every_level():
        for role, rest in (*option_positions(spec), *operand_positions(spec)):
            if action in ACTIONS.get(role, ()):
                yield (*start, *rest)


@pytest.mark.parametrize("action", list(Action))
def test_a_denied_path_in_any_position_denies(action, world):
    """Even in bypass mode, and with an allow for every command."""
    world.user_policy(f'allow = ["Bash"]\ndeny = ["{RULES[action]}({TARGET})"]')
    guard, random = world.trust().guard(mode="bypass"), random_for(action.value)
    # The backslash keeps `time` from being the shell's keyword.
    lines = ["\\" + shlex.join(words) for words in commands_that(action)]
    assert len(lines) > 10
    lines += [wrapped(requoted(shlex.split(line), random), random) for line in lines * (10 if LONG else 1)]
    assert [line for line in lines if not is_denied_for(action, guard.check(Call.shell(line)))] == []


def is_denied_for(action, decision):
    denials = [each for each in decision.findings if each.grade is Grade.DENY and isinstance(each.effect, Touch)]
    return decision.verdict == "deny" and any(each.effect.access.action is action for each in denials)


@pytest.mark.parametrize("line", ["grep -e {} a", "cut -d {} a", "basename {}", "find . -name {}", "sort -t {} a"])
def test_the_same_word_as_text_does_not(line, world):
    world.user_policy(f'deny = ["Read({TARGET})", "Edit({TARGET})"]')
    assert world.trust().verdict(line.format(TARGET)) == "allow"
