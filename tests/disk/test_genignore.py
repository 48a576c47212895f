"""A `.genignore` hides files as a `.gatepostignore` does."""

import pytest

from gatepost import Call
from tests.support.programs import require

HIDDEN = "hidden-7c41"


@pytest.fixture
def hiding(trusted):
    trusted.write(".genignore", "\ufeffdata/\r\n*.snap\r\n!keep.snap\r\n")
    for name in ("data/a.csv", "src/a.snap"):
        trusted.write(name, HIDDEN)
    trusted.write("keep.snap", "kept\n")
    return trusted


def confined(world, command):
    require("bwrap")
    return world.gatepost("exec", "--runner", "bwrap", "--mode", "bypass", f"sh {world.write('a.sh', command)}").stdout


def test_it_hides_from_file_tools_and_commands(hiding):
    calls = (Call.read("data/a.csv"), Call.write("src/a.snap"), "cat src/a.snap", "grep -r a src")
    assert [hiding.verdict(call, mode="bypass") for call in calls] == ["deny"] * len(calls)
    assert hiding.verdict("cat keep.snap") == "allow"


def test_another_file_cannot_reopen_what_it_hides(hiding):
    hiding.write(".gatepostignore", "!*.snap\n")
    hiding.write("src/.genignore", "!a.snap\n")
    assert hiding.verdict(Call.read("src/a.snap")) == "deny"


def test_the_agent_can_read_it_and_cannot_change_it(hiding):
    calls = [Call.write(name) for name in (".genignore", "src/.genignore", ".GenIgnore")]
    calls += ["rm .genignore", "echo '!data' >> .genignore", "mv .genignore a", "sed -i d .genignore"]
    assert [hiding.verdict(call, mode="bypass") for call in calls] == ["deny"] * len(calls)
    assert hiding.verdict("cat .genignore") == "allow"


def test_the_sandbox_masks_what_it_hides(hiding):
    output = confined(hiding, "cat data/a.csv src/a.snap keep.snap")
    assert ("kept" in output, HIDDEN in output) == (True, False)


def test_a_confined_program_cannot_change_it(hiding):
    before = (hiding.project / ".genignore").read_bytes()
    confined(hiding, "(echo > .genignore); rm .genignore; echo > src/new.txt")
    assert (hiding.project / "src/new.txt").exists()
    assert (hiding.project / ".genignore").read_bytes() == before
