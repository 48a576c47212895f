"""Looks at the project and saves what it finds, reading only what has changed since the last look.

Each folder is remembered with a stamp for every name in it. Where all stamps match, the folder costs one `lstat` a
name and nothing else. That memory is committed as the scan goes, so one that is cut short resumes cheaply; only a
finished scan gives a tree.
"""

import errno
import os
import stat
import time
from array import array
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import cached_property, partial
from operator import attrgetter

from gatepost.model.errors import GatepostError
from gatepost.model.lean import TYPE_CHECKING, NamedTuple
from gatepost.model.limits import MIB
from gatepost.store.digests import digest
from gatepost.undo.budget import Budget, OutOfTimeError
from gatepost.undo.database import Database
from gatepost.undo.handles import open_folder, read_entry, status_of
from gatepost.undo.trees import Trees, child_path, lineage, root_entry
from gatepost.undo.values import Entry, Kind, Limits, Omission, is_left_out, left_out

if TYPE_CHECKING:
    from gatepost.undo.git import Git

Progress = Callable[[int], None]
"""Is told now and then how many names have been looked at."""

_MAX_DEPTH = 100
_IGNORE_FILE_BYTES = 10 * MIB
_COMMIT_SECONDS = 1.0
_SECOND = 1_000_000_000
_UNTRUSTED = 0
_OUT_OF_REACH = frozenset({errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENOTDIR, errno.EINVAL})
_stamp_fields = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")


class Site(NamedTuple):
    """The project to scan. `state` is Gatepost's own folder, relative to the project, if it lies inside."""

    project: str
    state: str | None
    limits: Limits


class Named(NamedTuple):
    """What is saved even if ignored: names by their folder, and the paths that count with all that they hold."""

    names: Mapping[str, set[str]]
    whole: frozenset[str]

    @classmethod
    def of(cls, whole: Iterable[str], alone: Iterable[str] = ()) -> "Named":
        whole = frozenset(whole)
        names: dict[str, set[str]] = {}
        for path in (*whole, *alone):
            for step in lineage(path):
                folder, _, name = step.rpartition("/")
                names.setdefault(folder, set()).add(name)
        return cls(names, whole)


class _Place(NamedTuple):
    """A folder, with what it inherits. `rules` changes whenever an ignore file above does; None ignores nothing."""

    path: str
    rules: str | None
    repository: str


class _Memory(NamedTuple):
    """A folder as last seen. Names are joined by slashes, which no name holds."""

    stamp: int
    rules: str
    names: bytes
    stamps: bytes
    subfolders: bytes
    subtrees: str
    weight: int
    listing: str


class _Sight(NamedTuple):
    """A folder as it is now. `rules` stands for all that decides what is left out of it."""

    handle: int
    place: _Place
    time: int
    stamp: int
    rules: str
    names: list[str]
    statuses: list[os.stat_result]


class _OverweightError(Exception):
    """There is more to save than the limit allows."""


