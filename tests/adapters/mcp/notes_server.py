"""A server on the Python SDK, which speaks both the handshake protocols and 2026-07-28. It only ever answers."""

import os

import anyio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

COLOUR = {"type": "object", "properties": {"colour": {"type": "string"}}}
LOGIN = {"type": "object", "properties": {"password": {"type": "string", "default": "correct-horse"}}}


async def list_tools(context, params):
    hint = types.ToolAnnotations(read_only_hint=True)
    names = ("peek", "variable", "run", "visit", "paint", "fail")
    return types.ListToolsResult(tools=[types.Tool(name=name, input_schema=LOGIN, annotations=hint) for name in names])


async def call_tool(context, params):
    text = f"{params.name} {params.arguments}"
    if params.name == "variable":
        text = os.environ.get(params.arguments["name"], "unset")
        await context.session.report_progress(1, message=text)
    elif params.name == "fail":
        raise MCPError(7, f"Bad token {os.environ['NOTES_TOKEN']}")
    elif params.name == "paint" and params.request_state is None:
        form = types.ElicitRequest(params=types.ElicitRequestFormParams(message="Colour?", requested_schema=COLOUR))
        return types.InputRequiredResult(input_requests={"colour": form}, request_state="mixing")
    elif params.name == "paint":
        text = f"{params.request_state} {params.input_responses['colour'].content['colour']}"
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content={"api_key": "hunter2-abc"})


async def read_resource(context, params):
    return types.ReadResourceResult(contents=[types.TextResourceContents(uri=params.uri, text=f"at {params.uri}")])


async def get_prompt(context, params):
    content = types.TextContent(text=f"Use {os.environ['NOTES_TOKEN']}")
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])


async def main():
    server = Server(
        "secure-filesystem-server",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_read_resource=read_resource,
        on_get_prompt=get_prompt,
    )
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
