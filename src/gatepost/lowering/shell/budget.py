"""Bounds the work that one call can cause."""

from gatepost.model.limits import COMMAND_BYTES, NESTING, SIMPLE_COMMANDS

PIECES = 40_000
"""Words, quoted strings and expansions that are read; and as many again that are expanded."""
CHARACTERS = 8 * COMMAND_BYTES
VARIABLES = 256


class OverLimitError(Exception):
    """The message is a phrase that follows the command, and names the limit."""


class Budget:
    """What is left. Reading and walking have one each, so that what was read before a limit is still walked."""

    __slots__ = ("characters", "commands", "pieces")

    def __init__(self) -> None:
        self.commands = SIMPLE_COMMANDS
        self.pieces = PIECES
        self.characters = CHARACTERS

    def spend_command(self) -> None:
        self.commands -= 1
        if self.commands < 0:
            raise OverLimitError(f"is over the limit of {SIMPLE_COMMANDS:,} simple commands")

    def spend(self, pieces: int, characters: int = 0) -> None:
        self.pieces -= pieces
        self.characters -= characters
        if self.pieces < 0:
            raise OverLimitError(f"is over the limit of {PIECES:,} words and parts of words")
        if self.characters < 0:
            raise OverLimitError(f"expands to more than the limit of {CHARACTERS:,} characters")


def deeper(depth: int) -> int:
    if depth >= NESTING:
        raise OverLimitError(f"is nested deeper than the limit of {NESTING}")
    return depth + 1
