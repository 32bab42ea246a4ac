"""The slow twin of `calls`: VCF text read in plain Python, as docs/queries.md describes.

A region here is a list of (contig, first, last), 1-based and inclusive; None is everything.
"""

import re
import struct
from dataclasses import dataclass

UNSPECIFIED = ("<NON_REF>", "<*>")
COLUMNS = ["sample", "contig", "pos", "end", "id", "ref", "alt", "qual", "filter", "gt", "phased"]
TYPES_BY_WIDTH = ["Flag", "Integer", "Float", "String"]
IMPLIED_NUMBERS = {
    **dict.fromkeys(["FORMAT/AD", "FORMAT/ADF", "FORMAT/ADR"], "R"),
    **dict.fromkeys(["INFO/AD", "INFO/ADF", "INFO/ADR"], "R"),
    **dict.fromkeys(["FORMAT/PL", "FORMAT/GL", "FORMAT/GP"], "G"),
    **dict.fromkeys(["INFO/AC", "INFO/AF"], "A"),
}


@dataclass
class Field:
    number: str
    type: str


@dataclass
class Call:
    """One record of one sample. `texts` has its fields as written, and None for a flag."""

    sample: str
    contig: str
    pos: int
    end: int
    id: str | None
    ref: str
    alt: list[str]
    qual: float | None
    filter: list[str]
    gt: list[int] | None
    phased: bool
    is_block: bool
    texts: dict[str, str | None]
    file_samples: list[str]
    # Shared by the calls of one line.
    record: object
    # Who calls the `*` of a record that is a block without them; None for any other record.
    star_callers: set[str] | None


def float32(text):
    return struct.unpack("f", struct.pack("f", float(text)))[0]


def items(text, separator):
    return [] if text == "." else text.split(separator)


def read_record(line, samples):
    contig, pos, id_, ref, alt, qual, filter_, info, *rest = line.split("\t")
    pos, alt = int(pos), items(alt, ",")
    info_texts = {}
    for item in items(info, ";"):
        key, equals, text = item.partition("=")
        info_texts[f"INFO/{key}"] = text if equals else None
    has_end = info_texts.get("INFO/END", ".") != "."
    end = int(info_texts["INFO/END"]) if has_end else -1
    is_block = set(alt) <= set(UNSPECIFIED) if alt else (has_end or len(samples) == 1)
    keys, *columns = rest or [".", "."]
    keys = [f"FORMAT/{key}" for key in items(keys, ":")]
    may_be_star_block = alt == ["*"] and rest and (has_end or len(samples) == 1)
    record, star_callers = object(), set() if may_be_star_block else None
    calls = []
    for sample, column in zip(samples, columns, strict=True):
        texts = info_texts | dict(zip(keys, column.split(":"), strict=False))
        gt = texts.get("FORMAT/GT")
        call = Call(
            sample=sample,
            contig=contig,
            pos=pos,
            end=end if end >= pos else pos + len(ref) - 1,
            id=None if id_ == "." else id_,
            ref=ref,
            alt=alt,
            qual=None if qual == "." else float32(qual),
            filter=items(filter_, ";"),
            gt=gt and [-1 if allele == "." else int(allele) for allele in re.split("[/|]", gt)],
            phased=gt is not None and "|" in gt and "/" not in gt,
            is_block=is_block,
            texts=texts,
            file_samples=samples,
            record=record,
            star_callers=star_callers,
        )
        calls.append(call)
        if may_be_star_block and 1 in (call.gt or []):
            star_callers.add(sample)
    yield from calls


class Store:
    """`files` maps a name to VCF text; `contigs` is in column order and `samples` in row order."""

    def __init__(self, files, contigs, samples):
        self.contigs, self.samples = list(contigs), list(samples)
        self.fields, self.records = {}, []
        for name, text in files.items():
            self.read(name, text)
        self.infer_fields()
        self.loaded_for = {}

    def load_only(self, regions):
        """As if each sample had been loaded for its region, and for no more."""
        self.loaded_for = regions
        self.records = [
            c for c in self.records if overlaps(regions.get(c.sample), c.contig, c.pos, c.end)
        ]
        return self

    def is_loaded(self, sample, contig, pos):
        return overlaps(self.loaded_for.get(sample), contig, pos, pos)

    def read(self, name, text):
        for line in text.splitlines():
            if found := re.match(r"##(INFO|FORMAT)=<ID=(\w+),Number=([\w.]+),Type=(\w+)", line):
                self.declare(f"{found[1]}/{found[2]}", found[3], found[4])
            elif line.startswith("#CHROM"):
                samples = line.split("\t")[9:] or [name]
            elif not line.startswith("#"):
                self.records += read_record(line, samples)

    def declare(self, name, number, type_):
        if number == ".":
            number = IMPLIED_NUMBERS.get(name, ".")
        field = self.fields.setdefault(name, Field(number, type_))
        field.type = max(field.type, type_, key=TYPES_BY_WIDTH.index)

    def infer_fields(self):
        for call in self.records:
            for name, text in call.texts.items():
                field = self.fields.setdefault(name, Field("1", "Flag"))
                if text is not None and field.type == "Flag":
                    field.type = "String"
                if field.type in ("Integer", "Float") and field.number == "1" and "," in text:
                    field.number = "."

    def full_name(self, name):
        return next(
            full for full in (name, f"FORMAT/{name}", f"INFO/{name}") if full in self.fields
        )

    def value(self, call, name):
        field = self.fields[name]
        if field.type == "Flag":
            return name in call.texts
        if name == "FORMAT/GT":
            return call.texts.get(name)
        text = call.texts.get(name, ".")
        if text == ".":
            return None
        convert = {"Integer": int, "Float": float32, "String": str}[field.type]
        if field.number == "1":
            return convert(text)
        return [None if item == "." else convert(item) for item in text.split(",")]

    def first_value(self, call, name):
        value = self.value(call, name) if name in self.fields else None
        return value[0] if isinstance(value, list) else value

    def calls(self, region=None, samples=None, fields=None):
        """The rows of the table, as dictionaries."""
        samples = samples or self.samples
        if fields is None:
            fields = [name for name in self.fields if name != "FORMAT/GT"]
        names = [self.full_name(name) for name in fields]
        found = [
            call
            for call in self.records
            if call.sample in samples and overlaps(region, call.contig, call.pos, call.end)
        ]
        found.sort(key=lambda c: (self.contigs.index(c.contig), c.pos, samples.index(c.sample)))
        return [
            {key: getattr(call, key) for key in COLUMNS}
            | {name: self.value(call, name) for name in names}
            for call in found
        ]


def overlaps(region, contig, pos, end):
    return region is None or any(
        contig == name and pos <= last and first <= end for name, first, last in region
    )
