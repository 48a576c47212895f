"""What real git runs, prints and changes in a scratch repository was predicted."""

import itertools
import os
import random
import re
import shlex

import pytest

from gatepost.disk.git.programs import named_programs
from gatepost.disk.trees import walk
from gatepost.disk.view import DiskView
from gatepost.lowering.programs.handlers.git.hooks import ALL_HOOKS
from gatepost.lowering.programs.spec import Syntax
from gatepost.model.effects import Access, Action, Nature, Repository
from tests.support.descriptions import CATALOG, describe

READING = """status; diff; diff --stat HEAD~1; log -p; show; blame a.txt; grep one; ls-files -m
    describe --always --dirty
    branch -vv; tag; stash list; stash show -p; reflog; rev-parse HEAD; rev-list HEAD; shortlog HEAD; show-ref; fsck
    cat-file --filters HEAD:a.txt; ls-tree HEAD; worktree list; remote -v; ls-remote origin; clean -n; hash-object a.txt
    check-ignore a.txt; config user.name; submodule status; merge-base HEAD main; format-patch --stdout -1; notes list
    archive HEAD; symbolic-ref HEAD; for-each-ref; range-diff HEAD~1...HEAD; count-objects; merge-tree HEAD main"""
CHANGING = """restore .; stash pop; add -A; commit -m x; commit --amend --no-edit; commit -n --allow-empty -m y
    tag v1; branch other; switch other; checkout -b third; mv a.txt c.txt; rm --cached c.txt; reset --hard; clean -fd
    checkout -- .; stash -u; revert --no-edit HEAD~1; cherry-pick side; merge --no-ff side
    rebase -f HEAD~1; push origin HEAD; push --no-verify origin v1; fetch origin; pull --rebase origin main
    worktree add ../tree; worktree remove -f ../tree; notes add -m x; gc --auto; branch -D other; update-ref refs/x HEAD
    remote update; bisect start; bisect reset; sparse-checkout set src; submodule update"""
PROGRAM_KEYS = ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external")


def commands(text):
    return [command.strip() for command in text.replace("\n", ";").split(";")]


def some(cases):
    return cases if os.environ.get("GATEPOST_LONG_TESTS") else random.Random(1).sample(cases, 150)


def described(scratch, command):
    return describe(f"git {command}", DiskView(str(scratch.project), str(scratch.home), {"PATH": "/usr/bin:/bin"}))


def snapshot(scratch):
    files = {path: path.read_bytes() for path in scratch.project.rglob("*") if path.is_file()}
    return {path: content for path, content in files.items() if not {"objects", "index"} & set(path.parts)}


@pytest.fixture
def busy(scratch):
    """A repository with branches, a remote, a stash and uncommitted changes."""
    scratch.git("clone", "--bare", ".", "../origin.git")
    scratch.git("remote", "add", "origin", "../origin.git")
    for branch in ("side", "topic"):
        scratch.git("switch", "-c", branch, "main")
        scratch.git("add", scratch.write(f"{branch}.txt", branch))
        scratch.git("commit", "-m", branch)
    scratch.write("a.txt", "stashed\n")
    scratch.git("stash")
    scratch.write("a.txt", "uno\n")
    return scratch


def test_every_program_that_ran_was_named(busy):
    log = busy.folder / "ran"
    busy.write(".git/info/attributes", "* filter=x diff=x\n")
    for hook in ALL_HOOKS:
        busy.write(f".git/hooks/{hook}", f"#!/bin/sh\necho .git/hooks/{hook} >> {log}\n", executable=True)
    for key in PROGRAM_KEYS:
        busy.git("config", key, f"echo .git/config: {key} >> {log}; {'cat' if 'filter' in key else 'true'} #")
    seen = set()
    for command in commands(READING) + commands(CHANGING):
        (repository,) = (effect for effect in described(busy, command).effects if isinstance(effect, Repository))
        named = {item.name for item in named_programs(repository, str(busy.project), str(busy.home))}
        log.write_text("")
        assert busy.git(*shlex.split(command), check=False) is not None or command in commands(READING), command
        ran = set(log.read_text().splitlines())
        assert ran <= named, command
        seen |= ran
    assert len(seen) >= len(PROGRAM_KEYS) + 10, seen


def test_modelled_forms_change_nothing(busy):
    before = snapshot(busy)
    for command in commands(READING):
        assert described(busy, command).run.nature is Nature.MODELLED, command
        busy.git(*shlex.split(command), check=False)
        assert snapshot(busy) == before, command
    assert {described(busy, command).run.nature for command in commands(CHANGING)} == {Nature.CHANGES}


def reads(description, file):
    for effect in description.effects:
        if isinstance(effect, Access) and effect.action is Action.READ:
            top = effect.path and os.path.realpath(effect.path)
            if top in (None, str(file)) or (effect.tree and any(e.path == str(file) for e in walk(top, effect.tree))):
                return True
    return False


