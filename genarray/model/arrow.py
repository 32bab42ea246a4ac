"""Columns of text, as Arrow sees them."""

import numpy as np
import pyarrow as pa

from genarray.model.intervals import Int64s
from genarray.model.ragged import Ragged


def as_arrow_strings(text: Ragged) -> pa.Array:
    buffers = pa.py_buffer(text.offsets), pa.py_buffer(text.values)
    return pa.LargeStringArray.from_buffers(len(text), *buffers)


def distinct_texts(text: Ragged) -> tuple[list[str], Int64s]:
    """Each different text, and which of them each cell has."""
    encoded = as_arrow_strings(text).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)
