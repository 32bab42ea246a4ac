from typing import Any

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

RUN: np.dtype[Any]
BLOCK: np.dtype[Any]

class Walker:
    def __init__(
        self,
        runs: Array,
        shape_numbers: Array,
        lengths: Array,
        gaps: Array | None,
        shapes: Array | None,
        dropped: Array | None,
    ) -> None:
        """The last four have a value for each block. None stands for zeros."""

    def blocks(self, starts: Int64s, stops: Int64s) -> tuple[Array, Array]:
        """A BLOCK for each one that overlaps the intervals, run by run, and their spans.

        A span is the place of a block, and how many follow one another from there.
        """

    def edges(self, starts: Int64s, stops: Int64s) -> Int64s:
        """The columns at which those blocks start and stop, in any order and perhaps repeated."""

def gather(plane: Array, spans: Array, out: Array) -> None:
    """Copy the spans' values end to end."""
