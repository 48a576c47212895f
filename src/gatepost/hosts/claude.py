"""Translates Claude Code's hook payloads into calls, and decisions into its replies."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gatepost.hosts.options import HookOptions


def deny(reason: str) -> object:
    return _decision("deny", reason)


def _decision(verdict: str, reason: str) -> object:
    output = {"hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output}


def reply(payload: Mapping[str, Any], options: "HookOptions", environment: Mapping[str, str]) -> object:
    """None is no opinion: the host's own prompt and mode decide."""
    from gatepost.disk.projects import find_project
    from gatepost.guard.checker import Checker, Terms
    from gatepost.guard.workspace import Workspace
    from gatepost.model.call import Call
    from gatepost.model.grades import Mode, Verdict
    from gatepost.store.sessions import SharedSession

    if payload.get("hook_event_name", "PreToolUse") != "PreToolUse":
        return None
    project = environment.get("CLAUDE_PROJECT_DIR") or find_project(payload.get("cwd") or ".")
    workspace = Workspace(project, options.overrides, options.folders, environment)
    session = SharedSession(str(payload.get("session_id", "")), workspace.project, workspace.folders.state)
    checker = Checker(workspace, session, "claude", payload.get("agent_id", ""))
    call = Call(payload.get("tool_name", ""), payload.get("tool_input", {}), payload.get("cwd"))
    decision = checker.decide(call, Terms(read_only=payload.get("permission_mode") == "plan"))
    checker.record(call, decision)
    if decision.verdict is Verdict.ASK and not (decision.flagged or options.strict):
        return _decision("ask", decision.reason) if checker.settings().mode is Mode.SAFE else None
    return _decision(decision.verdict, decision.reason)
