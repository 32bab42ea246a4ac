"""Names the variants that dbSNP, or another indexed file, already has."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pysam

from genarray.core.contigs import UNKNOWN_LENGTH, Contig, ContigMap, plain_name
from genarray.core.errors import InputError, abridged
from genarray.core.fields import Field, FieldType
from genarray.core.intervals import Int64s
from genarray.formats.files import InputFile
from genarray.formats.region_reader import checked_index
from genarray.formats.tabix import find_index
from genarray.formats.vcf.header import read_header
from genarray.fs.locations import location_of
from genarray.fs.urls import Url
from genarray.genotyping.records import JointRecords
from genarray.sites.alleles import minimised

# An index finds nothing finer, so a shorter gap is read through.
_GAP = 2**14


class Dbsnp:
    """Threads may share one."""

    field = Field("INFO/DB", FieldType.FLAG, "0", "dbSNP membership")

    def __init__(self, path: str, contigs: ContigMap) -> None:
        if isinstance(location := location_of(path), Url):
            raise InputError(f"{path}: --dbsnp takes a local file; download it with its index")
        self.path, file = str(location), InputFile(str(location))
        if not (index := find_index(file)):
            raise InputError(f"{path}: --dbsnp takes a bgzipped VCF or a BCF, with its index")
        file.check_whole()
        self._index, self._own = index.path, threading.local()
        header = read_header(file)
        listed = [each.name for each in checked_index(file, header, index).contigs]
        theirs = ContigMap(
            Contig(name, 0, header.contigs.get(name) or UNKNOWN_LENGTH) for name in listed
        )
        self._names = [_name_in(theirs, each, contigs, path) for each in contigs]
        if listed and not any(self._names):
            raise InputError(
                f"{path} has none of the store's contigs, only {abridged(listed, 3)}; "
                "rename them with bcftools annotate --rename-chrs"
            )

    def annotated(self, records: JointRecords) -> JointRecords:
        ids, is_known = records.ids.to_pylist(), np.zeros(len(records), bool)
        for row, known in self._matches(records):
            names = [*(ids[row] or "").split(";"), *(known or "").split(";")]
            ids[row] = ";".join(dict.fromkeys(n for n in names if n not in ("", "."))) or None
            is_known[row] = True
        # Where GATK has it, whose keys are sorted.
        info = {**records.info, self.field.name: pa.array(is_known)}
        if list(records.info) == sorted(records.info):
            info = dict(sorted(info.items()))
        return replace(records, ids=pa.array(ids, pa.string()), info=info)

    def _matches(self, records: JointRecords) -> Iterator[tuple[int, str | None]]:
        """A row, and the ID of an unfiltered record at its POS that has one of its ALTs."""
        breaks = (np.diff(records.contig) != 0) | (np.abs(np.diff(records.pos)) > _GAP)
        for rows in np.split(np.arange(len(records)), np.flatnonzero(breaks) + 1):
            if not len(rows) or (contig := self._names[records.contig[rows[0]]]) is None:
                continue
            at: dict[int, list[int]] = {}
            for row, pos in zip(rows.tolist(), records.pos[rows].tolist(), strict=True):
                at.setdefault(pos, []).append(row)
            for known in self._fetch(contig, records.pos[rows]):
                if known.pos in at and {*known.filter} <= {"PASS"}:
                    changes = _changes(known.alleles or ())
                    for row in at[known.pos]:
                        if changes & _changes(records.alleles[row]):
                            yield row, known.id

    def _fetch(self, contig: str, positions: Int64s) -> Iterator[pysam.VariantRecord]:
        try:
            if not hasattr(self._own, "file"):
                self._own.file = pysam.VariantFile(
                    self.path, index_filename=self._index, drop_samples=True
                )
            start, stop = max(int(positions.min()) - 1, 0), int(positions.max())
            yield from self._own.file.fetch(contig, start, stop)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path}: cannot read its {contig}: {error}") from None


def _name_in(theirs: ContigMap, contig: Contig, contigs: ContigMap, path: str) -> str | None:
    found = theirs.get(contig.name)
    # A store that has both `1` and `chr1` means two contigs by them.
    if not found or (found.name != contig.name and contigs.has(found.name)):
        return None
    if len({found.known_length, contig.known_length} - {None}) < 2:
        return found.name
    if plain_name(contig.name) == "mt":  # the one contig in which hg19 and GRCh37 differ
        return None
    raise InputError(
        f"{path} is of another assembly: its {found.name} has {found.length:,} bases, and the "
        f"store's has {contig.length:,}"
    )


def _changes(alleles: Sequence[str]) -> set[tuple[int, str, str]]:
    """Each ALT's distance from POS, with the bases that differ, and at least one on each side."""
    return {minimised(alleles[0].upper(), alt.upper()) for alt in alleles[1:] if alt.isalpha()}
