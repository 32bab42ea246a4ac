"""Finds which contigs a file has records on, and how its bytes are spread along them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genarray.core.errors import InputError
from genarray.core.intervals import Int64s
from genarray.formats.bcf._bcf_walker import record_positions
from genarray.formats.files import InputFile, check_line_length
from genarray.formats.region_reader import checked_index, whole_body
from genarray.formats.tabix import IndexedContig, current_index
from genarray.formats.vcf.header import Dictionaries, Header

_LINE_START = re.compile(rb"\n([^\t\n#][^\t\n]*)\t([0-9]{1,18})\t")
_SAMPLES_PER_PIECE = 16
# Weights are in compressed bytes; VCF text shrinks about this much.
_COMPRESSION = 6
# A contig with less than this fraction of its file's bytes is too small to be worth cutting.
_SMALL_FRACTION = 1 / 2000


class Density(NamedTuple):
    """`weights[i]` bytes lie between the 0-based positions `starts[i]` and `stops[i]`."""

    starts: Int64s
    stops: Int64s
    weights: NDArray[np.float64]


Survey = dict[str, Density | float]
"""By contig, in the file's order. A small contig has only its bytes."""
_Point = tuple[str, int, float]  # a contig, a position, and the bytes that it stands for


def survey(file: InputFile, header: Header) -> Survey:
    """From the index if there is one, else by reading."""
    small = file.size * _SMALL_FRACTION
    if index_file := current_index(file):
        contigs = checked_index(file, header, index_file).contigs
        return {contig.name: _from_index(contig, small) for contig in contigs}
    points: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
    found = _bcf_points(file, header, header.bcf) if header.bcf else _text_points(file, header)
    for name, pos, size in found:
        points[name].append((pos, size / _COMPRESSION))
    small = sum(size for pairs in points.values() for _, size in pairs) * _SMALL_FRACTION
    return {name: _from_points(pairs, small) for name, pairs in points.items()}


def _from_index(contig: IndexedContig, small: float) -> Density | float:
    start, stop = ((at >> 16) + (at & 0xFFFF) / _COMPRESSION for at in (contig.start, contig.stop))
    if stop - start < small:
        return max(stop - start, 0.0)
    positions, offsets = contig.landmarks
    weights = np.diff((offsets >> 16) + (offsets & 0xFFFF) / _COMPRESSION).clip(0)
    return Density(positions[:-1], positions[1:], weights)


def _from_points(pairs: list[tuple[int, float]], small: float) -> Density | float:
    weights = [size for _, size in pairs]
    if sum(weights) < small:
        return sum(weights)
    positions = np.array([max(pos, 1) for pos, _ in pairs], np.int64)
    return Density(positions - 1, positions, np.array(weights))


def _bcf_points(file: InputFile, header: Header, numbers: Dictionaries) -> Iterator[_Point]:
    data = bytearray()
    for piece in whole_body(file, header).pieces:
        data += piece.text
        try:
            records = record_positions(data)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from None
        if len(records):
            is_chosen = np.diff(records["contig"], prepend=records["contig"][0] - 1) != 0
            is_chosen[:: max(len(records) // _SAMPLES_PER_PIECE, 1)] = True
            sizes = np.add.reduceat(records["size"], np.flatnonzero(is_chosen)).tolist()
            del data[: sum(sizes)]
            for (number, pos, _), size in zip(records[is_chosen].tolist(), sizes, strict=True):
                if number in numbers.contigs:  # the load says what is wrong with any other
                    yield numbers.contigs[number], pos, size


def _text_points(file: InputFile, header: Header) -> Iterator[_Point]:
    text = bytearray(b"\n")
    for piece in whole_body(file, header).pieces:
        text += piece.text
        if (newline := text.rfind(b"\n", -len(piece.text))) > 0:
            yield from _sample_lines(bytes(text[:newline]))
            del text[:newline]
        check_line_length(file.path, len(text))
    yield from _sample_lines(bytes(text))


def _sample_lines(text: bytes) -> Iterator[_Point]:
    """`text` is whole lines, each with a line end before it."""
    first, lines = _LINE_START.match(text), text.count(b"\n")
    if first and lines > _SAMPLES_PER_PIECE and text.count(b"\n" + first[1] + b"\t") == lines:
        starts = range(0, len(text), len(text) // _SAMPLES_PER_PIECE)
        found = [match.groups() for at in starts if (match := _LINE_START.search(text, at))]
    else:
        found = _LINE_START.findall(text)
    for name, pos in found:
        yield name.decode(errors="replace"), int(pos), len(text) / len(found)
