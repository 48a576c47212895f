import os
from pathlib import Path

import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def filesystem(trusted):
    """The command of the official filesystem server, serving the project."""
    folder = Path(os.environ.get("GATEPOST_MCP_SERVER", "/nowhere"), "bin")
    if not (folder / "mcp-server-filesystem").exists():
        missing = "mcp-server-filesystem is not installed: run .ci/mcp-server DIR, and set GATEPOST_MCP_SERVER=DIR"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    trusted.environment["PATH"] += f"{os.pathsep}{folder.resolve()}"
    return ["mcp-server-filesystem", str(trusted.project)]
