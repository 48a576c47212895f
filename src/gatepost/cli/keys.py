"""`gatepost keys`: sets, lists and removes keys in the system keyring."""

import sys
from typing import Annotated

import typer

from gatepost.cli import options
from gatepost.cli.terminal import confirm, say, say_json
from gatepost.model.errors import GatepostError
from gatepost.secrets.keys import Keys, key_name

app = typer.Typer(help="Keep provider keys in the system keyring.", no_args_is_help=True)

_MOST_KEY_BYTES = 64 * 1024

Name = Annotated[str, typer.Argument(help="The key's name, such as OPENAI_API_KEY.")]


@app.command("set")
def set_key(name: Name) -> None:
    """Save a key. It is read from a hidden prompt or standard input, so it stays out of the shell's history.

    Example: gatepost keys set OPENAI_API_KEY
    """
    name, keys = key_name(name), Keys()
    keys.set(name, typer.prompt(name, hide_input=True) if sys.stdin.isatty() else _piped_key())
    say(f"{name} is saved in the system keyring.")


@app.command("list")
def list_keys(as_json: options.AsJson = False) -> None:
    """Show whether each key is set, never its value.

    Example: gatepost keys list --json
    """
    listed = Keys().list()
    if as_json:
        say_json([{"name": name, "set": is_set} for name, is_set in listed.items()])
        return
    width = max(map(len, listed))
    for name, is_set in listed.items():
        say(f"{name:{width}}  {'set' if is_set else 'not set'}")


@app.command("remove")
def remove_key(name: Name, yes: options.Yes = False) -> None:
    """Delete a key from the keyring.

    Example: gatepost keys remove OPENAI_API_KEY
    """
    name, keys = key_name(name), Keys()
    if keys.lookup(name) and not confirm(f"Remove {name}? It cannot be brought back.", yes=yes):
        raise typer.Abort
    say(f"{name} is removed." if keys.remove(name) else f"{name} was not set.")


def _piped_key() -> str:
    piped = sys.stdin.buffer.read(_MOST_KEY_BYTES + 1)
    if len(piped) > _MOST_KEY_BYTES:
        raise GatepostError(f"The input is longer than {_MOST_KEY_BYTES:,} bytes. Give the key alone.")
    try:
        return piped.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise GatepostError("The input is not UTF-8 text. Save the key as UTF-8, or type it at the prompt.") from None
