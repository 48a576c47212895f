"""What a released Gatepost has stored opens whole in this one. A new version adds a sample; none is ever changed."""

import json
import tomllib
from pathlib import Path

from gatepost import Call
from gatepost.model.grades import Layer
from gatepost.store.audit import parse_line
from gatepost.store.folders import Folders
from gatepost.store.survey import survey
from gatepost.store.trust import Trust, TrustStore
from tests.support.workspaces import workspace_of

HERE = Path(__file__).parent


def test_a_policy_of_version_1(world):
    content = (HERE / "policy-1.toml").read_bytes()
    table = tomllib.loads(content.decode())
    document = workspace_of(world).loader.parse(content, "policy.toml", Layer.USER)
    sections = ("version", "use", "allow", "ask", "deny", "guards", "profiles", "tools", "examples")
    settings = {
        key: tuple(each) if isinstance(each, list) else each for key, each in table.items() if key not in sections
    }
    read = dict(document.settings)
    assert str(read.pop("guards.outside_read")) == "deny"
    assert (read, document.packs, document.warnings) == (settings, ("git",), ())
    assert [(each.rule.verdict, each.rule.text) for each in document.rules] == [
        (verdict, rule if isinstance(rule, str) else rule["rule"])
        for verdict in ("allow", "ask", "deny")
        for rule in table[verdict]
    ]
    assert document.rules[-1].rule.reason == "Releases go through CI."
    assert document.profiles == {"writer": {"read", "edit"}}
    assert (document.tools["save"].write, document.tools["save"].read) == (("path",), ("template",))
    assert [(each.call, each.expect, each.mode, each.unattended, each.trusted) for each in document.examples] == [
        (Call.shell("npm publish"), "deny", None, False, True),
        (Call("save", {"path": "a"}), "deny", "plan", True, False),
    ]


def test_a_trust_store_of_version_1_still_pins_the_same_files(world):
    policy = world.write(".gatepost/policy.toml", 'allow = ["Bash(build)"]\ndeny = ["Bash(deploy)"]\n')
    world.write(".mcp.json", '{"mcpServers": {"docs": {"command": "docs-server", "args": ["--stdio"]}}}')
    store = TrustStore(Folders.find(world.environment)._replace(state=str(HERE / "trust-1")))
    record, items = store.record("/workspace"), survey(str(world.project), str(world.home))
    assert (record.state, store.records()) == (Trust.TRUSTED, [record])
    assert ([item.name for item in items], record.unpinned(items)) == (list(record.latest), [])
    assert store.approved_content(record, ".gatepost/policy.toml") == policy.read_bytes()
    assert store.approved_lines(record, items[1].name) == ['args = ["--stdio"]', 'command = "docs-server"']


def test_an_audit_log_of_version_1():
    lines = (HERE / "audit-1.jsonl").read_bytes().splitlines()
    assert len(lines) == 3
    for line in lines:
        assert json.loads(json.dumps(parse_line(line).to_json())).items() >= json.loads(line).items()
