"""Finds the secrets of one shape in a text, and tells where more text could still change the answer."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

Span = tuple[int, int]

CONTEXT_LENGTH = 256
"""How far back from a keyword a shape may look."""


class Scan(NamedTuple):
    """What one search found."""

    secrets: list[Span]
    resume_at: int
    """Where to search from once there is more text."""
    hold_from: int
    """Text from here on may yet turn out to be secret. Never before `resume_at`."""


def whole_match(match: re.Match[str]) -> Iterable[Span]:
    return (match.span(),)


def matched_group(match: re.Match[str]) -> Iterable[Span]:
    return (match.span(match.lastindex or 0),)


def anywhere(_text: str, _index: int) -> bool:
    return True


class Shape(NamedTuple):
    """One way that a secret is written. Its expressions are compiled only once the keyword has been seen."""

    keyword: str
    """The literal text that every match starts with."""
    rest: str = ""
    """An expression for what follows the keyword."""
    unfinished: str = "(?!)"
    """An expression for all that can follow the keyword while more text could still change the match.

    Unless the keyword is secret, a group marks where the secret would begin.
    """
    secrets_in: Callable[[re.Match[str]], Iterable[Span]] = whole_match
    counts_at: Callable[[str, int], bool] = anywhere
    """Whether the text before the keyword lets it count."""
    edge: str = ""
    """A look-behind that spares `counts_at` most uses of a common keyword."""
    keyword_is_secret: bool = True

    def scan(self, text: str, start: int, is_complete: bool) -> Scan:
        secrets: list[Span] = []
        if text.find(self.keyword, start) >= 0:
            keyword = re.escape(self.keyword)
            for found in re.compile(keyword + self.edge).finditer(text, start):
                index = found.start()
                if index < start or not self.counts_at(text, index):
                    continue
                if not is_complete and (begun := re.compile(rf"{keyword}(?:{self.unfinished})\Z").match(text, index)):
                    return Scan(secrets, index, self._hold_from(begun))
                if match := re.compile(keyword + self.rest).match(text, index):
                    secrets += self.secrets_in(match)
                    start = match.end()
        cut = len(text) if is_complete else self._cut_keyword(text, start)
        return Scan(secrets, cut, cut if self.keyword_is_secret else len(text))

    def _hold_from(self, begun: re.Match[str]) -> int:
        if self.keyword_is_secret:
            return begun.start()
        return begun.start(begun.lastindex) if begun.lastindex else begun.end()

    def _cut_keyword(self, text: str, start: int) -> int:
        """Where the text ends with the beginning of the keyword, else its length."""
        index = max(start, len(text) - len(self.keyword) + 1)
        while (index := text.find(self.keyword[0], index)) >= 0:
            if self.keyword.startswith(text[index:]) and self.counts_at(text, index):
                return index
            index += 1
        return len(text)
