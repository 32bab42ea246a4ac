from typing import Any

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

def locate(offsets: Int64s, cells: Int64s) -> tuple[Int64s, Int64s]:
    """Where each of the cells starts, and the offsets that they have when put together."""

def gather(source: Ragged, starts: Int64s, target: Ragged) -> None:
    """Fill `target`, whose offsets are set, with the values of `source` from each start."""

def interleave(
    parts: list[Ragged], part_of: Int64s, cells: Int64s, dtype: np.dtype[Any]
) -> tuple[Int64s, Array]:
    """The offsets and values of those cells of those parts. Only integers may differ in width."""

def has_longer(column: Ragged, sizes: Array | None) -> bool:
    """Whether a cell has more values than its size, which is an int32 or by default 1."""

def text_set(column: Ragged) -> set[str]: ...
def texts(column: Ragged) -> list[str]: ...
def find(column: Ragged, among: Ragged) -> tuple[Int64s, Int64s]:
    """For the cells of each, the first of `among` that has the same bytes, or -1."""
