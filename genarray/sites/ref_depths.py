"""Gives REF a place in the depths of the callers that list only the ALTs'."""

from dataclasses import replace

import numpy as np

from genarray.core.field_numbers import ALT_DEPTH, REF_DEPTHS
from genarray.core.fields import Field
from genarray.core.ragged import MISSING, PADDING, Array, Ragged, expand, offsets_of
from genarray.scan.conform import as_field
from genarray.sites.resolve import SiteBatch


def with_ref_depths(batch: SiteBatch, key: str) -> tuple[Ragged, Ragged]:
    """The records' column and the blocks'."""
    records, blocks, scan = batch.records, batch.blocks, batch.step.scan
    field, stated, numbers = scan.fields[key], scan.fields.get(REF_DEPTHS[key]), scan.numbers(key)
    fits = stated and (stated.type.is_integer or stated.type is field.type)
    ref_key = stated.key if stated and fits else ""

    depths, sizes = records.columns[key], records.cells["size"]
    own = numbers[records.cells["callset"]]
    counts = np.where(np.isin(own, ("A", ALT_DEPTH)) & (depths.lengths > 0), sizes, 0)
    refs = records.column_or_blank(ref_key, np.int8).where(own == ALT_DEPTH)
    firsts = _first_values(refs, *expand(counts), field)
    firsts = replace(firsts, offsets=offsets_of(counts))
    pairs = np.arange(2 * len(depths)).reshape(2, -1).T.ravel()
    joined = Ragged.concatenate([firsts, depths]).take(pairs)
    of_records = joined.grouped(np.arange(0, len(pairs) + 1, 2))

    depths, own = blocks.columns[key], numbers[blocks.rows["callset"]]
    moves = np.isin(own, ("A", ALT_DEPTH))
    if not (len(depths.values) and moves.any()):
        return of_records, depths
    refs = blocks.columns.get(ref_key, Ragged.empty(1, np.int8))
    places = np.where(own == ALT_DEPTH, np.arange(len(own)), len(refs.values))
    firsts = _first_values(refs, np.zeros_like(places), places, field)
    padding = as_field(Ragged(firsts.offsets, np.full(len(own), PADDING, np.int8)), field)
    joined = Ragged.concatenate([firsts, depths, padding])
    planes = joined.values.reshape(-1, len(own))
    values = np.where(moves, planes[:-1], planes[1:]).ravel()
    return of_records, Ragged(np.array([0, len(values)]), values, joined.tokens)


def _first_values(column: Ragged, cell: Array, slot: Array, field: Field) -> Ragged:
    """Of those samples of those cells, as one cell in the field's type; `.` where there is none."""
    is_float = column.values.dtype.kind == "f"
    codes = np.append(column.values.view(np.int32) if is_float else column.values, np.int8(MISSING))
    codes = codes[np.where(slot < column.lengths[cell], column.offsets[cell] + slot, -1)]
    codes[codes == PADDING] = MISSING
    values = codes.view(np.float32) if is_float else codes
    return as_field(Ragged(np.array([0, len(values)]), values, column.tokens), field)
