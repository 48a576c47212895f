"""Knows where each tool keeps its files."""

import os
from collections.abc import Iterator, Mapping
from glob import escape, glob
from typing import NamedTuple

from gatepost.disk.places import real
from gatepost.hosts.wiring.hosts import settings_folder
from gatepost.hosts.wiring.machine import Machine
from gatepost.hosts.wiring.values import Host
from gatepost.importers.origin import Origin, Tool
from gatepost.model import paths
from gatepost.model.grades import Layer
from gatepost.policy.path_rules import Anchors


class _Places(NamedTuple):
    """Globs, each list from the lowest precedence to the highest."""

    user: tuple[str, ...]
    """In the tool's own folder."""
    project: tuple[str, ...] = ()
    local: tuple[str, ...] = ()
    managed: tuple[str, ...] = ()


_OPENCODE = ("opencode.json", "opencode.jsonc")
_PLACES = {
    Tool.CLAUDE: _Places(
        ("settings.json", ".claude.json"),
        (".claude/settings.json",),
        (".claude/settings.local.json",),
        ("etc/claude-code/managed-settings.json", "Library/Application Support/ClaudeCode/managed-settings.json"),
    ),
    Tool.ANDY: _Places(
        ("permissions.json",),
        (".andy/permissions.json",),
        (".andy/permissions.local.json",),
        ("etc/andy/permissions*.json", "ProgramData/andy/permissions.managed.json"),
    ),
    Tool.ANDROMITY: _Places(("config.toml",)),
    Tool.VIBE: _Places(("config.toml", "trusted_folders.toml"), (".vibe/config.toml",)),
    Tool.GEN: _Places(
        ("config.json",),
        (".gen/config.json", ".haratsan/config.json", ".haratsanignore"),
        managed=("etc/gen/policy.json", "ProgramData/gen/policy.json"),
    ),
    Tool.OPENCODE: _Places(("config.json", *_OPENCODE), (*_OPENCODE, *(f".opencode/{name}" for name in _OPENCODE))),
    Tool.CODEX: _Places(("config.toml", "rules/*.rules"), (".codex/config.toml", ".codex/rules/*.rules")),
    Tool.GEMINI: _Places(
        ("settings.json", "policies/*.toml", "trustedFolders.json"),
        (".gemini/settings.json", ".gemini/policies/*.toml", ".geminiignore"),
        managed=("etc/gemini-cli/settings.json", "etc/gemini-cli/policies/*.toml"),
    ),
}
_ALSO_HIDE_FROM_GEN = (".gitignore", ".ignore", ".rgignore")
_OURS = "gatepost.rules"


def find(tool: Tool, anchors: Anchors, environment: Mapping[str, str]) -> list[Origin]:
    """The user's files, the project's and the administrator's."""
    places, machine = _PLACES[tool], Machine(anchors.home, environment)
    project = anchors.project if not paths.is_inside(anchors.home, anchors.project) else None
    in_project = places.project
    if tool is Tool.GEN and any(_matching(project, (".gen", ".genignore", ".haratsan"))):
        in_project += _ALSO_HIDE_FROM_GEN
    by_layer = {
        Layer.USER: [*_matching(_own_folder(tool, machine), places.user), *_elsewhere(tool, machine)],
        Layer.PROJECT: _matching(project, in_project),
        Layer.LOCAL: _matching(project, places.local),
        Layer.MANAGED: _matching(machine.root, places.managed),
    }
    return [
        Origin(tool, path, layer, anchors, layer in (Layer.PROJECT, Layer.LOCAL))
        for layer, found in by_layer.items()
        for path in found
        if os.path.isfile(path) and paths.base_name(path) != _OURS
    ]


def origin_of(path: str, tool: Tool, anchors: Anchors, environment: Mapping[str, str]) -> Origin:
    """A file that is in none of the tool's usual places counts as this project's."""
    usual = (each for each in find(tool, anchors, environment) if real(each.path) == real(path))
    layer = Layer.LOCAL if ".local." in paths.base_name(path) else Layer.PROJECT
    return next(usual, Origin(tool, path, layer, anchors))


def owner_of(path: str, anchors: Anchors, environment: Mapping[str, str]) -> Tool | None:
    """The tool that keeps a file at this place, or in a folder of this name."""
    found = (each.tool for tool in Tool for each in find(tool, anchors, environment) if real(each.path) == real(path))
    names = paths.names(real(path))[-3:]
    named = (
        tool for tool in Tool if f".{tool}" in names or names[-1].lstrip(".").startswith((f"{tool}.", f"{tool}ignore"))
    )
    return next(found, None) or next(named, None)


def _own_folder(tool: Tool, machine: Machine) -> str:
    on_windows = machine.environment.get("APPDATA") if os.name == "nt" else None
    match tool:
        case Tool.ANDY:
            return f"{machine.home}/.andy"
        case Tool.ANDROMITY:
            return machine.folder("ANDROMITY_CONFIG_DIR", f"{on_windows}/andromity" if on_windows else ".andromity")
        case Tool.GEN:
            return f"{machine.folder('XDG_CONFIG_HOME', on_windows or '.config')}/gen"
    return settings_folder(Host(tool), machine)


def _elsewhere(tool: Tool, machine: Machine) -> list[str]:
    if tool is Tool.CLAUDE and not machine.environment.get("CLAUDE_CONFIG_DIR"):
        return [f"{machine.home}/.claude.json"]
    variable = {Tool.OPENCODE: "OPENCODE_CONFIG", Tool.GEMINI: "GEMINI_CLI_TRUSTED_FOLDERS_PATH"}.get(tool, "")
    return [os.path.abspath(path)] if (path := machine.environment.get(variable)) else []


def _matching(folder: str | None, globs: tuple[str, ...]) -> Iterator[str]:
    for pattern in globs if folder else ():
        yield from sorted(glob(os.path.join(escape(folder or ""), pattern)))
