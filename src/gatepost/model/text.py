"""Keeps text from agents and repositories from acting on a terminal."""


def printable(text: str, keep: str = "") -> str:
    """The text with control, direction-changing and invisible characters written as escapes, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)


def excerpt(text: str, length: int = 120) -> str:
    """The start of a text, on one line and safe to show."""
    return printable(text if len(text) <= length else text[: length - 1] + "…")
