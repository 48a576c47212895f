"""Brace expansion: `{a,b}` and `{1..3}`."""

import re

from gatepost.lowering.shell.budget import Budget, deeper
from gatepost.lowering.shell.syntax import Parameter, Part, Parts, Text

_OPEN, _COMMA, _CLOSE = (Text(char, False) for char in "{,}")


class UnclearBracesError(Exception):
    """Bash would find the braces' ends or their meaning by rules that are not followed here."""


def _bare_text(parts: Parts) -> str:
    return "".join(part.text if isinstance(part, Text) and not part.quoted else " " for part in parts)


def may_expand(parts: Parts) -> bool:
    enclosed = _bare_text(parts).partition("{")[2].rpartition("}")[0]
    return "," in enclosed or ".." in enclosed


def expand_braces(parts: Parts, budget: Budget) -> list[Parts]:
    if not may_expand(parts):
        return [parts]
    bare = _bare_text(parts)
    budget.spend(sum(map(bare.count, "{,}")))
    atoms: list[Part] = []
    for part in parts:
        if isinstance(part, Text) and not part.quoted:
            atoms += (Text(piece, False) for piece in re.split(r"([{,}])", part.text) if piece)
        else:
            atoms.append(part)
    if "$" in bare:
        raise UnclearBracesError
    atoms.reverse()
    words = _series(atoms, budget, 0)
    return [_rejoined(word) for word in words]


def _series(atoms: list[Part], budget: Budget, depth: int) -> list[Parts]:
    """Takes atoms from the end of the list, up to the comma or brace that ends this alternative."""
    words: list[Parts] = [()]
    while atoms and not (depth and atoms[-1] in (_COMMA, _CLOSE)):
        atom = atoms.pop()
        if atom == _CLOSE:
            raise UnclearBracesError
        endings: list[Parts] = _group(atoms, budget, deeper(depth)) if atom == _OPEN else [(atom,)]
        budget.spend(len(words) * len(endings), len(endings) * _size(words) + len(words) * _size(endings))
        words = [word + ending for word in words for ending in endings]
    return words


def _size(words: list[Parts]) -> int:
    return sum(16 + (len(part.text) if isinstance(part, Text) else 0) for word in words for part in word)


def _group(atoms: list[Part], budget: Budget, depth: int) -> list[Parts]:
    alternatives = [_series(atoms, budget, depth)]
    while atoms and atoms[-1] == _COMMA:
        atoms.pop()
        alternatives.append(_series(atoms, budget, depth))
    if not atoms:
        raise UnclearBracesError
    atoms.pop()
    words = [word for alternative in alternatives for word in alternative]
    if len(alternatives) > 1:
        return words
    if len(words) == 1 and len(words[0]) == 1 and isinstance(only := words[0][0], Text) and not only.quoted:
        return _sequence(only.text, budget) if ".." in only.text else [(_OPEN, only, _CLOSE)]
    if any(isinstance(part, Text) and ".." in part.text for word in words for part in word) or len(words) > 1:
        raise UnclearBracesError
    return [(_OPEN, *words[0], _CLOSE)]


def _sequence(text: str, budget: Budget) -> list[Parts]:
    if re.fullmatch(r"[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]", text):
        return [(Text(chr(code), False),) for code in _inclusive(ord(text[0]), ord(text[3]), 1)]
    if not (found := re.fullmatch(r"(?a)(\d{1,9})\.\.(\d{1,9})(?:\.\.([1-9]\d{0,8}))?", text)):
        raise UnclearBracesError
    ends = (found[1], found[2])
    width = max(map(len, ends)) if any(len(end) > 1 and end[0] == "0" for end in ends) else 0
    numbers = _inclusive(int(ends[0]), int(ends[1]), int(found[3] or 1))
    budget.spend(len(numbers))
    return [(Text(str(number).zfill(width), False),) for number in numbers]


def _inclusive(first: int, last: int, step: int) -> range:
    return range(first, last + 1, step) if first <= last else range(first, last - 1, -step)


def _rejoined(word: Parts) -> Parts:
    parts: list[Part] = []
    for part in word:
        last = parts[-1] if parts else None
        if isinstance(part, Text) and not part.quoted and last is not None:
            # Braces expand first, so `$a{b,c}` is `$ab $ac`.
            if isinstance(last, Parameter) and not last.quoted and last.source[1] != "{" and re.match(r"\w", part.text):
                raise UnclearBracesError
            if isinstance(last, Text) and not last.quoted:
                part = Text(last.text + part.text, False)
                parts.pop()
        parts.append(part)
    return tuple(parts)
