"""Turns attributes back into columns, and predicted values into zeros, which compress well.

DP, which most queries read, needs at most the blocks' LENGTH. docs/format.md has the rules.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import zstandard

from genarray.core.batch import BLOCK_LENGTH, Batch, block_column
from genarray.core.fields import AD, DP, GQ, GT, MIN_DP, PL
from genarray.core.intervals import Intervals
from genarray.core.ragged import Array, Ragged
from genarray.storage.segment import _recode
from genarray.storage.segment.bands import BandParts
from genarray.storage.segment.manifest import column_of
from genarray.storage.segment.packing import unpacked

_BLOCK_DP, _BLOCK_GQ, _BLOCK_PL1 = block_column(DP, 0), block_column(GQ, 0), block_column(PL, 1)
_PL_RATIO = 15  # GATK's cap on a block's PL[2] / PL[1]
_LEAST_GAIN = 0.04  # the share of an attribute's stored bytes that a rule must save
_SPEED_GAIN = 0.07  # what a mutual rule is worth, in the same terms, for being quick to decode
_TRIED_VALUES = 2**16
_CACHED_VALUES = 2**16


class Rule(NamedTuple):
    """`shift` is given the batch, the attribute, its bases, and whether to restore it."""

    shift: Callable[[Batch, str, tuple[str, ...], bool], None]
    bases: tuple[str, ...] = ()
    is_mutual: bool = False  # it changes its bases too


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


def _shift_block_gq(batch: Batch, name: str, bases: tuple[str, ...], restores: bool) -> None:
    """The blocks are like one band, whose samples have a value each."""
    values = batch.columns[name].values
    if base := _integers(batch, *bases):
        whole, kind = np.array([0, len(values)]), _recode.Kind.QUALITIES
        _recode.shift_calls(
            whole[1:], whole, values, base.offsets[[0, -1]], base.values, kind, restores
        )


def _shift_steps(batch: Batch, name: str, bases: tuple[str, ...], restores: bool) -> None:
    _recode.shift_steps(batch.columns[name].offsets, batch.columns[name].values, restores)


def _pair_steps(batch: Batch, name: str, bases: tuple[str, ...], restores: bool) -> None:
    """One varied byte is coded sooner than two dull ones, in which zstd finds idle matches."""
    if lengths := _integers(batch, *bases):
        _recode.pair_steps(lengths.values, batch.columns[name].values, restores)


def _shift_last_pl(batch: Batch, name: str, bases: tuple[str, ...], restores: bool) -> None:
    whole = batch.columns[name].values

    def scaled(base: str, factor: int, part: slice) -> Array:
        column = _integers(batch, base)
        values = column.values[part] if column else np.zeros_like(whole[part])
        return np.asarray(values.astype(whole.dtype) * factor)

    for first in range(0, len(whole), _CACHED_VALUES):
        part = slice(first, first + _CACHED_VALUES)
        values, usual = whole[part], scaled(_BLOCK_DP, _recode.READ_COST, part)
        capped = scaled(_BLOCK_PL1, _PL_RATIO, part) - usual
        if not restores:
            values -= usual
        values ^= capped * ((values == capped) | (values == 0))
        if restores:
            values += usual


# A base that has a rule of its own comes later, so that it predicts as it was.
RULES = {
    GT: Rule(_pair_alleles),
    AD: Rule(partial(_shift_calls, _recode.Kind.DEPTHS), (DP,)),
    f"{PL}#2": Rule(partial(_shift_calls, _recode.Kind.LAST_LIKELIHOODS), (DP,)),
    PL: Rule(partial(_shift_calls, _recode.Kind.LIKELIHOODS), (GQ,)),
    GQ: Rule(partial(_shift_calls, _recode.Kind.QUALITIES), (DP,)),
    block_column(AD, 0): Rule(_shift_blocks, (_BLOCK_DP,)),
    block_column(MIN_DP, 0): Rule(_shift_blocks, (_BLOCK_DP,)),
    block_column(PL, 2): Rule(_shift_last_pl, (_BLOCK_DP, _BLOCK_PL1)),
    _BLOCK_PL1: Rule(_shift_blocks, (_BLOCK_GQ,)),
    _BLOCK_GQ: Rule(_shift_block_gq, (_BLOCK_DP,)),
    _BLOCK_DP: Rule(_shift_steps),
    f"{_BLOCK_DP}#{BLOCK_LENGTH}": Rule(_pair_steps, (BLOCK_LENGTH,), is_mutual=True),
}


def _attribute_of(rule: str) -> str:
    return rule.partition("#")[0]


def changed_by(rule: str) -> tuple[str, ...]:
    return _attribute_of(rule), *RULES[rule].bases * RULES[rule].is_mutual


def attributes_for(
    attributes: Sequence[str], recoded: Sequence[str], wanted: Callable[[str], bool]
) -> list[str]:
    """Those of an array's attributes that must be read for the wanted columns."""
    needed = {name for name in attributes if wanted(column_of(name))}
    for rule in recoded:
        if needed.intersection(changed_by(rule)):
            needed.update((_attribute_of(rule), *RULES[rule].bases))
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


def rules_for(batch: Batch) -> list[str]:
    """Those that make a sample of its cells smaller."""
    names = {name for rule in RULES for name in (_attribute_of(rule), *RULES[rule].bases)}
    columns = {name: column for name in names if (column := _integers(batch, name))}
    stride = max((len(each.values) for each in columns.values()), default=0) // _TRIED_VALUES + 1
    cells = np.arange(0, len(batch), stride)
    sample = Batch(batch.cells[cells], {name: each.take(cells) for name, each in columns.items()})
    chosen = []
    for rule in RULES:
        if columns.keys() >= {*(changed := changed_by(rule))}:
            before = _stored_size(sample, changed)
            _shift(sample, rule, restores=False)
            gain = 1 - _stored_size(sample, changed) / before
            if gain >= _LEAST_GAIN - _SPEED_GAIN * RULES[rule].is_mutual:
                chosen.append(rule)
            else:
                _shift(sample, rule, restores=True)
    return chosen


def _stored_size(batch: Batch, names: Sequence[str]) -> int:
    arrays = (batch.columns[name].values for name in names)
    shuffled = (each.view(np.uint8).reshape(-1, each.itemsize).T.tobytes() for each in arrays)
    return sum(len(zstandard.compress(each, 1)) for each in shuffled)


def recode(batch: Batch, rules: Sequence[str]) -> None:
    """In place."""
    for rule in rules:
        _shift(batch, rule, restores=False)


def restore(batch: Batch, rules: Sequence[str]) -> None:
    """In place, the attributes that the batch has. It must have their bases."""
    for rule in reversed(rules):
        _shift(batch, rule, restores=True)


def _shift(batch: Batch, rule: str, restores: bool) -> None:
    if _integers(batch, name := _attribute_of(rule)):
        RULES[rule].shift(batch, name, RULES[rule].bases, restores)


def _integers(batch: Batch, name: str) -> Ragged | None:
    column = batch.columns.get(name)
    return column if column and column.values.dtype.kind == "i" and len(column.values) else None
