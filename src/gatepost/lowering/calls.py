"""Turns a call to any host's tool into its effects."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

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
        if not (isinstance(call.tool, str) and call.tool and isinstance(call.input, (dict, Mapping))):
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
        if kind == "shell":
            return self._shell_tool(inputs, view)
        from gatepost.lowering.file_tools import BY_KIND

        return BY_KIND[kind](inputs) if kind in BY_KIND else _other(kind, name, inputs)

    def _shell_tool(self, inputs: Inputs, view: View) -> list[Effect]:
        values = inputs.values
        given = [values[key] for key in self._arguments["command"] if key in values]
        folders = inputs.optional("folder")
        if len(given) != 1 or len(folders) > 1 or not isinstance(given[0], (str, list)):
            raise GatepostError(f"{excerpt(inputs.tool)} takes one `command`, as text. Call it again with one.")
        text = given[0] if isinstance(given[0], str) else _joined(inputs.texts(self._arguments["command"]))
        if "args" in values and (arguments := inputs.texts(["args"])):
            text += f" {_joined(arguments)}"
        listed = inputs.accesses(Action.LIST, folders) if folders else []
        effects: list[Effect] = []
        for cwd in [each.path or inputs.cwd for each in listed] if listed else [inputs.cwd]:
            effects += self._lower_script(text, cwd, view, self._catalog)
        if ("shell" in values and _names_other_shell(inputs)) or values.get("env"):
            effects.append(Opaque("runs with a shell or environment of the call's own choosing"))
        if not listed and inputs.cwd != view.project:
            listed = inputs.accesses(Action.LIST, [inputs.cwd])
        return [*effects, *listed]

    @cached_property
    def _lower_script(self) -> Callable[[str, str, View, Catalog], Sequence[Effect]]:
        """Imported for the first shell call, since other calls need none of it."""
        from gatepost.lowering.shell.walker import lower_script

        return lower_script

    def _declared(self, name: str, signature: Signature, inputs: Inputs, view: View) -> list[Effect]:
        """A declared tool is judged by what it does. Rules on its name can only restrict it."""
        from gatepost.lowering.file_tools import moved_away

        commands, urls = inputs.texts(signature.command), inputs.texts(signature.url)
        _refuse_too_many(commands + urls)
        effects: list[Effect] = [
            *inputs.accesses(Action.READ, inputs.texts(signature.read), Tree()),
            *inputs.accesses(Action.LIST, inputs.texts(signature.list)),
            *inputs.accesses(Action.WRITE, inputs.texts(signature.write), Tree() if signature.move else None),
            *inputs.accesses(Action.DELETE, inputs.texts(signature.delete), Tree()),
            *moved_away(inputs, inputs.texts(signature.move)),
            *(
                effect
                for command in commands
                for effect in self._lower_script(command, inputs.cwd, view, self._catalog)
            ),
            *_fetches(urls),
        ]
        service = Service.MCP if name.startswith("mcp__") else Service.OTHER
        return [Invoke(service, name, declared=bool(effects) or not any(signature)), *effects]


def _names_other_shell(inputs: Inputs) -> bool:
    return any(paths.base_name(shell) not in ("bash", "sh", "zsh") for shell in inputs.texts(["shell"]))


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
