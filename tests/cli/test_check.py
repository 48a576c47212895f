import json
import subprocess
import sys

import pytest

from tests.support.world import World


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("check")).with_secrets()
    world.write(".gatepost/policy.toml", 'allow = ["Bash(npm test:*)"]\ndeny = ["Read(secrets/**)"]\n')
    return world.trust()


@pytest.mark.parametrize(
    ("arguments", "status", "first_line"),
    [
        (["ls"], 0, "allow ls"),
        (["--read", ".env"], 4, "deny  read .env"),
        (["--write", "a.txt"], 3, "ask   write a.txt"),
        (["--fetch", "https://example.com"], 3, "ask   fetch https://example.com"),
        (["touch a", "--mode", "accept-edits"], 0, "allow touch a"),
        (["touch a", "--unattended"], 4, "deny  touch a"),
        (["ls", "--profile", "reviewer"], 4, "deny  ls"),
        (["some-tool", "--runner", "bwrap", "--mode", "accept-edits"], 0, "allow some-tool"),
    ],
)
def test_the_exit_status_is_the_verdict_and_nothing_is_run(project, arguments, status, first_line):
    done = project.gatepost("check", *arguments)
    assert (done.returncode, done.stdout.splitlines()[0], done.stderr) == (status, first_line, "")
    assert not (project.project / "a").exists()


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ([], "Give one command"),
        (["ls", "--read", "a"], "Give one command"),
        (["git", "status"], "gatepost check 'git status'"),
        (["ls", "--mode", "bypas"], "did you mean bypass?"),
    ],
)
def test_wrong_usage_exits_with_2_and_names_the_remedy(project, arguments, remedy):
    done = project.gatepost("check", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert remedy in done.stderr


def test_it_shows_each_part_with_its_effects_and_rules(project):
    assert project.gatepost("check", "npm test && grep -r BEGIN secrets | head -1 > out.txt").stdout == (
        "deny  npm test && grep -r BEGIN secrets | head -1 > out.txt\n"
        "      It reads secrets/key.pem, denied by Read(secrets/**) in .gatepost/policy.toml:2."
        " Leave it out with --exclude=key.pem, or search a narrower folder.\n"
        "\n"
        "      npm test\n"
        "        allow   runs `npm test`, allowed by Bash(npm test:*) in .gatepost/policy.toml:1\n"
        "\n"
        "      grep -r BEGIN secrets\n"
        "        deny    reads secrets/key.pem, denied by Read(secrets/**) in .gatepost/policy.toml:2\n"
        "        allow   reads secrets\n"
        "\n"
        "      head -1 > out.txt\n"
        "        edit    writes out.txt\n"
    )


def test_an_ask_says_which_rule_or_mode_would_let_it_run(project):
    output = project.gatepost("check", "--write", "../README.md", cwd=project.project / "src").stdout
    assert "The user can allow it with Edit(./README.md)." in output
    assert "The mode default asks about every grade above allow: allow < edit < ask" in output


def test_in_an_untrusted_folder_it_says_how_to_go_on(world):
    done = world.gatepost("check", "ls")
    assert done.returncode == 4
    assert f"gatepost trust {world.project}" in done.stdout
    assert "add --trust" in done.stdout
    assert world.gatepost("check", "ls", "--trust").returncode == 0
    assert world.verdict("ls") == "deny"


def test_a_rules_file_is_injected_and_a_broken_one_denies(project):
    file = project.write("../rules.json", '{"allow": ["Bash(some-tool)"]}')
    assert project.gatepost("check", "some-tool", "--rules", file).returncode == 0
    file.write_text('{\n"allow": [}')
    done = project.gatepost("check", "ls", "--rules", file)
    assert done.returncode == 4
    assert f"{file}:2: it is not valid JSON" in done.stdout


def test_the_command_cannot_act_on_the_terminal(project):
    output = project.gatepost("check", "cat '\x1b[2J[red]\u202e'").stdout
    assert "\\x1b[2J[red]\\u202e" in output
    assert "\x1b" not in output


def test_a_long_list_of_effects_is_cut_short_but_keeps_the_worst(project):
    lines = project.gatepost("check", "cat f{1..200} .env").stdout.splitlines()
    assert "        deny    reads .env, which holds secrets" in lines
    assert lines[-1].endswith("more, none worse; --json lists them all")
    assert len(lines) < 70


def test_json(project):
    done = project.gatepost("check", "--json", "cat secrets/key.pem")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["verdict"], answer["code"]) == (4, "deny", "deny_rule")
    (read,) = [finding for finding in answer["findings"] if finding["effect"] == "read"]
    assert (read["target"], read["grade"], read["span"]) == ("secrets/key.pem", "deny", [0, 19])
    assert read["rule"] == {
        "rule": "Read(secrets/**)",
        "layer": "project",
        "source": ".gatepost/policy.toml",
        "line": 2,
    }


def test_a_batch_gets_one_answer_for_each_line_whatever_it_holds(project):
    tool = {"tool": "Bash", "input": {"command": "some-tool"}}
    lines = [
        ("\ufeff" + json.dumps({"tool": "read_file", "input": {"file_path": "README.md"}}), "harmless"),
        (json.dumps(tool | {"rules": {"allow": ["Bash(some-tool)"]}}), "allow_rule"),
        (json.dumps(tool), "unknown_program"),
        (json.dumps({"tool": "Read", "input": {"file_path": "key.pem"}, "cwd": "secrets"}), "deny_rule"),
        (json.dumps(tool | {"rules": {"denny": []}}), "invalid_policy"),
        (json.dumps(tool | {"rules": []}), "invalid_policy"),
        (json.dumps(tool | {"cwd": 7}), "malformed_call"),
        ('{"tool": "Read", "input": {"file_path": "\\ud800"}}', "malformed_call"),
        *(
            (text, "malformed_call")
            for text in ("{", "[]", '{"tool": "Bash"}', '{"tool": 7, "input": {}}', "[" * 100_000)
        ),
    ]
    done = project.gatepost("check", "--batch", stdin="\r\n\r\n".join(line for line, _ in lines))
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, [answer["code"] for answer in answers]) == (0, [code for _, code in lines])
    assert all({"verdict", "code", "reason", "findings"} <= set(answer) for answer in answers)


def test_a_batch_answers_each_line_before_it_reads_the_next(project):
    command = [sys.executable, "-m", "gatepost", "check", "--batch"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=project.project, env=project.environment, text=True, **pipes) as process:
        for text, verdict in (("ls", "allow"), ("cat .env", "deny")):
            print(json.dumps({"tool": "Bash", "input": {"command": text}}), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["verdict"] == verdict
