"""Follows the working folder through cd, pushd and popd."""

from gatepost.lowering.shell.expansion import Expander
from gatepost.lowering.shell.ledger import Ledger, Reliance, escape
from gatepost.lowering.shell.state import Outcome, State, States, merge
from gatepost.model import paths
from gatepost.model.limits import PATH_LENGTH
from gatepost.model.words import Word

_NAME_LENGTH = 60
"""Well inside every disk's limit, whatever the characters."""


def _change_folder(shell: Expander, arguments: tuple[Word, ...]) -> Outcome:
    physical = arguments[:1] == ("-P",)
    operands = arguments[arguments[:1] in (("-P",), ("-L",), ("--",)) :]
    target: Word | None = operands[0] if operands else shell.variable("HOME").value
    if target == "-":
        target = shell.state.previous
    elif len(operands) > 1 or (isinstance(target, str) and target.startswith(("-", "+"))):
        target = None
    outcome = _enter(shell, target if isinstance(target, str) else None, physical)
    return _printing(outcome.success, outcome.failure) if "-" in operands else outcome


def _printing(success: States, failure: States) -> Outcome:
    """A builtin that prints the new folder reports a failure if it cannot print, though it has moved."""
    return Outcome(success, merge(failure, success))


def _push_folder(shell: Expander, arguments: tuple[Word, ...]) -> Outcome:
    before = shell.state
    target = arguments[0] if len(arguments) == 1 else None
    if not isinstance(target, str) or target.startswith(("-", "+")):
        shell.state = before._replace(pushed=None)
        return _enter(shell, None)
    outcome = _enter(shell, target)
    pushed = (*(before.pushed or ())[-8:], before.cwd)
    return _printing(tuple(state._replace(pushed=pushed) for state in outcome.success), outcome.failure)


def _pop_folder(shell: Expander, arguments: tuple[Word, ...]) -> Outcome:
    before = shell.state
    if arguments or not before.pushed:
        shell.state = before._replace(pushed=None)
        return _enter(shell, None)
    outcome = _enter(shell, before.pushed[-1])
    return _printing(tuple(state._replace(pushed=before.pushed[:-1]) for state in outcome.success), outcome.failure)


FOLDER_CHANGERS = {"cd": _change_folder, "pushd": _push_folder, "popd": _pop_folder}


def _enter(shell: Expander, target: str | None, physical: bool = False) -> Outcome:
    state, ledger = shell.state, shell.scope.ledger
    path = None if shell.scope.remote else _destination(state, target, ledger)
    if path is None or ((physical or "/.." in path) and ledger.changes.is_stale(path)):
        lost = (state._replace(cwd=None, previous=state.cwd),)
        return _printing(lost, (state,))
    view = ledger.view
    folder = view.real(path) if physical else paths.collapse(path)
    arrived = (state._replace(cwd=folder, previous=state.cwd),)
    # cd reads `..` as text. But the shell may know its own folder by another name, and it falls back on the disk.
    if "/.." in path and view.real(path) != view.real(folder):
        return Outcome(merge(arrived, (arrived[0]._replace(cwd=view.real(path)),)), (state,))
    if not (_exists(path, state, ledger) and ledger.changes.can_vouch_for(path)):
        return Outcome(arrived, (state,))
    ledger.add(Reliance(path, None, shell.span))
    return Outcome(arrived, ())


def _destination(state: State, target: str | None, ledger: Ledger) -> str | None:
    if target is None:
        return None
    if paths.is_absolute(target):
        path = target
    elif state.cwd is None or (ledger.view.environment.get("CDPATH") and target.split("/")[0] not in (".", "..")):
        return None
    else:
        path = paths.join(state.cwd, target)
    # Bash keeps two leading slashes, which on some systems lead to the network.
    return path if len(path) < PATH_LENGTH // 4 and not path.startswith("//") else None


def _exists(path: str, state: State, ledger: Ledger) -> bool:
    if not state.made:
        return ledger.view.is_folder(path)
    # Each folder that `..` leaves must exist as well.
    names = path.split("/")
    stops = ["/".join(names[:index]) for index, name in enumerate(names) if name == ".."] + [path]
    return all(stop in state.made or ledger.view.is_folder(stop) for stop in map(paths.collapse, stops))


def with_made_folders(state: State, arguments: tuple[Word, ...], ledger: Ledger) -> State:
    """The state after `mkdir`, with the folders that nothing can keep it from making."""
    operands = [word for word in arguments if word != "-p"]
    if len(operands) > 16 or any(not isinstance(word, str) or word.startswith("-") for word in operands):
        return state
    for operand in operands:
        path = _destination(state, str(operand), ledger)
        if path and "/.." not in path and len(state.made) < 256:
            missing = _missing_folders(paths.collapse(path), state, ledger)
            if len(missing) == 1 or "-p" in arguments:
                state = state._replace(made=state.made.union(missing))
    return state


def _missing_folders(path: str, state: State, ledger: Ledger) -> list[str]:
    """The folders to make on the way to a path; none if a file is in the way or the place may not be writable."""
    view = ledger.view
    missing: list[str] = []
    while path not in state.made and not view.is_folder(path):
        if len(paths.base_name(path)) > _NAME_LENGTH or len(missing) > 16:
            return []
        missing.append(path)
        path = paths.parent(path)
    writable = (view.project, "/tmp", view.environment.get("TMPDIR") or "/tmp")
    if not missing or not any(paths.is_inside(view.real(path), view.real(root)) for root in writable):
        return []
    ledger.budget.spend(20)
    # The last character in brackets makes it a glob, which also finds a link that leads nowhere.
    in_the_way = view.glob(f"{escape(missing[-1][:-1])}[{escape(missing[-1][-1])}]", "/")
    return missing if in_the_way == [] else []
