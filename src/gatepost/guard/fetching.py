"""Fetches the URL of an allowed call, and judges each redirect as a call of its own."""

import functools

from gatepost.guard.checker import Checker
from gatepost.guard.denial import require_allow
from gatepost.model.call import Call
from gatepost.model.decision import Decision
from gatepost.model.effects import Connect, Reach
from gatepost.model.grades import Verdict
from gatepost.model.text import excerpt
from gatepost.network.fetch import Fetcher, FetchLimits


def fetcher_for(checker: Checker, decision: Decision, limits: FetchLimits | None = None) -> Fetcher:
    """For the URL that `decision` is about. Raises DeniedError unless it is allowed, as a fetch does for a redirect.

    A private host that the judge has let through by name is wanted, as if `private_hosts` named it.
    """
    require_allow(decision)
    connections = [finding.effect for finding in decision.findings if isinstance(finding.effect, Connect)]
    named = [f"={each.host}" for each in connections if each.reach in (Reach.LOOPBACK, Reach.PRIVATE)]
    return Fetcher(
        functools.partial(_judge_redirect, checker, {each.host for each in connections}),
        private_hosts=(*checker.settings().private_hosts, *named),
        limits=limits or FetchLimits(),
    )


def _judge_redirect(checker: Checker, approved: set[str | None], url: str) -> None:
    """No one is asked in the midst of a fetch, which has a time limit. A yes to a host covers its own redirects."""
    call = Call.fetch(url)
    decision = checker.decide(call)
    hosts = {finding.effect.host for finding in decision.findings if isinstance(finding.effect, Connect)}
    if decision.verdict is Verdict.ASK and hosts <= approved:
        return
    if decision.verdict is not Verdict.ALLOW:
        shown = excerpt(checker.engine().redactor.redact(url), 500)
        remedy = " Fetch that address itself, so that the user can be asked." if decision.verdict is Verdict.ASK else ""
        reason = f"The page redirects to {shown}. {decision.reason}{remedy}"
        decision = decision._replace(verdict=Verdict.DENY, reason=reason)
    checker.record(call, decision)
    require_allow(decision)
