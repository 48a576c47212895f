from gatepost.cli.doctor_sandbox import sandbox_checks
from tests.support.checkers import checker_of
from tests.support.programs import require


def checks(world, policy, **variables):
    world.user_policy(policy)
    return sandbox_checks(checker_of(world, **variables).workspace)


def test_the_host_runner_works_and_holds_nothing(trusted):
    (works, _), (grade, note) = checks(trusted, "")
    assert (works, grade, "confines nothing" in note) == (True, None, True)


def test_a_working_runner_lists_only_the_rules_that_it_cannot_hold(trusted):
    require("bwrap")
    first, *notes = checks(trusted, 'runner = "bwrap"\ndeny = ["Read(secrets/**)", "Edit(*.lock)", "Bash(curl:*)"]')
    text = " ".join(note for grade, note in notes if grade is None)
    assert first[0] is True
    assert [rule in text for rule in ("Read(secrets/**)", "Edit(*.lock)", "Bash(curl:*)")] == [False, True, True]


def test_a_missing_runner_is_broken_and_says_how_to_mend_it(trusted):
    [(works, message)] = checks(trusted, 'runner = "bwrap"', PATH=str(trusted.base / "elsewhere"))
    assert (works, "apt install bubblewrap" in message) == (False, True)


def test_a_project_that_cannot_be_confined_is_broken(trusted):
    require("bwrap")
    works, message = checks(trusted, 'runner = "bwrap"\nroots = ["~"]')[-1]
    assert (works, "holds the home folder" in message) == (False, True)


def test_an_invalid_policy_is_left_to_its_own_check(trusted):
    assert [grade for grade, _ in checks(trusted, "runner = 1")] == [None]
