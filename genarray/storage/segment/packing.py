"""Stores a band's genotypes and short decimals as bytes. Each cell says how it is packed."""

import numpy as np

from genarray.core import _packed
from genarray.core.batch import Batch
from genarray.core.fields import GT, is_per_call
from genarray.core.intervals import Int64s
from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import Ragged, narrowed
from genarray.storage.segment import _decimals
from genarray.storage.segment.manifest import PACKED, DamageError


def pack(batch: Batch, least_band: int) -> None:
    """In place. A cell that can be packed moves to its column's PACKED attribute."""
    sizes = batch.cells["size"].astype(np.int64)
    if sizes.sum() < least_band * len(sizes):  # the cells' headers would outweigh the gain
        return
    for name in [*filter(is_per_call, batch.columns)]:
        column = batch.columns[name]
        if name == GT or column.dtype.kind == "f":
            bands = Ragged(*(_packed if name == GT else _decimals).pack(column, sizes))
            rest = column.where(bands.lengths == 0)
            batch.columns[name] = (
                Ragged(rest.offsets, narrowed(rest.values)) if name == GT else rest
            )
            batch.columns[PACKED + name] = bands


def unpacked(name: str, bands: Ragged, sizes: Int64s) -> Ragged:
    """The column of that name, with nothing in the cells that are not packed."""
    lengths = (_packed if name == GT else _decimals).checked_lengths(bands, sizes)
    if lengths.min(initial=0) < 0:
        raise DamageError(f"a cell of {PACKED}{name} is not a packed band")
    if name == GT:
        return PackedGenotypes(lengths, bands, sizes[:, None])
    column = Ragged.from_lengths(lengths, np.empty(lengths.sum(), np.float32))
    _decimals.unpack(bands, sizes, column)
    return column
