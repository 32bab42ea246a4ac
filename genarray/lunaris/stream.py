"""What a step gives: records in order of locus, a chromosome at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import first_seen
from genarray.core.intervals import Int64s
from genarray.lunaris.columns import Column, Nested, Plain

OPEN = ""
"""The name of a column whose objects' members are further fields of the records."""


@dataclass(frozen=True)
class Batch:
    """All the records of some positions. The core fields are among the columns too."""

    begin: Int64s
    end: Int64s
    ids: pa.Array
    columns: dict[str, Column]

    def __len__(self) -> int:
        return len(self.begin)

    def take(self, rows: Int64s) -> "Batch":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Batch(self.begin[rows], self.end[rows], self.ids.take(rows), columns)

    def between(self, first: int, stop: int) -> "Batch":
        if (first, stop) == (0, len(self)):
            return self
        part = slice(first, stop)
        columns = {name: column.between(first, stop) for name, column in self.columns.items()}
        return Batch(self.begin[part], self.end[part], self.ids[part], columns)

    def at(self, path: Sequence[str]) -> Column:
        """Absent where the path leads nowhere."""
        if path[0] not in self.columns:
            path = [OPEN, *path]
        if path[0] not in self.columns:
            return Plain(pa.nulls(len(self), pa.string()))
        column = self.columns[path[0]]
        for key in path[1:]:
            column = Nested.of(column).member(key)
        return column

    def groups(self) -> tuple[Int64s, Int64s]:
        """Each record's group, by locus and id in order of appearance, and each group's first."""
        is_new = (np.diff(self.begin, prepend=-1) != 0) | (np.diff(self.end, prepend=-1) != 0)
        locus, differs = is_new.cumsum() - 1, ~is_new
        differs[1:] &= np.asarray(pc.not_equal(self.ids[1:], self.ids[:-1]))
        leaders = np.flatnonzero(is_new)[locus]
        # Most loci have one id, and need no hashing.
        mixed = np.flatnonzero(np.isin(locus, locus[differs], kind="table"))
        numbers, firsts = first_seen(locus[mixed], self.ids.take(mixed))
        leaders[mixed] = mixed[firsts[numbers]]
        is_first = leaders == np.arange(len(self))
        return (is_first.cumsum() - 1)[leaders], np.flatnonzero(is_first)


@dataclass(frozen=True)
class Core:
    """The names of the core fields. A file with one position has no `end`."""

    id: str
    chromosome: str
    begin: str
    end: str | None = None

    @property
    def names(self) -> list[str]:
        return [self.id, self.chromosome, self.begin, *filter(None, [self.end])]

    def columns(self, chromosome: str, batch: Batch) -> dict[str, Column]:
        values = batch.ids, pa.repeat(pa.scalar(chromosome, pa.string()), len(batch))
        numbers = pa.array(batch.begin), pa.array(batch.end)
        return dict(zip(self.names, map(Plain, (*values, *numbers)), strict=False))


@dataclass(frozen=True)
class Stream:
    """Each call of `batches` reads afresh, so a step may have any number of consumers."""

    core: Core
    fields: list[str]
    chromosomes: list[str]
    batches: Callable[[str], Iterable[Batch]]
    sub_id: str | None = None
    readers: int = 1  # that one pass over it runs

    def __iter__(self) -> Iterator[Batch]:
        return (batch for name in self.chromosomes for batch in self.batches(name))

    def mapped(self, change: Callable[[Batch], Batch], fields: list[str] | None = None) -> "Stream":
        def batches(chromosome: str) -> Iterator[Batch]:
            return filter(len, map(change, self.batches(chromosome)))

        return replace(self, batches=batches, fields=fields or self.fields)


Table = Callable[[], tuple[pa.Array, Nested]]
"""Gives its keys as text, and its rows. The file is read the first time."""


def locus_order(begin: Int64s, end: Int64s) -> Int64s:
    """Stable."""
    is_uniform = not len(begin) or np.ptp(end - begin) == 0
    return begin.argsort(kind="stable") if is_uniform else np.lexsort((end, begin))
