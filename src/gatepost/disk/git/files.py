"""Reads a repository's files, any of which could be huge, a pipe or a device."""

import os
import stat

from gatepost.model.errors import GatepostError
from gatepost.model.limits import MIB
from gatepost.model.text import printable


def read(path: str, limit: int = MIB) -> bytes | None:
    """The content of a regular file. None if nothing is there; GatepostError for anything else."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise GatepostError(f"{printable(path)} is not a regular file, and git would use it. Remove it.")
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))) as file:
            content = file.read(min(os.fstat(file.fileno()).st_size, limit) + 1) or b""
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise GatepostError(f"{printable(path)} cannot be read: {error.strerror}. Make it readable.") from error
    if len(content) > limit:
        raise GatepostError(f"{printable(path)} is over the limit of {limit / MIB:g} MiB. Make it smaller.")
    return content


def names_in(folder: str) -> list[str]:
    """The names in a folder, sorted. Empty if there is no such folder."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise GatepostError(f"{printable(folder)} cannot be listed: {error.strerror}. Make it readable.") from error


def real(path: str) -> str:
    return os.path.realpath(path).replace(os.sep, "/")
