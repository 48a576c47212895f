"""Finds the real file that one access touches, where it lies, and what protects it."""

import os
from collections.abc import Callable

from gatepost.disk.content import read_bytes
from gatepost.disk.hiding import Hiding
from gatepost.disk.links import Links
from gatepost.disk.places import Places
from gatepost.model import limits, paths
from gatepost.model.effects import Access, Action, Basis
from gatepost.model.errors import GatepostError
from gatepost.model.resolved import AnchoredPath, Label, Mark, Touch, Zone
from gatepost.policy.path_rules import fills_folder
from gatepost.policy.protected import Protected

_STREAMS = frozenset({"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"})
_SOURCES = frozenset({"/dev/stdin", "/dev/zero", "/dev/random", "/dev/urandom"})
_PROCESS_LINKS = frozenset({"cwd", "root", "fd", "map_files", "exe"})


class Locator:
    def __init__(
        self,
        places: Places,
        links: Links,
        protected: Protected,
        hiding: Hiding,
        in_other_project: Callable[[str], bool],
    ) -> None:
        self.places, self.links, self.protected, self.hiding = places, links, protected, hiding
        self._folded_places = places.folded()
        self._in_other_project = in_other_project

    def touch(self, access: Access) -> Touch:
        if access.path is None or len(access.path) > limits.PATH_LENGTH or "\0" in access.path:
            return Touch(access, shown=access.word or "a file", doubt="a path that is only known when it runs")
        trail = self.links.trail(access.path, follow_last=access.follows_link)
        path = trail[-1]
        if _is_device(access, trail):
            return Touch(access, path, path, zone=Zone.DEVICE)
        is_folder = os.path.isdir(path) and (access.follows_link or not os.path.islink(path))
        real, spellings = tuple(self.places.anchored(path)), self.spellings(trail)
        zone = self._zone(access, path, real)
        touch = Touch(access, path, self.places.shown(path), real, spellings, zone, is_folder)
        return touch._replace(
            leaves_by_link=zone is not Zone.ROOT and any(map(self.places.is_in_root, trail[:-1])),
            marks=self._marks(touch),
            hidden_by=next(filter(None, (self.hiding.hidden_by(name, is_folder) for name in trail)), None),
            doubt=_doubt(access, trail),
        )

    def spellings(self, trail: list[str]) -> tuple[AnchoredPath, ...]:
        forms = [form for path in trail for form in self.places.anchored(path)]
        for path in trail:
            if (folded := paths.fold(path)) != path:
                forms += self._folded_places.anchored(paths.fold_case(path)) + self._folded_places.anchored(folded)
        return tuple(dict.fromkeys(forms))

    def _zone(self, access: Access, path: str, real: tuple[AnchoredPath, ...]) -> Zone:
        if self.places.is_in_root(path):
            return Zone.ROOT
        if zone := self.protected.zone(real):
            return zone
        is_change = access.action in (Action.WRITE, Action.DELETE)
        return Zone.OTHER_PROJECT if is_change and self._in_other_project(path) else Zone.OUTSIDE

    def _marks(self, touch: Touch) -> tuple[Mark, ...]:
        access = touch.access
        makes_link = access.action is Action.WRITE and not access.follows_link
        may_fill = (fills_folder(touch) or makes_link) and (touch.is_folder or not os.path.lexists(touch.path or ""))
        marks, switch_words = self.protected.kinds(touch.spellings, touch.is_folder, may_fill=may_fill)
        if switch_words is not None and _could_switch_off(access, touch.path or "", switch_words):
            return (*marks, Mark(Label.HOOK_SWITCH))
        return marks


def _is_device(access: Access, trail: list[str]) -> bool:
    if not trail[-1].startswith("/dev/") or access.stale:
        return False
    if access.action in (Action.READ, Action.LIST):
        return trail[-1] in _STREAMS or trail[-1] in _SOURCES or trail[-1].removeprefix("/dev/fd/").isdigit()
    return access.action is Action.WRITE and access.follows_link and trail[-1] in _STREAMS


def _doubt(access: Access, trail: list[str]) -> str:
    if access.stale:
        return "which an earlier part of the command moves or links"
    for path in (access.path or "", *trail):
        if "/proc/" in path or "/dev/" in path:
            names = paths.names(path)
            if (names[0] == "proc" and not _PROCESS_LINKS.isdisjoint(names)) or names[:2] == ["dev", "fd"]:
                return "which leads wherever that process has it lead"
            if names[0] == "dev" and names[1:2] in (["stdin"], ["stdout"], ["stderr"]):
                return "which leads wherever that process has it lead"
    return ""


def _could_switch_off(access: Access, path: str, switch_words: tuple[str, ...]) -> bool:
    """Any change to the file that wires the hook could; so could one to another that brings in a switch."""
    if access.action in (Action.READ, Action.LIST):
        return False
    try:
        text = (read_bytes(path, limits.POLICY_BYTES) or b"").decode("utf-8", "replace")
    except GatepostError:
        return True
    if "gatepost" in text.lower() or "gatepost" in paths.base_name(path).lower():
        return True
    if access.action is Action.DELETE or access.basis is Basis.SEARCH:
        return False
    if access.replacements is None:
        return True
    results = [new for _, new in access.replacements]
    for old, new in access.replacements:
        if old and text.count(old) * len(new) > limits.PAYLOAD_BYTES:
            return True
        results.append(text.replace(old, new, 1) if old else "")
        text = new if old is None else text.replace(old, new) if old else text
    return any(word in each.lower() for each in (text, *results) for word in (*switch_words, "gatepost", "\\u", "\\x"))
