"""The names of a project's scripts, targets and recipes, which are all that can be seen of them."""

import re

from gatepost.lowering.programs.findings import Findings
from gatepost.model.effects import Tag
from gatepost.model.words import Word

_PUBLISHING = frozenset({"deploy", "publish", "push", "upload"})
_INSTALLING = frozenset({"install", "uninstall"})


def note_name(name: Word, found: Findings) -> None:
    """`build:deploy` is no build. `release` counts only in front, since `build:release` is one."""
    if not isinstance(name, str):
        return
    parts = [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
    if _PUBLISHING.intersection(parts) or parts[:1] == ["release"]:
        found.hazard(Tag.PUBLISHES, name, "publishes something, going by its name")
    elif _INSTALLING.intersection(parts):
        found.hazard(Tag.INSTALLS, name, "installs something, going by its name")
