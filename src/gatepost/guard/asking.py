"""Puts an ask to a person, and makes their answer hold."""

from collections.abc import Sequence

from gatepost.guard.checker import Checker, Terms, call_digest
from gatepost.guard.consent import Answer, Choice, Question
from gatepost.guard.engine import Engine
from gatepost.guard.summary import command_of, summary_of
from gatepost.model.call import Call
from gatepost.model.decision import Code, Decision
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Grade, Layer, Verdict
from gatepost.model.text import printable
from gatepost.policy.case import Circumstances
from gatepost.policy.document import read_document
from gatepost.policy.layers import merge

_LAYERS = {
    Choice.SESSION: Layer.SESSION,
    Choice.LOCAL: Layer.LOCAL,
    Choice.PROJECT: Layer.PROJECT,
    Choice.USER: Layer.USER,
}


def question_for(checker: Checker, call: Call, decision: Decision, terms: Terms) -> Question:
    engine = checker.engine()
    mask = engine.redactor.redact
    command = command_of(decision)
    subject = mask(command) if command else f"{call.tool} {summary_of(decision, mask)}".strip()
    lasting = [choice for choice in _LAYERS if _would_allow(engine, _LAYERS[choice], call, decision, terms)]
    return Question(
        subject=printable(subject, keep="\n"),
        reason=mask(decision.reason),
        choices=(Choice.ONCE, *lasting, Choice.NO),
        rules=decision.grants if lasting else (),
        call=call,
        decision=decision,
        agent=checker.agent,
    )


def _would_allow(engine: Engine, layer: Layer, call: Call, decision: Decision, terms: Terms) -> bool:
    """Only a rule that would really spare the next prompt is offered. Nothing is granted in an untrusted folder."""
    clearance = engine.site.clearance
    if not decision.grants or not clearance.is_trusted:
        return False
    documents = engine.policy.documents
    is_pinned = not clearance.for_this_run and not any(each.layer is layer and each.only_tightens for each in documents)
    if layer in (Layer.LOCAL, Layer.PROJECT) and not is_pinned:
        return False
    granted = read_document({"allow": list(decision.grants)}, layer, "", engine.anchors)
    trial = Engine(engine.site, merge([*documents, granted]))
    circumstances = Circumstances(confined=terms.can_confine, read_only=terms.read_only)
    return trial.decide(call, circumstances, terms.signature).verdict is Verdict.ALLOW


def settle(checker: Checker, question: Question, answer: Answer, terms: Terms) -> Decision:
    """The decision after this answer. A yes does not beat a deny that has come into force in the meantime."""
    call, asked = question.call, question.decision
    if call is None or asked is None:
        raise ValueError("the question is not about a call")
    if answer.choice is Choice.NO:
        checker.refuse([call_digest(call)], checker.refusals(asked))
        reason = "The user said no. Do not try another way to the same end."
        reason += f" They said: {answer.feedback}" if answer.feedback else " Ask them what to do instead."
        return Decision(Verdict.DENY, Grade.DENY, Code.REFUSED, reason, asked.findings, asked.flagged, asked.grants)
    if (now := checker.decide(call, terms)).verdict is Verdict.DENY:
        return now
    reason = "The user allowed it."
    if answer.choice is not Choice.ONCE:
        try:
            if answer.choice not in question.choices and not (
                answer.rules and checker.engine().site.clearance.is_trusted
            ):
                raise GatepostError(f"no rule in the {answer.choice} layer would allow this call.")
            keep(checker, answer.choice, answer.rules or question.rules)
        except GatepostError as error:
            reason = f"The user allowed it, but only this once: {error}"
    return now._replace(verdict=Verdict.ALLOW, code=Code.APPROVED, reason=reason, grants=asked.grants)


def keep(checker: Checker, choice: Choice, rules: Sequence[str]) -> None:
    """Stores allow rules for the session or for good. Raises GatepostError if they cannot be."""
    if choice is Choice.SESSION:
        checker.grant(rules)
    else:
        checker.workspace.editor().add(_LAYERS[choice], Verdict.ALLOW, rules)


def unanswered(decision: Decision, why: str) -> Decision:
    """An ask with no one to put it to is denied. That is no refusal: the call can be asked about again."""
    return decision._replace(verdict=Verdict.DENY, reason=f"{decision.reason} {why}")
