"""Runs a command that the hook has rewritten. The host starts this in its place, so any yes has been given."""

import os
import sys

from gatepost.guard import pending
from gatepost.guard.checker import Terms
from gatepost.guard.running import REFUSED_STATUS, RUNNER_FAILED_STATUS, flushing, run_decided
from gatepost.guard.workspace import Workspace
from gatepost.hosts.options import parse_flags
from gatepost.hosts.rewriting import folder_file
from gatepost.model.call import Call
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Verdict
from gatepost.model.text import printable
from gatepost.store import files, tickets
from gatepost.store.digests import digest
from gatepost.store.tickets import Ticket

_NESTED = (
    "If the host runs commands in a sandbox of its own, that is in the way. The user can switch that one off "
    '(Codex: --sandbox danger-full-access), or keep it and set runner = "host" in Gatepost\'s policy.'
)


def run_rewritten(verb: str, ticket_path: str, command: str) -> int:
    try:
        ticket = tickets.read(ticket_path)
        if ticket is None or ticket.call != digest(command):
            return _stop(REFUSED_STATUS, "This is not a command that the hook has passed. Make the plain call again.")
        if verb == "confirm" and not ticket.prompted:
            return _stop(REFUSED_STATUS, "The user was not asked, as Codex's prompt rules are off. Nothing was run.")
        if not ticket.confined:
            os.execvp("bash", ["bash", "-c", command])
        return _run_confined(ticket, ticket_path, command)
    except (GatepostError, OSError) as error:
        return _stop(RUNNER_FAILED_STATUS, f"The command was not run: {error} {_NESTED}")


def _run_confined(ticket: Ticket, ticket_path: str, command: str) -> int:
    """It is judged again, since the sandbox is built from the decision, and a deny or an ask may have come since."""
    options = parse_flags(ticket.hook_flags, os.environ)
    checker = pending.checker_for(ticket, Workspace(ticket.project, options.overrides, options.folders, os.environ))
    call = Call.shell(command, cwd=os.getcwd())
    files.put(folder_file(ticket_path), os.fsencode(os.getcwd()))
    if pending.release(checker, ticket.pending):
        pending.record_yes(checker, call)
    decision = checker.decide(call, Terms(can_confine=True))
    if decision.verdict is Verdict.DENY:
        return _stop(REFUSED_STATUS, decision.reason)
    if not decision.confined or (decision.verdict is Verdict.ASK and decision.flagged and not ticket.pending):
        return _stop(REFUSED_STATUS, "The policy or the files have changed since this call was judged. Make it again.")
    stdout, stderr = flushing(sys.stdout.buffer), flushing(sys.stderr.buffer)
    allowed = decision._replace(verdict=Verdict.ALLOW)
    result = run_decided(checker, call, allowed, stdout=stdout, stderr=stderr, stdin=None, pass_signals=True)
    for note in result.notes:
        _tell(note)
    files.put(folder_file(ticket_path), os.fsencode(result.folder))
    return result.status


def _tell(text: str) -> None:
    print(f"gatepost: {printable(text)}", file=sys.stderr)


def _stop(status: int, why: str) -> int:
    _tell(why)
    return status
