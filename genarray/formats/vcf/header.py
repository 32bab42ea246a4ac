"""The header of a VCF or a BCF."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import PurePath
from typing import NamedTuple

from genarray.core.errors import InputError
from genarray.core.fields import LEN, SVLEN, Field, merge_fields
from genarray.core.names import NameFinder
from genarray.formats.files import MAX_LINE_BYTES, InputFile
from genarray.formats.vcf.declarations import DeclarationError, Declarations, read_declarations

MAX_HEADER_BYTES = MAX_LINE_BYTES
OLDEST_VERSION = "4.2"
"""That an output states: the first with Number=R and the allele `*`."""

COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
# Of a line that is neither blank nor `##`.
_OTHER_LINE = re.compile(rb"\n(?!##)[ \t\r]*+[^\n]")
_VERSION = re.compile(rb"\s*##fileformat=VCFv([0-9]\.[0-9])")
_REFERENCE = re.compile(rb"\n##reference=([^\r\n]{1,1000})\r?\n")
_CALLER = re.compile(rb"\n##source=([^\r\n]*)")
_SUFFIX = re.compile(r"(\.g)?(\.g?vcf|\.bcf)?(\.b?gz)?$", re.I)
_LISTED_FILE = re.compile(rb"\.(g?vcf|bcf)(\.b?gz)?(\s|$)", re.I)
_INDEX_MAGIC = b"TBI\1", b"CSI\1"
BCF_MAGIC = b"BCF\2\2"
_MAX_BCF_NAMES = 2**20


class Dictionaries(NamedTuple):
    """What the numbers in a BCF's records stand for."""

    contigs: dict[int, str]
    names: dict[int, str]


@dataclass(frozen=True)
class Header:
    samples: tuple[str, ...]
    callset_names: tuple[str, ...]  # the samples, or for a source without any, its own name
    fields: tuple[Field, ...]
    contigs: dict[str, int | None]  # lengths, where stated; equal lines give the same object
    labels: dict[str, str]  # descriptions, by `FILTER/<id>` and `ALT/<id>`
    length_keys: tuple[str, ...] = ()  # the fields besides END that say how long a record is
    line_count: int = 0
    byte_count: int = 0
    bcf: Dictionaries | None = None
    text: bytes = b""
    caller: str = ""
    md5s: dict[str, str] = field(default_factory=dict)  # of the contigs' bases, where stated
    contig_details: dict[str, str] = field(default_factory=dict)  # their other attributes
    version: str = OLDEST_VERSION
    reference: str = ""

    def slim(self) -> "Header":
        """Only what reading the records needs, since thousands may be held."""
        return replace(self, contigs={}, fields=(), labels={}, text=b"", md5s={}, contig_details={})


def read_header(file: InputFile) -> Header:
    file.check_whole()
    name = _SUFFIX.sub("", PurePath(file.path).name) or PurePath(file.path).name
    texts, start = (piece.text for piece in file.pieces()), bytearray()
    _read_up_to(start, texts, len(BCF_MAGIC) + 4)
    if start.startswith(b"BCF"):
        return _read_bcf(file.path, name, start, texts)
    return parse_header(file.path, name, chain([start], texts))


def parse_header(
    origin: str, name: str, texts: Iterable[bytes | bytearray], is_bcf: bool = False
) -> Header:
    """Read as much of the text as the header takes."""
    meta, columns, byte_count = _split_off(origin, texts)
    line_count = meta.count(b"\n") + 1
    where = f"{origin}:{line_count}"
    if not meta and columns.startswith(_INDEX_MAGIC):
        raise InputError(f"{origin} is an index; give only the VCF or BCF, and its index is found")
    if columns[:6].upper() != b"#CHROM":
        found, hint = columns[:40].decode(errors="replace"), "" if meta else _list_hint(columns)
        raise InputError(f"{where}: not a VCF: expected ## or #CHROM, found {found!r}{hint}")
    samples = parse_samples(where, columns)
    before, contigs, after = parts = list(_declarations(origin, meta))
    fields = merge_fields(field for part in parts for field in part.fields)
    named = _REFERENCE.search(meta)
    reference = named[1].decode(errors="replace") if named else ""
    if reference and NameFinder(samples).found_in(reference):  # outputs will repeat it
        reference = ""
    # Before VCF 4.4, END alone gives the length of a structural variant.
    keys = (LEN, SVLEN) if version_of(meta) >= "4.4" else (LEN,)
    bcf = None
    if is_bcf:
        ids = [("PASS", ""), *before.other_ids, *contigs.other_ids, *after.other_ids]
        bcf = Dictionaries(_contig_numbers(contigs), _numbers(ids))
        if max(bcf.names) >= _MAX_BCF_NAMES:
            raise InputError(f"{origin}: the header has an IDX above {_MAX_BCF_NAMES - 1:,}")
        # A BCF's records take their names from here, and a tab parts columns and samples.
        for declared, _ in chain(ids, contigs.contig_ids):
            if "\t" in declared:
                raise InputError(f"{origin}: the header's ID {declared[:60]!r} holds a tab")
    return Header(
        samples,
        samples or (name,),
        tuple(fields.values()),
        contigs.contigs,
        before.labels | contigs.labels | after.labels,
        tuple(key for key in keys if key in fields and not fields[key].type.is_text),
        line_count,
        byte_count,
        bcf,
        meta + columns + b"\n",
        b"; ".join(_CALLER.findall(meta))[:200].decode(errors="replace"),
        contigs.md5s,
        contigs.contig_details,
        version_of(meta),
        reference,
    )


