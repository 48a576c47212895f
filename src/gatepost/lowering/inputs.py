"""Takes the arguments out of a tool's input, and refuses those that cannot be what they should."""

from collections.abc import Mapping, Sequence

from gatepost.model import limits, paths
from gatepost.model.call import Call
from gatepost.model.effects import Access, Action, Replacement
from gatepost.model.errors import GatepostError
from gatepost.model.text import excerpt
from gatepost.model.trees import Tree
from gatepost.model.view import View


class Inputs:
    def __init__(self, call: Call, cwd: str, view: View, names: Mapping[str, Sequence[str]]) -> None:
        self.tool, self.values, self.cwd = call.tool, call.input, cwd
        self._view, self._names = view, names

    def texts(self, keys: Sequence[str]) -> list[str]:
        """Every value under any of these keys. Hosts differ on which one wins, so all of them count."""
        found: list[str] = []
        for key in keys:
            if (value := self.values.get(key)) is None:
                continue
            for each in value if isinstance(value, list | tuple) else [value]:
                if not isinstance(each, str):
                    raise GatepostError(f"`{key}` of {excerpt(self.tool)} must be text, not {type(each).__name__}.")
                found.append(each)
        if len(found) > limits.PATHS_PER_CALL:
            raise GatepostError(f"The call is over the limit of {limits.PATHS_PER_CALL:,} arguments. Split it.")
        return found

    def optional(self, kind: str) -> list[str]:
        return list(filter(None, self.texts(self._names[kind])))

    def required(self, kind: str) -> list[str]:
        if found := self.optional(kind):
            return found
        raise GatepostError(f"{excerpt(self.tool)} was given no `{self._names[kind][0]}`. Call it again with one.")

    def absolute(self, word: str) -> str:
        if word.startswith("file://") and len(word) <= limits.PATH_LENGTH:
            word = _path_in(word)
        if len(word) > limits.PATH_LENGTH or not paths.is_possible(word):
            cause = f"it is over {limits.PATH_LENGTH:,} long, or has a NUL or half of a character"
            raise GatepostError(f"{excerpt(word)} is not a path: {cause}.")
        return paths.join(self.cwd, self._view.home + word[1:] if word == "~" or word.startswith("~/") else word)

    def is_folder(self, word: str) -> bool:
        return self._view.is_folder(self.absolute(word))

    def accesses(self, action: Action, words: Sequence[str], tree: Tree | None = None) -> list[Access]:
        """Some hosts trim a path and work `..` out as text; others hand it to the kernel. Both readings count."""
        found = []
        for word in words:
            path = self.absolute(word)
            trimmed = self.absolute(word.strip() or word)
            readings = [path, trimmed, paths.collapse(trimmed)] if ".." in word or trimmed != path else [path]
            follows = action is not Action.DELETE
            found += [
                Access(action, each, word=word, tree=tree, follows_link=follows) for each in dict.fromkeys(readings)
            ]
        return found

    def edited_paths(self) -> list[str]:
        """Each of several edits may name a file of its own."""
        parts = (Inputs(Call(self.tool, edit), self.cwd, self._view, self._names) for edit in self._edits())
        return list(dict.fromkeys(path for part in parts for path in part.optional("path"))) or self.required("path")

    def replacements(self, *, whole: bool) -> tuple[Replacement, ...] | None:
        """What an edit writes, or None if the input holds something that is not understood."""
        found = []
        for edit in self._edits():
            old, new = ([edit[key] for key in self._names[kind] if key in edit] for kind in ("old", "new"))
            if not all(isinstance(text, str) for text in (*old, *new)):
                return None
            unread = (value for key, value in edit.items() if key not in self._names["path"] and key != "edits")
            if not new and any(isinstance(value, str | list | Mapping) for value in unread):
                return None
            befores = [None] if whole else [str(text) for text in old] or [""]
            found += [Replacement(before, str(text)) for before in befores for text in new]
        return tuple(found)

    def _edits(self) -> list[Mapping[str, object]]:
        """The input itself, and each entry of its list of edits."""
        edits = self.values.get("edits") or []
        if not (isinstance(edits, list | tuple) and all(isinstance(edit, Mapping) for edit in edits)):
            raise GatepostError(f"`edits` of {excerpt(self.tool)} must be a list of objects.")
        if len(edits) > limits.PATHS_PER_CALL:
            raise GatepostError(f"The call is over the limit of {limits.PATHS_PER_CALL:,} edits. Split it.")
        return [self.values, *edits]


def _path_in(url: str) -> str:
    from urllib.parse import unquote, urlsplit

    try:
        path = unquote(urlsplit(url).path)
    except ValueError as error:
        raise GatepostError(f"{excerpt(url)} is not a path: {error}.") from error
    return path[1:] if paths.has_drive(path[1:]) else path
