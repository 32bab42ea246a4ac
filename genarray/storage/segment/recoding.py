"""Turns values that other values predict into zeros, which compress to nearly nothing.

DP and GQ, which most queries read, stay as they are and predict the rest.
"""

from collections.abc import Iterable

import numpy as np

from genarray.core.batch import Batch, block_column
from genarray.core.fields import GT
from genarray.storage.segment import _recode

_AD, _DP, _GQ, _PL = (f"FORMAT/{name}" for name in ("AD", "DP", "GQ", "PL"))
# Each attribute that may be recoded, and the one that is needed to restore it.
BASES = {
    GT: GT,
    _AD: _DP,
    _PL: _GQ,
    block_column(_AD, 0): block_column(_DP, 0),
    block_column("FORMAT/MIN_DP", 0): block_column(_DP, 0),
    block_column(_PL, 1): block_column(_GQ, 0),
}
_LEAST_GAIN = 0.05  # the share of an attribute's values that must become zeros


def recode(batch: Batch) -> list[str]:
    """In place. Returns the attributes for which that was worth it."""
    integers = {
        name
        for name, column in batch.columns.items()
        if column.values.dtype.kind == "i" and len(column.values)
    }
    recoded = []
    for name in (name for name, base in BASES.items() if {name, base} <= integers):
        values = batch.columns[name].values
        before = np.count_nonzero(values)
        _shift(batch, name, restores=False)
        if before - np.count_nonzero(values) >= _LEAST_GAIN * len(values):
            recoded.append(name)
        else:
            _shift(batch, name, restores=True)
    return recoded


def restore(batch: Batch, recoded: Iterable[str]) -> None:
    """In place. The batch must have their bases."""
    for name in recoded:
        _shift(batch, name, restores=True)


def _shift(batch: Batch, name: str, restores: bool) -> None:
    column, base = batch.columns[name], batch.columns[BASES[name]]
    sizes = batch.cells["size"].astype(np.int64)
    if name == GT:
        _recode.pair_alleles(sizes, column.offsets, column.values)
    elif name in (_AD, _PL):
        arrays = column.offsets, column.values, base.offsets, base.values
        _recode.shift_calls(sizes, *arrays, name == _AD, restores)
    else:
        combine = np.add if restores else np.subtract
        combine(column.values, base.values, out=column.values)
