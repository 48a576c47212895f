"""Policy files that are broken, or saved as other editors save them."""

from pathlib import Path

import pytest

from gatepost import Call
from gatepost.policy.settings import GUARDS, SETTINGS

CLEAN = """\
# A comment
version = 1
mode = "accept-edits"
use = ["git"]
allow = ["Bash(npm test:*)"]
ask = ["Edit(migrations/**)"]
deny = [
  "Read(docs/**)",
  { rule = "Bash(npm publish:*)", reason = "Releases go through CI." },
]

[guards]
outside_read = "deny"
"""
CALLS = ("npm test", "touch a", "git add .", "touch migrations/a", "cat docs/guide.md", "npm publish", "ls ..")


@pytest.fixture
def policy(project):
    yield project.user_policy
    project.user_policy("")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        CLEAN.replace("\n", "  \n").replace(" = ", "\t=\t"),
        CLEAN.replace("mode", "Mode").replace("accept-edits", "Accept_Edits").replace("outside_read", "outside-read"),
    ],
    ids=["mark", "crlf", "both", "spaces", "letter case"],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(project, policy, saved):
    policy(CLEAN)
    clean = [project.check(call)[:4] for call in CALLS]
    assert [verdict for verdict, *_ in clean] == ["allow", "allow", "allow", "ask", "deny", "deny", "deny"]
    policy(saved)
    assert [project.check(call)[:4] for call in CALLS] == clean


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('mode = "default"\ndeny = ["Read(a)" "Read(b)"]', 2, "not valid TOML"),
        ('deny = ["Read(a)"]\ndeny = ["Read(b)"]', 2, "not valid TOML"),
        ('deny = ["Read(a)"]\nDeny = ["Read(b)"]', 1, "given twice"),
        ('\ndenny = ["Read(a)"]', 2, "did you mean deny?"),
        ('# the mode = is below\nmode = "acept-edits"', 2, "did you mean accept-edits?"),
        ('\nprofile = "reveiwer"', 2, "did you mean reviewer?"),
        ('[guards]\n\nsecret_reed = "deny"', 3, "did you mean secret_read?"),
        ('[guards]\nsecret_read = "denny"', 2, "did you mean deny?"),
        ('[guards]\ndangerous = "deny"\ndeny = ["Read(a)"]', 3, "no such key"),
        ('deny = "Read(a)"', 1, "a list in brackets"),
        ('deny = [\n  "Read(a)",\n  "Read(b",\n]', 3, "closing parenthesis"),
        ('ask = [\n  "Raed(b)",\n]', 2, "did you mean Read?"),
        ('deny = [{ rule = "Read(a)", raeson = "b" }]', 1, "did you mean reason?"),
        ("\ndeny = [7]", 2, "text in quotes"),
        ("version = 2", 1, "reads version 1"),
        ('airgap = "yes"', 1, "true or false"),
        ("max_time = -1", 1, "above zero"),
        ("max_cost = nan", 1, "above zero"),
        ("ports = [70000]", 1, "port numbers"),
        ('secret = ["[a"]', 1, "never closed"),
        ('unconfined = ["Read(a)"]', 1, "not a command"),
        ('\nredact = ["(a"]', 2, "(a"),
        ('[profiles.mine]\ncan = ["raed"]', 2, "did you mean read?"),
    ],
)
def test_a_broken_file_denies_all_and_names_file_line_and_cause(project, policy, text, line, cause, ending):
    path = policy(text.replace("\n", ending))
    decision = project.check(Call.read("README.md"), mode="bypass")
    assert (decision.verdict, decision.code) == ("deny", "invalid_policy")
    assert f"{path}:{line}: " in decision.reason
    assert cause in decision.reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"#" * 2**21, "1 MiB"),
        (b"a = " + b"[" * 100_000, "not valid TOML"),
        (b'use = ["gti"]', "git?"),
    ],
    ids=["utf-16", "large", "deep", "pack"],
)
def test_a_file_that_cannot_be_used_denies_all(project, policy, content, cause):
    path = policy(content)
    decision = project.check("ls")
    assert decision.code == "invalid_policy"
    assert str(path) in decision.reason
    assert cause in decision.reason


def test_an_empty_file_is_no_policy(project, policy):
    policy("\ufeff")
    assert project.verdict("ls") == "allow"


def test_an_unusable_allow_and_a_misspelt_tool_are_warned_of(project, policy):
    policy('allow = ["Bash(one)", "Bash(two"]\ndeny = ["WebFecth", "deploy"]')
    done = project.gatepost("check", "one")
    first, second = done.stderr.splitlines()
    assert done.returncode == 0
    assert "policy.toml:1: the allow rule Bash(two is skipped" in first
    assert "policy.toml:2: the deny rule WebFecth names a tool that is not known; did you mean WebFetch?" in second


def test_the_manual_has_every_setting_and_each_guards_default():
    manual = (Path(__file__).parents[2] / "docs/policy.md").read_text(encoding="utf-8")
    assert [key for key in SETTINGS if "." not in key and f"`{key}`" not in manual] == []
    assert [key for key, grade in GUARDS.items() if f"| `{key}` | {grade!s} |" not in manual] == []
