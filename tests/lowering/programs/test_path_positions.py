"""From the specs' own data: a path in any position that takes one gives an effect on that path."""

from pathlib import Path

import pytest

from gatepost.lowering.command import Command
from gatepost.lowering.programs.catalog import SPECS_FOLDER
from gatepost.lowering.programs.spec import ANY_OPERAND, Role
from gatepost.model.effects import Access, Action, Basis
from tests.support.descriptions import CATALOG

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
TARGET = "guarded.txt"


def levels(spec, words):
    yield spec, words
    for build in dict.fromkeys(spec.subcommands.values()):
        yield from levels(build(), (*words, build().name))


def with_values(spelling, values, attached):
    if spelling.endswith("="):
        return (spelling + values[0],)
    return (spelling + ("=" if len(spelling) > 2 else "") + values[0],) if attached else (spelling, *values)


def option_positions(spec):
    for spelling, option in spec.options.items():
        for number, role in enumerate(option.roles):
            values = [TARGET if each == number else "other" for each in range(len(option.roles))]
            if not option.attached_only:
                yield role, with_values(spelling, values, attached=False)
            if len(values) == 1:
                yield role, with_values(spelling, values, attached=True)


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


def test_a_path_in_any_position_has_its_effect(view):
    names = {CATALOG.spec(file.stem).name for file in Path(SPECS_FOLDER).glob("*.toml")}
    tried, missed = 0, []
    for spec, start in (level for name in sorted(names) for level in levels(CATALOG.spec(name), (name,))):
        for role, rest in (*option_positions(spec), *operand_positions(spec)):
            if role in ACTIONS:
                effects = CATALOG.describe(Command((*start, *rest), view.project, (0, 0)), view).effects
                accesses = [each for each in effects if isinstance(each, Access) and each.basis is Basis.NAMED]
                tried += 1
                if not ACTIONS[role] <= {each.action for each in accesses if each.path == f"{view.project}/{TARGET}"}:
                    missed.append(" ".join((*start, *rest)))
    assert tried > 200
    assert missed == []


@pytest.mark.parametrize("line", ["grep -e {} a", "cut -d {} a", "basename {}", "find . -name {}", "sort -t {} a"])
def test_the_same_word_as_text_has_none(line, view):
    effects = CATALOG.describe(Command(tuple(line.format(TARGET).split()), view.project, (0, 0)), view).effects
    assert all(TARGET not in effect.path for effect in effects)
