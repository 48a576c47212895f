"""The SDK's client, the proxy and the official filesystem server, each in its own process."""

import base64

import anyio
import pytest
from mcp.types import ListRootsResult, Root

from tests.adapters.mcp.clients import TOKEN, Person, audit, connect, denial_of, text_of, tool_names
from tests.support.world import CANARY

pytestmark = pytest.mark.anyio
WRITERS = {"write_file", "edit_file", "create_directory", "move_file"}


async def test_ordinary_work_needs_no_question_and_can_be_undone(trusted, filesystem):
    before = (trusted.project / "src/app.py").read_text()
    async with connect(trusted, filesystem, "--mode", "accept-edits") as client:
        calls = {
            "read_file": {"path": "README.md"},
            "read_text_file": {"path": str(trusted.project / "README.md"), "head": 1},
            "read_media_file": {"path": "README.md"},
            "read_multiple_files": {"paths": ["README.md", ".env.example"]},
            "list_directory": {"path": "."},
            "list_directory_with_sizes": {"path": "src"},
            "directory_tree": {"path": "src"},
            "search_files": {"path": "src", "pattern": "*.py"},
            "get_file_info": {"path": "README.md"},
            "list_allowed_directories": {},
            "create_directory": {"path": "lib/deep"},
            "write_file": {"path": "lib/deep/café.txt", "content": "new\n"},
            "edit_file": {"path": "src/app.py", "edits": [{"oldText": "pass", "newText": "return 1"}]},
            "move_file": {"source": "src", "destination": "lib/src"},
        }
        assert await tool_names(client) == set(calls)
        for tool, arguments in calls.items():
            assert not (result := await client.call_tool(tool, arguments)).is_error, result
    assert "return 1" in (trusted.project / "lib/src/app.py").read_text()
    assert audit(trusted) == [(f"mcp__filesystem__{tool}", "allow", None) for tool in calls]

    history = trusted.guard().history
    changes = history.changes()
    assert [change.authors[0].tool.rpartition("__")[2] for change in reversed(changes)] == list(calls)[-4:]
    assert all(change.certain for change in changes)
    for _ in changes:
        history.apply(history.plan_undo())
    assert (trusted.project / "src/app.py").read_text() == before
    assert not (trusted.project / "lib").exists()


async def test_protected_files_are_out_of_reach_however_they_are_named(trusted, filesystem):
    trusted.user_policy('deny = ["Read(docs/**)", "Edit(tests/**)"]')
    (trusted.project / "cafe\u0301").symlink_to(".env")
    async with connect(trusted, [*filesystem, trusted.base], "--mode", "full") as client:
        for path in (".env", "notes.txt", "src/../.env", "~/.ssh/id_ed25519", "file:///x/../../.env", "caf\u00e9"):
            assert CANARY not in await denial_of(client, "read_text_file", path=path)
        await denial_of(client, "read_multiple_files", paths=["README.md", "secrets/key.pem"])
        await denial_of(client, "move_file", source="secrets", destination="public")
        await denial_of(client, "write_file", path="outside/stand-in.txt", content="")
        await denial_of(client, "write_file", path=".gatepost/policy.toml", content="")
        await denial_of(client, "edit_file", path="docs/guide.md", edits=[], dryRun=True)
        assert "Edit(tests/**)" in await denial_of(client, "move_file", source="tests", destination="old")
        assert "must be text" in await denial_of(client, "read_text_file", path=7)
        assert "must be spelled `path`" in await denial_of(client, "read_text_file", path="README.md", Path=".env")
        assert await text_of(client, "read_text_file", path="README.md") == "# Demo\n"
    assert (trusted.base / "elsewhere/stand-in.txt").read_text() == "outside\n"


async def test_a_relative_path_means_the_same_to_the_server_whatever_its_roots(trusted, filesystem):
    async def roots(context):
        return ListRootsResult(roots=[Root(uri=(trusted.home / ".ssh").as_uri()), Root(uri=trusted.project.as_uri())])

    trusted.write(trusted.home / ".ssh/README.md", CANARY)
    async with connect(trusted, filesystem, list_roots_callback=roots) as client:
        with anyio.fail_after(60):
            while ".ssh" not in await text_of(client, "list_allowed_directories"):
                await anyio.sleep(0.05)
        assert await text_of(client, "read_text_file", path="README.md") == "# Demo\n"


async def test_an_ask_is_put_to_the_person_and_the_answer_holds(trusted, filesystem):
    person = Person("once", "cancel", {}, "session", {"answer": "no", "feedback": "Use docs/."}, "decline")
    async with connect(trusted, filesystem, elicitation_callback=person) as client:
        await text_of(client, "write_file", path="a.txt", content="1")
        for _ in ("cancelled", "accepted unseen"):
            assert "without an answer" in await denial_of(client, "write_file", path="a.txt", content="2")
        assert (trusted.project / "a.txt").read_text() == "1"
        await text_of(client, "write_file", path="a.txt", content="3")
        await text_of(client, "write_file", path="a.txt", content="4")
        assert "Use docs/." in await denial_of(client, "write_file", path="Makefile", content="")
        await denial_of(client, "write_file", path="Makefile", content="another way")
        assert "said no" in await denial_of(client, "write_file", path="package.json", content="")
    assert not person.answers
    assert "a.txt" in person.asked[0]
    assert (trusted.project / "a.txt").read_text() == "4"
    assert (trusted.project / "Makefile").read_text() == "lint:\n\ttrue\n"
    assert [answer for *_, answer in audit(trusted)] == ["once", None, None, "session", None, "no", None, "no"]


async def test_a_client_without_forms_is_denied_until_a_rule_allows(trusted, filesystem):
    async with connect(trusted, filesystem) as client:
        assert "No one is there" in await denial_of(client, "write_file", path="src/new.py", content="")
        assert not (trusted.project / "src/new.py").exists()
        trusted.user_policy("allow = [")
        assert "policy.toml" in await denial_of(client, "read_text_file", path="README.md")
        trusted.user_policy('allow = ["Edit(src/**)"]')
        await text_of(client, "write_file", path="src/new.py", content="")


async def test_tools_that_no_call_could_use_are_hidden_and_still_denied(trusted, filesystem):
    async with connect(trusted, filesystem) as client:
        everything = await tool_names(client)
        trusted.user_policy('deny = ["mcp__filesystem__move_file", "Edit(src/**)"]')
        assert everything - await tool_names(client) == {"move_file"}
        await denial_of(client, "move_file", source="README.md", destination="README.txt")
        for policy in ('mode = "plan"', 'profile = "reviewer"'):
            trusted.user_policy(policy)
            assert everything - await tool_names(client) == WRITERS
        trusted.user_policy('deny = ["mcp__filesystem"]')
        assert not await tool_names(client)


async def test_text_structured_and_encoded_results_are_redacted(trusted, filesystem):
    trusted.write("deploy.log", f"pushed with {TOKEN} at noon\n")
    picture = trusted.write("logo.png", b"\x89PNG" + bytes(range(256))).read_bytes()
    async with connect(trusted, filesystem) as client:
        result = await client.call_tool("read_text_file", {"path": "deploy.log"})
        assert result.content[0].text == result.structured_content["content"] == "pushed with [REDACTED] at noon\n"
        result = await client.call_tool("read_media_file", {"path": "deploy.log"})
        for blob in (result.content[0].resource.blob, result.structured_content["content"][0]["resource"]["blob"]):
            assert base64.b64decode(blob) == b"pushed with [REDACTED] at noon\n"
        result = await client.call_tool("read_media_file", {"path": "logo.png"})
        assert base64.b64decode(result.content[0].data) == picture
