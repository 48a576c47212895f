"""`gatepost rules`: adds, removes, lists, checks and suggests rules."""

from typing import Annotated

import typer

from gatepost.cli import options
from gatepost.cli.terminal import counted, say, say_json
from gatepost.guard.review import review

app = typer.Typer(help="Add, remove, list, check and suggest rules.", no_args_is_help=True)


@app.command()
def check(
    files: Annotated[list[str] | None, typer.Argument(help="Policy files. By default, every layer here.")] = None,
    packs: Annotated[list[str] | None, typer.Option("--pack", metavar="NAME", help="Check a shipped pack.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Judge a policy's examples, and find junk, duplicate, shadowed and broad rules. Exits with 1 on an error.

    Example: gatepost rules check .gatepost/policy.toml
    """
    found = review(options.open_workspace(), files or (), packs or ())
    errors = sum(problem.is_error for problem in found.problems)
    if as_json:
        problems = [{**problem._asdict(), "error": problem.is_error} for problem in found.problems]
        say_json({**found._asdict(), "problems": problems})
    elif not found.sources and not found.problems:
        say("There is no policy file to check. `gatepost init` writes one.")
    else:
        for problem in found.problems:
            say((f"{problem.kind:<10}", "red" if problem.is_error else "yellow"), problem.message)
        checked = f"{counted(found.rules, 'rule')} and {counted(found.examples, 'example')}"
        say(f"Checked {checked}: {counted(errors, 'error')}, {counted(len(found.problems) - errors, 'warning')}.")
    if errors or (strict and found.problems):
        raise typer.Exit(1)


@app.callback()
def _rules() -> None:
    pass
