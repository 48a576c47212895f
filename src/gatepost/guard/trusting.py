"""Asks whether to trust a folder, once, and stores the yes or the no."""

import difflib
from collections.abc import Sequence

from gatepost.guard.checker import Checker, log_failure
from gatepost.guard.consent import Choice, Question, as_answer
from gatepost.guard.waiting import Ask
from gatepost.guard.workspace import Workspace
from gatepost.model import paths
from gatepost.model.errors import GatepostError
from gatepost.model.items import Item, Kind
from gatepost.model.text import printable
from gatepost.policy.settings import Untrusted
from gatepost.secrets.redaction import Redactor
from gatepost.store.survey import survey
from gatepost.store.trust import Trust


class TrustQuestions:
    """Remembers which version of the project's files it has asked about."""

    def __init__(self) -> None:
        self._settled: object = None

    def is_open(self, checker: Checker) -> bool:
        try:
            engine = checker.engine()
        except GatepostError:
            return False
        clearance = engine.site.clearance
        if engine.site is self._settled or clearance.for_this_run or engine.policy.settings.unattended:
            return False
        can_be_trusted = not paths.is_inside(engine.places.home, engine.places.project)
        return can_be_trusted and clearance.record.state is not Trust.REFUSED

    def put(self, checker: Checker, ask: Ask) -> None:
        """If no answer comes, nothing is stored."""
        if not self.is_open(checker):
            return
        workspace, engine = checker.workspace, checker.engine()
        self._settled, record = engine.site, engine.site.clearance.record
        try:
            items = survey(workspace.project, workspace.folders.home)
            if record.state is Trust.TRUSTED:
                is_due = bool(record.unpinned(items))
            else:
                is_due = bool(items) or engine.policy.settings.untrusted is Untrusted.DENY
            if not is_due:
                return
            subject = printable(workspace.project)
            question = Question(subject, report(workspace, items), (Choice.USER, Choice.NO), agent=checker.agent)
            if as_answer(ask(question)).choice is not Choice.NO:
                workspace.trust.trust(workspace.main_worktree, items)
            elif record.state is Trust.UNKNOWN:
                workspace.trust.revoke(workspace.main_worktree)
        except Exception:
            log_failure("The question of trust was not settled")


def report(workspace: Workspace, items: Sequence[Item]) -> str:
    """What the folder would load or run: new items in full, changed ones as a diff, approved ones by name."""
    record = workspace.trust.record(workspace.main_worktree)
    lines = ["It would load or run:" if items else "It ships nothing to load or run."]
    for item in items:
        title = f"{item.kind.value}: {item.name}"
        if item.kind is Kind.INSTRUCTIONS or record.has_pinned(item):
            lines.append(title + ("" if item.kind is Kind.INSTRUCTIONS else " (approved)"))
        elif (old := workspace.trust.approved_content(record, item.name)) not in (None, item.content):
            diff = list(difflib.unified_diff(_lines(old or b""), _lines(item.content), lineterm=""))[2:]
            lines += [f"{title} (changed)", *(f"    {line}" for line in diff)]
        else:
            lines += [title, *(f"    {line}" for line in _lines(item.content))]
    return "\n".join(printable(line) for line in lines)


def _lines(content: bytes) -> list[str]:
    return Redactor().redact(content.decode("utf-8-sig", "replace")).expandtabs(4).splitlines()
