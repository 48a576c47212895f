"""Check, consent and audit, in that order."""

from _thread import LockType

from gatepost.guard import checkpoints
from gatepost.guard.asking import question_for, settle, unanswered
from gatepost.guard.checker import Checker, Terms, log_failure
from gatepost.guard.consent import as_answer
from gatepost.guard.trusting import TrustQuestions
from gatepost.guard.waiting import Ask
from gatepost.model.call import Call
from gatepost.model.decision import Decision
from gatepost.model.grades import Verdict


def authorize(
    checker: Checker, call: Call, terms: Terms, ask: Ask | None, turn: LockType, trust: TrustQuestions
) -> Decision:
    """Never ends in ask. Questions take turns, and each call is judged again when its turn comes."""
    if ask and trust.is_open(checker):
        with turn:
            trust.put(checker, ask)
    decision = checker.decide(call, terms)
    answer = None
    if decision.verdict is Verdict.ASK and ask:
        with turn:
            decision = checker.decide(call, terms)
            try:
                if decision.verdict is Verdict.ASK:
                    question = question_for(checker, call, decision, terms)
                    answer = as_answer(ask(question))
                    decision = settle(checker, question, answer, terms)
            except Exception as error:
                log_failure("A prompt failed")
                decision = unanswered(decision, f"The user could not be asked: {error or type(error).__name__}")
    if decision.verdict is Verdict.ASK:
        decision = unanswered(decision, "No one is there to approve it.")
    checker.record(call, decision, answer and answer.choice, answer and answer.by)
    if decision.verdict is Verdict.ALLOW:
        checkpoints.before_call(checker, call, decision)
    return decision
