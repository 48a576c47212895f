"""Asks whose answer a hook does not see: they go to the host's own prompt, or wait for `gatepost approve`.

Such an ask counts as a no from the start. That is lifted when its call is seen to run, or is approved.
"""

from gatepost.guard.asking import keep, question_for
from gatepost.guard.checker import Checker, Terms, call_digest
from gatepost.guard.consent import Choice
from gatepost.guard.workspace import Workspace
from gatepost.model.call import Call
from gatepost.model.decision import Code, Decision
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Layer, Verdict
from gatepost.policy.document import read_document
from gatepost.secrets.redaction import REDACTED
from gatepost.store import tickets
from gatepost.store.sessions import Pending, SessionState, SharedSession
from gatepost.store.tickets import Ticket


def key_of(call: Call) -> str:
    return call.id or call_digest(call)


def hold(checker: Checker, call: Call, decision: Decision, terms: Terms) -> str:
    """Returns the code that approves the call."""
    question = question_for(checker, call, decision, terms)
    ticket = ticket_for(checker, call_digest(call))._replace(
        subject=question.subject, reason=question.reason, rules=question.rules, scopes=question.choices
    )
    rules = _without_secrets(checker, checker.refusals(decision))
    pending = Pending(ticket.call, rules, tickets.issue(checker.workspace.folders.state, ticket))
    checker.session.update(lambda state: state._replace(pending={**state.pending, key_of(call): pending}))
    return pending.code


def ticket_for(checker: Checker, digest: str) -> Ticket:
    return Ticket(checker.workspace.project, checker.session.id, checker.agent, checker.subagent, digest)


def checker_for(ticket: Ticket, workspace: Workspace) -> Checker:
    session = SharedSession(ticket.session, workspace.project, workspace.folders.state)
    return Checker(workspace, session, ticket.agent, ticket.subagent)


def release(checker: Checker, key: str) -> bool:
    """Whether an ask was held under this key."""
    if (pending := checker.session.state().pending.get(key)) is None:
        return False
    checker.session.update(lambda state: _without(state, pending.call))
    tickets.discard(tickets.path_of(checker.workspace.folders.state, pending.code))
    return True


def approve(checker: Checker, ticket: Ticket, choice: Choice) -> None:
    """Raises GatepostError, with nothing approved, if no rule can hold a yes for always."""
    if lasting := choice not in (Choice.ONCE, Choice.SESSION):
        if choice not in ticket.scopes:
            raise GatepostError(f"No rule in the {choice} policy would allow this call. Use --session instead.")
        keep(checker, choice, ticket.rules)

    def approved(state: SessionState) -> SessionState:
        approvals = {**state.approvals, _approval_key(checker, ticket.call): str(choice)}
        return _without(state, ticket.call)._replace(approvals=state.approvals if lasting else approvals)

    checker.session.update(approved)


def take_approval(checker: Checker, call: Call) -> str | None:
    """`once` or `session` if the call was approved. Of two tries at the same moment, only one gets a `once`."""
    key = _approval_key(checker, call_digest(call))
    if (choice := checker.session.state().approvals.get(key)) != Choice.ONCE:
        return choice
    taken: list[str | None] = []

    def take(state: SessionState) -> SessionState:
        approvals = dict(state.approvals)
        taken.append(approvals.pop(key, None))
        return state._replace(approvals=approvals)

    checker.session.update(take)
    return taken[0]


def as_approved(decision: Decision) -> Decision:
    return decision._replace(verdict=Verdict.ALLOW, code=Code.APPROVED, reason="The user allowed it.")


def record_yes(checker: Checker, call: Call) -> None:
    """For a call that ran after the host's own prompt."""
    host = checker.agent.partition("/")[0]
    checker.record(call, as_approved(checker.decide(call)), Choice.ONCE, f"user, at the prompt of {host}")


def _without_secrets(checker: Checker, rules: tuple[str, ...]) -> tuple[str, ...]:
    """They are written to disk, so a wildcard stands for each secret. What is then no rule is left out."""
    redact = checker.engine().redactor.redact
    # The closing bracket is kept apart, or it would pass for the end of a password.
    masked = [redact(rule.removesuffix(")")).replace(REDACTED, "*") + ")" * rule.endswith(")") for rule in rules]
    usable = read_document({"allow": masked}, Layer.SESSION, "", checker.workspace.loader.anchors).rules
    return tuple(each.rule.text for each in usable)


def _approval_key(checker: Checker, digest: str) -> str:
    return f"{checker.subagent} {digest}"


def _without(state: SessionState, digest: str) -> SessionState:
    return state._replace(pending={key: each for key, each in state.pending.items() if each.call != digest})
