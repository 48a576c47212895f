"""Rewrites the table in docs/programs.md from the shipped specs."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from gatepost.lowering.programs.catalog import ALIASES_FILE, SPECS_FOLDER, Catalog
from gatepost.lowering.programs.spec import Spec

PAGE = Path(__file__).parent.parent / "docs" / "programs.md"
HEADER = "| Program | Also named | Nature | Options | Subcommands | Handler |\n|---|---|---|--:|--:|---|\n"


def levels(spec: Spec) -> Iterator[Spec]:
    yield spec
    for build in dict.fromkeys(spec.subcommands.values()):
        yield from levels(build())


def row(spec: Spec, aliases: list[str]) -> str:
    every = list(levels(spec))
    cells = (
        f"`{spec.name}`",
        " ".join(f"`{name}`" for name in aliases),
        ", ".join(sorted({level.nature.value for level in every})),
        str(len({option for level in every for option in level.options.values()}) or ""),
        str(len(every) - 1 or ""),
        "yes" if any(level.handler for level in every) else "",
    )
    return f"| {' | '.join(cells)} |\n"


def current_page() -> str:
    """The page's own text, with the table at its end made afresh."""
    catalog, aliases = Catalog(), tomllib.loads(Path(ALIASES_FILE).read_text(encoding="utf-8"))
    specs = filter(None, map(catalog.spec, sorted(file.stem for file in Path(SPECS_FOLDER).glob("*.toml"))))
    text = PAGE.read_text(encoding="utf-8").partition(HEADER)[0]
    return text + HEADER + "".join(row(spec, aliases.get(spec.name, [])) for spec in specs)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
