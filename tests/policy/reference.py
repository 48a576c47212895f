"""The decision, stated as plainly as it can be, for a few effects whose facts are written out by hand."""

from typing import NamedTuple

GRADES = ["allow", "edit", "ask", "confirm", "doubt", "deny"]
LAYERS = ["user", "project", "local", "session", "injected", "managed"]
THRESHOLDS = {
    "safe": "allow", "plan": "allow", "default": "allow", "accept-edits": "edit", "full": "ask", "bypass": "confirm",
}  # fmt: skip
PROFILES = {
    "builder": "read edit commands web mcp subagents",
    "coder": "read edit commands web mcp",
    "editor": "read edit web mcp subagents",
    "reviewer": "read web",
    "planner": "read subagents",
}
GUARDS = {
    "secret_read": "deny", "secret_write": "confirm", "control_write": "ask", "outside_read": "ask",
    "outside_write": "deny", "dangerous": "confirm", "private_network": "deny",
}  # fmt: skip


class Facts(NamedTuple):
    needs: str
    unruled: str
    """Its grade when no rule matches."""
    rules: tuple = ()
    """The rules that match it."""
    guard: str = ""
    naming: tuple = ()
    """The rules that match it and lift its guard."""
    overlapping: tuple = ()
    """The rules that match it as a deny or an ask, but not as an allow."""
    possible: tuple = ()


_ON_THINGS = {
    "Read src/app.py": Facts("read", "allow", ("Read", "Read(src/**)", "Read(*.py)")),
    "Read .env": Facts("read", "allow", ("Read", "Read(.env)"), "secret_read"),
    "Read ~/notes/a.py": Facts("read", "allow", (), "outside_read", ("Read(~/notes/**)",), ("Read", "Read(*.py)")),
    "Write src/app.py": Facts("edit", "edit", ("Edit", "Edit(src/**)")),
    "Write SRC/app.py": Facts("edit", "edit", ("Edit",), overlapping=("Edit(src/**)",)),
    "Write .env": Facts("edit", "edit", ("Edit", "Edit(.env)"), "secret_write"),
    "Write package.json": Facts("edit", "edit", ("Edit", "Edit(*.json)"), "control_write", ("Edit(package.json)",)),
    "Write ~/notes/a.py": Facts("edit", "ask", (), "outside_write", ("Edit(~/notes/**)",), ("Edit",)),
    "Bash pwd": Facts("commands", "allow", ("Bash", "Bash(pwd)")),
    "Bash tool build": Facts("commands edit", "ask", ("Bash", "Bash(tool:*)", "Bash(tool build)")),
    "Bash ./tool build": Facts("commands edit", "ask", ("Bash",), overlapping=("Bash(tool:*)", "Bash(tool build)")),
    "Bash printenv": Facts("commands", "allow", ("Bash",), "dangerous", ("Bash(printenv)",)),
    "WebFetch https://example.com": Facts("web", "ask", ("WebFetch", "WebFetch(domain:example.com)")),
    "WebFetch http://localhost": Facts("web", "ask", ("WebFetch",), "private_network", ("WebFetch(domain:localhost)",)),
}
_ON_TOOLS = {
    "WebSearch": Facts("web", "ask", ("WebSearch",)),
    "Agent": Facts("subagents", "ask", ("Agent",)),
    "mcp__docs__search": Facts("mcp", "ask", ("mcp__docs", "mcp__docs__search")),
}


def _rules(table):
    return sorted({rule for facts in table.values() for rule in facts.rules + facts.naming + facts.overlapping})


UNREADABLE = "unreadable code"
FACTS = _ON_THINGS | _ON_TOOLS | {UNREADABLE: Facts("commands edit", "confirm", possible=tuple(_rules(_ON_THINGS)))}
RULES = _rules(FACTS)


class Setup(NamedTuple):
    rules: tuple = ()
    """(layer, verdict, rule)"""
    mode: str = "default"
    profile: str = "builder"
    unattended: bool = False
    airgap: bool = False
    trusted: bool = True
    guards: tuple = ()
    """(key, grade), as the operator injects them."""


def verdict(names, setup):
    worst = max((GRADES.index(each) for name in names for each in _grades(FACTS[name], setup)), default=0)
    if worst <= GRADES.index(THRESHOLDS[setup.mode]):
        return "allow"
    return "deny" if GRADES[worst] == "deny" or setup.unattended or setup.mode == "plan" else "ask"


def _grades(facts, setup):
    def layers(verdict, rules):
        return [
            layer for layer, said, rule in setup.rules if said == verdict and rule in rules and _counts(layer, said)
        ]

    def _counts(layer, said):
        return said != "allow" or setup.mode != "safe" or layer == "session"

    needs, met = set(facts.needs.split()), facts.rules + facts.naming + facts.overlapping
    past_ceiling = (
        not needs <= set(PROFILES[setup.profile].split())
        or (setup.airgap and "web" in needs)
        or (setup.mode == "plan" and needs & {"edit", "mcp"})
    )
    if past_ceiling or layers("deny", met) or not (setup.trusted or needs == {"web"}):
        yield "deny"
    if layers("deny", facts.possible):
        yield "doubt"
    guards = GUARDS | dict(setup.guards)
    if facts.guard and not layers("allow", facts.naming):
        yield guards[facts.guard]
    if facts.possible:
        yield guards["dangerous"]
    allows = layers("allow", facts.rules + facts.naming)
    if any(not any(_beats(allow, ask) for allow in allows) for ask in layers("ask", met)):
        yield "confirm"
    elif not allows:
        yield facts.unruled
        yield "ask" if setup.mode == "safe" and needs != {"read"} else "allow"


def _beats(allow, ask):
    return LAYERS.index(allow) > LAYERS.index(ask) and not (ask == "user" and allow in ("project", "local"))
