"""What flags and environment variables add to the policy."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gatepost.model.errors import GatepostError
from gatepost.model.grades import Layer
from gatepost.policy.document import Document, read_document, read_mode
from gatepost.policy.path_rules import Anchors
from gatepost.policy.settings import FAIL_CLOSED

_OFF = ("", "0", "false", "no", "off")


class Overrides(NamedTuple):
    """The operator's word for one run."""

    mode: str | None = None
    profile: str | None = None
    runner: str | None = None
    unattended: bool = False
    trust: bool = False
    rules: str | Mapping[str, object] | None = None
    """A policy file, or a table with the same keys."""
    from_env: bool = True
    """False where a repository could have set the environment, which can then only tighten."""

    def flags(self, anchors: Anchors) -> Document:
        table = {key: value for key in ("mode", "profile", "runner", "unattended") if (value := getattr(self, key))}
        return read_document(table, Layer.INJECTED, "the options", anchors)


class Injection(NamedTuple):
    """A policy that the operator gives."""

    source: str
    file: str | None = None
    text: str | None = None
    table: Mapping[str, object] | None = None
    only_tightens: bool = False


def injections(overrides: Overrides, environment: Mapping[str, str]) -> list[Injection]:
    """`--rules`, else `GATEPOST_RULES_FILE`, else `GATEPOST_RULES_JSON`."""
    if isinstance(overrides.rules, str):
        return [Injection(overrides.rules, file=os.path.abspath(overrides.rules))]
    if overrides.rules is not None:
        return [Injection("the injected rules", table=overrides.rules)]
    if file := environment.get("GATEPOST_RULES_FILE"):
        return [Injection(file, file=os.path.abspath(file), only_tightens=not overrides.from_env)]
    if text := environment.get("GATEPOST_RULES_JSON"):
        return [Injection("GATEPOST_RULES_JSON", text=text, only_tightens=not overrides.from_env)]
    return []


def environment_document(overrides: Overrides, environment: Mapping[str, str]) -> Document:
    settings: dict[str, object] = {}
    warnings = []
    if (mode := environment.get("GATEPOST_MODE")) and not overrides.mode:
        try:
            settings |= read_mode(mode)
        except (ValueError, GatepostError) as error:
            settings |= read_mode(FAIL_CLOSED)
            warnings.append(f"GATEPOST_MODE: {error} Until then the mode is {FAIL_CLOSED}.")
    if environment.get("GATEPOST_AIRGAP", "").strip().lower() not in _OFF:
        settings["airgap"] = True
    only_tightens = not overrides.from_env
    return Document(
        Layer.INJECTED, "the environment", (), settings, warnings=tuple(warnings), only_tightens=only_tightens
    )
