import os
import shutil

import pytest

from gatepost.disk.git.layout import find, worktrees
from gatepost.model.errors import GatepostError


def assert_agrees_with_git(scratch, folder):
    def ask(question):
        return scratch.git("rev-parse", "--path-format=absolute", question, cwd=folder, check=False)

    assert find(str(folder)) == (ask("--show-toplevel"), ask("--git-dir"), ask("--git-common-dir"))


def test_finds_the_repository_that_git_finds(scratch):
    scratch.git("worktree", "add", "../linked")
    scratch.git("clone", "--bare", ".", "embedded")
    scratch.git("submodule", "add", scratch.create(scratch.folder / "library"), "vendor/library")
    scratch.create(scratch.project / "apart", "--separate-git-dir", scratch.folder / "apart.git")
    (scratch.folder / "link").symlink_to(scratch.project / "src")
    for name in (".", "src", ".git/refs", "../linked/src", "embedded/refs", "vendor/library/src", "apart", "../link"):
        assert_agrees_with_git(scratch, scratch.project / name)


@pytest.mark.parametrize("head", ["", "ref: x", "ref:\t refs/x", "ref:\vrefs/x", " ref: refs/x", "a" * 39, "A" * 41])
@pytest.mark.parametrize("place", ["src", "src/.git"])
def test_a_decoy_is_a_repository_only_if_git_takes_it_for_one(scratch, place, head):
    scratch.write(f"{place}/HEAD", head)
    scratch.write(f"{place}/objects/x", "")
    assert_agrees_with_git(scratch, scratch.project / "src")
    scratch.write(f"{place}/refs/x", "")
    assert_agrees_with_git(scratch, scratch.project / "src")


def test_a_named_git_directory_has_the_folder_as_its_work_tree(scratch):
    git_dir = str(scratch.project / ".git")
    assert find(str(scratch.home), "../project/.git") == (str(scratch.home), git_dir, git_dir)
    assert find(str(scratch.project), "src") is None


def test_a_pipe_is_refused_without_waiting(scratch):
    os.mkfifo(scratch.project / ".git/commondir")
    with pytest.raises(GatepostError, match="not a regular file"):
        find(str(scratch.project))
    assert worktrees(str(scratch.project)) == (str(scratch.project),)


def test_worktrees_are_the_same_from_each_of_them(scratch):
    assert worktrees(str(scratch.project)) == (str(scratch.project),)
    for name in ("../a", ".worktrees/b", "../gone"):
        scratch.git("worktree", "add", name)
    shutil.rmtree(scratch.folder / "gone")
    expected = tuple(map(str, (scratch.project, scratch.folder / "a", scratch.project / ".worktrees/b")))
    assert {worktrees(tree) for tree in expected} == {expected}


@pytest.mark.parametrize("forgery", ["copied gitfile", "linked gitfile", "linked folder", "main gitfile", "own entry"])
def test_a_forged_worktree_does_not_join_the_project(scratch, forgery):
    scratch.git("worktree", "add", "../linked")
    forged = scratch.folder / "forged"
    forged.mkdir()
    if forgery == "copied gitfile":
        shutil.copy(scratch.folder / "linked/.git", forged)
    elif forgery == "linked gitfile":
        (forged / ".git").symlink_to(scratch.folder / "linked/.git")
    elif forgery == "linked folder":
        (forged / ".git").symlink_to(scratch.project / ".git")
    elif forgery == "main gitfile":
        scratch.write(forged / ".git", f"gitdir: {scratch.project}/.git\n")
    else:
        scratch.write(forged / ".git", "gitdir: worktrees/x\n")
        scratch.write(forged / "worktrees/x/HEAD", "ref: refs/heads/main\n")
        scratch.write(forged / "worktrees/x/gitdir", f"{forged}/.git\n")
        scratch.write(forged / "worktrees/x/commondir", f"{scratch.project}/.git\n")
    assert find(str(forged)).common_dir == str(scratch.project / ".git")
    assert worktrees(str(forged)) == (str(forged),)


def test_a_forged_entry_gains_no_root(scratch):
    other = scratch.create(scratch.folder / "other")
    scratch.git("worktree", "add", "../others-tree", cwd=other)
    for name, target in (("a", scratch.home), ("b", other), ("c", scratch.folder / "others-tree")):
        scratch.write(f".git/worktrees/{name}/gitdir", f"{target}/.git\n")
        scratch.write(f".git/worktrees/{name}/commondir", "../..\n")
    (scratch.project / ".git/worktrees/d").symlink_to(other / ".git/worktrees/others-tree")
    assert worktrees(str(scratch.project)) == (str(scratch.project),)
