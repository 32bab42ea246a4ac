"""The sets of intervals that sources were loaded for. The log has each set once."""

import hashlib
from collections.abc import Callable, Container, Mapping
from functools import cached_property

import msgspec

from genarray.core.contigs import EVERYWHERE
from genarray.core.intervals import Intervals
from genarray.storage.log.entries import DefineIntervals
from genarray.storage.log.tables import Columns, unpacked


class IntervalsRef(msgspec.Struct, dict=True):
    """The commit that defines a set, which is read only when the set is wanted."""

    commit: int

    @classmethod
    def of(cls, entry: DefineIntervals, commit: int) -> "IntervalsRef":
        return cls(commit).read_by(lambda _: entry)

    def read_by(self, read: Callable[[int], DefineIntervals]) -> "IntervalsRef":
        self._read = read
        return self

    @cached_property
    def columns(self) -> Intervals:
        bounds = unpacked([self._read(self.commit).bounds], 0, 1)[1][0]
        return Intervals(bounds[0::2].copy(), bounds[1::2].copy())


class IntervalSets(dict[str, Intervals]):
    """By id, which is a digest of the set."""

    def __init__(
        self, sets: Mapping[str, Intervals] = {}, refs: Mapping[str, IntervalsRef] = {}
    ) -> None:
        """One that is not among the `sets` is read from the log."""
        super().__init__(sets)
        self._refs, self._own = refs, dict[tuple[str, str], Intervals]()

    def __missing__(self, name: str) -> Intervals:
        return self._refs[name].columns

    def add(self, columns: Intervals | None) -> str:
        """Returns its id, which is empty for None."""
        if columns is None:
            return ""
        name = hashlib.blake2b(columns.bounds().astype("<i8").data, digest_size=10).hexdigest()
        self.setdefault(name, columns)
        return name

    def own(self, intervals: str, held: str) -> Intervals:
        """The columns that a source adds to its samples', given the ids that it has."""
        if (intervals, held) not in self._own:
            columns = self[intervals] if intervals else EVERYWHERE
            self._own[intervals, held] = columns - self[held] if held else columns
        return self._own[intervals, held]

    def entries(self, known: Container[str]) -> list[DefineIntervals]:
        return [
            DefineIntervals(name, Columns.of([], [columns.bounds()]))
            for name, columns in self.items()
            if name not in known
        ]
