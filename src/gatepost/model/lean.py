"""The names of `typing` that Gatepost uses, without its cost. A type checker sees the real ones.

A hook is a new process for every tool call. Importing `typing` and defining some hundred of its named tuples would take
that process twice as long as it takes Python to start.
"""

TYPE_CHECKING = False

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "Final",
    "Generic",
    "NamedTuple",
    "NoReturn",
    "Protocol",
    "Self",
    "TypeGuard",
    "TypeVar",
    "cast",
]

if TYPE_CHECKING:
    from typing import Any, Final, Generic, NamedTuple, NoReturn, Protocol, Self, TypeGuard, TypeVar, cast
else:
    from collections import _tuplegetter

    Any = Final = NoReturn = Protocol = Self = object
    TypeGuard = type

    class Generic:
        __slots__ = ()

        def __class_getitem__(cls, parameters):
            return cls

    def TypeVar(name, bound=None):  # noqa: N802
        return object

    def cast(kind, value):
        return value

    class _Record(tuple):
        """Behaves as a `collections.namedtuple` does."""

        __slots__ = ()

        def __new__(cls, *values, **named):
            """Compiles the real constructor, as `namedtuple` would. Most classes are never used in any one process."""
            names = "".join(f"{field}, " for field in cls._fields)
            new = eval(f"lambda _cls, {names}: _new(_cls, ({names}))", {"_new": tuple.__new__})
            new.__defaults__, new.__qualname__ = tuple(cls._field_defaults.values()), cls.__name__
            cls.__new__ = new
            return new(cls, *values, **named)

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._asdict().items())})"

        @classmethod
        def _make(cls, values):
            return cls(*values)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, /, **changes):
            values = list(self)
            for field, value in changes.items():
                values[self._fields.index(field)] = value
            return tuple.__new__(type(self), values)

    class _RecordMaker(type):
        def __new__(cls, name, bases, namespace):
            record = type(name, (_Record,), {**namespace, "__slots__": ()})
            fields = record._fields = record.__match_args__ = tuple(record.__annotations__)
            record._field_defaults = {field: namespace[field] for field in fields if field in namespace}
            for index, field in enumerate(fields):
                setattr(record, field, _tuplegetter(index, None))
            return record

    NamedTuple = type.__new__(_RecordMaker, "NamedTuple", (), {})
