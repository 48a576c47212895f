"""Tells git config keys that are inert from those that could name a program."""

from gatepost.lowering.programs.handlers.git.inert_keys import WITH_AN_ADDRESS, WITH_ANY_VALUE, WITH_THESE_VALUES
from gatepost.lowering.programs.handlers.git.remotes import Transport, transport_of


def is_inert(key: str, value: str | None) -> bool:
    """Whether setting the key is harmless. A value of None is one that is not known."""
    group, variable = _parts(key)
    if not {variable, "*"}.isdisjoint(WITH_ANY_VALUE.get(group, "").split()):
        return True
    if value is None:
        return False
    if holds_address(key):
        return transport_of(value) is not Transport.HELPER
    return any(value in WITH_THESE_VALUES.get(name, ()) for name in (key, f"{group}.{variable}", f"{group}.*"))


def holds_address(key: str) -> bool:
    group, variable = _parts(key)
    return variable in WITH_AN_ADDRESS.get(group, "").split()


def is_credential(key: str) -> bool:
    """Whether the key's whole value is a credential."""
    group, variable = _parts(key)
    names_a_program = variable == "askpass" or group in ("alias", "pager")
    return variable.endswith(("apikey", "extraheader", "pass", "password", "secret", "token")) and not names_a_program


def may_hold_credentials(key: str) -> bool:
    section = key.partition(".")[0].lower()
    return is_credential(key) or section in ("credential", "http", "https", "imap", "sendemail", "url")


def _parts(key: str) -> tuple[str, str]:
    """`Remote.origin.URL` has the group `remote.*` and the variable `url`."""
    section, _, rest = key.lower().partition(".")
    _, has_subsection, variable = rest.rpartition(".")
    return f"{section}.*" if has_subsection else section, variable
