"""Follows symbolic links as the kernel would, and remembers each name that a path goes by on the way."""

import os

from gatepost.model import paths

_MAX_HOPS = 40


class Links:
    """Asks the disk about each path once, so it must not outlive a call."""

    def __init__(self) -> None:
        self._targets: dict[str, str | None] = {}

    def trail(self, path: str, *, follow_last: bool = True) -> list[str]:
        """The path under each of its names, the real one last. It need not exist."""
        top, _, rest = path.partition("/")
        here, pending, trail = f"{top}/", paths.names(rest)[::-1], []
        follow_last = follow_last or path.endswith(("/", "/."))
        for _ in range(_MAX_HOPS):
            here, target = self._to_next_link(here, pending, follow_last)
            if target is None:
                break
            trail.append(paths.collapse("/".join([here, *reversed(pending)])))
            top, _, rest = paths.join(paths.parent(here), target).partition("/")
            here = f"{top}/"
            pending += paths.names(rest)[::-1]
        else:
            return trail
        if os.name == "nt" and follow_last:
            return [*trail, here, native(os.path.realpath(here))]  # Only Windows can spell out its short names.
        return [*trail, here]

    def _to_next_link(self, here: str, pending: list[str], follow_last: bool) -> tuple[str, str | None]:
        while pending:
            name = pending.pop()
            if name == "..":
                here = paths.parent(here)
                continue
            here = f"{here}{name}" if here.endswith("/") else f"{here}/{name}"
            if (pending or follow_last) and (target := self._target(here)) is not None:
                return here, target
        return here, None

    def _target(self, path: str) -> str | None:
        if path not in self._targets:
            try:
                self._targets[path] = None if depends_on_process(path) else native(os.readlink(path))
            except (OSError, ValueError):
                self._targets[path] = None
        return self._targets[path]


def depends_on_process(path: str) -> bool:
    """Links here lead somewhere else for each process, so what they say to this one means nothing."""
    return path.startswith(("/proc/", "/dev/fd", "/dev/std"))


def native(path: str) -> str:
    """A path from the operating system, in Gatepost's form."""
    return path.removeprefix("\\\\?\\").replace("\\", "/") if os.name == "nt" else path
