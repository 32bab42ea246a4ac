"""Finds which columns of a list's rows hold a region, and whether they count from 0 or 1."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from genarray.core.errors import InputError, QueryError
from genarray.core.regions import as_position, split_region
from genarray.formats.list_files import (
    CONTIG_NAME,
    END_NAME,
    POS_NAME,
    SAMPLED_ROWS,
    START_NAME,
    ListFile,
    Rows,
    column_named,
)

Knows = Callable[[str], object]

BED_SUFFIX = re.compile(r"\.(bed[0-9]*|bedgraph|(narrow|broad)peak)(\.b?gz)?(\?|\Z)", re.I)
_UCSC_START = re.compile(r"(chrom|tx)Start")
_REGION_NAME = re.compile(r"x|V1|regions?|intervals?|locus|loci", re.I)
_ALLELES = re.compile(r"[ACGTN]+\t[ACGTN*.,]+", re.I)
_RECORD = re.compile(r"[ACGTN]+\t\S+\t[0-9.e+]+\t(\.|[A-Za-z]\S*)\t")  # REF to FILTER
_ABSENT = ("", ".", "NA", "NaN", "nan", "<NA>")
_DECIMAL = re.compile(r"[0-9]*\.[0-9]+")


class _Layout(NamedTuple):
    contig: int = 0
    start: int = 1
    end: int | None = 2
    base: int | None = None  # what the first position of a contig is called, if the file says
    is_stated: bool = False  # by a heading or a format, so that no row may depart from it
    heading: Sequence[str] = ()  # of all the columns, if it names the contig and the start

    def after_row_names(self) -> "_Layout":
        end = None if self.end is None else self.end + 1
        heading = ["", *self.heading] if self.heading else ()
        return self._replace(contig=self.contig + 1, start=self.start + 1, end=end, heading=heading)


class RegionRows:
    """Iterates as each row's contig, its first and last positions from 1, and all its cells."""

    def __init__(self, file: Rows, knows: Knows, base: int | None = None) -> None:
        self._file, self._knows, self.is_bed = file, knows, is_bed(file)
        layout = _layout(file, knows, self.is_bed)
        if base is None:
            base = 0 if self.is_bed else layout.base
        if base is None and not isinstance(file, ListFile):
            raise QueryError(
                "the table's starts could count from 0, as BED's do, or from 1, as a VCF's do; "
                "pass store.regions(table, base=0) or base=1, or name the column chromStart or pos"
            )
        if file.kind in ("VCF", "interval_list") or (base is None and _is_named(file)):
            base = 1
        self.layout = layout._replace(base=base)

    def __iter__(self) -> Iterator[tuple[str, int, int, list[str]]]:
        return _regions(self._file, self.layout, self._knows, self.is_bed)


def is_bed(file: Rows, by_name: bool = False) -> bool:
    """A track line says so too, though a GTF may have one."""
    return (file.kind == "BED" and not by_name) or bool(BED_SUFFIX.search(file.origin))


def _is_named(file: Rows) -> bool:
    return isinstance(file, ListFile) and file.is_named


def _regions(
    file: Rows, layout: _Layout, knows: Knows, is_bed: bool
) -> Iterator[tuple[str, int, int, list[str]]]:
    contig, start, end, base, is_stated, _ = layout
    width, has_ends = 1 + max(contig, start, end or 0), None
    shift, may_be_empty = int(base == 0), base == 0 or file.kind == "interval_list"
    for row in file.rows():
        cells = row[1] if len(row[1]) >= width else row[1] + [""] * width
        if not (cells[start] or is_stated or any(cells[start:])) and cells[contig]:
            try:
                yield *split_region(cells[contig], knows), cells
            except QueryError as error:
                raise InputError(f"{file.place(row)}: {error}") from None
            continue
        if (first := as_position(cells[start])) is None or not cells[contig]:
            raise file.error(row, "a contig and a position")
        last, text = None, "" if end is None else cells[end]
        if text not in _ABSENT:
            # Without a heading, the third column may as well be of names or of p-values.
            is_end = (last := as_position(text)) is not None
            is_fraction = not is_end and _DECIMAL.fullmatch(text) and float(text) >= first
            if is_fraction or has_ends == (not is_end) or (is_stated and not is_end):
                raise file.error(
                    row, f"a whole number in column {(end or 0) + 1} of every row, or of none"
                )
            has_ends = is_end
        if base is None and (last is not None or is_stated):
            raise InputError(
                f"{file.place(row)}: a piped table could count from 0, as BED does, or "
                "from 1; give --regions-base 0 or 1"
            )
        if last is None and is_bed and shift:
            raise file.error(row, "a contig, a start and an end")
        first += shift
        if last is None or last >= first:
            yield cells[contig], first, first if last is None else last, cells
        elif not (may_be_empty and last == first - 1):
            raise file.error(row, "an end that is not before the start")


