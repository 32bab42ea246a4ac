"""Sorts more lines than memory holds, by way of temporary files."""

import os
import tempfile
import weakref
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged
from genarray.formats.files import Piece, gathered

_BLOCKS_PER_RUN = 256
_READ_BYTES = 2**17

Lines = tuple[Int64s, Ragged]
"""Each line's key, which is its row and then numbers that make it unique, and its text."""


class Spool:
    """The lines in the order of their keys, to be read a row at a time."""

    def __init__(self, batches: Iterable[Lines], run_bytes: int) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._extents: dict[int, tuple[int, int]] = {}
        with tempfile.TemporaryFile() as runs:
            blocks = sorted(_write_runs(runs, batches, run_bytes))
            for keys, text in _merge(runs, blocks, run_bytes):
                rows, firsts = np.unique(keys[:, 0], return_index=True)
                bounds = (self._file.tell() + text.offsets[[*firsts, -1]]).tolist()
                for row, start, stop in zip(rows.tolist(), bounds, bounds[1:], strict=False):
                    self._extents[row] = self._extents.get(row, (start, stop))[0], stop
                self._file.write(text.values.data)
        self._file.flush()

    def size(self, row: int) -> int:
        start, stop = self._extents.get(row, (0, 0))
        return stop - start

    def pieces(self, row: int) -> Iterator[Piece]:
        start, stop = self._extents.get(row, (0, 0))
        while start < stop:
            text = os.pread(self._file.fileno(), min(_READ_BYTES, stop - start), start)
            yield Piece(text, start, start + len(text))
            start += len(text)


def _sorted(parts: list[Lines]) -> Lines:
    keys = np.concatenate([keys for keys, _ in parts])
    order = np.lexsort(keys.T[::-1])
    return keys[order], Ragged.concatenate([text for _, text in parts]).take(order)


def _slice(lines: Lines, start: int, stop: int) -> Lines:
    keys, text = lines
    return keys[start:stop], text.take(np.arange(start, min(stop, len(keys))))


def _text_bytes(lines: Lines) -> int:
    return len(lines[1].values)


def _write_runs(
    file: IO[bytes], batches: Iterable[Lines], run_bytes: int
) -> Iterator[tuple[list[int], int]]:
    """Yields each block's first key and its place."""
    for parts in gathered(batches, _text_bytes, run_bytes):
        run = _sorted(parts)
        step = len(run[0]) // _BLOCKS_PER_RUN + 1
        for first in range(0, len(run[0]), step):
            keys, text = _slice(run, first, first + step)
            yield keys[0].tolist(), file.tell()
            for array in (keys, text.offsets, text.values):
                np.save(file, array)


def _merge(file: IO[bytes], blocks: list[tuple[list[int], int]], run_bytes: int) -> Iterator[Lines]:
    """Nothing unread sorts before the next block's first key, so a block of each run is held."""

    def read() -> Iterator[Lines]:
        for _, place in blocks:
            file.seek(place)
            yield np.load(file), Ragged(np.load(file), np.load(file))

    held: list[Lines] = []
    count = 0
    for parts in gathered(read(), _text_bytes, run_bytes):
        lines, count = _sorted([*held, *parts]), count + len(parts)
        ready = len(lines[0])
        if count < len(blocks):
            ready = bisect_left(lines[0], blocks[count][0], key=np.ndarray.tolist)
        held = [_slice(lines, ready, len(lines[0]))]
        yield _slice(lines, 0, ready)
