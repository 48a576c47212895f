"""Finds a program's spec and describes a command with it."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property

from gatepost.lowering import environment
from gatepost.lowering.command import Command, Description
from gatepost.lowering.programs import ecosystems, unmodelled
from gatepost.lowering.programs.arguments import Arguments, Guess, parse
from gatepost.lowering.programs.findings import Findings
from gatepost.lowering.programs.roles import apply_spec
from gatepost.lowering.programs.spec import ENDS_OPTIONS, Spec, Syntax
from gatepost.lowering.programs.tables import Table, build_spec, check_spec
from gatepost.model import limits, paths
from gatepost.model.effects import Nature, Run, Spelling
from gatepost.model.errors import GatepostError
from gatepost.model.lean import NamedTuple, cast
from gatepost.model.paths import program_name
from gatepost.model.text import excerpt
from gatepost.model.view import View
from gatepost.model.words import Unknown, Word, shown

SPECS_FOLDER = os.path.join(os.path.dirname(__file__), "specs")
ALIASES_FILE = os.path.join(os.path.dirname(__file__), "aliases.toml")
MOST_OPTIONS = 200
_MOST_LAUNCHERS = 3
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789._+-")


class SpecText(NamedTuple):
    """A spec that a user or a project wrote."""

    text: str
    source: str
    """Its path, for messages."""


def read_table(path: str) -> Table:
    with open(path, "rb") as file:
        return _parse_table(file.read().decode("utf-8-sig"), path)


def _parse_table(text: str, source: str) -> Table:
    import tomllib

    if len(text) > limits.POLICY_BYTES:
        raise GatepostError(f"{source} is larger than 1 MiB, the limit for a spec. Shorten it.")
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GatepostError(f"{source} is not valid TOML: {error}. Mend it or remove it.") from None


class Catalog:
    """The shipped specs and any extra ones. Each is read when a command first needs it."""

    def __init__(
        self,
        *,
        load_table: Callable[[str], Table] = read_table,
        extra: Mapping[str, SpecText | tuple[str, str]] | None = None,
    ) -> None:
        """Raises GatepostError if an extra spec has the name of a shipped one."""
        self._load_table = load_table
        self._specs: dict[str, Spec] = {}
        self._extra: dict[str, SpecText] = {}
        written = {name.lower(): SpecText(*spec) for name, spec in (extra or {}).items()}
        for name, (_, source) in written.items():
            if not _is_name(name):
                raise GatepostError(f"{source}: {excerpt(name)} is not a program's name. Rename the file.")
            if self._is_shipped(name) or self.spec(name):
                raise GatepostError(
                    f"{source}: Gatepost ships the spec of {name}, which cannot be replaced. Remove it."
                )
        self._extra = written

    def check(self) -> None:
        """Reads every extra spec in full. Raises GatepostError, naming the file and key, for the first fault."""
        for name in self._extra:
            if spec := self.spec(name):
                check_spec(spec)

    def spec(self, name: str) -> Spec | None:
        if name in self._specs:
            return self._specs[name]
        if not _is_name(name):
            return None
        if spec := self._load(name):
            self._specs[name] = spec
            return spec
        unversioned = name.rstrip("0123456789.")
        spec = self.spec(unversioned) if unversioned != name else None
        return spec if spec and spec.versioned else None

    def _load(self, name: str) -> Spec | None:
        if path := _shipped_path(name):
            return build_spec(name, self._load_table(path), path, shipped=True)
        if name in self._aliases:
            return self.spec(self._aliases[name])
        if name not in self._extra:
            return None
        table, source = _parse_table(*self._extra[name]), self._extra[name].source
        if "same_as" not in table:
            return build_spec(name, table, source, shipped=False)
        other = table["same_as"]
        if len(table) > 1 or not isinstance(other, str) or not self._is_shipped(other):
            raise GatepostError(f"{source}: same_as must be the only key, and must name a shipped spec.")
        return self.spec(other)

    def _is_shipped(self, name: str) -> bool:
        return _is_name(name) and (_shipped_path(name) is not None or name in self._aliases)

    @cached_property
    def _aliases(self) -> Mapping[str, str]:
        table = cast("Mapping[str, list[str]]", self._load_table(ALIASES_FILE))
        return {alias: name for name, aliases in table.items() for alias in aliases}

    def describe(self, command: Command, view: View) -> Description:
        """Never raises on the command. A faulty extra spec raises GatepostError when its program is used."""
        return self._describe(command, view, _MOST_LAUNCHERS)

    def _describe(self, command: Command, view: View, launchers: int) -> Description:
        found = Findings(command, view)
        program, spelling = command.words[0], None
        if isinstance(program, Unknown):
            found.give_up("its name is only known when it runs")
            found.opaque("runs a program whose name is only known when it runs")
        elif len(command.words) > limits.PATHS_PER_CALL:
            _stop_at_limit(f"{limits.PATHS_PER_CALL:,} words", found)
        elif spec := self.spec(program_name(program)):
            spelling = _read(spec, found)
            if found.launched and launchers:
                inner, families = found.launched
                tool = self.spec(program_name(shown(inner.words[0])))
                if tool and tool.ecosystem in families:
                    found.plain = self._describe(inner, view, launchers - 1).run.plain
        else:
            found.at_least(Nature.UNKNOWN)
        if found.nature in (Nature.UNKNOWN, Nature.INLINE) and not (spelling and _is_gatepost(program)):
            unmodelled.note_governing(command.words, found)
        return _finish(found, spelling)


def _is_name(name: str) -> bool:
    return 0 < len(name) < 100 and name[0] not in ".-" and _NAME_CHARACTERS.issuperset(name)


def _shipped_path(name: str) -> str | None:
    path = f"{SPECS_FOLDER}/{name}.toml"
    return path if os.path.isfile(path) else None


def _stop_at_limit(limit: str, found: Findings) -> None:
    found.give_up(f"it has more than {limit}")
    found.opaque(f"has more than {limit}, the limit for one command", over_limit=True)
    found.accounted.update(found.command.words)


def _is_gatepost(program: Word) -> bool:
    return program_name(shown(program)) == "gatepost"


def _read(spec: Spec, found: Findings) -> Spelling:
    words = found.command.words
    arguments = parse(spec, words)
    found.ecosystem = spec.ecosystem
    if len(words) == len(arguments.specs) + 1 and words[-1] in arguments.spec.alone:
        return _spelling(arguments, found)
    if len(arguments.options) > MOST_OPTIONS:
        _stop_at_limit(f"{MOST_OPTIONS} options", found)
        return _spelling(arguments, found)
    apply_spec(arguments, found)
    if guess := _second_guess(arguments):
        other = parse(spec, words, guess)
        goes_further = len(other.specs) > len(arguments.specs) or len(other.options) > len(arguments.options)
        if goes_further or other.operands not in ((), arguments.operands):
            found.cwd, found.tree = found.command.cwd, None
            transparent, found.transparent = found.transparent, set()
            apply_spec(other, found)
            found.transparent = transparent
            arguments = other if len(other.specs) > len(arguments.specs) else arguments
    if spec.ecosystem or arguments.spec.launches:
        ecosystems.note_places(arguments, found)
    if arguments.spec.launches and (inner := ecosystems.launched_command(arguments, found)):
        found.launched = inner, arguments.spec.launches
    spelling = _spelling(arguments, found)
    if found.nature is Nature.WRAPPER and not found.nested:
        found.nature = Nature.MODELLED
    unmodelled.note_uninstalling(spelling.verbs, arguments.operands, found)
    return spelling


def _second_guess(arguments: Arguments) -> Guess | None:
    """Another way in which the program could read its words. Both readings then count."""
    spec = arguments.spec
    if arguments.unlisted and (spec.subcommands or any(place.role in ENDS_OPTIONS for place in spec.operands)):
        return Guess.UNLISTED_TAKES_A_VALUE
    if spec.syntax is Syntax.EITHER and arguments.has_late_option:
        return Guess.OPTIONS_COME_FIRST
    return None


def _spelling(arguments: Arguments, found: Findings) -> Spelling:
    verbs: tuple[Word, ...] = tuple(spec.name for spec in arguments.specs[1:])
    operands = arguments.operands
    if arguments.spec.subcommands and operands and not arguments.spec.operands:
        verbs, operands = (*verbs, operands[0]), operands[1:]
    values = (*operands, *(value for given in arguments.options for value in given.values))
    return Spelling(verbs, arguments.flags.union(arguments.unlisted, found.flags), values, found.open_ended)


def _finish(found: Findings, spelling: Spelling | None) -> Description:
    command = found.command
    plain_program = _note_identity(found, spelling)
    if found.nature in (Nature.UNKNOWN, Nature.INLINE):
        unmodelled.note_arguments(command.words[1:], found)
        if found.cwd != command.cwd:
            # An option moved the folder, and the program may read any of its words from either one.
            found.cwd, found.accounted = command.cwd, set()
            unmodelled.note_arguments(() if found.nested else command.words[1:], found)
    unsafe_variables = _note_variables(found)
    plain = (
        plain_program,
        *(word for place, word in enumerate(command.words) if place and place not in found.transparent),
    )
    run = Run(
        words=command.words,
        span=command.span,
        nature=found.nature,
        hazards=tuple(dict.fromkeys(found.hazards)),
        spelling=spelling,
        plain=found.plain if found.plain and "/" not in shown(plain_program) else plain,
        assignments=command.assignments,
        unsafe_variables=unsafe_variables,
        wrapped_in=command.wrapped_in,
        carried=command.carried,
        note=found.note,
        folder=found.cwd,
    )
    return Description(
        run,
        tuple(effect._replace(by=run) for effect in dict.fromkeys(found.effects)),
        tuple(dict.fromkeys(found.nested)),
        tuple(found.rearranges),
        found.prints_plain_word and found.nature is Nature.MODELLED,
    )


def _note_identity(found: Findings, spelling: Spelling | None) -> Word:
    """The program as an allow may name it. A spec only vouches for an executable that the agent cannot have written."""
    command = found.command
    program = command.words[0]
    if isinstance(program, Unknown) or (spelling is None and "/" not in program):
        return program
    if "/" in program if command.remote else found.view.is_replaceable(program, command.cwd):
        if spelling:
            found.give_up(f"{excerpt(program)} could have been replaced")
        if "/" not in program or not ecosystems.is_installed_in_project(program, found.ecosystem, found):
            return program
    return paths.base_name(program)


def _note_variables(found: Findings) -> frozenset[str]:
    unsafe: set[str] = set()
    for name, value in found.command.assignments:
        if environment.is_harmless(name, value, found.command.cwd, found.view):
            continue
        unsafe.add(name)
        if environment.steers(name):
            found.opaque(f"sets {name}, which can make it run other code", f"{name}={shown(value)}")
        if found.nature in (Nature.MODELLED, Nature.CHANGES):
            found.give_up(f"the variable {name} may change what it does")
    return frozenset(unsafe)
