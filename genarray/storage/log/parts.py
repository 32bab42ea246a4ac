"""A load's data in one partition, as the log has it."""

from collections.abc import Callable
from functools import cached_property

import msgspec

from genarray.core.fields import Field, merge_fields
from genarray.storage.log import entries
from genarray.storage.log.entries import Ranges, SegmentRef


class ListingRef(msgspec.Struct, dict=True):
    """The commit that lists a part's segments, and what every query needs to know of them."""

    commit: int
    large_integers: list[tuple[str, int]] | None

    def read_by(self, read: Callable[[int], list[SegmentRef]]) -> "ListingRef":
        self._read = read
        return self

    @cached_property
    def segments(self) -> list[SegmentRef]:
        return self._read(self.commit)


class Part(msgspec.Struct, omit_defaults=True):
    """One load's data in one partition: a draft until it is published."""

    load: str
    rank: int
    callsets: Ranges
    commit: int = 0  # that published it, or for a draft its latest
    steps: int = 0
    records: int = 0
    inline: list[SegmentRef] = msgspec.field(default_factory=list, name="segments")
    listing: ListingRef | None = None
    fields: list[Field] = []
    dropped: list[str] = []
    taken: dict[int, int] = {}
    finished: list[int] = []
    purged: Ranges = []
    catalogued_in: list[int] = []  # commits; a merged part has those of its members
    is_indexed: bool = False  # whether the catalog's index has the IDs of its records

    @property
    def segments(self) -> list[SegmentRef]:
        """It may have to read a commit."""
        return self.listing.segments if self.listing else self.inline

    @property
    def large_integers(self) -> list[tuple[str, int]] | None:
        """Of all its segments; None unless each of them states its own."""
        if self.listing:
            return self.listing.large_integers
        stated = [each.large_integers for each in self.inline]
        return None if None in stated else sorted({pair for each in stated for pair in each or ()})

    def rewritten(self, entry: entries.Rewrite) -> list[SegmentRef]:
        old = {*entry.old}
        return [each for each in self.segments if each.path not in old] + entry.new

    def add(self, stage: entries.Stage) -> None:
        self.steps += 1
        self.records += sum(n - self.taken.get(source, 0) for source, n in stage.taken.items())
        self.inline += [stage.segment] if stage.segment else []
        self.fields = list(merge_fields([*self.fields, *stage.fields]).values())
        self.dropped = sorted({*self.dropped, *stage.dropped})
        self.taken |= stage.taken
        self.finished += stage.finished
