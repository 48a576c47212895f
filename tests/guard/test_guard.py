from pathlib import Path

import pytest

import gatepost
from gatepost import Call, GatepostError


def test_every_public_name_can_be_imported():
    assert all(getattr(gatepost, name).__name__ == name for name in gatepost.__all__)


@pytest.mark.parametrize("options", [{"mode": "fast"}, {"runner": "jail"}, {"folder": "/no/such/folder"}], ids=str)
def test_an_option_that_makes_no_sense_is_an_error(trusted, options):
    with pytest.raises(GatepostError):
        trusted.guard(**options)


@pytest.mark.parametrize(
    "call", [Call("Bash", {}), Call("", {}), Call(None, None), Call(["x"], {}), Call("Read", "x"), Call.read("a\0b")]
)
def test_a_malformed_call_is_denied_and_nothing_raises(trusted, call):
    guard = trusted.guard()
    assert (guard.check(call).verdict, guard.authorize(call).verdict) == ("deny", "deny")
    guard.user_message()
    guard.finish(call)


def test_an_invalid_policy_denies_each_call_until_it_is_mended(trusted):
    trusted.user_policy("deny = [")
    guard = trusted.guard(prompt=lambda _: True)
    guard.user_message("hello")
    assert guard.authorize(Call.shell("ls")).code == "invalid_policy"
    assert guard.visible(["README.md"]) == []
    trusted.user_policy("deny = []")
    assert guard.authorize(Call.shell("ls")).verdict == "allow"


def change(guard, world, name, text):
    call = Call.write(name, text)
    assert guard.authorize(call).verdict == "allow"
    world.write(name, text)
    guard.finish(call)


def test_a_call_can_be_undone_and_a_message_rewound_to(trusted):
    guard = trusted.guard(mode="accept-edits")
    message = guard.user_message("Rewrite the docs.")
    change(guard, trusted, "README.md", "first")
    change(guard.narrow(agent="writer"), trusted, "docs/guide.md", "second")
    history = guard.history
    assert {(each.authors[0].session, each.authors[0].subagent) for each in history.changes()} == {
        (guard.session, ""),
        (guard.session, "writer"),
    }
    history.apply(history.plan_undo())
    assert [(trusted.project / name).read_text() for name in ("README.md", "docs/guide.md")] == [
        "first",
        "Install it.\n",
    ]
    history.apply(history.plan_rewind(message))
    assert (trusted.project / "README.md").read_text() == "# Demo\n"


def test_checkpoints_can_be_switched_off(trusted):
    guard = trusted.guard(mode="accept-edits", rules={"checkpoints": False})
    guard.user_message("Go.")
    change(guard, trusted, "README.md", "new")
    assert guard.history.checkpoints() == []


def test_a_listing_loses_what_is_hidden_denied_or_secret(trusted):
    trusted.write(".gatepostignore", "docs/\n")
    trusted.user_policy('deny = ["Read(src/util.py)"]\nask = ["Read(tests/**)"]')
    shown = ["src", Path("src/app.py"), ".env.example", str(trusted.project / "README.md"), "outside/stand-in.txt", "~"]
    hidden = ["docs", "docs/guide.md", "src/util.py", "src/../src/util.py", ".env", "notes.txt", "tests/a.py", "a\0b"]
    for options in ({}, {"unattended": True}):
        assert trusted.guard(**options).visible([*hidden[:4], *shown, *hidden[4:]]) == shown
    assert trusted.guard().visible(iter(["util.py", "app.py"]), cwd="src") == ["app.py"]


def test_a_long_listing_is_filtered_to_its_end(trusted):
    names = [f"src/{number}.py" for number in range(2100)]
    assert trusted.guard().visible([*names, ".env"]) == names


def test_nothing_is_visible_in_a_folder_that_is_not_trusted(world):
    assert world.guard().visible(["README.md"]) == []
