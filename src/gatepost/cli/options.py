"""The options that several commands share, and the project that they describe."""

import os
from typing import Annotated

import typer

from gatepost.disk.projects import find_project
from gatepost.guard.workspace import Workspace
from gatepost.store.folders import Folders
from gatepost.store.overrides import Overrides

_POLICY = "Policy for this run"

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Project = Annotated[str | None, typer.Option(help="The project's top folder. By default, the one around this folder.")]
Trusted = Annotated[bool, typer.Option("--trust", help="Trust the folder as it is, unsaved.", rich_help_panel=_POLICY)]
ModeName = Annotated[
    str | None,
    typer.Option("--mode", help="plan, safe, default, accept-edits, full or bypass.", rich_help_panel=_POLICY),
]
ProfileName = Annotated[
    str | None,
    typer.Option("--profile", help="builder, coder, editor, reviewer, planner, or your own.", rich_help_panel=_POLICY),
]
RulesFile = Annotated[
    str | None,
    typer.Option("--rules", metavar="FILE", help="A policy to inject, in TOML or JSON.", rich_help_panel=_POLICY),
]
RunnerName = Annotated[
    str | None, typer.Option("--runner", help="host, bwrap, podman or docker.", rich_help_panel=_POLICY)
]
Unattended = Annotated[
    bool, typer.Option("--unattended", help="No one is there: deny what would ask.", rich_help_panel=_POLICY)
]


def open_workspace(overrides: Overrides | None = None, folder: str | None = None) -> Workspace:
    """The project around the working folder, or exactly the folder that is given."""
    workspace = Workspace(folder or find_project(os.getcwd()), overrides or Overrides(), Folders.find(), os.environ)
    workspace.overrides.flags(workspace.loader.anchors)  # A misspelt option is wrong usage, and not a verdict.
    return workspace
