"""Follows symbolic links as the kernel would, and remembers each name that a path goes by on the way."""

import os

from gatepost.model import paths

_MAX_HOPS = 40


class Links:
    """Asks the disk about each path once, so it must not outlive a call."""

    def __init__(self) -> None:
        self._targets: dict[str, str | None] = {}
        self._real: set[str] = set()
        """Paths that have turned out to be their own real paths, so that one in them can start from there."""

    def trail(self, path: str, *, follow_last: bool = True) -> list[str]:
        """The path under each of its names, the real one last. It need not exist."""
        if path in self._real:
            return [path]
        here, _, rest = path.rpartition("/")
        if here not in self._real:
            here, _, rest = path.partition("/")
        here, pending, trail = here if "/" in here else f"{here}/", paths.names(rest)[::-1], []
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
        if follow_last and os.name == "nt":
            return [*trail, here, native(os.path.realpath(here))]  # Only Windows can spell out its short names.
        if follow_last:
            self._real.add(here)
        return [*trail, here]

    def _to_next_link(self, here: str, pending: list[str], follow_last: bool) -> tuple[str, str | None]:
        targets = self._targets
        while pending:
            name = pending.pop()
            if name == "..":
                here = paths.parent(here)
                continue
            here = f"{here}{name}" if here[-1] == "/" else f"{here}/{name}"
            if pending or follow_last:
                if here not in targets:
                    targets[here] = _target(here)
                if (target := targets[here]) is not None:
                    return here, target
        return here, None


def _target(path: str) -> str | None:
    try:
        target = os.readlink(path)
    except (OSError, ValueError):
        return None
    return None if depends_on_process(path) else native(target)


def depends_on_process(path: str) -> bool:
    """Links here lead somewhere else for each process, so what they say to this one means nothing."""
    return path.startswith(("/proc/", "/dev/fd", "/dev/std"))


def native(path: str) -> str:
    """A path from the operating system, in Gatepost's form."""
    return path.removeprefix("\\\\?\\").replace("\\", "/") if os.name == "nt" else path
