"""Tells the agent what the sandbox has blocked, so that it asks the user and does not try to work around a fault."""

import re
from collections.abc import Sequence

from gatepost.model import paths
from gatepost.model.text import excerpt
from gatepost.sandbox.knowledge import knowledge
from gatepost.sandbox.process import Ending
from gatepost.sandbox.profile import Confinement
from gatepost.sandbox.traces.sweep import SUFFIX, Swept

_MOST_NAMED = 5
_ASK = "If the task needs that, ask the user to allow it."
_ASK_FOR_NETWORK = "If the task needs it, ask the user to allow the domain or to list the command as `unconfined`."


def notes(confinement: Confinement, ending: Ending, refused_hosts: Sequence[str], swept: Sequence[Swept]) -> list[str]:
    found = [_about_swept(entry, confinement.project) for entry in swept]
    if refused_hosts:
        found.append(f"The sandbox refused connections to {_listed(refused_hosts)}: not an allowed domain. {_ASK}")
    if ending.status == 0:
        return found
    symptoms, lines = knowledge().symptoms, ending.tail.decode("utf-8", "replace").splitlines()

    def showing(signs: Sequence[str]) -> str:
        return "\n".join(line for line in lines if any(sign in line for sign in signs))

    unplantable = [entry.path for entry in confinement.unplantable]
    evidence = showing(symptoms.write)
    named = _named_in(evidence, (*confinement.read_only, *confinement.masked), confinement.project)
    named += _named_in(evidence + showing(symptoms.placeholder), unplantable, confinement.project)
    if evidence or named:
        place = _listed(sorted(set(named))) or "a protected path or outside the project"
        found.append(f"The sandbox probably blocked a change to {place}. {_ASK}")
    if evidence := showing(symptoms.read):
        if hidden := _named_in(evidence, confinement.masked, confinement.project):
            found.append(f"The sandbox hides {_listed(hidden)}, which probably caused this failure. {_ASK}")
        elif _names_hidden_part_of_home(evidence, confinement):
            found.append(f"The sandbox hides most of the home folder, which may have caused this failure. {_ASK}")
    if showing(symptoms.network) and not refused_hosts:
        state = "reaches only the allowed domains, through HTTP_PROXY" if confinement.permits else "has no network"
        found.append(f"The sandbox {state}, which probably caused this failure. {_ASK_FOR_NETWORK}")
    return found


def _about_swept(entry: Swept, project: str) -> str:
    name = excerpt(paths.relative(entry.path, project) or entry.path)
    if entry.failure:
        return f"{name} appeared and could run code outside the sandbox. It could not be set aside: {entry.failure}."
    return f"{name} appeared and could run code outside the sandbox, so its name now ends in {SUFFIX}. {_ASK}"


def _named_in(text: str, protected: Sequence[str], project: str) -> list[str]:
    names = sorted({paths.relative(path, project) or path for path in protected})
    return [name for name in names if name in text and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", text)]


def _names_hidden_part_of_home(text: str, confinement: Confinement) -> bool:
    in_sight = (*confinement.changeable, *confinement.readable, *confinement.caches, *confinement.stores)
    mentions = re.findall(rf"{re.escape(confinement.home)}/[^\s'\":]+", text)
    return any(not any(paths.is_inside(path, folder) for folder in in_sight) for path in mentions)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(excerpt, names[:_MOST_NAMED])) + (" and others" if len(names) > _MOST_NAMED else "")
