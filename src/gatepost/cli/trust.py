"""`gatepost trust` and `untrust`."""

from typing import Annotated

import typer

from gatepost.cli import options
from gatepost.cli.terminal import confirm, say, say_json
from gatepost.guard.trusting import report
from gatepost.store.folders import Folders
from gatepost.store.survey import survey
from gatepost.store.trust import Trust, TrustStore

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


def ask_about(folder: str | None, *, yes: bool) -> bool:
    """Whether the folder, and all that it ships, is approved. If it is not yet, this shows it and asks.

    A no to a folder that was never decided on is stored. Raises GatepostError with no terminal and no `yes`.
    """
    workspace = options.open_workspace(folder=folder)
    store, project = workspace.trust, workspace.main_worktree
    store.require_trustable(project)
    items, record = survey(workspace.project, workspace.folders.home), store.record(project)
    if record.state is Trust.TRUSTED and not record.unpinned(items):
        return True
    say((workspace.project, "bold"), "\n", report(workspace, items), error=True)
    if agreed := confirm("Trust this folder?", yes=yes):
        store.trust(project, items)
    elif record.state is Trust.UNKNOWN:
        store.revoke(project)
    return agreed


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
