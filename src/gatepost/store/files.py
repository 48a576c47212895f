"""Changes stored files so that a crash, a full disk or a second writer leaves the old content or the new."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gatepost.disk.content import read_bytes
from gatepost.model.errors import GatepostError

_LOCK_SECONDS = 60


def update(path: str, change: Callable[[bytes | None], bytes], *, limit: int, lock: str | None = None) -> None:
    """Lock, read again, change and replace. If `change` raises, the file stays as it is."""
    try:
        make_private_folder(os.path.dirname(path))
        with locked(lock or f"{path}.lock"):
            replace(path, change(read_bytes(path, limit)))
    except OSError as error:
        raise GatepostError(f"{path} could not be written: {error.strerror}. It is unchanged.") from error


@contextmanager
def locked(lock: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    make_private_folder(os.path.dirname(lock))
    try:
        with FileLock(lock, timeout=_LOCK_SECONDS, mode=0o600):
            yield
    except Timeout as error:
        raise GatepostError(f"Another process has held {lock} for a minute. End it and try again.") from error


def remove_older_than(folder: str, seconds: float) -> None:
    for entry in os.scandir(folder):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - seconds:
                os.unlink(entry.path)


def put(path: str, content: bytes) -> None:
    """Writes a file whose content does not depend on what it held, and so needs no lock."""
    try:
        make_private_folder(os.path.dirname(path))
        replace(path, content)
    except OSError as error:
        raise GatepostError(f"{path} could not be written: {error.strerror}. It is unchanged.") from error


def make_private_folder(path: str) -> None:
    """`os.makedirs` would give the mode to the last folder only."""
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, mode=0o700, exist_ok=True)


def replace(path: str, content: bytes) -> None:
    """Write beside the file, sync and rename. An existing file keeps its mode; a new one is for its owner alone."""
    path = os.path.realpath(path)  # A link into someone's dotfiles stays a link.
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
