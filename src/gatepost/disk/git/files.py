"""Reads a repository's files, any of which could be huge, a pipe or a device."""

import os
import stat

from gatepost.disk.content import read_bytes, read_unless_known
from gatepost.disk.places import real
from gatepost.model.errors import GatepostError
from gatepost.model.limits import MIB
from gatepost.model.text import printable


def read(path: str, limit: int = MIB) -> bytes | None:
    """The content of a regular file. None if nothing is there; GatepostError for anything else."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return read_bytes(path, limit)  # This names the cause.
    if not stat.S_ISREG(status.st_mode):
        raise GatepostError(f"{printable(path)} is not a regular file, and git would use it. Remove it.")
    return read_unless_known(path, limit, status)


def names_in(folder: str) -> list[str]:
    """The names in a folder, sorted. Empty if there is no such folder."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise GatepostError(f"{printable(folder)} cannot be listed: {error.strerror}. Make it readable.") from error


def real_near(path: str, real_folder: str) -> str:
    """The real path, with less work if it is just a name in this folder."""
    folder, _, name = path.rpartition("/")
    is_plain = folder == real_folder and name not in ("", ".", "..") and os.name != "nt" and not os.path.islink(path)
    return path if is_plain else real(path)
