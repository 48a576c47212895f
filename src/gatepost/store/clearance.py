"""What the trust check hands out: the only way to a project's own content."""

from gatepost.model.items import Item
from gatepost.model.lean import NamedTuple
from gatepost.store.trust import Record, Trust


class Clearance(NamedTuple):
    record: Record
    for_this_run: bool = False
    """The operator has vouched for the folder as it is, without storing that."""

    @property
    def is_trusted(self) -> bool:
        return self.for_this_run or self.record.state is Trust.TRUSTED

    def covers(self, item: Item) -> bool:
        return self.for_this_run or self.record.has_pinned(item)
