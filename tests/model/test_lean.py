"""The lean NamedTuple behaves as the real one does."""

import copy
import importlib
import pickle
import pkgutil
import typing

import pytest

import gatepost
from gatepost import Call
from gatepost.model import lean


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
