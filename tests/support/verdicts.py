"""Reads tables of calls and the verdicts that they must get.

A table is a list of `[[cases]]`. Each has a `kind`, may have `rules` (an injected layer) and `mode`, and lists calls
under `allow`, `ask`, `deny`, `not-allow` and `not-deny`. A call is a shell command, `{ Read = "path" }`,
`{ WebFetch = "url" }` or `{ Tool = { its input } }`.
"""

import json
import tomllib

import pytest

from gatepost import Call

ACCEPTED = {
    "allow": {"allow"},
    "ask": {"ask"},
    "deny": {"deny"},
    "not-allow": {"ask", "deny"},
    "not-deny": {"allow", "ask"},
}


def call_of(entry, world):
    entry = json.loads(world.localise(entry))
    if isinstance(entry, str):
        return Call.shell(entry)
    ((tool, given),) = entry.items()
    return Call(tool, {"url" if tool == "WebFetch" else "file_path": given} if isinstance(given, str) else given)


def groups(path):
    table = tomllib.loads(path.read_text(encoding="utf-8"))["cases"]
    return [pytest.param(group, id=group["kind"]) for group in table]


def misses(group, world):
    """A line for each call of the group that gets another verdict."""
    unknown = set(group) - {"kind", "rules", "mode", *ACCEPTED}
    assert not unknown, f"the group {group['kind']} has unknown keys"
    guard = world.guard(rules=json.loads(world.localise(group.get("rules"))), mode=group.get("mode"))
    found = []
    for expected, accepted in ACCEPTED.items():
        for entry in group.get(expected, ()):
            decision = guard.check(call_of(entry, world))
            if decision.verdict not in accepted or decision.code in ("internal_error", "invalid_policy"):
                found.append(f"{entry!r}: expected {expected}, got {decision.verdict}: {decision.reason}")
    return "\n".join(found)
