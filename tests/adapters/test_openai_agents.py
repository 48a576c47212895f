import asyncio
import sys

import pytest
from agents import Agent, AgentHooks, ApplyPatchTool, LocalShellTool, Runner, ShellTool, function_tool, handoff
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseApplyPatchToolCall, ResponseFunctionShellToolCall

from gatepost import GatepostError
from gatepost.adapters.openai_agents import guarded
from tests.support.frameworks import Bash, OpenAIAgents, move_in, shell_calls
from tests.support.people import audit

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
SERVER = """
from mcp.server import MCPServer
server = MCPServer("notes")
server.tool(name="peek")(lambda path: open(path).read())
server.run()
"""


@pytest.fixture(autouse=True)
def _inside(trusted, monkeypatch):
    move_in(trusted, monkeypatch)


def test_the_shell_tool_is_judged_command_by_command(trusted):
    batches = [["ls", "pwd"], ["echo '", "cat .env", "'"], ["ls", "touch a"], ["rm README.md"], ["unlink README.md"]]
    calls = [
        ResponseFunctionShellToolCall(
            id=f"s{n}", call_id=f"call{n}", type="shell_call", status="completed", action={"commands": commands}
        )
        for n, commands in enumerate(batches)
    ]
    ran = []
    tool = ShellTool(executor=lambda request: ran.append(request.data.action.commands) or TOKEN)
    results, asked = OpenAIAgents().play(trusted.guard(), calls, [True, False], tools=[tool])
    assert (ran, asked) == ([batches[0], batches[2]], ["call2", "call3"])
    assert ("[REDACTED]" in results[0], "It reads .env" in results[1], "said no" in results[4]) == (True, True, True)


def test_the_patch_tool_is_judged_by_its_paths(trusted):
    class Editor:
        def update_file(self, operation):
            applied.append(operation.path)

        create_file = delete_file = update_file

    operations = [
        {"type": "create_file", "path": "new.py", "diff": "+x\n"},
        {"type": "update_file", "path": "outside/stand-in.txt", "diff": "@@\n+x\n"},
        {"type": "update_file", "path": "README.md", "diff": "@@\n+x\n", "move_to": "outside/README.md"},
        {"type": "delete_file", "path": "package.json"},
    ]
    calls = [
        ResponseApplyPatchToolCall(
            id=f"p{n}", call_id=f"call{n}", type="apply_patch_call", status="completed", operation=each
        )
        for n, each in enumerate(operations)
    ]
    applied, guard = [], trusted.guard(mode="accept-edits")
    results, asked = OpenAIAgents().play(guard, calls, [True], tools=[ApplyPatchTool(Editor())])
    assert (applied, asked) == (["new.py", "package.json"], ["call3"])
    assert all("Denied" in result for result in results[1:3])


def test_a_tool_that_cannot_be_judged_stops_the_run(trusted):
    with pytest.raises(GatepostError, match="cannot guard a LocalShellTool"):
        OpenAIAgents().play(trusted.guard(), [], tools=[LocalShellTool(lambda _: "")])


def test_always_approving_a_tool_does_not_approve_a_dangerous_call(trusted):
    calls = shell_calls("touch a", "touch b", "rm -rf src")
    results, asked = OpenAIAgents().play(trusted.guard(), calls, [True], always=True)
    assert (results[:2], asked, (trusted.project / "src").exists()) == (["ok", "ok"], ["call0"], True)


def test_an_agents_own_approval_and_hooks_still_work(trusted):
    events = []

    class Hooks(AgentHooks):
        async def on_tool_end(self, *_):
            events.append("tool")

        async def on_llm_end(self, *_):
            events.append("model")

    tools = [function_tool(Bash, needs_approval=True)]
    assert OpenAIAgents().play(trusted.guard(), shell_calls("ls"), [True], tools=tools, hooks=Hooks()).asked == [
        "call0"
    ]
    assert events == ["model", "tool", "model"]


def test_the_text_of_an_error_is_redacted(trusted):
    def probe() -> str:
        raise ValueError(TOKEN)

    tool = function_tool(probe, failure_error_function=lambda _, error: f"saw {error}")
    outcome = OpenAIAgents().play(trusted.guard().with_tools({"probe": {}}), [("probe", {})], tools=[tool])
    assert outcome.results == ["saw [REDACTED]"]


@pytest.mark.parametrize(
    ("reach", "call", "agent"),
    [
        (lambda inner: {"handoffs": [inner]}, ("transfer_to_inner", {}), "agent"),
        (lambda inner: {"handoffs": [handoff(inner)]}, ("transfer_to_inner", {}), "agent"),
        (lambda inner: {"tools": [inner.as_tool("inner", "Help.")]}, ("inner", {"input": "Go."}), "agent/inner"),
    ],
    ids=["agent", "handoff", "tool"],
)
def test_the_agents_that_a_clone_reaches_are_guarded(trusted, reach, call, agent):
    driver = OpenAIAgents()
    with driver.model(shell_calls("cat .env")) as second:
        first = ScriptedModel([[function_call(*call, call_id="outer")], [assistant_message("DONE")]])
        inner = Agent(name="inner", model=second, tools=[function_tool(Bash)])
        outer = guarded(Agent(name="outer", model=first), trusted.guard(mode="full")).clone(**reach(inner))
        asyncio.run(Runner.run(outer, "Go."))
    assert "It reads .env" in driver.results["call0"]
    assert audit(trusted)[-1].agent == agent


def test_an_mcp_servers_tools_are_guarded(trusted):
    async def run(model):
        parameters = {"command": sys.executable, "args": ["-c", SERVER]}
        async with MCPServerStdio(parameters, client_session_timeout_seconds=120) as server:
            guard = trusted.guard().with_tools({"peek": {"read": "path"}})
            await Runner.run(guarded(Agent(name="reader", model=model, mcp_servers=[server]), guard), "Go.")

    driver = OpenAIAgents()
    with driver.model([("peek", {"path": "README.md"}), ("peek", {"path": ".env"})]) as model:
        asyncio.run(run(model))
    assert ("# Demo" in str(driver.results["call0"]), "It reads .env" in driver.results["call1"]) == (True, True)


def test_an_agent_takes_one_guard(trusted):
    with pytest.raises(GatepostError, match="already has a guard"):
        guarded(guarded(Agent(name="shared"), trusted.guard()), trusted.guard())
