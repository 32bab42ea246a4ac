"""Counts the bases at which each sample has a confident call."""

from collections.abc import Iterator

import numpy as np

from genarray.catalog.zygosity import GQ, passes_filters
from genarray.core.batch import BLOCK_LENGTH, BLOCK_SHAPE, FILTER, block_column
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, decode, expand
from genarray.runtime.tuning import Tuning
from genarray.scan.blocks import find_blocks
from genarray.scan.call_table import CallTable
from genarray.scan.reader import Runs, Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot

LEAST_GQ = 20

_Stretches = tuple[Array, Int64s, Int64s, Array]  # sample, start, stop, and whether it passes


def covered_bases(
    snapshot: Snapshot, columns: Intervals, samples: list[str], tuning: Tuning
) -> Int64s | None:
    """By sample, under all calls and under those that pass. None if the store has no GQ."""
    if GQ not in snapshot.fields or snapshot.fields[GQ].type.is_text:
        return None
    scan = Scan(
        snapshot, Request(columns, samples, {}), [snapshot.fields[GQ]], [FILTER], bases=False
    )
    totals = np.zeros((2, len(samples)), np.int64)
    for step in scan.steps(tuning.step_bytes):
        found = [*_of_records(snapshot, scan, step), *(_of_runs(scan, r) for r in scan.runs(step))]
        sample, start, stop, passes = (np.concatenate(each) for each in zip(*found, strict=True))
        # The samples' stretches are laid end to end, so that one union serves them all.
        width = _bases_before(step, step.stops[-1:])[0] + 1
        start, stop = (sample * width + _bases_before(step, bound) for bound in (start, stop))
        union = Intervals.covering(start, stop)
        passing = union if passes.all() else Intervals.covering(start[passes], stop[passes])
        for total, each in zip(totals, (union, passing), strict=True):
            np.add.at(total, each.starts // width, each.stops - each.starts)
    return totals


def _bases_before(columns: Intervals, bounds: Int64s) -> Int64s:
    if len(columns) == 1:
        return np.asarray(bounds.clip(columns.start, columns.stop) - columns.start)
    lengths = columns.stops - columns.starts
    interval = (columns.starts.searchsorted(bounds, "right") - 1).clip(0)
    inside = (bounds - columns.starts[interval]).clip(0, lengths[interval])
    before: Int64s = (lengths.cumsum() - lengths)[interval] + inside
    return before


def _of_records(snapshot: Snapshot, scan: Scan, step: Intervals) -> Iterator[_Stretches]:
    records = scan.merge(scan.records(step, covering=True))
    cell, slot = expand(records.cells["size"])
    sample = scan.sample_of[records.cells["callset"][cell] + slot].astype(np.int64)
    is_confident = CallTable(records, cell, slot, snapshot.contigs).reach(GQ, LEAST_GQ)
    kept = (sample >= 0) & is_confident
    cell = cell[kept]
    yield sample[kept], records.starts[cell], records.stops[cell], passes_filters(records)[cell]


def _of_runs(scan: Scan, runs: Runs) -> _Stretches:
    """Neighbouring blocks come as one stretch."""
    batch, columns = runs.batch, runs.batch.columns
    run, block, start = find_blocks(batch, runs.chosen, runs.columns)
    shape, gq = (
        columns[name].values[block] if name in columns else np.zeros_like(block)
        for name in (BLOCK_SHAPE, block_column(GQ, 0))
    )
    has_gq = np.array([bool(dict(each.integers).get(GQ)) for each in runs.shapes])
    kept = has_gq[shape] & (decode(gq)[0] >= LEAST_GQ)
    passes = np.array([each.filter in ("", "PASS") for each in runs.shapes])[shape[kept]]
    run, start = run[kept], start[kept]
    stop = start + columns[BLOCK_LENGTH].values[block[kept]]
    breaks = np.ones(len(run) + 1, bool)
    breaks[1:-1] = (run[1:] != run[:-1]) | (start[1:] != stop[:-1]) | (passes[1:] != passes[:-1])
    firsts, lasts = breaks[:-1], breaks[1:]
    sample = scan.sample_of[batch.cells["callset"][run[firsts]]].astype(np.int64)
    return sample, start[firsts], stop[lasts], passes[firsts]
