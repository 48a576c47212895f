"""The git subcommands that show history, differences and file content."""

import re

from gatepost.lowering.programs.arguments import Arguments, parse
from gatepost.lowering.programs.findings import Findings
from gatepost.lowering.programs.handlers.git import pathspecs
from gatepost.lowering.programs.handlers.git.program import certainly, changes, read_from_top
from gatepost.lowering.programs.roles import apply_spec
from gatepost.lowering.programs.spec import Syntax
from gatepost.model import paths
from gatepost.model.effects import Action, Tag
from gatepost.model.words import Unknown, Word, shown

_SHOW_CONTENT = (
    *("--patch", "--unified", "--patch-with-stat", "--patch-with-raw", "--binary", "--word-diff", "--word-diff-regex"),
    *("--color-words", "--function-context", "--cc", "--dd", "--diff-merges", "--remerge-diff", "--check", "-c"),
    *("-S", "-G", "-I"),
)
_SHOW_NAMES = ("--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--raw", "--no-patch", "--quiet")


def like_log(arguments: Arguments, found: Findings) -> None:
    """Reads the words of a subcommand that takes the options of `git log` besides its own."""
    log, own = arguments.specs[0].subcommands["log"](), arguments.spec
    above = arguments.specs[-2].options
    added = {name: option for name, option in own.options.items() if above.get(name) is not option}
    options = {**own.options, **log.options, **added}
    spec = own._replace(syntax=Syntax.GNU, options=options, handler=log.handler, number_option="--max-count")
    reread = parse(spec, (arguments.verb, *arguments.operands))
    found.flags.update(reread.flags, reread.unlisted)
    found.accounted.update(given.word for given in reread.options)
    apply_spec(reread, found)
    read_from_top(reread, found)


def reflog(arguments: Arguments, found: Findings) -> None:
    verb = arguments.operands[0] if arguments.operands else "show"
    if verb in ("expire", "delete", "drop", "write") or isinstance(verb, Unknown):
        changes(arguments, found)
        found.hazard(Tag.DESTRUCTIVE, shown(verb), "erases the record from which lost commits are recovered")
    if verb not in ("expire", "delete", "drop", "write"):
        like_log(arguments._replace(operands=arguments.operands[verb in ("show", "list", "exists") :]), found)


def log(arguments: Arguments, found: Findings) -> None:
    name = arguments.spec.name
    revisions, named = pathspecs.split_revisions(arguments, found)
    for given in arguments.options:
        # git makes several passes over these words, and an early one can take such a value for an option.
        if len(given.places) > 1 and re.match(r"-[-L]", shown(given.values[0])):
            found.could_be_anything(Unknown(shown(given.values[0])))
    if name == "blame":
        # `git blame -- FILE REVISION` and `git blame FILE --` are both accepted.
        named = pathspecs.split_revisions(arguments._replace(before_dashes=None), found)[1]
        for word in named:
            found.access(Action.READ, word)
        return
    for word in arguments.values("-L"):
        found.access(Action.READ, _traced_file(word))
    shows_content = _shows_content(arguments)
    if name == "diff" and _compares_files(arguments, found):
        for word in arguments.operands:
            found.access(Action.READ if shows_content else Action.LIST, word, pathspecs.EVERYTHING)
    if shows_content or name == "show":
        pathspecs.read_objects(revisions, found, None if name == "show" else pathspecs.TRACKED)
    if shows_content:
        pathspecs.read_committed(named, found)
    else:
        pathspecs.touch(Action.LIST, named, found)
    if name == "rev-list" and arguments.has("--count") and arguments.flags <= {"--count", "--all", "--no-merges"}:
        found.prints_plain_word = True


def grep(arguments: Arguments, found: Findings) -> None:
    is_vague = "(" in arguments.operands[: arguments.before_dashes]
    if is_vague:
        found.give_up("it has patterns in brackets")
    skip = 0 if arguments.has("-e", "-f") else 1
    found.accounted.update(arguments.operands[:skip])
    revisions, named = pathspecs.split_revisions(arguments, found, skip)
    tree = pathspecs.TRACKED
    if arguments.has("--no-index", "--untracked", "--recurse-submodules") or arguments.unlisted:
        ignores = certainly(arguments, "--untracked", "--exclude-standard")
        tree = pathspecs.NOT_IGNORED if ignores else pathspecs.EVERYTHING
    pathspecs.read_objects(revisions, found, tree)
    if arguments.before_dashes is None or arguments.before_dashes < skip:
        named = [word for word in named if pathspecs.is_path(word, found)]
        # `:/text` and `HEAD^{/text}` can also name a commit, by its message.
        is_vague = is_vague or any(re.search(r"^:/|[@^]\{", shown(word)) for word in named)
    if is_vague or all(map(pathspecs.excludes, named)):
        named.append(".")
    # A tracked file is searched even if it is ignored.
    for each in (tree, pathspecs.TRACKED) if tree is pathspecs.NOT_IGNORED else (tree,):
        pathspecs.read_committed(named, found, each, walks_top=True)


def objects(arguments: Arguments, found: Findings) -> None:
    if not certainly(arguments, "-e", "-t", "-s"):
        pathspecs.read_objects(arguments.operands, found)


def archive(arguments: Arguments, found: Findings) -> None:
    pathspecs.read_objects(arguments.operands[:1], found, pathspecs.TRACKED)
    pathspecs.read_committed(arguments.operands[1:] or ["."], found, walks_top=True)


def names(arguments: Arguments, found: Findings) -> None:
    """Every operand is a pathspec, and only names are shown, unless `--verbose` adds a patch."""
    if arguments.spec.name != "ls-files" and arguments.has("--verbose"):
        pathspecs.touch(Action.READ, arguments.operands, found, pathspecs.TRACKED)
    else:
        pathspecs.touch(Action.LIST, arguments.operands, found)


def rev_parse(arguments: Arguments, found: Findings) -> None:
    """Without `--verify`, it prints back a word that is no revision."""
    own_flags = arguments.flags - arguments.specs[0].options.keys()
    if len(arguments.operands) == 1 and own_flags <= {"--verify", "--short", "-q", "--quiet"}:
        revision = r"\w[\w./~^{}-]*" if arguments.has("--verify", "--short") else r"HEAD[~^\d]*"
        found.prints_plain_word = re.fullmatch(revision, shown(arguments.operands[0])) is not None


def _shows_content(arguments: Arguments) -> bool:
    name = arguments.spec.name
    if name in ("format-patch", "range-diff") or arguments.unlisted or arguments.could_be_options:
        return True
    return arguments.has(*_SHOW_CONTENT) or (name in ("diff", "show") and not arguments.has(*_SHOW_NAMES))


def _traced_file(word: Word) -> Word:
    """The file in `-L 1,9:file` or `-L :function:file`."""
    plain = re.fullmatch(r"(?s)(?:[\d,+-]*|\^?:[^:\\]*):(.*)", word) if isinstance(word, str) else None
    return plain[1] if plain else Unknown(shown(word))


def _compares_files(arguments: Arguments, found: Findings) -> bool:
    """Given two paths, `git diff` acts as with `--no-index` if either is outside the work tree."""
    if arguments.has("--no-index"):
        return True
    if len(arguments.operands) != 2:
        return False
    top = pathspecs.top(found)
    places = (found.path(word) for word in arguments.operands)
    return top is None or any(path and not paths.is_inside(paths.collapse(path), top) for path in places)
