"""The part of an input file that one range of columns needs, in the file's own format."""

from collections.abc import Iterable, Iterator

import numpy as np

from genarray.formats.bcf._bcf_walker import BcfWalker
from genarray.formats.feeder import Feeder
from genarray.formats.files import InputFile
from genarray.formats.parsing._walker import Walker
from genarray.formats.scope import Scope
from genarray.formats.selection import Selection
from genarray.formats.vcf._lines import LineWalker
from genarray.genomicsdb.csv import reader as csv
from genarray.genomicsdb.csv.layout import CsvLayout
from genarray.ingest.sources.source import FileSource
from genarray.runtime.tuning import Tuning


def vcf_excerpt(
    source: FileSource, selection: Selection, begin: int, stop: int, tuning: Tuning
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
    feeder = Feeder(source.origin, header, selection.declared, walker, tuning.chunk_bytes)
    for stretch in source.stretches(selection, scope, tuning):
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
