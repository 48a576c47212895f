"""Which hooks each git subcommand can fire, after githooks(5)."""

# Even `git status` writes the index, when it finds the times of files to be out of date.
_INDEX = frozenset({"post-index-change"})
_REFS = _INDEX | {"reference-transaction"}
_FETCH = _REFS | {"pre-auto-gc"}
_CHECKOUT = _REFS | {"post-checkout"}
_COMMIT = _FETCH | {"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-rewrite"}
_MERGE = _COMMIT | {"pre-merge-commit", "post-merge"}
_MAIL = _FETCH | {"applypatch-msg", "pre-applypatch", "post-applypatch", "post-rewrite"}
_REBASE = _MERGE | _MAIL | _CHECKOUT | {"pre-rebase"}
_PUSH = _REFS | {"pre-push"}

RECEIVING_HOOKS = _FETCH | {"pre-receive", "update", "proc-receive", "post-receive", "post-update", "push-to-checkout"}
ALL_HOOKS = _REBASE | _PUSH | RECEIVING_HOOKS | {"sendemail-validate"}

_FIRED = (
    (_INDEX, "add apply archive blame cat-file check-attr check-ignore cherry clean config count-objects describe"),
    (_INDEX, "diff diff-files diff-index diff-tree for-each-ref format-patch fsck grep hash-object log ls-files"),
    (_INDEX, "ls-remote ls-tree merge-base merge-tree mv name-rev range-diff rev-list rev-parse rm shortlog show"),
    (_INDEX, "show-branch show-ref status var whatchanged credential help submodule.status worktree.list"),
    (_REFS, "branch notes prune reflog reset stash symbolic-ref tag update-ref"),
    (_FETCH, "fetch gc remote"),
    (_CHECKOUT, "bisect checkout restore sparse-checkout switch worktree"),
    (_COMMIT, "cherry-pick commit revert"),
    (_MERGE, "merge"),
    (_MAIL, "am"),
    (_REBASE, "pull rebase submodule"),
    (_PUSH, "push"),
)
_BY_SUBCOMMAND = {name: hooks for hooks, names in _FIRED for name in names.split()}


def hooks_fired(verbs: tuple[str, ...], *, skips_checks: bool = False) -> frozenset[str]:
    """Every hook, for a subcommand that is not known. `skips_checks` stands for `--no-verify`."""
    for name in (".".join(verbs[:2]), *verbs[:1]):
        if hooks := _BY_SUBCOMMAND.get(name):
            skips = skips_checks and name in ("commit", "push")
            return hooks - {"pre-commit", "commit-msg", "pre-push"} if skips else hooks
    return ALL_HOOKS
