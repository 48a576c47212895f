"""Translates between Claude Code's hook payloads and replies, and Gatepost's events and outcomes."""

import re

from gatepost.hosts.events import Event, Moment, Outcome, Payload, Prompting, text_at, usual_event
from gatepost.model.call import Call
from gatepost.model.grades import Verdict

PROMPTING = Prompting.REPLY
SHELL_TOOLS = ("Bash", "Monitor")

_MOMENTS = {
    "SessionStart": Moment.START,
    "UserPromptSubmit": Moment.MESSAGE,
    "PreToolUse": Moment.BEFORE,
    "PostToolUse": Moment.AFTER,
    "PostToolUseFailure": Moment.AFTER,
}


def read(payload: Payload) -> Event | None:
    if (event := usual_event(payload, _MOMENTS)) is None:
        return None
    if payload.get("hook_event_name") == "PostToolUseFailure":
        return event._replace(content=payload.get("error"), is_final=True)
    if event.moment is Moment.MESSAGE and not is_from_user(text_at(payload, "prompt")):
        return None
    return event._replace(message_id=text_at(payload, "prompt_id"))


def is_from_user(prompt: str) -> bool:
    """Claude Code sends its own notices as prompts too, as when a subagent ends. They must not end the run."""
    return not re.match(r"\s*<[a-z-]+-(notification|message)\b", prompt)


def is_for_the_person(call: Call) -> bool:
    """Whether an allow would answer in their place: a question, a plan, or a request to leave the host's sandbox."""
    return call.tool in ("AskUserQuestion", "ExitPlanMode") or bool(call.input.get("dangerouslyDisableSandbox"))


def write(event: Event, outcome: Outcome) -> object:
    if event.moment is Moment.BEFORE:
        return _before(event, outcome)
    if outcome.verdict is Verdict.DENY:
        return {"decision": "block", "reason": outcome.reason}
    if outcome.output is not None:
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": outcome.output}}
    return {"systemMessage": outcome.notice} if outcome.notice else None


def _before(event: Event, outcome: Outcome) -> object:
    reply: dict[str, object] = {}
    if outcome.verdict and not (outcome.verdict is Verdict.ALLOW and is_for_the_person(event.call)):
        reply |= {"permissionDecision": outcome.verdict, "permissionDecisionReason": outcome.reason}
    if outcome.command:
        reply["updatedInput"] = {**event.call.input, "command": outcome.command}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **reply}} if reply else None
