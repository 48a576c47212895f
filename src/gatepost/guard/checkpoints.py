"""Takes checkpoints at each message and around each call that may write. One that fails never stops a call."""

from typing import TYPE_CHECKING

from gatepost.guard.checker import Checker, call_digest, log_failure
from gatepost.guard.summary import summary_of
from gatepost.model.call import Call
from gatepost.model.decision import Decision
from gatepost.model.effects import Action, Basis, Invoke, Nature, Opaque, Repository, Run, Service
from gatepost.model.errors import GatepostError
from gatepost.model.limits import MIB
from gatepost.model.resolved import Resolved, Touch, Zone

if TYPE_CHECKING:
    from gatepost.undo.history import History


def history_of(checker: Checker) -> "History":
    from gatepost.undo.history import History
    from gatepost.undo.values import DAY_SECONDS, Limits

    settings = checker.settings()
    limits = Limits(age_seconds=settings.checkpoint_days * DAY_SECONDS, store_bytes=int(settings.checkpoint_mb * MIB))
    return History(checker.workspace.project, checker.workspace.folders.state, limits=limits)


def may_write(decision: Decision) -> bool:
    return any(_writes_anywhere(each.effect) or _written_path(each.effect) for each in decision.findings)


def at_message(checker: Checker, message_id: str, text: str, seconds: float | None = None) -> None:
    try:
        if _is_on(checker):
            excerpt = checker.engine().redactor.redact(text[:2000])
            history_of(checker).mark_message(checker.session.id, message_id, excerpt, seconds=seconds)
    except (GatepostError, OSError):
        log_failure("No checkpoint was taken for a message")


def before_call(checker: Checker, call: Call, decision: Decision, seconds: float | None = None) -> None:
    if not may_write(decision):
        return
    from gatepost.undo.values import Author

    effects = [finding.effect for finding in decision.findings]
    named = list(filter(None, map(_written_path, effects)))
    try:
        if _is_on(checker):
            agent, _, subagent = checker.agent.partition("/")
            summary = summary_of(decision, checker.engine().redactor.redact)
            author = Author(
                checker.session.id, agent or "agent", subagent, checker.session.state().message, call.tool, summary
            )
            paths = None if any(map(_writes_anywhere, effects)) else named
            history_of(checker).before(_key(checker, call), author, paths, named=named, seconds=seconds)
    except (GatepostError, OSError):
        log_failure("No checkpoint was taken before a call")


def after_call(checker: Checker, call: Call, seconds: float | None = None) -> None:
    try:
        if _is_on(checker):
            history_of(checker).after(_key(checker, call), seconds=seconds)
    except (GatepostError, OSError):
        log_failure("What a call changed was not recorded")


def _is_on(checker: Checker) -> bool:
    """A folder where the agent may do nothing, such as the home, is not copied."""
    engine = checker.engine()
    return engine.policy.settings.checkpoints and engine.may_work


def _key(checker: Checker, call: Call) -> str:
    return f"{checker.session.id} {call.id or call_digest(call)}"


def _written_path(effect: Resolved) -> str | None:
    is_change = isinstance(effect, Touch) and effect.access.action in (Action.WRITE, Action.DELETE)
    if isinstance(effect, Touch) and is_change and effect.zone is Zone.ROOT and effect.access.basis is Basis.NAMED:
        return effect.path
    return None


def _writes_anywhere(effect: Resolved) -> bool:
    match effect:
        case Run():
            return effect.nature not in (Nature.MODELLED, Nature.WRAPPER)
        case Touch():
            return bool(effect.doubt) and effect.access.action in (Action.WRITE, Action.DELETE)
        case Invoke():
            return effect.service in (Service.MCP, Service.OTHER) and not effect.declared
    return isinstance(effect, Opaque | Repository)
