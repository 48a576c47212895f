"""Answers the sandbox's questions about a path from a policy, with the same rules and guards as the judge."""

import os
from collections.abc import Callable, Collection, Iterator

from gatepost.disk.locate import Locator
from gatepost.disk.places import Places
from gatepost.model import effects, paths
from gatepost.model.effects import Action
from gatepost.model.grades import Verdict
from gatepost.model.lean import Any
from gatepost.model.resolved import HOME, PROJECT, Label, Zone
from gatepost.model.rule import Rule
from gatepost.policy import guards
from gatepost.policy.case import Case, Circumstances
from gatepost.policy.globs import Glob
from gatepost.policy.grammar import Pattern, Subject
from gatepost.policy.layers import Policy
from gatepost.policy.path_rules import PathPattern
from gatepost.policy.patterns import Node, PatternSet, Position, step
from gatepost.policy.protected import Entry
from gatepost.sandbox.screen import Screen
from gatepost.sandbox.survey import Access
from gatepost.sandbox.tree import Listing

_ANY_NAME = "\x01" * 40  # Only a pattern that covers all of a folder's content matches this.
_AMONG_DEPENDENCIES = frozenset({Label.OWN, Label.PRIVATE})
_ELSEWHERE = frozenset(Label) - {Label.GIT}  # Git has to write in its folder. What is dangerous there is named apart.


class PolicyRestrictions:
    """Most names pass a screen, and most others are cleared by one step in the patterns. The rules judge the rest."""

    def __init__(self, policy: Policy, new_locator: Callable[[], Locator], *, opens_control_files: bool) -> None:
        self._labels = _ELSEWHERE - {Label.CONTROL} if opens_control_files else _ELSEWHERE
        self._policy, self._new_locator = policy, new_locator
        self.forget()
        fixed = [
            (subject, path)
            for _, subject, pattern in restricting_rules(policy)
            if isinstance(pattern, PathPattern) and (path := _fixed_path(pattern, self._locator.places))
        ]
        self.anchored = list(dict.fromkeys(path for _, path in fixed))
        self.unchangeable = [path for subject, path in fixed if subject is Subject.EDIT]

    def forget(self) -> None:
        self._locator = self._new_locator()
        places = self._locator.places
        anchors = (*places.worktrees, places.home, *(target for target, _ in places.system_links))
        self._anchors = frozenset(map(paths.fold, anchors))
        self._positions: dict[str, Position[Any]] = {}
        self._screens: dict[frozenset[Node[Any]], Screen] = {}
        self._answers: dict[tuple[str, bool], Access] = {}

    def suspects(self, folder: str, listing: Listing) -> Collection[str]:
        above, _, name = folder.rpartition("/")
        if above in self._positions and not listing.ignore_files and not self._starts_patterns(folder):
            self._positions[folder] = _past(self._positions[above], name)
        nodes = frozenset(self._position_in(folder))
        if nodes not in self._screens:
            self._screens[nodes] = Screen(nodes)
        return self._screens[nodes].catch((*listing.folders, *listing.files, *listing.links), len(folder) + 1)

    def access(self, path: str, *, is_folder: bool, is_installed: bool) -> Access:
        folder, _, name = path.rpartition("/")
        reached = _past(self._position_in(folder), name)
        if is_folder:
            reached += step(reached, _ANY_NAME)
        labels = _AMONG_DEPENDENCIES if is_installed else self._labels
        values = (value for node in reached for value in node.values)
        if name.isascii() and not any(not isinstance(value, Entry) or value.meaning in labels for value in values):
            return Access.OPEN
        return self._close_look(path, is_folder, labels)

    def access_in_full(self, path: str) -> Access:
        return self._close_look(path, not os.path.isfile(path), self._labels)

    def _starts_patterns(self, folder: str) -> bool:
        """Whether the folder has a name in the patterns that does not follow from its parent's."""
        return not folder.isascii() or paths.fold(folder) in self._anchors

    def _position_in(self, folder: str) -> Position[Any]:
        if folder not in self._positions:
            self._positions[folder] = self._follow(folder or "/")
        return self._positions[folder]

    def _follow(self, folder: str) -> Position[Any]:
        locator, policy = self._locator, self._policy
        sets: list[PatternSet[Any]] = [
            book.paths[subject].patterns
            for book in (policy.denies, policy.asks)
            if book.rules
            for subject in book.paths
        ]
        position: Position[Any] = []
        for spelling in locator.spellings([folder]):
            for patterns in (*sets, locator.protected.patterns):
                position += patterns.follow(spelling)[1]
        for hider, names in locator.hiding.above(f"{folder}/*"):
            position += [node for reading in hider.readings for node in reading.inside(names[:-1])]
        return position

    def _close_look(self, path: str, is_folder: bool, labels: frozenset[Label]) -> Access:
        if (path, is_folder) not in self._answers:
            self._answers[path, is_folder] = self._judge(path, is_folder, labels)
        return self._answers[path, is_folder]

    def _judge(self, path: str, is_folder: bool, labels: frozenset[Label]) -> Access:
        if self._locator.hiding.hidden_by(path, is_folder):
            return Access.HIDDEN
        for action, access in ((Action.READ, Access.HIDDEN), (Action.WRITE, Access.READ_ONLY)):
            if any(self._is_stopped(action, each, labels) for each in (path, f"{path}/{_ANY_NAME}")[: 1 + is_folder]):
                return access
        return Access.OPEN

    def _is_stopped(self, action: Action, path: str, labels: frozenset[Label]) -> bool:
        touch = self._locator.touch(effects.Access(action, path, follows_link=False))
        marks = tuple(mark for mark in touch.marks if mark.certain and mark.label in labels)
        touch, policy = touch._replace(marks=marks, zone=Zone.ROOT, doubt=""), self._policy
        hits = [hit for book in (policy.denies, policy.asks) for hit in book.matching(touch) if hit.certain]
        return bool(hits or list(guards.raised(touch, Case(policy, Circumstances()))))


def _past(position: Position[Any], name: str) -> Position[Any]:
    """The nodes that the name leads to, in any spelling."""
    forms = {name, name.lower(), paths.fold_case(name), paths.fold(name)}
    return list({node for form in forms for node in step(position, form)})


def restricting_rules(policy: Policy) -> Iterator[tuple[Rule, Subject, Pattern]]:
    for document in policy.documents:
        for rule, patterns in document.rules:
            if rule.verdict is not Verdict.ALLOW:
                yield from ((rule, subject, pattern) for subject, pattern in patterns)


def _fixed_path(pattern: PathPattern, places: Places) -> str | None:
    if not pattern.is_fixed:
        return None
    rest = "/".join(Glob(name).prefix for name in pattern.names)
    start = {PROJECT: places.project, HOME: places.home}.get(pattern.anchor or "", "/")
    return paths.collapse(paths.join(start, rest))
