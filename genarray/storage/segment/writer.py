"""Writes a segment: a folder of TileDB arrays, and their manifest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

import deflate
import msgspec
import numpy as np
import zstandard

from genarray.core.batch import Batch, Blocks, BlockShape, Records
from genarray.core.ragged import Array
from genarray.fs.locations import whole_folder
from genarray.runtime.threads import Follower
from genarray.runtime.tuning import Tuning
from genarray.storage.log.entries import SegmentRef
from genarray.storage.log.workers import Worker
from genarray.storage.segment.folders import new_segment_name
from genarray.storage.segment.manifest import (
    INDEX,
    MANIFEST,
    SEGMENT_FORMAT,
    SPANS,
    ArrayInfo,
    Manifest,
    Section,
)
from genarray.storage.segment.open_array import OpenArray, SortedCells


@dataclass
class Content:
    """Cells that are sorted together, and so share tiles."""

    records: list[Records] = field(default_factory=list)
    blocks: list[Blocks] = field(default_factory=list)
    spans: list[Array] = field(default_factory=list)  # of SPAN

    def __bool__(self) -> bool:
        return bool(self.records or self.blocks)


def write_segment(
    worker: Worker,
    contents: Iterator[Content],
    shapes: Callable[[], list[BlockShape]],
    tuning: Tuning,
    threads: int,
) -> SegmentRef | None:
    """Use up contents until a segment is full, and return once it is durable.

    None if no cell was left.
    """
    contents = filter(None, contents)
    if not (first := next(contents, None)):
        return None
    name = new_segment_name(worker.array, worker.id)
    with whole_folder(worker.workspace / name) as folder, Follower(threads > 1) as follower:
        segment = _OpenSegment(folder, tuning, threads, follower)
        for content in chain([first], contents):
            segment.append(content)
            if segment.expected_bytes >= tuning.segment_bytes:
                break
        return segment.close(name, shapes())


class _OpenSegment:
    def __init__(self, folder: Path, tuning: Tuning, threads: int, follower: Follower) -> None:
        """The `follower` sorts and writes each content, while the next is read."""
        self._folder, self._tuning, self._follower = folder, tuning, follower
        self._threads = max(threads // 2, 1)  # the rest go on reading
        self._arrays: list[OpenArray] = []
        self._large: dict[str, int] = {}
        self._spans_sum = self._raw_bytes = 0
        self.expected_bytes = 0  # once the latest content is written

    def append(self, content: Content) -> None:
        spans = zstandard.compress(b"".join(each.tobytes() for each in content.spans))
        with (self._folder / SPANS).open("ab") as file:
            file.write(spans)
        self._spans_sum = deflate.crc32(spans, self._spans_sum)
        kinds: list[list[Batch]] = [[*each] for each in _of_like_kinds(content.records)]
        kinds += [[*content.blocks]] * bool(content.blocks)
        content.records, content.blocks = [], []
        self._follower.wait()
        self.expected_bytes = self._raw_bytes + sum(each.bytes for kind in kinds for each in kind)
        self._follower.run(partial(self._write, kinds))

    def _write(self, kinds: list[list[Batch]]) -> None:
        while kinds:
            cells = SortedCells(kinds.pop(0), self._tuning)
            for key, bits in (pair for b in cells.batches for pair in b.large_integers().items()):
                self._large[key] = max(self._large.get(key, 0), bits)
            self._raw_bytes += cells.size
            self._array_for(cells).append(cells)

    def close(self, name: str, shapes: list[BlockShape]) -> SegmentRef:
        self._follower.wait()
        infos: list[ArrayInfo] = []
        packed, size = bytearray(), 0
        for array in self._arrays:
            index = array.close()
            size += sum(map(index.size_of, index.pages))
            section = zstandard.compress(msgspec.msgpack.encode(index))
            bounds = len(packed), len(packed) + len(section)
            infos.append(array.info(Section(*bounds, deflate.crc32(section))))
            packed += section
        described = Manifest(
            SEGMENT_FORMAT, infos, shapes, self._tuning.mark_bytes, self._spans_sum
        )
        manifest = msgspec.json.encode(described)
        (self._folder / INDEX).write_bytes(packed)
        (self._folder / MANIFEST).write_bytes(manifest)
        callsets = np.concatenate([array.callsets for array in self._arrays])
        return SegmentRef(
            path=name,
            start=min(info.start for info in infos),
            stop=max(info.stop for info in infos),
            first_callset=int(callsets["first_callset"].min()),
            stop_callset=int(callsets["stop_callset"].max()),
            bytes=size + len(packed) + len(manifest) + (self._folder / SPANS).stat().st_size,
            raw_bytes=self._raw_bytes,
            manifest_sum=deflate.crc32(manifest),
            large_integers=tuple(sorted(self._large.items())),
            format=SEGMENT_FORMAT,
        )

    def _array_for(self, cells: SortedCells) -> OpenArray:
        """An array's types are fixed, so one that the cells outgrow gives way to a wider one."""
        earlier = next((each for each in self._arrays if each.suits(cells)), None)
        if earlier and earlier.has_room_for(cells):
            return earlier
        if earlier:
            earlier.close()
        number = sum(each.kind == cells.kind for each in self._arrays)
        folder = self._folder / f"{cells.kind}{number or ''}"
        self._arrays.append(OpenArray(folder, cells, earlier, self._tuning, self._threads))
        return self._arrays[-1]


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
