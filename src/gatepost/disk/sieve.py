"""Clears the files of a walk that no pattern can match, at the cost of a look-up for each. It errs towards a match."""

from collections.abc import Sequence

from gatepost.disk.hiding import IGNORE_FILES
from gatepost.disk.locate import Locator
from gatepost.disk.trees import Entry, Listing
from gatepost.model import paths
from gatepost.model.effects import Action
from gatepost.model.lean import Any, NamedTuple
from gatepost.model.resolved import Label, Touch
from gatepost.policy.ignore import as_bytes
from gatepost.policy.patterns import Node, PatternSet, step
from gatepost.policy.protected import Entry as Protection

_WANTED = {
    Action.READ: frozenset({Label.SECRET, Label.PRIVATE}),
    Action.WRITE: frozenset(Label),
    Action.DELETE: frozenset(Label) - {Label.CONTROL},
}
_GATEPOSTS_OWN = frozenset({Label.OWN, Label.PRIVATE})
_DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages"})
_HIDERS = frozenset({*IGNORE_FILES, ".gitignore"})
_ANY_NAME = "\0"
_DEEPEST_TO_LEAVE_OUT = 20


class _Stand(NamedTuple):
    """Where all the patterns stand inside a folder."""

    nodes: tuple[Node[Any], ...]
    wanted: frozenset[Label]
    is_protected: bool = False
    """A pattern has matched the folder itself."""


class Sieve:
    def __init__(self, top: Touch, locator: Locator, rules: Sequence[PatternSet[Any]]) -> None:
        self._top, self._locator = top.path or "", locator
        self._is_read = top.access.action is Action.READ
        self._wanted = _WANTED[top.access.action]
        self._sets = [*rules, locator.protected.patterns]
        places = locator.places
        aliases = locator.aliases(for_change=not self._is_read)
        landmarks = (*places.worktrees, places.home, *(each.target for each in (*aliases, *places.system_links)))
        self._landmarks = {paths.fold(paths.base_name(path)) for path in landmarks}
        """Names at which a path gains a spelling, so that the patterns cannot just step there."""
        self._stands: dict[str, _Stand] = {}
        self._cleared: dict[_Stand, set[str]] = {}

    def wanted_in(self, folder: str) -> frozenset[Label]:
        """Or every search at a repository's root would meet `.git/config`, and every install a `package.json`."""
        below = self._names_below_top(folder)
        is_exempt = ".git" in below if self._is_read else not _DEPENDENCY_FOLDERS.isdisjoint(below)
        return self._wanted & _GATEPOSTS_OWN if is_exempt else self._wanted

    def suspects(self, listing: Listing, *, follows_links: bool) -> list[Entry]:
        """The entries that need a close look. Listings must come parents first."""
        if not _HIDERS.isdisjoint(name.lower() for name in listing.hidden_names):
            self._stands.pop(listing.folder, None)
        stand = self._stand_in(listing.folder)
        cleared = self._cleared.setdefault(stand, set())
        found = []
        for entry in listing.entries:
            if entry.is_folder and not (entry.is_link or stand.is_protected):
                self._carry(stand, entry)
            if entry.is_link and follows_links:
                found.append(entry)
            elif (
                entry.name in cleared
                or entry.name in listing.passed
                or (self._is_read and (entry.is_folder or entry.is_link))
            ):
                continue
            elif (
                stand.is_protected
                or self._is_landmark(entry.name)
                or _matches(stand, entry.name)
                or _may_be_hosts(entry)
            ):
                found.append(entry)
            elif entry.name[0] != ".":
                cleared.add(entry.name)
        return found

    def protected_folder(self, folder: str) -> str | None:
        """The topmost folder on the way to this one whose whole content is protected."""
        above = self._top
        for name in self._names_below_top(folder)[:_DEEPEST_TO_LEAVE_OUT]:
            above = paths.join(above, name)
            stand = self._stand_in(above)
            if stand.is_protected or _matches(stand, _ANY_NAME):
                return above
        return None

    def _is_landmark(self, name: str) -> bool:
        return paths.fold(name) in self._landmarks

    def _carry(self, stand: _Stand, entry: Entry) -> None:
        """Into a folder that nothing matches, the patterns take one step, and need not be followed from the top."""
        nodes = _stepped(stand, entry.name)
        is_special = entry.name in _DEPENDENCY_FOLDERS or self._is_landmark(entry.name)
        if not (is_special or any(node.values for node in nodes)):
            self._stands[entry.path] = _Stand(nodes, stand.wanted)

    def _stand_in(self, folder: str) -> _Stand:
        if folder not in self._stands:
            self._stands[folder] = self._follow(folder)
        return self._stands[folder]

    def _follow(self, folder: str) -> _Stand:
        locator, wanted = self._locator, self.wanted_in(folder)
        names = locator.names(locator.links.trail(folder), for_change=not self._is_read)
        nodes: list[Node[Any]] = []
        for spelling in locator.spellings(names):
            for patterns in self._sets:
                matches, reached = patterns.follow(spelling)
                if any(_matters(value, wanted) and getattr(value, "on_folders", True) for _, value in matches):
                    return _Stand((), wanted, is_protected=True)
                nodes += reached
        for path in names:
            if locator.hiding.hidden_by(path, True):
                return _Stand((), wanted, is_protected=True)
            for hider, below in locator.hiding.above(f"{path}/*"):
                nodes += [node for reading in hider.readings for node in reading.inside(below[:-1])]
        return _Stand(tuple(dict.fromkeys(nodes)), wanted)

    def _names_below_top(self, path: str) -> list[str]:
        return paths.names(path[len(self._top) :])


def _may_be_hosts(entry: Entry) -> bool:
    """No pattern matches `.claude` itself, though a change to it can switch the hook off."""
    return entry.is_folder and entry.name[0] == "."


def _stepped(stand: _Stand, name: str) -> tuple[Node[Any], ...]:
    """The name is tried in each spelling that any of the patterns could use."""
    folded = paths.fold(name)
    if folded == name and name.isascii():
        return tuple(step(stand.nodes, name))
    forms = dict.fromkeys((name, folded, paths.fold_case(name), as_bytes(name)))
    return tuple(dict.fromkeys(node for form in forms for node in step(stand.nodes, form)))


def _matches(stand: _Stand, name: str) -> bool:
    return any(_matters(value, stand.wanted) for node in _stepped(stand, name) for value in node.values)


def _matters(value: object, wanted: frozenset[Label]) -> bool:
    return not isinstance(value, Protection) or value.meaning in wanted
