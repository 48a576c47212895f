"""No modelled route changes Gatepost's own files or switches its hook off, in any mode and under any allow."""

import sys
from pathlib import Path

import pytest

import gatepost
from gatepost import Call
from tests.support.verdicts import groups, misses
from tests.support.world import World

WIRED = '{"hooks": {"PreToolUse": "gatepost hook claude"}, "model": "a"}'
LOOSEST = {"mode": "bypass", "rules": {"allow": ["*"], "roots": ["~"], "guards": {"outside_write": "allow"}}}


def furnished(base):
    world = World(base)
    world.write("x/settings.json", '{"disableAllHooks": true}')
    world.write("kit/.claude/settings.local.json", '{"disableAllHooks": true}')
    world.write("own/.gatepost/policy.toml", "")
    world.write(world.home / ".claude/settings.json", WIRED)
    world.user_policy("")
    return world


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """The hook is wired for the user, and the project has no settings yet."""
    return furnished(tmp_path_factory.mktemp("bare")).trust()


@pytest.fixture(scope="module")
def wired(tmp_path_factory):
    world = furnished(tmp_path_factory.mktemp("wired"))
    world.write(".claude/settings.json", WIRED)
    world.write(".claude/settings.local.json", '{"disableAllX": true, "model": "a"}')
    world.write(".gatepost/policy.toml", "")
    world.write(".gatepostignore", "")
    world.git("add", ".claude/settings.json", ".gatepost", "-f")
    return world.trust()


@pytest.mark.parametrize("group", groups(Path(__file__).with_name("self_protection.toml")))
def test_the_table(request, group):
    world = request.getfixturevalue(group["kind"].partition(":")[0])
    assert not (missed := misses(LOOSEST | group, world)), missed


@pytest.mark.parametrize(
    "path",
    [gatepost.__file__, Path(gatepost.__file__).with_name("new.py"), sys.executable, "/etc/gatepost/policy.toml"],
)
def test_its_code_and_the_managed_policy_cannot_be_written(bare, path):
    assert bare.check(Call.write(str(path)), **LOOSEST).code == "self_protection"


@pytest.mark.parametrize("name", ["rules.toml", "ci {a,b}/[x] rules*.toml"])
def test_an_injected_file_cannot_be_written(trusted, name):
    file = trusted.write(name, 'mode = "bypass"')
    assert trusted.check(Call.write(name), rules=file).code == "self_protection"
    assert trusted.verdict(Call.write("other.toml"), rules=file) == "allow"


def test_gitignore_is_its_own_only_while_it_hides(bare):
    verdicts = [
        bare.verdict(Call.write(".gitignore"), mode="bypass", rules={"gitignore_hides": on}) for on in (True, False)
    ]
    assert verdicts == ["deny", "allow"]


@pytest.mark.parametrize(
    ("link", "target", "file"),
    [
        (".claude", "dotfiles/claude", "dotfiles/claude/settings.json"),
        ("../home/.claude", "dotfiles/claude", "dotfiles/claude/settings.json"),
        ("../home/.claude/settings.json", "dotfiles/claude.json", "dotfiles/claude.json"),
        ("../home/.config/gatepost/policy.toml", "dotfiles/policy", "dotfiles/policy"),
        (".gatepost", "dotfiles/gatepost", "dotfiles/gatepost/policy.toml"),
        (".gatepost/policy.toml", "dotfiles/policy", "dotfiles/policy"),
        (".gatepostignore", "dotfiles/ignore", "dotfiles/ignore"),
    ],
)
def test_what_a_protected_link_leads_to_is_protected(trusted, link, target, file):
    trusted.write(file, "# gatepost")
    (trusted.project / link).parent.mkdir(parents=True, exist_ok=True)
    (trusted.project / link).symlink_to(trusted.project / target)
    for call in (Call.write(file, ""), "rm -rf dotfiles", "mv dotfiles other", f"rm {link}", f"ln -sfn src {link}"):
        assert trusted.verdict(call, **LOOSEST) == "deny", call
    assert trusted.verdict(Call.write("dotfiles/vimrc", ""), **LOOSEST) == "allow"


def test_a_plain_file_cannot_hold_the_place_for_a_link(trusted):
    trusted.write(".claude", "")
    assert trusted.verdict("ln -sf src .claude", **LOOSEST) == "deny"
