"""Sorts the cells of many chunks together, with one copy of each value."""

from collections.abc import Sequence

import numpy as np

from genarray.core._ragged import interleave
from genarray.core.batch import CELL, Batch
from genarray.core.ragged import Ragged, expand

_CLASS_RATIO = 32  # between the longest spans of successive length classes


def sorted_classes(chunks: Sequence[Batch], limit: int) -> list[Batch]:
    """A batch for each class of lengths, of which the first has spans up to `limit`.

    The chunks are emptied a column at a time, so that memory does not double.
    """
    # As bytes, which numpy joins far faster than it does structures.
    cells = np.concatenate([chunk.cells.view(np.uint8) for chunk in chunks]).view(CELL)
    classes = np.zeros(len(cells), np.int8)
    while (longer := cells["span"] > limit).any():
        classes += longer
        limit *= _CLASS_RATIO
    order = np.lexsort((cells["row"], cells["column"]))
    members = [order[classes[order] == number] for number in np.flatnonzero(np.bincount(classes))]
    batches = [type(chunks[0])(cells.take(each), {}) for each in members]
    chunk_of, places = expand(np.array([*map(len, chunks)]))
    origins = [(chunk_of[each], places[each]) for each in members]
    del cells, order, members, chunk_of, places

    dtypes: dict[str, set[np.dtype]] = {}
    for chunk in chunks:
        for name, column in chunk.columns.items():
            dtypes.setdefault(name, set()).add(column.values.dtype)
    columns: dict[str, list[Ragged]] = {}
    # Last to first, because a blank column of blocks is shaped after their first column.
    for name in reversed(dtypes):
        dtype = np.result_type(*dtypes[name])
        parts = [chunk.column_or_blank(name, dtype) for chunk in chunks]
        columns[name] = [Ragged(*interleave(parts, *origin, dtype)) for origin in origins]
        for chunk in chunks:
            chunk.columns.pop(name, None)
    for number, batch in enumerate(batches):
        batch.columns.update({name: columns[name][number] for name in dtypes})
    return batches
