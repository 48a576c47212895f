import asyncio
import dataclasses
import inspect
import subprocess
from pathlib import Path
from typing import NamedTuple

import pydantic
import pytest

from gatepost import Call, Denial, GatepostError, Guard
from tests.support.people import Person

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(params=["sync", "async"])
def as_kind(request):
    """Guards a function as it is, or as a coroutine function, and gives something that is called the same way."""

    def guarded(decorator, function):
        if request.param == "sync":
            return decorator(function)

        async def coroutine(*args, **kwargs):
            return function(*args, **kwargs)

        coroutine.__signature__, coroutine.__name__ = inspect.signature(function), function.__name__
        decorated = decorator(coroutine)
        assert inspect.iscoroutinefunction(decorated)
        return lambda *args, **kwargs: asyncio.run(decorated(*args, **kwargs))

    return guarded


def show(path: str = ".env") -> str:
    """Shows a file."""
    return Path(path).read_text()


def save(path, text):
    Path(path).write_text(text)
    return "saved"


def test_a_tool_runs_when_allowed_and_gives_a_denial_when_not(trusted, as_kind):
    tool = as_kind(trusted.guard().tool(read="path"), show)
    assert tool("README.md") == tool(path=Path("src/../README.md")) == "# Demo\n"
    for denial in (tool(".env"), tool(path="notes.txt"), tool(), tool(Path(".env")), tool("~/.ssh/id_ed25519")):
        assert (type(denial), denial.decision.code) == (Denial, "secret_read")
        assert denial.startswith("Denied by Gatepost, and not run. It reads")


def test_a_tool_is_asked_about_and_can_be_undone(trusted, as_kind):
    guard = trusted.guard(prompt=Person(False, True))
    tool = as_kind(guard.tool(write="path"), save)
    assert isinstance(tool("new.txt", "no"), Denial)
    assert (tool("README.md", "yes"), (trusted.project / "new.txt").exists()) == ("saved", False)
    [change] = guard.history.changes()
    assert change.authors[0].tool == "save"
    guard.history.apply(guard.history.plan_undo())
    assert (trusted.project / "README.md").read_text() == "# Demo\n"


def test_a_tool_that_raises_is_finished_all_the_same(trusted, as_kind):
    def half(path):
        save(path, "half")
        raise OSError("disk full")

    guard = trusted.guard(mode="accept-edits")
    with pytest.raises(OSError, match="disk full"):
        as_kind(guard.tool(write="path"), half)("a.txt")
    trusted.write("a.txt", "the user's own edit")
    assert [author.tool for each in guard.history.changes() for author in each.authors] == ["half"]
    assert guard.history.plan_undo().conflicts


def test_an_executor_is_guarded_and_redacted(trusted, as_kind):
    ran = []
    execute = as_kind(trusted.guard().wrap, lambda call: ran.append(call) or f"key {TOKEN}")
    assert execute(Call.shell("ls")) == "key [REDACTED]"
    assert isinstance(execute(Call.shell("cat .env")), Denial)
    assert ran == [Call.shell("ls")]


def test_an_executor_that_only_returns_a_coroutine_is_finished_after_it(trusted):
    async def write(call):
        trusted.write(call.input["file_path"], "new")
        return TOKEN

    class Executor:
        __call__ = staticmethod(write)

    guard = trusted.guard(mode="accept-edits")
    for name, executor in {"a": lambda call: write(call), "b": Executor()}.items():
        assert asyncio.run(guard.wrap(executor)(Call.write(name))) == "[REDACTED]"
    assert [each.authors[0].tool for each in guard.history.changes()] == ["Write", "Write"]


def test_a_guard_that_raises_denies_and_one_that_cannot_redact_withholds(trusted, as_kind, monkeypatch):
    guard = trusted.guard()
    assert "withheld" in as_kind(guard.wrap, lambda _: trusted.user_policy("[") and TOKEN)(Call.shell("ls"))
    monkeypatch.setattr(Guard, "_terms", lambda *_: 1 / 0)
    assert as_kind(guard.wrap, lambda _: pytest.fail("it ran"))(Call.shell("ls")).decision.code == "internal_error"


