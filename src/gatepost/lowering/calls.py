"""Turns a call to any host's tool into its effects."""

import re
from collections.abc import Callable, Mapping, Sequence

from gatepost.lowering import file_tools
from gatepost.lowering.inputs import Inputs
from gatepost.lowering.programs.catalog import Catalog
from gatepost.model import paths
from gatepost.model.call import Call
from gatepost.model.effects import Action, Effect, Invoke, Opaque, Script, Service
from gatepost.model.errors import GatepostError
from gatepost.model.lean import Any
from gatepost.model.signature import Signature
from gatepost.model.text import excerpt
from gatepost.model.trees import Tree
from gatepost.model.view import View

_FILE_TOOLS: Mapping[str, Callable[[Inputs], Sequence[Effect]]] = {
    "read": file_tools.read,
    "read_globs": file_tools.read_globs,
    "write": file_tools.write,
    "edit": file_tools.edit,
    "edit_tree": file_tools.edit_tree,
    "delete": file_tools.delete,
    "move": file_tools.move,
    "copy": file_tools.copy,
    "list": file_tools.list_folder,
    "glob": file_tools.glob,
    "ripgrep": file_tools.ripgrep,
    "grep": file_tools.grep,
    "patch": file_tools.patch,
}
_URL_IN_PROSE = r"(?i)(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{0,20}://\S+"
_MOST_AT_ONCE = 100


class Lowering:
    def __init__(self, tools: Mapping[str, Any], catalog: Catalog, signatures: Mapping[str, Signature]) -> None:
        """`tools` is the table in tools.toml."""
        self._kinds = {name.lower(): kind for kind, names in tools["tools"].items() for name in names}
        self._arguments = tools["arguments"]
        self._catalog = catalog
        self._signatures = signatures

    def lower(self, call: Call, view: View, signature: Signature | None = None) -> Sequence[Effect]:
        """Raises GatepostError for a malformed call."""
        if not (isinstance(call.tool, str) and call.tool and isinstance(call.input, Mapping)):
            raise GatepostError("A call needs `tool`, a name, and `input`, an object of arguments.")
        inputs = Inputs(call, view.project, view, self._arguments)
        if call.cwd is not None:
            if not isinstance(call.cwd, str):
                raise GatepostError("`cwd` must be a path.")
            inputs.cwd = inputs.absolute(call.cwd)
        name = _mcp_name(call.tool) or call.tool
        if signature := self._signatures.get(name) or signature:
            return self._declared(name, signature, inputs, view)
        kind = self._kinds.get(name.lower(), "")
        if kind in _FILE_TOOLS:
            return _FILE_TOOLS[kind](inputs)
        return self._shell_tool(inputs, view) if kind == "shell" else _other(kind, name, inputs)

    def _shell_tool(self, inputs: Inputs, view: View) -> list[Effect]:
        given = [inputs.values[key] for key in self._arguments["command"] if key in inputs.values]
        folders = inputs.optional("folder")
        if len(given) != 1 or len(folders) > 1 or not isinstance(given[0], str | list):
            raise GatepostError(f"{excerpt(inputs.tool)} takes one `command`, as text. Call it again with one.")
        text = given[0] if isinstance(given[0], str) else _joined(inputs.texts(self._arguments["command"]))
        if arguments := inputs.texts(["args"]):
            text += f" {_joined(arguments)}"
        effects = [each for cwd in _working_folders(inputs, folders) for each in self._script(text, cwd, view)]
        shells = {paths.base_name(shell) for shell in inputs.texts(["shell"])}
        if inputs.values.get("env") or not shells <= {"bash", "sh", "zsh"}:
            effects.append(Opaque("runs with a shell or environment of the call's own choosing"))
        if folders or inputs.cwd != view.project:
            effects += inputs.accesses(Action.LIST, folders or [inputs.cwd])
        return effects

    def _script(self, text: str, cwd: str, view: View) -> Sequence[Effect]:
        from gatepost.lowering.shell.walker import lower_script

        return lower_script(text, cwd, view, self._catalog)

    def _declared(self, name: str, signature: Signature, inputs: Inputs, view: View) -> list[Effect]:
        """A declared tool is judged by what it does. Rules on its name can only restrict it."""
        commands, urls = inputs.texts(signature.command), inputs.texts(signature.url)
        _refuse_too_many(commands + urls)
        effects: list[Effect] = [
            *inputs.accesses(Action.READ, inputs.texts(signature.read), Tree()),
            *inputs.accesses(Action.LIST, inputs.texts(signature.list)),
            *inputs.accesses(Action.WRITE, inputs.texts(signature.write), Tree() if signature.move else None),
            *inputs.accesses(Action.DELETE, inputs.texts(signature.delete), Tree()),
            *file_tools.moved_away(inputs, inputs.texts(signature.move)),
            *(effect for command in commands for effect in self._script(command, inputs.cwd, view)),
            *_fetches(urls),
        ]
        service = Service.MCP if name.startswith("mcp__") else Service.OTHER
        return [Invoke(service, name, declared=bool(effects) or not any(signature)), *effects]


def _working_folders(inputs: Inputs, folders: list[str]) -> list[str]:
    return [each.path or inputs.cwd for each in inputs.accesses(Action.LIST, folders)] or [inputs.cwd]


def _joined(words: list[str]) -> str:
    import shlex

    return shlex.join(words)


def _mcp_name(tool: str) -> str | None:
    """Claude Code's spelling, from Vibe's `mcp_server.tool` and Gemini CLI's `mcp_server_tool` too."""
    if not tool.startswith("mcp_") or tool.startswith("mcp__"):
        return None
    server, _, name = tool[4:].partition("." if "." in tool else "_")
    return f"mcp__{server}__{name}"


def _other(kind: str, name: str, inputs: Inputs) -> list[Effect]:
    match kind:
        case "bookkeeping":
            return []
        case "foreign_shell":
            unread = Opaque(f"sends text to {name}, which Gatepost cannot read")
            return [Script("", False), Invoke(Service.OTHER, name, declared=True), unread]
        case "fetch":
            return _fetches(_urls(inputs))
        case "search":
            return [Invoke(Service.SEARCH, "WebSearch")]
        case "subagent":
            return [Invoke(Service.SUBAGENT, "Agent", "".join(inputs.optional("subject")[:1]))]
        case "host":
            return [Invoke(Service.HOST, name, "".join(inputs.optional("subject")[:1]))]
    return [Invoke(Service.MCP if name.startswith("mcp__") else Service.OTHER, name)]


def _urls(inputs: Inputs) -> list[str]:
    """Gemini CLI's fetch takes prose, and fetches every URL in it."""
    urls = inputs.texts(["url", "urls"])
    if not urls or inputs.tool == "web_fetch":
        found = (url for text in inputs.texts(["prompt"]) for url in re.findall(_URL_IN_PROSE, text))
        urls += [url.rstrip(".,;:!?)\"'>") for url in found]
    if not urls:
        raise GatepostError(
            f"{excerpt(inputs.tool)} was given no URL. Call it again with one that starts with https://."
        )
    _refuse_too_many(urls)
    return urls


def _refuse_too_many(values: list[str]) -> None:
    if len(values) > _MOST_AT_ONCE:
        raise GatepostError(f"The call is over the limit of {_MOST_AT_ONCE} URLs and commands. Split it.")


def _fetches(urls: list[str]) -> list[Effect]:
    from gatepost.lowering.urls import fetch_connection

    return [fetch_connection(url) for url in urls]
