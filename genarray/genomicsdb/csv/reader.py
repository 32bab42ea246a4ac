"""GenomicsDB's CSV: one file holds the calls of many rows, sorted by column or not at all."""

import codecs
import threading
from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np

from genarray.core.errors import InputError, UnsortedError
from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged
from genarray.formats.files import InputFile, check_line_length
from genarray.formats.parsing._walker import TRAILER
from genarray.genomicsdb.csv._csv import BEGIN, END, LINE, ROW, CsvConverter
from genarray.genomicsdb.csv.layout import CsvLayout
from genarray.genomicsdb.csv.spool import Lines, Spool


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
