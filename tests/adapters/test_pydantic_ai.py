import pytest
from pydantic_ai import ModelRetry, ToolApproved, ToolDenied, ToolFailed, ToolReturn

from tests.support.frameworks import PydanticAI, move_in, shell_calls

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(autouse=True)
def _inside(trusted, monkeypatch):
    move_in(trusted, monkeypatch)


@pytest.mark.parametrize("kind", [ModelRetry, ToolFailed, ToolReturn])
def test_every_way_back_to_the_model_is_redacted(trusted, kind):
    def probe() -> ToolReturn:
        if isinstance(outcome := kind(f"saw {TOKEN}"), Exception):
            raise outcome
        return outcome

    outcome = PydanticAI().play(trusted.guard().with_tools({"probe": {}}), [("probe", {})], tools=[probe])
    assert outcome.results == ["saw [REDACTED]"]


def test_arguments_changed_in_the_approval_are_judged_again(trusted):
    answers = [ToolApproved(override_args={"command": command}) for command in ("cat .env", "echo b > b")]
    results, _ = PydanticAI().play(trusted.guard(), shell_calls("touch a", "touch a"), answers)
    assert ("It reads .env" in results[0], (trusted.project / "b").exists()) == (True, True)


def test_the_message_of_a_denial_is_the_feedback(trusted):
    results, _ = PydanticAI().play(trusted.guard(), shell_calls("touch a"), [ToolDenied("Call it b.")])
    assert results[0].endswith("They said: Call it b.")
