"""What the proxy does with the messages, and the endings, that the SDK's client never produces."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from gatepost.model.limits import PAYLOAD_BYTES
from tests.adapters.mcp.clients import TOKEN

ECHO = [sys.executable, str(Path(__file__).with_name("echo_server.py"))]
PEEK = {"name": "peek", "arguments": {"at": 1}}


class Wire:
    def __init__(self, process):
        self.process = process

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, params=None):
        self.send(id="asked", method=method, params=params or {})
        return self.receive()


@pytest.fixture
def wire(trusted):
    command = [sys.executable, "-m", "gatepost", "mcp", "--", *ECHO]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=trusted.project, env=trusted.environment, text=True, **pipes) as process:
        (watchdog := threading.Timer(60, process.kill)).start()  # A reply that never comes must not hang the test.
        yield Wire(process)
        watchdog.cancel()
        process.terminate()


def test_what_is_unknown_passes_and_a_malformed_call_does_not(wire):
    params = {"nested": [1, None, {"é": 2.5}], "requestState": TOKEN}
    assert wire.ask("vendor/list", params)["result"]["params"] == params
    error = wire.ask("fail", {"message": f"bad {TOKEN}", "data": [TOKEN]})["error"]
    assert error == {"code": 7, "message": "bad [REDACTED]", "data": ["[REDACTED]"]}
    wire.send(method="tools/call", params=PEEK)
    wire.send(method="vendor/note")
    for params in ({}, {"name": 1}, {"name": "peek", "arguments": []}, {"name": "peek", "Name": "other"}):
        assert wire.ask("tools/call", params)["result"]["isError"]
    for params in ({}, {"uri": "http://["}):
        assert "Gatepost denied" in wire.ask("resources/read", params)["error"]["message"]
    wire.send(id=1, method="hang")
    wire.send(id=1, method="tools/call", params=PEEK)
    assert "in use" in wire.receive()["error"]["message"]
    assert wire.ask("ping")["result"]["seen"] == ["vendor/list", "fail", "vendor/note", "hang", "ping"]


def test_a_cancelled_call_withdraws_its_question_and_a_late_yes_runs_nothing(wire):
    wire.ask("initialize", {"capabilities": {"elicitation": {}}})
    wire.send(id=1, method="tools/call", params=PEEK)
    question = wire.receive()
    assert wire.ask("ping")["id"] == "asked"
    wire.send(method="notifications/cancelled", params={"requestId": 1})
    assert wire.receive()["params"] == {"requestId": question["id"]}
    yes = {"action": "accept", "content": {"answer": "once"}}
    wire.send(id=question["id"], result=yes)

    wire.send(id=2, method="tools/call", params=PEEK)
    wire.send(id=wire.receive()["id"], result=yes)
    assert wire.receive()["result"]["seen"] == ["initialize", "ping", "notifications/cancelled", "tools/call"]


def test_a_yes_is_good_once_and_only_for_the_call_that_was_shown(wire):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    }

    def call(token=None, **changes):
        yes = {
            "requestState": token,
            "inputResponses": {"gatepost": {"action": "accept", "content": {"answer": "once"}}},
        }
        return wire.ask("tools/call", PEEK | {"_meta": meta} | (yes if token else {}) | changes)["result"]

    assert call("gatepost-made-up")["resultType"] == "input_required"
    assert call(call()["requestState"], arguments={"at": 2})["resultType"] == "input_required"
    token = call()["requestState"]
    assert call(token)["params"] == PEEK | {"_meta": meta}
    assert call(token)["resultType"] == "input_required"


def test_when_the_server_stops_so_does_the_proxy_and_no_request_hangs(wire):
    assert "has stopped" in wire.ask("exit")["error"]["message"]
    assert wire.process.wait(60) == 2
    errors = wire.process.stderr.read()
    assert "echo-server has stopped" in errors
    assert "Traceback" not in errors


def test_a_signal_stops_the_server_too(wire):
    server = wire.ask("ping")["result"]["pid"]
    wire.process.terminate()
    assert wire.process.wait(60) == 0
    assert not psutil.pid_exists(server)
    assert "Traceback" not in wire.process.stderr.read()


def test_requests_sent_before_the_client_left_are_answered(trusted):
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": PEEK})
    done = trusted.gatepost("mcp", "--mode", "full", "--", *ECHO, stdin=f"\r\n{request}\r\n")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["result"]["params"] == PEEK


def test_a_message_over_the_limit_is_refused(trusted):
    done = trusted.gatepost("mcp", "--", *ECHO, stdin=" " * PAYLOAD_BYTES + "{}\n")
    assert done.returncode == 2
    assert "over the limit of 32 MiB" in done.stderr
