"""Walks a folder as a recursive program would, with its filters and ignore files."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from gatepost.disk.content import read_bytes
from gatepost.disk.links import native
from gatepost.model import limits, paths
from gatepost.model.errors import GatepostError
from gatepost.model.trees import NameFilter, Tree
from gatepost.policy.globs import Glob, MalformedGlobError
from gatepost.policy.ignore import IgnoreFile, Line
from gatepost.policy.patterns import Position

_MAX_ALTERNATIVES = 256


class UnfinishedWalkError(Exception):
    """The walk cannot say what else the program would meet. The message says why."""


class Entry(NamedTuple):
    folder: str
    name: str
    is_folder: bool
    is_link: bool

    @property
    def path(self) -> str:
        return paths.join(self.folder, self.name)


class Budget:
    """How many more entries the walks of one call may look at."""

    def __init__(self, entries: int = limits.TREE_ENTRIES) -> None:
        self._limit = self._left = entries

    def spend(self, entries: int) -> None:
        self._left -= entries
        if self._left < 0:
            raise UnfinishedWalkError(f"the search stopped at its limit of {self._limit:,} entries")


class _Ignoring(NamedTuple):
    """An ignore file, and where in its patterns the walk stands."""

    strength: int
    file: IgnoreFile
    position: Position[Line]
    above_top: bool = False


def walk(top: str, tree: Tree, budget: Budget | None = None) -> Iterator[Entry]:
    """The files and links that the program meets under `top` and the folders that it enters, parents first."""
    try:
        yield from _Walk(top, tree, budget or Budget()).entries()
    except (MalformedGlobError, GatepostError) as error:
        raise UnfinishedWalkError(f"a filter cannot be read: {error}") from error


class _Walk:
    def __init__(self, top: str, tree: Tree, budget: Budget) -> None:
        self._top, self._tree, self._budget = top, tree, budget
        self._filters = [(_glob(name_filter), name_filter) for name_filter in reversed(tree.names)]
        self._skipped = [Glob(glob) for glob in tree.skip_folders]
        self._overrides = _with_braces(list(tree.overrides))
        self._only_overrides = any(not line.reopens for line in self._overrides.lines)
        self._tracked = _tracked(top) if tree.tracked_only else None
        self._seen = {os.path.realpath(top)} if tree.follows_links else set()
        if self._overrides.malformed:
            raise MalformedGlobError(self._overrides.malformed[0][1])

    def entries(self) -> Iterator[Entry]:
        pending = [(self._top, 1, self._ignoring_above(), self._overrides_at_top())]
        while pending:
            folder, depth, ignoring, overrides = pending.pop()
            if self._tree.max_depth is not None and depth > self._tree.max_depth:
                continue
            found = self._scan(folder)
            ignoring = self._ignoring_in(folder, {entry.name for entry in found}, ignoring)
            for entry in found:
                if not self._meets(entry, ignoring, overrides):
                    continue
                yield entry
                if entry.is_folder and self._is_new(entry):
                    inside = self._overrides.step(overrides, entry.name, True)[1]
                    pending.append((entry.path, depth + 1, _stepped(ignoring, entry.name), inside))

    def _scan(self, folder: str) -> list[Entry]:
        follow = self._tree.follows_links
        try:
            with os.scandir(folder) as listing:
                found = [Entry(folder, e.name, _is_folder(e, follow), e.is_symlink()) for e in listing]
        except (OSError, ValueError):
            return []
        self._budget.spend(len(found) + 1)
        return sorted(found)

    def _is_new(self, entry: Entry) -> bool:
        """Links can lead in a circle."""
        if not entry.is_link:
            return True
        before = len(self._seen)
        self._seen.add(os.path.realpath(entry.path))
        return len(self._seen) > before

    def _meets(self, entry: Entry, ignoring: list[_Ignoring], overrides: Position[Line]) -> bool:
        if self._tracked is not None and entry.path not in self._tracked:
            return False
        if self._tree.overrides:
            if line := self._overrides.step(overrides, entry.name, entry.is_folder)[0]:
                return not line.reopens  # In an override, `!` leaves out.
            if self._only_overrides and not entry.is_folder:
                return False
        by_name = self._by_name(entry)
        by_file = _by_ignore_files(entry, ignoring) if ignoring else None
        if by_name is False or by_file is False:
            return False
        return bool(by_name or by_file) or not (self._tree.skips_hidden and entry.name[0] == ".")

    def _by_name(self, entry: Entry) -> bool | None:
        if entry.is_folder:
            return False if any(glob.matches(entry.name) for glob in self._skipped) else None
        for glob, name_filter in self._filters:
            if glob.matches(entry.name.casefold() if name_filter.ignore_case else entry.name):
                return name_filter.keep
        return False if self._filters and self._tree.names[0].keep else None

    def _overrides_at_top(self) -> Position[Line]:
        if not self._tree.overrides:
            return []
        base = native(os.path.realpath(self._tree.overrides_from or self._top))
        return self._overrides.inside(paths.names(paths.relative(self._top, base) or ""))

    def _ignoring_above(self) -> list[_Ignoring]:
        ignoring: list[_Ignoring] = []
        if self._tree.ignore_files:
            folder, *names = self._top.split("/")
            for name in filter(None, names):
                present = {n for n in (".git", *self._tree.ignore_files) if os.path.lexists(f"{folder}/{n}")}
                ignoring = _stepped(self._ignoring_in(f"{folder}/", present, ignoring), name)
                folder = f"{folder}/{name}"
        return [each._replace(above_top=True) for each in ignoring]

    def _ignoring_in(self, folder: str, present: set[str], inherited: list[_Ignoring]) -> list[_Ignoring]:
        """The strongest file comes first. A `.gitignore` counts only inside its own repository."""
        names = self._tree.ignore_files
        own = [(strength, name) for strength, name in enumerate(names) if name in present]
        if ".gitignore" in names:
            strength = names.index(".gitignore")
            if ".git" in present:
                inherited = [each for each in inherited if each.strength not in (strength, -1)]
                own.append((-1, ".git/info/exclude"))
            elif not any(each.strength == -1 for each in inherited):
                own = [each for each in own if each[0] != strength]
        if not own:
            return inherited
        files = [(strength, _read(paths.join(folder, name))) for strength, name in own]
        added = [_Ignoring(strength, file, file.start()) for strength, file in files]
        return sorted(added + inherited, key=lambda each: -each.strength)


def _by_ignore_files(entry: Entry, ignoring: list[_Ignoring]) -> bool | None:
    for each in ignoring:
        line = each.file.step(each.position, entry.name, entry.is_folder)[0]
        # Before version 15, ripgrep could miss a pattern with a slash in a file above the folder that it was given.
        if line and (line.reopens or not (each.above_top and line.anchored)):
            return line.reopens
    return None


def _stepped(ignoring: list[_Ignoring], name: str) -> list[_Ignoring]:
    return [each._replace(position=each.file.step(each.position, name, True)[1]) for each in ignoring]


def _is_folder(entry: os.DirEntry[str], follow: bool) -> bool:
    try:
        return entry.is_dir(follow_symlinks=follow)
    except OSError:
        return False


def _glob(name_filter: NameFilter) -> Glob:
    text = name_filter.glob
    return Glob(text.casefold(), any_case=True) if name_filter.ignore_case else Glob(text)


def _read(path: str) -> IgnoreFile:
    """A byte-order mark stays, since not every program skips it, and the line that it spoils then hides nothing."""
    content = read_bytes(path, limits.POLICY_BYTES) or b""
    return _with_braces(content.decode("utf-8", "surrogateescape").split("\n"))


def _with_braces(lines: list[str]) -> IgnoreFile:
    """Search programs read `*.{js,ts}` as two patterns."""
    expanded: list[str] = []
    for line in lines:
        done = [line]
        while "{" in line and any(braces := [re.search(r"(?<!\\)\{([^{}]*)\}", text) for text in done]):
            done = [
                text[: found.start()] + choice + text[found.end() :] if found else text
                for text, found in zip(done, braces, strict=True)
                for choice in (found[1].split(",") if found else [""])
            ]
            if len(done) > _MAX_ALTERNATIVES or line.count("{") > _MAX_ALTERNATIVES:
                raise MalformedGlobError("it has too many braces")
        expanded += done
    return IgnoreFile(expanded)


def _tracked(top: str) -> set[str] | None:
    """The files in git's index and the folders that hold them, or None if the index cannot be read."""
    from gatepost.disk.git import index, layout

    found = layout.find(top)
    if not (found and found.work_tree) or (files := index.tracked(found)) is None:
        return None
    tracked = {found.work_tree}
    for file in files:
        path = paths.join(found.work_tree, file)
        while path not in tracked:
            tracked.add(path)
            path = paths.parent(path)
    return tracked
