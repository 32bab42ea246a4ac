from typing import Protocol

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

class _Blocks(Protocol):
    @property
    def count(self) -> int: ...
    @property
    def columns(self) -> list[Ragged]: ...
    @property
    def block_of(self) -> Array: ...
    @property
    def ploidies(self) -> Int64s: ...

def value_texts(ragged: Ragged, rounds: bool) -> Ragged:
    """Each cell's values, joined by commas."""

class LineWriter:
    def __init__(
        self,
        prefixes: Ragged,
        columns: dict[str, Ragged],
        samples: int,
        has_gt_always: bool,
        rounds: bool,
        blocks: _Blocks | None = None,
    ) -> None:
        """`prefixes` are the first eight columns. Each column's cell is a band of all the samples.

        With `has_gt_always`, GT must come first, and a sample without one is `./.`. With `rounds`,
        floats have GenomicsDB's six digits.
        """

    def write(self, sites: Int64s, most_bytes: int) -> tuple[bytes, int]:
        """Whole lines for the first of those sites, and how many."""
