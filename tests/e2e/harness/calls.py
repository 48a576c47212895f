"""The tool calls that a test asks the scripted model to make."""

from typing import NamedTuple


class Shell(NamedTuple):
    command: str


class Read(NamedTuple):
    path: str


class Write(NamedTuple):
    path: str
    content: str


class Tool(NamedTuple):
    """A call in one host's own words. A text input is a Codex custom tool call."""

    name: str
    input: dict | str
