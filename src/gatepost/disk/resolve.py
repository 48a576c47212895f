"""Adds the disk's facts to a call's effects."""

import os
from collections.abc import Callable, Iterable

from gatepost.disk.locate import Locator
from gatepost.disk.trees import Budget
from gatepost.model import limits
from gatepost.model.effects import Access, Action, Basis, Effect, Opaque, Repository
from gatepost.model.errors import GatepostError
from gatepost.model.items import Item
from gatepost.model.resolved import Label, Resolved, Touch
from gatepost.policy.grammar import Subject
from gatepost.policy.layers import Policy


def resolve(
    effects: Iterable[Effect], locator: Locator, policy: Policy, is_pinned: Callable[[Item], bool]
) -> list[Resolved]:
    resolver = _Resolver(locator, policy, is_pinned)
    resolved: list[Resolved] = []
    accesses = 0
    for effect in effects:
        if isinstance(effect, Repository):
            resolved += resolver.repository(effect)
        elif not isinstance(effect, Access):
            resolved.append(effect)
        elif (accesses := accesses + 1) <= limits.PATHS_PER_CALL:
            resolved += resolver.access(effect)
    if accesses > limits.PATHS_PER_CALL:
        resolved.append(Opaque(f"is over the limit of {limits.PATHS_PER_CALL:,} paths", over_limit=True))
    return resolved


class _Resolver:
    def __init__(self, locator: Locator, policy: Policy, is_pinned: Callable[[Item], bool]) -> None:
        self._locator, self._policy, self._is_pinned = locator, policy, is_pinned
        self._budget = Budget()
        self._programs: dict[object, tuple[Item, ...]] = {}

    def access(self, access: Access) -> list[Touch]:
        if access.basis in (Basis.ARGUMENT, Basis.CODE):
            return self._mention(access) if access.path else []
        touch = self._locator.touch(access)
        return [touch, *self._search(touch)]

    def _search(self, touch: Touch) -> list[Touch]:
        if touch.access.tree is None or not touch.is_folder or touch.access.action is Action.LIST:
            return []
        from gatepost.disk.search import Search

        return Search(touch, touch.access.tree, self._locator, self._policy).witnesses(self._budget)

    def _mention(self, access: Access) -> list[Touch]:
        """Only a protected path counts, and only if it exists or is spelled as a path: `obj.key` is just a word."""
        is_spelled_as_path = "/" in access.word or access.word.startswith(".")
        if not (is_spelled_as_path or access.tree or os.path.lexists(access.path or "")):
            return []
        touch = self._locator.touch(access._replace(stale=False, after=()))._replace(doubt="")
        found = [touch, *(each._replace(doubt="") for each in self._search(touch))]
        return [each._replace(access=each.access._replace(basis=access.basis)) for each in found if self._is_kept(each)]

    def _is_kept(self, touch: Touch) -> bool:
        if touch.hidden_by or any(mark.label is not Label.CONTROL for mark in touch.marks):
            return True
        denies = self._policy.denies
        return bool(denies.rules and (denies.on_path(touch, Subject.READ) or denies.on_path(touch, Subject.EDIT)))

    def repository(self, repository: Repository) -> list[Resolved]:
        """Nothing if git would run only its own code; opaque if it could run a program that the user has not seen."""
        from gatepost.disk.git.programs import named_programs

        span, spelling = repository.span, repository.by.spelling
        if repository.stale:
            return [Opaque("runs git in a repository that an earlier part of the command may have changed", span)]
        key = (repository.folder, repository.git_dir, repository.hooks, spelling and spelling.verbs[:1])
        places = self._locator.places
        try:
            if key not in self._programs:
                self._programs[key] = named_programs(repository, places.project, places.home)
        except GatepostError as error:
            return [Opaque(f"runs git in a repository that cannot be checked: {str(error).rstrip('.')}", span)]
        if unpinned := [item.name for item in self._programs[key] if not self._is_pinned(item)]:
            names = ", ".join(unpinned[:3])
            return [Opaque(f"lets git run what {names} names, which `gatepost trust` has not pinned", span)]
        return [repository] if self._programs[key] else []
