"""`gatepost exec`: judges a command, asks if need be, and runs it."""

import os
import shlex
import signal
import sys
import threading
from typing import Annotated, NoReturn

import typer

from gatepost.cli import options
from gatepost.cli.terminal import say, warn
from gatepost.guard import checkpoints, running
from gatepost.guard.authorizing import Asker, authorize
from gatepost.guard.checker import Checker, Terms
from gatepost.guard.consent import Answer, Choice, Question
from gatepost.guard.terminal_prompt import ask_in_terminal
from gatepost.guard.trusting import TrustQuestions
from gatepost.model.call import Call
from gatepost.model.decision import Decision
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Grade, Verdict
from gatepost.store.overrides import Overrides
from gatepost.store.sessions import Session

_BROKEN_PIPE_STATUS = 128 + getattr(signal, "SIGPIPE", 13)


def execute(
    command: Annotated[list[str], typer.Argument(help="A shell command in quotes, or `--` and a program's words.")],
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0.001, help="End the command and all it started after this.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Say yes, once, if the command would ask.")] = False,
    trust: options.Trusted = False,
    mode: options.ModeName = None,
    profile: options.ProfileName = None,
    rules: options.RulesFile = None,
    runner: options.RunnerName = None,
    unattended: options.Unattended = False,
) -> None:
    """Judge a command, ask if need be, and run it. Exits as it does, or with 126 if refused, 125 if it could not start.

    Example: gatepost exec --runner bwrap 'pytest -q'
    """
    call = running.shell_call(_as_text(command), os.getcwd())
    workspace = options.open_workspace(Overrides(mode, profile, runner, unattended, trust, rules))
    checker = Checker(workspace, Session(), "exec")
    decision = _authorized(checker, call, yes=yes)
    if decision.verdict is not Verdict.ALLOW:
        _fail("refused", decision.reason + _way_on(checker, decision), running.REFUSED_STATUS)
    try:
        for warning in checker.engine().policy.warnings:
            warn(warning)
        out, err = running.flushing(sys.stdout.buffer), running.flushing(sys.stderr.buffer)
        result = running.run_decided(
            checker, call, decision, stdout=out, stderr=err, stdin=None, seconds=timeout, pass_signals=True
        )
    except GatepostError as error:
        _fail("error", str(error), running.RUNNER_FAILED_STATUS)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again on the way out.
        raise typer.Exit(_BROKEN_PIPE_STATUS) from None
    finally:
        checkpoints.after_call(checker, call)
    for note in result.notes:
        say(("gatepost: ", "yellow"), note, error=True)
    raise typer.Exit(result.status)


def _as_text(words: list[str]) -> str:
    """The `-y` of `apt install -y vim` must be neither dropped nor taken for consent."""
    if len(words) == 1:
        return words[0]
    if sys.argv[-len(words) :] != words:
        raise typer.BadParameter("put Gatepost's options first, then `--`, then the command. Or put it in quotes.")
    return shlex.join(words)


def _authorized(checker: Checker, call: Call, *, yes: bool) -> Decision:
    """`--yes` answers for one command. It never trusts a folder."""
    asker = Asker(_ask, threading.Lock(), TrustQuestions()) if _has_terminal() and not yes else None
    return authorize(checker, call, Terms(can_confine=True), asker, Answer(Choice.ONCE, by="--yes") if yes else None)


def _ask(question: Question) -> Answer:
    """The session ends with this command, so an answer for it would be no more than once."""
    choices = tuple(choice for choice in question.choices if choice is not Choice.SESSION)
    return ask_in_terminal(question._replace(choices=choices))


def _way_on(checker: Checker, decision: Decision) -> str:
    """For a command that was refused only because there is no terminal to ask at."""
    if decision.grade is Grade.DENY or _has_terminal():
        return ""
    settings = checker.settings()
    return "" if settings.unattended or settings.planning else " Run it at a terminal, or add --yes."


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _fail(label: str, message: str, status: int) -> NoReturn:
    say((f"{label}: ", "red"), message, error=True)
    raise typer.Exit(status)
