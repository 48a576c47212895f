"""Reads knowledge.toml, which says what each list is for."""

import functools
import os
import tomllib
from collections.abc import Iterable

from gatepost.model.lean import NamedTuple


class GitKnowledge(NamedTuple):
    shown: list[str]
    withheld: list[str]
    checking_out: list[str]
    configuring: list[str]
    harmless: list[str]


class Symptoms(NamedTuple):
    write: list[str]
    git: list[str]
    placeholder: list[str]
    read: list[str]
    network: list[str]


class Knowledge(NamedTuple):
    system: list[str]
    system_secrets: list[str]
    toolchains: list[str]
    caches: list[str]
    stores: list[str]
    toolchain_marks: list[str]
    variables: list[str]
    portable_variables: list[str]
    unplantable: list[str]
    watched: list[str]
    dependency_folders: list[str]
    git: GitKnowledge
    symptoms: Symptoms


@functools.cache
def knowledge() -> Knowledge:
    with open(os.path.join(os.path.dirname(__file__), "knowledge.toml"), "rb") as file:
        lists = tomllib.load(file)
    return Knowledge(git=GitKnowledge(**lists.pop("git")), symptoms=Symptoms(**lists.pop("symptoms")), **lists)


def is_listed(name: str, entries: Iterable[str]) -> bool:
    """Whether one of the entries is this name, or its beginning followed by `*`."""
    return any(name.startswith(entry[:-1]) if entry.endswith("*") else name == entry for entry in entries)
