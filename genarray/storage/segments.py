"""A segment: a folder of TileDB arrays that is written once, and its manifest."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from genarray.model.batch import Batch, Blocks, BlockShape, Records
from genarray.model.errors import StoreError
from genarray.model.intervals import Int64s, Intervals
from genarray.model.sizes import Sizes
from genarray.storage import disk
from genarray.storage.arrays import CELL_FIELDS, read_array, write_array
from genarray.storage.entries import SegmentRef

_CLASS_RATIO = 32  # between the longest spans of successive length classes
_MAX_RANGES = 256

Spans = dict[int, list[tuple[int, int]]]
"""For each source of a load: on each contig, the columns from its first record to its last."""
_Decoded = TypeVar("_Decoded")


class ArrayInfo(msgspec.Struct, frozen=True):
    name: str  # `calls` or `blocks`, with `-1`, `-2`, ... for the longer classes
    start: int
    stop: int
    longest_span: int
    largest_band: int
    attributes: list[str]
    marks: list[int]  # the columns at which each further `mark_bytes` of data begin

    @property
    def holds_blocks(self) -> bool:
        return self.name.startswith("blocks")


class Manifest(msgspec.Struct, frozen=True):
    arrays: list[ArrayInfo]
    shapes: list[BlockShape]
    mark_bytes: int


def write_segment(
    workspace: Path,
    array: str,
    records: list[Records],
    blocks: list[Blocks],
    shapes: list[BlockShape],
    spans: Spans,
    sizes: Sizes,
    threads: int,
) -> SegmentRef:
    """Write the batches, which are used up, and return once the segment is durable."""
    cells = [batch.cells for batch in (*records, *blocks)]
    name = f"{array}/segment-{uuid.uuid4().hex[:20]}"
    folder = workspace / name
    disk.make_folder(folder)
    try:
        arrays: list[ArrayInfo] = []
        if records:
            arrays += _write_classes(folder, "calls", Records.merge(records), sizes, threads)
        if blocks:
            arrays += _write_classes(folder, "blocks", Blocks.merge(blocks), sizes, threads)
        manifest = Manifest(arrays, shapes, sizes.mark_bytes)
        disk.write_synced(folder / "manifest.json", msgspec.json.encode(manifest))
        disk.write_synced(folder / "spans.json", msgspec.json.encode(spans))
        size = 0
        # TileDB syncs its files, but not every folder that names them.
        for parent, _, files in os.walk(folder):
            disk.sync_folder(parent)
            size += sum(os.path.getsize(os.path.join(parent, file)) for file in files)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return SegmentRef(
        path=name,
        start=min(info.start for info in arrays),
        stop=max(info.stop for info in arrays),
        first_callset=min(int(part["callset"].min()) for part in cells),
        stop_callset=max(int((part["callset"] + part["size"]).max()) for part in cells),
        bytes=size,
    )


def discard_segment(workspace: Path, segment: SegmentRef) -> None:
    """Only for a segment that no commit names."""
    shutil.rmtree(workspace / segment.path, ignore_errors=True)


def _write_classes(
    folder: Path, kind: str, batch: Batch, sizes: Sizes, threads: int
) -> Iterator[ArrayInfo]:
    """Long cells go apart, so that a query looks far back only among the few that are long."""
    limit = sizes.short_span + (4 * sizes.window if kind == "blocks" else 0)
    classes = np.zeros(len(batch), np.int64)
    while (longer := batch.cells["span"] > limit).any():
        classes += longer
        limit *= _CLASS_RATIO
    order = np.lexsort((batch.cells["row"], batch.cells["column"]))
    members = {number: order[classes[order] == number] for number in np.unique(classes).tolist()}
    parts = {number: Batch(batch.cells.take(cells), {}) for number, cells in members.items()}
    in_order = len(members) == 1 and bool((np.diff(order) > 0).all())
    while batch.columns:  # a column at a time, so that memory does not double
        name, column = batch.columns.popitem()
        for number, cells in members.items():
            parts[number].columns[name] = column if in_order else column.take(cells)
    for number, part in parts.items():
        name = f"{kind}-{number}" if number else kind
        yield ArrayInfo(
            name=name,
            start=int(part.starts[0]),
            stop=int(part.stops.max()),
            longest_span=int(part.cells["span"].max()),
            largest_band=int(part.cells["size"].max()),
            attributes=write_array(str(folder / name), part, threads),
            marks=_marks(part, sizes.window if kind == "blocks" else 1, sizes.mark_bytes),
        )


def _marks(batch: Batch, window: int, mark_bytes: int) -> list[int]:
    totals = np.arange(1, len(batch) + 1) * (batch.cells.itemsize + 8 * len(batch.columns))
    for column in batch.columns.values():
        totals += column.offsets[1:] * column.values.itemsize
    columns = batch.starts[totals.searchsorted(np.arange(0, totals[-1], mark_bytes))]
    # A step that began inside a window would decode that window's runs a second time.
    marks: list[int] = (columns - columns % window).tolist()
    return marks


class Segment:
    """A written segment, for reading."""

    def __init__(self, workspace: Path, reference: SegmentRef) -> None:
        self.folder = workspace / reference.path

    @cached_property
    def manifest(self) -> Manifest:
        return self._decode("manifest.json", Manifest)

    @cached_property
    def spans(self) -> Spans:
        return self._decode("spans.json", Spans)

    def marks(self) -> Int64s:
        return np.array([mark for info in self.manifest.arrays for mark in info.marks], np.int64)

    def read(
        self,
        info: ArrayInfo,
        columns: Intervals,
        rows: tuple[int, int],
        wanted: Callable[[str], bool],
        threads: int,
    ) -> Batch | None:
        """The cells that can overlap the columns and rows, and some near them."""
        columns = columns.clip(info.start, info.stop)
        if not columns:
            return None
        # No cell is longer than longest_span, so nothing further left can reach the columns.
        starts = np.maximum(columns.starts - (info.longest_span - 1), info.start)
        ranges = _coarsened(Intervals.covering(starts, columns.stops))
        rows = max(rows[0] - (info.largest_band - 1), 0), rows[1]
        names = [name for name in info.attributes if name in CELL_FIELDS or wanted(name)]
        return read_array(str(self.folder / info.name), ranges, rows, names, threads)

    def _decode(self, name: str, kind: type[_Decoded]) -> _Decoded:
        try:
            return msgspec.json.decode((self.folder / name).read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError) as error:
            raise StoreError(f"the segment {self.folder} is damaged or missing: {error}") from None


def _coarsened(ranges: Intervals) -> Intervals:
    """Close all but the widest gaps: TileDB's cost grows with ranges times tiles."""
    if len(ranges) <= _MAX_RANGES:
        return ranges
    gaps = np.sort(np.argsort(ranges.starts[1:] - ranges.stops[:-1])[1 - _MAX_RANGES :])
    return Intervals(ranges.starts[np.r_[0, gaps + 1]], ranges.stops[np.r_[gaps, -1]])
