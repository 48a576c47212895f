"""Looks under a folder for the files that a recursive access would meet and that something protects.

A pattern such as `**/.env` overlaps every tree, so reasoning alone would stop every search. It takes a real file.
"""

from collections.abc import Iterator
from typing import Any

from gatepost.disk.locate import Locator
from gatepost.disk.trees import Budget, Entry, UnfinishedWalkError, walk
from gatepost.model import limits, paths
from gatepost.model.effects import Action, Basis
from gatepost.model.resolved import Label, Touch, Zone
from gatepost.model.trees import Tree
from gatepost.policy.layers import Policy
from gatepost.policy.patterns import PatternSet, Position, step
from gatepost.policy.protected import Entry as Protection
from gatepost.policy.rulebook import subject_of

_WANTED = {
    Action.READ: frozenset({Label.SECRET, Label.PRIVATE}),
    Action.WRITE: frozenset(Label),
    Action.DELETE: frozenset(Label) - {Label.CONTROL},
}
_DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages"})
_WITNESSES_OF_A_KIND = 8
_CLOSE_LOOKS = 5_000
_ENTRIES_OUTSIDE = 20_000


class Search:
    """One search. Most files are cleared by a step in the patterns; the rest get a close look."""

    def __init__(self, top: Touch, tree: Tree, locator: Locator, policy: Policy) -> None:
        self._top, self._locator = top, locator
        self._is_read = top.access.action is Action.READ
        self._wanted = _WANTED[top.access.action]
        self._books = [book for book in (policy.denies, policy.asks) if book.possible(subject_of(top))]
        skips_git = self._is_read and not self._books
        self._tree = tree._replace(skip_folders=(*tree.skip_folders, ".git")) if skips_git else tree

    def witnesses(self, budget: Budget) -> list[Touch]:
        """A few of each kind; and if the search could not finish, a touch that stands for all that it did not see."""
        by_kind: dict[object, list[Touch]] = {}
        unfinished = []
        try:
            for kind, touch in self._found(Budget(_ENTRIES_OUTSIDE) if self._top.zone is Zone.OUTSIDE else budget):
                if len(same := by_kind.setdefault(kind, [])) < _WITNESSES_OF_A_KIND:
                    same.append(touch)
        except UnfinishedWalkError as error:
            access = self._top.access._replace(basis=Basis.SEARCH)
            unfinished = [Touch(access, shown=f"everything under {self._top.shown}", doubt=f"where {error}")]
        found = [touch for same in by_kind.values() for touch in same]
        leave_out = tuple(dict.fromkeys(name for touch in found for name in touch.leave_out))
        return [touch._replace(leave_out=leave_out) for touch in found] + unfinished

    def _found(self, budget: Budget) -> Iterator[tuple[object, Touch]]:
        close_looks = Budget(_CLOSE_LOOKS)
        folder, position = "", None
        for entry in walk(self._top.path or "", self._tree, budget):
            if entry.folder != folder:
                folder, position = entry.folder, self._position_in(entry.folder)
            if self._needs_close_look(entry, position):
                close_looks.spend(1)
                if found := self._look_at(entry):
                    yield found

    def _needs_close_look(self, entry: Entry, position: Position[Any] | None) -> bool:
        if entry.is_link and self._tree.follows_links:
            return True
        if self._is_read and (entry.is_folder or entry.is_link):
            return False
        name = entry.name
        if position is None or not name.isascii():
            return True
        reached = step(position, name)
        if (folded := paths.fold(name)) != name:
            reached += step(position, folded) + step(position, name.lower())
        return any(self._matters(value) for node in reached for value in node.values)

    def _matters(self, value: object) -> bool:
        return not isinstance(value, Protection) or value.meaning in self._wanted

    def _position_in(self, folder: str) -> Position[Any] | None:
        """Where all the patterns stand inside this folder, or None if one has matched already."""
        trail = self._locator.links.trail(folder)
        in_git = self._is_read and ".git" in self._names_below_top(folder)
        sets: list[PatternSet[Any]] = [book.paths[subject_of(self._top)].patterns for book in self._books]
        position: Position[Any] = []
        for spelling in self._locator.spellings(trail):
            for patterns in sets if in_git else [*sets, self._locator.protected.patterns]:
                matches, reached = patterns.follow(spelling)
                if any(self._matters(value) and getattr(value, "on_folders", True) for _, value in matches):
                    return None
                position += reached
        for path in trail:
            if self._locator.hiding.hidden_by(path, True):
                return None
            for hider, names in self._locator.hiding.above(f"{path}/*"):
                position += [node for reading in hider.readings for node in reading.inside(names[:-1])]
        return position

    def _names_below_top(self, path: str) -> list[str]:
        return paths.names(path[len(self._top.path or "") :])

    def _look_at(self, entry: Entry) -> tuple[object, Touch] | None:
        if len(entry.path) > limits.PATH_LENGTH:
            raise UnfinishedWalkError("the folders are nested too deeply to follow")
        follows = self._tree.follows_links or (self._top.access.action is Action.WRITE and self._tree.names != ())
        access = self._top.access._replace(path=entry.path, basis=Basis.SEARCH, follows_link=follows, stale=False)
        touch = self._locator.touch(access._replace(tree=None, after=()))
        below = self._names_below_top(entry.folder)
        marks = tuple(mark for mark in touch.marks if mark.label in self._wanted and mark.certain)
        if ".git" in below if self._is_read else not _DEPENDENCY_FOLDERS.isdisjoint(below):
            marks = tuple(mark for mark in marks if mark.label in (Label.OWN, Label.PRIVATE))
        rules = tuple(hit.rule for book in self._books for hit in book.matching(touch))
        if not (marks or rules or touch.hidden_by or touch.doubt or touch.zone is not self._top.zone):
            return None
        kind = (tuple(mark.label for mark in marks), rules, touch.hidden_by, touch.zone, touch.doubt)
        return kind, touch._replace(access=access, marks=marks, leave_out=(self._to_leave_out(entry),))

    def _to_leave_out(self, entry: Entry) -> str:
        """The topmost folder whose whole content is protected, else the file."""
        folder = self._top.path or ""
        for name in self._names_below_top(entry.folder)[:20]:
            folder = paths.join(folder, name)
            position = self._position_in(folder)
            if position is None or any(self._matters(v) for node in step(position, "\0") for v in node.values):
                return f"{name}/"
        return f"{entry.name}/" if entry.is_folder else entry.name
