"""Tab-separated files that are bgzipped and have a tabix index, read as columns of text."""

import codecs
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core import _ragged
from genarray.core.arrow import as_arrow_strings, compute
from genarray.core.errors import GenarrayWarning, InputError
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Ragged, offsets_of
from genarray.formats import _cells
from genarray.formats.files import InputFile, Piece, check_line_length, gathered
from genarray.formats.region_reader import pieces_between
from genarray.formats.tabix import IndexedContig, find_index, read_index

_BLANK = ' \t\r\n"'
_QUOTED_WITH_TAB = re.compile(rb'"(?<![^\t\n]")(?:[^"\t\n]|"")*+\t(?:[^"\n]|"")*+"(?![^\t\r\n])')


class TableRows(NamedTuple):
    """`begin` has the file's own numbers. An empty cell is null if no other follows it."""

    begin: Int64s
    cells: list[pa.Array]


class IndexedTable:
    def __init__(
        self, file: InputFile, index_file: InputFile | None = None, has_quotes: bool = False
    ) -> None:
        """With `has_quotes`, a table's cells are read as R, pandas and spreadsheets write them."""
        self.file = file
        if not file.is_bgzf or not (index_file := index_file or find_index(file)):
            raise InputError(f"{file.path}: it must be sorted, bgzipped and indexed with tabix")
        if next(file.pieces()).text.startswith(b"BCF"):
            raise InputError(f"{file.path}: a BCF cannot be used here; convert it to .vcf.gz")
        file.check_whole()
        index = read_index(index_file, None)
        self.layout, self.is_vcf, self._index_path = index.layout, index.knows_ends, index.path
        self._has_quotes = has_quotes and not self.is_vcf
        self.contigs = {contig.name: contig for contig in index.contigs}
        self.header = self._header_lines(index.contigs)
        """The lines before the first row."""
        headings = [line for line in self.header if not line.startswith("##")]
        self.names = _heading(headings, self.layout.contig, self.layout.begin)

    def rows(
        self, contig: str, ranges: Intervals, columns: Sequence[int], chunk_bytes: int
    ) -> Iterator[TableRows]:
        """In order: those that overlap the ranges, which have the file's numbers, and some others.

        A row whose position cannot be read is left out.
        """
        previous = -1
        for texts in gathered(self._lines(self.contigs[contig], ranges), len, chunk_bytes):
            text, wanted = b"".join(texts), [self.layout.contig, self.layout.begin, *columns]
            if is_quoted := self._has_quotes and b'"' in text:
                text = _QUOTED_WITH_TAB.sub(lambda cell: cell[0].replace(b"\t", b" "), text)
            names, begins, *cells = split_cells(self.file.path, text, wanted, self.layout.comment)
            if not (is_own := np.asarray(compute("equal", names, contig).fill_null(False))).all():
                if pc.any(
                    pc.binary_length(pc.ascii_trim(names.filter(~is_own), _BLANK)).cast(pa.bool_())
                ).as_py():
                    raise self._mismatch()
                begins, *cells = (each.filter(is_own) for each in (begins, *cells))
            if self._has_quotes:
                cells = [
                    _unquoted(each) if is_quoted else pc.ascii_trim(each, " ") for each in cells
                ]
                if b".0" in text:
                    begins = pc.replace_substring_regex(begins, r"\.0+$", "")
            begin = whole_numbers(begins)
            if (begin < 0).any():
                note = f"{self.file.path}: rows whose position is no whole number are left out"
                warnings.warn(note, GenarrayWarning, stacklevel=2)
                begin, cells = begin[begin >= 0], [each.filter(begin >= 0) for each in cells]
            if (np.diff(begin.clip(1), prepend=previous) < 0).any():
                raise self._mismatch()
            if len(begin):
                previous = int(begin[-1])
                yield TableRows(begin, cells)

    def _lines(self, contig: IndexedContig, ranges: Intervals) -> Iterator[bytes]:
        pieces: Iterator[Piece] = iter(())
        reached, last_begin, rest = -1, -1, b""
        for start, stop in ranges:
            if last_begin >= stop:
                continue
            # One further left, since a file may count from 0 or from 1.
            if (offset := contig.first_overlapping(start - 1)) >= reached:
                pieces, rest = pieces_between(self.file, offset, contig.stop), b""
            for piece in pieces:
                text, reached = rest + piece.text, piece.stop << 16
                end = text.rfind(b"\n") + 1
                lines, rest = text[:end], text[end:]
                check_line_length(self.file.path, len(rest))
                yield lines
                cells = lines[lines.rfind(b"\n", 0, -1) + 1 :].split(b"\t", self.layout.begin + 1)
                begin = cells[self.layout.begin : self.layout.begin + 1]
                if begin and begin[0].strip().isdigit() and (last_begin := int(begin[0])) >= stop:
                    break
            else:
                yield rest + b"\n"
                return

    def _header_lines(self, contigs: list[IndexedContig]) -> list[str]:
        """Also checks that the index starts and ends where the rows do."""
        start, stop = (contigs[0].start, contigs[-1].stop) if contigs else (self.file.size << 16, 0)
        try:
            text = b"".join(piece.text for piece in pieces_between(self.file, 0, start))
            goes_on = contigs and any(
                each.text.strip(_BLANK.encode()) for each in pieces_between(self.file, stop)
            )
        except InputError as error:
            raise InputError(f"{error}, or else {self._mismatch()}") from None
        lines = text.removeprefix(codecs.BOM_UTF8).decode(errors="replace").split("\n")
        lines = [line.rstrip("\r") for line in lines]
        firsts = {ord(line[0]) for line in lines[self.layout.skipped :] if line.strip(_BLANK)}
        if not contigs and ord('"') in firsts:
            raise InputError(
                f"{self.file.path}: tabix indexed none of its rows, as it cannot read a position "
                "in quotes; write the table without them, and index it again"
            )
        if goes_on or (contigs and lines[-1]) or firsts - {self.layout.comment}:
            raise self._mismatch()
        return [line for line in lines if line.strip(_BLANK)]

    def _mismatch(self) -> InputError:
        return InputError(
            f"{self._index_path} is not the index of {self.file.path}; make it again with tabix -f"
        )


