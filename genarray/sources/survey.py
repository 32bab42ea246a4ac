"""Finds which contigs a VCF has records on, and how its bytes are spread along them."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genarray.model.intervals import Int64s
from genarray.sources.files import InputFile, check_line_length
from genarray.sources.header import Header
from genarray.sources.index import find_index, read_index
from genarray.sources.stretches import check_belongs, whole_body

_LINE_START = re.compile(rb"\n([^\t\n#][^\t\n]*)\t([0-9]{1,18})\t")
_SAMPLES_PER_PIECE = 16
# Weights are in compressed bytes; VCF text shrinks about this much.
_COMPRESSION = 6


class Density(NamedTuple):
    """`weights[i]` bytes lie between the 0-based positions `starts[i]` and `stops[i]`."""

    starts: Int64s
    stops: Int64s
    weights: NDArray[np.float64]


def survey(file: InputFile, header: Header) -> dict[str, Density]:
    """By contig, in the file's order: from the index if there is one, else by reading."""
    index_file = find_index(file)
    if index_file is None:
        return _survey_by_reading(file, header)
    index = read_index(index_file)
    check_belongs(file, header, index)
    densities = {}
    for contig in index.contigs:
        positions, offsets = contig.landmarks()
        weights = np.diff((offsets >> 16) + (offsets & 0xFFFF) / _COMPRESSION).clip(0)
        densities[contig.name] = Density(positions[:-1], positions[1:], weights)
    return densities


def _survey_by_reading(file: InputFile, header: Header) -> dict[str, Density]:
    points: defaultdict[bytes, list[tuple[int, float]]] = defaultdict(list)
    text = bytearray(b"\n")
    for piece in whole_body(file, header).pieces:
        text += piece.text
        if (newline := text.rfind(b"\n", -len(piece.text))) > 0:
            _sample_lines(bytes(text[:newline]), points)
            del text[:newline]
        check_line_length(file, len(text))
    _sample_lines(bytes(text), points)
    densities = {}
    for name, pairs in points.items():
        positions = np.array([max(pos, 1) for pos, _ in pairs], np.int64)
        weights = np.array([size for _, size in pairs]) / _COMPRESSION
        densities[name.decode(errors="replace")] = Density(positions - 1, positions, weights)
    return densities


def _sample_lines(text: bytes, points: defaultdict[bytes, list[tuple[int, float]]]) -> None:
    """`text` is whole lines, each with a line end before it."""
    first, lines = _LINE_START.match(text), text.count(b"\n")
    if first and lines > _SAMPLES_PER_PIECE and text.count(b"\n" + first[1] + b"\t") == lines:
        places = range(0, len(text), len(text) // _SAMPLES_PER_PIECE)
        found = [match.groups() for at in places if (match := _LINE_START.search(text, at))]
    else:
        found = _LINE_START.findall(text)
    for name, pos in found:
        points[name].append((int(pos), len(text) / len(found)))
