"""Sets of columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

Int64s = NDArray[np.int64]


def distinct(columns: Int64s) -> Int64s:
    """As `np.unique`, which hashes, and so is several times slower on columns that nearly rise."""
    columns = np.sort(columns)
    is_new = np.ones(len(columns), bool)
    is_new[1:] = columns[1:] != columns[:-1]
    return columns[is_new]


def quantiles(marks: Int64s, count: int) -> list[int]:
    """The columns that cut the marks into so many runs, or into fewer if they are too few."""
    return weighted_cuts(marks, [1] * max(count, 1))


def runs_costing(costs: Int64s, size: int) -> list[tuple[int, int]]:
    """Half-open runs of the items, each of which costs about `size`. No items make one run."""
    numbers = (costs.cumsum() - 1) // size
    return [*pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(numbers)])]


def weighted_cuts(marks: Int64s, weights: list[int]) -> list[int]:
    """The same for runs whose lengths are in proportion to the weights."""
    if not len(marks):
        return []
    *sums, total = accumulate(weights)
    cuts = distinct(marks[[each * len(marks) // total for each in sums]])
    return list(cuts[cuts > marks[0]].tolist())


@dataclass(frozen=True, eq=False)
class Intervals:
    """Half-open intervals: sorted, not empty, and not touching one another.

    >>> list(Intervals.of([(5, 9), (0, 2), (7, 12)]) - Intervals.of([(1, 6)]))
    [(0, 1), (6, 12)]
    """

    starts: Int64s
    stops: Int64s

    @classmethod
    def of(cls, pairs: Iterable[tuple[int, int]]) -> "Intervals":
        bounds = np.array(list(pairs), np.int64).reshape(-1, 2)
        return cls.covering(bounds[:, 0], bounds[:, 1])

    @classmethod
    def covering(cls, starts: Int64s, stops: Int64s) -> "Intervals":
        """The union of intervals given in any order."""
        filled = np.flatnonzero(starts < stops)
        order = filled[np.argsort(starts[filled], kind="stable")]
        starts, reach = starts[order], np.maximum.accumulate(stops[order])
        breaks = np.ones(len(starts) + 1, bool)
        breaks[1:-1] = starts[1:] > reach[:-1]
        return cls(starts[breaks[:-1]], reach[breaks[1:]])

    @classmethod
    def points(cls, columns: Int64s) -> "Intervals":
        return cls.covering(columns, columns + 1)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.stops.tolist(), strict=True)

    def __sub__(self, other: "Intervals") -> "Intervals":
        bounds = distinct(np.concatenate([self.starts, self.stops, other.starts, other.stops]))
        starts, stops = bounds[:-1], bounds[1:]
        kept = self.overlap(starts, stops) & ~other.overlap(starts, stops)
        return Intervals.covering(starts[kept], stops[kept])

    def __or__(self, other: "Intervals") -> "Intervals":
        return Intervals.covering(
            np.append(self.starts, other.starts), np.append(self.stops, other.stops)
        )

    def __and__(self, other: "Intervals") -> "Intervals":
        return self.clip(other.start, other.stop) if len(other) == 1 else self - (self - other)

    @property
    def start(self) -> int:
        return int(self.starts[0])

    @property
    def stop(self) -> int:
        return int(self.stops[-1])

    @property
    def size(self) -> int:
        """The number of columns."""
        return int((self.stops - self.starts).sum())

    def equals(self, other: "Intervals") -> bool:
        return np.array_equal(self.starts, other.starts) and np.array_equal(self.stops, other.stops)

    def bounds(self) -> Int64s:
        """Each start, followed by its stop."""
        return np.column_stack([self.starts, self.stops]).ravel()

    def each(self) -> Int64s:
        """Every column."""
        lengths = self.stops - self.starts
        return np.asarray(np.repeat(self.stops - lengths.cumsum(), lengths) + np.arange(self.size))

    def clip(self, start: int, stop: int) -> "Intervals":
        first = self.stops.searchsorted(start, side="right")
        last = self.starts.searchsorted(stop) if start < stop else first
        return Intervals(
            np.maximum(self.starts[first:last], start), np.minimum(self.stops[first:last], stop)
        )

    def contain(self, columns: Int64s) -> NDArray[np.bool_]:
        return self.overlap(columns, columns + 1)

    def overlap(self, starts: Int64s, stops: Int64s) -> NDArray[np.bool_]:
        """For each of the given intervals, whether it shares a column with these."""
        if len(self) == 1:
            return (starts < self.stop) & (stops > self.start)
        return self.stops.searchsorted(starts, side="right") < self.starts.searchsorted(stops)


def are_same(first: Intervals | None, second: Intervals | None) -> bool:
    return first is second if first is None or second is None else first.equals(second)
