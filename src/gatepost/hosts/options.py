"""Reads the flags of `gatepost hook`. A library for this would take longer to import than the hook takes to run."""

from collections.abc import Mapping, Sequence

from gatepost.model.errors import GatepostError
from gatepost.model.lean import NamedTuple
from gatepost.model.text import did_you_mean, excerpt
from gatepost.store.folders import Folders
from gatepost.store.overrides import Overrides

_SWITCHES = ("--trust", "--unattended", "--strict", "--from-env")
_FOLDERS = {"--home": "home", "--config-folder": "config", "--state-folder": "state", "--cache-folder": "cache"}
_VALUED = ("--mode", "--profile", "--rules", "--runner", "--wait", "--max-time", *_FOLDERS)
FLAGS = (*_SWITCHES, *_VALUED)
_WAIT_SECONDS = 25

LAUNCH_VARIABLE = "GATEPOST_LAUNCH"
"""Names the flags that `gatepost launch` was given. They are in the state folder, where no repository can put any."""


class HookOptions(NamedTuple):
    overrides: Overrides
    folders: Folders
    strict: bool = False
    """Answer every ask, and leave none to the host's own permission flow."""
    wait: float = _WAIT_SECONDS
    """Seconds to wait for an answer from the server's page. It must be well under the host's own time limit."""
    flags: tuple[str, ...] = ()
    """All of it, as it was given."""


def read_options(arguments: Sequence[str], environment: Mapping[str, str]) -> HookOptions:
    options = parse_flags(arguments, environment)
    # A repository cannot unset the variable, but it can make it empty.
    if (code := environment.get(LAUNCH_VARIABLE)) is None:
        return options
    from gatepost.store import tickets

    if not code.isalnum() or (ticket := tickets.read(tickets.launch_path(options.folders.state, code))) is None:
        raise GatepostError(
            f"{LAUNCH_VARIABLE} names no running `gatepost launch`. Launch the agent again, "
            "and see that no settings file sets that variable."
        )
    return parse_flags((*arguments, *ticket.hook_flags), environment)


def parse_flags(arguments: Sequence[str], environment: Mapping[str, str]) -> HookOptions:
    """Of two values for one flag, the later counts."""
    given: dict[str, str] = {}
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag not in FLAGS or (equals and flag in _SWITCHES):
            raise GatepostError(f"the hook has no flag {excerpt(word)}{did_you_mean(flag, FLAGS)}")
        given[flag] = "on" if flag in _SWITCHES else value if equals else next(words, "")
        if not given[flag]:
            raise GatepostError(f"the hook's flag {flag} needs a value.")
    if not all(given.get(flag, "0").isdecimal() for flag in ("--wait", "--max-time")):
        raise GatepostError("the hook's flags --wait and --max-time take a whole number of seconds.")
    overrides = Overrides(
        mode=given.get("--mode"),
        profile=given.get("--profile"),
        runner=given.get("--runner"),
        unattended="--unattended" in given,
        trust="--trust" in given,
        rules=given.get("--rules"),
        from_env="--from-env" in given,
        max_time=int(given.get("--max-time", 0)) or None,
    )
    pinned = {field: given[flag] for flag, field in _FOLDERS.items() if flag in given}
    wait = int(given.get("--wait", _WAIT_SECONDS))
    folders = Folders.find(environment)._replace(**pinned)
    return HookOptions(overrides, folders, "--strict" in given, wait, tuple(arguments))
