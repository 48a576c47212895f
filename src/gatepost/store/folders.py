"""Where Gatepost keeps things on each platform. The hook cannot spare the time to import a library for this."""

import os
import sys
from collections.abc import Mapping

from gatepost.disk.places import real
from gatepost.model import paths
from gatepost.model.lean import NamedTuple


class Folders(NamedTuple):
    home: str
    config: str
    """The user's policy and program specs."""
    state: str
    """Trust, sessions, the audit log, checkpoints and tokens. The agent may not even read it."""
    cache: str
    managed: str

    @classmethod
    def find(cls, environment: Mapping[str, str] = os.environ, platform: str = sys.platform) -> "Folders":
        def named(variable: str, default: str) -> str:
            value = environment.get(variable, "").replace("\\", "/")
            return value.rstrip("/") if paths.is_absolute(value) else default

        home = named("USERPROFILE" if platform == "win32" else "HOME", "") or os.path.expanduser("~")
        if platform == "win32":
            local = f"{named('LOCALAPPDATA', f'{home}/AppData/Local')}/gatepost"
            config = f"{named('APPDATA', f'{home}/AppData/Roaming')}/gatepost"
            return cls(home, config, f"{local}/state", f"{local}/cache", "C:/ProgramData/gatepost")
        home = real(home)
        if platform == "darwin":
            support = f"{home}/Library/Application Support/gatepost"
            return cls(home, support, f"{support}/state", f"{home}/Library/Caches/gatepost", "/etc/gatepost")
        return cls(
            home,
            f"{named('XDG_CONFIG_HOME', f'{home}/.config')}/gatepost",
            f"{named('XDG_STATE_HOME', f'{home}/.local/state')}/gatepost",
            f"{named('XDG_CACHE_HOME', f'{home}/.cache')}/gatepost",
            "/etc/gatepost",
        )

    def outside_of(self, project: str) -> "Folders":
        """A repository can set a hook's environment, but not so that its own files pass for the user's."""
        if paths.is_inside(self.home, project):
            return self
        usual = Folders.find({"HOME": self.home, "USERPROFILE": self.home})
        pairs = zip(self, usual, strict=True)
        return Folders(*(default if paths.is_inside(real(own), project) else own for own, default in pairs))

    @property
    def user_policy(self) -> str:
        return f"{self.config}/policy.toml"

    @property
    def managed_policy(self) -> str:
        return f"{self.managed}/policy.toml"
