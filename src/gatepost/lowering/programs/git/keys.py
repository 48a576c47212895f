"""Tells git config keys that are inert from those that could name a program."""

import os
from functools import cache
from typing import NamedTuple

from gatepost.lowering.programs.git.remotes import Transport, transport_of


class _InertKeys(NamedTuple):
    any_value: dict[str, str]
    address: dict[str, str]
    values: dict[str, list[str]]


def canonical(key: str) -> str:
    """The key as git compares it: only a subsection keeps its letter case."""
    section, _, rest = key.partition(".")
    subsection, dot, variable = rest.rpartition(".")
    return f"{section.lower()}.{subsection}{dot}{variable.lower()}"


def is_inert(key: str, value: str | None) -> bool:
    """Whether setting the key is harmless. A value of None is one that is not known."""
    key = canonical(key)
    section, _, rest = key.partition(".")
    _, has_subsection, variable = rest.rpartition(".")
    group = f"{section}.*" if has_subsection else section
    keys = _inert_keys()
    if not {variable, "*"}.isdisjoint(keys.any_value.get(group, "").split()):
        return True
    if value is None:
        return False
    if variable in keys.address.get(group, "").split():
        return transport_of(value) is not Transport.HELPER
    return any(value in keys.values.get(name, ()) for name in (key, f"{group}.{variable}", f"{group}.*"))


@cache
def _inert_keys() -> _InertKeys:
    import tomllib

    with open(os.path.join(os.path.dirname(__file__), "inert_keys.toml"), "rb") as file:
        return _InertKeys(**tomllib.load(file))
