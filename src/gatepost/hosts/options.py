"""Reads the flags of `gatepost hook`. A library for this would take longer to import than the hook takes to run."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gatepost.model.errors import GatepostError
from gatepost.model.text import did_you_mean, excerpt
from gatepost.store.folders import Folders
from gatepost.store.overrides import Overrides

_SWITCHES = ("--trust", "--unattended", "--strict", "--from-env")
_FOLDERS = {"--home": "home", "--config-folder": "config", "--state-folder": "state", "--cache-folder": "cache"}
_VALUED = ("--mode", "--profile", "--rules", "--runner", *_FOLDERS)


class HookOptions(NamedTuple):
    overrides: Overrides
    folders: Folders
    strict: bool = False
    """Answer every ask, and leave none to the host's own permission flow."""


def read_options(arguments: Sequence[str], environment: Mapping[str, str]) -> HookOptions:
    given: dict[str, str] = {}
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag not in (*_SWITCHES, *_VALUED) or (equals and flag in _SWITCHES):
            raise GatepostError(f"the hook has no flag {excerpt(word)}{did_you_mean(flag, (*_SWITCHES, *_VALUED))}")
        given[flag] = "on" if flag in _SWITCHES else value if equals else next(words, "")
        if not given[flag]:
            raise GatepostError(f"the hook's flag {flag} needs a value.")
    overrides = Overrides(
        mode=given.get("--mode"),
        profile=given.get("--profile"),
        runner=given.get("--runner"),
        unattended="--unattended" in given,
        trust="--trust" in given,
        rules=given.get("--rules"),
        from_env="--from-env" in given,
    )
    pinned = {field: given[flag] for flag, field in _FOLDERS.items() if flag in given}
    return HookOptions(overrides, Folders.find(environment)._replace(**pinned), "--strict" in given)
