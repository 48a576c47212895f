"""Describes a command written in the notation of the specs' examples, and sums up the result in the same notation."""

import re
import shlex

from gatepost.lowering.command import Command, Feed, NestedScript
from gatepost.lowering.programs.catalog import Catalog
from gatepost.model import paths
from gatepost.model.effects import Access, Basis, Connect, Opaque
from gatepost.model.words import Unknown, shown

CATALOG = Catalog()


def word_of(text):
    """`$X` and `a$X` are unknown words, and `$*X` may split. Only capitals count, so awk and jq keep their dollars."""
    if unknown := re.fullmatch(r"([^$\s]*)\$(\*?)[A-Z]+", text):
        return Unknown(text, unknown[1], splits=bool(unknown[2]))
    return text


def command_of(line, cwd):
    words = shlex.split(line)
    stdin = Feed.INHERITED
    if words[0] == "|":
        stdin, words = Feed.PIPE, words[1:]
    if words[-2:-1] == ["<<<"]:
        stdin, words = word_of(words[-1]), words[:-2]
    assignments = []
    while re.match(r"\w+=", words[0]):
        name, _, value = words.pop(0).partition("=")
        assignments.append((name, word_of(value)))
    return Command(tuple(map(word_of, words)), cwd, (0, len(line)), stdin, tuple(assignments))


def describe(line, view, catalog=CATALOG):
    return catalog.describe(command_of(line, view.project), view)


def summary(description, view):
    run = description.run
    lines = {run.nature.value}
    lines.update(f"{hazard.tag.value} {hazard.word or ''}".strip() for hazard in run.hazards)
    lines.update(filter(None, (_effect_line(effect, view) for effect in description.effects)))
    lines.update(map(_nested_line, description.nested))
    if run.plain != run.words:
        lines.add(f"plain {' '.join(map(shown, run.plain))}")
    return sorted(lines)


def _effect_line(effect, view):
    if isinstance(effect, Connect):
        return f"connect {'implied' if effect.implied else effect.host or '?'}"
    if not isinstance(effect, Access):
        return "opaque" if isinstance(effect, Opaque) else "repository"
    if effect.basis is Basis.ARGUMENT:
        return None
    verb = "mentions" if effect.basis is Basis.CODE else effect.action.value
    return f"{verb} {_short(effect.path, view)}{'/**' if effect.tree and effect.path else ''}"


def _short(path, view):
    if path is None:
        return "?"
    path = paths.collapse(path)
    if (inside := paths.relative(path, view.project)) is not None:
        return inside or "."
    if (inside := paths.relative(path, view.home)) is not None:
        return f"~/{inside}"
    if (inside := paths.relative(path, paths.parent(view.project))) is not None:
        return f"../{inside}"
    return path


def _nested_line(nested):
    is_script = isinstance(nested, NestedScript)
    command = nested.setting if is_script else nested
    verb = "remote" if command.remote else "carries" if command.carried else "starts"
    return f"{verb} script: {shown(nested.text)}" if is_script else f"{verb} {' '.join(map(shown, command.words))}"
