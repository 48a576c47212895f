"""Gatepost: allow, ask or deny each tool call of a coding agent, from what the call would really do."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gatepost.guard.consent import Answer, Choice, Question
    from gatepost.guard.guard import Guard
    from gatepost.guard.terminal_prompt import ask_in_terminal
    from gatepost.guard.wrapping import Denial
    from gatepost.model.call import Call
    from gatepost.model.decision import Decision, Finding
    from gatepost.model.errors import GatepostError
    from gatepost.model.grades import Grade, Verdict

__all__ = [
    "Answer",
    "Call",
    "Choice",
    "Decision",
    "Denial",
    "Finding",
    "GatepostError",
    "Grade",
    "Guard",
    "Question",
    "Verdict",
    "ask_in_terminal",
]

# A hook imports this package too, and needs few of these, so each is imported when it is first used.
_MODULES = {
    "Answer": "guard.consent",
    "Call": "model.call",
    "Choice": "guard.consent",
    "Decision": "model.decision",
    "Denial": "guard.wrapping",
    "Finding": "model.decision",
    "GatepostError": "model.errors",
    "Grade": "model.grades",
    "Guard": "guard.guard",
    "Question": "guard.consent",
    "Verdict": "model.grades",
    "ask_in_terminal": "guard.terminal_prompt",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _MODULES:
        raise AttributeError(f"module 'gatepost' has no attribute {name!r}")
    return getattr(import_module(f"gatepost.{_MODULES[name]}"), name)
