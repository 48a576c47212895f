"""Python's tools."""

import re

from gatepost.lowering.programs.arguments import Arguments
from gatepost.lowering.programs.findings import Findings
from gatepost.model.text import excerpt
from gatepost.model.words import Word, shown

_HARMLESS_OVERRIDE = r"addopts=(?:''|\"\")?|(?:log_cli\w*|log_level|timeout|asyncio_mode|xfail_strict|markers)=.*"


def tool(arguments: Arguments, found: Findings) -> None:
    """argparse replaces `@FILE` with the words in that file."""
    for word in arguments.words[1:]:
        if shown(word).startswith("@"):
            found.opaque(f"takes more options from {excerpt(shown(word)[1:])}", shown(word))


def pytest(arguments: Arguments, found: Findings) -> None:
    tool(arguments, found)
    for setting in arguments.values("-o"):
        if not (isinstance(setting, str) and re.fullmatch(_HARMLESS_OVERRIDE, setting)):
            found.opaque(f"overrides {excerpt(shown(setting))}, which can add any option", shown(setting))


def from_index(arguments: Arguments, found: Findings) -> None:
    """`uvx ruff@0.6` and `pipx run ruff==0.6` both start `ruff`."""
    if arguments.operands:
        found.start((_without_version(arguments.operands[0]), *arguments.operands[1:]))


def _without_version(requirement: Word) -> Word:
    return re.split(r"[@=<>~\[]", requirement)[0] or requirement if isinstance(requirement, str) else requirement
