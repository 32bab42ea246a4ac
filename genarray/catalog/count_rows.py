"""Rows of counts, whose sum at a variant is what some samples have of it.

A sample with no record of a variant has the same call at every variant of that column, size and
first base. So each kind of row holds only what those before it leave to be added.
"""

import enum
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.rows import keys_of
from genarray.catalog.zygosity import SUMMED
from genarray.core.arrow import number_keys
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array

_KEY = {"column": pa.int64(), "kind": pa.int8(), "span": pa.int64(), "svlen": pa.int64()}
_SCHEMA = pa.schema(
    _KEY | {"ref": pa.string(), "alt": pa.string()} | dict.fromkeys(SUMMED, pa.int32())
)


class Kind(enum.IntEnum):
    """The variants that a row is about."""

    RUN = 0  # those that start in its range: what blocks and earlier records say there
    SITE = 1  # those of its column and size; the span is 0 unless they are symbolic
    BASE = 2  # those of them whose REF begins with its own
    VARIANT = 3
    UNSUMMED = 4  # those that start in its range, which must be counted from the calls
    UNLISTED = 5  # the same, but only if the catalog has a wrong REF at its column


EXACT_KINDS = Kind.SITE, Kind.BASE, Kind.VARIANT


def new_rows(
    kind: Kind, keys: dict[str, Array | pa.Array], totals: Int64s | None = None
) -> pa.Table:
    """What is not given is 0 or empty."""
    count = len(keys["column"])
    zeros, blank = np.zeros(count, np.int32), pa.repeat("", count)
    columns = dict.fromkeys(_SCHEMA.names, zeros) | {"ref": blank, "alt": blank} | keys
    columns |= {} if totals is None else dict(zip(SUMMED, totals.T, strict=True))
    return pa.table(columns | {"kind": np.full(count, kind, np.int8)}, _SCHEMA)


def range_rows(kind: Kind, starts: Int64s, stops: Int64s, totals: Int64s | None = None) -> pa.Table:
    return new_rows(kind, {"column": starts, "span": stops - starts}, totals)


def keys_for(kind: Kind, variants: pa.Table) -> dict[str, Array | pa.Array]:
    """Of the rows of that kind that are about these variants."""
    columns = variants["column"].to_numpy()
    spans = variants["stop"].to_numpy() - columns
    keys = {"column": columns, "span": spans, "svlen": variants["svlen"].to_numpy()}
    if kind is Kind.VARIANT:
        return keys | {"ref": variants["ref"], "alt": variants["alt"]}
    keys["span"] = spans * np.asarray(pc.starts_with(variants["alt"], "<"))
    if kind is Kind.BASE:
        keys["ref"] = pc.utf8_slice_codeunits(variants["ref"], 0, 1)
    return keys


def of_kind(rows: pa.Table, kind: Kind) -> pa.Table:
    return rows.filter(rows["kind"].to_numpy() == kind)


def ranges_of(rows: pa.Table) -> tuple[Int64s, Int64s]:
    starts = rows["column"].to_numpy()
    return starts, starts + rows["span"].to_numpy()


def totals_at(rows: pa.Table, variants: pa.Table) -> Int64s:
    """Variants by SUMMED. The variants' columns rise."""
    totals = _levels(of_kind(rows, Kind.RUN), variants["column"].to_numpy())
    for kind in EXACT_KINDS:
        if len(chosen := of_kind(rows, kind)):
            numbers, firsts = _numbered(
                pa.concat_tables([chosen, new_rows(kind, keys_for(kind, variants))])
            )
            sums = _sums(numbers[: len(chosen)], _totals(chosen), len(firsts))
            totals += sums[numbers[len(chosen) :]]
    return totals


def added(parts: Sequence[pa.Table]) -> pa.Table:
    """The fewest rows that say the same as all of these."""
    rows = pa.concat_tables(parts)
    runs = of_kind(rows, Kind.RUN)
    edges = distinct(np.concatenate(ranges_of(runs)))
    levels = _levels(runs, edges)
    changes = np.diff(levels, axis=0, prepend=0).any(axis=1)
    edges, levels = edges[changes], levels[changes][:-1]
    kept = levels.any(axis=1)
    found = [range_rows(Kind.RUN, edges[:-1][kept], edges[1:][kept], levels[kept])]
    for kind in (*EXACT_KINDS, Kind.UNLISTED):
        if len(chosen := of_kind(rows, kind)):
            numbers, firsts = _numbered(chosen)
            sums = _sums(numbers, _totals(chosen), len(firsts))
            kept = sums.any(axis=1) | (kind is Kind.UNLISTED)
            keys = chosen.select([*_KEY, "ref", "alt"]).take(firsts[kept])
            found.append(
                new_rows(kind, dict(zip(keys.column_names, keys, strict=True)), sums[kept])
            )
    unsummed = Intervals.covering(*ranges_of(of_kind(rows, Kind.UNSUMMED)))
    return pa.concat_tables([*found, range_rows(Kind.UNSUMMED, unsummed.starts, unsummed.stops)])


def _levels(runs: pa.Table, columns: Int64s) -> Int64s:
    """The sum of the runs over each of these rising columns."""
    firsts, stops = map(columns.searchsorted, ranges_of(runs))
    totals, count = _totals(runs), len(columns) + 1
    return np.asarray(_sums(firsts, totals, count) - _sums(stops, totals, count)).cumsum(0)[:-1]


def _numbered(rows: pa.Table) -> tuple[Int64s, Int64s]:
    numbers = [rows[name].to_numpy() for name in ("column", "span", "svlen")]
    return number_keys(keys_of(numbers, rows["ref"], rows["alt"]))


def _totals(rows: pa.Table) -> list[Array]:
    return [rows[name].to_numpy() for name in SUMMED]


def _sums(groups: Int64s, totals: list[Array], count: int) -> Int64s:
    return np.column_stack([np.bincount(groups, each, count) for each in totals]).astype(np.int64)
