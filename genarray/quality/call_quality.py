"""Whether each call of a batch passes its filters, and its depth."""

import numpy as np

from genarray.catalog.call_details import passes_filters
from genarray.core.fields import GQ, Field
from genarray.core.ragged import Array, decode
from genarray.scan.blocks import BlockCalls
from genarray.scan.conform import as_numbers
from genarray.scan.snapshot import Snapshot
from genarray.scan.thresholds import evidence_fields
from genarray.sites import _dense
from genarray.sites.remap import Remapper
from genarray.sites.resolve import SiteBatch


def of_records(batch: SiteBatch, holds: Array) -> Array:
    """Sites by samples: whether the call is in one of the refs for which that holds."""
    if not holds.any():
        return np.zeros(batch.claims.shape, bool)
    if holds.all() and not batch.blocks:
        return np.asarray(batch.claims > 0)
    return np.asarray(np.append(holds, False)[batch.ref_numbers()])


def passing_shapes(blocks: BlockCalls) -> Array:
    return np.array([each.filter in ("", "PASS") for each in blocks.shapes], bool)


def filtered(batch: SiteBatch) -> Array:
    """Sites by samples: the record or the block that speaks there fails a filter."""
    fails = of_records(batch, ~passes_filters(batch.records)[batch.refs["cell"]])
    if batch.blocks and not (passes := passing_shapes(batch.blocks)).all():
        fails |= np.append(~passes[batch.blocks.rows["shape"]], False)[batch.block_of.T]
    return fails


def depth_fields(snapshot: Snapshot) -> list[Field]:
    return [field for field in evidence_fields(snapshot.fields) if field.key != GQ]


def depths(batch: SiteBatch, fields: list[Field]) -> tuple[Array, Array]:
    """Sites by samples: the first of those fields that the call has, and whether it has any."""
    found, lacks = np.zeros(batch.claims.shape, np.int8), np.ones(batch.claims.shape, bool)
    for field in fields:
        if not lacks.any():
            break
        column = as_numbers(Remapper(batch).field(field))
        coded = np.empty((*lacks.shape, 1), column.dtype)
        _dense.spread_values(column, coded.view(f"i{coded.itemsize}"))
        numbers, absent = decode(coded[..., 0])
        found, lacks = np.where(lacks & ~absent, numbers, found), lacks & absent
    return found, ~lacks
