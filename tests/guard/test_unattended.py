import json
import time

import pytest

from gatepost import Call, GatepostError
from tests.support.people import Person, audit

BUILD, LS = Call.shell("npm run build"), Call.shell("ls")


@pytest.fixture
def later(monkeypatch):
    now = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now() + seconds)


@pytest.mark.parametrize(
    "options", [{"unattended": True}, {"mode": "fail-closed"}, {"environment": {"GATEPOST_MODE": "typo"}}], ids=str
)
def test_it_never_waits_or_grants_and_logs_the_rule_that_would_allow(trusted, options):
    guard = trusted.guard(prompt=(person := Person("user")), **options)
    assert [guard.authorize(call).verdict for call in (BUILD, LS)] == ["deny", "allow"]
    assert guard.authorize(BUILD, answer="user").verdict == "deny"
    assert (person.questions, guard.question(BUILD), trusted.verdict(BUILD)) == ([], None, "ask")
    assert (audit(trusted)[0].unattended, audit(trusted)[0].grants) == (True, ("Bash(npm run build)",))


def test_the_report_lists_what_was_denied_with_its_rule(trusted):
    trusted.guard(unattended=True).authorize(BUILD)
    assert "Bash(npm run build)" in trusted.gatepost("report").stdout


def test_it_trusts_nothing_for_good(world):
    assert world.guard(unattended=True, prompt=Person(True)).authorize(LS).code == "untrusted"
    assert world.guard(unattended=True, trust=True).authorize(LS).verdict == "allow"
    assert world.check(LS).code == "untrusted"


def test_the_top_modes_need_the_operators_word(trusted):
    trusted.user_policy('mode = "bypass"')
    assert [trusted.verdict(call, unattended=True) for call in (BUILD, Call.write("a"))] == ["deny", "allow"]
    assert trusted.verdict(BUILD, unattended=True, mode="full") == "allow"


def test_injected_rules_let_it_run_with_no_prompt(world):
    rules = {"allow": ["Bash(npm run build)"]}
    file = world.write(world.base / "rules.json", json.dumps(rules))
    variables = [{"GATEPOST_RULES_FILE": str(file)}, {"GATEPOST_RULES_JSON": json.dumps(rules)}]
    for way in [{"rules": rules}, {"rules": file}, *({"environment": each} for each in variables)]:
        assert world.guard(unattended=True, trust=True, **way).authorize(BUILD).verdict == "allow", way


@pytest.mark.parametrize("session", [None, "shared"])
def test_it_has_an_hour_which_no_message_renews(trusted, later, session):
    guard, attended = trusted.guard(unattended=True, session=session), trusted.guard()
    guard.check(LS)
    later(3500)
    guard.user_message("again")
    assert guard.check(LS).verdict == "allow"
    later(3700)
    assert "time limit" in guard.narrow().authorize(LS).reason
    assert [each.check(LS).verdict for each in (guard, attended)] == ["deny", "allow"]


@pytest.mark.parametrize(("unattended", "after_a_message"), [(True, "deny"), (False, "allow")])
def test_past_the_money_limit_all_is_denied(trusted, unattended, after_a_message):
    guard = trusted.guard(unattended=unattended, mode="bypass", rules={"max_cost": 1})
    guard.spend(0.75)
    assert guard.check(LS).verdict == "allow"
    guard.narrow().spend(0.5)
    calls = [LS, Call.read("README.md"), Call.fetch("https://example.com"), Call("WebSearch", {}), Call("Agent", {})]
    assert all("$1.25, past its limit of $1.00" in guard.authorize(call).reason for call in calls)
    guard.user_message("more")
    assert guard.check(LS).verdict == after_a_message


@pytest.mark.parametrize("cost", [-1, float("nan"), None, "3"])
def test_a_cost_that_makes_no_sense_is_an_error(trusted, cost):
    with pytest.raises(GatepostError, match="zero or more"):
        trusted.guard().spend(cost)
