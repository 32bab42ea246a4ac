"""Reads regions from a BED, a VCF, a BCF, an interval_list, a table or a list of them."""

import os
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT, Contig
from genarray.core.errors import GenarrayWarning, InputError, QueryError, abridged
from genarray.core.lists import split_regions
from genarray.core.regions import THE_FILES, THE_STORE, Regions, as_position, as_regions
from genarray.formats.list_files import (
    POS_NAME,
    START_NAME,
    ListFile,
    Rows,
    column_named,
    contig_name,
    list_file,
)
from genarray.formats.region_rows import BED_SUFFIX, Knows, RegionRows
from genarray.formats.region_tables import ORIGIN, Table, is_table, table_rows

RegionSource = str | os.PathLike[str] | Table
IntervalsLike = RegionSource | Iterable[RegionSource]

GENE_NAME = re.compile(r"(hgnc|gene|approved)?[-_. ]?symbols?|genes?([-_. ]?names?)?|name2", re.I)

_SUFFIX = re.compile(r"\.(bed|vcf|bcf|b?gz|list|intervals|interval_list|txt|tsv|csv)\Z", re.I)
_PLAIN_ROW = re.compile(
    r"^(?!track|browser)(\w[\w.]*+)\t([0-9]{1,17})\t([0-9]{1,17})(?=\t|$)", re.M
)


def has_file_suffix(text: str) -> bool:
    return bool(_SUFFIX.search(text) or BED_SUFFIX.search(text))


def origin_of(source: RegionSource) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else ORIGIN


def read_regions(
    source: RegionSource,
    has: Knows,
    base: int | None = None,
    is_for_load: bool = False,
    genes: Knows | None = None,
) -> Regions:
    """Those on the contigs that it `has`. `base` says whether a table counts from 0 or from 1.

    If the store has `genes`, their names are kept as if they were whole contigs.
    """
    if base not in (None, 0, 1):
        raise QueryError(f"positions count from 0 or from 1, so the base cannot be {base!r}")
    is_gene = cache(lambda cell: genes and not has(cell) and genes(cell))
    named = cache(lambda cell: cell if has(cell) else contig_name(cell))
    knows = cache(lambda cell: has(named(cell)) or is_gene(cell))
    with _opened(source, knows, base) as file:
        if genes and (names := _gene_list(file, is_gene)):
            return as_regions(names, knows)
        found, parts = RegionRows(file, knows, base), list[Regions]()
        layout = found.layout
        # The first rows settle what the columns are, and most long files only repeat them.
        is_plain = all(_PLAIN_ROW.match("\t".join(cells)) for _, cells in file.first_rows[:1])
        is_plain &= layout[:3] == (0, 1, 2) and layout.base is not None
        if is_plain and isinstance(file, ListFile):
            file.take_in_bulk(partial(_read_plain_rows, parts, named, int(layout.base == 0)))
        rest = Regions.of((named(cell), first, last) for cell, first, last, _ in found)
        regions = Regions.joined([rest, *parts])
    if is_for_load and isinstance(file, ListFile):
        for name in regions.contigs:
            _check_length(file, name, knows(name))
    unknown = [name for name in regions.contigs if not knows(name)]
    # A gene that is misspelt must not drop out of a panel, so it is left for the query to refuse.
    if genes and (any(map(is_gene, regions.contigs)) or unknown == regions.contigs):
        bare = {regions.contigs[n] for n in regions.rows[regions.rows[:, 2] == COLUMN_LIMIT, 0]}
        unknown = [name for name in unknown if name not in bare]
    if unknown:
        holder = THE_FILES if is_for_load else THE_STORE
        note = f"{holder} no contig {abridged(unknown, 4)}, so those regions are skipped"
        warnings.warn(f"{file.origin}: {note}", GenarrayWarning, stacklevel=2)
    return regions.without({*unknown})


