"""Turns attributes back into columns, and predicted values into zeros, which compress well.

DP, which most queries read, stays as it is. docs/format.md has the rules.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from genarray.core.batch import Batch, block_column
from genarray.core.fields import AD, DP, GQ, GT, MIN_DP, PL
from genarray.core.intervals import Intervals
from genarray.core.ragged import Array, Ragged
from genarray.storage.segment import _recode
from genarray.storage.segment.bands import BandParts
from genarray.storage.segment.manifest import column_of
from genarray.storage.segment.packing import unpacked

_BLOCK_DP, _BLOCK_PL1 = block_column(DP, 0), block_column(PL, 1)
_LEAST_GAIN = 0.05  # the share of an attribute's values that must become zeros
# GATK's usual cost of a read against the other homozygote, and its cap on a block's PL[2] / PL[1].
_READ_COST, _PL_RATIO = 30, 15


class Rule(NamedTuple):
    """`shift` is given the batch, the attribute, its bases, and whether to restore it."""

    shift: Callable[[Batch, str, tuple[str, ...], bool], None]
    bases: tuple[str, ...] = ()
    usual: int = 0  # a value that compresses as well as a zero


def _pair_alleles(batch: Batch, name: str, bases: tuple[str, ...], restores: bool) -> None:
    column = batch.columns[name]
    _recode.pair_alleles(batch.cells["size"].astype(np.int64), column.offsets, column.values)


def _shift_calls(
    kind: _recode.Kind, batch: Batch, name: str, bases: tuple[str, ...], restores: bool
) -> None:
    column, base = batch.columns[name], _integers(batch, *bases)
    if base:
        arrays = column.offsets, column.values, base.offsets, base.values
        _recode.shift_calls(batch.cells["size"].astype(np.int64), *arrays, kind, restores)


def _shift_blocks(batch: Batch, name: str, bases: tuple[str, ...], restores: bool) -> None:
    values = batch.columns[name].values
    if base := _integers(batch, *bases):
        (np.add if restores else np.subtract)(values, base.values, out=values)


def _shift_last_pl(batch: Batch, name: str, bases: tuple[str, ...], restores: bool) -> None:
    values = batch.columns[name].values

    def scaled(base: str, factor: int) -> Array:
        column = _integers(batch, base)
        return column.values.astype(values.dtype) * factor if column else np.zeros_like(values)

    usual = scaled(_BLOCK_DP, _READ_COST)
    capped = scaled(_BLOCK_PL1, _PL_RATIO) - usual
    if not restores:
        values -= usual
    values ^= capped * ((values == capped) | (values == 0))
    if restores:
        values += usual


# A base that has a rule of its own comes later, so that it predicts as it was.
RULES = {
    GT: Rule(_pair_alleles),
    AD: Rule(partial(_shift_calls, _recode.Kind.DEPTHS), (DP,)),
    PL: Rule(partial(_shift_calls, _recode.Kind.LIKELIHOODS), (GQ,)),
    GQ: Rule(partial(_shift_calls, _recode.Kind.QUALITIES), (DP,), usual=_recode.HIGHEST_GQ),
    block_column(AD, 0): Rule(_shift_blocks, (_BLOCK_DP,)),
    block_column(MIN_DP, 0): Rule(_shift_blocks, (_BLOCK_DP,)),
    block_column(PL, 2): Rule(_shift_last_pl, (_BLOCK_DP, _BLOCK_PL1)),
    _BLOCK_PL1: Rule(_shift_blocks, (block_column(GQ, 0),)),
}


def attributes_for(
    attributes: Sequence[str], recoded: Sequence[str], wanted: Callable[[str], bool]
) -> list[str]:
    """Those of an array's attributes that must be read for the wanted columns."""
    needed = {name for name in attributes if wanted(column_of(name))}
    for name in recoded:
        needed.update(RULES[name].bases if name in needed else ())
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
    restore(batch, recoded)
    for name, column in packed.items():
        rest = batch.columns.get(name)
        has_rest = rest and rest.offsets[-1]
        batch.columns[name] = column.where(column.lengths > 0, rest) if has_rest else column
    return Batch(batch.cells, {name: c for name, c in batch.columns.items() if wanted(name)})


def recode(batch: Batch, settled: list[str] | None = None) -> list[str]:
    """In place. Returns the attributes for which that was worth it, unless those are `settled`."""
    if settled is not None:
        for name in settled:
            _shift(batch, name, restores=False)
        return settled
    recoded = []
    for name, rule in RULES.items():
        if column := _integers(batch, name):
            values = column.values
            before = np.count_nonzero(values != rule.usual)
            _shift(batch, name, restores=False)
            if before - np.count_nonzero(values) >= _LEAST_GAIN * len(values):
                recoded.append(name)
            else:
                _shift(batch, name, restores=True)
    return recoded


def restore(batch: Batch, recoded: Sequence[str]) -> None:
    """In place, those that the batch has. It must have their bases."""
    for name in reversed(recoded):
        _shift(batch, name, restores=True)


def _shift(batch: Batch, name: str, restores: bool) -> None:
    if _integers(batch, name):
        RULES[name].shift(batch, name, RULES[name].bases, restores)


def _integers(batch: Batch, name: str) -> Ragged | None:
    column = batch.columns.get(name)
    return column if column and column.values.dtype.kind == "i" and len(column.values) else None
