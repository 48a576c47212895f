"""Finds the repositories that git may enter from another one."""

import os
from collections.abc import Iterator

from gatepost.disk.git.config import parse
from gatepost.disk.git.files import names_in
from gatepost.disk.git.index import submodule_paths
from gatepost.disk.git.layout import Layout, at
from gatepost.disk.places import real
from gatepost.model.errors import GatepostError
from gatepost.model.paths import is_inside, join
from gatepost.model.text import printable

_MOST_FOLDERS = 2_000


def with_submodules(top: Layout) -> list[Layout]:
    """The repository and its submodules at every depth, checked out or not."""
    layouts = [top]
    for layout in layouts:
        layouts += [inner for inner in dict.fromkeys((*_checked_out(layout), *_stored(layout))) if inner not in layouts]
        if len(layouts) > _MOST_FOLDERS:
            raise _too_many(top.git_dir)
    return layouts


def _checked_out(layout: Layout) -> Iterator[Layout]:
    if layout.work_tree is not None:
        for path in submodule_paths(layout):
            folder = join(layout.work_tree, path)
            if inner := at(join(folder, ".git"), real(folder)):
                yield inner


def _stored(layout: Layout) -> Iterator[Layout]:
    """The repositories under `.git/modules`, which a checkout or an update brings back."""
    folders = [join(layout.git_dir, "modules")]
    for folder in folders:
        if len(folders) > _MOST_FOLDERS:
            raise _too_many(folders[0])
        if inner := at(folder, None):
            named = dict(parse(join(inner.common_dir, "config"))).get("core.worktree")
            tree = real(join(inner.git_dir, named)) if named else None
            is_own = tree is not None and layout.work_tree is not None and is_inside(tree, layout.work_tree)
            yield inner._replace(work_tree=tree if is_own else None)
        else:
            folders += filter(os.path.isdir, (join(folder, name) for name in names_in(folder)))


def _too_many(folder: str) -> GatepostError:
    return GatepostError(f"{printable(folder)} has over {_MOST_FOLDERS} submodule folders. Look for a loop of links.")
