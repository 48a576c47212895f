"""`gatepost check`: the verdict on a call, which is never run."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from gatepost.cli import options
from gatepost.cli.terminal import COLOURS, say, say_json, warn
from gatepost.guard.batch import answer_line
from gatepost.guard.checker import Checker, Terms
from gatepost.guard.summary import command_of
from gatepost.model import limits
from gatepost.model.call import Call
from gatepost.model.decision import Code, Decision, Finding
from gatepost.model.effects import Run, Script
from gatepost.model.errors import GatepostError
from gatepost.model.grades import Verdict
from gatepost.model.text import excerpt
from gatepost.store.overrides import Overrides
from gatepost.store.sessions import Session

_EXIT_STATUS = {Verdict.ALLOW: 0, Verdict.ASK: 3, Verdict.DENY: 4}
_FINDINGS_SHOWN = 60


def check(
    command: Annotated[str | None, typer.Argument(help="A shell command, in quotes.")] = None,
    read: Annotated[str | None, typer.Option(metavar="PATH", help="Judge reading this file.")] = None,
    write: Annotated[str | None, typer.Option(metavar="PATH", help="Judge writing this file.")] = None,
    fetch: Annotated[str | None, typer.Option(metavar="URL", help="Judge fetching this URL.")] = None,
    batch: Annotated[bool, typer.Option("--batch", help="Judge JSON Lines from standard input.")] = False,
    as_json: options.AsJson = False,
    trust: options.Trusted = False,
    mode: options.ModeName = None,
    profile: options.ProfileName = None,
    rules: options.RulesFile = None,
    runner: options.RunnerName = None,
    unattended: options.Unattended = False,
) -> None:
    """Show the verdict on a call, without running it. Exits with 0 for allow, 3 for ask and 4 for deny.

    Example: gatepost check 'git status && cat .env'
    """
    makers = ((Call.shell, command), (Call.read, read), (Call.write, write), (Call.fetch, fetch))
    calls = [make(text)._replace(cwd=os.getcwd()) for make, text in makers if text is not None]
    if len(calls) + batch != 1:
        raise typer.BadParameter("give one command, or one of --read, --write, --fetch and --batch.")
    checker = Checker(options.open_workspace(Overrides(mode, profile, runner, unattended, trust, rules)), Session())
    with suppress(GatepostError):  # The decision will say the same.
        for warning in checker.engine().policy.warnings:
            warn(warning)
    if batch:
        for line in _lines():
            say_json(answer_line(checker, line, os.getcwd()).to_json())
        return
    decision = checker.decide(calls[0], Terms(can_confine=True))
    if as_json:
        say_json(decision.to_json())
    else:
        show(decision, command or read or write or fetch or "")
    raise typer.Exit(_EXIT_STATUS[decision.verdict])


def _lines() -> Iterator[bytes]:
    """Of a line that is over the limit, only enough is kept to tell that it is."""
    while line := (rest := sys.stdin.buffer.readline(limits.PAYLOAD_BYTES + 1)):
        while rest and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(limits.MIB)
        if line.removeprefix(b"\xef\xbb\xbf").strip():
            yield line


def show(decision: Decision, subject: str) -> None:
    """The verdict and its reason, then each part of the command with its effects."""
    say((f"{decision.verdict:<6}", f"bold {COLOURS[decision.verdict]}"), (excerpt(subject, 300), "bold"))
    say(f"      {decision.reason}")
    text = command_of(decision) or ""
    findings = [finding for finding in decision.findings if _is_worth_showing(finding)]
    if len(findings) < 2 and not text:
        return
    worst = sorted(findings, key=lambda finding: -finding.grade)[:_FINDINGS_SHOWN]
    part = None
    for finding in sorted(worst, key=lambda finding: (finding.effect.span, not isinstance(finding.effect, Run))):
        if text and finding.effect.span != part:
            start, end = part = finding.effect.span
            say(("\n      " + excerpt(text[start:end] or text), "bold"))
        say((f"        {finding.grade!s:<8}", COLOURS[str(finding.grade)]), finding.reason)
    if len(findings) > len(worst):
        say((f"        and {len(findings) - len(worst):,} more, none worse; --json lists them all", "dim"))


def _is_worth_showing(finding: Finding) -> bool:
    return not isinstance(finding.effect, Script) or finding.code not in (Code.HARMLESS, Code.UNTRUSTED, Code.CEILING)
