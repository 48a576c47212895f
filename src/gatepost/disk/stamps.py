"""Tells from one `stat` that a file or folder is as it was, so that what was read from it can be used again."""

import os
import time

Stamp = tuple[int, ...]

_COARSEST_CLOCK_NS = 3_000_000_000
"""FAT keeps times in steps of two seconds."""


def stamp_of(status: os.stat_result) -> Stamp | None:
    """A value that any later change alters, or None where that is not certain.

    A change in the same tick of the disk's clock as the one before leaves no trace, so a file has no stamp until that
    tick is over. A program can set a file's modification time back, but not its change time, which Windows lacks.
    """
    changed = status.st_ctime_ns
    if os.name == "nt" or not 0 < changed < time.time_ns() - _COARSEST_CLOCK_NS:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, changed
