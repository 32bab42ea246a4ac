"""The combined gVCF: its header, and its records over a range."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from genarray.core.errors import QueryError
from genarray.core.fields import Field, FieldType
from genarray.core.intervals import Intervals
from genarray.formats.files import InputFile
from genarray.formats.vcf.header import MAX_HEADER_BYTES
from genarray.formats.vcf.output_header import COUNT_FIELDS, END_FIELD, header_text
from genarray.genomicsdb.config.ranges import Range
from genarray.genomicsdb.config.settings import GvcfOptions
from genarray.genomicsdb.query._lines import LineWriter
from genarray.genomicsdb.query.attributes import Attribute
from genarray.genomicsdb.query.combine_ops import Roles, Use
from genarray.genomicsdb.query.fetch import Fetch, Selection
from genarray.genomicsdb.query.fragments import Fragment
from genarray.genomicsdb.query.kinds import Merger
from genarray.genomicsdb.query.reference import Reference
from genarray.genomicsdb.query.stretch import Stretch
from genarray.runtime.tuning import MIB, Tuning

_DEPTH_FIELD = Field("INFO/DP", FieldType.INTEGER, "1", "Depth over all samples")
_NON_REF = {"ALT/NON_REF": "Any other allele"}
# A block takes this many times the room once it is a record.
_EXPANSION = 12


class GvcfWriter:
    def __init__(
        self,
        selection: Selection,
        attributes: Sequence[Attribute],
        options: GvcfOptions,
        tuning: Tuning,
    ) -> None:
        if options.reference is None:
            raise QueryError("a combined gVCF needs the key reference_genome")
        self._roles, self._options, self._tuning = Roles(attributes, options), options, tuning
        self._selection = replace(selection, fields=[r.field for r in self._roles if r.field])
        self._reference = Reference(options.reference, selection.snapshot.contigs)
        self._template = _read_template(options.header_template) if options.header_template else []

    def header(self) -> bytes:
        snapshot = self._selection.snapshot
        fields = [END_FIELD, _DEPTH_FIELD, *(COUNT_FIELDS if self._options.is_faithful else ())]
        nested = set()
        for role in self._roles:
            if role.field:
                kind = "FORMAT" if role.use is Use.FORMAT else "INFO"
                field = msgspec.structs.replace(role.field, key=f"{kind}/{role.name.decode()}")
                if field.type is FieldType.FLAG:
                    field = Field(field.key, FieldType.INTEGER, "1", field.description)
                fields.append(field)
                nested |= {f"##{kind}=<ID={field.name},"} if role.use is Use.NESTED else set()
        template = [line for line in self._template if not line.startswith(tuple(nested))]
        samples = [] if self._options.sites_only else self._selection.samples
        return header_text(snapshot.contigs, fields, _NON_REF | snapshot.labels, samples, template)

    def fragments(self, range_: Range, columns: Intervals, first: int) -> Iterator[Fragment]:
        """`first` concerns only the outputs that list calls."""
        whole = Fetch(self._selection, columns)
        step_bytes = self._tuning.step_bytes // (_EXPANSION if whole.drops_calls else 1)
        for step in whole.scan.steps(max(step_bytes, 1)):
            for bounds in step:
                yield from self._sweep(range_, Fetch(self._selection, Intervals.of([bounds])))

    def _sweep(self, range_: Range, fetch: Fetch) -> Iterator[Fragment]:
        merger = Merger(self._options.is_faithful)
        stretch = Stretch(fetch, self._roles, merger, len(self._selection.samples))
        writer = LineWriter(stretch, self._roles, merger, self._reference, self._options)
        while text := writer.write(MIB // 4):
            yield Fragment(
                text,
                range_,
                writer.first_column if writer.opens_midway else None,
                writer.stop_column if writer.closes_midway else None,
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
