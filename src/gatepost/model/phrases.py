"""Says in words what an effect is."""

from gatepost.model.effects import Basis, Connect, Invoke, Opaque, Repository, Run, Script, Service
from gatepost.model.resolved import Resolved, Touch
from gatepost.model.text import excerpt
from gatepost.model.words import shown

_SHOWN_WORDS = 40
_LONGEST_TARGET = 200


def action_of(effect: Resolved) -> str:
    if isinstance(effect, Touch):
        return effect.access.action.value
    return type(effect).__name__.lower()


def target_of(effect: Resolved) -> str:
    match effect:
        case Touch():
            target = effect.shown
        case Run():
            target = " ".join([shown(word)[:_LONGEST_TARGET] for word in effect.words[:_SHOWN_WORDS]])
        case Connect():
            target = effect.host or ""
        case Invoke():
            target = f"{effect.name}({effect.argument})" if effect.argument else effect.name
        case Repository():
            target = effect.folder or ""
        case _:
            target = ""
    return excerpt(target, _LONGEST_TARGET)


def describe(effect: Resolved) -> str:
    target = target_of(effect)
    match effect:
        case Touch() if effect.access.basis in (Basis.ARGUMENT, Basis.CODE):
            return f"may open {target}"
        case Touch():
            return f"{effect.access.action.value}s {target}"
        case Run():
            return f"runs `{target}`"
        case Connect():
            return f"connects to {target or ('its configured host' if effect.implied else 'an unknown host')}"
        case Invoke():
            return "searches the web" if effect.service is Service.SEARCH else f"calls {target}"
        case Opaque():
            return excerpt(effect.why, 2 * _LONGEST_TARGET)
        case Repository():
            return "runs the repository's own programs"
        case Script():
            return "runs a compound command" if effect.compound else "runs a command"
