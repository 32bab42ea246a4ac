"""Contigs laid end to end on the column axis."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from genarray.core.intervals import Intervals

COLUMN_LIMIT = 2**60
"""One past the last column; also the stop of an unbounded partition."""

EVERYWHERE = Intervals.of([(0, COLUMN_LIMIT)])

UNKNOWN_LENGTH = 2**36
"""The room given to a contig whose length no header states."""


class Contig(msgspec.Struct, frozen=True, array_like=True):
    """Position `pos` (1-based) of a contig is column `offset + pos - 1`."""

    name: str
    offset: int
    length: int

    @property
    def stop(self) -> int:
        return self.offset + self.length

    @property
    def known_length(self) -> int | None:
        return None if self.length == UNKNOWN_LENGTH else self.length


def plain_name(name: str) -> str:
    """Equal for the ways in which references spell one contig: `1` and `chr1`, `MT` and `chrM`."""
    bare = name.lower().removeprefix("chr")
    return "mt" if bare == "m" else bare


class ContigMap:
    """Contigs that do not overlap, in column order."""

    def __init__(self, contigs: Iterable[Contig] = ()) -> None:
        self._contigs = sorted(contigs, key=lambda contig: (contig.offset, contig.length))
        self._by_name = {contig.name: contig for contig in self._contigs}
        self.names = [contig.name for contig in self._contigs]
        self.offsets = np.array([contig.offset for contig in self._contigs], np.int64)
        self.stops = np.array([contig.stop for contig in self._contigs], np.int64)

    def __iter__(self) -> Iterator[Contig]:
        return iter(self._contigs)

    def __len__(self) -> int:
        return len(self._contigs)

    @property
    def stop(self) -> int:
        """The first column after every contig."""
        return self._contigs[-1].stop if self._contigs else 0

    @cached_property
    def columns(self) -> Intervals:
        """Those that lie on a contig."""
        return Intervals.covering(self.offsets, self.stops)

    def whole(self, columns: Intervals) -> Intervals:
        """All of each contig that the columns touch."""
        touched = columns.overlap(self.offsets, self.stops)
        return Intervals.covering(self.offsets[touched], self.stops[touched])

    def has(self, name: str) -> bool:
        """Under that very name."""
        return name in self._by_name

    def get(self, name: str, length: int | None = None) -> Contig | None:
        """The contig of that name, or else the only one that it can be another spelling of."""
        if contig := self._by_name.get(name):
            return contig
        found = [
            c for c in self.spelled_like(name) if not length or c.known_length in (None, length)
        ]
        return found[0] if len(found) == 1 else None

    def spelled_like(self, name: str) -> list[Contig]:
        return self._by_plain_name.get(plain_name(name), [])

    @cached_property
    def _by_plain_name(self) -> dict[str, list[Contig]]:
        found: dict[str, list[Contig]] = {}
        for name, contig in self._by_name.items():
            if contig not in (namesakes := found.setdefault(plain_name(name), [])):
                namesakes.append(contig)
        return found

    def locate(self, columns: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return each column's index in `names`, and its 1-based position."""
        index = np.searchsorted(self.offsets, columns, side="right") - 1
        return index, columns - self.offsets[index] + 1

    def describe(self, column: int) -> str:
        """Write a column as `contig:pos`, for messages."""
        index = int(np.searchsorted(self.offsets, column, side="right")) - 1
        if index < 0 or column >= self._contigs[index].stop:
            return "the end" if column >= self.stop else f"column {column}"
        return f"{self.names[index]}:{column - self._contigs[index].offset + 1}"
