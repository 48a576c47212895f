"""Expands a glob against the disk, as far as earlier parts of the call leave the disk to be trusted."""

import re

from gatepost.lowering.shell.ledger import Reliance
from gatepost.lowering.shell.scope import Scope
from gatepost.model import paths
from gatepost.model.effects import Span
from gatepost.model.limits import PATH_LENGTH
from gatepost.model.trees import NameFilter, Tree
from gatepost.model.words import Unknown, Word

_GLOB_COST = 40
"""What one look at the disk counts for, in words."""


def escape(text: str) -> str:
    return re.sub(r"([\\*?\[\]!^:-])", r"\\\1", text)


def expand_glob(pattern: str, text: str, prefix: str, cwd: str | None, scope: Scope, span: Span) -> list[Word]:
    """`text` is the word when nothing matches, and `prefix` is what comes before its first wildcard."""
    unknown = Unknown(text, prefix, splits=True)
    if scope.remote or len(text) > PATH_LENGTH or (cwd is None and not text.startswith("/")):
        return [unknown]
    ledger = scope.ledger
    cwd = cwd or "/"
    folder = prefix[: prefix.rfind("/") + 1]
    top = paths.join(cwd, folder).rstrip("/") or "/"
    below = text[len(folder) :].split("/")
    climbs = ".." in below
    depth = len(below) - 1
    if ledger.changes.is_stale("/" if climbs else top, PATH_LENGTH if climbs else depth):
        return [unknown]
    ledger.add(Reliance(top, depth, span))
    ledger.budget.spend(_GLOB_COST + len(ledger.changes.written) // 8)
    # zsh takes `**/` to any depth.
    recursive = "**" in below[:-1]
    matches = None if recursive else ledger.view.glob(pattern, cwd, ledger.changes.written)
    if matches is None or len(matches) > ledger.budget.pieces // 4:
        names = (NameFilter(below[-1], keep=True),) if recursive and re.fullmatch(r"\*\.\w+", below[-1]) else ()
        follows_links = not recursive or len(below) > 2
        return [unknown if climbs else unknown._replace(within=((top, Tree(names, follows_links=follows_links)),))]
    # With a match gone the other words move up, and one that was a file could become a pattern or a destination.
    if any(ledger.changes.may_have_deleted(paths.join(cwd, match)) for match in matches):
        return [unknown if climbs else unknown._replace(within=((top, Tree(max_depth=len(below))),))]
    return list(matches or [text])
