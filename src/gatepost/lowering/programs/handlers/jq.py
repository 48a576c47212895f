"""jq: looks in the filter for the two ways out of its input, the environment and modules."""

import re

from gatepost.lowering.programs.arguments import Arguments
from gatepost.lowering.programs.findings import Findings
from gatepost.model.effects import Action, Tag
from gatepost.model.words import Unknown


def describe(arguments: Arguments, found: Findings) -> None:
    if arguments.has("-f") or not arguments.operands:
        return
    text = arguments.operands[0]
    if isinstance(text, Unknown):
        found.give_up("its filter is only known when it runs")
        found.hazard(Tag.PRINTS_ENVIRONMENT, None, "prints environment variables, if its filter asks for them")
        return
    # After a dot it is a field's name, and after a quote it is text.
    if "env" in text.lower() and re.search(r'(?<![\w."])(?:env|ENV)\b', text):
        found.hazard(Tag.PRINTS_ENVIRONMENT, None, "prints environment variables, which may hold secrets")
    if re.search(r'(?<![\w."])(?:(?:import|include)\s*["#]|modulemeta)', text):
        found.give_up("its filter loads other files")
        found.access(Action.READ, Unknown("the files that its filter loads"))
