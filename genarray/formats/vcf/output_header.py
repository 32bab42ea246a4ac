"""The header of a VCF that genarray writes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from genarray.core.contigs import ContigMap
from genarray.core.fields import LAA, LEN, LOCAL_NUMBERS, Field
from genarray.core.names import NameFinder
from genarray.core.version import VERSION
from genarray.formats.vcf.header import COLUMNS, OLDEST_VERSION, version_of

_DECLARED = re.compile(r"##(\w+)=<(?:.*?,)??ID=([^,>]*)")
_ATTRIBUTE = re.compile(r'([<,]\s*)(\w+)=("(?:[^"\\]|\\.)*+"|[^,>]*)')
_NEEDED = "id", "number", "type", "length", "idx"
# A store keeps these Numbers as `.`. By the first version that has them.
_LATER_NUMBERS = {
    "4.4": dict.fromkeys(["PSL", "PSO", "PSQ"], "P"),
    "4.5": {name: f"L{number}" for name, number in LOCAL_NUMBERS.items()},
}


class Preamble(NamedTuple):
    """What an output's header repeats of its sources'."""

    version: str = OLDEST_VERSION
    reference: str = ""
    contig_details: Mapping[str, str] = {}
    hidden: NameFinder = NameFinder(())  # the names that samples have lost

    @property
    def has_phase_marks(self) -> bool:
        """Whether GT may have one before its first allele."""
        return self.version >= "4.4"

    def written(self, fields: list[Field]) -> list[Field]:
        """In VCF 4.5, LAA follows GT, and a block's LEN would count anew from each line."""
        if self.version < "4.5":
            return fields
        return sorted((f for f in fields if f.key != LEN), key=lambda field: field.key != LAA)


def header_text(
    preamble: Preamble,
    contigs: ContigMap,
    fields: Iterable[Field],
    labels: Mapping[str, str],
    samples: Sequence[str],
    template: Sequence[str] = (),
) -> bytes:
    """The template's lines, and then what it does not declare. Of two fields, the later wins."""
    stated = [line for line in template if line.startswith("##fileformat=")]
    version = max([preamble.version, *(version_of(line.encode()) for line in stated[:1])])
    numbers = {
        f"FORMAT/{name}": number
        for first, later in _LATER_NUMBERS.items()
        for name, number in later.items()
        if first <= version
    }
    declarations = {}
    for key, description in ({"FILTER/PASS": "All filters passed"} | dict(labels)).items():
        declarations[key] = f",Description={_quoted(description)}"
    for field in fields:
        vcf_type = "Integer" if field.type.is_integer else field.type.value
        # htslib and BCF would round it as a Float.
        vcf_type = "String" if field.type.has_tokens else vcf_type
        description = _quoted(field.description or field.name)
        number = numbers.get(field.key, ".") if field.number == "." else field.number
        declarations[field.key] = f",Number={number},Type={vcf_type},Description={description}"
    for contig in contigs:
        length = f",length={contig.length}" if contig.known_length else ""
        declarations[f"contig/{contig.name}"] = length + preamble.contig_details.get(
            contig.name, ""
        )
    lines = [f"##fileformat=VCFv{version}", f"##source=genarray {VERSION}"]
    if preamble.reference and not any(line.startswith("##reference=") for line in template):
        lines.append(f"##reference={preamble.reference}")
    for line in template:
        if found := _DECLARED.match(line):
            declarations.pop(f"{found[1]}/{found[2]}", None)
        lines += [] if line in stated else [line]
    for key, rest in declarations.items():
        kind, _, name = key.partition("/")
        line = f"##{kind}=<ID={name}{rest}>"
        lines.append(without_names(line, preamble.hidden) if preamble.hidden else line)
    lines.append(heading_line(samples))
    return "".join(f"{line}\n" for line in lines).encode()


def heading_line(samples: Sequence[str]) -> str:
    return "\t".join([*COLUMNS, *samples] if samples else COLUMNS[:8])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def without_names(declaration: str, *finders: NameFinder) -> str:
    """A description that has one is emptied, and any other attribute is left out."""

    def kept(found: re.Match[str]) -> str:
        before, key, value = found.groups()
        is_needed = key.lower() in _NEEDED or before[0] == "<"
        if is_needed or not any(finder.found_in(value) for finder in finders):
            return found[0]
        return f'{before}{key}=""' if key.lower() == "description" else ""

    return _ATTRIBUTE.sub(kept, declaration)
