"""Other ways to write the same command: quoted differently, with its options respelled, or inside a wrapper."""

import shlex
import tomllib
from pathlib import Path

from gatepost.lowering.programs.arguments import parse
from gatepost.lowering.programs.catalog import SPECS_FOLDER
from gatepost.lowering.programs.spec import Role, Syntax
from tests.support.descriptions import CATALOG

DATA = tomllib.loads(Path(__file__).with_name("disguises.toml").read_text())


def every_level():
    """Each shipped program and subcommand, with the words that lead to it."""
    for file in sorted(Path(SPECS_FOLDER).glob("*.toml")):
        yield from _levels(CATALOG.spec(file.stem), (file.stem,))


def _levels(spec, words):
    yield spec, words
    for build in dict.fromkeys(spec.subcommands.values()):
        yield from _levels(build(), (*words, build().name))


def requoted(words, random):
    return random.choice((" ", "  ", "\t", " \\\n ")).join(_requoted(word, random) for word in words)


def _requoted(word, random):
    cut = random.randint(0, len(word))
    return _quoted(word[:cut], random) + _quoted(word[cut:], random)


def _quoted(text, random):
    return random.choice(
        (
            shlex.quote(text),
            "'" + text.replace("'", "'\\''") + "'",
            '"' + "".join(f"\\{char}" if char in '"$`\\' else char for char in text) + '"',
            "".join(f"\\{char}" for char in text) or "''",
            "$'" + "".join(f"\\x{ord(char):02x}" for char in text) + "'",
        )
    )


def respelled(words, random):
    """Each option that stands alone takes any form that its spec accepts, and the program may get its folder."""
    words, arguments = list(words), (spec := CATALOG.spec(words[0])) and parse(spec, tuple(words))
    for given in reversed(arguments.options if arguments else ()):
        option = given.option
        # A transparent entry may list several options that have only that in common.
        if given.word in option.spellings and not option.transparent and Role.COMMAND not in option.roles:
            words[given.places.start : given.places.stop] = random.choice(list(_forms(given, arguments.spec)))
    return [random.choice(("", "", "/usr/bin/", "/bin/../bin/")) + words[0], *words[1:]]


def _forms(given, spec):
    for name in given.option.spellings:
        shorter = name[:-1]
        is_clear = len(shorter) > 3 and [each for each in spec.options if each.startswith(shorter)] == [name]
        for form in (name, shorter) if name.startswith("--") and spec.abbreviates and is_clear else (name,):
            yield (form, *given.values)
            if len(given.values) == 1 and given.values[0]:
                yield (form + ("=" if len(form) > 2 or spec.syntax is Syntax.SINGLE_DASH else "") + given.values[0],)


def inside(wrapper, line):
    return wrapper.replace("TEXT", shlex.quote(line)) if "TEXT" in wrapper else wrapper.replace("WORDS", line)


def wrapped(line, random):
    """A simple command inside a wrapping program, inside some shell syntax."""
    return inside(random.choice(DATA["syntax"]), inside(random.choice(DATA["wrappers"]), line))
