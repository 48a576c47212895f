"""Picks from a folder's entries the few that a pattern could match, at a fraction of the cost of matching each."""

from collections.abc import Collection, Sequence

from gatepost.model.lean import Any
from gatepost.policy.patterns import Node


class Screen:
    """Goes by whole names, beginnings and endings, in any letter case. It catches too much, never too little."""

    def __init__(self, position: Collection[Node[Any]]) -> None:
        globs = [child.glob for node in position for child in node.wild.values() if child.glob]
        starts = {glob.prefix.lower() for glob in globs if len(glob.prefix) >= len(glob.suffix)}
        ends = {glob.suffix.lower() for glob in globs if len(glob.prefix) < len(glob.suffix)}
        self._catches_all = any(node.loops and node.values for node in position)
        self._names = frozenset(name.lower() for node in position for name in node.exact)
        self._starts = tuple(starts)
        self._ends = (*ends, ".", " ")  # Windows drops a final dot or space, and what follows a colon.

    def catch(self, entries: Sequence[str], name_start: int) -> Sequence[str]:
        """Each entry is a path whose name begins at that index."""
        if self._catches_all:
            return entries
        names, starts, ends = self._names, self._starts, self._ends
        return [
            entry
            for entry in entries
            if not (name := entry[name_start:]).isascii()
            or (name := name.lower()) in names
            or name.startswith(starts)
            or name.endswith(ends)
            or ":" in name
        ]
