"""Expands words in one state, and lowers the commands inside them."""

import re
from itertools import combinations

from gatepost.lowering.command import Feed
from gatepost.lowering.shell.arithmetic import NOT_A_NUMBER, NUMERIC_PARAMETERS, calculate, exact_value
from gatepost.lowering.shell.braces import UnclearBracesError, expand_braces
from gatepost.lowering.shell.fields import Exposure, Piece, concatenate, split_and_glob
from gatepost.lowering.shell.globs import expand_glob
from gatepost.lowering.shell.scope import Scope
from gatepost.lowering.shell.state import State, Variable, gather, inherited
from gatepost.lowering.shell.syntax import Arithmetic, Parameter, Part, Parts, Substitution, Text, Token, Unread
from gatepost.model.effects import Span
from gatepost.model.words import Unknown, Word, shown

PIPE_PREFIX = "/dev/fd/"
_DOUBTFUL_WORDS = 4
_HOME = Parameter("HOME", True, "~")


class Expander:
    """Expands the words of one command."""

    __slots__ = ("_unwritten", "scope", "secrets", "span", "state")

    def __init__(self, state: State, scope: Scope, span: Span) -> None:
        self.state = state
        """Arithmetic may change it."""
        self.scope = scope
        self.span = span
        self.secrets: frozenset[str] = frozenset()
        """The secret-looking variables whose values have gone into the words so far."""
        self._unwritten: dict[Word, tuple[str, list[Word]]] = {}
        """For each match that may not exist, its glob and all of that glob's matches."""

    def may_abort(self) -> None:
        """An error here would make bash drop the rest of the line."""
        if self.scope.aborts is not None:
            self.scope.aborts[:] = gather([*self.scope.aborts, self.state])

    def readings(self, words: list[Word]) -> list[tuple[Word, ...]]:
        """The words, and the words without those that may not be there. Without one, the others change their roles."""
        doubtful = [
            place
            for place, word in enumerate(words)
            if (_may_vanish(word) if isinstance(word, Unknown) else word in self._unwritten)
        ]
        if not doubtful:
            return [tuple(words)]
        if len(doubtful) > _DOUBTFUL_WORDS:
            return [
                tuple(words),
                tuple(
                    Unknown(shown(word), splits=True) if place == doubtful[0] else word
                    for place, word in enumerate(words)
                ),
            ]
        self.scope.ledger.may_repeat = True
        self.scope.ledger.budget.spend(len(words) << len(doubtful))
        subsets = (subset for size in range(len(doubtful) + 1) for subset in combinations(doubtful, size))
        return [self._without(words, subset) for subset in subsets]

    def _without(self, words: list[Word], places: tuple[int, ...]) -> tuple[Word, ...]:
        gone = {words[place] for place in places}
        kept = []
        for place, word in enumerate(words):
            if place not in places:
                kept.append(word)
            elif word in self._unwritten:
                glob, matches = self._unwritten[word]
                kept += [glob] if word == matches[0] and gone.issuperset(matches) else []
        return tuple(kept)

    def refuse(self, why: str) -> None:
        self.scope.ledger.refuse(why, self.span)

    def words(self, tokens: tuple[Token, ...]) -> list[Word]:
        words: list[Word] = []
        for token in tokens:
            if token.literal is None:
                words += self._fields(token)
            else:
                words.append(token.literal)
        return words

    def single(self, token: Token, is_assignment: bool = False) -> Word:
        """A word that is neither split nor globbed."""
        if token.literal is not None:
            return token.literal
        return self._joined(_with_tildes(token.parts, is_assignment), token.source)

    def calculate(self, expression: list[Word], may_initialise: bool = False) -> None:
        self.scope.ledger.budget.spend(len(self.state.variables) // 8, 32 * sum(map(_length, expression)))
        if after := calculate(expression, self.state, may_initialise):
            self.state = after
        else:
            self.refuse(NOT_A_NUMBER)

    def values(self, parts: Parts) -> list[Word]:
        return [piece.value for piece in self._pieces(parts)]

    def variable(self, name: str) -> Variable:
        if known := self.state.variables.get(name):
            return known
        if name.isdigit():
            arguments = self.state.variables.get("@") or inherited("@")
            value = _element(arguments, int(name[:9]) - 1) if name != "0" else Unknown("$0")
            return Variable(value, secrets=arguments.secrets)
        if name in NUMERIC_PARAMETERS or name == "!":
            return Variable(Unknown(f"${name}", splits=name == "!", plain=True))
        view = self.scope.ledger.view
        given = {"HOME": view.home, "PWD": self.state.cwd, "TMPDIR": view.environment.get("TMPDIR")}.get(name)
        return Variable(given) if given and not self.scope.remote else inherited(name)

    def _joined(self, parts: Parts, source: str) -> Word:
        return concatenate(self.values(parts), source)

    def _fields(self, token: Token) -> list[Word]:
        budget = self.scope.ledger.budget
        try:
            alternatives = expand_braces(token.parts, budget) if "{" in token.source else [token.parts]
        except UnclearBracesError:
            self.refuse("has braces whose expansion is not clear; quote them")
            self._pieces(token.parts)
            return [Unknown(token.source, splits=True)]
        if len(alternatives) > 1 and self.scope.portable:
            self.refuse("gives braces to a shell that may not expand them")
        words: list[Word] = []
        for parts in alternatives:
            if "~" in token.source:
                parts = _with_tildes(parts, False, len(alternatives) > 1)
            words += split_and_glob(self._pieces(parts), token.source, self._glob, budget)
        budget.spend(len(words))
        return words

    def _glob(self, pattern: str, text: str, prefix: str) -> list[Word]:
        words, unwritten = expand_glob(pattern, text, prefix, self.state.cwd, self.scope, self.span)
        self._unwritten |= dict.fromkeys(unwritten, (text, words))
        return words

    def _pieces(self, parts: Parts) -> list[Piece]:
        pieces: list[Piece] = []
        for part in parts:
            if isinstance(part, Parameter) and part.operator == ":":
                self.may_abort()
            if isinstance(part, Text):
                pieces.append(Piece(part.text, Exposure.QUOTED if part.quoted else Exposure.BARE))
            elif isinstance(part, Unread):
                pieces.append(Piece(Unknown(part.source), Exposure.QUOTED))
            elif isinstance(part, Parameter) and not part.length and {part.name, part.subscript} & {"@", "*"}:
                pieces += self._elements(part)
            else:
                pieces.append(Piece(self._value(part), Exposure.QUOTED if part.quoted else Exposure.EXPANDED))
        self.scope.ledger.budget.spend(len(pieces), sum(_length(piece.value) for piece in pieces))
        return pieces

    def _value(self, part: Parameter | Substitution | Arithmetic) -> Word:
        if isinstance(part, Parameter):
            return self._parameter(part)
        if isinstance(part, Substitution):
            return self._substitution(part)
        expression = self.values(part.expression)
        if exact := exact_value(expression, self.state):
            return exact
        self.calculate(expression)
        self.may_abort()
        return Unknown(part.source, plain=True)

    def _substitution(self, part: Substitution) -> Word:
        scope = self.scope.in_subshell()
        if part.source[0] == ">":
            scope = scope._replace(stdin=Feed.PIPE)
        start = scope.ledger.mark()
        output = scope.walk(part.body, (self.state,), scope).output
        if part.process:
            scope.ledger.note_background(start)
            return Unknown(part.source, PIPE_PREFIX, plain=True)
        return output.rstrip("\n") if isinstance(output, str) else output or Unknown(part.source)

    def _elements(self, part: Parameter) -> list[Piece]:
        variable = self.variable("@" if part.name == "*" else part.name)
        self._note_secrets(variable)
        self._argument(part)
        if not variable.items or part.operator or "*" in (part.name, part.subscript):
            one_word = part.quoted and "*" in (part.name, part.subscript)
            return [Piece(Unknown(part.source), Exposure.QUOTED if one_word else Exposure.EXPANDED)]
        pieces = []
        for item in variable.items:
            pieces += [
                Piece(" ", Exposure.BOUNDARY),
                Piece(item, Exposure.QUOTED if part.quoted else Exposure.EXPANDED),
            ]
        return pieces[1:]

    def _parameter(self, part: Parameter) -> Word:
        variable = self.variable(part.name)
        value = variable.value
        if part.subscript.isdigit() and part.name != "PIPESTATUS":
            value = _element(variable, int(part.subscript))
        elif part.subscript and part.name == "PIPESTATUS":
            value = Unknown(part.source, splits=True, plain=True)
        argument = self._argument(part) if part.argument else ""
        if part.length:
            return Unknown(part.source, plain=True)
        if not part.operator.endswith("+"):
            self._note_secrets(variable)
        return _operated(value, part, argument) if part.operator else value

    def _argument(self, part: Parameter) -> Word:
        outer, self.secrets = self.secrets, frozenset()
        argument = self._joined(part.argument, part.source)
        if self.secrets and part.operator.endswith("?"):
            self.refuse("puts a secret-looking variable in an error message")
        self.secrets |= outer
        return argument

    def _note_secrets(self, variable: Variable) -> None:
        self.secrets |= variable.secrets
        if variable.secrets and self.state.traces:
            self.refuse("expands a secret-looking variable while set -x prints every command")


def _may_vanish(word: Unknown) -> bool:
    return word.splits and word.plain and not word.prefix


def _length(word: Word) -> int:
    return len(word if isinstance(word, str) else word.prefix)


def _element(array: Variable, index: int) -> Word:
    return array.items[index] if array.items and index < len(array.items) else Unknown("$@")


def _operated(value: Word, part: Parameter, argument: Word) -> Word:
    """The value of `${name<operator><argument>}` in its everyday forms."""
    operator = part.operator.lstrip(":")
    if isinstance(value, str) and value and operator in ("-", "?"):
        return value
    if isinstance(value, Unknown) or isinstance(argument, Unknown) or not frozenset('"~').isdisjoint(part.source):
        return Unknown(part.source)
    if part.operator == ":-" or (value and operator == "+"):
        return argument
    trimmed = _trimmed(value, operator, argument) if operator[:1] in ("#", "%") else None
    return Unknown(part.source) if trimmed is None else trimmed


def _trimmed(value: str, operator: str, pattern: str) -> str | None:
    """Removes a literal ending or beginning, or everything from or up to a literal text."""
    if operator[0] == "%":
        trimmed = _trimmed(value[::-1], "#" * len(operator), pattern[::-1])
        return trimmed and trimmed[::-1]
    literal = pattern.removeprefix("*")
    if not literal or not frozenset("*?[]\\()").isdisjoint(literal):
        return None
    if literal == pattern:
        return value.removeprefix(literal)
    found = value.find(literal) if operator == "#" else value.rfind(literal)
    return value if found < 0 else value[found + len(literal) :]


def _with_tildes(parts: Parts, is_assignment: bool, from_braces: bool = False) -> Parts:
    """Bash expands `~` at the start of a word, and after `=` and `:` in one that looks like an assignment."""
    first = parts[0] if parts else None
    name = re.match(r"(?a)[A-Za-z_]\w*(\+?=|\[)", first.text) if isinstance(first, Text) and not first.quoted else None
    expanded: list[Part] = []
    for index, part in enumerate(parts):
        if not isinstance(part, Text) or part.quoted or "~" not in part.text:
            expanded.append(part)
            continue
        places = ["^"] * (index == 0) + ["(?<=:)"] * bool(is_assignment or name) + ["(?<==)"] * bool(name)
        pieces = re.split(f"(?:{'|'.join(places) or '(?!)'})(~[^/:]*)", part.text, maxsplit=64)
        for place, piece in enumerate(pieces):
            if place % 2 == 0 and place < 128:
                expanded += [Text(piece, False)] if piece else []
                continue
            following = "".join(pieces[place + 1 : place + 2])[:1] or ("" if index == len(parts) - 1 else "?")
            ends = following in ("", "/") or (following == ":" and is_assignment)
            is_value = name and not is_assignment and not from_braces and place == 1 and pieces[0] == name[0]
            is_home = piece == "~" and ends and (not name or (is_value and index == 0 and name[1] != "["))
            expanded.append(_HOME if is_home else Parameter("~", False, piece))
    return tuple(expanded)
