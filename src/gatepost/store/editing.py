"""Changes a policy file, keeping its comments, and renews a pin that was good just before."""

from collections.abc import Callable, Sequence

import tomlkit
from tomlkit.exceptions import TOMLKitError

from gatepost.disk.places import real
from gatepost.model import limits, paths
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Layer, Verdict
from gatepost.model.items import Item, Kind
from gatepost.model.text import excerpt
from gatepost.policy.document import VERSION, read_document
from gatepost.store import files
from gatepost.store.digests import digest
from gatepost.store.folders import Folders
from gatepost.store.loading import Loader
from gatepost.store.sources import LOCAL_POLICY, PROJECT_POLICY
from gatepost.store.tables import decode
from gatepost.store.trust import Trust, TrustStore

SCOPES = (Layer.LOCAL, Layer.PROJECT, Layer.USER)
_IN_PROJECT = {Layer.PROJECT: PROJECT_POLICY, Layer.LOCAL: LOCAL_POLICY}


class PolicyEditor:
    def __init__(self, loader: Loader, folders: Folders, main_worktree: str) -> None:
        self._loader, self._folders, self._trusted_as = loader, folders, main_worktree
        self._project = loader.anchors.project
        self._trust = TrustStore(folders)

    def path_of(self, scope: Layer) -> str:
        return f"{self._project}/{_IN_PROJECT[scope]}" if scope in _IN_PROJECT else self._folders.user_policy

    def add(self, scope: Layer, verdict: Verdict, rules: Sequence[str], reason: str = "") -> None:
        """Raises GatepostError for a rule that is not usable, and for an allow in a project that is not trusted."""
        if warnings := read_document({verdict: list(rules)}, scope, "The new rule", self._loader.anchors).warnings:
            raise GatepostError(f"{warnings[0].replace(' is skipped', '')}.")
        is_trusted = self._trust.record(self._trusted_as).state is Trust.TRUSTED
        if verdict is Verdict.ALLOW and scope in _IN_PROJECT and not is_trusted:
            raise GatepostError("Nothing is granted in a folder that is not trusted. Run `gatepost trust` first.")

        def append(document: tomlkit.TOMLDocument) -> None:
            key = _key_in(document, verdict)
            entries = document.setdefault(key, tomlkit.array().multiline(True))
            for rule in rules:
                if rule not in map(_text_of, entries):
                    entry = tomlkit.table() if isinstance(entries, tomlkit.items.AoT) else tomlkit.inline_table()
                    entry.update({"rule": rule, "reason": reason} if reason else {"rule": rule})
                    entries.append(entry if reason or isinstance(entries, tomlkit.items.AoT) else rule)

        self.change(scope, append)

    def remove(self, scope: Layer, verdicts: Sequence[Verdict], rule: str) -> None:
        def drop(document: tomlkit.TOMLDocument) -> None:
            lists = [document.get(_key_in(document, verdict), []) for verdict in verdicts]
            found = [(each, at) for each in lists for at, entry in enumerate(each) if _text_of(entry) == rule]
            if not found:
                raise GatepostError(f"{self.path_of(scope)} has no rule {excerpt(rule)}. See `gatepost rules list`.")
            for entries, at in reversed(found):
                del entries[at]

        self.change(scope, drop)

    def change(self, scope: Layer, edit: Callable[[tomlkit.TOMLDocument], None]) -> None:
        """A file that is not a valid policy, before the edit or after it, is left as it is."""
        path = self.path_of(scope)
        if scope in _IN_PROJECT and not paths.is_inside(real(path), self._project):
            raise GatepostError(f"{path} leads out of the project by a link, so Gatepost will not write it.")

        def changed(old: bytes | None) -> bytes:
            self._loader.parse(old or b"", path, scope)
            new = _edited(f"version = {VERSION}\n".encode() if old is None else old, path, edit)
            if len(new) > limits.POLICY_BYTES:
                raise GatepostError(f"{path} would be over the limit of 1 MiB. Remove some rules first.")
            self._loader.with_packs(self._loader.parse(new, path, scope))
            if scope in _IN_PROJECT:
                self._renew_pin(_IN_PROJECT[scope], old, new)
            return new

        files.update(path, changed, limit=limits.POLICY_BYTES, lock=f"{self._folders.state}/locks/{digest(real(path))}")
        if scope is Layer.LOCAL:
            self._keep_out_of_git()

    def _renew_pin(self, name: str, old: bytes | None, new: bytes) -> None:
        """This comes before the write, so that a crash between the two leaves a file that is still pinned."""
        record = self._trust.record(self._trusted_as)
        if record.has_pinned(Item(name, Kind.POLICY, old)) if old is not None else name not in record.latest:
            self._trust.pin(self._trusted_as, Item(name, Kind.POLICY, new))

    def _keep_out_of_git(self) -> None:
        from contextlib import suppress

        with suppress(OSError), open(f"{self._project}/.gatepost/.gitignore", "x", encoding="utf-8") as file:
            file.write(f"{paths.base_name(LOCAL_POLICY)}\n")


def _edited(content: bytes, path: str, edit: Callable[[tomlkit.TOMLDocument], None]) -> bytes:
    text = decode(content, path)
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n"))
    except TOMLKitError as error:
        raise GatepostError(f"{path} cannot be edited: {error}. Change it by hand.") from error
    edit(document)
    return document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n").encode()


def _key_in(document: tomlkit.TOMLDocument, verdict: Verdict) -> str:
    return next((key for key in document if key.lower() == verdict), str(verdict))


def _text_of(entry: object) -> str:
    if isinstance(entry, dict):
        entry = next((value for key, value in entry.items() if key.lower() == "rule"), "")
    return str(entry).strip()
