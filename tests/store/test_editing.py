import os
import tomllib

import pytest

from gatepost.model.errors import GatepostError
from gatepost.model.grades import Layer, Verdict
from tests.support.workspaces import workspace_of

PROJECT = ".gatepost/policy.toml"
LAYOUTS = {
    "empty": "",
    "no final newline": '# kept\ndeny = ["Bash(a)"]',
    "comments": '# kept\ndeny = [\n  # above\n  "Bash(a)", # beside\n]\n',
    "no last comma": 'deny = [\n  "Bash(a)" # kept\n]\n',
    "table at the end": '# kept\nmode = "default"\n\n[guards]\ncompound = "ask" # too\n',
    "only examples": '[[examples]] # kept\ncommand = "ls"\nexpect = "allow"\n',
    "array of tables": '# kept\n[[deny]]\nrule = "Bash(a)"\n',
    "capitals": '# kept\nDeny = [{ Rule = "Bash(a)" }]\n',
    "windows": '\ufeff# kept\r\ndeny = [\r\n  "Bash(a)",\r\n]\r\n',
}


@pytest.fixture
def editor(trusted):
    return workspace_of(trusted).editor()


@pytest.mark.parametrize("reason", ["", 'It "costs".'])
@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_adding_and_removing_keep_all_else(trusted, editor, text, reason):
    path = trusted.user_policy(text)
    before = editor.rules(Layer.USER)
    assert editor.add(Layer.USER, Verdict.DENY, ["Bash(b:*)", " Bash(b:*) "], reason) == ["Bash(b:*)"]
    assert editor.add(Layer.USER, Verdict.DENY, ["Bash(b:*)"]) == []
    assert trusted.verdict("b") == "deny"
    assert reason in trusted.check("b").reason
    editor.remove(Layer.USER, [Verdict.DENY], "Bash(b:*)")
    after = path.read_bytes().decode()
    assert editor.rules(Layer.USER) == before
    assert after.count("#") == text.count("#")
    assert after.count("\r\n") == (after.count("\n") if "\r\n" in text else 0)


@pytest.mark.parametrize("rule", ["Bash(echo 'a\"b\\c')", "Read(naïve/日本/**)", "Bash(echo '\x1b\t\x7f')", "Read(#a)"])
def test_a_rule_is_stored_as_it_was_given(trusted, editor, rule):
    editor.add(Layer.USER, Verdict.DENY, [rule])
    assert tomllib.loads((trusted.config / "policy.toml").read_text()) == {"version": 1, "deny": [rule]}


@pytest.mark.parametrize("content", [b"deny = [", b"dney = []", b"version = 2", "deny = []".encode("utf-16")])
def test_a_file_that_does_not_load_is_never_overwritten(trusted, editor, content):
    path = trusted.user_policy(content)
    with pytest.raises(GatepostError, match=r"policy\.toml:1"):
        editor.add(Layer.USER, Verdict.DENY, ["Bash(b)"])
    assert path.read_bytes() == content


@pytest.mark.parametrize("verdict", list(Verdict))
@pytest.mark.parametrize("rule", ["Bash(a", "", "Bahs(a)", "Read(\udcff)"])
def test_an_unusable_rule_stops_the_whole_change(trusted, editor, verdict, rule):
    with pytest.raises(GatepostError):
        editor.add(Layer.PROJECT, verdict, ["Bash(fine)", rule])
    assert not (trusted.project / ".gatepost").exists()


def test_own_writes_renew_a_good_pin_but_never_a_bad_one(trusted, editor):
    editor.add(Layer.PROJECT, Verdict.ALLOW, ["Bash(a)"])
    assert trusted.verdict("a") == "allow"
    trusted.write(PROJECT, 'allow = ["Bash(planted)"]\n')
    editor.add(Layer.PROJECT, Verdict.DENY, ["Bash(b)"])
    assert (trusted.verdict("planted"), trusted.verdict("b")) == ("ask", "deny")
    with pytest.raises(GatepostError, match="gatepost trust"):
        editor.add(Layer.PROJECT, Verdict.ALLOW, ["Bash(c)"])


def test_writing_a_lost_file_anew_does_not_drop_its_restrictions(trusted, editor):
    editor.add(Layer.PROJECT, Verdict.DENY, ["Bash(a)"])
    (trusted.project / PROJECT).unlink()
    editor.add(Layer.PROJECT, Verdict.DENY, ["Bash(b)"])
    assert (trusted.verdict("a"), trusted.verdict("b")) == ("deny", "deny")


def test_a_lost_file_that_only_allowed_can_be_started_again(trusted, editor):
    editor.add(Layer.LOCAL, Verdict.ALLOW, ["Bash(a)"])
    trusted.git("clean", "-fdxq")
    editor.add(Layer.LOCAL, Verdict.ALLOW, ["Bash(b)"])
    assert (trusted.verdict("a"), trusted.verdict("b")) == ("ask", "allow")


def test_an_untrusted_folder_takes_a_deny_but_no_allow(world):
    editor = workspace_of(world).editor()
    with pytest.raises(GatepostError, match="not trusted"):
        editor.add(Layer.LOCAL, Verdict.ALLOW, ["Bash(a)"])
    assert editor.add(Layer.LOCAL, Verdict.DENY, ["Bash(a)"]) == ["Bash(a)"]


def test_the_home_folder_is_not_made_a_project(world):
    with pytest.raises(GatepostError, match="--scope user"):
        workspace_of(world, world.home).editor().add(Layer.LOCAL, Verdict.DENY, ["Bash(a)"])


def test_the_project_file_is_shared_and_the_local_one_stays_out_of_git(trusted, editor):
    for scope in (Layer.USER, Layer.PROJECT, Layer.LOCAL):
        editor.add(scope, Verdict.DENY, ["Bash(a)"])
    assert os.stat(trusted.project / PROJECT).st_mode == os.stat(trusted.project / "README.md").st_mode
    assert os.stat(trusted.config / "policy.toml").st_mode & 0o777 == 0o600
    assert trusted.git("ls-files", "-o", "--exclude-standard", ".gatepost").split() == [".gatepost/.gitignore", PROJECT]


def test_a_link_into_dotfiles_is_kept_but_a_projects_link_out_is_refused(trusted, editor):
    target = trusted.write(trusted.home / "dotfiles/policy.toml", "")
    target.chmod(0o640)
    for link in (trusted.config / "policy.toml", trusted.project / PROJECT):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    with pytest.raises(GatepostError, match="leads out of the project"):
        editor.add(Layer.PROJECT, Verdict.DENY, ["Bash(a)"])
    editor.add(Layer.USER, Verdict.DENY, ["Bash(b)"])
    assert (tomllib.loads(target.read_text()), target.stat().st_mode & 0o777) == ({"deny": ["Bash(b)"]}, 0o640)
