"""Docker and Podman."""

from gatepost.lowering.programs.arguments import Arguments
from gatepost.lowering.programs.findings import Findings
from gatepost.model import paths
from gatepost.model.effects import Action, Tag
from gatepost.model.words import Word, shown


def run(arguments: Arguments, found: Findings) -> None:
    """A container can do anything with what is mounted into it."""
    for given in arguments.given("-v", "--mount"):
        for mount in given.values:
            _note_mount(mount, given.word, found)
    for given in arguments.given("--pid", "--ipc", "--userns", "--network", "--uts"):
        if any(not isinstance(value, str) or value == "host" for value in given.values):
            found.hazard(Tag.PRIVILEGED, given.word, "shares a namespace of this machine with a container")
    for program in arguments.values("--entrypoint"):
        found.start((program, *arguments.operands[1:]))


def short_form(arguments: Arguments, found: Findings) -> None:
    """`docker container run` is `docker run`."""
    verb = "build" if arguments.verb == "bake" else arguments.verb
    found.start((arguments.words[0], verb, *arguments.operands))


def copy(arguments: Arguments, found: Findings) -> None:
    for action, word in zip((Action.READ, Action.WRITE), arguments.operands, strict=False):
        if word != "-" and ":" not in shown(word).partition("/")[0]:
            found.access(action, word)


def _note_mount(mount: Word, option: str, found: Findings) -> None:
    text = shown(mount)
    fields = dict(field.partition("=")[::2] for field in text.split(","))
    source = fields.get("source") or fields.get("src") or text.partition(":")[0]
    if isinstance(mount, str) and not source.startswith(("/", ".", "~")):
        return
    path = found.path(source) if isinstance(mount, str) else None
    view = found.view
    if path is None or not any(paths.is_inside(view.real(path), view.real(root)) for root in (view.project, "/tmp")):
        found.hazard(Tag.PRIVILEGED, option, "gives a container files from outside the project")
    else:
        found.access(Action.READ, source)
