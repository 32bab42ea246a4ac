"""Reads gVCF files and writes VCF lines, for the twins of joint genotyping."""

import gzip
import math
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from oracles.naive import IMPLIED_NUMBERS, items
from oracles.naive_matrix import genotype_order

genotypes = cache(genotype_order)


@dataclass(eq=False)
class Record:
    """One line. Its samples share it."""

    contig: str
    pos: int
    end: int
    ids: list[str]
    ref: str
    alts: list[str]
    qual: float
    info: dict[str, str]


@dataclass
class Call:
    """One sample's column. A slot of `gt` is None for `.`; absent fields are not in `fields`."""

    record: Record | None
    gt: list[int | None]
    phased: bool = False
    fields: dict = field(default_factory=dict)

    @property
    def is_no_call(self):
        return all(slot is None for slot in self.gt)

    @property
    def is_hom_ref(self):
        return all(slot == 0 for slot in self.gt)

    @property
    def is_carrier(self):
        return None not in self.gt and any(self.gt)

    @property
    def depth(self):
        return self.fields.get("MIN_DP", self.fields.get("DP"))

    def uncall(self):
        self.gt = [None] * len(self.gt)


@dataclass
class Cohort:
    """`rows[contig]` has, for each sample, its calls in order. `numbers` are FORMAT's."""

    samples: list[str]
    rows: dict[str, list[list[Call]]]
    numbers: dict[str, str]


def lines_of(path):
    data = Path(path).read_bytes()
    return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode().splitlines()


def read_cohort(paths, samples=None):
    contigs, calls = {}, {}
    numbers = {}
    for path in paths:
        for line in lines_of(path):
            if found := re.match("##contig=<ID=([^,>]+)", line):
                contigs.setdefault(found[1])
            elif found := re.match("##FORMAT=<ID=([^,]+),Number=([^,]+)", line):
                numbers.setdefault(found[1], IMPLIED_NUMBERS.get(f"FORMAT/{found[1]}", found[2]))
            elif line.startswith("#CHROM"):
                names = line.split("\t")[9:]
                calls |= {n: {} for n in names if n not in calls and n in (samples or names)}
            elif line and not line.startswith("#"):
                columns = line.split("\t")
                record = read_record(columns)
                contigs.setdefault(record.contig)
                for name, text in zip(names, columns[9:], strict=True):
                    if name in calls:
                        call = read_call(record, columns[8], text)
                        calls[name].setdefault(record.contig, []).append(call)
    rows = {
        contig: [sorted(own.get(contig, []), key=lambda c: c.record.pos) for own in calls.values()]
        for contig in contigs
        if any(contig in own for own in calls.values())
    }
    return Cohort(list(calls), rows, numbers)


def read_record(columns):
    contig, pos, ids, ref, alts, qual, _, info = columns[:8]
    info = dict(item.partition("=")[::2] for item in items(info, ";"))
    info = {key: text for key, text in info.items() if text != "."}
    end = int(info.get("END", int(pos) + len(ref) - 1))
    alts = ["*" if alt == "<*:DEL>" else alt for alt in items(alts.upper(), ",")]
    qual = -math.inf if qual == "." else float(qual)
    return Record(contig, int(pos), end, items(ids, ";"), ref.upper(), alts, qual, info)


def read_call(record, keys, column):
    """The fields that genotyping computes with are integers; the others are lists of texts."""
    texts = dict(zip(keys.split(":"), column.split(":"), strict=False))
    gt = texts.pop("GT", "./.")
    fields = {}
    for key, text in texts.items():
        values = text.split(",")
        if set(values) == {"."}:
            continue
        if key in ("DP", "MIN_DP", "MED_DP", "GQ"):
            fields[key] = int(text)
        else:
            fields[key] = [*map(int, values)] if key in ("AD", "PL", "SB") else values
    slots = [None if slot == "." else int(slot) for slot in re.split("[/|]", gt)]
    return Call(record, slots, "|" in gt, fields)


def rounded(value):
    """Half up."""
    return math.floor(value) + (value - math.floor(value) >= 0.5)


def text_of(value):
    if isinstance(value, list):
        return ",".join(map(text_of, value))
    return "." if value is None else str(value)


def vcf_line(contig, pos, ids, alleles, qual, filter_, info, calls, keys=None):
    """`keys` are FORMAT's after GT; by default, those that some call has. A flag is True."""
    keys = keys or sorted({key for call in calls for key in call.fields})
    pairs = [key if info[key] is True else f"{key}={text_of(info[key])}" for key in sorted(info)]
    columns = [contig, str(pos), ";".join(ids), alleles[0], ",".join(alleles[1:]), text_of(qual)]
    columns += [filter_, ";".join(pairs), ":".join(["GT", *keys])]
    for call in calls:
        gt = ("|" if call.phased else "/").join(map(text_of, call.gt))
        columns.append(":".join([gt, *(text_of(call.fields.get(key)) for key in keys)]))
    return "\t".join(column or "." for column in columns)
