"""Programs that start a command from a place among their words that a spec cannot fix."""

import re

from gatepost.lowering.command import Feed
from gatepost.lowering.programs.arguments import Arguments
from gatepost.lowering.programs.findings import Findings
from gatepost.lowering.programs.roles import apply_role
from gatepost.lowering.programs.spec import Role
from gatepost.model.words import shown


def nvm_exec(arguments: Arguments, found: Findings) -> None:
    """The version may be left out, or be any alias, so a word that does not look like one is read both ways."""
    words = arguments.operands
    if words and not re.match(r"v?\d|lts/", shown(words[0])):
        found.start(words)
    if len(words) > 1 and not shown(words[1]).startswith("-"):
        found.start(words[1:])


def setarch(arguments: Arguments, found: Findings) -> None:
    """An architecture can only come first, and no option takes a value."""
    words = arguments.operands[1:]
    start = next((place for place, word in enumerate(words) if not shown(word).startswith("-")), len(words))
    found.start(words[start:])
    if not words[start:]:
        apply_role(Role.SCRIPT_FILE, ["-"], None, found)


def sg(arguments: Arguments, found: Findings) -> None:
    """`sg [-] GROUP [-c] TEXT`. With no text it starts a shell. Other options mean that this is ast-grep."""
    words = arguments.operands[1:] if arguments.operands[:1] in (("-",), ("-l",)) else arguments.operands
    if words and shown(words[0]).startswith("-"):
        return
    if texts := [word for word in words[1:3] if word != "-c"]:
        if not shown(texts[0]).startswith("-"):
            found.start_script(texts[0])
    elif found.command.stdin is not Feed.INHERITED:
        apply_role(Role.SCRIPT_FILE, ["-"], None, found)


def nodemon(arguments: Arguments, found: Findings) -> None:
    """Every word that is not its own is added to the command."""
    own = {place for given in arguments.options for place in given.places}
    rest = [word for place, word in enumerate(arguments.words[1:], 1) if place not in own and word != "--"]
    for command in arguments.values("--exec")[-1:]:
        apply_role(Role.COMMAND_LINE, [command, *rest], None, found)
