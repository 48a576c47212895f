"""Decisions over HTTP."""

import json
import subprocess

import pytest

from tests.server.description import assert_described
from tests.server.served import Served
from tests.support.programs import require

LINES = [
    '{"tool": "Bash", "input": {"command": "git status && ls"}}',
    '{"tool": "Bash", "input": {"command": "cat notes.txt"}}',
    '{"tool": "run_shell_command", "input": {"command": "make lint"}}',
    '{"tool": "Bash", "input": {"command": "make lint"}, "rules": {"allow": ["Bash(make:*)"]}}',
    '{"tool": "Bash", "input": {"command": "make lint"}, "rules": {"deny": 1}}',
    '{"tool": "Read", "input": {"file_path": "../.env"}, "cwd": "src"}',
    '{"tool": "Bash", "input": {"command": "cat \\ud800"}}',
    '{"tool": "Bash", "input": {"command": "ls"}, "cwd": 3}',
    '\ufeff{"tool": "Bash", "input": {"command": "ls"}}\r',
    '{"tool": "Bash"}',
    "[" * 100_000,
]


def hook(server, event="PreToolUse", command="ls", session="one", cwd=None):
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(cwd or server.world.project)}
    payload |= {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}
    return server.agent.post("/v1/hook/claude", json=payload).raise_for_status().json()


def verdict_in(reply):
    return reply.get("hookSpecificOutput", {}).get("permissionDecision")


def other_project(world, name="other"):
    world.write(world.base / name / ".gatepost/policy.toml", 'allow = ["Bash(make lint)"]\n')
    return world.base / name


def test_a_line_gets_what_check_batch_gives_it(shared):
    batch = shared.world.gatepost("check", "--batch", stdin="\n".join(LINES)).stdout.splitlines()
    replies = [shared.agent.post("/v1/check", content=line + "\n").json() for line in LINES]
    assert replies == list(map(json.loads, batch))
    assert [reply["verdict"] for reply in replies[:4]] == ["allow", "deny", "ask", "allow"]
    for reply in replies:
        assert_described(shared, "POST /v1/check", reply)


@pytest.mark.parametrize("cwd", ["/a\0b", "/\ud800", "/" + "a" * 5000, "/no/such/folder"])
def test_a_cwd_that_is_no_folder_is_denied(shared, cwd):
    line = json.dumps({"tool": "Bash", "input": {"command": "ls"}, "cwd": cwd})
    assert shared.agent.post("/v1/check", content=line).json()["code"] == "malformed_call"


def test_changes_of_policy_and_trust_apply_on_the_next_call(server):
    world = server.world
    assert server.check("make lint")["verdict"] == "ask"
    world.user_policy('allow = ["Bash(make lint)"]')
    assert server.check("make lint")["verdict"] == "allow"
    world.user_policy("allow = [")
    assert server.check("make lint")["code"] == "invalid_policy"
    world.user_policy("")
    server.owner.post("/v1/untrust", json={"project": str(world.project)}).raise_for_status()
    assert server.check("ls")["code"] == "untrusted"
    world.trust()
    assert server.check("ls")["verdict"] == "allow"


def test_cwd_chooses_the_project_and_trust_by_flag_covers_the_served_one_alone(world):
    other = other_project(world)
    with Served(world, "--trust") as server:
        assert server.check("ls", cwd=str(world.project / "src"))["verdict"] == "allow"
        assert server.check("ls", cwd=str(other))["code"] == "untrusted"
        assert verdict_in(hook(server, cwd=other)) == "deny"
        world.trust(other)
        assert server.check("make lint", cwd=str(other))["verdict"] == "allow"
        assert server.check("make lint")["verdict"] == "ask"
        assert server.check("make lint", cwd=str(other), params={"project": str(world.project)})["verdict"] == "ask"


def test_a_repository_made_in_a_subfolder_does_not_shed_the_projects_rules(server):
    world, other = server.world, other_project(server.world)
    world.user_policy('untrusted = "no-config"')
    for project in (world.project, other):
        world.write(project / ".gatepost/policy.toml", 'deny = ["Bash(ls:*)"]')
        world.trust(project)
        (project / "inner/.git").mkdir(parents=True)
        assert server.check("ls", cwd=str(project / "inner"))["code"] == "deny_rule"
        assert server.check("pwd", cwd=str(project / "inner"))["verdict"] == "allow"


def test_claudes_hook_gets_allow_deny_ask_or_no_opinion(server):
    commands = ("ls", "cat .env", "git push --force", "make lint")
    assert [verdict_in(hook(server, command=command)) for command in commands] == ["allow", "deny", "ask", None]
    assert verdict_in(server.agent.post("/v1/hook/claude", content=b"{").raise_for_status().json()) == "deny"


def test_a_claude_session_stays_in_the_project_where_it_started(trusted):
    other = other_project(trusted)
    trusted.trust(other)
    start = json.dumps({"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(trusted.project)})
    trusted.gatepost("hook", "claude", stdin=start, environment={"CLAUDE_PROJECT_DIR": str(trusted.project)})
    with Served(trusted, "--strict", environment={"CLAUDE_PROJECT_DIR": str(other)}) as server:
        assert verdict_in(hook(server, command="make lint", cwd=other)) == "ask"
        assert verdict_in(hook(server, command="make lint", cwd=other, session="two")) == "allow"


def test_the_servers_runner_confines_the_command_that_claude_is_given(trusted):
    require("bwrap")
    trusted.write("peek.sh", "echo ran; cat .env\n")
    with Served(trusted, "--runner", "bwrap", "--mode", "accept-edits") as server:
        reply = hook(server, command="sh peek.sh")
    assert verdict_in(reply) == "allow"
    command = ["bash", "-c", reply["hookSpecificOutput"]["updatedInput"]["command"]]
    done = subprocess.run(command, cwd=trusted.project, env=trusted.environment, capture_output=True, text=True)
    assert done.stdout == "ran\n", done.stderr
