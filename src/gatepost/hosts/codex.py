"""Translates between Codex's hook payloads and replies, and Gatepost's events and outcomes.

Codex runs the call after any reply that it does not know: an ask, an allow without a rewrite, or one key too many.
"""

from gatepost.hosts.events import Event, Moment, Outcome, Payload, Prompting, as_text, text_at, usual_event
from gatepost.model.grades import Verdict

PROMPTING = Prompting.PREFIX
SHELL_TOOLS = ("Bash",)

_MOMENTS = {
    "SessionStart": Moment.START,
    "UserPromptSubmit": Moment.MESSAGE,
    "PreToolUse": Moment.BEFORE,
    "PermissionRequest": Moment.PROMPT,
    "PostToolUse": Moment.AFTER,
}


def read(payload: Payload) -> Event | None:
    event = usual_event(payload, _MOMENTS)
    return event and event._replace(message_id=text_at(payload, "turn_id"))


def write(event: Event, outcome: Outcome) -> object:
    """A PermissionRequest is never approved: it may be about leaving Codex's sandbox, and does not say so."""
    is_denied = outcome.verdict is Verdict.DENY
    match event.moment:
        case Moment.BEFORE if is_denied:
            return _specific("PreToolUse", permissionDecision="deny", permissionDecisionReason=outcome.reason)
        case Moment.BEFORE if outcome.command:
            return _specific("PreToolUse", permissionDecision="allow", updatedInput={"command": outcome.command})
        case Moment.PROMPT if is_denied:
            return _specific("PermissionRequest", decision={"behavior": "deny", "message": outcome.reason})
        case Moment.AFTER if is_denied or outcome.output is not None:
            return {"decision": "block", "reason": outcome.reason or as_text(outcome.output)}
    return {"systemMessage": outcome.notice} if outcome.notice else None


def _specific(event_name: str, **fields: object) -> object:
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}
