"""The names of `typing` and `enum` that Gatepost uses, without their cost. A type checker sees the real ones.

A hook is a new process for every tool call. Importing `typing` and defining some hundred of its named tuples would take
that process twice as long as it takes Python to start. A real `Enum` is slow to define, and slow to name a member of.
"""

TYPE_CHECKING = False

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "Enum",
    "Final",
    "Generic",
    "IntEnum",
    "NamedTuple",
    "NoReturn",
    "Protocol",
    "Self",
    "StrEnum",
    "TypeGuard",
    "TypeVar",
    "cast",
]

if TYPE_CHECKING:
    from enum import Enum, IntEnum, StrEnum
    from typing import Any, Final, Generic, NamedTuple, NoReturn, Protocol, Self, TypeGuard, TypeVar, cast
else:
    from collections import _tuplegetter
    from functools import cache
    from itertools import count
    from types import FunctionType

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

    _USES_BEFORE_COMPILING = 20

    @cache
    def _constructor(fields):
        """As `namedtuple` would compile it. That is slow, so all classes with this many fields share the code."""
        names = "".join(f"_{number}, " for number in range(fields))
        return eval(f"lambda _cls, {names}: _new(_cls, ({names}))").__code__

    class _Record(tuple):
        """Behaves as a `collections.namedtuple` does."""

        __slots__ = ()

        def __new__(cls, *values, **named):
            """Gives way to a compiled constructor once the class is much used, or to word the error in a bad call."""
            rest, others = cls._fields[len(values) :], cls._field_defaults | named
            fits = len(values) <= len(cls._fields) and named.keys() <= set(rest) <= others.keys()
            if fits and next(cls._uses) < _USES_BEFORE_COMPILING:
                return tuple.__new__(cls, (*values, *map(others.get, rest)))
            code = _constructor(len(cls._fields)).replace(co_varnames=("_cls", *cls._fields))
            new = FunctionType(code, {"_new": tuple.__new__})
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
            record = type(name, (_Record,), {**namespace, "__slots__": (), "_uses": count()})
            fields = record._fields = record.__match_args__ = tuple(record.__annotations__)
            record._field_defaults = {field: namespace[field] for field in fields if field in namespace}
            for index, field in enumerate(fields):
                setattr(record, field, _tuplegetter(index, None))
            return record

    NamedTuple = type.__new__(_RecordMaker, "NamedTuple", (), {})

    class _EnumMaker(type):
        def __init__(cls, name, bases, namespace):
            cls._by_value = {}
            for key in filter(str.isupper, namespace):
                member = cls._by_value[namespace[key]] = cls.__new__(cls, namespace[key])
                member.name, member.value = key, namespace[key]
                setattr(cls, key, member)

        def __iter__(cls):
            return iter(cls._by_value.values())

        def __getitem__(cls, name):
            return {member.name: member for member in cls}[name]

        def __call__(cls, value):
            try:
                return value if isinstance(value, cls) else cls._by_value[value]
            except (KeyError, TypeError):
                raise ValueError(f"{value!r} is not a valid {cls.__name__}") from None

    class Enum(metaclass=_EnumMaker):
        """Its members are the names in capitals, each with a value of its own."""

        def __new__(cls, value):
            return object.__new__(cls)

        def __reduce_ex__(self, protocol):
            return type(self), (self.value,)

        def __repr__(self):
            return f"<{type(self).__name__}.{self.name}: {self.value!r}>"

        def __str__(self):
            return f"{type(self).__name__}.{self.name}"

    class StrEnum(str, Enum):
        __repr__, __reduce_ex__ = Enum.__repr__, Enum.__reduce_ex__

    class IntEnum(int, Enum):
        __repr__, __reduce_ex__, __str__ = Enum.__repr__, Enum.__reduce_ex__, int.__repr__
