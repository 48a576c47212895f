"""Reads the commands of a strict subset of bash. Each method is one rule of the grammar; all else is refused."""

import re

from gatepost.lowering.shell import syntax
from gatepost.lowering.shell.budget import Budget, OverLimitError, deeper
from gatepost.lowering.shell.scanner import UnreadableError
from gatepost.lowering.shell.simple_reader import SimpleReader
from gatepost.lowering.shell.syntax import NOTHING, Enclosed, Manner, Node, Parameter, Sequence, Token
from gatepost.model.effects import Opaque, Span
from gatepost.model.lean import NamedTuple

_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]"
_CLOSERS = frozenset({"then", "elif", "else", "fi", "do", "done", "esac", "}"})
_RESERVED = _CLOSERS | {"if", "while", "until", "for", "case", "{", "[[", "]]", "!", "in"}
_RESERVED |= {"time", "function", "select", "coproc"}
_MAYBE_RESERVED = re.compile(r"(?:[a-z]{2,8}|[{}!]|\[\[|\]\])(?=[ \t\n;&|()]|[<>](?!\()|\\\n[ \t]|\Z)")
_REGULAR_EXPRESSION = (
    r"""(?:[^ \t\n'"$`\\<>;&]|\\[^\n()]|\$(?![({['"\\])|'[^'()]*'|"(?:[^"$`\\()]|\$[\w"](?<!"))*+")++"""
)
_ALL_ARGUMENTS = Token('"$@"', None, (Parameter("@", True, "$@"),))


class Reading(NamedTuple):
    tree: Node
    """After a failure, the commands that were found before it."""
    refusals: tuple[Opaque, ...]
    compound: bool


def read(text: str, budget: Budget, depth: int = 0, span: Span | None = None, portable: bool = False) -> Reading:
    """With `span`, every command is given that one. `portable` says that the shell may be a plain POSIX one."""
    reader = _Reader(text, budget, depth, span, portable)
    if not text.replace("\n", "").isprintable() and re.search(_CONTROL_CHARACTER, text):
        reader.refusals[""] = Opaque("has a control character, such as a carriage return", span or (0, len(text)))
    lines: list[list[Node]] = []
    try:
        reader.script(lines)
    except (UnreadableError, OverLimitError) as error:
        rest = span or (min(reader.at, len(text) - 1), len(text))
        reader.refusals[str(error)] = Opaque(str(error), rest, over_limit=isinstance(error, OverLimitError))
        lines.append([*reader.unfinished])
    compound = reader.compound or sum(map(len, lines)) > 1
    return Reading(_tree(lines), tuple(reader.refusals.values()), compound)


def _tree(lines: list[list[Node]]) -> Node:
    return _sequence(lines[0]) if len(lines) == 1 else syntax.Lines(tuple(map(_sequence, lines)))


def _sequence(items: list[Node]) -> Node:
    return items[0] if len(items) == 1 else Sequence(tuple(items))


