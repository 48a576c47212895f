"""Puts text from agents, users and repositories into messages, so that it cannot act on a terminal."""

from collections.abc import Iterable


def printable(text: str, keep: str = "") -> str:
    """The text with control, direction-changing and invisible characters written as escapes, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)


def excerpt(text: str, length: int = 120) -> str:
    """The start of a text, on one line and safe to show."""
    return printable(text if len(text) <= length else text[: length - 1] + "…")


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """A clause that offers the nearest choice, or else lists them all."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(wrong[:100].lower(), by_lower_case, n=1):
        return f"; did you mean {by_lower_case[nearest[0]]}?"
    return f"; use one of {', '.join(by_lower_case.values())}"
