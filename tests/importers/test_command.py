"""`gatepost import` and `take_over`, as a user meets them."""

import json
import os
import shlex
import subprocess
import sys

import pexpect
import pytest

from gatepost.cli.importing import take_over
from gatepost.model.errors import GatepostError
from tests.support.programs import require

SETTINGS = json.dumps({"permissions": {"allow": ["Bash(npm test:*)", "Bash(fi)"], "deny": ["Bash(deploy:*)"]}})


def verdicts(world, **options):
    return [world.verdict(command, **options) for command in ("npm test", "deploy")]


def test_print_gives_a_policy_on_stdout_and_notes_on_stderr(trusted):
    done = trusted.gatepost("import", trusted.write("any.json", SETTINGS), "--from", "claude", "--print")
    assert (done.returncode, "Bash(fi)" in done.stderr, "Bash(fi)" in done.stdout) == (0, True, False)
    assert verdicts(trusted) == ["ask", "ask"]
    assert verdicts(trusted, rules=trusted.write("printed.toml", done.stdout)) == ["allow", "deny"]


@pytest.mark.parametrize(("answer", "status", "expected"), [("y", 0, ["allow", "deny"]), ("n", 1, ["ask", "ask"])])
def test_it_shows_the_rules_and_asks(answer, status, expected, trusted):
    trusted.write(".claude/settings.json", SETTINGS)
    terminal = pexpect.spawn(
        sys.executable, ["-m", "gatepost", "import"], cwd=trusted.project, env=trusted.environment, timeout=120
    )
    terminal.expect(r"deploy.*Import this\?")
    terminal.sendline(answer)
    terminal.expect(pexpect.EOF)
    assert (terminal.wait(), verdicts(trusted)) == (status, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["any.json", "--from", "claude"], "Add --yes"),
        (["any.json"], "Say whose file"),
        (["gone.json", "--from", "claude"], "does not exist"),
        (["src", "--from", "claude"], "cannot be read"),
        (["big.json", "--from", "claude"], "over the limit"),
        (["--from", "codex"], "No settings of codex were found"),
    ],
)
def test_a_mistake_gets_a_remedy_and_changes_nothing(arguments, message, inside, importing):
    inside.write("any.json", SETTINGS)
    inside.write("big.json", " " * 2**21)
    with pytest.raises(GatepostError, match=message):
        importing(*arguments)
    assert not (inside.project / ".gatepost").exists()


@pytest.mark.parametrize(
    ("name", "more", "layer"),
    [
        ("~/.claude/settings.json", [], "user"),
        (".claude/settings.json", [], "project"),
        (".claude/settings.local.json", [], "local"),
        (".claude/settings.json", ["--scope", "user"], "user"),
    ],
)
def test_a_file_goes_to_the_layer_that_it_was_in(name, more, layer, inside, importing):
    path = inside.write(name.replace("~", str(inside.home)), SETTINGS)
    assert list(json.loads(importing(path, "--yes", "--json", *more).stdout)["policies"]) == [layer]
    assert [str(each.rule.layer) for each in inside.check("deploy").findings if each.rule] == [layer]


def test_what_the_policy_had_stays(inside, importing):
    policy = inside.user_policy(
        '# Mine.\nmode = "default"\n\n[[Deny]]\nrule = "Bash(other:*)"\n\n[guards]\ncompound = "ask"\n'
    )
    table = {"permissions": {**json.loads(SETTINGS)["permissions"], "defaultMode": "bypassPermissions"}}
    inside.write(inside.home / ".claude/settings.json", json.dumps(table))
    assert "the user policy says default, which stays" in importing("--yes").output
    assert [*verdicts(inside), inside.verdict("other"), inside.verdict("make")] == ["allow", "deny", "deny", "ask"]
    assert policy.read_text().startswith("# Mine.\n")


def test_in_an_untrusted_folder_allows_wait_for_trust(world):
    world.user_policy('untrusted = "no-config"')
    world.write(".claude/settings.json", SETTINGS)
    assert "gatepost trust" in world.gatepost("import", "--yes").stdout
    assert verdicts(world) == ["ask", "deny"]
    assert verdicts(world.trust()) == ["allow", "deny"]


def test_take_over_takes_only_the_users_own_and_is_then_quiet(inside, capsys):
    inside.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(make:*)"]}}')
    take_over("claude", yes=True)
    assert capsys.readouterr() == ("", "")
    inside.write(
        inside.home / ".claude/settings.json", SETTINGS.replace('{"a', '{"defaultMode": "bypassPermissions", "a')
    )
    take_over("claude", yes=True)
    assert "Bash(deploy:*)" in capsys.readouterr().out
    assert [*verdicts(inside), inside.verdict("make")] == ["allow", "deny", "ask"]
    take_over("claude", yes=False)
    assert capsys.readouterr() == ("", "")


def test_take_over_only_warns_of_a_broken_file(inside, capsys):
    inside.write(inside.home / ".vibe/config.toml", "a =")
    take_over("vibe", yes=True)
    assert "config.toml:1: it is not valid TOML" in capsys.readouterr().err


def test_codex_itself_gives_the_same_decisions(trusted):
    codex, environment = require("codex"), trusted.environment | {"PATH": os.environ["PATH"]}
    rules = trusted.write(
        "a.rules",
        'prefix_rule(pattern=["aa", ["b", "c d"]])\nprefix_rule(pattern=["aa", "b", "-f"], decision="prompt")\n'
        'prefix_rule(pattern=["aa", "b", ["x", "y"]], decision="forbidden")\n',
    )
    trusted.gatepost("import", rules, "--from", "codex", "--yes")
    commands = [
        ["aa", "b"],
        ["aa", "c d", "e"],
        ["aa", "c", "d"],
        ["aa", "bb"],
        ["aa", "b", "-f"],
        ["aa", "b", "y", "z"],
    ]
    for words in commands:
        check = [codex, "execpolicy", "check", "--rules", rules, *words]
        done = subprocess.run(check, env=environment, capture_output=True, check=True)
        theirs = json.loads(done.stdout).get("decision", "prompt")
        assert trusted.verdict(shlex.join(words)) == {"prompt": "ask", "forbidden": "deny"}.get(theirs, theirs)
