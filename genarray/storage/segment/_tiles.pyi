from typing import Any

import numpy as np
from zstandard import ZstdDecompressor

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

class Tiles:
    """Some tiles of one data file, as if their values stood end to end."""

    bounds: Int64s
    """In bytes: where each tile's values begin, and then where the last one's end."""

    def __init__(
        self,
        pages: list[bytes],
        first_tiles: list[int],
        tiles: Int64s,
        decompressor: ZstdDecompressor,
    ) -> None: ...
    def whole(self, dtype: np.dtype[Any], are_deltas: bool = False) -> Array:
        """Only 64-bit integers may be deltas."""

    def gather(self, starts: Int64s, stops: Int64s, dtype: np.dtype[Any]) -> Array:
        """The values in those rising ranges. A chunk that has none of them is not inflated."""
