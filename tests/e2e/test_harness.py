"""With no hook installed every call runs, so that a call which does not run in another test was stopped by the hook."""

from tests.e2e.harness.calls import Read, Shell, Write
from tests.e2e.harness.protocols import LAST_WORD


def test_an_unguarded_host_runs_reads_and_writes(stage):
    (stage.project / "notes.txt").write_text("remember the milk\n")
    outcome = stage.play([Shell("echo $((6 * 7))x; touch ran"), Read("notes.txt"), Write("new.txt", "fresh\n")])
    assert outcome.status == 0, outcome.stderr
    assert "42x" in outcome.results[0]
    assert "remember the milk" in outcome.results[1]
    assert (stage.project / "ran").exists()
    assert (stage.project / "new.txt").read_text() == "fresh\n"
    assert LAST_WORD in outcome.stdout
