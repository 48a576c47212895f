"""The effects of the tools that read, search and change files."""

import re

from gatepost.lowering.inputs import Inputs
from gatepost.lowering.patches import lower_patch
from gatepost.model import paths
from gatepost.model.effects import Access, Action
from gatepost.model.trees import Tree

_EVERYTHING = Tree()
_NO_IGNORE_FLAGS = (("no_ignore", True), ("respect_git_ignore", False), ("use_default_ignore", False))


def read(inputs: Inputs) -> list[Access]:
    return inputs.accesses(Action.READ, inputs.required("path"))


def read_globs(inputs: Inputs) -> list[Access]:
    found = []
    for glob in inputs.required("globs"):
        top, rest = _split_glob(glob)
        tree = Tree(overrides=(f"/{rest}", f"/{rest}/**"), follows_links=True) if rest else _EVERYTHING
        found += inputs.accesses(Action.READ, [top], tree)
    return found


def write(inputs: Inputs) -> list[Access]:
    return _written(inputs, whole=True)


def edit(inputs: Inputs) -> list[Access]:
    return _written(inputs, whole=False)


def _written(inputs: Inputs, *, whole: bool) -> list[Access]:
    replacements = inputs.replacements(whole=whole)
    return [each._replace(replacements=replacements) for each in inputs.accesses(Action.WRITE, inputs.required("path"))]


def edit_tree(inputs: Inputs) -> list[Access]:
    return inputs.accesses(Action.WRITE, inputs.required("path"), _EVERYTHING)


def delete(inputs: Inputs) -> list[Access]:
    return inputs.accesses(Action.DELETE, inputs.required("path"), _EVERYTHING)


def moved_away(inputs: Inputs, words: list[str]) -> list[Access]:
    deletes = inputs.accesses(Action.DELETE, words, _EVERYTHING)
    return [*inputs.accesses(Action.READ, words, _EVERYTHING), *(each._replace(moved=True) for each in deletes)]


def move(inputs: Inputs) -> list[Access]:
    return moved_away(inputs, inputs.required("source")) + _destinations(inputs)


def copy(inputs: Inputs) -> list[Access]:
    return inputs.accesses(Action.READ, inputs.required("source"), _EVERYTHING) + _destinations(inputs)


def _destinations(inputs: Inputs) -> list[Access]:
    """Where the destination is a folder, the source lands inside it."""
    targets = [
        f"{destination}/{paths.base_name(source)}" if inputs.is_folder(destination) else destination
        for destination in inputs.required("destination")
        for source in inputs.required("source")[:100]
    ]
    return inputs.accesses(Action.WRITE, targets, _EVERYTHING)


def list_folder(inputs: Inputs) -> list[Access]:
    return inputs.accesses(Action.LIST, inputs.optional("path") or ["."])


def glob(inputs: Inputs) -> list[Access]:
    """A pattern can start at the top of the disk, or climb with `..`."""
    tops = []
    for folder in inputs.optional("path") or ["."]:
        for pattern in inputs.texts(["pattern"])[:100] or ["*"]:
            top, rest = _split_glob(pattern)
            if ".." in rest or re.search(r"[{,][/~]", rest):
                top = "/"
            tops.append(top if top.startswith(("/", "~")) or paths.has_drive(top) else f"{folder}/{top}")
    return inputs.accesses(Action.LIST, tops)


def ripgrep(inputs: Inputs) -> list[Access]:
    """The hosts run ripgrep with hidden files on and `.git` left out. Claude Code splits its filter into several."""
    filters = inputs.optional("filter")
    parts = [part for text in filters for word in text.split() for part in ([word] if "{" in word else word.split(","))]
    ignores = not any(inputs.values.get(key) is value for key, value in _NO_IGNORE_FLAGS)
    tree = Tree(
        skip_folders=(".git",),
        overrides=tuple(filter(None, parts)),
        overrides_from=inputs.cwd,
        ignore_files=(".gitignore", ".ignore", ".rgignore") if ignores else (),
        leave_out_file="glob !{}",
        leave_out_folder="glob !{}",
    )
    return inputs.accesses(Action.READ, inputs.optional("path") or ["."], tree)


def grep(inputs: Inputs) -> list[Access]:
    return inputs.accesses(Action.READ, inputs.optional("path") or ["."], _EVERYTHING)


def patch(inputs: Inputs) -> list[Access]:
    found = []
    for access in (each for text in inputs.required("patch") for each in lower_patch(text, inputs.cwd)):
        found += [access._replace(path=each.path) for each in inputs.accesses(access.action, [access.word])]
    return found


def _split_glob(pattern: str) -> tuple[str, str]:
    """The folder that its literal names lead to, and the rest."""
    names = pattern.split("/")
    literal = next((at for at, name in enumerate(names) if any(char in name for char in "*?[{")), len(names))
    return "/".join(names[:literal]) or ("/" if literal else "."), "/".join(names[literal:])
