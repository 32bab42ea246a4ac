"""Writes a segment: a folder of TileDB arrays, and their manifest."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import deflate
import msgspec
import numpy as np

from genarray.core.batch import Batch, Blocks, BlockShape, Records
from genarray.fs.locations import Location, backend, whole_folder
from genarray.runtime.tuning import Tuning
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.log.entries import SegmentRef
from genarray.storage.log.losses import SEGMENT_NAME
from genarray.storage.log.workers import Worker, leave_tombstone
from genarray.storage.segment.arrays import write_array
from genarray.storage.segment.manifest import MANIFEST, ArrayInfo, Manifest, Spans, sum_files
from genarray.storage.segment.recoding import encode

CATALOG = "catalog"
"""The folder of the catalog's pages, which are named as segments are."""

_CLASS_RATIO = 32  # between the longest spans of successive length classes


def new_segment_name(array: str, worker: str) -> str:
    """By the worker's id, vacuum knows whose segment it is before any commit names it."""
    return f"{array}/segment-{worker}{uuid.uuid4().hex[:8]}"


def write_segment(
    worker: Worker,
    records: list[Records],
    blocks: list[Blocks],
    shapes: list[BlockShape],
    spans: Spans,
    tuning: Tuning,
    threads: int,
) -> SegmentRef:
    """Write the batches, which are used up, and return once the segment is durable."""
    cells = [batch.cells for batch in (*records, *blocks)]
    raw_bytes = sum(
        batch.cells.nbytes + sum(c.offsets.nbytes + c.values.nbytes for c in batch.columns.values())
        for batch in (*records, *blocks)
    )
    large = sorted(pair for batch in (*records, *blocks) for pair in batch.large_integers().items())
    name = new_segment_name(worker.array, worker.id)
    with whole_folder(worker.workspace / name) as folder:
        arrays: list[ArrayInfo] = []
        for number, alike in enumerate(_of_like_kinds(records)):
            kind = f"calls{number or ''}"
            arrays += _write_classes(folder, kind, Records.merge(alike), tuning, threads)
        if blocks:
            arrays += _write_classes(folder, "blocks", Blocks.merge(blocks), tuning, threads)
        spans_json = msgspec.json.encode(spans)
        manifest = Manifest(arrays, shapes, tuning.mark_bytes, deflate.crc32(spans_json))
        manifest_json = msgspec.json.encode(manifest)
        (folder / MANIFEST).write_bytes(manifest_json)
        (folder / "spans.json").write_bytes(spans_json)
    array_bytes = sum(file.size for info in arrays for file in info.files)
    return SegmentRef(
        path=name,
        start=min(info.start for info in arrays),
        stop=max(info.stop for info in arrays),
        first_callset=min(int(part["callset"].min()) for part in cells),
        stop_callset=max(int((part["callset"] + part["size"]).max()) for part in cells),
        bytes=array_bytes + len(manifest_json) + len(spans_json),
        raw_bytes=raw_bytes,
        manifest_sum=deflate.crc32(manifest_json),
        large_integers=tuple(dict(large).items()),
    )


def discard(workspace: Location, written: SegmentRef | PageRef) -> None:
    """Only for what no commit names. If this fails, vacuum will do it."""
    try:
        backend(workspace / written.path).remove_tree()
    except OSError:
        with suppress(OSError):
            leave_tombstone(workspace, SEGMENT_NAME.findall(written.path)[-1])


def _of_like_kinds(records: list[Records]) -> list[list[Records]]:
    """A field's integers, floats and text, from different sources, cannot share a column."""
    groups: list[tuple[dict[str, str], list[Records]]] = []
    for batch in records:
        kinds = {name: column.values.dtype.kind for name, column in batch.columns.items()}
        group = next((each for each in groups if kinds | each[0] == each[0] | kinds), None)
        if group is None:
            groups.append(group := ({}, []))
        group[0].update(kinds)
        group[1].append(batch)
    return [batches for _, batches in groups]


def _write_classes(
    folder: Path, kind: str, batch: Batch, tuning: Tuning, threads: int
) -> Iterator[ArrayInfo]:
    """Long cells go apart, so that a query looks far back only among the few that are long."""
    limit = tuning.short_span + (4 * tuning.window if kind == "blocks" else 0)
    classes = np.zeros(len(batch), np.int64)
    while (longer := batch.cells["span"] > limit).any():
        classes += longer
        limit *= _CLASS_RATIO
    order = np.lexsort((batch.cells["row"], batch.cells["column"]))
    used = np.flatnonzero(np.bincount(classes)).tolist()
    members = {number: order[classes[order] == number] for number in used}
    parts = {number: Batch(batch.cells.take(cells), {}) for number, cells in members.items()}
    in_order = len(members) == 1 and bool((np.diff(order) > 0).all())
    while batch.columns:  # a column at a time, so that memory does not double
        name, column = batch.columns.popitem()
        for number, cells in members.items():
            parts[number].columns[name] = column if in_order else column.take(cells)
    for number, part in parts.items():
        name = f"{kind}-{number}" if number else kind
        # By the size in memory, which is what a scan's steps bound.
        marks = _marks(part, tuning.window if kind == "blocks" else 1, tuning.mark_bytes)
        recoded = encode(part)
        attributes, capacity = write_array(str(folder / name), part, threads)
        starts, bounds = part.starts, np.r_[0 : len(part) : capacity, len(part)]
        yield ArrayInfo(
            name=name,
            start=int(starts[0]),
            stop=int(part.stops.max()),
            cells=len(part),
            longest_span=int(part.cells["span"].max()),
            largest_band=int(part.cells["size"].max()),
            attributes=attributes,
            recoded=recoded,
            marks=marks,
            tile_cells=capacity,
            tile_values={
                key: np.diff(column.offsets[bounds]).tolist()
                for key, column in part.columns.items()
                if key in attributes
            },
            tile_firsts=starts[bounds[:-1]].tolist(),
            tile_lasts=starts[bounds[1:] - 1].tolist(),
            tile_stops=np.maximum.reduceat(part.stops, bounds[:-1]).tolist(),
            files=sum_files(folder / name),
        )


def _marks(batch: Batch, window: int, mark_bytes: int) -> list[int]:
    totals = np.arange(1, len(batch) + 1) * (batch.cells.itemsize + 8 * len(batch.columns))
    for column in batch.columns.values():
        totals += column.offsets[1:] * column.values.itemsize
    columns = batch.starts[totals.searchsorted(np.arange(0, totals[-1], mark_bytes))]
    # A step that began inside a window would decode that window's runs a second time.
    marks: list[int] = (columns - columns % window).tolist()
    return marks
