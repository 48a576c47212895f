"""Finds the allows that cover a run. An allow must fit its words, one for one."""

from collections.abc import Sequence

from gatepost.model.effects import Hazard, Nature, Run, Tag
from gatepost.model.words import Word, shown
from gatepost.policy.command_index import CommandIndex, CommandRule, tidy
from gatepost.policy.command_patterns import ANY_WORDS, CommandPattern, WordPattern


def covering(allows: CommandIndex, run: Run) -> list[CommandRule]:
    """An allow may start with the run's wrappers, but then it has to name the program as well."""
    forms = [run.words, run.plain] if run.plain and run.plain != run.words else [run.words]
    found = [allow for form in forms for allow in allows.candidates(form) if _fits(allow.pattern.words, form)]
    if run.wrapped_in:
        whole = (*run.wrapped_in, *run.words)
        found += [
            allow
            for allow in allows.candidates(whole)
            if allow.pattern.spells(shown(run.words[0])) and _fits(allow.pattern.words, whole)
        ]
    return [allow for allow in found if _names_the_variables(allow.pattern, run)]


def keeps_to_its_targets(pattern: CommandPattern, run: Run, hazard: Hazard) -> bool:
    """A rule that says what may be destroyed or installed means only that: its star stands for options."""
    if ANY_WORDS not in pattern.words or not (targets := _targets(run, hazard)):
        return True
    literals = [word.literal for word in pattern.words]
    wanted = [word for word in pattern.words[literals.index("--") if "--" in literals else 1 :] if word != ANY_WORDS]
    named = [
        any(_covers(word, form) for word in wanted for form in (target, tidy(shown(target)))) for target in targets
    ]
    return all(named) or not any(named)


def _targets(run: Run, hazard: Hazard) -> Sequence[Word]:
    if run.spelling is None or hazard.tag not in (Tag.DESTRUCTIVE, Tag.INSTALLS):
        return ()
    if hazard.tag is Tag.DESTRUCTIVE and run.spelling.verbs and run.nature is Nature.UNKNOWN and not run.note:
        return ()  # No spec says which words are targets: `pod` in `kubectl delete pod a` is not.
    says_where_first = any(each.tag is Tag.PUBLISHES for each in run.hazards)
    return run.spelling.values[says_where_first:]


def _names_the_variables(pattern: CommandPattern, run: Run) -> bool:
    if not pattern.variables:
        return not run.unsafe_variables or pattern.words == (ANY_WORDS,)
    values = dict(run.assignments)
    named = {name for name, value in pattern.variables if name in values and value.matches(shown(values[name]))}
    return len(named) == len(pattern.variables) and run.unsafe_variables <= named


def _fits(pattern: Sequence[WordPattern], words: Sequence[Word]) -> bool:
    """A lone star is any words. A last word with a star covers as many words as its glob could have given."""
    end = len(pattern)
    stars = {at for at, wanted in enumerate(pattern) if wanted == ANY_WORDS}
    reached = {0}
    for word in words:
        reached |= {at + 1 for at in reached & stars}
        if end - 1 in reached & stars:
            return True
        repeats = {end} if end in reached and pattern[-1].literal is None and _covers(pattern[-1], word) else set()
        advanced = {at + 1 for at in reached - stars if at < end and _covers(pattern[at], word)}
        if not (reached := (reached & stars) | repeats | advanced):
            return False
    return any(stars.issuperset(range(at, end)) for at in reached)


def _covers(wanted: WordPattern, word: Word) -> bool:
    """A star never stands for `..`, or `build/*` would reach anywhere."""
    if wanted.literal is not None:
        return wanted.literal == shown(word)
    return isinstance(word, str) and wanted.matches(word) and _climbs(word) <= _climbs("*".join(wanted.pieces))


def _climbs(word: str) -> int:
    return word.split("/").count("..")
