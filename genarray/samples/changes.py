"""What a sheet's cells mean for the store's samples."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import islice
from unicodedata import normalize
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import GenarrayWarning, InputError, abridged, nearest_hint
from genarray.core.sex_chromosomes import Sex
from genarray.samples.checks import pedigree_faults
from genarray.samples.sheets import ABSENT, Sheet
from genarray.samples.subsets import tell_of_cleared, without_names
from genarray.samples.table import SampleTable
from genarray.samples.values import (
    FAMILY,
    IS_AFFECTED,
    NUMBER,
    PARENTS,
    PHENOTYPE,
    SAMPLE,
    SEX,
    SEX_WORDS,
    SEXES,
    all_match,
)

Cells = list[str | None]

_MOST_FAULTS = 10
_NOBODY = {"0", "-9", "-", *ABSENT}
_WHOLE = re.compile(r"(-?[0-9]+)[.,]0+")  # as pandas writes a column of integers that has a gap
_GUARD = re.compile(r"""^'(?=\s*[=+@"'-])""")  # as genarray's own TSV has it


class Changes:
    """`fates` says what became of the samples that once had those names: removed, or renamed."""

    def __init__(
        self, sheet: Sheet, known: Collection[str], fates: Mapping[str, str], ignore_unknown: bool
    ) -> None:
        self._sheet, self._known, self._fates = sheet, known, fates
        self._faults: list[str] = []
        self._notes: list[str] = []
        self._is_pedigree = not PARENTS.keys().isdisjoint(sheet.columns)
        self._columns = {name: self._cells(name) for name in sheet.columns}
        self._rows = self._first_rows()
        self._check_people(ignore_unknown)
        _refuse(self._faults)
        rows, columns = pa.array(self._rows.values(), pa.int64()), self._columns
        texts = {name: pa.array(cells, pa.string()).take(rows) for name, cells in columns.items()}
        self.table = SampleTable({SAMPLE: texts[SAMPLE]} | texts)
        """With the relatives whom the store lacks."""
        self.samples = [name for name in self._rows if name in known]
        if not self.samples:
            raise InputError(f"{sheet.origin}: it has none of the store's samples")
        for note in self._notes:
            warnings.warn(note, GenarrayWarning, stacklevel=3)

    def applied_to(self, table: SampleTable) -> SampleTable:
        def place_of(*people: str) -> str | None:
            rows = (self._rows[name] for name in people if name in self._rows)
            return next(map(self._sheet.place, rows), None)

        if self._is_pedigree or SEX in self._columns:
            _refuse(pedigree_faults(table.updated(self.table), place_of))
        # The lab's sheet may still have names that the store has lost.
        given = self.table.of(self.samples)
        whole = table.updated(self.table)
        cleared = without_names(given, self._fates, whole)
        tell_of_cleared(given, cleared)
        return table.updated(cleared)

    def _cells(self, column: str) -> Cells:
        written = self._sheet.columns[column]
        if column == SAMPLE or column in PARENTS:
            families = self._sheet.columns.get(FAMILY) or [""] * len(written)
            people = list(map(self._person, written, families))
            if column == SAMPLE:
                return [name or None for name in people]
            # 0 is nobody's parent, even if a sample is so named.
            nobody = {"0", *(name for name in _NOBODY if name not in self._known)}
            return [None if name in nobody else name for name in people]
        cells = [None if cell in ABSENT else _plain(cell) for cell in written]
        if column == FAMILY:
            return [None if cell == "0" else cell for cell in cells]
        if column == SEX:
            return self._sexes(self._codes(column, cells, "male and female"))
        if column == PHENOTYPE:
            return self._phenotypes(self._numbers(column, cells))
        return self._numbers(column, cells)

    def _person(self, cell: str, family: str) -> str:
        """The store's name, where that is what genarray, PLINK or pandas would have written so."""
        if cell in self._known or cell in _NOBODY:
            return cell
        whole = match[1] if (match := _WHOLE.fullmatch(cell)) else cell
        forms = [cell.removeprefix("'"), unquote(cell), f"{family}_{cell}", whole]
        forms += [normalize(form, cell) for form in ("NFC", "NFD")]
        return next((form for form in forms if form in self._known or form == "0"), cell)

    def _codes(self, column: str, cells: Cells, words: str) -> Cells:
        codes = [whole[1] if cell and (whole := _WHOLE.fullmatch(cell)) else cell for cell in cells]
        if not self._is_pedigree and {*codes} - {None, "-9"} == {"0", "1"}:
            self._fault(
                codes.index("0"),
                f"{column} is coded 0 and 1, but in a PED file 0 is unknown, and the codes are 1 "
                f"and 2; write {words}",
            )
        return codes

    def _sexes(self, cells: Cells) -> Cells:
        sexes = [SEXES.get(cell.lower()) if cell else Sex.UNKNOWN for cell in cells]
        for row in (row for row, sex in enumerate(sexes) if sex is None):
            self._fault(row, f"the sex {cells[row]!r} is not male (1), female (2) or unknown (0)")
        return [SEX_WORDS[sex] if sex else None for sex in sexes]

    def _phenotypes(self, cells: Cells) -> Cells:
        """As in PLINK, 0 is unknown unless the phenotype is a quantity, and -9 always is."""
        codes = self._codes(PHENOTYPE, cells, "unaffected and affected")
        unknown = {"0", "-9", "unknown"}
        if {code.lower() for code in codes if code} <= {*IS_AFFECTED, *unknown}:
            return [None if not code or code.lower() in unknown else code for code in codes]
        return [None if code == "-9" else cell for cell, code in zip(cells, codes, strict=True)]

    def _numbers(self, column: str, cells: Cells) -> Cells:
        """Decimal commas become points. A column that just misses being numbers is told of."""
        texts = pa.array(cells, pa.string())
        if self._has_decimal_commas(texts):
            return [cell and cell.replace(",", ".") for cell in cells]
        if self._sheet.separator == ";" and _are_grouped(texts, r"\.") and self._uses_commas:
            row = next(row for row, cell in enumerate(cells) if cell and "." in cell)
            self._fault(row, f"the point in {cells[row]} may part thousands; write it without")
        # Digits with a zero before them are a name, which surprises nobody.
        are_numbers = pc.match_substring_regex(texts, f"^({NUMBER}|[0-9]+)$")
        odd = pc.indices_nonzero(pc.invert(are_numbers).fill_null(False)).to_pylist()
        if odd and (2 * len(odd) < len(texts) - texts.null_count or _are_grouped(texts, ",")):
            self._notes.append(
                f"{self._sheet.place(odd[0])}: {column} is kept as text, since {cells[odd[0]]!r} "
                "is not a plain number such as 1200 or 1.2"
            )
        return cells

    def _has_decimal_commas(self, texts: pa.Array) -> bool:
        if self._sheet.separator == "," or not pc.any(pc.match_substring(texts, ",")).as_py():
            return False
        return all_match(texts, "-?(0|[1-9][0-9]*)(,[0-9]+)?") and not _are_grouped(texts, ",")

    @cached_property
    def _uses_commas(self) -> bool:
        columns = (
            [None if c in ABSENT else c for c in each] for each in self._sheet.columns.values()
        )
        return any(self._has_decimal_commas(pa.array(each, pa.string())) for each in columns)

    def _first_rows(self) -> dict[str, int]:
        rows: dict[str, int] = {}
        for row, name in enumerate(self._columns[SAMPLE]):
            if name is None:
                self._fault(row, "the sample's name is missing")
            elif (first := rows.setdefault(name, row)) != row and any(
                cells[first] != cells[row] for cells in self._columns.values()
            ):
                self._fault(row, f"{name} has other values on line {self._sheet.lines[first]}")
        return rows

    def _check_people(self, ignore_unknown: bool) -> None:
        """A sample's ancestors need not have been sequenced."""
        ancestors: dict[str, int] = {}  # whom the store lacks, with the row of a child
        rows = [row for name, row in self._rows.items() if name in self._known]
        for row in rows:  # which grows
            for cells in (self._columns[role] for role in PARENTS if role in self._columns):
                if (parent := cells[row]) is None or parent in self._known:
                    continue
                if parent not in ancestors and parent in self._rows:
                    rows.append(self._rows[parent])
                ancestors.setdefault(parent, row)
                if self._fates.get(parent) == "removed":  # whose name must not come back
                    cells[row] = None
        for name, row in ancestors.items():
            if self._fates.get(name) == "renamed":
                self._fault(row, f"the parent {name!r} was renamed, as genarray log shows")
        if absent := [name for name in ancestors if name not in self._fates]:
            # One without a line of their own is the likeliest to be misspelt.
            first = min(absent, key=self._rows.__contains__)
            self._notes.append(
                f"{self._sheet.place(ancestors[first])}: parents who are not in the store are "
                f"kept only by name: {abridged(dict.fromkeys([first, *absent]))}"
                + ("" if first in self._rows else self._hint(first))
            )
        unknown = [n for n in self._rows if n not in self._known and n not in ancestors]
        if unknown and ignore_unknown:
            self._notes.append(f"left out, as not in the store: {abridged(unknown)}")
        for count, name in enumerate(() if ignore_unknown else unknown):
            hint = self._hint(name) if count < _MOST_FAULTS else ""
            hint += " (--ignore-unknown leaves such lines out)" * (not count)
            self._fault(self._rows[name], f"the store has no sample {name!r}{hint}")

    def _hint(self, name: str) -> str:
        if name in self._fates:
            return f"; it was {self._fates[name]}"
        if padded := next((each for each in self._known if each.lstrip("0") == name), None):
            return f"; did a spreadsheet drop the zeros of {padded!r}?"
        return nearest_hint(name, islice(self._known, 10_000))

    def _fault(self, row: int, text: str) -> None:
        self._faults.append(f"{self._sheet.place(row)}: {text}")


def _plain(cell: str) -> str:
    """So that two cells which look alike are one value."""
    cell = _GUARD.sub("", cell) if cell[0] == "'" else cell
    return cell if cell.isascii() else normalize("NFC", cell).replace("\xa0", " ")


def _are_grouped(texts: pa.Array, mark: str) -> bool:
    """Whether they have that mark, and it may part thousands wherever it stands."""
    has_mark = pc.any(pc.match_substring_regex(texts, mark)).as_py()
    return bool(has_mark) and all_match(texts, f"-?([0-9]+|[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+)")


def _refuse(faults: Iterable[str]) -> None:
    if found := list(faults):
        more = [f"and {len(found) - _MOST_FAULTS:,} more"] * (len(found) > _MOST_FAULTS)
        raise InputError("\n".join([*found[:_MOST_FAULTS], *more]))
