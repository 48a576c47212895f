"""Finds the secrets of one shape in a text, and tells where more text could still change the answer."""

import re
from collections.abc import Callable, Iterable

from gatepost.model.lean import Final

Span = tuple[int, int]

CONTEXT_LENGTH = 256
"""How far back from a keyword a shape may look."""
LONG_WORD = 20
"""Every vendor's token is an unbroken run of at least this many characters."""
SHORT_TEXT = 2_000
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+/=-"


# These are plain classes because defining a NamedTuple costs the hook a third of a millisecond.
class Scan:
    """What one search found, where to search from once there is more text, and from where the text may be secret."""

    def __init__(self, secrets: list[Span], resume_at: int, hold_from: int) -> None:
        self.secrets: Final = secrets
        self.resume_at: Final = resume_at
        self.hold_from: Final = hold_from


class Window:
    """The text at hand, and whether more may follow."""

    def __init__(self, text: str, is_complete: bool) -> None:
        self.text = text
        self.is_complete = is_complete
        # Source text has few long words, so looking for dozens of prefixes in those alone is many times quicker.
        self.long_words = text if len(text) < SHORT_TEXT else f"{_long_words(text)} {text[-LONG_WORD:]}"


def _long_words(text: str) -> str:
    plain = text.encode("ascii", "replace")
    outline = plain.translate(bytes(ord("w" if byte in _WORD_BYTES else " ") for byte in range(256))) + b" "
    words, end = [], 0
    while (start := outline.find(b"w" * LONG_WORD, end)) >= 0:
        end = outline.find(b" ", start)
        words.append(plain[start:end])
    return b" ".join(words).decode()


def whole_match(match: re.Match[str]) -> Iterable[Span]:
    return (match.span(),)


def anywhere(_text: str, _index: int) -> bool:
    return True


class Shape:
    """One way that a secret is written. Its expressions are compiled only once the keyword has been seen.

    keyword     the literal text that every match starts with
    rest        an expression for what follows the keyword
    unfinished  an expression for all that can follow it while more text could still change the match; unless the
                keyword is secret, a group marks where the secret would begin
    secrets_in  the secret parts of a match
    counts_at   whether the text before the keyword lets it count
    edge        a look-behind that spares `counts_at` most uses of a common keyword

    Write `(?>(?:x)*)` for `(?:x)*+`, which early releases of Python 3.11 match wrongly.
    """

    def __init__(
        self,
        keyword: str,
        rest: str = "",
        unfinished: str = "(?!)",
        secrets_in: Callable[[re.Match[str]], Iterable[Span]] = whole_match,
        counts_at: Callable[[str, int], bool] = anywhere,
        edge: str = "",
        *,
        keyword_is_secret: bool = True,
        is_long_word: bool = False,
    ) -> None:
        self.keyword: Final = keyword
        self.rest: Final = rest
        self.unfinished: Final = unfinished
        self.secrets_in: Final = secrets_in
        self.counts_at: Final = counts_at
        self.edge: Final = edge
        self.keyword_is_secret: Final = keyword_is_secret
        self.is_long_word: Final = is_long_word

    def scan(self, window: Window, start: int) -> Scan:
        text, is_complete = window.text, window.is_complete
        secrets: list[Span] = []
        if self.keyword in (window.long_words if self.is_long_word else text):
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
