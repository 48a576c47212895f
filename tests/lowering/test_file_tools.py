"""What the file tools and patches lower to."""

import pytest

from gatepost import Call
from gatepost.lowering.patches import lower_patch
from gatepost.model.effects import Basis, Replacement
from tests.support.world import World


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return World(tmp_path_factory.mktemp("tools")).with_secrets().trust()


def effects(world, tool, given):
    decision = world.check(Call(tool, given))
    named = [each.effect for each in decision.findings if each.effect.access.basis is Basis.NAMED]
    return sorted({f"{touch.access.action.value} {touch.shown}" for touch in named})


@pytest.mark.parametrize(
    ("tool", "given", "expected"),
    [
        ("Read", {"file_path": "a"}, ["read a"]),
        ("read", {"filePath": "a", "path": "b"}, ["read a", "read b"]),
        ("Read", {"file_path": "~/a"}, ["read ~/a"]),
        ("Read", {"file_path": "a\n"}, ["read a", "read a\n"]),
        ("NotebookEdit", {"notebook_path": "a", "new_source": ""}, ["write a"]),
        ("MultiEdit", {"file_path": "a", "edits": [{"path": "b"}, {}]}, ["write a", "write b"]),
        ("delete_file", {"path": "notes.txt"}, ["delete notes.txt"]),
        ("move_file", {"source": "a", "destination": "src"}, ["delete a", "read a", "write src/a"]),
        ("copy_file", {"source_path": "src", "destination_path": "b"}, ["read src", "write b"]),
        ("list_directory", {}, ["list ."]),
        ("Glob", {"pattern": "src/*/a", "path": "docs"}, ["list docs/src"]),
        ("Glob", {"pattern": "**/[...slug]/*.ts"}, ["list ."]),
        ("Glob", {"pattern": "*/{..,a}/*"}, ["list /"]),
        ("Glob", {"pattern": [*["*"] * 200, "/opt/*"]}, ["list .", "list /opt"]),
        ("Grep", {"pattern": "a", "path": "src"}, ["read src"]),
        ("Grep", {"pattern": "a", "file_path": "src"}, ["read .", "read src"]),
        ("grep_search", {"pattern": "a", "dir_path": "src"}, ["read src"]),
        (
            "apply_patch",
            {"command": "*** Update File: a\r\n*** Move to: b\r\n"},
            ["delete a", "read a", "write a", "write b"],
        ),
        ("patch", {"patchText": "*** Add File: a\n+x\n  *** delete file: b"}, ["delete b", "write a"]),
    ],
)
def test_effects(project, tool, given, expected):
    assert effects(project, tool, given) == expected


def test_dots_after_a_link_are_read_both_as_text_and_as_the_kernel_does(project):
    assert effects(project, "Read", {"file_path": "outside/../a"}) == [f"read {project.base}/a", "read a"]


def test_every_source_of_a_long_move_gets_its_destination(project):
    sources = [*(f"a{number}" for number in range(200)), "package.json"]
    assert "write src/package.json" in effects(project, "Move", {"source": sources, "destination": "src"})


@pytest.mark.parametrize(
    ("tool", "given", "verdict"),
    [
        ("Grep", {"glob": "*.py *.md,*.js"}, "allow"),
        ("Grep", {"glob": "!*.pem"}, "allow"),
        ("Grep", {"glob": "*.py,.env"}, "ask"),
        ("Grep", {"include": "*.py"}, "ask"),
        ("grep", {"include": "*.py"}, "allow"),
        ("grep", {"include": "!*.pem *.py"}, "ask"),
        ("grep_search", {"include_pattern": "!*.pem", "no_ignore": True}, "ask"),
        ("read_many_files", {"include": ["**/*.{py,md}", "docs"]}, "allow"),
        ("read_many_files", {"include": [".EN*"]}, "ask"),
        ("read_many_files", {"include": ["@(.env)"]}, "ask"),
        ("read_many_files", {"include": ["src/*/../../../elsewhere/*"]}, "ask"),
        ("read_many_files", {"include": ["src/{a,/etc/hosts}"]}, "ask"),
    ],
)
def test_a_filter_counts_only_as_the_host_would_read_it(tmp_path, tool, given, verdict):
    world = World(tmp_path).trust()
    world.write(".env", "")
    world.write("secrets/key.pem", "")
    assert world.verdict(Call(tool, {"pattern": "a", **given})) == verdict


@pytest.mark.parametrize(
    ("tool", "given", "cause"),
    [
        ("Read", {}, "no `file_path`"),
        ("Read", {"file_path": 7}, "must be text"),
        ("Write", {"file_path": "a\0b"}, "not a path"),
        ("Write", {"file_path": "a\ud800"}, "not a path"),
        ("Write", {"file_path": "file://[a"}, "not a path"),
        ("Move", {"source": "a"}, "no `destination_path`"),
        ("MultiEdit", {"file_path": "a", "edits": "b"}, "list of objects"),
        ("apply_patch", {"patch": "--- a/x\n+++ b/x"}, "names no file"),
        ("apply_patch", {"patch": "*** Rename File: a"}, "unknown header"),
    ],
)
def test_a_malformed_call_is_denied_with_its_cause(project, tool, given, cause):
    decision = project.check(Call(tool, given), mode="bypass")
    assert (decision.verdict, decision.code) == ("deny", "malformed_call")
    assert cause in decision.reason


def test_a_patch_says_what_it_writes():
    added, updated = lower_patch(
        "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: /b\n@@\n-y\n+z\n*** End Patch", "/w"
    )
    assert (added.path, added.replacements) == ("/w/a", (Replacement(None, "x"),))
    assert (updated.path, updated.replacements) == ("/b", (Replacement("y", "z"),))
    assert lower_patch("*** Add File: a", None)[0].path is None
