"""A PED or FAM file, or a table with a heading, as columns of text."""

import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any

import pyarrow as pa

from genarray.core.errors import InputError
from genarray.formats.list_files import SAMPLED_ROWS, ListFile, Row, list_file
from genarray.formats.name_maps import titles
from genarray.fs.urls import Url
from genarray.samples.values import (
    FAMILY,
    FATHER,
    MOTHER,
    PEDIGREE,
    PHENOTYPE,
    SAMPLE,
    SEX,
    SEXES,
)

ABSENT = {"", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}

_ID = "( (id|name))?"
_SAMPLE_TITLES = titles(
    f"samples?{_ID}|iid", f"(individual|ind|subject|participant|patient|person){_ID}", "id|name|s"
)
_TITLES = {
    FAMILY: titles("family", "fid|(family|fam|kindred|pedigree) id"),
    FATHER: titles("father", f"(father|paternal|pat|dad){_ID}"),
    MOTHER: titles("mother", f"(mother|maternal|mat|mom|mum){_ID}"),
    SEX: titles("sex", "gender"),
    PHENOTYPE: titles("phenotype", "pheno1?|(affected|affection)( status)?"),
}
_PED = FAMILY, SAMPLE, FATHER, MOTHER, SEX, PHENOTYPE
_PED_ROW = "a PED line of family, sample, father, mother, sex and phenotype"
_PED_NAME = re.compile(r"\.(ped|t?fam)(\.b?gz)?$", re.I)


@dataclass
class Sheet:
    """The cells as they were written, with `sample` among the columns."""

    origin: str
    lines: list[int]
    columns: dict[str, list[str]]
    separator: str = ","  # beside which a comma is no decimal mark

    def place(self, row: int) -> str:
        return f"{self.origin}:{self.lines[row]}"


def read_sheet(given: Any, known: Container[str]) -> Sheet:
    """From a file, or from anything of which Arrow makes a table. The store has `known` samples."""
    if not isinstance(given, str | os.PathLike | Url):
        return _from_arrow(given, known)
    with list_file(str(given), is_sheet=True) as file:
        rows = list(file.rows())
        if file.kind == "VCF" or any(cells[0].startswith("##fileformat") for _, cells in rows[:1]):
            raise InputError(f"{file.origin}: expected a table of samples, but this is a VCF")
        for number, cells in rows:
            if "\ufffd" in "".join(cells) and not cells[0].startswith("#"):
                raise InputError(f"{file.origin}:{number}: not UTF-8; save the file as UTF-8")
        at = _heading(file, rows[:SAMPLED_ROWS], known)
        body = rows if at is None else rows[at + 1 :]
        body = [row for row in body if not _is_remark(row[1], known)]
        if not body:
            raise InputError(f"{file.origin}: expected a table of samples, but it has no rows")
        sheet = _ped(file, body) if at is None else _headed(file, rows[at], body, known)
        sheet.separator = file.separator
        return sheet


def _heading(file: ListFile, rows: list[Row], known: Container[str]) -> int | None:
    """Its place among the rows, below any title and remarks. None for a PED file without one."""
    plain = [at for at, row in enumerate(rows) if not _is_remark(row[1], known)]
    if not plain:
        return None
    of_people = (at for at in plain if _is_ped_row(c := rows[at][1]) or any(x in known for x in c))
    first = next(of_people, plain[-1])
    is_ped, width = _is_ped_row(rows[first][1]), len(_words(rows[first][1]))
    scores = {}
    # The heading itself may have a sample's name, such as father.
    for at, (_, cells) in enumerate(rows[: first + (not is_ped)]):
        words = _words(cells)
        count = sum(_is_title(word) for word in words if word not in known)
        if at not in plain:
            is_fit = count > 0 and len(words) > 1 and len(cells) - len(rows[first][1]) in (0, 1)
        else:
            is_fit = count > 0 or (at < first and len(words) >= (width if is_ped else 2))
        if is_fit and len(words) > (3 if is_ped else 0):
            scores[at] = count, len(words)
    if scores:
        return max(scores, key=scores.__getitem__)
    if is_ped or _PED_NAME.search(file.origin):
        return None
    raise file.error(rows[plain[0]], f"a heading with a column named sample, or {_PED_ROW}")


def _is_remark(cells: Sequence[str], known: Container[str]) -> bool:
    return cells[0].startswith("#") and cells[0] not in known


def _words(cells: Sequence[str]) -> list[str]:
    return [word for word in (cells[0].lstrip("# "), *cells[1:]) if word]


