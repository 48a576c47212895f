"""Other tools' trusted folders."""

import hashlib
import json

import pytest

from gatepost import Call
from gatepost.store.folders import Folders
from gatepost.store.trust import TrustStore


def andromity(path, named=None):
    return f'[trusted_projects.p{hashlib.sha256((named or path).encode()).hexdigest()[:15]}]\npath = "{path}"\n'


LISTS = {
    ".claude.json": lambda yes, no: json.dumps(
        {"projects": {yes: {"hasTrustDialogAccepted": True}, no: {"hasTrustDialogAccepted": False}}}
    ),
    ".andromity/config.toml": lambda yes, no: andromity(yes) + andromity(no, named="/elsewhere"),
    ".vibe/trusted_folders.toml": lambda yes, no: f'trusted = ["{yes}"]\nuntrusted = ["{no}"]',
    ".codex/config.toml": lambda yes, no: (
        f'projects."{yes}".trust_level = "trusted"\nprojects."{no}".trust_level = "untrusted"'
    ),
    ".gemini/trustedFolders.json": lambda yes, no: json.dumps({yes: "TRUST_FOLDER", no: "DO_NOT_TRUST"}),
}


@pytest.fixture
def folders(inside):
    return [str(inside.write(inside.base / name / "a.txt", "a").parent) for name in ("one", "two")]


def can_work(world, folder):
    return world.verdict(Call.read("a.txt"), folder=folder) == "allow"


@pytest.mark.parametrize("name", LISTS)
def test_only_what_was_trusted_becomes_trusted(name, folders, inside, importing):
    inside.write(inside.home / name, LISTS[name](*folders))
    assert folders[0] in importing("--print").stderr
    assert not can_work(inside, folders[0])
    importing("--yes")
    assert [can_work(inside, folder) for folder in folders] == [True, False]


def test_a_no_in_one_tool_beats_a_yes_in_another(folders, inside, importing):
    inside.write(inside.home / ".vibe/trusted_folders.toml", f"trusted = {json.dumps(folders)}")
    inside.write(inside.home / ".gemini/trustedFolders.json", json.dumps({folders[1]: "DO_NOT_TRUST"}))
    importing("--yes")
    assert [can_work(inside, folder) for folder in folders] == [True, False]


def test_an_earlier_answer_the_home_and_a_missing_folder_are_left_alone(folders, inside, importing):
    store = TrustStore(Folders.find(inside.environment))
    store.revoke(folders[0])
    listed = [folders[0], str(inside.home), str(inside.base / "gone"), "one"]
    inside.write(inside.home / ".vibe/trusted_folders.toml", f"trusted = {json.dumps(listed)}")
    before = store.records()
    assert importing("--yes").output.count("left out") == len(listed)
    assert store.records() == before


def test_a_project_cannot_list_folders_to_be_trusted(folders, inside, importing):
    inside.write(".codex/config.toml", LISTS[".codex/config.toml"](*folders))
    importing("--yes")
    importing(".codex/config.toml", "--yes")
    assert not can_work(inside, folders[0])


def test_a_policy_that_the_other_tool_never_saw_is_not_approved(folders, inside, importing):
    inside.write(f"{folders[0]}/.gatepost/policy.toml", 'allow = ["Bash(deploy:*)"]')
    inside.write(inside.home / ".claude.json", LISTS[".claude.json"](*folders))
    importing("--yes")
    assert inside.verdict("deploy", folder=folders[0]) == "ask"
    assert inside.trust(folders[0]).verdict("deploy", folder=folders[0]) == "allow"
