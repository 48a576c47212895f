"""Lists all that a folder ships to be loaded or run."""

from gatepost.disk.git.programs import everything_named
from gatepost.model.items import Item
from gatepost.store.sources import gatepost_items


def survey(project: str, home: str) -> tuple[Item, ...]:
    """Raises GatepostError if something cannot be read, since it could then be neither shown nor pinned."""
    return (*gatepost_items(project), *everything_named(project, home))
