import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from gatepost.cli.keys import app
from gatepost.model.errors import GatepostError
from gatepost.secrets.keys import Keys
from tests.support.keyrings import MemoryKeyring
from tests.support.programs import require


@pytest.fixture(autouse=True)
def backend(monkeypatch):
    memory = MemoryKeyring()
    monkeypatch.setattr("keyring.get_keyring", lambda: memory)
    return memory


def keys(*arguments, typed=None):
    return CliRunner().invoke(app, arguments, input=typed, catch_exceptions=False)


def test_a_piped_key_is_saved_and_never_shown():
    outputs = [keys("set", "my_key", typed=b"\xef\xbb\xbfhunter2\r\n"), keys("list"), keys("list", "--json")]
    assert Keys().lookup("MY_KEY") == "hunter2"
    assert not any("hunter2" in result.output for result in outputs)
    rows = dict(line.split(maxsplit=1) for line in outputs[1].output.splitlines())
    assert (rows["MY_KEY"], rows["OPENAI_API_KEY"]) == ("set", "not set")
    assert {"name": "MY_KEY", "set": True} in json.loads(outputs[2].output)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [(b"\n", "empty"), ("key".encode("utf-16"), "not UTF-8"), pytest.param(b"x" * 70_000, "longer", id="long")],
)
def test_bad_input_keeps_the_old_key(typed, cause):
    Keys().set("A", "old")
    with pytest.raises(GatepostError, match=cause):
        keys("set", "A", typed=typed)
    assert Keys().lookup("A") == "old"


def test_removing_needs_a_yes():
    Keys().set("A", "old")
    with pytest.raises(GatepostError, match="Add --yes"):
        keys("remove", "A", typed="y\n")
    assert Keys().lookup("A") == "old"
    assert keys("remove", "A", "--yes").output == "A is removed.\n"
    assert Keys().lookup("A") is None


def test_removing_a_key_that_is_not_set_says_so():
    assert keys("remove", "A").output == "A was not set.\n"


def test_a_real_keyring_holds_the_key_and_no_file_shows_it(world):
    """On a message bus of the test's own."""
    script = f"""
        printf password | {require("gnome-keyring-daemon")} --foreground --unlock --components=secrets >/dev/null &
        trap "kill $!" EXIT
        until [ -e ~/.local/share/keyrings/login.keyring ]; do sleep 0.05; done
        keys() {{ "$0" -m gatepost keys "$@"; }}
        echo hunter2 | keys set MY_KEY && keys list | grep MY_KEY && ! grep -r hunter2 ~ && keys remove MY_KEY --yes
    """
    command = [require("dbus-run-session"), "--", "sh", "-c", script, sys.executable]
    done = subprocess.run(command, env=world.environment, capture_output=True, text=True, timeout=120)
    said = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert said == ["MY_KEY is saved in the system keyring.", "MY_KEY set", "MY_KEY is removed."], done.stderr
