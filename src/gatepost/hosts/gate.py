"""Carries a decision out with the means that a host has. A flagged ask never runs unasked."""

from collections.abc import Callable, Mapping

from gatepost.guard import checkpoints
from gatepost.guard.checker import Checker, Terms, call_digest
from gatepost.hosts.events import Event, Outcome, Prompting, Translator
from gatepost.hosts.options import HookOptions
from gatepost.model.call import Call
from gatepost.model.decision import Code, Decision
from gatepost.model.effects import Opaque, Run
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Mode, Verdict
from gatepost.model.lean import NamedTuple

CHECKPOINT_SECONDS = 8
"""Well within the hook's deadline. A first snapshot that needs longer goes on at the next call."""

_NEEDS_CONSENT = (
    "It needs the user's consent. Do not try another way to the same end. Ask the user to run "
    "`gatepost approve {code}` in their own terminal (--session or --always makes it last), "
    "and then make the very same call again."
)
_PERHAPS_STILL_ASKING = (
    "But if the call that they were asked about was made along with this one, and has since run, make this one again."
)


class Gate(NamedTuple):
    checker: Checker
    translator: Translator
    options: HookOptions
    environment: Mapping[str, str]
    before_waiting: Callable[[float], None]

    def before(self, event: Event) -> Outcome:
        call, state = event.call, self.checker.session.state()
        if state.pending and (code := state.code_for(call_digest(call))) and (repeated := self._repeated(call, code)):
            return repeated
        decision, terms = self._decide(event)
        if decision.verdict is Verdict.ASK and state.approvals:
            from gatepost.guard import pending

            if choice := pending.take_approval(self.checker, call):
                return self._carry_out(call, pending.as_approved(decision), choice, "user, by gatepost approve")
        if decision.verdict is Verdict.ASK and (decision.flagged or self._answers_every_ask()):
            return self._ask(call, decision, terms)
        is_refused = decision.verdict is Verdict.DENY and decision.code is Code.REFUSED
        if is_refused and not state.refusals and self.translator.PROMPTING is not Prompting.NEVER:
            decision = decision._replace(reason=f"{decision.reason} {_PERHAPS_STILL_ASKING}")
        return self._carry_out(call, decision)

    def _answers_every_ask(self) -> bool:
        return self.options.strict or self.checker.settings().mode is Mode.SAFE

    def _decide(self, event: Event) -> tuple[Decision, Terms]:
        terms = Terms(self._can_rewrite(event.call), event.read_only)
        decision = self.checker.decide(event.call, terms)
        if decision.confined and self.checker.agent.startswith("codex") and _is_only_a_patch(decision):
            terms = terms._replace(can_confine=False)
            decision = self.checker.decide(event.call, terms)
        if decision.verdict is not Verdict.ALLOW and decision.findings:  # The host shows the reason, and logs it.
            decision = decision._replace(reason=self.checker.engine().redactor.redact(decision.reason))
        return decision, terms

    def _can_rewrite(self, call: Call) -> bool:
        is_text = isinstance(call.input.get("command"), str) and not call.input.get("args")
        return is_text and call.tool in self.translator.SHELL_TOOLS

    def _repeated(self, call: Call, code: str) -> Outcome | None:
        """The deny for a new try of a call that got no yes. A hook that is wired twice sees the same try twice."""
        from gatepost.guard import pending

        held = self.checker.session.state().pending.get(call.id or "")
        if held and held.code == code and self.translator.PROMPTING is Prompting.REPLY:
            pending.release(self.checker, pending.key_of(call))
            return None
        reason = f"This call was asked about and got no yes. {_NEEDS_CONSENT.format(code=code)}"
        decision = self.checker.decide(call)._replace(verdict=Verdict.DENY, code=Code.REFUSED, reason=reason)
        return self._carry_out(call, decision)

    def _carry_out(self, call: Call, decision: Decision, *answer: str, is_prompted: bool = False) -> Outcome:
        """An ask that is not prompted for is left to the host's own permission flow."""
        self.checker.record(call, decision, *answer)
        if decision.verdict is Verdict.DENY:
            return Outcome(Verdict.DENY, decision.reason)
        checkpoints.before_call(self.checker, call, decision, CHECKPOINT_SECONDS)
        verdict = decision.verdict if is_prompted or decision.verdict is Verdict.ALLOW else None
        by_prefix = is_prompted and self.translator.PROMPTING is Prompting.PREFIX
        if not (decision.confined or by_prefix):
            return Outcome(verdict, decision.reason)
        from gatepost.hosts.rewriting import rewritten

        asked = is_prompted or decision.code is Code.APPROVED
        command = rewritten(self.checker, call, self.options, confined=decision.confined, asked=asked, prefix=by_prefix)
        return Outcome(verdict, decision.reason, command)

    def _ask(self, call: Call, decision: Decision, terms: Terms) -> Outcome:
        from gatepost.guard import pending

        prompting, trouble = self.translator.PROMPTING, ""
        if prompting is not Prompting.REPLY:
            try:
                if outcome := self._ask_the_server(call, decision, terms):
                    return outcome
            except GatepostError as error:
                prompting, trouble = Prompting.NEVER, f" {error}"
        is_prompted = prompting is Prompting.REPLY or (prompting is Prompting.PREFIX and self._has_prompt_rule(call))
        # A call that is denied never ends, and some models use its id again.
        code = pending.hold(self.checker, call if is_prompted else call._replace(id=""), decision, terms)
        if is_prompted:
            return self._carry_out(call, decision, is_prompted=True)
        self.checker.record(call, decision)
        return Outcome(Verdict.DENY, f"{decision.reason}{trouble} {_NEEDS_CONSENT.format(code=code)}")

    def _has_prompt_rule(self, call: Call) -> bool:
        from gatepost.hosts.rewriting import PROGRAM
        from gatepost.hosts.wiring import codex
        from gatepost.hosts.wiring.machine import Machine

        machine = Machine(self.options.folders.home, self.environment)
        return self._can_rewrite(call) and codex.prompts_for(machine, (*PROGRAM, "hook", "codex"))

    def _ask_the_server(self, call: Call, decision: Decision, terms: Terms) -> Outcome | None:
        """None if no server is running. Raises GatepostError if it gives no answer in time."""
        from gatepost.guard.asking import question_for, settle
        from gatepost.guard.broker import announced_broker
        from gatepost.guard.consent import as_answer

        if (broker := announced_broker(self.checker.workspace.folders, self.options.wait)) is None:
            return None
        question = question_for(self.checker, call, decision, terms)
        self.before_waiting(self.options.wait)
        answer = as_answer(broker(question))
        return self._carry_out(call, settle(self.checker, question, answer, terms), answer.choice, answer.by)


def _is_only_a_patch(decision: Decision) -> bool:
    """Codex applies such a command itself, and there is no program by that name to run in a sandbox."""
    effects = [finding.effect for finding in decision.findings]
    runs = [effect for effect in effects if isinstance(effect, Run)]
    is_plain = not any(isinstance(effect, Opaque) for effect in effects) and not any(run.assignments for run in runs)
    return is_plain and [run.words[0] for run in runs] in (["apply_patch"], ["cd", "apply_patch"])
