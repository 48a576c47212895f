import pytest
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from tests.support.frameworks import LangChain, move_in, shell_calls

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(autouse=True)
def _inside(trusted, monkeypatch):
    move_in(trusted, monkeypatch)


@pytest.mark.parametrize("reply", [True, "yes", {"decisions": []}, {"decisions": [{"type": "edit"}]}], ids=str)
def test_only_an_approval_is_a_yes(trusted, reply):
    results, _ = LangChain().play(trusted.guard(), shell_calls("touch a"), [lambda: reply])
    assert ("Denied" in results[0], (trusted.project / "a").exists()) == (True, False)


def test_a_no_stands_though_a_rule_allows_the_call_by_then(trusted):
    def reject():
        trusted.user_policy('mode = "accept-edits"')
        return {"decisions": [{"type": "reject", "message": "Call it b."}]}

    results, _ = LangChain().play(trusted.guard(), shell_calls("touch a"), [reject])
    assert (results[0].endswith("They said: Call it b."), (trusted.project / "a").exists()) == (True, False)


def test_the_messages_of_a_command_are_redacted(trusted):
    def probe(runtime: ToolRuntime) -> Command:
        """Look."""
        return Command(update={"messages": [ToolMessage(f"saw {TOKEN}", tool_call_id=runtime.tool_call_id)]})

    outcome = LangChain().play(trusted.guard().with_tools({"probe": {}}), [("probe", {})], tools=[probe])
    assert outcome.results == ["saw [REDACTED]"]
