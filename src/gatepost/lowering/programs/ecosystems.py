"""Lets one allow cover a development tool wherever the project installs it and whatever launches it."""

import re

from gatepost.lowering.command import Command
from gatepost.lowering.programs.arguments import Arguments
from gatepost.lowering.programs.findings import Findings
from gatepost.lowering.programs.spec import Ecosystem, Role
from gatepost.model import limits, paths
from gatepost.model.effects import Action, Nature, Opaque

_INSTALL_FOLDERS = {
    Ecosystem.PYTHON: r"(?:^|/)(?:\.?venv[\w.-]*|\.?env|\.[nt]ox/[^/]+)/(?:bin|Scripts)$",
    Ecosystem.NODE: r"(?:^|/)node_modules/\.bin$",
}
_BUILD_WRAPPERS = ("gradlew", "mvnw")


def note_tool(arguments: Arguments, found: Findings) -> None:
    """For a development tool, or a launcher of one."""
    _note_places(arguments, found)
    if arguments.spec.launches and (inner := _launched_command(arguments, found)):
        found.launched = inner, arguments.spec.launches


def is_installed_in_project(program: str, ecosystem: Ecosystem | None, found: Findings) -> bool:
    """The agent could have written such an executable, but no more easily than the tests that the real one runs."""
    if ecosystem is None or found.command.remote or found.command.cwd is None:
        return False
    folder = found.view.real(paths.parent(paths.join(found.command.cwd, program)))
    top = found.enter_work_tree(folder)
    if top is None or (inside := paths.relative(folder, top)) is None:
        return False
    if ecosystem in _INSTALL_FOLDERS:
        return re.search(_INSTALL_FOLDERS[ecosystem], inside) is not None
    return paths.base_name(program) in _BUILD_WRAPPERS


def _launched_command(arguments: Arguments, found: Findings) -> Command | None:
    """The command that a launcher starts, if starting it is all that the launcher does."""
    if len(found.nested) != 1 or not isinstance(command := found.nested[0], Command):
        return None
    if arguments.unlisted or found.note or found.hazards or any(isinstance(each, Opaque) for each in found.effects):
        return None
    own_options = (given for given in arguments.options if Role.COMMAND not in given.option.roles)
    return command if all(found.transparent.issuperset(given.places) for given in own_options) else None


def _note_places(arguments: Arguments, found: Findings) -> None:
    """A tool passes words on to plugins and scripts that no spec knows, so none may lead out of the roots unseen."""
    if found.nature is not Nature.UNKNOWN:
        return
    if found.cwd != found.command.cwd or not found.is_in_project(found.cwd):
        # It runs the code of whatever project it finds there.
        found.access(Action.LIST, ".")
    placed = {place for given in arguments.options for place in given.places}
    for place, word in enumerate(arguments.words[1:], 1):
        if place in placed or not isinstance(word, str) or word in found.accounted or len(word) > limits.PATH_LENGTH:
            continue
        path = word.partition("=")[2] or word
        if (paths.is_absolute(path) or ".." in path.split("/")) and path not in found.accounted:
            found.access(Action.LIST, path)
            found.accounted.discard(path)
