"""A hook starts for every tool call, so what it imports is kept short."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gatepost
from gatepost.hosts.rewriting import PROGRAM
from tests.hosts.agents import only

# With what they import in turn.
STANDARD_MODULES = "_blake2, collections.abc, encodings.utf_8_sig, enum, fnmatch, gc, json, os, re, time"
NEVER = ("cli", "server", "adapters", "importers", "sandbox", "network", "undo", "hosts.wiring", "guard.guard")
MOST_OWN_MODULES = 150


def imports(world, argv, text=""):
    argv = [argv[0], "-X", "importtime", *argv[1:]]
    done = subprocess.run(argv, input=text, cwd=world.project, env=world.environment, capture_output=True, text=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("Bash", {"command": "git status && grep -n main src/*.py | head -5"}), ("Read", {"file_path": "README.md"})],
)
@only("claude")
def test_an_ordinary_call_imports_only_what_is_listed(agent, tool, arguments):
    world, payload = agent.world, json.dumps(agent.before_payload(tool, arguments))
    world.gatepost("install", "claude", "--yes")
    agent.run("true")  # The first call of all makes the log, and stores the session's root.
    reply, modules = imports(world, [*PROGRAM, "hook", "claude"], payload)
    assert agent.result(json.loads(reply)).action == "allow"
    own = {name for name in modules if name.partition(".")[0] == "gatepost"}
    assert modules - own <= imports(world, [sys.executable, "-I", "-S", "-c", f"import {STANDARD_MODULES}"])[1]
    assert [name for name in own if name.removeprefix("gatepost.").startswith(NEVER)] == []
    assert 20 < len(own) <= MOST_OWN_MODULES


@only("claude")
def test_a_changed_source_file_beats_its_cached_bytecode(agent):
    copy = shutil.copytree(Path(gatepost.__file__).parent, agent.world.base / "copy/gatepost")
    argv = [*PROGRAM[:-1], copy / "launcher.py", "hook", "claude"]
    payload = json.dumps(agent.before_payload("Bash", {"command": "ls"}))
    assert '"allow"' in imports(agent.world, argv, payload)[0]
    with open(copy / "hosts/claude.py", "a") as file:
        file.write("\nwrite = lambda *_: 'changed'\n")
    assert imports(agent.world, argv, payload)[0] == '"changed"\n'
