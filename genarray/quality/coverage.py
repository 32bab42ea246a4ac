"""Counts the bases at which each sample has a confident call."""

from dataclasses import replace
from itertools import compress

import numpy as np

from genarray.catalog.call_details import passes_filters
from genarray.catalog.edges import Ranges, coalesced
from genarray.core.batch import BLOCK, FILTER
from genarray.core.fields import GQ, FieldType
from genarray.core.intervals import Int64s, Intervals, distinct
from genarray.core.ragged import Array, expand
from genarray.quality.call_quality import passing_shapes
from genarray.runtime.tuning import Tuning
from genarray.scan.blocks import BlockCalls
from genarray.scan.reader import Scan
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites.as_called import as_called_scan, step_records

LEAST_GQ = 20

_Stretches = tuple[Array, Int64s, Int64s, Array]  # sample, start, stop, and whether it passes


def covered_bases(snapshot: Snapshot, request: Request, tuning: Tuning) -> Int64s | None:
    """By sample, under all calls and under those that pass. None if the store has no GQ."""
    if GQ not in snapshot.fields or snapshot.fields[GQ].type is FieldType.FLAG:
        return None
    if not snapshot.loaded_for:
        return _covered_bases(snapshot, request, tuning)
    # A block may reach past the intervals that its sample was loaded for.
    totals, loaded_for = np.zeros((2, len(request.samples)), np.int64), snapshot.loaded_for
    groups = loaded_for.group_of[[snapshot.numbers[name] for name in request.samples]]
    for group in distinct(groups).tolist():
        names = [*compress(request.samples, groups == group)]
        own = replace(request, columns=loaded_for.columns[group] & request.columns, samples=names)
        totals[:, groups == group] = _covered_bases(snapshot, own, tuning)
    return totals


def _covered_bases(snapshot: Snapshot, request: Request, tuning: Tuning) -> Int64s:
    thresholds = replace(request.thresholds, min_gq=max(request.thresholds.min_gq or 0, LEAST_GQ))
    whole = as_called_scan(snapshot, replace(request, thresholds=thresholds), [], (FILTER,))
    totals = np.zeros((2, len(request.samples)), np.int64)
    for step in whole.steps(tuning.step_bytes):
        scan = whole.within(step)
        of_blocks = (_of_blocks(scan, each) for each in scan.blocks().in_pieces(step))
        found = _of_records(scan), *of_blocks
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


def _of_records(scan: Scan) -> _Stretches:
    """A symbolic allele says nothing of the bases under it."""
    step = step_records(scan, scan.records())
    records = step.records
    cell, slot = expand(records.cells["size"])
    sample = scan.sample_of[records.cells["callset"][cell] + slot].astype(np.int64)
    speaks = (records.cells["is_block"] == BLOCK) | ~step.alleles.cells_with(
        lambda each: each.is_symbolic
    )
    kept = (sample >= 0) & ~step.fails & speaks[cell]
    cell = cell[kept]
    return sample[kept], records.starts[cell], records.stops[cell], passes_filters(records)[cell]


def _of_blocks(scan: Scan, blocks: BlockCalls) -> _Stretches:
    """Neighbouring blocks come as one stretch."""
    rows, fails = blocks.rows, scan.request.thresholds.failures(blocks.band(), blocks.columns)
    ranges = Ranges(rows["callset"], rows["column"], rows["stop"])
    ranges, firsts = coalesced(ranges, [rows["shape"], fails])
    callset, start, stop = ranges.take(~fails[firsts])
    firsts = firsts[~fails[firsts]]
    passes = passing_shapes(blocks)[rows["shape"][firsts]]
    return scan.sample_of[callset].astype(np.int64), start, stop, passes
