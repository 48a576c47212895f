"""Judges one line of `check --batch`: `{"tool", "input", "cwd"?, "rules"?}`."""

import json

from gatepost.guard.checker import Checker, Terms
from gatepost.model import limits
from gatepost.model.call import Call
from gatepost.model.decision import Code, Decision


def answer_line(checker: Checker, line: bytes, default_cwd: str | None = None) -> Decision:
    """A line that cannot be read gets a deny of its own, so that answers never fall out of step with calls."""
    if len(line) > limits.PAYLOAD_BYTES:
        return Decision.failure(Code.LIMIT, "The line is over the limit of 32 MiB. Make the call smaller.")
    try:
        table = json.loads(line)
    except (ValueError, RecursionError) as error:
        return Decision.failure(Code.MALFORMED_CALL, f"The line is not valid JSON ({error}). Send one object a line.")
    if not isinstance(table, dict) or "tool" not in table or "input" not in table:
        return Decision.failure(Code.MALFORMED_CALL, 'A line must be an object with "tool" and "input".')
    call = Call(table["tool"], table["input"], default_cwd if table.get("cwd") is None else table["cwd"])
    return checker.decide(call, Terms(can_confine=True, rules=table.get("rules")))
