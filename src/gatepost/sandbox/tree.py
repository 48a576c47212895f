"""Walks folders, and lists again only those that have changed since the last walk."""

import os
import stat
import time
from collections.abc import Iterator, Mapping

from gatepost.disk.hiding import IGNORE_FILES
from gatepost.model.lean import NamedTuple
from gatepost.sandbox.knowledge import knowledge

# A folder that changes twice within one tick of the disk's clock keeps its time, so a young listing is not reused.
_FINE_TICK_NS = 30_000_000
_COARSE_TICK_NS = 2_000_000_000
_SECOND_NS = 1_000_000_000
_GIT_CONTROLS = frozenset({"config", "config.worktree", "commondir", "hooks"})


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

    def walk(self, root: str) -> Iterator[tuple[str, Listing]]:
        """Each folder before those inside it. Links are not followed. An unchanged folder gives the same object."""
        pending = [root]
        while pending:
            folder = pending.pop()
            listing = self._listing(folder)
            yield folder, listing
            pending += listing.folders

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
    folders, links, channels, files, by_name = [], [], [], {}, {}
    with os.scandir(folder) as entries:
        for entry in entries:
            path = by_name[entry.name.lower()] = f"{folder}/{entry.name}"
            if entry.is_file(follow_symlinks=False):
                files[path] = entry.inode()
            elif entry.is_dir(follow_symlinks=False):
                folders.append(path)
            elif entry.is_symlink():
                links.append(path)
            else:
                channels.append(path)
    known = knowledge()
    is_installed = any(f"/{name}/" in f"{folder}/" for name in known.dependency_folders)
    is_git_folder = _is_git_folder(folder, by_name)
    wanted = {".git"} if is_installed else {*known.unplantable, *known.watched}
    if is_git_folder:
        wanted |= _GIT_CONTROLS
    loaded: tuple[str, ...] = ()
    if not wanted.isdisjoint(by_name):
        start = len(folder) + 1
        loaded = tuple(path for path in (*folders, *files, *links, *channels) if path[start:].lower() in wanted)
    inodes = frozenset(files.values())
    ignore_files = tuple(by_name[name] for name in (*IGNORE_FILES, ".gitignore") if name in by_name)
    return Listing(
        tuple(folders), files, inodes, tuple(links), tuple(channels), loaded, ignore_files, is_git_folder, is_installed
    )


def _is_git_folder(folder: str, names: Mapping[str, str]) -> bool:
    if "head" in names and ("commondir" in names or ("objects" in names and "refs" in names)):
        return True
    # One command could remove HEAD, to have the next find the settings unguarded.
    _, in_modules, module = folder.partition("/.git/modules/")
    is_module = bool(in_modules) and "/refs/" not in f"{module}/"
    return "config" in names and (is_module or folder.lower().endswith("/.git"))
