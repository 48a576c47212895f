"""Answers the sandbox's questions about a path from a policy, with the same rules and guards as the judge."""

import os
from collections.abc import Callable, Iterator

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
from gatepost.policy.patterns import PatternSet, Position, step
from gatepost.policy.protected import Entry
from gatepost.sandbox.survey import Access

_ANY_NAME = "\x01" * 40  # Only a pattern that covers all of a folder's content matches this.
_AMONG_DEPENDENCIES = frozenset({Label.OWN, Label.PRIVATE})
_ELSEWHERE = frozenset(Label) - {Label.GIT}  # Git has to write in its folder. What is dangerous there is named apart.


class PolicyRestrictions:
    """Most names are cleared by one step in the patterns. The rest are put to the rules and guards."""

    def __init__(self, policy: Policy, new_locator: Callable[[], Locator]) -> None:
        self._policy, self._new_locator = policy, new_locator
        self.forget()
        fixed = [
            (subject, path)
            for _, subject, pattern in restricting_rules(policy)
            if isinstance(pattern, PathPattern) and (path := fixed_path(pattern, self._locator.places))
        ]
        self.anchored = list(dict.fromkeys(path for _, path in fixed))
        self.unchangeable = [path for subject, path in fixed if subject is Subject.EDIT]

    def forget(self) -> None:
        self._locator = self._new_locator()
        self._positions: dict[str, Position[Any]] = {}
        self._answers: dict[tuple[str, bool], Access] = {}

    def access(self, path: str, *, is_folder: bool, is_installed: bool) -> Access:
        folder, _, name = path.rpartition("/")
        if folder not in self._positions:
            self._positions[folder] = self._position_in(folder or "/")
        reached = step(self._positions[folder], name)
        if not name.isascii() or not name.islower() or paths.fold(name) != name:
            reached += [
                node for form in {paths.fold(name), name.lower()} for node in step(self._positions[folder], form)
            ]
        if is_folder:
            reached += step(reached, _ANY_NAME)
        labels = _AMONG_DEPENDENCIES if is_installed else _ELSEWHERE
        values = (value for node in reached for value in node.values)
        if name.isascii() and not any(not isinstance(value, Entry) or value.meaning in labels for value in values):
            return Access.OPEN
        return self._close_look(path, is_folder, labels)

    def access_in_full(self, path: str) -> Access:
        return self._close_look(path, not os.path.isfile(path), _ELSEWHERE)

    def _position_in(self, folder: str) -> Position[Any]:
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


def restricting_rules(policy: Policy) -> Iterator[tuple[Rule, Subject, Pattern]]:
    for document in policy.documents:
        for rule, patterns in document.rules:
            if rule.verdict is not Verdict.ALLOW:
                yield from ((rule, subject, pattern) for subject, pattern in patterns)


def fixed_path(pattern: PathPattern, places: Places) -> str | None:
    if not pattern.is_fixed:
        return None
    rest = "/".join(Glob(name).prefix for name in pattern.names)
    start = {PROJECT: places.project, HOME: places.home}.get(pattern.anchor or "", "/")
    return paths.collapse(paths.join(start, rest))
