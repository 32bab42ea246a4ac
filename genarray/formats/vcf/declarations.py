"""What the `##` lines of a header declare."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from genarray.core.contigs import UNKNOWN_LENGTH, ContigMap
from genarray.core.fields import END, GT, Field, FieldType

_STRUCTURED = re.compile(
    r'##(INFO|FORMAT|FILTER|ALT|contig)=<(.*)>[^>"]*'
)  # as htslib, which allows `>;`
_PLAIN_CONTIG = re.compile(r'##contig=<ID=([^\s,"]+),length=([0-9]+)>\r?')
_PAIR = re.compile(r'(?:^|,)\s*(\w+)=(?:"((?:[^"\\]|\\.)*+)"|([^,]*))')
_CONTIG_ID = re.compile(rb'##contig=<(?:.*?,)??\s*ID="?([^\s,">]+)')
_NO_DETAILS = {"id", "length", "idx"}
_MD5 = re.compile("[0-9a-f]{32}")
_TYPES = {"integer": FieldType.INTEGER, "float": FieldType.FLOAT, "flag": FieldType.FLAG}
# Callers older than Number=R and G declare these as `.`, though they follow the alleles.
RESERVED_NUMBERS = {
    **dict.fromkeys(["FORMAT/AD", "FORMAT/ADF", "FORMAT/ADR"], "R"),
    **dict.fromkeys(["FORMAT/PL", "FORMAT/GL", "FORMAT/GP"], "G"),
    **dict.fromkeys(["INFO/AC", "INFO/AF"], "A"),
}
_FIXED_TYPES = {GT: FieldType.STRING, END: FieldType.INTEGER}
# GATK parts the alleles' entries with `|` in these, though some versions declare lists of numbers.
_RAW_BY_ALLELE = re.compile(
    r"INFO/AS_(RAW_.*|SB_TABLE|QUALapprox|VarDP|UNIQ_ALT_READ_COUNT|FilterStatus)"
)


class DeclarationError(Exception):
    """Its arguments are the number of lines before the bad one, and the cause."""


@dataclass(eq=False)
class Declarations:
    """Shared between the files that have the same lines, and so never changed once made."""

    fields: list[Field] = field(default_factory=list)
    contigs: dict[str, int | None] = field(default_factory=dict)  # lengths, where stated
    md5s: dict[str, str] = field(default_factory=dict)  # of the contigs' bases, where stated
    contig_details: dict[str, str] = field(default_factory=dict)  # as `,assembly=x,species=y`
    labels: dict[str, str] = field(default_factory=dict)  # by `FILTER/<id>` and `ALT/<id>`
    # Each ID with its IDX, or "": BCF numbers the contigs, and apart from them, the other names.
    contig_ids: list[tuple[str, str]] = field(default_factory=list)
    other_ids: list[tuple[str, str]] = field(default_factory=list)


# The files of a cohort repeat the same lines, of which tens of thousands may be contigs.
@lru_cache(maxsize=12)
def read_declarations(text: bytes) -> Declarations:
    found = Declarations()
    for number, line in enumerate(text.decode(errors="replace").split("\n")):
        kind, pairs = _read_line(line)
        if not (name := pairs.get("id")):
            continue
        if kind == "contig":
            length = pairs.get("length", "")
            found.contigs[name] = _length(number, name, length, found.contigs.get(name))
            md5 = (pairs.get("md5") or pairs.get("m5", "")).lower()
            if _MD5.fullmatch(md5) and found.md5s.setdefault(name, md5) != md5:
                raise DeclarationError(number, f"contig {name} has two md5 sums")
            if pairs.keys() - _NO_DETAILS:
                found.contig_details[name] = _details(line)
        elif kind in ("INFO", "FORMAT"):
            found.fields.append(_field(f"{kind}/{name}", pairs))
        else:
            found.labels[f"{kind}/{name}"] = pairs.get("description", "")
        if kind != "ALT":
            ids = found.contig_ids if kind == "contig" else found.other_ids
            ids.append((name, pairs.get("idx", "")))
    return found


def respelled(line: bytes, contigs: ContigMap) -> bytes:
    """A contig's line gets the name that `contigs` have for it. Any other stays as it is."""
    if not (found := _CONTIG_ID.match(line)) or contigs.has(
        name := found[1].decode(errors="replace")
    ):
        return line
    length = _read_line(line.decode(errors="replace"))[1].get("length", "")
    if not (contig := contigs.get(name, _length(0, name, length, None))):
        return line
    return line[: found.start(1)] + contig.name.encode() + line[found.end(1) :]


def _read_line(line: str) -> tuple[str, dict[str, str]]:
    """Its kind, and its values by their keys in lower case."""
    if plain := _PLAIN_CONTIG.fullmatch(line):
        return "contig", {"id": plain[1], "length": plain[2]}
    if not (match := _STRUCTURED.fullmatch(line)):
        return "", {}
    return match[1], {
        key.lower(): re.sub(r'\\(["\\])', r"\1", quoted) or bare.strip()
        for key, quoted, bare in _PAIR.findall(match[2])
    }


def _details(line: str) -> str:
    pairs = _PAIR.finditer(line[line.index("<") + 1 : line.rindex(">")])
    return "".join(f",{p[0].strip(', ')}" for p in pairs if p[1].lower() not in _NO_DETAILS)


def _field(key: str, pairs: dict[str, str]) -> Field:
    description = pairs.get("description", "")
    if key in _FIXED_TYPES:
        return Field(key, _FIXED_TYPES[key], "1", description)
    if _RAW_BY_ALLELE.fullmatch(key):
        return Field(key, FieldType.STRING, "1", description)
    field_type = _TYPES.get(pairs.get("type", "").lower(), FieldType.STRING)
    if field_type is FieldType.FLAG:
        if key.startswith("INFO/"):
            return Field(key, field_type, "0", description)
        return Field(key, FieldType.STRING, "1", description)
    number = pairs.get("number", "").upper()
    if not re.fullmatch(r"[ARG]|[1-9][0-9]{0,8}", number):
        number = RESERVED_NUMBERS.get(key, ".")
    return Field(key, field_type, number, description)


def _length(line: int, name: str, text: str, earlier: int | None) -> int | None:
    if not text.strip(".0"):
        return earlier
    if not (text.isascii() and text.isdigit() and len(text) < 19) or int(text) >= UNKNOWN_LENGTH:
        raise DeclarationError(line, f"contig {name} has the length {text[:40]!r}")
    if earlier not in (None, int(text)):
        raise DeclarationError(line, f"contig {name} has two lengths, {earlier} and {text}")
    return int(text)
