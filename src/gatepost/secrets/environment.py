"""Builds the environment of a command or an MCP server: without secrets, and without a network in the air gap."""

import os
from collections.abc import Iterable, Mapping

from gatepost.model.lean import NamedTuple
from gatepost.model.variables import looks_secret
from gatepost.secrets.redaction import Redactor

# Port 9 is reserved for discarding, and only root could listen there.
_UNREACHABLE_PROXY = "http://127.0.0.1:9"
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "FTP_PROXY", "NPM_CONFIG_PROXY", "NPM_CONFIG_HTTPS_PROXY")
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_AIR_GAP_SWITCHES = (
    ("NODE_USE_ENV_PROXY", "1"),
    ("GIT_SSH_COMMAND", "false"),
    ("GIT_ALLOW_PROTOCOL", "file"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("CARGO_NET_OFFLINE", "true"),
    ("DO_NOT_TRACK", "1"),
)


class SplitEnvironment(NamedTuple):
    """An environment in two parts. Give `removed.values()` to a Redactor."""

    kept: dict[str, str]
    removed: dict[str, str]

    def __repr__(self) -> str:
        """Names alone, since tracebacks and logs show this."""
        return f"SplitEnvironment(kept={list(self.kept)}, removed={list(self.removed)})"


def without_secrets(environment: Mapping[str, str], passed: Iterable[str] = ()) -> SplitEnvironment:
    """Takes out each variable whose name or value looks secret, unless a name or glob in `passed` covers it."""
    globs = [glob.upper() for glob in passed]
    split = SplitEnvironment({}, {})
    redactor = Redactor()
    for name, value in environment.items():
        # A folder with an odd name must not cost a command its PATH.
        is_secret = looks_secret(name) or (not os.path.isabs(value) and redactor.redact(value) != value)
        is_removed = is_secret and not any(_fits(name.upper(), glob) for glob in globs)
        (split.removed if is_removed else split.kept)[name] = value
    # Git refuses to start when one of its counted settings is missing.
    if any(name.startswith(("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")) for name in split.removed):
        split.kept.pop("GIT_CONFIG_COUNT", None)
    return split


def _fits(name: str, glob: str) -> bool:
    from fnmatch import fnmatchcase

    return fnmatchcase(name, glob)


def air_gapped(environment: Mapping[str, str], reachable_hosts: Iterable[str] = ()) -> dict[str, str]:
    """The environment with all but loopback and `reachable_hosts` sent to a proxy that is not there.

    This stops programs that honour proxy settings. Only a sandbox stops the others.
    """
    proxies = dict.fromkeys(_PROXY_VARIABLES, _UNREACHABLE_PROXY)
    proxies["NO_PROXY"] = ",".join((*_LOOPBACK_HOSTS, *reachable_hosts))
    # A program's own setting, such as PIP_PROXY, would outrank ours.
    others = {name: value for name, value in environment.items() if not name.upper().endswith(("_PROXY", "_NOPROXY"))}
    return others | proxies | {name.lower(): value for name, value in proxies.items()} | dict(_AIR_GAP_SWITCHES)
