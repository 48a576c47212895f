"""Finds the paths in a folder that the policy protects."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum

from gatepost.disk.content import read_bytes
from gatepost.model import limits, paths
from gatepost.model.lean import NamedTuple, Protocol
from gatepost.sandbox.tree import Listing, Tree

# From this many, a folder that holds nothing but hidden files is hidden whole, which takes one mount.
_MANY_MASKS = 8


class Access(IntEnum):
    OPEN = 0
    READ_ONLY = 1
    HIDDEN = 2


class Restrictions(Protocol):
    """The questions that the sandbox puts to a policy. Only an ignore file may change the answers."""

    def suspects(self, folder: str, listing: Listing) -> Collection[str]:
        """The entries that are worth asking about. All others are open."""

    def access(self, path: str, *, is_folder: bool, is_installed: bool) -> Access:
        """What the entry's own name earns it; for a folder, all in it. `is_installed`: it lies among dependencies."""

    def access_in_full(self, path: str) -> Access:
        """The same with the folders above it taken into account, for a path that no walk has led to."""

    def forget(self) -> None:
        """An ignore file has changed."""

    @property
    def anchored(self) -> Sequence[str]:
        """Restricted paths that the policy names in full. They count even where no walk goes."""

    @property
    def unchangeable(self) -> Sequence[str]:
        """Those of them that a rule forbids to write, and so to create."""


class Findings(NamedTuple):
    hidden: list[str]
    read_only: list[str]
    loaded: list[str]
    git_folders: list[str]
    listings: Mapping[str, Listing]

    def note(self, path: str, access: Access) -> None:
        (self.hidden if access is Access.HIDDEN else self.read_only).append(path)


class _Verdicts(NamedTuple):
    listing: Listing
    inherited: Access
    stricter: Mapping[str, Access]  # The entries that are held more tightly than their folder.


class Surveyor:
    """Asks about each entry once, for as long as its folder stays the same."""

    def __init__(self, restrictions: Restrictions, tree: Tree) -> None:
        self._restrictions = restrictions
        self._tree = tree
        self._kept: dict[str, _Verdicts] = {}
        self._plain: dict[str, Listing] = {}  # Open folders in which there was nothing to note.
        self._ignore_files: dict[str, bytes | None] = {}

    def survey(self, roots: Sequence[str]) -> Findings:
        listings = self._tree.walk(roots)
        found = Findings([], [], [], [], listings)
        restricted: dict[str, Access] = {}  # Every entry that is not open, by its own right or its folder's.
        self._notice_ignore_files(listings)
        for folder, listing in listings.items():
            if self._plain.get(folder) is listing and folder not in restricted and folder not in roots:
                continue
            inherited = restricted.get(folder, Access.OPEN)
            if folder in roots and (inherited := self._restrictions.access_in_full(folder)):
                found.note(folder, inherited)
            if inherited:
                restricted.update(dict.fromkeys((*listing.folders, *listing.files, *listing.links), inherited))
            if inherited is Access.READ_ONLY:
                found.read_only.extend(listing.links)  # A hook may be a link to a script in the open.
            found.loaded.extend(listing.loaded)
            if inherited is Access.HIDDEN:
                continue
            if listing.is_git_folder:
                found.git_folders.append(folder)
            stricter = self._verdicts(folder, listing, inherited, folder in roots)
            if not (inherited or stricter or listing.loaded or listing.is_git_folder):
                self._plain[folder] = listing
            for path, access in stricter.items():
                found.note(path, access)
                restricted.update(
                    dict.fromkeys((*listing.folders, *listing.files) if path == folder else [path], access)
                )
        for path, access in _other_names(restricted, listings):
            found.note(path, access)
        return found

    def _notice_ignore_files(self, listings: Mapping[str, Listing]) -> None:
        files = (path for listing in listings.values() for path in listing.ignore_files)
        contents = {path: read_bytes(path, limits.POLICY_BYTES) for path in files if os.path.isfile(path)}
        if contents != self._ignore_files:
            self._ignore_files = contents
            self._kept.clear()
            self._plain.clear()
            self._restrictions.forget()

    def _verdicts(self, folder: str, listing: Listing, inherited: Access, is_root: bool) -> Mapping[str, Access]:
        kept = self._kept.get(folder)
        if kept is None or kept.listing != listing or kept.inherited is not inherited:
            stricter = self._judge(folder, listing, inherited)
            count = len(listing.folders) + len(listing.files) + len(listing.links) + len(listing.channels)
            all_hidden = _MANY_MASKS <= count == sum(access is Access.HIDDEN for access in stricter.values())
            # Its owner could open a closed folder from inside the sandbox.
            if listing.is_closed or (all_hidden and not is_root):
                stricter = {folder: Access.HIDDEN}
            kept = self._kept[folder] = _Verdicts(listing, inherited, stricter)
        return kept.stricter

    def _judge(self, folder: str, listing: Listing, inherited: Access) -> dict[str, Access]:
        stricter = dict.fromkeys(listing.channels, Access.HIDDEN)
        for path in listing.loaded:
            if not inherited and not (path.lower().endswith("/.git") and path in listing.folders):
                stricter.setdefault(path, Access.READ_ONLY)
        ask, is_installed = self._restrictions.access, listing.is_installed
        folders, links = set(listing.folders), set(listing.links)
        for path in self._restrictions.suspects(folder, listing):
            # To a rule such as `secrets/**`, a link stands for the folder that it leads to.
            kinds = (False, True) if path in links else (path in folders,)
            access = max(ask(path, is_folder=is_folder, is_installed=is_installed) for is_folder in kinds)
            if access > stricter.get(path, inherited):
                stricter[path] = access
        return stricter


def _other_names(restricted: Mapping[str, Access], listings: Mapping[str, Listing]) -> Iterable[tuple[str, Access]]:
    """A mount covers one name of a file, and a hard link is another."""
    strictest: dict[int, Access] = {}
    for path, access in restricted.items():
        listing = listings.get(paths.parent(path))
        if listing and (inode := listing.files.get(path)) and access > strictest.get(inode, Access.OPEN):
            strictest[inode] = access
    inodes = frozenset(strictest)
    for listing in listings.values():
        if not inodes.isdisjoint(listing.inodes):
            for path, inode in listing.files.items():
                if inode in inodes and strictest[inode] > restricted.get(path, Access.OPEN):
                    yield path, strictest[inode]
