"""No key in an imported file reaches the terminal or a policy."""

import json

import pytest

from gatepost.model.errors import GatepostError

TOKEN = "ghp_" + "Zq7Xw2Lm9Kd4" * 3
PLAIN = "tulip-orbit-walnut"
PASSWORD = "Hunter2Hunter2"
COMMANDS = [
    f"PGPASSWORD={PASSWORD} psql",
    f"mysql -u root -p{PASSWORD} shop",
    f'curl -H "Authorization: Bearer {TOKEN}" https://example.com/',
    f"curl -u me:{PASSWORD} https://example.org/",
    f"git clone https://me:{PASSWORD}@example.com/a.git",
    f"deploy {PLAIN}",
]


def files_with_keys(verdict):
    """By tool: the file's name and its text."""
    key, listed = {"api_key": PLAIN}, json.dumps(COMMANDS)
    prefixes = "\n".join(
        f"prefix_rule(pattern={json.dumps(words)}, decision={'allow' if verdict == 'allow' else 'forbidden'!r})"
        for words in (["mysql", f"-p{PASSWORD}"], ["gh", "auth", TOKEN], ["bash", "-lc", COMMANDS[0]])
    )
    as_json = {
        "claude": {"env": key, "permissions": {verdict: [f"Bash({each}:*)" for each in COMMANDS]}},
        "andy": {"_keys": key, verdict: [f"bash_command({each}*)" for each in COMMANDS]},
        "gen": {**key, "approvalPolicy": {"shell": {f"{verdict}list": COMMANDS}}, "secretPatterns": [TOKEN, PLAIN]},
        "opencode": {"provider": key, "permission": {"bash": dict.fromkeys(COMMANDS, verdict)}},
    }
    as_toml = {
        "andromity": f"[default]\nallowed_commands = {listed}",
        "vibe": f"[tools.bash]\n{verdict}list = {listed}",
        "gemini": f'[[rule]]\ncommandPrefix = {listed}\ndecision = "{verdict}"\ndenyMessage = "Not with {TOKEN}."',
    }
    return {
        **{tool: ("a.json", json.dumps(table)) for tool, table in as_json.items()},
        **{tool: ("a.toml", f'api_key = "{PLAIN}"\n{text}') for tool, text in as_toml.items()},
        "codex": ("a.rules", prefixes),
    }


def leaks(text):
    return [key for key in (TOKEN, PLAIN, PASSWORD) if key.lower() in text.lower()]


@pytest.mark.parametrize("verdict", ["allow", "deny"])
@pytest.mark.parametrize("tool", files_with_keys("allow"))
def test_keys_are_neither_shown_nor_copied(tool, verdict, inside, importing):
    name, text = files_with_keys(verdict)[tool]
    inside.write(name, text)
    output = "".join(importing(name, "--from", tool, *more).output for more in (["--print"], ["--yes", "--json"]))
    written = "".join(path.read_text() for path in inside.project.glob(".gatepost/*"))
    assert "[REDACTED]" in output
    assert leaks(output + written) == []


@pytest.mark.parametrize("tool", ["claude", "andy", "opencode", "vibe", "gemini"])
def test_a_deny_that_held_a_key_still_denies(tool, inside, importing):
    name, text = files_with_keys("deny")[tool]
    inside.write(name, text)
    importing(name, "--from", tool, "--yes")
    assert [inside.verdict(command) for command in COMMANDS] == ["deny"] * len(COMMANDS)
    assert inside.verdict("ls") == "allow"


@pytest.mark.parametrize("tool", files_with_keys("deny"))
def test_the_message_about_a_broken_file_shows_no_key(tool, inside, importing):
    name, text = files_with_keys("deny")[tool]
    inside.write(name, text[: text.index(PASSWORD) + len(PASSWORD)])
    with pytest.raises(GatepostError) as raised:
        importing(name, "--from", tool, "--print")
    assert leaks(str(raised.value)) == []


def test_a_rule_that_only_names_a_secret_variable_is_kept(inside, importing):
    inside.write(
        "a.json", json.dumps({"permissions": {"allow": ["Bash(API_TOKEN=* deploy:*)", "Bash(login --token *)"]}})
    )
    importing("a.json", "--from", "claude", "--yes")
    assert [inside.verdict(each) for each in ("API_TOKEN=a deploy", "login --token a")] == ["allow", "allow"]
