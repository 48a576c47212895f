"""What is raised when Gatepost is asked to carry out a call that it does not allow."""

from gatepost.model.decision import Decision
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Verdict


class DeniedError(GatepostError):
    """The call was not carried out. The message is the decision's reason, which is written for the agent to read."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision.reason)
        self.decision = decision


def require_allow(decision: Decision) -> None:
    if decision.verdict is not Verdict.ALLOW:
        raise DeniedError(decision)
