"""`Guard`: the whole permission system of an agent written in Python."""

import json
import os
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from gatepost.guard import checkpoints, waiting
from gatepost.guard.authorizing import authorize
from gatepost.guard.checker import Checker, Terms
from gatepost.guard.consent import Prompt
from gatepost.guard.trusting import TrustQuestions
from gatepost.guard.workspace import Workspace
from gatepost.model.call import Call
from gatepost.model.decision import Decision
from gatepost.model.errors import GatepostError
from gatepost.policy.path_rules import Anchors
from gatepost.store.folders import Folders
from gatepost.store.overrides import Overrides
from gatepost.store.sessions import Session, SharedSession

if TYPE_CHECKING:
    from gatepost.undo.history import History


class _Shared(NamedTuple):
    """What a guard has in common with those narrowed from it."""

    prompt: Prompt | None
    terms: Terms
    turn: "threading.Lock"
    trust: TrustQuestions


class Guard:
    """Decides an agent's calls in one project. Safe to share between threads and tasks. Make one with `open`."""

    def __init__(self, checker: Checker, shared: _Shared) -> None:
        self._checker, self._shared = checker, shared

    @classmethod
    def open(
        cls,
        project: str | os.PathLike[str] = ".",
        *,
        mode: str | None = None,
        profile: str | None = None,
        rules: str | os.PathLike[str] | Mapping[str, object] | None = None,
        runner: str | None = None,
        unattended: bool = False,
        trust: bool = False,
        prompt: Prompt | None = None,
        session: str | None = None,
        agent: str = "agent",
        environment: Mapping[str, str] | None = None,
    ) -> "Guard":
        """Raises GatepostError for an option that makes no sense. An invalid policy file denies each call instead.

        `rules` is an injected layer: a policy file, or a table with the same keys. `trust` vouches for the folder for
        this guard only. Guards that name the same `session` share its answers, between processes too. Giving `runner`
        is a promise to run with `run` each command whose decision is `confined`.
        """
        environment = dict(os.environ if environment is None else environment)
        injected = os.fspath(rules) if isinstance(rules, os.PathLike) else rules
        overrides = Overrides(mode, profile, runner, unattended, trust, injected)
        workspace = Workspace(os.fspath(project), overrides, Folders.find(environment), environment)
        overrides.flags(Anchors(workspace.project, workspace.folders.home))
        state = SharedSession(session, workspace.project, workspace.folders.state) if session else Session()
        shared = _Shared(prompt, Terms(can_confine=runner is not None), threading.Lock(), TrustQuestions())
        return cls(Checker(workspace, state, agent), shared)

    @property
    def project(self) -> str:
        return self._checker.workspace.project

    @property
    def session(self) -> str:
        return self._checker.session.id

    def check(self, call: Call) -> Decision:
        """Allow, ask or deny. It never prompts, never runs the call, and never raises."""
        return self._checker.decide(call, self._shared.terms)

    def authorize(self, call: Call) -> Decision:
        """Allow or deny: checks, asks the prompt if need be, records, and takes a checkpoint. Follow with `finish`."""
        return self._authorize(call, self._shared.terms)

    async def authorize_async(self, call: Call) -> Decision:
        return await self._authorize_async(call, self._shared.terms)

    def _authorize(self, call: Call, terms: Terms) -> Decision:
        prompt, _, turn, trust = self._shared
        return authorize(self._checker, call, terms, prompt and waiting.blocking(prompt), turn, trust)

    async def _authorize_async(self, call: Call, terms: Terms) -> Decision:
        prompt, _, turn, trust = self._shared
        return await waiting.with_prompt(lambda ask: authorize(self._checker, call, terms, ask, turn, trust), prompt)

    def finish(self, call: Call) -> None:
        """Says that an authorized call has ended, well or badly, so that what it changed is put down to it."""
        checkpoints.after_call(self._checker, call)

    def user_message(self, text: str = "") -> str:
        """Starts a new run: refusals lapse, and a checkpoint is taken. Returns an id that the project can rewind to."""
        message_id = os.urandom(6).hex()
        self._checker.start_run(message_id)
        checkpoints.at_message(self._checker, message_id, text)
        return message_id

    def spend(self, dollars: float) -> None:
        """Adds to the run's cost. Past `max_cost`, every call is denied."""
        if not dollars >= 0:
            raise GatepostError(f"A cost must be zero or more, not {dollars!r}.")
        self._checker.session.update(lambda state: state._replace(cost=state.cost + float(dollars)))

    def narrow(
        self,
        *,
        profile: str | None = None,
        mode: str | None = None,
        rules: Mapping[str, object] | None = None,
        agent: str = "subagent",
    ) -> "Guard":
        """A guard for a subagent. It shares refusals and budgets but no session grants, and can only be stricter."""
        table = {**(rules or {}), **{key: value for key, value in (("profile", profile), ("mode", mode)) if value}}
        parent = self._checker
        narrowings = (*parent.narrowings, json.dumps(table))
        child = parent._replace(agent=f"{parent.agent}/{agent}", subagent=os.urandom(8).hex(), narrowings=narrowings)
        child.engine()
        return Guard(child, self._shared)

    def redact(self, text: str) -> str:
        """The text with known tokens, keys and secret variables' values replaced. This is best effort."""
        return self._checker.engine().redactor.redact(text)

    @property
    def history(self) -> "History":
        """The project's checkpoints and changes, and the way back."""
        return checkpoints.history_of(self._checker)
