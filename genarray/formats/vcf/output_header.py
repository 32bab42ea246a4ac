"""The header of a VCF that genarray writes."""

import re
from collections.abc import Iterable, Mapping, Sequence

from genarray.core.contigs import ContigMap
from genarray.core.fields import Field
from genarray.core.version import VERSION
from genarray.formats.vcf.header import COLUMNS

_DECLARED = re.compile(r"##(\w+)=<(?:.*?,)??ID=([^,>]*)")


def header_text(
    contigs: ContigMap,
    fields: Iterable[Field],
    labels: Mapping[str, str],
    samples: Sequence[str],
    template: Sequence[str] = (),
) -> bytes:
    """The template's lines, and then what it does not declare. Of two fields, the later wins."""
    declarations = {}
    for key, description in ({"FILTER/PASS": "All filters passed"} | dict(labels)).items():
        declarations[key] = f",Description={_quoted(description)}"
    for field in fields:
        vcf_type = "Integer" if field.type.is_integer else field.type.value
        # htslib and BCF would round it as a Float.
        vcf_type = "String" if field.type.has_tokens else vcf_type
        description = _quoted(field.description or field.name)
        declarations[field.key] = (
            f",Number={field.number},Type={vcf_type},Description={description}"
        )
    for contig in contigs:
        length = f",length={contig.length}" if contig.known_length else ""
        declarations[f"contig/{contig.name}"] = length
    lines = [line for line in template if line.startswith("##fileformat=")][:1]
    lines = [*(lines or ["##fileformat=VCFv4.2"]), f"##source=genarray {VERSION}"]
    for line in template:
        if found := _DECLARED.match(line):
            declarations.pop(f"{found[1]}/{found[2]}", None)
        lines += [] if line.startswith("##fileformat=") else [line]
    for key, rest in declarations.items():
        kind, _, name = key.partition("/")
        lines.append(f"##{kind}=<ID={name}{rest}>")
    lines.append(heading_line(samples))
    return "".join(f"{line}\n" for line in lines).encode()


def heading_line(samples: Sequence[str]) -> str:
    return "\t".join([*COLUMNS, *samples] if samples else COLUMNS[:8])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
