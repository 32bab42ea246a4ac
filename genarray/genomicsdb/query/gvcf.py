"""GenomicsDB's combined gVCF: its header, and its records over a range."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from genarray.core.batch import FILTER, ID
from genarray.core.errors import QueryError
from genarray.core.fields import END_FIELD, GT
from genarray.core.intervals import Intervals
from genarray.core.ragged import Ragged
from genarray.export.headers import preamble_of
from genarray.formats.files import InputFile
from genarray.formats.vcf.header import MAX_HEADER_BYTES
from genarray.formats.vcf.output_header import header_text
from genarray.formats.vcf.writer import integer_texts, rounded_texts
from genarray.genomicsdb.config.ranges import Range
from genarray.genomicsdb.config.settings import GvcfOptions
from genarray.genomicsdb.query.attributes import Attribute
from genarray.genomicsdb.query.combine_ops import Roles, Use
from genarray.genomicsdb.query.fetch import Fetch
from genarray.genomicsdb.query.fragments import Fragment
from genarray.genomicsdb.query.gvcf_lines import NON_REF_LABEL, GvcfLines
from genarray.genomicsdb.query.reference import Reference
from genarray.genomicsdb.query.site_columns import SiteColumns
from genarray.runtime.tuning import Tuning
from genarray.sites._resolve import Evidence
from genarray.sites.batches import site_batches
from genarray.sites.genomicsdb import GenomicsDb
from genarray.sites.remap import Remapper
from genarray.sites.resolve import SiteBatch
from genarray.sites.unions import sorted_union

_MOST_GENOTYPES = 2**24


class GvcfWriter:
    def __init__(
        self, fetch: Fetch, attributes: Sequence[Attribute], options: GvcfOptions, tuning: Tuning
    ) -> None:
        if options.reference is None:
            raise QueryError("a combined gVCF needs the key reference_genome")
        self._fetch, self._options, self._tuning = fetch, options, tuning
        self._roles = Roles(attributes, options.produce_filter)
        self._reference = Reference(options.reference, fetch.snapshot.contigs)
        self._template = _read_template(options.header_template) if options.header_template else []

    def check_reference(self, columns: Intervals) -> None:
        self._reference.check_bases(self._fetch.snapshot, columns, self._fetch.samples)

    def header(self) -> bytes:
        snapshot, roles = self._fetch.snapshot, self._roles
        nested = tuple(f"##INFO=<ID={role.name}," for role in roles if role.use is Use.NESTED)
        template = [line for line in self._template if not line.startswith(nested)]
        samples = [] if self._options.sites_only else self._fetch.samples
        fields, labels = [END_FIELD, *roles.declarations()], NON_REF_LABEL | snapshot.labels
        preamble = preamble_of(snapshot, self._fetch.samples)
        # GenomicsDB's records have nothing of later versions, which GATK refuses.
        preamble = preamble._replace(version=min(preamble.version, "4.3"))
        return header_text(preamble, snapshot.contigs, fields, labels, samples, template)

    def fragments(self, range_: Range, columns: Intervals, first: int) -> Iterator[Fragment]:
        """`first` concerns only the outputs that list calls."""
        options, roles = self._options, self._roles
        policy = GenomicsDb(
            self._fetch.calls,
            self._reference.bases_at,
            {role.key for role in roles},
            options.produce_gt,
            roles.keeps_phase,
            options.least_pl_gt,
            self._fetch.drops_calls,
        )
        scan = self._fetch.scan(columns, [role.field for role in roles if role.field])
        for lines in site_batches(scan, policy, self._tuning, self._lines):
            yield from lines.fragments(range_, self._reference)

    def _lines(self, batch: SiteBatch) -> GvcfLines:
        options, roles, is_filled = self._options, self._roles, ~batch.is_plain
        # Past its first position, a deletion's INFO no longer counts.
        has_info = batch.refs["evidence"] != Evidence.DELETION
        values = SiteColumns(batch, roles, has_info, rounded_texts, options.max_alts)
        ids, filters = (
            values.union(name, batch.refs, sorted_union)
            if roles.get(name)
            else Ragged.empty(len(batch), np.uint8)
            for name in (ID, FILTER)
        )
        remapper = Remapper(batch)
        fill = partial(values.filled, max_genotypes=min(options.max_genotypes, _MOST_GENOTYPES))
        columns = {
            role.name: (
                remapper.genotypes(is_filled) if role.key == GT else fill(role, is_filled),
                remapper.stored(role.key)[1],
            )
            for role in roles
            if role.use is Use.FORMAT and not options.sites_only
        }
        lengths = batch.sites["stop"] - batch.sites["column"]
        ends = integer_texts(batch.positions()[1] + lengths - 1, lengths > 1)
        return GvcfLines(
            batch,
            (ids, values.qual(), filters),
            {"END": ends} | values.info(np.ones(len(batch), bool)),
            columns,
            0 if options.sites_only else batch.sample_count,
            is_exact=False,
            has_phase_marks=False,
        )


def _read_template(path: str) -> list[str]:
    text = bytearray()
    for piece in InputFile(path).pieces():
        text += piece.text
        if b"\n#CHROM" in text[-len(piece.text) - 7 :] or len(text) > MAX_HEADER_BYTES:
            break
    lines = re.split(r"\r?\n", text.decode("utf-8-sig", errors="replace"))
    if not (template := [line for line in lines if line.startswith("##")]):
        raise QueryError(f"the header template {path} has no ## lines")
    return template
