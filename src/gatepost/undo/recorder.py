"""Brings an open store up to date with the project, and plans and applies restores from there."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from gatepost.model.errors import GatepostError
from gatepost.undo.budget import Budget, OutOfTimeError
from gatepost.undo.database import Database
from gatepost.undo.git import Git
from gatepost.undo.planning import Planner, differences_under
from gatepost.undo.restore import Restore, RestoreStoppedError
from gatepost.undo.scan import Named, Progress, Scan, Site
from gatepost.undo.timeline import Reach, Timeline
from gatepost.undo.trees import Trees
from gatepost.undo.values import (
    Author,
    Change,
    Checkpoint,
    Entry,
    Occasion,
    Omission,
    Origin,
    Plan,
    is_folder,
    left_out,
)


class Recorder:
    def __init__(self, database: Database, site: Site, budget: Budget, progress: Progress | None) -> None:
        self.database = database
        self.timeline = Timeline(database)
        self._site = site
        self._budget = budget
        self._progress = progress

    def look_at_everything(self, alone: Iterable[str] = ()) -> Entry:
        """Save the project. What running calls name, and the paths given here, are saved even if ignored."""
        whole: list[str] = []
        alone = list(alone)
        for call in self.timeline.running_calls():
            if call.origin is Origin.CALL:
                whole += call.reach.paths
            else:
                Restore(self.database, self._site.project, call.checkpoint).remove_drafts(call.reach.paths)
                alone += call.reach.paths
        tree = self._scan(Named.of(whole, alone)).everything()
        self.timeline.advance(tree, is_whole=True)
        return tree

    def look_at(self, named: Named) -> None:
        if named.names:
            self.timeline.advance(self._scan(named).only_named(self.timeline.known_tree()), is_whole=False)

    def save_ahead_of(self, reach: Reach, author: Author) -> tuple[str | None, bool]:
        """Save what a call may write. Returns its checkpoint, if it has one, and whether there was time for all.

        The order is by what matters most if time runs out: named files, the project, then what is ignored in named
        folders, which may be huge.
        """
        tree, is_complete = None, False
        with suppress(OutOfTimeError):
            self.look_at(Named.of((), reach.paths))
            if reach.anywhere:
                tree = self.look_at_everything(alone=reach.paths)
            trees, known = Trees(self.database), self.timeline.known_tree()
            self.look_at(Named.of(path for path in reach.paths if is_folder(trees.find(known, path))))
            is_complete = True
        if tree is None:
            return None, is_complete
        words = (author.summary, author.session, author.message)
        return self.timeline.add_checkpoint(self.timeline.known_tree(), Occasion.CALL, *words).id, is_complete

    def plan(self, target: Change | Checkpoint, only: str | None) -> Plan:
        """The plan from the present, which is then the known tree."""
        git = Git(self._site.project, self.database.folder)
        if isinstance(target, Change):
            present = self.look_at_everything(alone=(item.path for item in differences_under(target, only)))
            return Planner(self.database, git, present).undo(target, only)
        tree, trees = self.timeline.tree_of(target), Trees(self.database)
        present = self.look_at_everything()
        # What the checkpoint holds may be ignored by now. Once it is saved too, it can be replaced without loss.
        newly_ignored = [
            path
            for difference in trees.compare(present, tree)
            if difference.before == left_out(Omission.IGNORED)
            for path in trees.saved_paths(trees.find(tree, difference.path), difference.path)
        ]
        if newly_ignored:
            present = self.look_at_everything(alone=newly_ignored)
        return Planner(self.database, git, present).rewind(target, tree, self.timeline.changes(since=target.time))

    def apply(self, plan: Plan) -> str:
        """Carry out a plan that has just been made. Returns the id of the checkpoint of the state that it left."""
        origin = Origin.UNDO if isinstance(plan.target, Change) else Origin.REWIND
        label = f"before {origin} {plan.target.id}"
        saved = self.timeline.add_checkpoint(self.timeline.known_tree(), Occasion.RESTORE, label).id
        reach = Reach(tuple(step.path for step in plan.steps), anywhere=False)
        author = Author(agent="gatepost", tool=origin, summary=plan.target.id)
        number = self.timeline.begin_call(f"restore {saved}", origin, author, reach, saved, exact=False)
        self.database.commit()
        way_back = f"The state before is saved: `gatepost rewind {saved}` returns to it."
        try:
            Restore(self.database, self._site.project, saved).run(plan.steps)
        except (RestoreStoppedError, GatepostError, sqlite3.Error) as error:
            raise GatepostError(
                f"The {origin} stopped part way ({error}). Mend that and run it again to finish. {way_back}"
            ) from error
        try:
            self._record_restore(plan, number, reach)
        except (GatepostError, sqlite3.Error) as error:
            raise GatepostError(f"The {origin} is done, but could not be recorded ({error}). {way_back}") from error
        return saved

    def _record_restore(self, plan: Plan, number: int, reach: Reach) -> None:
        self.timeline.set_call_state(number, running=True, exact=True)
        self.look_at(Named.of((), reach.paths))
        self.timeline.set_call_state(number, running=False, exact=True)
        if isinstance(plan.target, Change) and differences_under(plan.target, plan.only) == plan.target.differences:
            self.timeline.mark_undone(plan.target.id, number)
        self.database.commit()

    def _scan(self, named: Named) -> Scan:
        return Scan(self.database, self._site, named, self._budget, self._progress)
