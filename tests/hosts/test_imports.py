"""A hook starts for every tool call, so what it imports is kept short."""

import json
import subprocess
import sys

import pytest

from gatepost.hosts.rewriting import PROGRAM
from tests.hosts.agents import only

# With what they import in turn.
STANDARD_MODULES = "_blake2, collections.abc, encodings.utf_8_sig, enum, fnmatch, gc, json, os, re, time"
NEVER = ("cli", "server", "adapters", "importers", "sandbox", "network", "undo", "hosts.wiring", "guard.guard")
MOST_OWN_MODULES = 150
LIST_MODULES_AT_EXIT = """
import os, sys
leave = os._exit
os._exit = lambda status: (print(*sys.modules, file=sys.stderr, flush=True), leave(status))
"""
RUN_THE_SCRIPT = "__file__ = sys.argv[0] = sys.argv.pop(1); exec(open(__file__, 'rb').read())"


def imports(world, code, *arguments, text=""):
    argv = [sys.executable, "-I", "-S", "-c", LIST_MODULES_AT_EXIT + code, *arguments]
    done = subprocess.run(argv, input=text, cwd=world.project, env=world.environment, capture_output=True, text=True)
    return done.stdout, set(done.stderr.split())


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("Bash", {"command": "git status && grep -n main src/*.py | head -5"}), ("Read", {"file_path": "README.md"})],
)
@only("claude")
def test_an_ordinary_call_imports_only_what_is_listed(agent, tool, arguments):
    world, payload = agent.world, json.dumps(agent.before_payload(tool, arguments))
    world.gatepost("install", "claude", "--yes")
    agent.run("true")  # The first call of all makes the log, and stores the session's root.
    reply, modules = imports(world, RUN_THE_SCRIPT, PROGRAM[-1], "hook", "claude", text=payload)
    assert agent.result(json.loads(reply)).action == "allow"
    own = {name for name in modules if name.partition(".")[0] == "gatepost"}
    assert modules - own <= imports(world, f"import {STANDARD_MODULES}; os._exit(0)")[1]
    assert [name for name in own if name.removeprefix("gatepost.").startswith(NEVER)] == []
    assert 20 < len(own) <= MOST_OWN_MODULES
