"""Walks a script along every way that it could run, and gives the effects of all of them."""

from gatepost.lowering.command import Feed
from gatepost.lowering.programs.catalog import Catalog
from gatepost.lowering.shell import syntax
from gatepost.lowering.shell.assignments import assign
from gatepost.lowering.shell.budget import OverLimitError, deeper
from gatepost.lowering.shell.builtins import builtin_run
from gatepost.lowering.shell.commands import Commands, partly_read
from gatepost.lowering.shell.conditions import lower_conditional
from gatepost.lowering.shell.expansion import Expander
from gatepost.lowering.shell.ledger import Ledger
from gatepost.lowering.shell.redirections import redirect
from gatepost.lowering.shell.scope import Scope
from gatepost.lowering.shell.state import Outcome, State, States, Variable, gather, merge
from gatepost.lowering.shell.syntax import Manner, Node
from gatepost.model.effects import Effect, Opaque, Script
from gatepost.model.errors import GatepostError
from gatepost.model.limits import COMMAND_BYTES
from gatepost.model.view import View
from gatepost.model.words import Unknown, Word

_UNROLLED_ITEMS = 100


def lower_script(text: str, cwd: str | None, view: View, catalog: Catalog) -> tuple[Effect, ...]:
    """What this shell text would do, starting with its `Script`. Whatever cannot be followed is `Opaque`."""
    span = (0, len(text))
    if len(text) > COMMAND_BYTES or len(text.encode(errors="replace")) > COMMAND_BYTES:
        why = f"is over the limit of {COMMAND_BYTES:,} bytes"
        return Script(text, True, span), Opaque(why, span, over_limit=True)
    ledger = Ledger(view)
    commands = Commands(catalog)
    try:
        commands.script(text, State(cwd, {}), Scope(ledger, _Walker(commands).walk))
        ledger.finish_background()
    except OverLimitError as error:
        ledger.add(Opaque(str(error), span, over_limit=True))
    except GatepostError as error:
        ledger.refuse(f"could not be followed: {error}", span)
    except Exception as error:  # A fault here must end in a prompt, with the denies found so far, and not in a crash.
        ledger.refuse(f"could not be followed ({type(error).__name__} inside Gatepost)", span)
    return (Script(text, commands.compound, span), *ledger.effects())


def _whichever(states: States) -> Outcome:
    return Outcome(states, states)


