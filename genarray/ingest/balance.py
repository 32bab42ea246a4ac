"""Cuts the columns into partitions that hold equal amounts of input."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from genarray.core.contigs import ContigMap
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.ingest.sources.survey import Density, Survey

_RESOLUTION = 4096  # intervals kept for a contig
_MAX_PENDING, _MAX_INTERVALS = 32, 4 * _RESOLUTION


class Balance:
    """The sum of many files' densities, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self._by_contig: defaultdict[str, list[Density]] = defaultdict(list)
        self._small: defaultdict[str, float] = defaultdict(float)

    def add(self, densities: Survey) -> None:
        for name, density in densities.items():
            if not isinstance(density, Density):
                self._small[name] += density
                continue
            pending = self._by_contig[name]
            pending.append(density)
            intervals = sum(len(each.starts) for each in pending)
            if len(pending) > _MAX_PENDING or intervals > _MAX_INTERVALS:
                positions, totals = _cumulative(pending)
                if len(positions) > _RESOLUTION:
                    steps = totals.searchsorted(np.linspace(0, totals[-1], _RESOLUTION))
                    kept = np.unique([0, *steps.clip(1, len(totals) - 1) - 1, len(totals) - 1])
                    positions, totals = positions[kept], totals[kept]
                pending[:] = [Density(positions[:-1], positions[1:], np.diff(totals))]

    def begins(self, contigs: ContigMap, count: int, wanted: Intervals | None = None) -> list[int]:
        """The first column of each of `count` partitions. Only the `wanted` columns weigh."""
        placed = [
            Density(
                starts.clip(0, contig.length - 1) + contig.offset,
                stops.clip(0, contig.length) + contig.offset,
                weights,
            )
            for name, densities in self._by_contig.items()
            if (contig := contigs.get(name))
            for starts, stops, weights in densities
        ]
        small = [(c.offset, c.stop, w) for n, w in self._small.items() if (c := contigs.get(n))]
        if small:
            offsets, stops, weights = map(np.array, zip(*small, strict=True))
            placed.append(Density(offsets, stops if wanted else offsets + 1, weights))
        everywhere = Density(np.array([0]), np.array([contigs.stop]), np.array([1.0]))
        columns, totals = _cumulative(placed or [everywhere])
        if wanted:
            columns, totals = _within(wanted, columns, totals)
        cuts = np.interp(totals[-1] * np.arange(1, count) / count, totals, columns)
        begins = [0]
        for cut in cuts.tolist():
            begins.append(max(round(cut), begins[-1] + 1))
        return begins


def _cumulative(densities: Sequence[Density]) -> tuple[Int64s, NDArray[np.float64]]:
    """Every bound of the intervals, and the weight that lies before each."""
    starts, stops, weights = (np.concatenate(arrays) for arrays in zip(*densities, strict=True))
    stops = np.maximum(stops, starts + 1)
    bounds, places = np.unique(np.concatenate([starts, stops]), return_inverse=True)
    slopes = weights / (stops - starts)
    slope = np.bincount(places, np.concatenate([slopes, -slopes])).cumsum()
    # Rounding leaves a trace of slope where no interval lies, and such gaps can be vast.
    depth = np.bincount(places, np.repeat([1, -1], len(starts))).cumsum()
    slope = np.where(depth > 0, slope.clip(0), 0)
    return bounds, np.concatenate([[0], (slope[:-1] * np.diff(bounds)).cumsum()])


def _within(
    wanted: Intervals, columns: Int64s, totals: NDArray[np.float64]
) -> tuple[Int64s, NDArray[np.float64]]:
    """The same for the weight in the wanted columns; if there is none, for their number."""
    bounds = distinct(np.append(columns, wanted.bounds()))
    is_wanted = wanted.contain(bounds[:-1])
    weights = np.diff(np.interp(bounds, columns, totals)) * is_wanted
    return bounds, np.append(
        0, (weights if weights.any() else np.diff(bounds) * is_wanted).cumsum()
    )
