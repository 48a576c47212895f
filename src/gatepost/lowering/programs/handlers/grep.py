"""grep and diff: says which files they open under a folder."""

from gatepost.lowering.programs.arguments import Arguments
from gatepost.lowering.programs.findings import Findings
from gatepost.model.effects import Action
from gatepost.model.trees import NameFilter, Tree


def describe(arguments: Arguments, found: Findings) -> None:
    recurses_by_value = any(value not in ("read", "skip") for value in arguments.values("-d"))
    if not (arguments.has("-r", "-R") or recurses_by_value):
        return
    found.tree = Tree(
        names=_name_filters(arguments),
        skip_folders=tuple(glob.rstrip("/") for glob in arguments.values("--exclude-dir") if isinstance(glob, str)),
        follows_links=arguments.has("-R", "-S"),
        leave_out_file="--exclude={}",
        leave_out_folder="--exclude-dir={}",
    )
    if recurses_by_value:
        for word in arguments.operands[0 if arguments.has("-e", "-f") else 1 :] or (".",):
            found.access(Action.READ, word, found.tree)


def _name_filters(arguments: Arguments) -> tuple[NameFilter, ...]:
    filters: list[NameFilter] = []
    for given in arguments.given("--include", "--exclude", "--exclude-from"):
        keep = "--include" in given.option.spellings
        for glob in given.values:
            # BSD grep also compares a glob with the whole path.
            is_clear = isinstance(glob, str) and "/" not in glob and "--exclude-from" not in given.option.spellings
            if is_clear:
                filters.append(NameFilter(str(glob), keep))
            elif keep or not filters:
                # Even an exclusion that is not understood matters when it is first: unmatched files are then opened.
                filters.append(NameFilter("*", True))
    return tuple(filters)


def diff(arguments: Arguments, found: Findings) -> None:
    left_out = tuple(glob for glob in arguments.values("-x") if isinstance(glob, str))
    found.tree = Tree(
        names=tuple(NameFilter(glob, False) for glob in left_out),
        skip_folders=left_out,
        follows_links=not arguments.has("--no-dereference"),
        max_depth=None if arguments.has("-r") else 1,
        leave_out_file="-x {}",
        leave_out_folder="-x {}",
    )
