"""Keeps provider keys in the system keyring, and nowhere else."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import keyring
from keyring.backend import KeyringBackend
from keyring.backends.chainer import ChainerBackend

from gatepost.model.errors import GatepostError
from gatepost.model.text import excerpt
from gatepost.secrets.redaction import Redactor

KNOWN_NAMES = (
    *("ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GROQ_API_KEY"),
    *("MISTRAL_API_KEY", "NVIDIA_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "XAI_API_KEY"),
)

_SERVICE = "gatepost"
# A keyring cannot list its entries, so one more entry holds the names. No key can have this name.
_INDEX = "(names)"
_INDEX_VERSION = 1
_UNFIT_MODULES = ("keyring.backends.fail", "keyring.backends.null", "keyrings.alt.")
_REMEDY = (
    "Gatepost keeps keys only in the macOS Keychain, the Windows Credential Manager, or a Secret Service such as "
    "GNOME Keyring or KWallet. Start and unlock one, or keep the key in an environment variable."
)


class Keys:
    """The user's keys, named like environment variables, in any letter case.

    Raises GatepostError when there is no fit keyring, and from any method when the keyring fails.
    """

    def __init__(self, backend: KeyringBackend | None = None) -> None:
        with _keyring_errors():
            self._backend = _fit_backend(backend or keyring.get_keyring())

    def set(self, name: str, value: str) -> None:
        name, value = key_name(name), value.strip()
        if not value:
            raise GatepostError(f"The value for {name} is empty, so nothing was saved. Paste the key again.")
        with _keyring_errors():
            # The name goes first, so that no failure leaves a key that the list does not show.
            self._save_names({*self._saved_names(), name})
            self._backend.set_password(_SERVICE, name, value)

    def remove(self, name: str) -> bool:
        """Whether there was such a key."""
        name = key_name(name)
        with _keyring_errors():
            names = self._saved_names()
            if was_set := self._backend.get_password(_SERVICE, name) is not None:
                self._backend.delete_password(_SERVICE, name)
            if name in names:
                self._save_names(names - {name})
        return was_set

    def lookup(self, name: str, fallback: str | None = None) -> str | None:
        """The key of this name, else the one named by `fallback`, else None."""
        with _keyring_errors():
            value = self._backend.get_password(_SERVICE, key_name(name))
        return value or (self.lookup(fallback) if fallback else None)

    def list(self) -> dict[str, bool]:
        """Whether each known or saved name is set, in order of name."""
        with _keyring_errors():
            names = sorted({*KNOWN_NAMES, *self._saved_names()})
        return {name: self.lookup(name) is not None for name in names}

    def _saved_names(self) -> frozenset[str]:
        if (saved := self._backend.get_password(_SERVICE, _INDEX)) is None:
            return frozenset()
        try:
            index = json.loads(saved)
            if index["version"] > _INDEX_VERSION:
                raise GatepostError("The list of keys in the keyring was written by a later Gatepost. Upgrade it.")
            return frozenset(map(key_name, index["names"]))
        except (ValueError, LookupError, TypeError):
            raise GatepostError(
                f'The list of keys is damaged. Delete it with: keyring del {_SERVICE} "{_INDEX}". The keys will stay.'
            ) from None

    def _save_names(self, names: Iterable[str]) -> None:
        self._backend.set_password(_SERVICE, _INDEX, json.dumps({"version": _INDEX_VERSION, "names": sorted(names)}))


def key_name(name: str) -> str:
    """The name as it is stored. The error does not repeat it, since it may be a key pasted in the wrong place."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name) or Redactor().redact(name) != name:
        raise GatepostError("That is not a key's name. Use letters, digits and underscores, as in OPENAI_API_KEY.")
    return name.upper()


def _fit_backend(backend: KeyringBackend) -> KeyringBackend:
    # A chain falls through to its next member, which could be a plain file.
    for candidate in backend.backends if isinstance(backend, ChainerBackend) else [backend]:
        kinds = type(candidate).__mro__
        if not any(
            kind.__module__.startswith(_UNFIT_MODULES) or "plaintext" in kind.__name__.lower() for kind in kinds
        ):
            return candidate
    found = f"{type(backend).__module__}.{type(backend).__name__}"
    raise GatepostError(f"There is no system keyring: {found} would lose keys or leave them in a file. {_REMEDY}")


@contextmanager
def _keyring_errors() -> Iterator[None]:
    try:
        yield
    except GatepostError:
        raise
    except Exception as error:  # Backends raise their platform's own errors, with no common base.
        raise GatepostError(f"The system keyring failed: {excerpt(repr(error))}. {_REMEDY}") from error