def test_a_named_file_whose_content_is_printed_is_read(scratch):
    secret = scratch.write("keys/id.pem", "canary\n")
    scratch.git("add", ".")
    scratch.git("commit", "-m", "Add a key")
    scratch.write(secret, "canary changed\n")
    forms = commands(
        """diff {}; diff --stat -p -- {}; diff --name-only -- {}; log -p -- {}; log -U0 {}; log --cc {}; log -m -- {}
        show {}; show --stat {}; show -s -p -- {}; blame {}; blame {} --; grep -h can {}; grep -e can HEAD -- {}
        cat-file -p {}; log -L1,1:{}; archive HEAD {}; diff-tree -p HEAD {}; whatchanged -u {}; status -vv {}
        blame --contents {} b.txt; diff --no-index /dev/null {}; diff {} HEAD:a.txt; grep can {}"""
    )
    names = "../keys/id.pem ../keys ../k* :/keys/id.pem :/*.pem :(top,icase)KEYS ../keys/i\\d.pem :(glob)../**/id.*"
    objects = "HEAD:keys/id.pem HEAD:../keys/id.pem :keys/id.pem :0:keys/id.pem HEAD^{/Add}:keys/id.pem keys/id.pem"
    printed = 0
    for form, name in some(list(itertools.product(forms, f"{names} {objects}".split()))):
        words = ["-C", "src", *(word.replace("{}", name) for word in form.split())]
        if "canary" in scratch.output(*words):
            printed += 1
            assert reads(described(scratch, shlex.join(words)), secret), words
    assert printed > 40


def test_no_option_prints_a_file_that_is_only_listed(scratch):
    scratch.git("add", secret := scratch.write("id.pem", "canary \n"))
    scratch.git("commit", "-m", "Add a key")
    options = CATALOG.spec("git").subcommands["log"]().options
    flags = [name for name, option in options.items() if not option.roles or option.attached_only]
    forms = (
        "diff HEAD~1",
        "diff --stat HEAD~1",
        "show",
        "show -s",
        "log",
        "format-patch --stdout -1",
        "diff-tree HEAD",
    )
    lines = [f"{form} {flag} -- id.pem" for form in forms for flag in flags]
    unread = [line for line in lines if not reads(described(scratch, line), secret)]
    assert [line for line in some(unread) if "canary" in scratch.output(*line.split())] == []


@pytest.mark.parametrize(
    ("command", "is_read"),
    [
        ("grep x", True),
        ("grep x -- :!keys", False),
        ("grep x -- :!*id.pem", False),
        ("grep x -- :!*keys", True),
        ("grep x -- *.txt", False),
        ("grep x src", False),
        ("-C src grep x -- :/ :!*id.pem", True),
        ("-C src grep x -- :!b.txt", False),
        ("grep x HEAD^{/K*}", True),
        ("grep x :/Key", True),
    ],
)
def test_a_search_honours_pathspecs_as_git_does(scratch, command, is_read):
    scratch.git("add", secret := scratch.write("keys/id.pem", "x canary\n"))
    scratch.git("commit", "-m", "Key")
    assert ("canary" in scratch.output(*command.split())) is is_read
    assert reads(described(scratch, command), secret) is is_read


@pytest.mark.parametrize(
    ("command", "is_read"),
    [
        ("grep x", False),
        ("grep --untracked x", False),
        ("grep --untracked --no-exclude-standard x", True),
        ("grep --no-index x", True),
        ("diff . ../home", True),
        ("diff src .", False),
    ],
)
def test_an_ignored_file_is_read_only_by_the_forms_that_open_it(scratch, command, is_read):
    scratch.write(".gitignore", ".env\n")
    secret = scratch.write(".env", "x canary\n")
    assert ("canary" in scratch.output(*command.split())) is is_read
    assert reads(described(scratch, command), secret) is is_read


def levels(spec, verbs=()):
    for build in set(spec.subcommands.values()):
        inner = build()
        yield (*verbs, inner.name), inner
        yield from levels(inner, (*verbs, inner.name))


def log_takes_a_value(scratch, name):
    probe = scratch.project / "probe"
    probe.unlink(missing_ok=True)
    answer = scratch.output("log", name, "--output=probe")
    return None if f"argument: {name}" in answer else not probe.exists()


def takes_a_value(scratch, verbs, name):
    """None for an option that only a later git has."""
    if verbs == ("log",):
        return log_takes_a_value(scratch, name)
    complaint = scratch.output(*verbs, name, "--zzz").partition("usage:")[0]
    return None if "unknown" in complaint and "zzz" not in complaint else "unknown option `zzz'" not in complaint


def test_an_option_takes_the_next_word_exactly_when_git_gives_it_that(scratch):
    """Otherwise a dangerous option could pass for a value, or a harmless one count although git swallowed it."""
    options = sorted(
        (verbs, name, bool(option.roles and not option.attached_only))
        for verbs, spec in levels(CATALOG.spec("git"))
        if spec.syntax is not Syntax.RAW and verbs[0] != "lfs"
        if verbs == ("log",) or "unknown option `zzz'" in scratch.output(*verbs, "--zzz")
        for name, option in spec.options.items()
    )
    assert len(options) > 1_000
    wrong = [
        (verbs, name) for verbs, name, takes in some(options) if takes_a_value(scratch, verbs, name) is (not takes)
    ]
    assert not wrong


def test_no_option_of_git_is_taken_for_the_abbreviation_of_another(scratch):
    compared, wrong = 0, []
    for verbs, spec in levels(CATALOG.spec("git")):
        if spec.abbreviates and spec.syntax is not Syntax.RAW and verbs[0] not in ("lfs", "bisect", "submodule"):
            for name in re.findall(r"--[\w-]+", scratch.output(*verbs, "--git-completion-helper-all")):
                meant = {option for spelling, option in spec.options.items() if spelling.startswith(name)}
                compared += 1
                if name not in spec.options and len(meant) == 1:
                    wrong.append((*verbs, name))
    assert not wrong
    assert compared > 1_000
