"""Looks under a folder for the files that a recursive access would meet and that something protects.

A pattern such as `**/.env` overlaps every tree, so reasoning alone would stop every search. It takes a real file.
"""

from collections.abc import Iterator

from gatepost.disk.locate import Locator
from gatepost.disk.sieve import Sieve
from gatepost.disk.trees import Budget, Entry, UnfinishedWalkError, listings
from gatepost.model import limits, paths
from gatepost.model.effects import Access, Action, Basis
from gatepost.model.resolved import Label, Touch, Zone
from gatepost.model.trees import Tree
from gatepost.policy.layers import Policy
from gatepost.policy.rulebook import subject_of

_WITNESSES_OF_A_KIND = 8
_MOST_TO_LEAVE_OUT = 24
_CLOSE_LOOKS = 2_000
_COST_OF_A_SEARCH = 4
"""What starting one counts for, in close looks."""
_ENTRIES_OUTSIDE = 20_000


class Searches:
    """All the searches of one call. They share its budgets, and none is made twice."""

    def __init__(self, locator: Locator, policy: Policy) -> None:
        self._locator, self._policy = locator, policy
        self._inside, self._outside, self._close_looks = Budget(), Budget(_ENTRIES_OUTSIDE), Budget(_CLOSE_LOOKS)
        self._made: dict[tuple[str | None, Action, Tree], list[Touch]] = {}

    def witnesses(self, top: Touch, tree: Tree) -> list[Touch]:
        """A few of each kind; and if the search could not finish, a touch that stands for all that it did not see."""
        key = (top.path, top.access.action, tree)
        if key not in self._made:
            entries = self._outside if top.zone is Zone.OUTSIDE else self._inside
            self._made[key] = _Search(top, tree, self._locator, self._policy).witnesses(entries, self._close_looks)
        return [each._replace(access=_met_by(top.access, each.access)) for each in self._made[key]]


def _met_by(top: Access, found: Access) -> Access:
    return top._replace(path=found.path, basis=Basis.SEARCH, follows_link=found.follows_link, stale=False)


class _Search:
    """Most files are cleared by the sieve; the rest get a close look."""

    def __init__(self, top: Touch, tree: Tree, locator: Locator, policy: Policy) -> None:
        self._top, self._locator, self._policy = top, locator, policy
        subject = subject_of(top)
        self._books = [book for book in (policy.denies, policy.asks) if book.possible(subject)]
        self._sieve = Sieve(top, locator, [book.paths[subject].patterns for book in self._books])
        skips_git = top.access.action is Action.READ and not self._books
        self._tree = tree._replace(skip_folders=(*tree.skip_folders, ".git")) if skips_git else tree
        self._settled: set[str] = set()
        """Folders in which nothing worse can be found than has been."""
        self._leave_out: dict[str, None] = {}

    def witnesses(self, entries: Budget, close_looks: Budget) -> list[Touch]:
        by_kind: dict[object, list[Touch]] = {}
        unfinished = []
        try:
            for touch in self._found(entries, close_looks):
                if len(same := by_kind.setdefault(self._kind(touch), [])) < _WITNESSES_OF_A_KIND:
                    same.append(touch)
        except UnfinishedWalkError as error:
            shown = f"everything under {self._top.shown}"
            unfinished = [Touch(self._top.access, shown=shown, doubt=f"where {error}")]
        leave_out = () if unfinished or len(self._leave_out) > _MOST_TO_LEAVE_OUT else tuple(self._leave_out)
        return [touch._replace(leave_out=leave_out) for same in by_kind.values() for touch in same] + unfinished

    def _kind(self, touch: Touch) -> object:
        """Files of one kind get the same grade, so a few can speak for all."""
        hits = tuple(hit.rule for book in self._books for hit in book.matching(touch))
        allows = tuple(allow.rule for allow in self._policy.allows.covering(touch))
        return tuple(mark.label for mark in touch.marks), hits, allows, touch.hidden_by, touch.zone, touch.doubt

    def _found(self, entries: Budget, close_looks: Budget) -> Iterator[Touch]:
        close_looks.spend(_COST_OF_A_SEARCH)
        for listing in listings(self._top.path or "", self._tree, entries, self._is_settled):
            for entry in self._sieve.suspects(listing, follows_links=self._tree.follows_links):
                if self._is_settled(entry.folder):
                    break
                close_looks.spend(1)
                if touch := self._look_at(entry):
                    self._note(entry, touch)
                    yield touch

    def _is_settled(self, folder: str) -> bool:
        return any(paths.is_inside(folder, settled) for settled in self._settled)

    def _look_at(self, entry: Entry) -> Touch | None:
        if len(entry.path) > limits.PATH_LENGTH:
            raise UnfinishedWalkError("the folders are nested too deeply to follow")
        action = self._top.access.action
        follows = self._tree.follows_links or (action is Action.WRITE and self._tree.names != ())
        touch = self._locator.touch(Access(action, entry.path, basis=Basis.SEARCH, follows_link=follows))
        wanted = self._sieve.wanted_in(entry.folder)
        # A folder that is picked by name is itself changed; but no walk puts new files into what it meets.
        marks = (mark for mark in touch.marks if mark.certain or (touch.is_folder and self._tree.names))
        touch = touch._replace(marks=tuple(mark for mark in marks if mark.label in wanted))
        is_ruled = any(book.matching(touch) for book in self._books)
        is_notable = touch.marks or is_ruled or touch.hidden_by or touch.doubt or touch.zone is not self._top.zone
        return touch if is_notable else None

    def _note(self, entry: Entry, touch: Touch) -> None:
        """What to leave out is the topmost folder whose whole content is protected, else the entry."""
        folder = self._sieve.protected_folder(entry.folder) or (entry.path if entry.is_folder else None)
        self._leave_out[f"{paths.base_name(folder)}/" if folder else entry.name] = None
        is_denied = touch.hidden_by or any(hit.certain for hit in self._policy.denies.matching(touch))
        is_git = entry.name == ".git" and not self._books and [mark.label for mark in touch.marks] == [Label.GIT]
        if folder and (is_denied or (is_git and folder == entry.path)):
            self._settled.add(folder)