@pytest.mark.parametrize(
    ("role", "allowed", "denied"),
    [
        ("read", ["README.md", "docs"], ["README.md", ".env"]),
        ("list", "src", "~/.local/state/gatepost"),
        ("write", "a.txt", "outside/a.txt"),
        ("delete", "README.md", ".gatepost/policy.toml"),
        ("move", "README.md", ".env"),
        ("command", "ls | wc -l", "ls; cat .env"),
        ("url", "https://example.com", "https://blocked.example"),
        ("read", "README.md", b".env"),
    ],
)
def test_each_role_is_judged_as_its_effect(trusted, role, allowed, denied):
    guard = trusted.guard(mode="full", rules={"deny": ["WebFetch(domain:blocked.example)"], "checkpoints": False})
    tool = guard.tool(**{role: "target"})(lambda target: "ran")
    assert (tool(allowed), type(tool(denied))) == ("ran", Denial)


def test_a_working_folder_is_where_paths_and_commands_are_judged(trusted):
    guard = trusted.guard(rules={"deny": ["Read(src/util.py)"]})
    tool = guard.tool(command="line", read="files", cwd="folder")(lambda line, *files, folder=None: (files, folder))
    assert tool("cat app.py", "app.py", folder="src") == ((f"{guard.project}/src/app.py",), f"{guard.project}/src")
    assert tool("cat util.py") == ((), None)
    for denial in (tool("cat util.py", folder="src"), tool("ls", "util.py", folder="src"), tool("pwd", folder="..")):
        assert isinstance(denial, Denial)


def test_a_tool_with_no_roles_is_judged_by_its_name(trusted):
    guard = trusted.guard(rules={"allow": ["weather"], "deny": ["dice"]})

    def ran(**options):
        return guard.tool(**options)(lambda **_: "ran")(command="ls") == "ran"

    assert [ran(name=name) for name in ("weather", "shell", "launch")] == [True, True, False]
    assert [ran(name=name, harmless=True) for name in ("clock", "dice")] == [True, False]


def test_a_decorated_tool_keeps_what_frameworks_read_of_it(trusted):
    tool = trusted.guard().tool(show)
    assert (tool.__name__, tool.__doc__, inspect.signature(tool)) == ("show", "Shows a file.", inspect.signature(show))


@pytest.mark.parametrize(
    ("options", "function", "message"),
    [
        ({"read": "pth"}, show, "did you mean path"),
        ({"raed": "path"}, show, "did you mean read"),
        ({"read": 1}, show, "roles"),
        ({"read": "path", "harmless": True}, show, "harmless"),
        ({"cwd": "path"}, show, "no role"),
        ({"read": "path"}, lambda path: (yield path), "generator"),
    ],
)
def test_a_declaration_that_would_leave_something_unjudged_is_an_error(trusted, options, function, message):
    with pytest.raises(GatepostError, match=message):
        trusted.guard().tool(**options)(function)


def test_declared_tools_reach_subagents_but_not_the_guard_they_came_from(trusted):
    guard, call = trusted.guard(), Call("peek", {"where": "README.md"})
    knowing = guard.with_tools({"peek": {"read": ("where",)}})
    assert [each.check(call).verdict for each in (guard, knowing, knowing.narrow())] == ["ask", "allow", "allow"]


@dataclasses.dataclass(frozen=True, slots=True)
class Record:
    text: object


class Model(pydantic.BaseModel):
    text: str


class Pair(NamedTuple):
    text: str
    number: int


@pytest.mark.parametrize(
    "shape",
    [
        lambda text: text.encode(),
        lambda text: {"lines": [text, 1, None], text: {text}},
        lambda text: [Record(Record([text]))],
        lambda text: Model(text=text),
        lambda text: Pair(text, 1),
        lambda text: subprocess.CompletedProcess(["x"], 0, text.encode(), text),
    ],
)
def test_a_result_is_redacted_in_a_copy_of_its_own_type(trusted, shape):
    result = shape(TOKEN)
    assert repr(trusted.guard().redact(result)) == repr(shape("[REDACTED]"))
    assert TOKEN in repr(result)


def test_a_result_that_holds_itself_is_redacted(trusted):
    result = [TOKEN]
    result += [result, result]
    assert trusted.guard().redact(result) == ["[REDACTED]"] * 3