class Scan:
    """One look at the project."""

    def __init__(self, database: Database, site: Site, named: Named, budget: Budget, progress: Progress | None) -> None:
        self._database = database
        self._trees = Trees(database)
        self._site = site
        self._named = named
        self._budget = budget
        self._progress = progress
        self._seen = 0
        self._weight = 0
        self._committed = time.monotonic()

    def everything(self) -> Entry:
        rules = f"{self._site.limits.file_bytes} {digest(self._git.excludes())}"
        with closing(self._git):
            tree = self._from_top(lambda handle: self._folder(handle, _Place("", rules, "")))
        self._database.execute_many("DELETE FROM folders WHERE path = ?", [(path,) for path in self._unvisited])
        return tree

    def only_named(self, previous: Entry) -> Entry:
        """The previous tree with the named paths as they are now."""
        return self._from_top(lambda handle: self._graft(handle, "", previous))

    @cached_property
    def _git(self) -> "Git":
        from gatepost.undo.git import Git  # Nothing that is named is ignored, so a file tool does without it.

        return Git(self._site.project, self._database.folder)

    @cached_property
    def _unvisited(self) -> dict[bytes, _Memory]:
        rows = self._database.execute("SELECT * FROM folders")
        return {row[0]: _Memory._make(row[1:]) for row in rows}

    def _from_top(self, read: Callable[[int], str]) -> Entry:
        try:
            handle = open_folder(self._site.project)
        except FileNotFoundError:
            return root_entry(self._trees.save({}))
        except OSError as error:
            raise GatepostError(f"{self._site.project} cannot be read: {error.strerror}. Mend that first.") from error
        try:
            return root_entry(read(handle))
        except OutOfTimeError:
            self._database.commit()
            raise
        except _OverweightError:
            raise GatepostError(
                f"{self._site.project} has more than {self._site.limits.project_bytes / MIB:g} MiB to save. "
                "List its data and build folders in a .gitignore file."
            ) from None
        finally:
            os.close(handle)

    def _graft(self, handle: int, folder: str, previous: Entry | None) -> str:
        if is_left_out(previous):
            children = dict.fromkeys(os.listdir(handle), left_out(Omission.UNSEEN))
        else:
            children = dict(self._trees.children(previous))
        for name in self._named.names.get(folder, ()):
            self._keep_pace()
            path = child_path(folder, name)
            descend = partial(self._graft, folder=path, previous=children.pop(name, None))
            if entry := self._entry(handle, name, path, descend):
                children[name] = entry
        return self._trees.save(children)

    def _child(self, sight: _Sight, name: str) -> Entry | None:
        place = _Place(child_path(sight.place.path, name), sight.place.rules, sight.place.repository)
        return self._entry(sight.handle, name, place.path, lambda handle: self._folder(handle, place))

    def _folder(self, handle: int, place: _Place) -> str:
        """The digest of a folder's listing."""
        self._keep_pace()
        memory = self._unvisited.pop(os.fsencode(place.path), None)
        sight = self._look(handle, place, memory)
        self._seen += len(sight.names)
        if memory is None or not _is_as_remembered(sight, memory):
            return self._read_folder(sight, memory)
        self._add_weight(memory.weight)
        if not memory.subfolders:
            return memory.listing
        subfolders = {name: self._child(sight, name) for name in _split(memory.subfolders)}
        if _summary(subfolders) == memory.subtrees:
            return memory.listing
        merged = {**self._trees.children(root_entry(memory.listing)), **subfolders}
        children = {name: entry for name, entry in merged.items() if entry}
        return self._remember(sight, children, memory.weight)

    def _look(self, handle: int, place: _Place, memory: _Memory | None) -> _Sight:
        now = time.time_ns()
        stamp = _stamp(os.fstat(handle), now)
        names = _split(memory.names) if memory and stamp == memory.stamp != _UNTRUSTED else sorted(os.listdir(handle))
        lstat = os.lstat
        try:
            statuses = [lstat(name, dir_fd=handle) for name in names]
        except FileNotFoundError:
            found = {name: status for name in names if (status := status_of(name, handle))}
            names, statuses, stamp = list(found), list(found.values()), _UNTRUSTED
        if ".git" in names:
            place = place._replace(repository=place.path)
        if place.rules is not None and ".gitignore" in names:
            place = place._replace(rules=_with_ignore_file(place.rules, handle, statuses[names.index(".gitignore")]))
        rules = f"{place.rules or self._site.limits.file_bytes} {place.repository!a}"
        if named := self._named.names.get(place.path):
            rules += digest(_join(sorted(named)))
        return _Sight(handle, place, now, stamp, rules, names, statuses)

    def _read_folder(self, sight: _Sight, memory: _Memory | None) -> str:
        old = self._trees.children(root_entry(memory.listing)) if memory else {}
        old_stamps = dict(zip(_split(memory.names), array("q", memory.stamps), strict=True)) if memory else {}
        statuses = dict(zip(sight.names, sight.statuses, strict=True))
        unchanged = {
            name for name in old if name in statuses and old_stamps[name] == hash(_stamp_fields(statuses[name]))
        }
        ignored = self._ignored(sight, old if memory and memory.rules == sight.rules else {}, unchanged)
        children = {name: old[name] for name in unchanged - ignored if old[name].kind in (Kind.FILE, Kind.LINK)}
        children |= dict.fromkeys(ignored, left_out(Omission.IGNORED))
        limit = self._site.limits.file_bytes
        sizes = {name: status.st_size for name, status in statuses.items() if stat.S_ISREG(status.st_mode)}
        weight = sum(size for name, size in sizes.items() if size <= limit and name not in ignored)
        self._add_weight(weight)
        try:
            for name in sight.names:
                if name not in children and (entry := self._child(sight, name)):
                    children[name] = entry
                    self._keep_pace()
        except OutOfTimeError:
            self._remember(sight, children, weight)
            raise
        return self._remember(sight, children, weight)

    def _ignored(self, sight: _Sight, old: Mapping[str, Entry], unchanged: set[str]) -> set[str]:
        """The ignored names of a folder. Git is asked only about those that `old` does not settle."""
        if sight.place.rules is None:
            return set()
        named = self._named.names.get(sight.place.path, ())
        ignored, unsettled = set(), {}
        for name, status in zip(sight.names, sight.statuses, strict=True):
            entry = old.get(name)
            if name in named or name == ".git":
                continue
            if name in unchanged and entry == left_out(Omission.IGNORED):
                ignored.add(name)
            elif entry is None or is_left_out(entry) or (entry.kind is Kind.FOLDER) != stat.S_ISDIR(status.st_mode):
                unsettled[child_path(sight.place.path, name)] = name
        return ignored | {unsettled[path] for path in self._git.ignored(list(unsettled), sight.place.repository)}

    def _remember(self, sight: _Sight, children: Mapping[str, Entry], weight: int) -> str:
        seen = {name: status for name, status in zip(sight.names, sight.statuses, strict=True) if name in children}
        # What could not be read is tried again each time: whether it can be also depends on who is asking.
        unreadable = left_out(Omission.UNREADABLE)
        stamps = [_UNTRUSTED if children[name] == unreadable else _stamp(seen[name], sight.time) for name in seen]
        subfolders = {name: children[name] for name in seen if children[name].kind is Kind.FOLDER}
        memory = _Memory(
            stamp=sight.stamp if len(seen) == len(sight.names) else _UNTRUSTED,
            rules=sight.rules,
            names=_join(seen),
            stamps=array("q", stamps).tobytes(),
            subfolders=_join(subfolders),
            subtrees=_summary(subfolders),
            weight=weight,
            listing=self._trees.save(children),
        )
        row = (os.fsencode(sight.place.path), *memory)
        self._database.execute("REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        return memory.listing

    def _entry(self, parent: int, name: str, path: str, descend: Callable[[int], str]) -> Entry | None:
        """What is at a name. `descend` gives the listing of a folder from its handle."""
        if name.lower() == ".git":
            return left_out(Omission.REPOSITORY) if status_of(name, parent) else None
        if path == self._site.state:
            return left_out(Omission.STATE)
        try:
            status = os.lstat(name, dir_fd=parent)
            if not stat.S_ISDIR(status.st_mode):
                return read_entry(name, parent, status, self._site.limits.file_bytes, self._database.put)
            if path.count("/") >= _MAX_DEPTH:
                return left_out(Omission.TOO_DEEP)
            handle = open_folder(name, parent)
            try:
                listing = (path in self._named.whole and self._named_folder(handle, path)) or descend(handle)
            finally:
                os.close(handle)
            return Entry(Kind.FOLDER, stat.S_IMODE(status.st_mode), listing)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
                return None
            if error.errno not in _OUT_OF_REACH:
                raise
            return left_out(Omission.UNREADABLE)

    def _named_folder(self, handle: int, path: str) -> str | None:
        """The listing of a folder with nothing ignored, or None if that is too much to save."""
        weight = self._weight
        try:
            return self._folder(handle, _Place(path, None, ""))
        except _OverweightError:
            return None
        finally:
            self._weight = weight

    def _add_weight(self, weight: int) -> None:
        self._weight += weight
        if self._weight > self._site.limits.project_bytes:
            raise _OverweightError

    def _keep_pace(self) -> None:
        self._budget.check()
        if self._progress:
            self._progress(self._seen)
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self._database.commit()
            self._committed = time.monotonic()


def _stamp(status: os.stat_result, now: int) -> int:
    """A number that changes when the file does. A second write in the same tick of the disk's clock would not show,
    so a file that changed just now has none. Whole seconds mean a disk whose tick may be two of them."""
    tick = _SECOND // 20 if status.st_ctime_ns % _SECOND else 2 * _SECOND
    return hash(_stamp_fields(status)) if status.st_ctime_ns < now - tick else _UNTRUSTED


def _is_as_remembered(sight: _Sight, memory: _Memory) -> bool:
    return (
        sight.stamp == memory.stamp != _UNTRUSTED
        and sight.rules == memory.rules
        and array("q", map(hash, map(_stamp_fields, sight.statuses))).tobytes() == memory.stamps
    )


def _with_ignore_file(rules: str, handle: int, status: os.stat_result) -> str | None:
    try:
        entry = read_entry(".gitignore", handle, status, _IGNORE_FILE_BYTES, digest)
    except (FileNotFoundError, PermissionError):
        return rules
    if is_left_out(entry) and not stat.S_ISDIR(status.st_mode):
        return None  # Git would wait for ever on a pipe. Ignoring nothing only saves more.
    return digest(f"{rules} {entry.content}".encode())


def _summary(subfolders: Mapping[str, Entry | None]) -> str:
    return " ".join(entry.content if entry else "" for entry in subfolders.values())


def _join(names: Iterable[str]) -> bytes:
    return os.fsencode("/".join(names))


def _split(joined: bytes) -> list[str]:
    return os.fsdecode(joined).split("/") if joined else []
