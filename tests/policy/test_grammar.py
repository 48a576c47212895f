from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatepost import Call
from gatepost.model.resolved import HOME, TOP
from gatepost.policy.command_patterns import parse_command, quote
from gatepost.policy.globs import Glob
from gatepost.policy.grammar import parse_rule
from gatepost.policy.path_rules import Anchors, literal_pattern, parse_path
from tests.support.verdicts import groups, misses

ANCHORS = Anchors("/work/app", "/home/user")
ON_WINDOWS = Anchors("C:/work/app", "C:/Users/user")


@pytest.mark.parametrize("group", groups(Path(__file__).with_name("rules.toml")))
def test_the_table(project, group):
    assert not (missed := misses(group, project)), missed


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("rm -rf", "Tool or Tool"),
        (".env", r"write Read\(.env\)"),
        ("*.pem", r"write Read\(\*.pem\)"),
        ("Bash(rm", "closing parenthesis"),
        ("Bash()", "write Bash alone"),
        ("Bash(:*)", "write Bash alone"),
        ("Bash(echo 'a)", "never closed"),
        ("Bash(done)", "shell syntax"),
        ("Bsh(rm:*)", "did you mean Bash"),
        ("WebSearch(a)", "write WebSearch alone"),
        ("mcp__a__b(c)", "takes no specifier"),
        ("Read(!a)", "negated"),
        ("Read(*.{pem,key})", "one rule for each"),
        ("Read([a)", "never closed"),
        ("Read($PWD/a)", "not expanded"),
        ("WebFetch(https://example.com)", "host alone"),
        ("WebFetch(domain:example.com:80)", "host alone"),
    ],
)
def test_a_rule_that_cannot_mean_what_was_intended_is_refused(rule, cause):
    with pytest.raises(ValueError, match=cause):
        parse_rule(rule, ANCHORS)


def test_a_rules_reason_reaches_the_agent(project):
    rule = {"rule": "Bash(npm publish:*)", "reason": "Releases go through CI."}
    for verdict in ("ask", "deny"):
        decision = project.check("npm publish", rules={verdict: [rule], "guards": {"dangerous": "allow"}})
        assert decision.verdict == verdict
        assert "Releases go through CI." in decision.reason


def test_a_rules_reason_is_given_even_where_a_guard_stops_the_call_too(project):
    rules = {"ask": [{"rule": "Bash(git push:*)", "reason": "Pushes start a deployment."}]}
    assert "Pushes start a deployment." in project.check("git push", rules=rules).reason


def test_a_message_names_the_effect_the_rule_and_its_place(trusted):
    trusted.write(".gatepost/policy.toml", '# Ours\n\ndeny = [\n  "Read(docs/**)",\n]\n')
    reason = trusted.check(Call.read("docs/guide.md")).reason
    assert reason.startswith("It reads docs/guide.md, denied by Read(docs/**) in .gatepost/policy.toml:4.")


@pytest.mark.parametrize(
    ("text", "anchor", "names"),
    [
        ("C:\\Data\\*.db", TOP, ("C:", "Data", "*.db")),
        ("D:/keys", TOP, ("D:", "keys")),
        ("~\\notes\\a", HOME, ("notes", "a")),
        ("..\\other", TOP, ("C:", "work", "other")),
    ],
)
def test_windows_paths_in_rules(text, anchor, names):
    assert parse_path(text, ON_WINDOWS)[:2] == (anchor, names)


@given(st.text("ab *?[]{},!\\#", min_size=1), st.text("ab *?[]{},!\\#", min_size=1))
def test_a_literal_pattern_means_just_that_path(name, other):
    ((_, pattern),) = parse_rule(f"Read({literal_pattern('/' + name)})", ANCHORS)
    (glob,) = map(Glob, pattern.names)
    assert glob.matches(name)
    assert glob.matches(other) == (other == name)


@given(st.lists(st.text("ab *'\"\\;$=:~\n", max_size=6), max_size=4))
def test_quoted_words_are_read_back_as_they_were(words):
    words = ["tool", *(word for word in words if word != "~")]
    pattern = parse_command(" ".join(map(quote, words)), "/home/user")
    assert [word.literal for word in pattern.words] == words


@given(st.sampled_from(["Read", "Bash", "WebFetch", "*", "Agent"]), st.text("ab/.*?[]!\\~$:=-'\" |é\0{,", max_size=12))
def test_any_text_is_a_rule_or_a_value_error(tool, specifier):
    try:
        patterns = parse_rule(f"{tool}({specifier})", ANCHORS)
    except ValueError as error:
        patterns = [str(error)]
    assert all(patterns)