class _Reader(SimpleReader):
    def script(self, lines: list[list[Node]]) -> None:
        ended = True
        while ended:
            self.skip_blanks()
            starts_line = not lines or self.text.startswith("\n", self.at)
            if not self._has_command():
                break
            if starts_line:
                lines.append([])
            ended = self._list_item(lines[-1])
            self.unfinished.clear()
        if self.at < len(self.text):
            raise self.unexpected()
        if self.pending:
            raise UnreadableError("has a here-document with no body")

    def parenthesized_commands(self) -> Node:
        start = self.at
        outer = (self.pending, self.in_substitution, self.after_here_document)
        self.pending, self.in_substitution, self.after_here_document = [], True, False
        body = self._list(may_be_empty=True)
        if self.pending or (outer[0] and self.text.find("\n", start, self.at) >= 0):
            raise UnreadableError("has a here-document that crosses the edge of a substitution")
        self.pending, self.in_substitution, self.after_here_document = outer
        self._expect(")")
        return body

    def backticked_commands(self, text: str, start: int) -> Node:
        lines: list[list[Node]] = []
        reader = self.inner(text, start)
        try:
            reader.script(lines)
        except UnreadableError as error:
            self.refuse(str(error), start)
            lines.append([*reader.unfinished])
        return _tree(lines)

    def _reserved(self) -> str:
        found = _MAYBE_RESERVED.match(self.text, self.at)
        return found[0] if found and found[0] in _RESERVED else ""

    def _take_reserved(self, word: str) -> bool:
        if self._reserved() != word:
            return False
        self.at += len(word)
        self.skip_blanks()
        return True

    def _expect(self, word: str) -> None:
        if not (self.take(word) if word in "()" else self._take_reserved(word)):
            raise self.unexpected()

    def _has_command(self) -> bool:
        if self.at == len(self.text):
            return False
        self.skip_lines()
        return self.text[self.at : self.at + 1] not in ");" and self._reserved() not in _CLOSERS

    def _list(self, may_be_empty: bool = False) -> Node:
        self.depth = deeper(self.depth)
        items: list[Node] = []
        while self._has_command() and self._list_item(items):
            pass
        if not items and not may_be_empty:
            raise self.unexpected()
        self.depth -= 1
        return _sequence(items)

    def _list_item(self, items: list[Node]) -> bool:
        """Adds one item, and says whether a separator follows it."""
        node = self._chain()
        if self.take("&"):
            self.compound = True
            items.append(Enclosed(node, Manner.BACKGROUND))
            return True
        items.append(node)
        return not self.text.startswith((";;", ";&"), self.at) and (
            self.take(";") or self.text.startswith("\n", self.at)
        )

    def _chain(self) -> Node:
        first = self._pipeline()
        rest = []
        while (operator := self.text[self.at : self.at + 2]) in ("&&", "||"):
            self.at += 2
            self.compound = True
            self.skip_lines()
            rest.append((operator == "&&", self._pipeline()))
        return syntax.Chain(first, tuple(rest)) if rest else first

    def _pipeline(self) -> Node:
        negated = False
        while (reserved := self._reserved()) in ("!", "time"):
            self.budget.spend(1)
            self._take_reserved(reserved)
            negated ^= reserved == "!"
            if reserved == "time":
                self.refuse_if_portable("time")
                self.take_match(r"-p[ \t]+")
            # `time --` depends on the version of bash, and `!(` on whether extended globs are on.
            if self.text.startswith("-", self.at) or self.text[self.at - 1] == "!":
                raise self.unexpected()
        stages = [self._command(reserved)]
        while not self.text.startswith("||", self.at) and (self.take("|&") or self.take("|")):
            self.compound = True
            self.skip_lines()
            # After a pipe, `time` is the program of that name.
            stages.append(self._command("" if self._reserved() == "time" else self._reserved()))
        node = stages[0] if len(stages) == 1 else syntax.Pipeline(tuple(stages))
        return Enclosed(node, Manner.NEGATED) if negated else node

    def _command(self, reserved: str) -> Node:
        start = self.at
        if self.after_here_document:
            self.refuse("has a command after a here-document inside $( )", start)
        if reserved or self.text.startswith("(", start):
            self.budget.spend(1)
            self.compound = True
            body = self._compound(reserved)
            redirections = self.redirections()
            return syntax.Redirected(body, redirections, self.span_from(start)) if redirections else body
        simple = self.simple_command()
        if self.text.startswith("(", self.at) and len(simple.words) == 1 and self.take_match(r"\([ \t]*\)"):
            self.unfinished.pop()
            return self._function_body(start)
        return simple

    def _compound(self, reserved: str) -> Node:
        start = self.at
        if self.take("(("):
            self.refuse_if_portable("(( ))")
            return syntax.Calculation(self.arithmetic(), self.span_from(start))
        if self.take("("):
            body = self._list()
            self._expect(")")
            return Enclosed(body, Manner.SUBSHELL)
        rules = {
            "{": self._group,
            "if": self._if,
            "while": self._while,
            "until": self._while,
            "for": self._for,
            "case": self._case,
            "[[": self._conditional,
            "function": self._function,
        }
        if reserved not in rules:
            raise self.unexpected()
        self._take_reserved(reserved)
        return rules[reserved](start)

    def _list_until(self, closer: str) -> Node:
        body = self._list()
        self._expect(closer)
        return body

    def _group(self, start: int) -> Node:
        return self._list_until("}")

    def _function(self, start: int) -> Node:
        self.word()
        self.take_match(r"[ \t]*\([ \t]*\)")
        return self._function_body(start)

    def _function_body(self, start: int) -> Node:
        self.refuse("defines a function", start)
        self.skip_lines()
        self.depth = deeper(self.depth)
        body = self._command(self._reserved())
        self.depth -= 1
        return Enclosed(body, Manner.SUBSHELL)

    def _if(self, start: int) -> Node:
        branches = [(self._list_until("then"), self._list())]
        while self._take_reserved("elif"):
            branches.append((self._list_until("then"), self._list()))
        otherwise = self._list() if self._take_reserved("else") else NOTHING
        self._expect("fi")
        return syntax.If(tuple(branches), otherwise)

    def _while(self, start: int) -> Node:
        condition = self._list_until("do")
        if self.text.startswith("until", start):
            condition = Enclosed(condition, Manner.NEGATED)
        return syntax.While(condition, self._list_until("done"))

    def _for(self, start: int) -> Node:
        if self.take("(("):
            clauses = [self.arithmetic(closer) for closer in (";", ";", "))")]
            first, condition, step = (syntax.Calculation(clause, self.span_from(start)) for clause in clauses)
            # The step joins the condition, as one that may or may not run, so that `continue` reaches it too.
            check = Sequence((syntax.If(((NOTHING, step),), NOTHING), condition))
            return Sequence((first, syntax.While(check, self._loop_body())))
        if not (name := self.take_match(r"(?a)[A-Za-z_]\w*(?=[ \t\n;])")):
            raise self.unexpected()
        self.skip_lines()
        items = self.words_until(";\n") if self._take_reserved("in") else (_ALL_ARGUMENTS,)
        span = self.span_from(start)
        commands_left = self.budget.commands
        body = self._loop_body()
        return syntax.For(name[0], items, body, commands_left - self.budget.commands, span)

    def _loop_body(self) -> Node:
        self.skip_blanks()
        self.take(";")
        self.skip_lines()
        self._expect("do")
        return self._list_until("done")

    def _case(self, start: int) -> Node:
        subject = self.word()
        span = self.span_from(start)
        self.skip_lines()
        self._expect("in")
        self.skip_lines()
        arms = []
        while not self._take_reserved("esac"):
            arms.append((self._case_patterns(), self._list(may_be_empty=True)))
            if not self.take(";;") and self._reserved() != "esac":
                raise self.unexpected()
            self.skip_lines()
        return syntax.Case(subject, tuple(arms), span)

    def _case_patterns(self) -> tuple[Token, ...]:
        self.take("(")
        patterns: list[Token] = []
        while not patterns or self.take("|"):
            self.skip_blanks()
            if self._reserved() == "esac":
                raise self.unexpected()
            patterns.append(self.word())
            self.skip_blanks()
        self._expect(")")
        return tuple(patterns)

    def _conditional(self, start: int) -> Node:
        self.refuse_if_portable("[[ ]]")
        self.budget.spend_command()
        words: list[Token] = []
        while self._reserved() != "]]":
            if words and words[-1].source == "=~":
                words.append(self._regular_expression())
            elif operator := self.take_match(r"&&|\|\||(?<![^ \t(])\(|\)|[<>](?=[ \t])"):
                self.budget.spend(1)
                words.append(Token(operator[0], operator[0]))
            else:
                words.append(self.word())
            self.skip_blanks()
            if words[-1].source in ("&&", "||"):
                self.skip_lines()
        self.at += 2
        return syntax.Conditional(tuple(words), self.span_from(start))

    def _regular_expression(self) -> Token:
        found = self.take_match(_REGULAR_EXPRESSION + r"(?=[ \t])")
        if not found or found[0].startswith("#") or found[0] == "]]":
            raise self.unexpected()
        # Inside parentheses a blank does not end the word, so each one must close before the first blank.
        self.budget.spend(found[0].count("(") + found[0].count(")"))
        open_parentheses = 0
        for parenthesis in re.findall(r"[()]", found[0]):
            open_parentheses += 1 if parenthesis == "(" else -1
            if open_parentheses < 0:
                break
        if open_parentheses:
            raise self.unexpected()
        return Token(found[0], found[0])
