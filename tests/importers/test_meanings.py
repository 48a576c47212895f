"""Imported rules are tested by the verdicts that calls then get."""

import tomllib
from pathlib import Path

import pytest

from gatepost import Call
from gatepost.model.errors import GatepostError

CASES = tomllib.loads(Path(__file__).with_name("meanings.toml").read_text(encoding="utf-8"))
REFUSALS = tomllib.loads(Path(__file__).with_name("refusals.toml").read_text(encoding="utf-8"))["cases"]
CALLS = {
    "read": Call.read,
    "write": Call.write,
    "fetch": Call.fetch,
    "agent": lambda name: Call("Agent", {"subagent_type": name}),
    "tool": lambda name: Call(name, {}),
}


def call_of(text):
    kind, _, rest = text.partition(" ")
    return CALLS[kind](rest) if kind in CALLS else Call.shell(text)


def lay_out(world, files, change=lambda name, text: text):
    for name, text in files.items():
        world.write(world.home / name[2:] if name.startswith("~/") else name, change(name, text))


def as_people_save(name, text):
    if ".json" in name:
        text = f"// Ours, see https://example.com/\n{text.rstrip()[:-1]}, /* that is\nall */ }}\n\n"
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.mark.parametrize("name", CASES)
def test_rules_keep_their_meaning(name, inside, importing):
    case = CASES[name]
    lay_out(inside, case["files"])
    output = importing("--yes").output
    guard = inside.guard()
    expected = {text: verdict for verdict in ("allow", "ask", "deny") for text in case.get(verdict, ())}
    assert {text: str(guard.check(call_of(text)).verdict) for text in expected} == expected
    assert [note for note in case.get("notes", ()) if note not in output] == []
    assert "nothing new" in importing().output


@pytest.mark.parametrize("name", CASES)
def test_comments_commas_a_mark_and_line_ends_change_nothing(name, inside, importing):
    lay_out(inside, CASES[name]["files"])
    clean = importing("--print").output
    lay_out(inside, CASES[name]["files"], as_people_save)
    assert importing("--print").output == clean


@pytest.mark.parametrize(("tool", "name", "text", "message"), REFUSALS)
def test_a_file_that_cannot_be_read_is_refused_with_line_and_cause(tool, name, text, message, inside, importing):
    inside.write(name, text)
    with pytest.raises(GatepostError) as raised:
        importing(name, "--from", tool, "--yes")
    assert str(raised.value).startswith(name + message)
    assert not (inside.project / ".gatepost").exists()


def test_the_reason_for_a_deny_reaches_the_agent(inside, importing):
    lay_out(inside, CASES["gemini-priorities"]["files"] | CASES["codex"]["files"])
    importing("--yes")
    assert "Open a pull request." in inside.check("git push").reason
    assert "No new folders." in inside.check("mkdir x").reason


def test_secret_patterns_redact_in_any_letter_case(inside, importing):
    inside.write(".gen/config.json", r'{"secretPatterns": ["# ours", "acme-(?<n>\\d{4})", "(broken"]}')
    assert "(broken: it is not a valid regular expression" in importing("--yes").output
    assert inside.guard().redact("ACME-1234 acme-12 # ours") == "[REDACTED] acme-12 # ours"
