"""The part of an input file that one range of columns needs, in the file's own format."""

from collections.abc import Iterable, Iterator

import numpy as np

from genarray.model.sizes import Sizes
from genarray.sources import csv
from genarray.sources._bcf_walker import BcfWalker
from genarray.sources._lines import LineWalker
from genarray.sources._walker import Walker
from genarray.sources.csv_layout import CsvLayout
from genarray.sources.feeder import Feeder
from genarray.sources.files import InputFile
from genarray.sources.scope import Scope
from genarray.sources.selection import Selection
from genarray.sources.source import FileSource


def vcf_excerpt(
    source: FileSource, selection: Selection, begin: int, stop: int, sizes: Sizes
) -> Iterable[bytes | bytearray]:
    """Of a VCF or a BCF: the header, the records that overlap, and the one after each of those."""
    header, left = source.header, source.header.byte_count
    for piece in source.file.pieces():
        yield piece.text[:left]
        if (left := left - len(piece.text)) <= 0:
            break
    scope = Scope(begin, stop, late_lengths=bool(header.length_keys))
    walker: Walker = LineWalker(None, None, selection.contig_for, scope)
    if header.bcf:
        walker = BcfWalker(None, None, selection.contig_for, scope, header.bcf)
    feeder = Feeder(source.origin, header, selection.declared, walker, sizes.chunk_bytes)
    for stretch in source.stretches(selection, scope, sizes):
        for _ in feeder.feed(stretch):
            yield walker.take_copies()
    yield walker.take_copies()


def csv_excerpt(file: InputFile, layout: CsvLayout, begin: int, stop: int) -> Iterator[bytes]:
    first_line = 1
    for places, _, text in csv.converted(file, layout):
        lines = text.split(b"\n")
        overlaps = (places[:, csv.BEGIN] < stop) & (places[:, csv.END] >= begin)
        numbers = places[np.flatnonzero(overlaps), csv.LINE] - first_line
        yield b"".join(lines[number] + b"\n" for number in numbers.tolist())
        first_line += len(lines) - 1
