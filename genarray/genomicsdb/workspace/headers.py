"""The header that a workspace's samples get, from its `vcfheader.vcf` and its vid."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from genarray.core.fields import END, END_FIELD, Field, FieldType
from genarray.formats.vcf.header import Header, parse_header
from genarray.formats.vcf.output_header import Preamble, header_text, heading_line
from genarray.genomicsdb.config.settings import Vid


def workspace_header(header: Header | None, vid: Vid, stored: Mapping[str, Field]) -> Header:
    """`stored` are the fields that the arrays have, as the vid declares them."""
    contigs, fields = vid.contigs, {END: END_FIELD, **stored}
    filters = {f"FILTER/{each.vcf_name}": "" for each in vid.fields if "FILTER" in each.classes}
    if not header:
        text = header_text(Preamble(), contigs, fields.values(), filters, [])
        header = parse_header("the vid", "", [re.sub(rb"##source=.*\n", b"", text, count=1)])
    declared = {field.key: field for field in header.fields}
    for key, field in fields.items():
        declared[key] = _as_stored(declared.get(key, field), field)
    return replace(
        header,
        fields=tuple(declared.values()),
        contigs=header.contigs | {contig.name: contig.known_length for contig in contigs},
        length_keys=tuple(
            k for k in header.length_keys if k in fields and not fields[k].type.is_text
        ),
        labels=header.labels | {k: v for k, v in filters.items() if k not in header.labels},
        bcf=None,
    )


def _as_stored(declared: Field, stored: Field) -> Field:
    """The header knows the Number and the description, but the values have the vid's type."""
    if declared.type is stored.type or (declared.type.is_integer and stored.type.is_integer):
        return declared
    number = (
        stored.number
        if stored.type is FieldType.FLAG or declared.number == "0"
        else declared.number
    )
    return Field(stored.key, stored.type, number, declared.description)


def of_samples(header: Header, lines: bytes, samples: Sequence[str]) -> Header:
    """`lines` are those before #CHROM. A sample that is `""` is not taken."""
    heading = heading_line([name for name in samples if name]).encode()
    return replace(
        header, samples=tuple(samples), callset_names=tuple(samples), text=lines + heading + b"\n"
    )
