"""Bytes that stand for a variant or a spelling, so that Arrow can match and group them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import first_seen, in_one_piece
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

_SEPARATOR = pa.scalar(b"\t", pa.binary())


def keys_of(numbers: Sequence[Array], *texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Bytes for each row, that are equal for equal rows."""
    packed = np.column_stack(numbers).astype(np.int64, copy=False)
    offsets = np.arange(len(packed) + 1, dtype=np.int32) * np.int32(8 * len(numbers))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(packed)]
    parts = [pa.Array.from_buffers(pa.binary(), len(packed), buffers)]
    parts += [in_one_piece(each).view(pa.binary()) for each in texts]
    return pc.binary_join_element_wise(*parts, _SEPARATOR)


def spelling_keys(rows: pa.Table) -> pa.Array:
    """The span is that of the variant, which also tells a symbolic allele's END."""
    spans = rows["stop"].to_numpy() - rows["column"].to_numpy()
    return keys_of(
        [spans, rows["at_pos"].to_numpy()], rows["at_contig"], rows["at_ref"], rows["at_alt"]
    )


def variant_keys(rows: pa.Table) -> pa.Array:
    columns = rows["column"].to_numpy()
    return keys_of([columns, rows["stop"].to_numpy() - columns], rows["ref"], rows["alt"])


def number_keys(keys: pa.Array) -> tuple[Int64s, Int64s]:
    """Each row's number among the distinct keys, and the first row with each of those."""
    return first_seen(np.zeros(len(keys), np.int64), keys)


def distinct_spellings(rows: pa.Table) -> pa.Table:
    return rows.take(number_keys(spelling_keys(rows))[1])
