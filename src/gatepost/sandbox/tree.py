"""Walks folders, and lists again only those that have changed since the last walk."""

import os
import stat
import time
from collections.abc import Container, Iterable, Mapping

from gatepost.disk.hiding import IGNORE_FILES
from gatepost.model.lean import NamedTuple
from gatepost.sandbox import knowledge

# A folder that changes twice within one tick of the disk's clock keeps its time, so a young listing is not reused.
_FINE_TICK_NS = 30_000_000
_COARSE_TICK_NS = 2_000_000_000
_SECOND_NS = 1_000_000_000
_GIT_CONTROLS = frozenset({"config", "config.worktree", "commondir", "hooks"})
_LOADED_AMONG_DEPENDENCIES = frozenset({".git"})
_IGNORE_FILES = frozenset({*IGNORE_FILES, ".gitignore"})


class Listing(NamedTuple):
    """One folder's entries, as whole paths."""

    folders: tuple[str, ...] = ()
    files: Mapping[str, int] = {}  # With their inodes.
    inodes: frozenset[int] = frozenset()
    links: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()  # Sockets, named pipes and devices: each leads to something on the host.
    loaded: tuple[str, ...] = ()  # What other programs load code or settings from, unasked.
    ignore_files: tuple[str, ...] = ()
    is_git_folder: bool = False
    is_installed: bool = False  # In a folder of dependencies.
    is_closed: bool = False  # It could not be listed, so anything may be in it.


class Tree:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[int, int, Listing]] = {}

    def walk(self, roots: Iterable[str]) -> dict[str, Listing]:
        """Each folder before those inside it. Links are not followed. An unchanged folder gives the same object."""
        listings: dict[str, Listing] = {}
        pending = sorted(roots, reverse=True)
        while pending:
            if (folder := pending.pop()) not in listings:
                listing = listings[folder] = self._listing(folder)
                pending += listing.folders
        return listings

    def _listing(self, folder: str) -> Listing:
        try:
            # The change time, since a command can set the modification time back. Windows keeps only the latter.
            status = os.lstat(folder)
            changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
            kept = self._kept.get(folder)
            if kept and kept[0] == changed and kept[1] == status.st_ino:
                return kept[2]
            age = time.time_ns() - changed
            listing = _list(folder) if stat.S_ISDIR(status.st_mode) else Listing()
        except FileNotFoundError:
            return Listing()
        except OSError:
            return Listing(is_closed=True)
        if age > (_FINE_TICK_NS if changed % _SECOND_NS else _COARSE_TICK_NS):
            self._kept[folder] = (changed, status.st_ino, listing)
        return listing


def _list(folder: str) -> Listing:
    os.lstat(f"{folder}/.")  # A folder may show its names and still refuse entry.
    with os.scandir(prefix := f"{folder}/") as scan:
        entries = list(scan)
    files = {entry.path: entry.inode() for entry in entries if entry.is_file(follow_symlinks=False)}
    folders, links, channels = [], [], []
    for entry in entries if len(entries) > len(files) else ():
        if entry.is_dir(follow_symlinks=False):
            folders.append(entry.path)
        elif entry.is_symlink():
            links.append(entry.path)
        elif entry.path not in files:
            channels.append(entry.path)
    names = {entry.name.lower() for entry in entries}

    def named(wanted: frozenset[str]) -> tuple[str, ...]:
        return () if wanted.isdisjoint(names) else tuple(it.path for it in entries if it.name.lower() in wanted)

    is_installed = any(f"/{name}/" in prefix for name in knowledge.DEPENDENCY_FOLDERS)
    is_git_folder = _is_git_folder(folder, names)
    loadable = _LOADED_AMONG_DEPENDENCIES if is_installed else knowledge.LOADED
    loaded = named(loadable | _GIT_CONTROLS if is_git_folder else loadable)
    return Listing(
        tuple(folders),
        files,
        frozenset(files.values()),
        tuple(links),
        tuple(channels),
        loaded,
        named(_IGNORE_FILES),
        is_git_folder,
        is_installed,
    )


def _is_git_folder(folder: str, names: Container[str]) -> bool:
    if "head" in names and ("commondir" in names or ("objects" in names and "refs" in names)):
        return True
    # One command could remove HEAD, to have the next find the settings unguarded.
    _, in_modules, module = folder.partition("/.git/modules/")
    is_module = bool(in_modules) and "/refs/" not in f"{module}/"
    return "config" in names and (is_module or folder.lower().endswith("/.git"))
