"""Parses TOML and JSON into tables. Parsed TOML is kept in the user's cache, since importing the parser is slow."""

import json
import marshal
import os

from gatepost.disk.content import read_bytes
from gatepost.model import limits
from gatepost.model.errors import GatepostError
from gatepost.model.lean import Any
from gatepost.model.text import excerpt
from gatepost.store.digests import digest

PACKAGE = os.path.dirname(os.path.dirname(__file__))


class Tables:
    def __init__(self, cache_folder: str) -> None:
        self._folder = f"{cache_folder}/tables"

    def shipped(self, path: str) -> dict[str, Any]:
        """A data file of Gatepost's own, by its absolute path or its path in the package."""
        path = os.path.join(PACKAGE, path)
        content = read_bytes(path, limits.POLICY_BYTES)
        if content is None:
            raise GatepostError(f"{path} is missing. Install Gatepost again.")
        return self.toml(content, path)

    def fill(self) -> None:
        """Parses all that Gatepost ships, so that no hook has to."""
        for folder, _, names in os.walk(PACKAGE):
            for name in (name for name in names if name.endswith(".toml")):
                self.shipped(f"{folder}/{name}")

    def toml(self, content: bytes, path: str, source: str = "") -> dict[str, Any]:
        """The cache has one entry for each path, which counts only if it was made from these very bytes."""
        entry = f"{self._folder}/{digest(path)[:32]}"
        try:
            with open(entry, "rb", buffering=0) as file:
                cached_content, table = marshal.loads(file.read())
            if cached_content == content and isinstance(table, dict):
                return table
        except (OSError, EOFError, ValueError, TypeError):
            pass
        table = parse_toml(content, source or path)
        self._keep(entry, content, table)
        return table

    def _keep(self, entry: str, content: bytes, table: dict[str, Any]) -> None:
        from contextlib import suppress

        draft = f"{entry}.{os.urandom(6).hex()}"
        with suppress(OSError, ValueError):  # With no cache it is only slower.
            data = marshal.dumps((content, table))
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            with open(draft, "xb") as file:
                file.write(data)
            os.replace(draft, entry)


def decode(content: bytes, source: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise GatepostError(f"{source}:{line}: it is not UTF-8 text. Save it as UTF-8.") from error


def parse_toml(content: bytes, source: str) -> dict[str, Any]:
    import re
    import tomllib

    text = decode(content, source)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).partition(" (at ")
        line = found[1] if (found := re.match(r"line (\d+)", place)) else text.rstrip().count("\n") + 1
        raise GatepostError(f"{source}:{line}: it is not valid TOML: {excerpt(cause)}. Mend that line.") from error


def parse_json(content: bytes, source: str) -> Any:
    try:
        return json.loads(decode(content, source), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise GatepostError(f"{source}:{error.lineno}: it is not valid JSON: {error.msg}. Mend that line.") from error
    except (ValueError, RecursionError) as error:
        raise GatepostError(f"{source}: it is not valid JSON: {excerpt(str(error))}. Mend it.") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A second `deny` would make the first vanish."""
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key} is given twice")
        table[key] = value
    return table
