"""The SDK's own client, connected to `gatepost mcp`, and a person who answers its forms."""

import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from gatepost.store.audit import AuditLog

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def connect(world, server, *options, environment=None, **client_options):
    proxy = StdioServerParameters(
        command=sys.executable,
        args=["-m", "gatepost", "mcp", *options, "--", *map(str, server)],
        env=world.environment | (environment or {}),
        cwd=world.project,
    )
    return Client(proxy, read_timeout_seconds=90, cache=None, **client_options)


class Person:
    """Gives these answers in turn: a choice, a form's content, `decline` or `cancel`."""

    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def __call__(self, context, params):
        self.asked.append(params.message)
        answer = self.answers.pop(0)
        if answer in ("decline", "cancel"):
            return ElicitResult(action=answer)
        return ElicitResult(action="accept", content={"answer": answer} if isinstance(answer, str) else answer)


async def text_of(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.content[0].text


async def denial_of(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result
    assert result.content[0].text.startswith("Gatepost denied this. "), result
    return result.content[0].text


async def tool_names(client):
    return {tool.name for tool in (await client.list_tools()).tools}


def audit(world):
    return [(entry.tool, entry.verdict, entry.answer) for entry in AuditLog(str(world.state)).entries()]
