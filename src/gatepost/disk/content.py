"""Reads a file that anyone may have put there, without waiting on it or being swamped by it."""

import os

from gatepost.model.errors import GatepostError
from gatepost.model.limits import MIB


def read_bytes(path: str, limit: int) -> bytes | None:
    """The file's content, or None if there is no such file. A pipe in its place cannot make this wait."""
    try:
        with open(path, "rb", opener=_open_without_waiting) as file:
            content = file.read(limit + 1) or b""
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise GatepostError(f"{path} cannot be read: {error.strerror}. Make it a file that you can read.") from error
    if len(content) > limit:
        raise GatepostError(f"{path} is over the limit of {limit / MIB:g} MiB. Make it smaller.")
    return content


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