def _unquoted(cells: pa.Array) -> pa.Array:
    cells = pc.ascii_trim(cells, " ")
    is_quoted = pc.and_(pc.starts_with(cells, '"'), pc.ends_with(cells, '"'))
    inner = pc.replace_substring_regex(pc.utf8_slice_codeunits(cells, 1, -1), r'["\\]"', '"')
    return pc.if_else(is_quoted, pc.ascii_trim(inner, " "), cells)


def whole_numbers(texts: pa.Array) -> Int64s:
    """-1 for what is none."""
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    fits = np.asarray(pc.ascii_is_decimal(texts).fill_null(False)) & (lengths < 19)
    numbers = np.full(len(texts), -1)
    numbers[fits] = (texts if fits.all() else texts.filter(fits)).cast(pa.int64())
    return numbers


def split_cells(origin: str, text: bytes, columns: Sequence[int], comment: int) -> list[pa.Array]:
    """Those columns of the lines."""
    distinct, places = np.unique(columns, return_inverse=True)
    slots = np.full(distinct[-1] + 1, -1)
    slots[distinct] = range(len(distinct))
    source = Ragged(np.array([0, len(text)]), np.frombuffer(text, np.uint8))
    most = np.count_nonzero(source.values == ord("\n")) + 1
    (starts, lengths), is_ascii = np.empty((2, len(distinct), most), np.int64), text.isascii()
    count, arrays = _cells.find_cells(source.values, slots, comment, starts, lengths), []
    for first, length in zip(starts[:, :count], lengths[:, :count], strict=True):
        offsets = offsets_of(length.clip(0))
        cells = Ragged(offsets, np.empty(offsets[-1], np.uint8))
        _ragged.gather(source, first, cells)
        strings = as_arrow_strings(cells).cast(pa.string())
        try:
            strings.validate(full=not is_ascii)
        except pa.ArrowInvalid:
            raise InputError(f"{origin}: it is not UTF-8 text") from None
        if (length < 0).any():
            strings = pc.if_else(length >= 0, strings, pa.scalar(None, pa.string()))
        arrays.append(strings)
    return [arrays[place] for place in places]


def _heading(lines: list[str], *known_columns: int) -> list[str]:
    """The first line that has enough columns; any before it are remarks."""
    rows = (line.removeprefix("#").split("\t") for line in lines)
    return [name.strip(' "') for name in next((r for r in rows if len(r) > max(known_columns)), [])]
