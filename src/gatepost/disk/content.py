"""Reads a file that anyone may have put there, without waiting on it or being swamped by it."""

import os

from gatepost.model.errors import GatepostError
from gatepost.model.limits import MIB

_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def read_bytes(path: str, limit: int) -> bytes | None:
    """The file's content, or None if there is no such file. A pipe in its place cannot make this wait."""
    try:
        with open(os.open(path, _FLAGS), "rb") as file:
            content = file.read(min(os.fstat(file.fileno()).st_size or limit, limit) + 1) or b""
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise GatepostError(f"{path} cannot be read: {error.strerror}. Make it a file that you can read.") from error
    if len(content) > limit:
        raise GatepostError(f"{path} is over the limit of {limit / MIB:g} MiB. Make it smaller.")
    return content
