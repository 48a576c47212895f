"""The lean NamedTuple and Enum behave as the real ones do."""

import copy
import enum
import importlib
import json
import pickle
import pkgutil
import typing

import pytest

import gatepost
from gatepost import Call
from gatepost.model import lean
from gatepost.model.decision import Code
from gatepost.model.effects import Action
from gatepost.model.grades import Layer


def point_type(base):
    class Point(base):
        """A point."""

        x: int
        y: int = 2
        label: str | None = None

        @property
        def total(self):
            return self.x + self.y

    return Point


USES = [
    lambda point: point(1),
    lambda point: point(label="a", x=3).total,
    lambda point: point(),
    lambda point: point(1, 2, 3, 4),
    lambda point: point(1, z=2),
    lambda point: point(1, x=2),
    lambda point: point(1)._replace(y=5, label="b"),
    lambda point: point(1)._replace(z=5),
    lambda point: point._make([4, 5, "c"])._asdict(),
    lambda point: (point._fields, point._field_defaults, point.__match_args__, point.__doc__),
    lambda point: (repr(point(1)), hash(point(1)), copy.deepcopy(point(1))),
    lambda point: setattr(point(1), "x", 2),
    lambda point: setattr(point(1), "other", 2),
    typing.get_type_hints,
]


@pytest.mark.parametrize("use", USES)
def test_it_gives_the_same_result_or_fails_too(use):
    def outcome(base):
        try:
            return use(point_type(base))
        except (TypeError, ValueError, AttributeError):
            return "fails"

    assert outcome(lean.NamedTuple) == outcome(typing.NamedTuple)


@pytest.mark.parametrize("use", USES)
def test_a_much_used_class_behaves_the_same(use):
    def outcome(uses):
        point = point_type(lean.NamedTuple)
        assert [point(number).x for number in range(uses)] == list(range(uses))
        try:
            return use(point)
        except (TypeError, ValueError, AttributeError):
            return "fails"

    assert outcome(100) == outcome(0)


def test_a_value_can_be_pickled():
    assert pickle.loads(pickle.dumps(Call.shell("ls"))).input == {"command": "ls"}


def test_no_field_without_a_default_follows_one_with():
    """The real one checks this at each definition."""
    for module in pkgutil.walk_packages(gatepost.__path__, "gatepost."):
        importlib.import_module(module.name)
    records = type(Call.shell("ls")).__base__.__subclasses__()
    assert len(records) > 100
    for record in records:
        assert tuple(record._field_defaults) == record._fields[len(record._fields) - len(record._field_defaults) :]


def colour_type(base):
    class Colour(base):
        RED = "red"
        SKY_BLUE = "sky-blue"

        @property
        def is_warm(self):
            return self is Colour.RED

    return Colour


ENUM_USES = [
    lambda colour: [(each.name, each.value, each.is_warm, str(each), repr(each), f"{each}") for each in colour],
    lambda colour: colour("sky-blue") is colour["SKY_BLUE"] is colour(colour.SKY_BLUE) is colour.SKY_BLUE,
    lambda colour: (colour.RED in ("red", "RED"), colour.RED in colour, isinstance(colour.RED, colour)),
    lambda colour: copy.deepcopy(colour.RED) is colour.RED,
    lambda colour: colour("green"),
    lambda colour: colour([]),
    lambda colour: colour["red"],
]


@pytest.mark.parametrize("use", ENUM_USES)
def test_an_enum_gives_the_same_result_or_the_same_error(use):
    def outcome(base):
        try:
            return use(colour_type(base))
        except (KeyError, ValueError) as error:
            return type(error)

    assert outcome(lean.Enum) == outcome(enum.Enum)


MIXED_USES = [
    lambda kind, values: [(each.name, each.value, str(each), repr(each), f"{each}", f"{each:>4}") for each in kind],
    lambda kind, values: (list(kind) == values, kind.LOW < kind.HIGH, {values[0]: 1}[kind.LOW], bool(kind.LOW)),
    lambda kind, values: (json.dumps({kind.LOW: kind.HIGH}), type(str(kind.LOW)), type(kind.LOW.value)),
    lambda kind, values: kind(values[1]) is kind["HIGH"] is kind(kind.HIGH) is copy.deepcopy(kind.HIGH) is kind.HIGH,
]


@pytest.mark.parametrize("use", MIXED_USES)
@pytest.mark.parametrize(("base", "values"), [("StrEnum", ["a", "b"]), ("IntEnum", [0, 1])])
def test_a_member_that_is_text_or_a_number_behaves_as_one(use, base, values):
    def outcome(module):
        class Level(getattr(module, base)):
            LOW, HIGH = values

        return use(Level, values)

    assert outcome(lean) == outcome(enum)


@pytest.mark.parametrize("member", [Action.READ, Code.EDIT, Layer.USER])
def test_a_member_can_be_pickled(member):
    assert pickle.loads(pickle.dumps(member)) is member
