"""The hook as a process: one payload in, one reply out, exit status 0.

Most hosts run the call when a hook crashes, hangs or prints a stray line. So whatever goes wrong here ends in a deny.
"""

import json
import os
import sys
import time
from _thread import allocate_lock, start_new_thread
from typing import NoReturn

from gatepost.hosts import claude
from gatepost.model import limits
from gatepost.model.errors import GatepostError

DEADLINE_SECONDS = 15


def run_hook(arguments: list[str], deadline: float = DEADLINE_SECONDS) -> NoReturn:
    if arguments[0] != "claude":
        print(f"gatepost hook: {arguments[0]!a} is not a host. Use claude.", file=sys.stderr)
        sys.exit(2)
    output = _Output()
    start_new_thread(_watch, (output, deadline))
    try:
        output.finish(_reply(arguments))
    except GatepostError as error:
        output.finish(claude.deny(f"Gatepost could not judge this call: {error}"))
    except BaseException as error:
        output.finish(claude.deny(f"Gatepost failed ({type(error).__name__}: {error}). Run `gatepost doctor`."))


def _reply(arguments: list[str]) -> object:
    from gatepost.hosts.options import read_options

    payload = sys.stdin.buffer.read(limits.PAYLOAD_BYTES + 1)
    if len(payload) > limits.PAYLOAD_BYTES:
        raise GatepostError("the payload is over the limit of 32 MiB. Make the call smaller.")
    try:
        table = json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise GatepostError(f"the payload is not valid JSON ({error}).") from error
    if not isinstance(table, dict):
        raise GatepostError("the payload is not a JSON object.")
    return claude.reply(table, read_options(arguments[1:], os.environ), os.environ)


class _Output:
    """Keeps standard output for the reply alone. The first reply ends the process."""

    def __init__(self) -> None:
        self._file = open(os.dup(1), "wb")  # noqa: SIM115 (it lives as long as the process)
        self._first = allocate_lock()
        os.dup2(2, 1)

    def finish(self, reply: object) -> NoReturn:
        self._first.acquire()
        self._file.write(b"" if reply is None else json.dumps(reply).encode() + b"\n")
        self._file.flush()
        os._exit(0)


def _watch(output: _Output, seconds: float) -> None:
    time.sleep(seconds)
    output.finish(claude.deny(f"Gatepost did not reach a verdict within its deadline of {seconds:g} seconds."))
