"""Turns attributes back into columns, and predicted values into zeros, which compress well.

DP and GQ, which most queries read, stay as they are and predict the rest.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from genarray.core.batch import Batch, block_column
from genarray.core.fields import GT
from genarray.core.intervals import Intervals
from genarray.core.ragged import Ragged
from genarray.storage.segment import _recode
from genarray.storage.segment.bands import BandParts
from genarray.storage.segment.manifest import column_of
from genarray.storage.segment.packing import unpacked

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


def attributes_for(
    attributes: Sequence[str], recoded: Sequence[str], wanted: Callable[[str], bool]
) -> list[str]:
    """Those of an array's attributes that must be read for the wanted columns."""
    own = {name for name in attributes if wanted(column_of(name))}
    needed = own | {BASES[name] for name in recoded if name in own}
    return [name for name in attributes if name in needed]


def decode(
    stored: Batch, recoded: Sequence[str], wanted: Callable[[str], bool], callsets: Intervals
) -> Batch:
    """The wanted columns, from the attributes that `attributes_for` gave, which are used up.

    Bands may lose the samples that are not among those callsets.
    """
    parts, sizes = BandParts.of(stored.cells, callsets), stored.cells["size"].astype(np.int64)
    batch = Batch(parts.cells if parts else stored.cells, {})
    packed: dict[str, Ragged] = {}
    for attribute in list(stored.columns):
        name, column = column_of(attribute), stored.columns.pop(attribute)
        if name != attribute:
            column = unpacked(name, column, sizes)
        into = batch.columns if name == attribute else packed
        into[name] = parts.cut(name, column) if parts else column
    restore(batch, [name for name in recoded if wanted(name)])
    for name, column in packed.items():
        rest = batch.columns.get(name)
        has_rest = rest and rest.offsets[-1]
        batch.columns[name] = column.where(column.lengths > 0, rest) if has_rest else column
    return Batch(batch.cells, {name: c for name, c in batch.columns.items() if wanted(name)})


def recode(batch: Batch, settled: list[str] | None = None) -> list[str]:
    """In place. Returns the attributes for which that was worth it, unless those are `settled`."""
    if settled is not None:
        for name in (name for name in settled if _can_shift(batch, name)):
            _shift(batch, name, restores=False)
        return settled
    recoded = []
    for name in (name for name in BASES if _can_shift(batch, name)):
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
        if _can_shift(batch, name):
            _shift(batch, name, restores=True)


def _can_shift(batch: Batch, name: str) -> bool:
    columns = batch.columns.get(name), batch.columns.get(BASES[name])
    return all(each and each.values.dtype.kind == "i" and len(each.values) for each in columns)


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
