"""Spells the command that a host runs in place of the agent's, and recognises it in later events.

PYTHON -I -S launcher.py confined TICKET 'npm test'            runs it in the sandbox
command PYTHON -I -S launcher.py confirm TICKET 'rm -r build'  makes Codex ask first
"""

import os
import re
import shlex
import sys

from gatepost.guard import pending
from gatepost.guard.checker import Checker
from gatepost.hosts.options import HookOptions
from gatepost.model.call import Call
from gatepost.store import tickets
from gatepost.store.digests import digest
from gatepost.store.tables import PACKAGE

PROGRAM = (os.path.abspath(sys.executable), "-I", "-S", os.path.join(PACKAGE, "launcher.py"))
"""Starts Gatepost with no say for PATH or for Python's own variables."""


def rewritten(checker: Checker, call: Call, options: HookOptions, *, confined: bool, asked: bool, prefix: bool) -> str:
    """`asked`: it will not start without the person's yes. `prefix`: that is what makes Codex ask them."""
    command, state = str(call.input["command"]), checker.workspace.folders.state
    ticket = pending.ticket_for(checker, digest(command))
    ticket = ticket._replace(pending=pending.key_of(call) if asked else "", hook_flags=options.flags, confined=confined)
    path = tickets.path_of(state, tickets.issue(state, ticket))
    if prefix:
        return shlex.join(("command", *PROGRAM, "confirm", path, command))
    line = shlex.join((*PROGRAM, "confined", path, command))
    # Only Claude Code keeps its shell's folder from one call to the next, and only after a call that succeeds.
    if checker.agent.startswith("claude") and re.search(r"\b(cd|pushd|popd)\b", command):
        line += f' && cd -- "$(cat {shlex.quote(folder_file(path))})"'
    return line


def folder_file(ticket_path: str) -> str:
    """Holds the folder in which the confined shell ended."""
    return f"{ticket_path}.folder"


def note_prompt(call: Call, state_folder: str) -> None:
    """Codex is asking about this call. Without that, `confirm` runs nothing."""
    if (parts := _parts(call, state_folder)) and (ticket := tickets.read(parts[0])):
        tickets.write(parts[0], ticket._replace(prompted=True))


def finished(call: Call, state_folder: str) -> Call:
    """The call as the agent made it. The yes that it got is used up."""
    if (parts := _parts(call, state_folder)) is None:
        return call
    path, command = parts
    if (ticket := tickets.read(path)) and ticket.prompted:
        tickets.write(path, ticket._replace(prompted=False))
    return call._replace(input={**call.input, "command": command})


def _parts(call: Call, state_folder: str) -> tuple[str, str] | None:
    line = str(call.input.get("command")).removeprefix("command ")
    if not line.startswith(f"{shlex.join(PROGRAM)} "):
        return None
    match shlex.split(line)[len(PROGRAM) :]:
        case ["confined" | "confirm", path, command, *_] if path == tickets.path_of(
            state_folder, os.path.basename(path)
        ):
            return path, command
    return None
