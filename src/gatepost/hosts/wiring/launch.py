"""Works out how to start a host with the hook on and an untrusted project's own code off, or why that cannot be."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum

from gatepost.hosts.wiring import toml_text, vibe
from gatepost.hosts.wiring.hosts import find_problems
from gatepost.hosts.wiring.json_text import lookup
from gatepost.hosts.wiring.machine import Machine, folders_up_to_repository, read
from gatepost.hosts.wiring.values import Host
from gatepost.model.errors import GatepostError
from gatepost.model.lean import NamedTuple
from gatepost.model.text import excerpt, printable


class Launch(NamedTuple):
    """The arguments for the host's program, and its whole environment."""

    arguments: tuple[str, ...]
    environment: Mapping[str, str]


class Cost(NamedTuple):
    """How a headless host limits and reports cost; launch.toml explains the fields. Its flags go after the person's."""

    report_arguments: Sequence[str]
    limit_flag: str | None = None
    report_file: str | None = None
    dollars: Sequence[str] = ()

    def spent(self, report: str) -> float | None:
        """The dollars in what the host has written so far; None if it has named no cost."""
        amounts = [lookup(value, *self.dollars) for value in _json_values(report)] if self.dollars else []
        numbers = [amount for amount in amounts if isinstance(amount, int | float)]
        return sum(numbers) if numbers else None


class _Why(Enum):
    OFF = "would switch Gatepost's hook off. Leave it out."
    ELSEWHERE = "would run the agent somewhere that Gatepost has not checked. Leave it out, and launch from there."
    TRUST = "would load what this untrusted folder ships. Leave it out, or run: gatepost trust"


class _Refusal(NamedTuple):
    why: _Why
    flags: Sequence[str]
    value: str = ""


class _Facts(NamedTuple):
    cost: Cost
    refused: Sequence[_Refusal]
    environment: Mapping[str, str]
    arguments: Sequence[str] = ()
    untrusted_arguments: Sequence[str] = ()
    no_untrusted: str | None = None
    overrides_project: bool = False


def cost_of(host: Host) -> Cost:
    return _facts(host).cost


def plan_launch(host: Host, machine: Machine, folder: str, arguments: Sequence[str], *, trusted: bool) -> Launch:
    """How to start the host in `folder` with the person's arguments. Raises if the guard would not be on."""
    facts = _facts(host)
    for flag, value in _options(arguments):
        for why, flags, pattern in facts.refused:
            if flag in flags and re.match(pattern, value) and not (trusted and why is _Why.TRUST):
                raise GatepostError(f"{excerpt(f'{flag} {value}' if pattern else flag)} {why.value}")
    if (other := _other_folder(host, machine, folder, arguments)) is not None:
        raise GatepostError(f"{excerpt(other)} {_Why.ELSEWHERE.value}")
    added = [*facts.arguments, *(() if trusted else _keeping_project_off(host, facts, machine, folder))]
    # The person's own variables win, and are refused below if they switch the hook off.
    machine = machine._replace(environment={**facts.environment, **machine.environment})
    if problems := find_problems(host, machine, folder if trusted and not facts.overrides_project else None):
        raise GatepostError("\n".join(problem.message for problem in problems))
    return Launch((*added, *arguments), machine.environment)


def _keeping_project_off(host: Host, facts: _Facts, machine: Machine, folder: str) -> Sequence[str]:
    cause = facts.no_untrusted
    if host is Host.VIBE and vibe.trusts(machine, folder):
        cause = "its own trusted_folders.toml covers this one, and no flag overrides that"
    if cause:
        remedy = f"Look through {printable(folder)}, then run: gatepost trust"
        raise GatepostError(f"{host} cannot be started safely in an untrusted folder: {cause}. {remedy}")
    if host is Host.CODEX:
        places = map(toml_text.quoted, folders_up_to_repository(folder))
        return ("-c", "projects={" + ",".join(f'{place}={{trust_level="untrusted"}}' for place in places) + "}")
    return facts.untrusted_arguments


def _other_folder(host: Host, machine: Machine, folder: str, arguments: Sequence[str]) -> str | None:
    """A working folder that is given other than by a flag."""
    named: Sequence[str] = ()
    if host is Host.VIBE:
        named = [machine.environment.get("VIBE_CWD", "")]
    elif host is Host.OPENCODE and "run" not in arguments[:1]:
        named = arguments  # `opencode [PROJECT]`
    for word in named:
        path = os.path.join(folder, word)
        if os.path.isdir(path) and not os.path.samefile(path, folder):
            return word
    return None


def _options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word that looks like a flag, with what would be its value. `--` may be a value, so it ends nothing."""
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if word.startswith("--"):
            flag, equals, value = word.partition("=")
            yield flag, value if equals else following
        elif word.startswith("-"):
            yield word[:2], word[2:].removeprefix("=") or following


def _json_values(text: str) -> Iterator[object]:
    """Each object that starts at the start of a line, be it a line of JSON Lines or a whole indented file."""
    decoder = json.JSONDecoder()
    for start in re.finditer(r"^\{", text, re.MULTILINE):
        with suppress(ValueError):
            yield decoder.raw_decode(text, start.start())[0]


def _facts(host: Host) -> _Facts:
    table = tomllib.loads(read(os.path.dirname(__file__), "launch.toml").body)[host]
    refused = [_Refusal(_Why[each.pop("why").upper()], **each) for each in table.pop("refused", [])]
    return _Facts(Cost(**table.pop("cost")), refused, table.pop("environment", {}), **table)
