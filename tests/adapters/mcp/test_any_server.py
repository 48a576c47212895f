"""The SDK's client and the proxy in front of a server that Gatepost knows nothing of."""

import sys
from pathlib import Path

import pytest
from mcp import MCPError

from tests.adapters.mcp.clients import Person, audit, connect, denial_of, text_of

pytestmark = pytest.mark.anyio
NOTES = [sys.executable, Path(__file__).with_name("notes_server.py")]
POLICY = """
allow = ["mcp__notes__variable", "mcp__notes__fail", "WebFetch(domain:example.com)"]
deny = ["Bash(git push:*)"]

[tools]
mcp__notes__run = { command = "script" }
mcp__notes__visit = { url = "address" }
"""


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_calls_and_resources_are_judged_in_each_protocol(trusted, mode, version):
    trusted.user_policy(POLICY)
    person = Person("cancel", "once", "local", "decline", "once")
    async with connect(trusted, NOTES, "--name", "notes", mode=mode, elicitation_callback=person) as client:
        assert client.protocol_version == version
        assert await text_of(client, "run", script="git status") == "run {'script': 'git status'}"
        assert "git push" in await denial_of(client, "run", script="true && git push")
        await text_of(client, "visit", address="https://example.com/a")
        readme = (trusted.project / "README.md").as_uri()
        assert (await client.read_resource(readme)).contents[0].text == f"at {readme}"
        for name in ("%2Eenv", ".env?raw", "notes.txt"):
            with pytest.raises(MCPError, match="Gatepost denied this"):
                await client.read_resource(f"{trusted.project.as_uri()}/{name}")
        assert not person.asked

        await denial_of(client, "peek")  # The server calls it read-only.
        for _ in ("once", "always", "not asked"):
            await text_of(client, "peek")
        assert "said no" in await denial_of(client, "visit", address="https://example.org/")
        assert (await client.read_resource("notes://today")).contents[0].text == "at notes://today"
    assert not person.answers
    assert "mcp__notes__peek" in (trusted.project / ".gatepost/policy.local.toml").read_text()
    assert [answer for tool, _, answer in audit(trusted) if tool.endswith("peek")] == [None, "once", "local", None]


async def test_one_yes_lasts_through_the_servers_own_question(trusted):
    person = Person("once", {"colour": "green"}, "decline")
    async with connect(trusted, NOTES, elicitation_callback=person) as client:
        assert await text_of(client, "paint") == "mixing green"
        await denial_of(client, "paint")
    assert [message.startswith("Gatepost") for message in person.asked] == [True, False, True]


async def test_keys_reach_the_server_only_by_name_and_never_come_back(trusted):
    trusted.user_policy(POLICY)
    environment = {"OPENAI_API_KEY": "first-value", "NOTES_TOKEN": "second-value", "NOTES_THEME": "dark"}
    options = ("--name", "notes", "--pass-env", "NOTES_TOKEN")
    progress = []

    async def note(done, total, message):
        progress.append(message)

    async with connect(trusted, NOTES, *options, environment=environment, mode="legacy") as client:
        values = [await text_of(client, "variable", name=name) for name in environment]
        assert values == ["unset", "[REDACTED]", "dark"]
        result = await client.call_tool("variable", {"name": "NOTES_TOKEN"}, progress_callback=note)
        assert result.structured_content == {"api_key": "[REDACTED]"}
        assert (await client.get_prompt("any")).messages[0].content.text == "Use [REDACTED]"
        with pytest.raises(MCPError, match=r"^Bad token \[REDACTED\]$"):
            await client.call_tool("fail")
        assert (await client.list_tools()).tools[0].input_schema["properties"]["password"]["default"] == "correct-horse"
    assert progress == ["[REDACTED]"]
