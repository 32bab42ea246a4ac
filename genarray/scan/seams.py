"""Where data that a load has erased borders on what it spared.

A record that crosses such a seam is stored whole on the spared side, but may not speak for the
erased columns. So no step of a scan holds both sides.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from genarray.core.intervals import Int64s, distinct
from genarray.storage.log.entries import Load
from genarray.storage.log.extents import PartitionExtent


class Seams:
    def __init__(
        self,
        erasers: Collection[Load],
        extents: Sequence[PartitionExtent],
        keys_of: Callable[[PartitionExtent], Int64s],
    ) -> None:
        """Of the committed and pending extents. Keys are equal for the same data."""
        self._left: list[PartitionExtent] = []  # of their seams
        self._right: list[PartitionExtent] = []

        def cut_off(near: list[PartitionExtent], column: int) -> list[PartitionExtent]:
            """Those whose load had that column too, where some of their data is now gone."""
            across = [each for each in extents if each.begin <= column < each.stop]
            loads = {each.load.id for each in across}
            near = [e for e in near if e.part and e.load.id not in loads and _had(e.load, column)]
            if not (near and any(each.part for each in across)):
                return []
            held = np.concatenate([*map(keys_of, across)])
            return [each for each in near if not np.isin(keys_of(each), held).all()]

        partitions = [partition for load in erasers for partition in load.partitions]
        for begin in {each.begin for each in partitions}:
            self._left += cut_off([each for each in extents if each.stop == begin], begin)
        for stop in {each.stop for each in partitions}:
            self._right += cut_off([each for each in extents if each.begin == stop], stop - 1)
        bounds = [*(each.stop for each in self._left), *(each.begin for each in self._right)]
        self.columns = distinct(np.array(bounds, np.int64))

    def beyond(self, column: int) -> set[PartitionExtent]:
        """The extents from which a seam parts that column."""
        left = (each for each in self._left if each.stop <= column)
        return {*left, *(each for each in self._right if column < each.begin)}


def _had(load: Load, column: int) -> bool:
    return any(each.own and each.begin <= column < each.stop for each in load.partitions)
