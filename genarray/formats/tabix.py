"""Tabix and CSI indexes.

A virtual offset is a BGZF block's place in the file, times 65,536, plus a place in its text.
"""

import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genarray.core.errors import InputError
from genarray.core.intervals import Int64s
from genarray.formats import _tabix
from genarray.formats.files import InputFile, input_file

_VCF_PRESET, _ZERO_BASED = 2, 0x10000
_TRIBBLE = ".idx"  # GATK's own kind of index, which is not read
_MAX_COLUMNS = 2**20
# An index that was copied just before its file is not out of date.
_COPYING_NANOSECONDS = 3600 * 10**9


@dataclass(frozen=True)
class IndexedContig:
    name: str
    start: int  # virtual offsets
    stop: int
    bins: Int64s
    linear: Int64s | None  # tabix's offset for each window; CSI keeps one in each bin instead
    min_shift: int
    depth: int

    def first_overlapping(self, position: int) -> int:
        """An offset before which no record reaches the 0-based position."""
        positions, offsets = self._overlap_landmarks
        return int(offsets[(positions <= position) & (offsets < self.stop)].max(initial=self.start))

    def gaps(self, stops: Int64s, starts: Int64s) -> tuple[Int64s, Int64s]:
        """Offsets from which no record starts before each stop; and roughly, of each start."""
        bins = self._bin_extents()[0]
        beyond = np.append(self._first_from(bins, np.sort(bins)), self.stop)
        positions, offsets = self._overlap_landmarks
        order = positions.argsort(kind="stable")
        reached = np.maximum.accumulate(np.append(self.start, offsets[order]))
        places = positions[order].searchsorted(starts, "right")
        return beyond[np.sort(bins).searchsorted(stops)], reached[places]

    @cached_property
    def landmarks(self) -> tuple[Int64s, Int64s]:
        """Rising 0-based positions, and roughly the offsets at which they lie."""
        positions, offsets = self._overlap_landmarks
        end = positions.max(initial=0) + (1 << self.min_shift)
        starts, sizes = self._bin_extents()
        if self.linear is None:
            end = starts.max() + sizes[starts == starts.max()].min()
        # A long record holds those offsets back, but not the first of all the bins further right.
        positions = np.concatenate([positions, starts, [end]])
        offsets = np.concatenate([offsets, self._first_from(starts, starts), [self.stop]])
        order = np.lexsort((offsets, positions))
        return positions[order], np.maximum.accumulate(offsets[order]).clip(self.start, self.stop)

    @cached_property
    def _overlap_landmarks(self) -> tuple[Int64s, Int64s]:
        """Positions, and for each an offset before which no record reaches it."""
        if self.linear is not None:
            return np.arange(len(self.linear)) << self.min_shift, self.linear
        (starts, sizes), firsts, stated = self._bin_extents(), self.bins[:, 1], self.bins[:, 2]
        if (stated <= self._first_from(starts, starts)).all() and (stated != firsts).any():
            return starts, stated
        # htslib states the first record that overlaps a bin, but some writers the first that is
        # filed in it. Then all that is sure is that no record reaches past its own bin.
        return starts, self._first_from(starts + sizes - 1, starts)

    def _first_from(self, places: Int64s, positions: Int64s) -> Int64s:
        """For each position, the first offset in any bin whose place is there or further right."""
        order = places.argsort()
        firsts = np.minimum.accumulate(self.bins[order[::-1], 1])[::-1]
        return firsts[places[order].searchsorted(positions)]

    def _bin_extents(self) -> tuple[Int64s, Int64s]:
        first_bins = (8 ** np.arange(self.depth + 1) - 1) // 7
        levels = first_bins.searchsorted(self.bins[:, 0], side="right") - 1
        sizes = 1 << (self.min_shift + 3 * (self.depth - levels))
        return (self.bins[:, 0] - first_bins[levels]) * sizes, sizes


