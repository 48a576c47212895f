"""Answers one hook payload of any host."""

import os
from collections.abc import Callable, Mapping

from gatepost.disk.projects import find_project
from gatepost.guard import checkpoints
from gatepost.guard.checker import Checker, log_failure
from gatepost.guard.workspace import Workspace
from gatepost.hosts.events import Event, Moment, Outcome
from gatepost.hosts.gate import CHECKPOINT_SECONDS, Gate
from gatepost.hosts.options import HookOptions
from gatepost.hosts.translators import failure_reply, translator_of
from gatepost.model.errors import GatepostError
from gatepost.store.sessions import SharedSession, remember_root, remembered_root

_NOT_MASKED = "Gatepost: a failed call printed what looks like a secret, and this host gives no way to mask that."


class Hook:
    def __init__(
        self,
        host: str,
        options: HookOptions,
        environment: Mapping[str, str],
        open_workspace: Callable[[str], Workspace] | None = None,
        before_waiting: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        """`before_waiting` is told when the hook is about to wait for a person, and for how long at most."""
        self._host, self._options, self._environment = host, options, environment
        self._translator = translator_of(host)
        self._open_workspace = open_workspace or self._fresh_workspace
        self._before_waiting = before_waiting

    def reply(self, payload: object, project: str | None = None) -> object:
        """None is no opinion. It never raises: a failure gives a deny."""
        try:
            if not isinstance(payload, dict):
                raise GatepostError("the payload is not a JSON object.")
            if (event := self._translator.read(payload)) is None:
                return None
            return self._translator.write(event, self._outcome(event, self._checker(event, project)))
        except Exception as error:
            return failure_reply(self._translator, payload, error)

    def _outcome(self, event: Event, checker: Checker) -> Outcome:
        if event.moment is Moment.BEFORE:
            gate = Gate(checker, self._translator, self._options, self._environment, self._before_waiting)
            return gate.before(event)
        if event.moment is Moment.AFTER:
            return _after(event, checker)
        if event.moment is Moment.PROMPT:
            from gatepost.hosts.rewriting import note_prompt

            note_prompt(event.call, checker.workspace.folders.state)
        elif event.subagent:
            pass  # Its task is no message from the user.
        elif event.moment is Moment.MESSAGE:
            message_id = event.message_id or os.urandom(6).hex()
            checker.start_run(message_id)
            checkpoints.at_message(checker, message_id, str(event.content or ""), CHECKPOINT_SECONDS)
        else:
            from gatepost.hosts.notices import trust_notice

            return Outcome(notice=trust_notice(checker))
        return Outcome()

    def _checker(self, event: Event, project: str | None) -> Checker:
        workspace = self._open_workspace(self._root(event, project))
        session = SharedSession(event.session, workspace.project, workspace.folders.state)
        agent = f"{self._host}/{event.subagent_type or 'subagent'}" if event.subagent else self._host
        return Checker(workspace, session, agent, event.subagent)

    def _root(self, event: Event, named: str | None) -> str:
        """What the host names, else the project in which the session began."""
        if self._host == "claude":
            named = named or self._environment.get("CLAUDE_PROJECT_DIR")
        if named and event.moment is not Moment.START:
            return named
        session, state = f"{self._host} {event.session}", self._options.folders.state
        if not named and event.session and (root := remembered_root(session, state)):
            return root
        root = named or find_project(event.cwd or ".")
        try:
            remember_root(session, state, root)
        except GatepostError:
            log_failure("The session's project was not stored, so each call is judged by the project around it")
        return root

    def _fresh_workspace(self, project: str) -> Workspace:
        return Workspace(project, self._options.overrides, self._options.folders, self._environment)


def _after(event: Event, checker: Checker) -> Outcome:
    call = event.call
    if "launcher.py" in str(call.input.get("command")):
        from gatepost.hosts.rewriting import finished

        call = finished(call, checker.workspace.folders.state)
    if checker.session.state().pending:
        from gatepost.guard import pending

        if pending.release(checker, pending.key_of(call)):
            pending.record_yes(checker, call)
    checkpoints.after_call(checker, call, CHECKPOINT_SECONDS)
    masked = checker.engine().redactor.redact_nested(event.content)
    if masked == event.content:
        return Outcome()
    return Outcome(notice=_NOT_MASKED) if event.is_final else Outcome(output=masked)
