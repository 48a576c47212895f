"""The table of commands."""

import sys
from typing import Annotated

import typer

from gatepost.cli import check, keys, trust, undo
from gatepost.cli.terminal import say
from gatepost.model.errors import GatepostError

WRONG_USAGE = 2

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"gatepost {version('gatepost')}")
        raise typer.Exit


@app.callback()
def gatepost(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Allow, ask or deny each tool call of a coding agent, from what the call would really do."""


app.command(rich_help_panel="Decide")(check.check)
app.command(rich_help_panel="Policy and trust")(trust.trust)
app.command(rich_help_panel="Policy and trust")(trust.untrust)
app.command(rich_help_panel="Undo")(undo.changes)
app.command(rich_help_panel="Undo")(undo.undo)
app.command(rich_help_panel="Undo")(undo.rewind)
app.command(rich_help_panel="Undo")(undo.checkpoint)
app.add_typer(keys.app, name="keys", rich_help_panel="Secrets")


def run() -> None:
    try:
        app(prog_name="gatepost")
    except GatepostError as error:
        say(("error: ", "red"), str(error), error=True)
        sys.exit(WRONG_USAGE)
    except OSError as error:
        say(("error: ", "red"), f"{error.filename or 'a file'}: {error.strerror}.", error=True)
        sys.exit(WRONG_USAGE)
