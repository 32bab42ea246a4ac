from collections.abc import Sequence

from genarray.core.contigs import ContigMap
from genarray.core.intervals import Int64s
from genarray.formats.parsing._walker import Walker
from genarray.genomicsdb.workspace.attributes import Reading
from genarray.genomicsdb.workspace.fragment import Tiles

class Queues:
    weight: int
    """Roughly the bytes that were added since the last release, or that they will come to."""
    slot: int
    """After an error: the place in `rows` of the sample at fault, or -1."""
    column: int
    """And where."""

    def __init__(
        self,
        walker: Walker,
        contigs: ContigMap,
        rows: Int64s,
        places: Int64s,
        array_of: Int64s,
        filter_keys: Int64s,
    ) -> None:
        """For the workspace's `rows`, which rise.

        `places` has the row and the callset that each one's cells get, and whether its reference
        blocks go into runs. `array_of` numbers the array of each rank of fragment.
        """

    def add(
        self,
        plan: Sequence[Reading],
        tiles: list[Tiles | None],
        coordinates: list[bytes],
        ends: list[bytes],
        bounds: Int64s,
        rank: int,
        marks: bool,
    ) -> None:
        """Consecutive tiles of one fragment, each with its first and last column in `bounds`.

        Of a row's cells at one column, the one of the lowest rank counts. With `marks`, that may
        be the second copy of a record, which then only hides its array's other cells.
        """

    def release(self, frontier: int, slots: Int64s) -> None:
        """Give the walker what those samples have before that column, but for each one's last.

        No cell that is added later may lie before it. With the largest int64, nothing is kept.
        """
