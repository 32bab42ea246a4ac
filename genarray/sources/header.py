"""A VCF's header."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath

from genarray.model.contigs import UNKNOWN_LENGTH
from genarray.model.errors import InputError
from genarray.model.fields import END, GT, Field, FieldType, merge_fields
from genarray.sources.files import InputFile, check_line_length

_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
_STRUCTURED = re.compile(r"##(INFO|FORMAT|FILTER|ALT|contig)=<(.*)>\s*")
_PAIR = re.compile(r'(?:^|,)\s*(\w+)=(?:"((?:[^"\\]|\\.)*+)"|([^,]*))')
_TYPES = {"integer": FieldType.INTEGER, "float": FieldType.FLOAT, "flag": FieldType.FLAG}
# Callers older than Number=R and G declare these as `.`, though they follow the alleles.
_RESERVED_NUMBERS = {
    **dict.fromkeys(["FORMAT/AD", "FORMAT/ADF", "FORMAT/ADR"], "R"),
    **dict.fromkeys(["FORMAT/PL", "FORMAT/GL", "FORMAT/GP"], "G"),
    **dict.fromkeys(["INFO/AC", "INFO/AF"], "A"),
}
_FIXED_TYPES = {GT: FieldType.STRING, END: FieldType.INTEGER}


@dataclass(frozen=True)
class Header:
    samples: tuple[str, ...]
    callset_names: tuple[str, ...]  # the samples, or for a file without any, the file's name
    fields: tuple[Field, ...]
    contigs: dict[str, int | None]  # lengths, where stated
    labels: dict[str, str]  # descriptions, by `FILTER/<id>` and `ALT/<id>`
    line_count: int
    byte_count: int


def read_header(file: InputFile) -> Header:
    file.check_whole()
    fields: list[Field] = []
    contigs: dict[str, int | None] = {}
    labels: dict[str, str] = {}
    byte_count = 0
    for number, raw in enumerate(_lines(file), 1):
        byte_count += len(raw) + 1
        line = raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r")
        where = f"{file.path}:{number}"
        if line.startswith(b"##"):
            match _declaration(line):
                case Field() as field:
                    fields.append(field)
                case ("contig", name, length):
                    contigs[name] = _contig_length(where, name, length, contigs.get(name))
                case (kind, name, description):
                    labels[f"{kind}/{name}"] = description
        elif line[:6].upper() == b"#CHROM":
            samples = _samples(where, line)
            name = re.sub(r"(\.g)?(\.g?vcf)?(\.b?gz)?$", "", PurePath(file.path).name, flags=re.I)
            declared = tuple(merge_fields(fields).values())
            return Header(
                samples, samples or (name,), declared, contigs, labels, number, byte_count
            )
        elif line.startswith(b"BCF\x02"):
            raise InputError(
                f"{file.path}: BCF is not supported; convert it with bcftools view -Oz"
            )
        elif line.strip():
            raise InputError(f"{where}: not a VCF: expected ## or #CHROM, found {line[:40]!r}")
    raise InputError(f"{file.path}: not a VCF: it has no #CHROM line")


def _lines(file: InputFile) -> Iterator[bytes]:
    pending = bytearray()
    for piece in file.pieces():
        first, *others = piece.text.split(b"\n")
        pending += first
        for other in others:
            yield bytes(pending)
            pending = bytearray(other)
        check_line_length(file, len(pending))
    yield bytes(pending)


# The files of a cohort repeat the same few thousand lines.
@lru_cache(maxsize=2**16)
def _declaration(line: bytes) -> Field | tuple[str, str, str] | None:
    match = _STRUCTURED.fullmatch(line.decode(errors="replace"))
    if not match:
        return None
    kind = match[1]
    pairs = {
        key.lower(): re.sub(r'\\(["\\])', r"\1", quoted) or bare.strip()
        for key, quoted, bare in _PAIR.findall(match[2])
    }
    if not (name := pairs.get("id")):
        return None
    description = pairs.get("description", "")
    if kind == "contig":
        return kind, name, pairs.get("length", "")
    if kind in ("FILTER", "ALT"):
        return kind, name, description
    key = f"{kind}/{name}"
    if key in _FIXED_TYPES:
        return Field(key, _FIXED_TYPES[key], "1", description)
    field_type = _TYPES.get(pairs.get("type", "").lower(), FieldType.STRING)
    if field_type is FieldType.FLAG:
        if kind == "INFO":
            return Field(key, field_type, "0", description)
        return Field(key, FieldType.STRING, "1", description)
    number = pairs.get("number", "").upper()
    if not re.fullmatch(r"[ARG]|[1-9][0-9]{0,8}", number):
        number = _RESERVED_NUMBERS.get(key, ".")
    return Field(key, field_type, number, description)


def _contig_length(where: str, name: str, text: str, earlier: int | None) -> int | None:
    if text in ("", ".", "0"):
        return earlier
    if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) >= UNKNOWN_LENGTH:
        raise InputError(f"{where}: contig {name} has the length {text!r}")
    if earlier not in (None, int(text)):
        raise InputError(f"{where}: contig {name} has two lengths, {earlier} and {text}")
    return int(text)


def _samples(where: str, line: bytes) -> tuple[str, ...]:
    try:
        columns = line.decode().rstrip("\t").split("\t")
    except UnicodeDecodeError:
        raise InputError(f"{where}: the sample names are not UTF-8 text") from None
    fixed = [column.strip().upper() for column in columns[:9]]
    if fixed not in (_COLUMNS, _COLUMNS[:8]):
        raise InputError(f"{where}: expected the tab-separated columns {' '.join(_COLUMNS)}")
    for name, count in Counter(columns[9:]).items():
        if count > 1 or not name:
            problem = f"the sample {name} appears twice" if name else "a sample has no name"
            raise InputError(f"{where}: {problem}")
    return tuple(columns[9:])
