"""awk: recognises programs that only print, and gives up on the rest.

Whether a `/` opens a regular expression differs between awks, so no part of the text is ever skipped as a string or
comment while looking for a dangerous word. That can only find too much.
"""

import re

from gatepost.lowering.programs.arguments import Arguments, may_spill
from gatepost.lowering.programs.findings import Findings
from gatepost.model.effects import Action, Tag
from gatepost.model.words import Unknown

_LONGEST_PROGRAM = 10_000
_MOST_PRINTS = 100

_REACHES_OUT = r"system[\s\\]*\(|getline|ARGV|SYMTAB|extension\s*\(|@[\s\\]*(?:load|include|namespace|[\w:]+[\s\\]*\()"
_STRING = r'"(?:\\.|[^"\\\n])*"'
# A line break ends a statement only after a complete value.
_PRINT_TOKEN = rf"""{_STRING}|(?<=[\w")\]])[ \t]*\n|\|\||[()>|;}}/#"\\]"""
_LITERAL_TARGET = r'>?[ \t]*"([^"\\\n]+)"[ \t]*(?:[;}\n]|\Z)'


def describe(arguments: Arguments, found: Findings) -> None:
    operands, programs = list(arguments.operands), arguments.values("-e")
    if not arguments.has("-e", "-f") and operands:
        programs = [operands.pop(0)]
    found.accounted.update(programs)
    for program in programs:
        if isinstance(program, Unknown):
            _give_up("is only known when it runs", found)
        else:
            _read_program(program, found)
    for word in operands:
        text = word if isinstance(word, str) else word.prefix
        name, equals, _ = text.partition("=")
        is_assignment = equals and name.isascii() and name.isidentifier() and not may_spill(word)
        if text.startswith("/inet"):
            _give_up("reads from a network connection", found)
        elif word != "-" and not is_assignment:
            found.access(Action.READ, word)


def _give_up(reason: str, found: Findings) -> None:
    found.give_up(f"its program {reason}")
    found.opaque(f"runs an awk program that {reason}")


def _read_program(program: str, found: Findings) -> None:
    if len(program) > _LONGEST_PROGRAM or program.count("print") > _MOST_PRINTS:
        _give_up("is too long to check", found)
        return
    if "ENVIRON" in program:
        found.hazard(Tag.PRINTS_ENVIRONMENT, None, "can print environment variables, which may hold secrets")
    if "\\\n" in program or re.search(_REACHES_OUT, program):
        _give_up("may start programs or open other files", found)
    for keyword in re.finditer("print", program):
        if not _note_output(program, keyword.end(), found):
            _give_up("may send its output to a file or program", found)


def _note_output(program: str, start: int, found: Findings) -> bool:
    """Follows one print statement to its end. Returns whether its output is accounted for."""
    depth = 0
    for token in re.compile(_PRINT_TOKEN).finditer(program, start):
        text = token[0]
        if text in ("/", "#", '"', "\\"):
            return not re.compile(r">|(?<!\|)\|(?!\|)").search(program, token.end())
        if text in ("(", ")"):
            depth += 1 if text == "(" else -1
        elif text in (";", "}") or (text.endswith("\n") and depth <= 0):
            return True
        elif text == "|":
            return False
        elif text == ">" and depth <= 0:
            target = re.compile(_LITERAL_TARGET).match(program, token.end())
            if target:
                found.access(Action.WRITE, target[1])
            return target is not None
    return True
