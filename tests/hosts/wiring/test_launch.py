import shlex
import tomllib

import pytest

from gatepost.hosts.wiring.launch import cost_of, plan_launch
from gatepost.hosts.wiring.values import Host
from gatepost.model.errors import GatepostError


def launch(scratch, line, *, trusted=True, folder=""):
    host, *arguments = shlex.split(line)
    scratch.install(Host(host))
    return plan_launch(Host(host), scratch.machine, scratch.project + folder, arguments, trusted=trusted)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("claude -p hello --bare", "hook off"),
        ("claude --settings={}", "hook off"),
        ("codex exec --disable hooks", "hook off"),
        ("codex -cfeatures.hooks=false", "hook off"),
        ("codex --config 'features = {hooks=false}'", "hook off"),
        ("codex exec --ignore-rules", "hook off"),
        ("codex -C..", "has not checked"),
        ("opencode run --pure=true hello", "hook off"),
        ("opencode ..", "has not checked"),
        ("vibe --workdir ..", "has not checked"),
    ],
)
def test_arguments_that_escape_the_guard_are_refused(scratch, line, says):
    with pytest.raises(GatepostError, match=says):
        launch(scratch, line)


@pytest.mark.parametrize(
    "line",
    [
        "claude -c -p 'what does --bare do?'",
        "codex exec --disable apps -c model=x --trust hello",
        "gemini --yolo",
        "opencode .",
        "opencode run list ..",
        "vibe --trust -p hello",
    ],
)
def test_ordinary_arguments_are_passed_on(scratch, line):
    arguments = tuple(shlex.split(line)[1:])
    assert launch(scratch, line).arguments[-len(arguments) :] == arguments


@pytest.mark.parametrize("line", ["gemini", "opencode", "vibe --trust", "codex exec --trust", "codex -c projects={}"])
def test_an_untrusted_project_is_never_loaded(scratch, line):
    with pytest.raises(GatepostError, match="gatepost trust"):
        launch(scratch, line, trusted=False)


def test_codex_distrusts_every_folder_up_to_the_repositorys_root(scratch):
    override = launch(scratch, "codex", trusted=False, folder='/a "b"').arguments[-1]
    assert tomllib.loads(override)["projects"].keys() == {scratch.project, scratch.project + '/a "b"'}


@pytest.mark.parametrize(
    ("host", "case"),
    [
        ("gemini", {"files": {"project/.gemini/settings.json": '{"hooksConfig": {"enabled": false}}'}}),
        ("gemini", {"environment": {"GEMINI_CLI_TRUST_WORKSPACE": "false"}}),
        ("claude", {"environment": {"CLAUDE_CODE_SIMPLE": "1"}}),
    ],
)
def test_a_switch_that_no_flag_overrides_is_refused(scratch, host, case):
    scratch.arrange(case)
    with pytest.raises(GatepostError, match="hook"):
        launch(scratch, host)


def test_a_host_without_the_hook_is_not_launched(scratch):
    with pytest.raises(GatepostError, match="gatepost install claude"):
        plan_launch(Host.CLAUDE, scratch.machine, scratch.project, [], trusted=True)


def test_cost_adds_up_over_output_that_is_still_being_written():
    output = 'starting\n{"part": {"cost": 0.25}}\n{"part": {}}\n{"part": {"cost": 0.5}}\n{"part": {"co'
    assert cost_of(Host.OPENCODE).spent(output) == 0.75
    assert cost_of(Host.OPENCODE).spent("starting") is None
