from gatepost import Call
from tests.support.people import Person

LS, BUILD = Call.shell("ls"), Call.shell("npm run build")
POLICY = ".gatepost/policy.toml"


def verdicts(guard, *calls):
    return [guard.authorize(call).verdict for call in calls]


def test_a_yes_is_asked_for_once_and_stored(world):
    world.write(POLICY, 'allow = ["Bash(npm run build)"]')
    person = Person(True)
    assert verdicts(world.guard(prompt=person), BUILD, LS) + verdicts(world.guard(prompt=person), LS) == ["allow"] * 3
    [question] = person.questions
    assert (question.call, question.subject) == (None, str(world.project))
    assert "Bash(npm run build)" in question.reason


def test_a_no_is_asked_for_once_and_stored(world):
    person = Person(False)
    assert verdicts(world.guard(prompt=person), LS, LS) + verdicts(world.guard(prompt=person), LS) == ["deny"] * 3
    assert len(person.questions) == 1


def test_no_answer_stores_nothing(world):
    assert verdicts(world.guard(prompt=Person(None)), LS) == ["deny"]
    assert verdicts(world.guard(prompt=Person(True)), LS) == ["allow"]


def test_check_and_a_guard_that_vouches_ask_nothing(world):
    person = Person()
    assert world.guard(prompt=person).check(LS).code == "untrusted"
    assert verdicts(world.guard(prompt=person, trust=True), LS) == ["allow"]
    assert verdicts(world.guard(world.home, prompt=person), LS) == ["deny"]
    assert person.questions == []


def test_under_no_config_it_asks_only_if_the_folder_ships_something(world):
    world.user_policy('untrusted = "no-config"')
    person = Person(False)
    assert (verdicts(world.guard(prompt=person), LS), person.questions) == (["allow"], [])
    world.write(POLICY, 'allow = ["Bash(npm run build)"]')
    assert (verdicts(world.guard(prompt=person), LS), len(person.questions)) == (["allow"], 1)
    assert world.verdict(BUILD) == "ask"


def test_changed_content_is_asked_about_with_a_diff(trusted):
    trusted.write(POLICY, "allow = []\n")
    guard = trusted.trust().guard(prompt=(person := Person(True)))
    guard.authorize(LS)
    trusted.write(POLICY, 'allow = ["Bash(npm run build)"]\n')
    assert verdicts(guard, BUILD) == ["allow"]
    assert '+allow = ["Bash(npm run build)"]' in person.questions[0].reason


def test_a_no_to_a_change_leaves_the_folder_trusted_and_the_change_off(trusted):
    trusted.write(POLICY, 'allow = ["Bash(npm run build)"]\n')
    guard = trusted.guard(prompt=(person := Person(False)))
    assert verdicts(guard, LS, LS) == ["allow", "allow"]
    assert (guard.check(BUILD).verdict, len(person.questions)) == ("ask", 1)


def test_what_is_written_while_the_question_is_open_is_not_pinned(world):
    world.write(POLICY, "allow = []\n")
    world.guard(prompt=Person(lambda _: bool(world.write(POLICY, 'allow = ["Bash(npm run build)"]')))).authorize(LS)
    assert [world.verdict(call) for call in (LS, BUILD)] == ["allow", "ask"]


def test_revoking_acts_on_the_next_call(trusted):
    guard = trusted.guard(prompt=Person("session"))
    assert verdicts(guard, BUILD) == ["allow"]
    assert trusted.gatepost("untrust").returncode == 0
    assert verdicts(guard, BUILD, LS) == ["deny", "deny"]
