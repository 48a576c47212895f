"""Runs a shell call that has been allowed: in the sandbox if it was judged for one, and with its output redacted."""

import functools
import os
import subprocess
import threading
import time
from collections.abc import Callable

from gatepost.disk.places import real
from gatepost.guard import checkpoints
from gatepost.guard.checker import Checker
from gatepost.guard.denial import require_allow
from gatepost.guard.engine import Engine
from gatepost.lowering.inputs import Inputs
from gatepost.model.call import Call
from gatepost.model.decision import Decision
from gatepost.model.effects import Invoke, Opaque, Run, Script
from gatepost.model.errors import GatepostError
from gatepost.model.lean import TYPE_CHECKING, NamedTuple
from gatepost.model.limits import MIB
from gatepost.model.resolved import Resolved
from gatepost.model.text import excerpt
from gatepost.sandbox.process import Control, Streams
from gatepost.sandbox.project import Sandbox
from gatepost.sandbox.rights import rights_of
from gatepost.sandbox.run import Command

if TYPE_CHECKING:
    from typing import IO

REFUSED_STATUS = 126
RUNNER_FAILED_STATUS = 125

_KEPT_AT_EACH_END = 4 * MIB
_MOVES = ("cd", "pushd", "popd")

Write = Callable[[bytes], object]


class CommandResult(NamedTuple):
    status: int
    """The command's own, or 128 and the number of the signal that ended it."""
    stdout: str
    """Redacted. Empty if the stream went to a function. Past 8 MiB, the middle is left out."""
    stderr: str
    folder: str
    """Where the shell ended. After `exit` or `exec`, or outside what the sandbox shows, it is where the shell began."""
    timed_out: bool
    notes: tuple[str, ...]
    """For the agent: what the sandbox has blocked, and whether the time limit was reached."""


def run_decided(
    checker: Checker,
    call: Call,
    decision: Decision,
    *,
    stdout: Write | None = None,
    stderr: Write | None = None,
    stdin: "int | IO[bytes] | None" = subprocess.DEVNULL,
    seconds: float | None = None,
    pass_signals: bool = False,
    is_cancelled: Callable[[], bool] = bool,
) -> CommandResult:
    """Runs the text that was judged. It neither records nor takes checkpoints.

    The verdict must be allow, so after a yes to an ask, replace it. A stream with no function is captured, and a
    `stdin` of None is Gatepost's own. Raises DeniedError, RunnerError or another GatepostError only if nothing has run.
    """
    require_allow(decision)
    engine = checker.engine()
    effects = [finding.effect for finding in decision.findings]
    command = _command(engine, call, effects)
    out, err = _Capture(), _Capture()
    streams = Streams(stdout or out.write, stderr or err.write, engine.redactor.byte_stream, stdin)
    control = Control(_time_limit(checker, seconds), pass_signals, is_cancelled)
    if decision.confined:
        outcome = sandbox_of(engine).run(command, streams, control, rights_of(effects))
    else:
        outcome = sandbox_of(engine).run_on_host(command, streams, control)
    notes = tuple(map(engine.redactor.redact, outcome.notes))
    return CommandResult(outcome.status, out.text(), err.text(), outcome.folder, outcome.timed_out, notes)


def flushing(stream: "IO[bytes]") -> Write:
    """For `stdout` or `stderr`: output shows as soon as it comes."""
    return lambda chunk: (stream.write(chunk), stream.flush())


@functools.lru_cache(maxsize=4)
def sandbox_of(engine: Engine) -> Sandbox:
    """Kept, because only a sandbox's first command pays for a walk of the whole project."""
    folders = engine.site.folders
    own = [real(folder) for folder in (folders.state, folders.config, folders.cache)]
    return Sandbox(engine.policy, lambda: engine.locator()[1], engine.site.environment, own)


def _command(engine: Engine, call: Call, effects: list[Resolved]) -> Command:
    texts = {effect.text for effect in effects if isinstance(effect, Script)}
    if len(texts) != 1 or call.input.get("env") or any(isinstance(effect, Invoke) for effect in effects):
        raise GatepostError(f"Gatepost runs one shell command with no `env`, which this {excerpt(call.tool)} is not.")
    names = engine.site.tables.shipped("lowering/tools.toml")["arguments"]
    inputs = Inputs(call, engine.places.project, engine.locator()[0], names)
    for folder in filter(None, (call.cwd, *inputs.optional("folder"))):
        inputs.cwd = inputs.absolute(folder)
    runs = [effect for effect in effects if isinstance(effect, Run)]
    may_move = any(run.words[0] in _MOVES for run in runs) or any(isinstance(effect, Opaque) for effect in effects)
    return Command(texts.pop(), inputs.cwd, may_move, {run.folder for run in runs if run.folder and may_move})


def _time_limit(checker: Checker, seconds: float | None) -> float | None:
    """No command outlasts the run's own time limit."""
    if seconds is not None and not seconds > 0:
        raise GatepostError(f"A time limit must be more than zero seconds, not {seconds!r}.")
    if (budget := checker.settings().max_time) is None:
        return seconds
    now = time.time()
    left = max(0, round(budget - (now - (checker.session.state().started or now)), 1))
    return min(left, seconds or left)


class _Capture:
    """Keeps the start and the end of a stream, so that no command can fill the memory."""

    def __init__(self) -> None:
        self._start, self._end, self._left_out = bytearray(), bytearray(), 0

    def write(self, chunk: bytes) -> None:
        room = _KEPT_AT_EACH_END - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        self._left_out += max(0, len(self._end) - _KEPT_AT_EACH_END)
        del self._end[:-_KEPT_AT_EACH_END]

    def text(self) -> str:
        gap = f"\n[{self._left_out:,} bytes left out]\n" if self._left_out else ""
        return (self._start + gap.encode() + self._end).decode("utf-8", "replace")


def shell_call(command: str, cwd: str | os.PathLike[str] | None) -> Call:
    """With an id, so that the changes of two equal commands that run at once are kept apart."""
    return Call.shell(command, cwd=None if cwd is None else os.fspath(cwd))._replace(id=os.urandom(8).hex())


def run_authorized(
    checker: Checker,
    call: Call,
    decision: Decision,
    seconds: float | None,
    stdout: Write | None,
    stderr: Write | None,
    is_cancelled: Callable[[], bool] = bool,
) -> CommandResult:
    """What follows `authorize`: the run, and the checkpoint after it."""
    require_allow(decision)
    try:
        return run_decided(
            checker, call, decision, stdout=stdout, stderr=stderr, seconds=seconds, is_cancelled=is_cancelled
        )
    finally:
        checkpoints.after_call(checker, call)


async def run_authorized_async(
    checker: Checker, call: Call, decision: Decision, seconds: float | None, stdout: Write | None, stderr: Write | None
) -> CommandResult:
    """Output is delivered in another thread. Cancelling ends the command, and waits until all is cleared away."""
    import asyncio

    from gatepost.guard.waiting import in_thread

    cancelled = threading.Event()
    work = functools.partial(run_authorized, checker, call, decision, seconds, stdout, stderr, cancelled.is_set)
    running = asyncio.ensure_future(in_thread(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        cancelled.set()
        await asyncio.gather(running, return_exceptions=True)
        raise
