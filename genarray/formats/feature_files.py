"""Files of genes or other intervals, whose columns attach to variants by overlap."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import InputError, abridged, nearest_hint
from genarray.formats.files import InputFile, input_file
from genarray.formats.gff import GffFile, is_gff_row
from genarray.formats.list_files import (
    ALT_NAME,
    CONTIG_NAME,
    END_NAME,
    REF_NAME,
    START_NAME,
    column_named,
    contig_name,
    list_file,
)
from genarray.formats.region_files import GENE_NAME
from genarray.formats.region_rows import Knows, RegionRows, is_bed

_GFF_SUFFIX = re.compile(r"\.(gff[23]?|gtf)(\.b?gz)?(\?|\Z)", re.I)
_BED_COLUMNS = ["name", "score", "strand", "thickStart", "thickEnd", "itemRgb", "blockCount"]
_BED_COLUMNS += ["blockSizes", "blockStarts"]
_NAME = re.compile("name", re.I)
_ROW_BYTES = 128


class BedFile:
    """Also a table whose heading names a contig, a start and an end."""

    has_genes = False  # its rows may be exons, or anything else

    def __init__(self, file: InputFile, knows: Knows, chunk_bytes: int) -> None:
        self.file, self._knows, self._chunk_rows = file, knows, 1 + chunk_bytes // _ROW_BYTES
        self.lengths: dict[str, int] = {}
        self.chromosomes: dict[str, str] = {}
        with list_file(file.path, knows) as listed:
            layout = RegionRows(listed, knows).layout
            rows = [cells for _, cells in listed.first_rows]
        first = 1 + max(layout.contig, layout.start, layout.end or 0)
        width = max((n + 1 for cells in rows for n, cell in enumerate(cells) if cell), default=0)
        if heading := layout.heading:
            own = {name: n for n, name in enumerate(heading) if name and n not in layout[:3]}
            named = column_named(heading, GENE_NAME, _NAME)
            if named is None and first == 3 and heading[3:]:
                named = first
            # A table of transcripts has their ids as `name`, and the gene's name beside them.
            if named is not None and own.get("name", named) != named:
                own.setdefault("id", own["name"])
            others = {name: n for name, n in own.items() if n != named and name != "name"}
            self._places = own | ({} if named is None else {"name": named})
            self.defaults = [*["name"] * (named is not None), *others]
        else:
            self._places = dict(zip(_BED_COLUMNS, range(first, width), strict=False))
            if re.search(r"\.bedgraph", file.path, re.I):
                self._places = {"score": first}
            self.defaults = [*self._places][:1]
            self._places |= {f"column{n + 1}": n for n in range(first, width)}

    def features(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """As a GffFile's."""
        for name in (name for name in columns if name not in self._places):
            hint = nearest_hint(name, self._places) or f"; it has {abridged(self._places, 30)}"
            raise InputError(f"{self.file.path} has no column {name!r}{hint * bool(self._places)}")
        with list_file(self.file.path, self._knows) as listed:
            rows = iter(RegionRows(listed, self._knows))
            while chunk := list(islice(rows, self._chunk_rows)):
                yield self._table(chunk, columns)

    def _table(
        self, chunk: list[tuple[str, int, int, list[str]]], columns: Sequence[str]
    ) -> pa.Table:
        contigs, starts, ends, rows = zip(*chunk, strict=True)
        names = {each: each if self._knows(each) else contig_name(each) for each in {*contigs}}
        table = {
            "contig": pa.array(map(names.get, contigs), pa.string()),
            "start": np.array(starts, np.int64).clip(1),
            "end": np.array(ends, np.int64),
        }
        for name in columns:
            n = self._places[name]
            texts = [cells[n] if n < len(cells) else "" for cells in rows]
            table[f".{name}"] = pa.array(texts, pa.string())
        if ".name" not in table:
            return pa.table(table)
        # An interval in several genes lists them, as bedtools merge and the makers of panels do.
        lists = pc.split_pattern_regex(pc.ascii_trim(table[".name"], ",; "), " *[,;] *")
        found = pa.table(table).take(pc.list_parent_indices(lists))
        return found.set_column(found.column_names.index(".name"), ".name", lists.flatten())


FeatureFile = BedFile | GffFile


def feature_file(path: str, knows: Knows, chunk_bytes: int) -> FeatureFile | None:
    """None for a file whose rows are alleles. `knows` is true of a contig's name."""
    file = input_file(path)
    with list_file(path, knows) as listed:
        rows = [cells for _, cells in listed.first_rows]
    if listed.kind == "VCF":
        return None
    headings = [*rows[:1], listed.last_comment]
    if any(_has_columns(each, REF_NAME, ALT_NAME) for each in headings):
        return None
    if any(map(is_gff_row, rows[:5])) and not is_bed(listed, by_name=True):
        return GffFile(file, list(filter(is_gff_row, rows)), chunk_bytes)
    if _GFF_SUFFIX.search(path):
        if not rows:
            raise InputError(f"{path}: it has no feature")
        raise listed.error(listed.first_rows[0], "the nine columns of a GFF3 or a GTF")
    is_table = any(_has_columns(each, CONTIG_NAME, START_NAME, END_NAME) for each in headings)
    return BedFile(file, knows, chunk_bytes) if is_table or is_bed(listed) else None


def _has_columns(heading: list[str], *names: re.Pattern[str]) -> bool:
    return all(column_named(heading, name) is not None for name in names)