def _rank(title: str) -> int | None:
    """How surely it names the column of samples; 0 is surest."""
    return next((n for n, each in enumerate(_SAMPLE_TITLES) if each.fullmatch(title)), None)


def _is_title(word: str) -> bool:
    patterns = (pattern for each in (_SAMPLE_TITLES, *_TITLES.values()) for pattern in each)
    return any(pattern.fullmatch(word) for pattern in patterns)


def _ped_cells(cells: list[str]) -> list[str]:
    """PLINK takes tabs and spaces alike."""
    return cells[:6] if len(cells) >= 6 else " ".join(cells).split()[:6]


def _is_ped_row(cells: list[str]) -> bool:
    cells = _ped_cells(cells)
    return len(cells) == 6 and (cells[4].lower() in SEXES or cells[4] in ABSENT - {""})


def _ped(file: ListFile, body: list[Row]) -> Sheet:
    """Any further columns are genotypes. A few words above it are a title."""
    body = [*dropwhile(lambda row: len(_words(_ped_cells(row[1]))) < 4, body)] or body
    rows = [_ped_cells(cells) for _, cells in body]
    for row, cells in zip(body, rows, strict=True):
        if len(cells) < len(_PED):
            raise file.error(row, _PED_ROW)
    columns = {name: [cells[n] for cells in rows] for n, name in enumerate(_PED)}
    return Sheet(file.origin, [number for number, _ in body], columns)


def _headed(file: ListFile, heading: Row, body: list[Row], known: Container[str]) -> Sheet:
    names = [heading[1][0].lstrip("# "), *heading[1][1:]]
    if heading[1][0] == "#" and file.separator == " ":
        del names[0]
    if all(cells[0].isdecimal() and len(cells) == len(names) + 1 for _, cells in body):
        names.insert(0, "")  # R's write.table gives its row numbers no heading
    for row in body:
        cells = row[1]
        # Between spaces, nothing shows which cell is missing.
        if any(cells[len(names) :]) or (file.separator == " " and len(cells) < len(names)):
            raise file.error(row, f"{len(names)} cells, as in the heading")
        cells += [""] * (len(names) - len(cells))
    columns = [[cells[n] for _, cells in body] for n in range(len(names))]
    named = _named(f"{file.origin}:{heading[0]}", names, columns, known)
    return Sheet(file.origin, [number for number, _ in body], named)


def _from_arrow(given: Any, known: Container[str]) -> Sheet:
    try:
        table = pa.table(given)
        columns = [column.cast(pa.string()).fill_null("").to_pylist() for column in table.columns]
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"expected a file, or a table of text and numbers: {error}") from None
    names = [re.sub(r"^__index_level_\d+__$", "", name) for name in table.column_names]
    order = sorted(range(len(names)), key=lambda n: bool(names[n]))  # pandas puts its index last
    columns = [[cell.strip() for cell in columns[n]] for n in order]
    named = _named("the table", [names[n] for n in order], columns, known)
    return Sheet("the table", list(range(1, len(table) + 1)), named)


def _named(
    place: str, titles: list[str], columns: list[list[str]], known: Container[str]
) -> dict[str, list[str]]:
    """Under the names that genarray has for them, or else ones that an expression can spell."""
    names = [re.sub(r"\W+", "_", title).strip("_") for title in titles]
    for name, patterns in _TITLES.items():
        places = (n for each in patterns for n, title in enumerate(titles) if each.fullmatch(title))
        if (at := next(places, None)) is not None:
            names[at] = name
    free = [n for n, name in enumerate(names) if name not in PEDIGREE]
    ranks = {n: rank for n in free if (rank := _rank(titles[n])) is not None}
    counts = {n: len({cell for cell in columns[n] if cell in known}) for n in ranks or free}
    if not (ranks or any(counts.values())):
        raise InputError(f"{place}: no column is named sample, and none has the store's samples")
    surest = [n for n in ranks if ranks[n] == 0 and counts[n]]
    at = max(surest or counts, key=lambda n: (counts[n], -ranks.get(n, 0)))
    named = {SAMPLE: columns[at]}
    for n, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if n == at or not (name or (n and any(cells))):  # pandas and R number the rows
            continue
        if not name:
            raise InputError(f"{place}: column {n + 1} has values, but no name in the heading")
        if name.casefold() in map(str.casefold, named):
            raise InputError(f"{place}: two columns would be named {name}")
        named[name] = cells
    return named