class TableLayout(NamedTuple):
    """What tabix was told of a file. Columns count from 0."""

    contig: int = 0
    begin: int = 1
    end: int = -1  # none
    is_zero_based: bool = False
    comment: int = ord("#")
    skipped: int = 0  # lines at the top


@dataclass(frozen=True)
class Index:
    path: str
    contigs: list[IndexedContig]  # those with records, in the file's order
    knows_ends: bool  # false if it was not made for VCF, and so ignores REF and END
    layout: TableLayout


def find_index(file: InputFile) -> InputFile | None:
    if file.index_path and file.is_bgzf and not file.index_path.endswith(_TRIBBLE):
        return input_file(file.index_path)
    found = []
    for suffix in (".tbi", ".csi") if file.is_bgzf else ():
        # To one who may not list it, a bucket calls a missing object forbidden.
        with suppress(FileNotFoundError, PermissionError):
            found.append(input_file(file.path + suffix))
    return max(found, key=lambda index: index.modified, default=None)


def current_index(file: InputFile) -> InputFile | None:
    """None if the file has changed since, for the index could then hide records."""
    index = find_index(file)
    return index if index and file.modified - index.modified <= _COPYING_NANOSECONDS else None


def read_index(index: InputFile, bcf_contigs: Mapping[int, str] | None) -> Index:
    """A BCF's index knows the contigs only by their numbers."""
    data = b"".join(piece.text for piece in index.pieces())
    try:
        return _parse(index.path, data, bcf_contigs)
    except (ValueError, struct.error) as error:
        raise InputError(f"{index.path}: not a usable index ({error}); make it again") from None


def _parse(path: str, data: bytes, bcf_contigs: Mapping[int, str] | None) -> Index:
    is_csi = data.startswith(b"CSI\1")
    if is_csi:
        min_shift, depth, extra_bytes = struct.unpack_from("<2iI", data, 4)
        if min(min_shift, depth) < 0 or min_shift + 3 * depth > 60:
            raise ValueError("its bins are impossible")
    elif data.startswith(b"TBI\1"):
        min_shift, depth, extra_bytes = 14, 5, 28
    else:
        raise ValueError("it is neither tabix nor CSI")
    if (extra_bytes < 28) != (bcf_contigs is not None):
        raise ValueError(f"it is not for a {'VCF' if bcf_contigs is None else 'BCF'}")
    names: Iterable[str]
    if bcf_contigs is None:
        tabix_header = 16 if is_csi else 8
        preset, *columns, comment, skipped, name_bytes = struct.unpack_from(
            "<6iI", data, tabix_header
        )
        contig, begin, end = (number - 1 for number in columns)
        if min(contig, begin, skipped) < 0 or max(columns) > _MAX_COLUMNS or not 0 <= comment < 256:
            raise ValueError("its columns are impossible")
        layout = TableLayout(contig, begin, end, bool(preset & _ZERO_BASED), comment, skipped)
        at = tabix_header + 28 + name_bytes
        names = data[at - name_bytes : at].decode().split("\0")[:-1]
    else:
        preset, (count,) = _VCF_PRESET, struct.unpack_from("<I", data, 16 + extra_bytes)
        layout = TableLayout()
        names = (bcf_contigs.get(number, "") for number in range(count))
    if is_csi:
        at = 16 + extra_bytes + 4

    contigs = []
    for name in names:
        bins, start, stop, at = _tabix.read_bins(data, at, is_csi, (8 ** (depth + 1) - 1) // 7)
        linear = None
        if not is_csi:
            (count,) = struct.unpack_from("<I", data, at)
            linear = np.frombuffer(data, "<i8", count, at + 4)
            at += 4 + linear.nbytes
        if len(bins):
            if not (name and 0 <= start < stop):
                raise ValueError(f"its offsets for {name} are impossible")
            contigs.append(IndexedContig(name, start, stop, bins, linear, min_shift, depth))
    contigs.sort(key=lambda contig: contig.start)
    return Index(path, contigs, preset & 0xFFFF == _VCF_PRESET, layout)