def version_of(text: bytes) -> str:
    """Of a header, or the oldest that is written. Such versions compare as text."""
    return max(found[1].decode() if (found := _VERSION.match(text)) else "", OLDEST_VERSION)


def parse_samples(where: str, line: bytes) -> tuple[str, ...]:
    """Read the #CHROM line."""
    try:
        columns = line.decode().rstrip("\t\r\n").split("\t")
    except UnicodeDecodeError:
        raise InputError(f"{where}: the sample names are not UTF-8 text") from None
    fixed = [column.strip().upper() for column in columns[:9]]
    if fixed not in (COLUMNS, COLUMNS[:8]):
        raise InputError(f"{where}: expected the tab-separated columns {' '.join(COLUMNS)}")
    for name, count in Counter(columns[9:]).items():
        if count > 1 or not name:
            problem = f"the sample {name} appears twice" if name else "a sample has no name"
            raise InputError(f"{where}: {problem}")
    return tuple(columns[9:])


def _list_hint(line: bytes) -> str:
    """For a list of files that was given as if it were one of them."""
    if not _LISTED_FILE.search(line):
        return ""
    if b"\t" in line.strip():
        return "; give a sample map with --sample-name-map"
    return "; give a list of files with --file-list"


def _split_off(origin: str, texts: Iterable[bytes | bytearray]) -> tuple[bytes, bytes, int]:
    """The `##` lines, the line after them, and the bytes that both take in the source."""
    text, searched, mark = bytearray(b"\n"), 0, 0
    for more in chain(texts, [b"\n"]):
        text += more
        if searched == 0 and text.startswith(codecs.BOM_UTF8, 1):
            mark += len(codecs.BOM_UTF8)
            del text[1 : 1 + len(codecs.BOM_UTF8)]
        if (newline := text.rfind(b"\n", -len(more))) > searched and more:
            if found := _OTHER_LINE.search(text, searched, newline):
                start = found.start() + 1
                stop = text.index(b"\n", start)
                return bytes(text[1:start]), bytes(text[start:stop]), stop + mark
            searched = newline
        if len(text) > MAX_HEADER_BYTES:
            raise InputError(f"{origin}: the header is longer than {MAX_HEADER_BYTES >> 20} MiB")
    hint = "; its lines must end with LF or CRLF, not CR alone" if b"\r#" in text else ""
    raise InputError(f"{origin}: not a VCF: it has no #CHROM line{hint}")


def contig_block(text: bytes) -> tuple[int, int]:
    """Where the first `##contig` line starts, and the last one ends."""
    first = 0 if text.startswith(b"##contig=") else text.find(b"\n##contig=") + 1
    return first, text.find(b"\n", text.rfind(b"\n##contig=") + 1) + 1


def _declarations(origin: str, meta: bytes) -> Iterator[Declarations]:
    """In three parts, so that the contigs are known again whatever a file has around them."""
    for start, end in pairwise([0, *contig_block(meta), len(meta)]):
        try:
            yield read_declarations(meta[start:end])
        except DeclarationError as error:
            line = meta.count(b"\n", 0, start) + error.args[0] + 1
            raise InputError(f"{origin}:{line}: {error.args[1]}") from None


def _read_up_to(data: bytearray, texts: Iterator[bytes | bytearray], size: int) -> None:
    while len(data) < size and (text := next(texts, None)) is not None:
        data += text


def _read_bcf(path: str, name: str, data: bytearray, texts: Iterator[bytes | bytearray]) -> Header:
    if not data.startswith(BCF_MAGIC):
        raise InputError(f"{path}: only BCF 2.2 can be read; have its writer make a VCF")
    start = len(BCF_MAGIC) + 4
    stop = start + int.from_bytes(data[len(BCF_MAGIC) : start], "little")
    if stop > MAX_HEADER_BYTES:
        raise InputError(f"{path}: the header is longer than {MAX_HEADER_BYTES >> 20} MiB")
    _read_up_to(data, texts, stop)
    if len(data) < stop:
        raise InputError(f"{path}: the file is cut off in its header")
    header = parse_header(path, name, [data[start:stop].rstrip(b"\0")], is_bcf=True)
    return replace(header, byte_count=stop)


@lru_cache(maxsize=4)
def _contig_numbers(declarations: Declarations) -> dict[int, str]:
    return _numbers(declarations.contig_ids)


def _numbers(ids: Iterable[tuple[str, str]]) -> dict[int, str]:
    """A name without an IDX takes the next number, unless it has one already."""
    numbers: dict[str, int] = {}
    following = 0
    for name, idx in ids:
        if idx.isdecimal() and len(idx) < 10:
            numbers[name] = int(idx)
        following = max(following, numbers.setdefault(name, following) + 1)
    return {number: name for name, number in numbers.items()}
