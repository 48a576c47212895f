"""Check, consent and audit, in that order."""

from _thread import LockType

from gatepost.guard import checkpoints
from gatepost.guard.asking import question_for, settle, unanswered
from gatepost.guard.checker import Checker, Terms, log_failure
from gatepost.guard.consent import Answer, Ask, Choice, Question, as_answer
from gatepost.guard.trusting import TrustQuestions
from gatepost.model.call import Call
from gatepost.model.decision import Code, Decision
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Verdict
from gatepost.model.lean import NamedTuple


class Asker(NamedTuple):
    """The way to one person, who is asked one thing at a time."""

    ask: Ask
    turn: LockType
    trust: TrustQuestions

    def settle_trust(self, checker: Checker) -> None:
        if self.trust.is_open(checker):
            with self.turn:
                self.trust.put(checker, self.ask)


def authorize(checker: Checker, call: Call, terms: Terms, asker: Asker | None, answer: Answer | None) -> Decision:
    """Never ends in ask. Questions take turns, and each call is judged again when its turn comes."""
    if asker:
        asker.settle_trust(checker)
    decision = checker.decide(call, terms)
    if answer:
        decision, answer = _already_answered(checker, call, terms, decision, answer)
    # A call in a folder that is not trusted waits too: the question of trust may be on the screen.
    elif asker and (decision.verdict is Verdict.ASK or decision.code is Code.UNTRUSTED):
        with asker.turn:
            decision, answer = _asked(checker, call, terms, asker.ask)
    if decision.verdict is Verdict.ASK:
        decision = unanswered(decision, "No one is there to approve it.")
    checker.record(call, decision, answer and answer.choice, answer and answer.by)
    if decision.verdict is Verdict.ALLOW:
        checkpoints.before_call(checker, call, decision)
    return decision


def pending_question(checker: Checker, call: Call, terms: Terms) -> Question | None:
    decision = checker.decide(call, terms)
    return question_for(checker, call, decision, terms) if decision.verdict is Verdict.ASK else None


def _asked(checker: Checker, call: Call, terms: Terms, ask: Ask) -> tuple[Decision, Answer | None]:
    decision = checker.decide(call, terms)
    if decision.verdict is not Verdict.ASK:
        return decision, None
    try:
        question = question_for(checker, call, decision, terms)
        answer = as_answer(ask(question))
        return settle(checker, question, answer, terms), answer
    except GatepostError as error:
        return unanswered(decision, f"The user could not be asked. {error}"), None
    except Exception as error:
        log_failure("A prompt failed")
        return unanswered(decision, f"The user could not be asked: the prompt raised {type(error).__name__}."), None


def _already_answered(
    checker: Checker, call: Call, terms: Terms, decision: Decision, answer: Answer
) -> tuple[Decision, Answer | None]:
    """A no stands even if a rule has come to allow the call since the question was put."""
    if decision.verdict is Verdict.ASK or (decision.verdict is Verdict.ALLOW and answer.choice is Choice.NO):
        return settle(checker, question_for(checker, call, decision, terms), answer, terms), answer
    return decision, None
