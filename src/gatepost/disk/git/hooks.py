"""Finds the files that run when git fires a hook."""

import os
import re
from collections.abc import Collection, Iterator

from gatepost.disk.git.config import Setting, path_from, settings_in
from gatepost.disk.git.files import read, real_near
from gatepost.disk.git.layout import Layout
from gatepost.model.limits import MIB
from gatepost.model.paths import base_name, is_absolute, join, parent

HOOKS_PATH = "core.hookspath"

_LIMIT = 16 * MIB
_STOCK_LFS_HOOK = (
    rb"#!/bin/sh\n"
    rb"""command -v git-lfs >/dev/null 2>&1 \|\| \{ (?:echo|printf) >&2(?: "(?:[\w .,'/()%-]|\\n)*")+; exit 2; \}\n"""
    rb'git lfs (?:pre-push|post-checkout|post-commit|post-merge) "\$@"\n?'
)
# A hook that mentions one of these runners takes its commands from the runner's config.
_RUNNER_CONFIGS = (
    (
        (b"pre_commit", b"pre-commit run", b"hook-impl"),
        (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"),
    ),
    (
        (b"lefthook",),
        tuple(
            f"{prefix}lefthook{local}.{extension}"
            for prefix in ("", ".", ".config/")
            for local in ("", "-local")
            for extension in ("yml", "yaml", "toml", "json", "jsonc")
        ),
    ),
)


def hook_folders(layout: Layout, settings: list[Setting], home: str) -> list[str]:
    """Every folder from which git might take the repository's hooks."""
    values: list[str] = []
    overridden = False
    for setting in settings:
        if setting.key == HOOKS_PATH:
            values = [*values, setting.value] if setting.conditional else [setting.value]
            overridden = overridden or not setting.conditional
    if not overridden:
        values += [join(layout.common_dir, "hooks"), *_users_relative_hook_paths(home)]
    # Hooks run in the work tree, except those of a push that is being received.
    starts = (layout.work_tree or layout.git_dir, layout.git_dir)
    folders = dict.fromkeys(path_from(value or "/", start, home) for value in values for start in starts)
    return list(dict.fromkeys(real_near(folder, layout.common_dir) for folder in folders))


def fired_files(folder: str, hooks: Collection[str], layout: Layout) -> Iterator[tuple[str, bytes]]:
    """The path and content of each of these hooks that is in the folder, and of what it hands over to."""
    for name in sorted(hooks):
        for hook in (join(folder, name), join(folder, f"{name}.exe")):
            if os.access(hook, os.X_OK):
                content = read(hook, _LIMIT) or b""
                if not re.fullmatch(_STOCK_LFS_HOOK, content):
                    scripts = [(hook, content), *_existing(_scripts_beside(hook))]
                    yield from scripts
                    text = b"\n".join(content for _, content in scripts)
                    yield from _existing(_runner_configs(text, layout.work_tree or layout.git_dir))


def _users_relative_hook_paths(home: str) -> list[str]:
    """The user's own `core.hooksPath`, where it points into whatever repository is at hand."""
    files = ("/etc/gitconfig", join(home, ".config/git/config"), join(home, ".gitconfig"))
    values = [setting.value for file in files for setting in settings_in(file, home) if setting.key == HOOKS_PATH]
    return [value for value in values if value and not is_absolute(value) and not value.startswith("~")]


def _scripts_beside(hook: str) -> list[str]:
    """What husky's stubs load and run, and the older hook that pre-commit keeps and runs."""
    folder = parent(hook)
    if base_name(folder) == "_":
        return [join(folder, "h"), join(folder, "husky.sh"), join(parent(folder), base_name(hook))]
    return [join(folder, "_/husky.sh"), join(folder, "husky.sh"), f"{hook}.legacy"]


def _runner_configs(script: bytes, top: str) -> list[str]:
    names = [name for signs, names in _RUNNER_CONFIGS if any(sign in script for sign in signs) for name in names]
    if b"hook-impl" in script:
        names += map(os.fsdecode, re.findall(rb"--config=([\w./-]+)", script))
    return [join(top, name) for name in names]


def _existing(paths: list[str]) -> Iterator[tuple[str, bytes]]:
    return ((path, content) for path in paths if (content := read(path, _LIMIT)) is not None)