def _layout(file: Rows, knows: Knows, is_bed: bool) -> _Layout:
    """Also takes any heading out of the file's rows."""
    if file.kind in ("VCF", "interval_list"):
        return _Layout(end=None if file.kind == "VCF" else 2, is_stated=True)
    heading = []
    if file.first_rows and _is_heading(file.first_rows[0][1], knows):
        top = file.first_rows.pop(0)
        if not (file.first_rows or _named_layout(file, top[1])):
            raise file.error(top, "a region, or a contig and a position")
        heading = top[1]
    rows = [cells for _, cells in file.first_rows]
    width = max(map(len, rows), default=0)
    named = _named_layout(file, heading or file.last_comment * (len(file.last_comment) >= width))
    layout = named or _Layout()
    # R gives the column of row names no heading, and pandas an empty one.
    if heading and width == len(heading) + 1:
        moved = (cells[layout.contig + 1] for cells in rows if len(cells) == width)
        if any(as_position(name) is None or knows(name) for name in moved):
            return layout.after_row_names()
    if named:
        return named
    if heading[:1] == [""] or _have_row_names(file, rows, knows, is_bed):
        return layout.after_row_names()
    return _Layout(end=None, base=1) if _are_records(rows) and not is_bed else layout


def _is_heading(cells: list[str], knows: Knows) -> bool:
    names = [cell for cell in cells if cell]
    if any(knows(name) or knows(name.rpartition(":")[0]) for name in names[:1]):
        return False
    if names == [str(number) for number in range(len(names))]:  # pandas' own
        return True
    if any(":" in name or as_position(name) is not None for name in names):
        found = column_named(names, CONTIG_NAME), column_named(names, START_NAME, POS_NAME)
        return None not in found
    return len(names) > 1 or not cells[0] or column_named(names, CONTIG_NAME, _REGION_NAME) == 0


def _named_layout(file: Rows, heading: list[str]) -> _Layout | None:
    contig, end = column_named(heading, CONTIG_NAME), column_named(heading, END_NAME)
    order = (POS_NAME, START_NAME) if end is None else (START_NAME, POS_NAME)
    if contig is None or (start := column_named(heading, *order)) is None:
        return None
    is_pos, following = POS_NAME.fullmatch(heading[start]), heading[start + 1 :]
    if end is None and following and not is_pos and file.first_rows:
        cells = file.first_rows[0][1][start - len(heading) + 1 :]
        if cells and as_position(cells[0]) is not None:
            raise InputError(
                f"{file.origin}: the heading has no end; rename {following[0]!r} to 'end', or for "
                f"single positions, {heading[start]!r} to 'pos'"
            )
    base = 1 if is_pos else 0 if _UCSC_START.fullmatch(heading[start]) else None
    return _Layout(contig, start, end, base, is_stated=True, heading=heading)


def _have_row_names(file: Rows, rows: list[list[str]], knows: Knows, is_bed: bool) -> bool:
    """Where no heading tells. Contigs such as 1 and 2 look much like the numbers of rows."""
    if not rows or min(map(len, rows)) < 2:
        return False
    firsts, seconds = [cells[0] for cells in rows], [cells[1] for cells in rows]
    known = [
        sum(bool(knows(c.rpartition(":")[0] or c)) for c in each) for each in (firsts, seconds)
    ]
    are_numbers = all(map(str.isdecimal, firsts)) and len({*firsts}) == len(firsts)
    if any(as_position(cell) is None for cell in seconds):
        return known[1] > 0 and (are_numbers or not known[0])
    if is_bed or not are_numbers or 2 * known[1] <= len(rows) or min(map(len, rows)) < 3:
        return False
    bounds = [[as_position(cell) or 0 for cell in [*cells, ""][2:4]] for cells in rows]
    if all(0 < start <= end for start, end in bounds):
        if known[0] == len(rows):
            raise file.error(
                file.first_rows[0], "a heading, as the first column could be contigs or row names"
            )
        return True
    return (firsts[0] == "0" and not knows("0")) or 2 * known[0] < len(rows) >= SAMPLED_ROWS


def _are_records(rows: list[list[str]]) -> bool:
    """Of a VCF without its header, whose IDs may be numbers. ANNOVAR's rows have an end there."""
    if all(_RECORD.match("\t".join(cells[3:8])) for cells in rows):
        return True
    if not all(_ALLELES.fullmatch("\t".join(cells[3:5])) for cells in rows):
        return False
    spans = (((as_position(c[2]) or 0) - (as_position(c[1]) or 0), len(c[3])) for c in rows)
    return not all(0 <= span <= length for span, length in spans)
