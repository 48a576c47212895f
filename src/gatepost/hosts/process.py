"""The hook as a process: one payload in, one reply out, exit status 0.

Most hosts run the call when a hook crashes, hangs or prints a stray line. So whatever goes wrong here ends in a deny.
"""

import json
import os
import sys
import time
from _thread import allocate_lock, start_new_thread

from gatepost.hosts.events import Translator
from gatepost.hosts.translators import failure_reply, translator_of
from gatepost.model import limits
from gatepost.model.errors import GatepostError
from gatepost.model.lean import NoReturn

DEADLINE_SECONDS = 15


def run_hook(arguments: list[str], deadline: float = DEADLINE_SECONDS) -> NoReturn:
    host, *flags = arguments
    try:
        process = _Process(translator_of(host), deadline)
    except GatepostError as error:
        print(f"gatepost hook: {error}", file=sys.stderr)
        sys.exit(2)
    try:
        from gatepost.hosts.hook import Hook
        from gatepost.hosts.options import read_options

        process.payload = _read_payload()
        hook = Hook(host, read_options(flags, os.environ), os.environ, before_waiting=process.extend_deadline)
        process.finish(hook.reply(process.payload))
    except BaseException as error:
        process.fail(error)


def _read_payload() -> object:
    payload = sys.stdin.buffer.read(limits.PAYLOAD_BYTES + 1)
    if len(payload) > limits.PAYLOAD_BYTES:
        raise GatepostError("the payload is over the limit of 32 MiB. Make the call smaller.")
    try:
        return json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise GatepostError(f"the payload is not valid JSON ({error}).") from error


class _Process:
    """Keeps standard output for the reply alone, and watches the deadline. The first reply ends the process."""

    def __init__(self, translator: Translator, seconds: float) -> None:
        self.payload: object = None
        self._translator, self._seconds = translator, seconds
        self._output = open(os.dup(1), "wb")  # noqa: SIM115 (it lives as long as the process)
        self._first = allocate_lock()
        os.dup2(2, 1)
        start_new_thread(self._watch, (time.monotonic(),))

    def extend_deadline(self, seconds: float) -> None:
        self._seconds += seconds

    def finish(self, reply: object) -> NoReturn:
        line = b"" if reply is None else json.dumps(reply).encode() + b"\n"
        self._first.acquire()
        self._output.write(line)
        self._output.flush()
        os._exit(0)

    def fail(self, error: BaseException) -> NoReturn:
        self.finish(failure_reply(self._translator, self.payload, error))

    def _watch(self, started: float) -> None:
        while (left := started + self._seconds - time.monotonic()) > 0:
            time.sleep(left)
        self.fail(GatepostError(f"no verdict was reached within the deadline of {self._seconds:g} seconds."))
