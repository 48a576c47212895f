"""Reads a file that anyone may have put there, without waiting on it or being swamped by it."""

import os
import stat
from functools import lru_cache

from gatepost.disk.stamps import Stamp, stamp_of
from gatepost.model.errors import GatepostError
from gatepost.model.limits import MIB

_FIRST_READ = 32 * 1024
_LARGEST_KEPT = 4 * MIB
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def read_bytes(path: str, limit: int) -> bytes | None:
    """The file's content, or None if there is no such file. A pipe in its place cannot make this wait."""
    try:
        descriptor = os.open(path, _FLAGS)
        try:
            content = _read(descriptor, limit)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise GatepostError(f"{path} cannot be read: {error.strerror}. Make it a file that you can read.") from error
    if len(content) > limit:
        raise GatepostError(f"{path} is over the limit of {limit / MIB:g} MiB. Make it smaller.")
    return content


def read_unless_known(path: str, limit: int, status: os.stat_result) -> bytes | None:
    """For a file that is wanted on every call, and whose `stat` has just been taken."""
    stamp = stamp_of(status) if stat.S_ISREG(status.st_mode) and 0 < status.st_size <= _LARGEST_KEPT else None
    return _read_once(path, limit, stamp) if stamp else read_bytes(path, limit)


@lru_cache(maxsize=16)
def _read_once(path: str, limit: int, _stamp: Stamp) -> bytes | None:
    return read_bytes(path, limit)


def _read(descriptor: int, limit: int) -> bytes:
    """Up to the file's end, or until the limit is passed. A pipe gives what it holds now."""
    content, wanted = b"", _FIRST_READ
    try:
        while len(content) <= limit and (more := os.read(descriptor, wanted)):
            content, wanted = content + more, min(8 * wanted, limit)
    except BlockingIOError:
        pass
    return content
