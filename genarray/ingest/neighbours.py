"""Which of a series of interval sets lie next to a further one."""

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.intervals import Int64s
from genarray.storage.log.interval_sets import IntervalSets

EMPTY_SERIES = 0


class Neighbours:
    """A series is a number, so that the many samples that have the same one share the work."""

    def __init__(self, sets: IntervalSets) -> None:
        self._sets = sets
        self._links = [(EMPTY_SERIES, "")]  # by series: the one before it, and its last set
        self._numbers: dict[tuple[int, str], int] = {}
        self._spans = {EMPTY_SERIES: np.empty((0, 2), np.int64)}  # of the latest that were asked
        self._found: dict[tuple[int, str], tuple[list[int], tuple[int, ...]]] = {}

    def extended(self, series: int, name: str) -> int:
        if (number := self._numbers.setdefault((series, name), len(self._links))) == len(
            self._links
        ):
            self._links.append((series, name))
        return number

    def of(self, series: int, name: str) -> tuple[list[int], tuple[int, ...]]:
        """The places of the sets whose span meets that one's, or is the nearest on either side.

        Also gives some columns of those. A record that overlaps both that set and one that is
        not among them covers one of these columns.
        """
        if (series, name) not in self._found:
            (starts, stops), (start, stop) = self._spans_of(series).T, self._span(name)
            left = stops[stops <= start].max(initial=0)
            right = starts[starts >= stop].min(initial=COLUMN_LIMIT)
            is_near = (stops >= left) & (starts <= right)
            gates = [int(left) - 1] * bool((stops < left).any())
            gates += [int(right)] * bool((starts > right).any())
            self._found[series, name] = np.flatnonzero(is_near).tolist(), tuple(gates)
        return self._found[series, name]

    def _spans_of(self, series: int) -> Int64s:
        known, later = series, []
        while known not in self._spans:
            known, name = self._links[known]
            later.append(self._span(name))
        spans = np.concatenate([self._spans[known], np.array(later[::-1], np.int64).reshape(-1, 2)])
        self._spans = {EMPTY_SERIES: spans[:0], series: spans}
        return spans

    def _span(self, name: str) -> tuple[int, int]:
        if name and (columns := self._sets[name]):
            return columns.start, columns.stop
        return 0, COLUMN_LIMIT
