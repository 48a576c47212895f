"""Reads a repository's files, any of which could be huge, a pipe or a device."""

import os

from gatepost.disk.content import read_bytes
from gatepost.disk.links import native
from gatepost.model.errors import GatepostError
from gatepost.model.limits import MIB
from gatepost.model.text import printable


def read(path: str, limit: int = MIB) -> bytes | None:
    """The content of a regular file. None if nothing is there; GatepostError for anything else."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise GatepostError(f"{printable(path)} is not a regular file, and git would use it. Remove it.")
    return read_bytes(path, limit)


def names_in(folder: str) -> list[str]:
    """The names in a folder, sorted. Empty if there is no such folder."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise GatepostError(f"{printable(folder)} cannot be listed: {error.strerror}. Make it readable.") from error


def real(path: str) -> str:
    return native(os.path.realpath(path))
