"""Programs that start another command in a way that roles cannot say."""

from gatepost.lowering.programs.arguments import Arguments
from gatepost.lowering.programs.findings import Findings
from gatepost.lowering.programs.roles import apply_role
from gatepost.lowering.programs.spec import Role
from gatepost.model.effects import Tag
from gatepost.model.words import Unknown, shown

_AGENT_MODES_WITHOUT_GUARDS = frozenset({"bypassPermissions", "danger-full-access", "never", "yolo", "auto-approve"})


def split_or_direct(arguments: Arguments, found: Findings) -> None:
    """Releases of rtk differ on whether these words go through a shell, so both readings count."""
    words = arguments.operands
    if len(words) > 1:
        found.start(words)
    if words:
        apply_role(Role.COMMAND_LINE, words, None, found)


def proxy(arguments: Arguments, found: Findings) -> None:
    """`rtk proxy` splits a lone word into a command."""
    apply_role(Role.COMMAND_LINE if len(arguments.operands) == 1 else Role.COMMAND, arguments.operands, None, found)


def recursive_grep(arguments: Arguments, found: Findings) -> None:
    found.start(("grep", "-r", *arguments.operands))


def after_dashes(arguments: Arguments, found: Findings) -> None:
    if arguments.before_dashes is not None:
        found.start(arguments.operands[arguments.before_dashes :])


def mise_exec(arguments: Arguments, found: Findings) -> None:
    for tool in arguments.operands[: arguments.before_dashes]:
        found.hazard(Tag.INSTALLS, shown(tool), "installs that tool if it is missing")
    after_dashes(arguments, found)


def parallel(arguments: Arguments, found: Findings) -> None:
    words = arguments.operands
    end = next((place for place, word in enumerate(words) if shown(word).startswith(":::")), len(words))
    found.opaque("builds commands from its input")
    if end == 1 and " " in shown(words[0]):
        found.start_script(words[0])
    elif end:
        found.start((*(word for word in words[:end] if word != "{}"), Unknown("its input", splits=True)))
    else:
        for script in words[1:]:
            found.start_script(script)


def send_keys(arguments: Arguments, found: Findings) -> None:
    typed = [word for word in arguments.operands if word not in ("Enter", "C-m")]
    if typed:
        apply_role(Role.COMMAND_LINE, typed, None, found)


def agent(arguments: Arguments, found: Findings) -> None:
    for given in arguments.options:
        for value in given.values:
            if shown(value).rpartition("=")[2].strip("\"'") in _AGENT_MODES_WITHOUT_GUARDS:
                found.hazard(Tag.PRIVILEGED, shown(value), "starts an agent that acts without asking")
