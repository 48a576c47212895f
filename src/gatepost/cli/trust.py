"""`gatepost trust` and `untrust`."""

from typing import Annotated

import typer

from gatepost.cli import options
from gatepost.cli.terminal import confirm, say, say_json
from gatepost.guard.trusting import report
from gatepost.store.folders import Folders
from gatepost.store.survey import survey
from gatepost.store.trust import TrustStore

Folder = Annotated[str | None, typer.Argument(help="The project's top folder. By default, the one around this folder.")]


def trust(
    folder: Folder = None,
    list_all: Annotated[bool, typer.Option("--list", help="List the folders that were decided on.")] = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Show all that a folder would load or run, then trust it and pin that content.

    Example: gatepost trust ~/work/app
    """
    if list_all:
        _list(as_json)
        return
    workspace = options.open_workspace(folder=folder)
    items = survey(workspace.project, workspace.folders.home)
    say((workspace.project, "bold"), error=as_json)
    say(report(workspace, items), error=as_json)
    if not confirm("Trust this folder?", yes=yes):
        say("Nothing was changed.", error=as_json)
        raise typer.Exit(1)
    workspace.trust.trust(workspace.main_worktree, items)
    say(("Trusted ", "green"), workspace.main_worktree, error=as_json)


def _list(as_json: bool) -> None:
    records = TrustStore(Folders.find()).records()
    if as_json:
        say_json([{"path": record.path, "state": record.state, "pinned": list(record.pins)} for record in records])
        return
    for record in records:
        say(f"{record.state:<9}{record.path}")
    if not records:
        say("No folder is trusted yet. Run `gatepost trust` in a project.")


def untrust(folder: Folder = None, yes: options.Yes = False) -> None:
    """Stop trusting a folder. Running sessions notice at their next call."""
    workspace = options.open_workspace(folder=folder)
    workspace.trust.revoke(workspace.main_worktree)
    say(f"{workspace.main_worktree} is no longer trusted.")
