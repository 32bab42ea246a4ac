"""Reads variants to look up from a VCF, a BCF, a table or a list of spellings and ids."""

import re
from collections.abc import Callable, Iterator
from itertools import cycle

from genarray.core.batch import ANY_ALLELES
from genarray.core.regions import as_position
from genarray.formats.list_files import (
    ALT_NAME,
    CONTIG_NAME,
    END_NAME,
    POS_NAME,
    REF_NAME,
    START_NAME,
    ListFile,
    column_named,
    contig_name,
    list_file,
)
from genarray.formats.region_files import GENE_NAME

_SVLEN_NAME = re.compile("svlen", re.I)
_LIST_NAME = re.compile(r"x|variants?|(variant_)?id", re.I)
_RSID_NAME = re.compile(
    r"(rs|snp|dbsnp)([-_. ]?(ids?|numbers?))?|snps|markers?([-_. ]?name)?", re.I
)
_RSIDS = re.compile(r"(rs[0-9]++[,;\s]*+)++")
_ABSENT = "", ".", "NA"
_NO_VARIANTS = (".", "*", *ANY_ALLELES)


def read_variants(path: str, is_variant: Callable[[str], object]) -> list[str]:
    """Each as `is_variant` accepts it. A record gives one for each ALT."""
    variants = []
    with list_file(path, lambda text: text[:1] != "#" and is_variant(text)) as file:
        columns = _columns(file)
        named = None if columns else _column_of_names(file)
        for row in file.rows():
            cells = row[1] if named is None else row[1][named : named + 1]
            if named is not None and "".join(cells) in _ABSENT:
                continue
            texts = list(row_spellings(cells, columns))
            # A line, or a record's ID, may have several.
            if not all(map(is_variant, texts)) and _RSIDS.fullmatch(" ".join(cells)):
                texts = re.findall(r"\w+", " ".join(cells))
            if not all(map(is_variant, texts)):
                raise file.error(row, "a variant such as chr7:100:G:T")
            variants += texts
    return variants


def _columns(file: ListFile) -> list[int] | None:
    """Of the contig, POS, REF, ALT, END and SVLEN, or -1. The heading is taken out of the rows."""
    if file.kind == "VCF" or not file.first_rows:
        return None
    if _LIST_NAME.fullmatch(" ".join(file.first_rows[0][1])):
        del file.first_rows[0]
        return None
    for heading in file.first_rows[0][1], file.last_comment:
        names = (
            [CONTIG_NAME],
            [POS_NAME, START_NAME],
            [REF_NAME],
            [ALT_NAME],
            [END_NAME],
            [_SVLEN_NAME],
        )
        found = [column_named(heading, *each) for each in names]
        if None not in found[:4]:
            if heading is not file.last_comment:
                del file.first_rows[0]
            # R gives the column of row names no heading.
            shift = all(len(cells) == len(heading) + 1 for _, cells in file.first_rows)
            return [-1 if column is None else column + shift for column in found]
    return None


def _column_of_names(file: ListFile) -> int | None:
    """Of rsIDs or genes, in a table without alleles. The heading is taken out of the rows."""
    if file.kind == "VCF" or not file.first_rows:
        return None
    top = file.first_rows[0][1]
    for heading in top, file.last_comment * (len(file.last_comment) == len(top)):
        if (column := column_named(heading, _RSID_NAME, GENE_NAME)) is not None:
            if heading is top:
                del file.first_rows[0]
            return column + all(len(cells) == len(heading) + 1 for _, cells in file.first_rows)
    return None


def row_spellings(cells: list[str], columns: list[int] | None = None) -> Iterator[str]:
    """One for each ALT of a record or of a table's row. Any other row is given as its text."""
    if columns:
        contig, pos, ref, alts, end, svlen = ("".join(cells[n : n + 1]) for n in columns)
    elif len(cells) > 4 and as_position(cells[1]) is not None:  # a VCF's record
        info = dict(item.partition("=")[::2] for item in "".join(cells[7:8]).split(";"))
        (contig, pos, _, ref, alts), end, svlen = (
            cells[:5],
            info.get("END", ""),
            info.get("SVLEN", ""),
        )
    elif len(cells) == 4 and as_position(cells[1]) is not None:
        (contig, pos, ref, alts), end, svlen = cells, "", ""
    else:
        yield " ".join(cells).strip()
        return
    contig, start = contig_name(contig), as_position(pos)
    for alt, size in zip(alts.split(","), cycle(svlen.split(","))):
        length = as_position(size.removeprefix("-")) if alt.startswith("<") else None
        last = f"-{as_position(end)}" if alt.startswith("<") and as_position(end) else ""
        if alt not in _NO_VARIANTS:
            yield (
                f"{contig}:{'?' if start is None else start}{last}:{ref}:{alt}"
                + f":{length}" * bool(length)
            )
