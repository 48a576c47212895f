"""Lowers test, [ and [[: the files that they look at, and the forms that evaluate text."""

from collections.abc import Sequence
from itertools import pairwise

from gatepost.lowering.shell.assignments import is_name
from gatepost.lowering.shell.expansion import Expander
from gatepost.lowering.shell.parts import calculate
from gatepost.lowering.shell.redirections import targets
from gatepost.model.effects import Access, Action, Run
from gatepost.model.words import Unknown, Word, shown

_FILE_TESTS = frozenset(f"-{letter}" for letter in "bcdefghkprsuwxGLNOS")
_FILE_COMPARISONS = frozenset({"-nt", "-ot", "-ef"})
_NUMBER_COMPARISONS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})
_EVALUATES = "may test a variable by a name that is not plain, which can run commands"


def lower_test(shell: Expander, run: Run) -> None:
    """`test` and `[` find their operators after expansion, so an unknown word could be `-v`."""
    words = run.words[1:]
    if any(isinstance(word, Unknown) and word.splits and not word.plain for word in words):
        shell.refuse("gives test an unquoted value, which can run commands; put it in double quotes")
    solid = [word for word in words if isinstance(word, str) or not word.splits]
    for word, following in pairwise(solid):
        may_be_option = word == "-v" if isinstance(word, str) else not word.plain and "-v".startswith(word.prefix)
        if may_be_option and ("[" in following if isinstance(following, str) else not following.plain):
            shell.refuse(_EVALUATES)
    _list_files(shell, run)


def lower_conditional(shell: Expander, run: Run) -> None:
    words = run.words
    for index in range(1, len(words) - 1):
        if words[index] in _NUMBER_COMPARISONS:
            calculate(shell, [words[index - 1]])
            calculate(shell, [words[index + 1]])
        elif words[index] == "-v" and not is_name(words[index + 1]):
            shell.refuse(_EVALUATES)
    _list_files(shell, run)


def prints_operands(words: Sequence[Word]) -> bool:
    """Whether a test could show an operand in an error message. Well-formed tests of strings do not."""
    if words[0] == "[[":
        return False
    operands = words[1:-1] if words[0] == "[" else words[1:]
    if operands and operands[0] == "!":
        operands = operands[1:]
    is_unary = len(operands) == 2 and operands[0] in ("-n", "-z")
    return not (len(operands) == 1 or is_unary or (len(operands) == 3 and operands[1] in ("=", "==", "!=")))


def _list_files(shell: Expander, run: Run) -> None:
    if shell.scope.remote:
        return
    words = run.words if run.words[0] == "test" else run.words[:-1]
    for before, word in pairwise(words):
        file = (
            word
            if before in _FILE_TESTS or before in _FILE_COMPARISONS
            else before
            if word in _FILE_COMPARISONS
            else ""
        )
        for path in targets(shell, file) if file else ():
            follows_link = before not in ("-h", "-L")
            shell.scope.ledger.add(Access(Action.LIST, path, run.span, shown(file), run, follows_link=follows_link))