def _opened(source: RegionSource, knows: Knows, base: int | None) -> AbstractContextManager[Rows]:
    if isinstance(source, str | os.PathLike):
        return list_file(os.fspath(source), knows)
    if not is_table(source):
        raise QueryError(f"expected a file or a table of regions, not a {type(source).__name__}")
    return nullcontext(table_rows(source, base is not None))


def _read_plain_rows(
    parts: list[Regions], named: Callable[[str], str], shift: int, lines: list[str]
) -> bool:
    """False unless each line has a name, a start and an end that is not before it."""
    found = _PLAIN_ROW.findall("\n".join(lines))
    if not found or len(found) < len(lines):
        return False
    names, *bounds = zip(*found, strict=True)
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    columns = map(places.__getitem__, names), *(map(int, each) for each in bounds)
    rows = np.column_stack([np.fromiter(each, np.int64) for each in columns])
    rows[:, 1] += shift
    if is_sound := bool((rows[:, 1] <= rows[:, 2]).all()):
        parts.append(Regions([*map(named, places)], rows))
    return is_sound


def _check_length(file: ListFile, name: str, contig: object) -> None:
    """GRCh37's `1` passes for GRCh38's `chr1`, so nothing else would tell."""
    stated, length = file.lengths.get(name), isinstance(contig, Contig) and contig.known_length
    if stated and length and stated != length:
        raise InputError(
            f"{file.origin} gives {name} the length {stated:,}, but it is {length:,} in the files; "
            "is the list for another reference?"
        )


def _gene_list(file: Rows, is_gene: Knows) -> list[str]:
    """Of a table that has genes and no positions: its column of them, or lines full of them."""
    top = file.first_rows[0][1] if file.first_rows else []
    if file.kind or not top or column_named(top, START_NAME, POS_NAME) is not None:
        return []
    # R heads a vector with x, which would pass for a contig.
    if top in (["x"], ["", "x"]) and any(is_gene(cells[-1]) for _, cells in file.first_rows):
        top[-1] = "gene"
    has_positions = any(as_position(cell) is not None for cell in top[1:3])
    if (column := column_named(top, GENE_NAME)) is not None and not has_positions:
        del file.first_rows[0]
        # R gives the column of row names no heading.
        column += all(len(cells) == len(top) + 1 for _, cells in file.first_rows)
        return [name for _, cells in file.rows() for name in cells[column : column + 1] if name]
    if has_positions or not (any(top[1:]) and is_gene(top[0])):
        return []
    stop = None if any(map(is_gene, top[1:])) else 1
    return [name for _, cells in file.rows() for name in cells[:stop] if name]


def sources_in(given: Any) -> list[RegionSource]:
    """One, or each of several. What is neither a path nor a table is taken as text."""

    def is_source(item: object) -> bool:
        return isinstance(item, str | os.PathLike) or is_table(item)

    return [given] if is_source(given) else [x if is_source(x) else str(x) for x in given]


def read_intervals(
    intervals: IntervalsLike, has: Knows, is_for_load: bool = False, genes: Knows | None = None
) -> Regions:
    """What GATK's -L takes, once or several times: a list of regions, or a file of them."""
    if isinstance(intervals, Regions):
        return intervals

    def knows(name: str) -> object:
        return has(name) or (genes and genes(name))

    def is_file(text: str) -> bool:
        if knows(text) or knows(text.rpartition(":")[0]):
            return False
        return text == "-" or "/" in text or has_file_suffix(text) or os.path.exists(text)

    parts = []
    for item in sources_in(intervals):
        if isinstance(item, str) and not item.strip():
            raise QueryError("an empty text names no intervals; give regions, or a file of them")
        if not isinstance(item, str) or is_file(item):
            found = read_regions(item, has, is_for_load=is_for_load, genes=genes)
            if not found:
                warnings.warn(f"{origin_of(item)} selects no region", GenarrayWarning, stacklevel=2)
        else:
            found = as_regions(split_regions(item, knows), knows)
        parts.append(found)
    return Regions.joined(parts)
