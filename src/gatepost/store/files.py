"""Changes stored files so that a crash, a full disk or a second writer leaves the old content or the new."""

import os
from collections.abc import Callable

from gatepost.disk.content import read_bytes
from gatepost.model.errors import GatepostError

_LOCK_SECONDS = 60


def update(path: str, change: Callable[[bytes | None], bytes], *, limit: int, lock: str | None = None) -> None:
    """Lock, read again, change and replace. If `change` raises, the file stays as it is."""
    from filelock import FileLock, Timeout

    lock = lock or f"{path}.lock"
    try:
        for folder in (os.path.dirname(path), os.path.dirname(lock)):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        with FileLock(lock, timeout=_LOCK_SECONDS, mode=0o600):
            replace(path, change(read_bytes(path, limit)))
    except Timeout as error:
        raise GatepostError(f"Another process has held {lock} for a minute. End it and try again.") from error
    except OSError as error:
        raise GatepostError(f"{path} could not be written: {error.strerror}. It is unchanged.") from error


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