class _Walker:
    def __init__(self, commands: Commands) -> None:
        self._commands = commands

    def walk(self, node: Node, states: States, scope: Scope) -> Outcome:
        match node:
            case syntax.Simple():
                return self._simple(node, states, scope)
            case syntax.Pipeline():
                return self._pipeline(node, states, scope)
            case syntax.Chain():
                return self._chain(node, states, scope)
            case syntax.Sequence():
                return self._sequence(node, states, scope)
            case syntax.Lines():
                return self._lines(node, states, scope)
            case syntax.Enclosed():
                return self._enclosed(node, states, scope)
            case syntax.Redirected():
                return self._redirected(node, states, scope)
            case syntax.Conditional() | syntax.Calculation():
                return _whichever(_evaluated(node, states, scope))
        return _whichever(self._control(node, states, scope._replace(depth=deeper(scope.depth))))

    def _control(
        self, node: syntax.If | syntax.Case | syntax.While | syntax.For, states: States, scope: Scope
    ) -> States:
        scope.ledger.budget.spend(len(states))
        if isinstance(node, syntax.If):
            return self._if(node, states, scope)
        if isinstance(node, syntax.Case):
            return self._case(node, states, scope)
        scope.ledger.may_repeat = True
        jumps: list[State] = []
        inner = scope._replace(jumps=jumps)
        after: States = ()
        if isinstance(node, syntax.While):
            after = self._repeat(node, states, inner)
        else:
            for state in states:
                shell = Expander(state, scope, node.span)
                for items in shell.readings(shell.words(node.items)):
                    after = merge(after, self._for(node, items, shell, inner))
        after = _with_jumps(after, inner)
        # `break 2` leaves the loop around this one too.
        if jumps and scope.jumps is not None:
            scope.jumps.extend(after)
        return after

    def _branch(self, node: Node, states: States, last_reached: States, scope: Scope) -> Outcome:
        """Code that seems out of reach is lowered all the same, but leads nowhere."""
        if states:
            return self.walk(node, states, scope)
        self.walk(node, last_reached, scope._replace(jumps=None))
        return Outcome((), ())

    def _simple(self, node: syntax.Simple, states: States, scope: Scope) -> Outcome:
        scope.ledger.budget.spend_command()
        outcome = self._commands.simple(node, states[0], scope)
        for state in states[1:]:
            scope.ledger.may_repeat = True
            scope.ledger.budget.spend(4 + len(state.variables) // 8)
            other = self._commands.simple(node, state, scope)
            outcome = Outcome(merge(outcome.success, other.success), merge(outcome.failure, other.failure))
        return outcome

    def _sequence(self, node: syntax.Sequence, states: States, scope: Scope) -> Outcome:
        outcome = _whichever(states)
        for item in node.items:
            reached = outcome.either
            states = reached or states
            outcome = self._branch(item, reached, states, scope)
        return Outcome(outcome.success, outcome.failure)

    def _lines(self, node: syntax.Lines, states: States, scope: Scope) -> Outcome:
        reached = states
        for line in node.lines:
            aborts: list[State] = []
            states = reached or states
            reached = merge(self._branch(line, reached, states, scope._replace(aborts=aborts)).either, tuple(aborts))
        return _whichever(reached)

    def _chain(self, node: syntax.Chain, states: States, scope: Scope) -> Outcome:
        success, failure, _ = self.walk(node.first, states, scope)
        for on_success, item in node.rest:
            states = success or failure or states
            after = self._branch(item, success if on_success else failure, states, scope)
            success = after.success if on_success else merge(success, after.success)
            failure = merge(failure, after.failure) if on_success else after.failure
        return Outcome(success, failure)

    def _pipeline(self, node: syntax.Pipeline, states: States, scope: Scope) -> Outcome:
        ledger = scope.ledger
        if scope.jumps is not None or scope.aborts is not None:
            scope = scope._replace(jumps=None, aborts=None)
        piped = scope._replace(stdin=Feed.PIPE, stdin_secrets=frozenset())
        stretches = []
        for index, stage in enumerate(node.stages):
            start = ledger.mark()
            last = self.walk(stage, states, piped if index else scope)
            stretches.append((start, ledger.mark()))
        ledger.overtake(stretches)
        # zsh runs the last stage in the shell itself.
        after = merge(states, last.either)
        return Outcome(after, after, last.output)

    def _enclosed(self, node: syntax.Enclosed, states: States, scope: Scope) -> Outcome:
        if node.manner is Manner.NEGATED:
            success, failure, _ = self.walk(node.body, states, scope)
            return Outcome(failure, success)
        start = scope.ledger.mark()
        self.walk(node.body, states, scope.in_subshell())
        if node.manner is Manner.BACKGROUND:
            scope.ledger.note_background(start)
        return _whichever(states)

    def _redirected(self, node: syntax.Redirected, states: States, scope: Scope) -> Outcome:
        opened: States = ()
        inner = scope
        for state in states:
            shell = Expander(state, scope, node.span)
            streams = redirect(shell, node.redirections)
            opened = merge(opened, (shell.state,))
            stdin = inner.stdin if streams.stdin is None else partly_read(streams.stdin)
            inner = inner._replace(stdin=stdin, stdin_secrets=inner.stdin_secrets | shell.secrets)
        success, failure, _ = self.walk(node.body, opened, inner)
        if not streams.may_fail:
            return Outcome(success, failure)
        # After a failed redirection bash does not always give a compound command the status of a failure.
        return Outcome(merge(success, opened), merge(failure, opened))

    def _if(self, node: syntax.If, states: States, scope: Scope) -> States:
        after: States = ()
        remaining = states
        for condition, body in node.branches:
            success, remaining, _ = self._branch(condition, remaining, states, scope)
            after = merge(after, self._branch(body, success, states, scope).either)
        return merge(after, self._branch(node.otherwise, remaining, states, scope).either)

    def _case(self, node: syntax.Case, states: States, scope: Scope) -> States:
        after: States = ()
        for state in states:
            shell = Expander(state, scope, node.span)
            for token in (node.subject, *(pattern for patterns, _ in node.arms for pattern in patterns)):
                scope.ledger.budget.spend(1)
                shell.single(token)
            after = merge(after, (shell.state,))
        entered = after
        for _, body in node.arms:
            after = merge(after, self.walk(body, entered, scope).either)
        return after

    def _repeat(self, node: syntax.While, states: States, scope: Scope, loop: "_Binding | None" = None) -> States:
        """Walks a loop until another round would say nothing new, of the shell or of the disk."""
        changes = scope.ledger.changes
        while True:
            size = changes.size()
            scope.ledger.budget.spend(1)
            success, failure, _ = self.walk(node.condition, states, scope)
            entered = _bound(success, loop, scope) if loop else success
            widened = _with_jumps(merge(states, self._branch(node.body, entered, states, scope).either), scope)
            if widened == states and changes.size() == size:
                return failure
            states = widened

    def _for(self, node: syntax.For, items: tuple[Word, ...], shell: Expander, scope: Scope) -> States:
        start: States = (shell.state,)
        states = start
        budget = scope.ledger.budget
        budget.spend(len(items))
        if not 0 < len(items) <= _UNROLLED_ITEMS or len(items) * node.size > budget.commands // 2:
            items = (_any_of(items, node.name),)
        for item in items:
            if isinstance(item, Unknown) and item.splits:
                variable = Variable(_one_of(item), secrets=shell.secrets)
                states = self._repeat(syntax.While(syntax.NOTHING, node.body), states or start, scope, (node, variable))
            else:
                entered = _bound(states or start, (node, Variable(item, secrets=shell.secrets)), scope)
                states = _with_jumps(self.walk(node.body, entered, scope).either, scope)
        return states


_Binding = tuple[syntax.For, Variable]


def _bound(states: States, binding: _Binding, scope: Scope) -> States:
    loop, variable = binding
    shells = [Expander(state, scope, loop.span) for state in states]
    for shell in shells:
        assign(shell, loop.name, variable)
    return tuple(shell.state for shell in shells)


def _any_of(items: tuple[Word, ...], name: str) -> Unknown:
    """A word that stands for all of a list that is too long to follow one by one."""
    texts = [item for item in items if isinstance(item, str)]
    if not texts or len(texts) < len(items):
        return Unknown(f"${name}", splits=True)
    return Unknown(f"${name}", splits=True, plain=all(text.isascii() and text.isdigit() for text in texts))


def _one_of(words: Unknown) -> Unknown:
    """One of the words that an unknown word turns into. Only the matches of a glob all share its prefix."""
    prefix = words.prefix if words.within else ""
    return Unknown(words.source, prefix, plain=words.plain and not words.prefix, within=words.within)


def _with_jumps(states: States, scope: Scope) -> States:
    if not scope.jumps:
        return states
    scope.jumps[:] = gather(scope.jumps)
    return merge(states, tuple(scope.jumps))


def _evaluated(node: syntax.Conditional | syntax.Calculation, states: States, scope: Scope) -> States:
    after: States = ()
    for state in states:
        shell = Expander(state, scope, node.span)
        if isinstance(node, syntax.Calculation):
            shell.calculate(shell.values(node.expression), may_initialise=True)
        else:
            scope.ledger.budget.spend(4 + len(node.words))
            words = ("[[", *(shell.single(token) for token in node.words), "]]")
            lower_conditional(shell, builtin_run(shell, words))
        after = merge(after, (shell.state,))
    return after
