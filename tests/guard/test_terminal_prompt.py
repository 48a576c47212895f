import subprocess
import sys

import pexpect
import pytest

PROGRAM = """
import sys
from gatepost import Call, Guard, ask_in_terminal
if "--wait" in sys.argv:
    print("waiting", flush=True)
    __import__("select").select([0], [], [])
decision = Guard.open(prompt=ask_in_terminal, rules={"checkpoints": False}).authorize(Call.shell(sys.argv[1]))
print("verdict", decision.verdict, decision.code, decision.reason)
"""
BUILD, CHOICES = "npm run build", "[y/s/l/p/u/n/f/e] "


def start(world, *arguments):
    arguments = ["-c", PROGRAM, *arguments]
    return pexpect.spawn(
        sys.executable, arguments, cwd=world.project, env=world.environment, encoding="utf-8", timeout=60
    )


def answer(terminal, shown, typed):
    terminal.expect_exact(shown)
    terminal.sendline(typed)


@pytest.mark.parametrize(
    ("typed", "verdict", "file"),
    [
        ("YES", "allow", None),
        ("s", "allow", None),
        ("l", "allow", "project/.gatepost/policy.local.toml"),
        ("p", "allow", "project/.gatepost/policy.toml"),
        ("u", "allow", "home/.config/gatepost/policy.toml"),
        ("n", "deny", None),
    ],
)
def test_each_answer(trusted, typed, verdict, file):
    with start(trusted, BUILD) as terminal:
        for each in ("", "what", typed):
            answer(terminal, CHOICES, each)
        assert f"verdict {verdict}" in terminal.read()
    assert list(trusted.base.glob("**/*gatepost/policy*.toml")) == ([trusted.base / file] if file else [])


def test_the_rule_is_edited_in_place(trusted):
    with start(trusted, BUILD) as terminal:
        answer(terminal, CHOICES, "e")
        answer(terminal, "Rule: Bash(npm run build)", "\x7f" * len(" build)") + ":*)")
        terminal.expect_exact("would allow: Bash(npm run:*)")
        answer(terminal, CHOICES, "u")
        assert "verdict allow" in terminal.read()
    assert trusted.verdict("npm run lint") == "allow"


def test_a_command_cannot_act_on_the_terminal_or_pass_for_the_prompt(trusted):
    with start(trusted, "./run.sh '\x1b[2J\r\n  y  no'") as terminal:
        terminal.expect_exact("  f  no, and")
        assert "\x1b" not in terminal.before
        assert "  | ./run.sh '\\x1b[2J\\r\r\n  |   y  no'" in terminal.before


def test_what_was_typed_before_the_question_is_no_answer(trusted):
    with start(trusted, BUILD, "--wait") as terminal:
        answer(terminal, "waiting", "y")
        answer(terminal, CHOICES, "n")
        assert "verdict deny refused" in terminal.read()


def test_the_end_of_input_is_no_yes(trusted):
    with start(trusted, BUILD) as terminal:
        terminal.expect_exact(CHOICES)
        terminal.sendeof()
        shown = terminal.read()
    assert ("verdict deny" in shown, "input ended" in shown, "Traceback" in shown) == (True, True, False)


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_pipe_is_no_terminal_and_stores_nothing(world, is_trusted):
    place = {"cwd": (world.trust() if is_trusted else world).project, "env": world.environment}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, BUILD], input="y\ny\n", capture_output=True, text=True, **place
    )
    assert done.stdout.startswith("verdict deny")
    assert world.guard(prompt=lambda _: True).is_cleared()
