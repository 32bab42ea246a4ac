"""GenomicsDB's CSV: one file holds the calls of many rows, sorted by column or not at all."""

import codecs
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from genarray.core.contigs import ContigMap
from genarray.core.errors import InputError, UnsortedError
from genarray.core.fields import Field
from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged
from genarray.formats.files import InputFile, check_line_length
from genarray.formats.parsing._walker import TRAILER
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordRange, RecordSource, Scope
from genarray.formats.vcf.header import Header
from genarray.genomicsdb.config.settings import Vid, VidField
from genarray.genomicsdb.csv._csv import BEGIN, COUNTED, END, LINE, ROW, CsvConverter, Kind
from genarray.genomicsdb.csv.spool import Lines, Spool
from genarray.runtime.tuning import Tuning

_FIXED_COLUMNS = ("END", "ID", "REF", "ALT", "QUAL", "FILTER")


@dataclass(frozen=True, eq=False)
class CsvLayout:
    has_id: bool
    declarations: tuple[Field, ...]
    fields: Int64s  # for each: whether it is FORMAT's, its Kind, and its number of cells
    names: Ragged
    filters: Ragged  # by the number that stands for each; empty where that is another field
    contigs: ContigMap
    contig_names: Ragged

    @classmethod
    def of(cls, vid: Vid) -> "CsvLayout":
        listed = [
            (kind, entry)
            for kind in ("INFO", "FORMAT")
            for entry in vid.fields
            if kind in entry.classes and not (kind == "INFO" and entry.name in _FIXED_COLUMNS)
        ]
        keys = {f"{kind}/{entry.vcf_name}" for kind, entry in listed}
        cells = [(kind == "FORMAT", *_cells(kind, entry)) for kind, entry in listed]
        return cls(
            any(entry.name == "ID" for entry in vid.fields),
            tuple(f for entry in vid.fields for f in entry.declarations if f.key in keys),
            np.array(cells, np.int64).reshape(-1, 3),
            Ragged.from_texts(entry.vcf_name for _, entry in listed),
            Ragged.from_texts(name for entry in vid.fields for name in entry.numbered_names),
            vid.contigs,
            Ragged.from_texts(vid.contigs.names),
        )


def _cells(kind: str, entry: VidField) -> tuple[Kind, int]:
    length = entry.lengths[0]
    count = int(length) if length.isdigit() else COUNTED
    if (kind, entry.vcf_name) == ("FORMAT", "GT"):
        return Kind.PHASED_ALLELES if length == "PP" else Kind.ALLELES, count
    if entry.types == ("flag",) and kind == "INFO":
        return Kind.FLAG, 1
    if entry.types[0] in ("string", "flag") or entry.is_nested:
        return Kind.TEXT, 1
    return Kind.NUMBERS, count


def converted(file: InputFile, layout: CsvLayout) -> Iterator[tuple[Int64s, Ragged, bytes]]:
    """Portions of the file: each call's ROW, BEGIN, LINE and END; its VCF line; the CSV itself."""
    file.check_whole()
    converter, pending = CsvConverter(layout), bytearray()
    for text in chain((piece.text for piece in file.pieces()), [b"\n"]):
        pending += text
        if stop := pending.rfind(b"\n", -len(text)) + 1 if text else 0:
            lines = bytes(pending[:stop])
            del pending[:stop]
            if converter.line_number == 0:
                lines = lines.removeprefix(codecs.BOM_UTF8)
            try:
                coordinates, calls = converter.convert(lines + TRAILER)
            except InputError as error:
                raise InputError(f"{file.path}:{converter.line_number}: {error}") from None
            yield coordinates, calls, lines
        check_line_length(file.path, len(pending))


def csv_excerpt(file: InputFile, layout: CsvLayout, begin: int, stop: int) -> Iterator[bytes]:
    first_line = 1
    for coordinates, _, text in converted(file, layout):
        lines = text.split(b"\n")
        overlaps = (coordinates[:, BEGIN] < stop) & (coordinates[:, END] >= begin)
        numbers = coordinates[np.flatnonzero(overlaps), LINE] - first_line
        yield b"".join(lines[number] + b"\n" for number in numbers.tolist())
        first_line += len(lines) - 1


class CsvTable:
    """Is read once, when the first of its rows is needed, and kept as each row's VCF lines."""

    def __init__(
        self,
        file: InputFile,
        layout: CsvLayout,
        is_sorted: bool,
        known_rows: Collection[int],
        wanted_rows: Collection[int],
    ) -> None:
        self.file, self.layout, self._is_sorted = file, layout, is_sorted
        self._known, self.wanted = np.array([*known_rows]), np.array([*wanted_rows])
        self._spool: Spool | None = None
        self._lock = threading.Lock()

    def spool(self, run_bytes: int) -> Spool:
        with self._lock:
            self._spool = self._spool or Spool(self._lines(), run_bytes)
            return self._spool

    def _lines(self) -> Iterator[Lines]:
        latest, describe = 0, self.layout.contigs.describe
        for coordinates, calls, _ in converted(self.file, self.layout):
            if len(strangers := coordinates[~np.isin(coordinates[:, ROW], self._known)]):
                raise InputError(
                    f"{self.file.path}:{strangers[0, LINE]}: "
                    f"no callset with row_idx {strangers[0, ROW]} names this file"
                )
            begins = np.concatenate([[latest], coordinates[:, BEGIN]])
            if self._is_sorted and len(back := np.flatnonzero(np.diff(begins) < 0)):
                earlier, later = begins[back[0] : back[0] + 2].tolist()
                raise UnsortedError(
                    f"{self.file.path}:{coordinates[back[0], LINE]}: column {later} "
                    f"({describe(later)}) follows {earlier} ({describe(earlier)}); "
                    "list the file under unsorted_csv_files"
                )
            latest = begins[-1]
            kept = np.flatnonzero(np.isin(coordinates[:, ROW], self.wanted))
            yield coordinates[kept, :END], calls.take(kept)


class CsvSource(RecordSource):
    """One row of a CSV."""

    def __init__(self, table: CsvTable, row: int, sample: str, accessories: object) -> None:
        self._table, self._row, self.accessories = table, row, accessories
        self.origin, self.size = table.file.path, table.file.size // len(table.wanted)
        self.fingerprint = f"{table.file.fingerprint}-{row}"
        self.header = Header((sample,), (sample,), (), {}, {})

    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]:
        spool = self._table.spool(tuning.held_bytes // 4)
        return [RecordRange(spool.pieces(self._row), spool.size(self._row), None)]
