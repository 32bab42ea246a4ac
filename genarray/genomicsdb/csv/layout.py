"""Which cells a line of GenomicsDB's CSV has. The vid's order of fields decides."""

from dataclasses import dataclass

import numpy as np

from genarray.core.contigs import ContigMap
from genarray.core.fields import Field
from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged
from genarray.genomicsdb.config.settings import Vid, VidField
from genarray.genomicsdb.csv._csv import COUNTED, Kind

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
    if entry.types[0] in ("string", "flag") or len(entry.types) > 1 or len(entry.lengths) > 1:
        return Kind.TEXT, 1
    return Kind.NUMBERS, count
