"""Turns another tool's ignore file into deny rules."""

import re

from gatepost.model import paths
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Verdict
from gatepost.model.text import excerpt
from gatepost.policy.ignore import IgnoreFile
from gatepost.store.foreign.draft import Draft, Remark
from gatepost.store.foreign.patterns import Rules
from gatepost.store.tables import decode


def is_ignore_file(path: str) -> bool:
    return path.lower().endswith("ignore")


def read(path: str, content: bytes, draft: Draft) -> None:
    if paths.base_name(path) == ".gitignore":
        draft.settings["gitignore_hides"] = True
        return
    file = IgnoreFile(re.split(r"\r\n|\r|\n", decode(content, draft.source)))
    for line, cause in file.malformed:
        raise GatepostError(f"{draft.source}:{line.number}: the pattern cannot be read: {excerpt(cause)}. Mend it.")
    for line in file.lines:
        if line.reopens:
            why = "a deny has no exceptions; move the file's lines to .gatepostignore to keep this one"
            draft.note(Remark.LEFT_OUT, line.text, why)
        else:
            glob = re.sub(r"(?<!\\)\{", r"\\{", line.text)
            glob = f"./{glob.lstrip('/')}" if "/" in glob.rstrip("/") else f"**/{glob}"
            glob = glob.replace("./**/", "**/", 1) if glob.startswith("./**/") else glob
            draft.add(Verdict.DENY, line.text, Rules((f"Read({glob})", f"Edit({glob})")))
