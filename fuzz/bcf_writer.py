"""Encodes a seed as BCF. Unlike htslib, it can be made to choose odd types, counts and keys."""

import re
import struct
from random import Random

from fuzz.case import CONTIGS
from fuzz.mutations import EDGES, near, packed
from fuzz.vcf_seeds import FIELDS, FILTERS

_INT32, _FLOAT, _CHAR = 3, 5, 7
_INTEGER_SIZES = {1: 1, 2: 2, 3: 4, 4: 8}
_NAMES = list(dict.fromkeys([*FILTERS, *(key.split("/")[1] for key in FIELDS)]))
_MISSING_FLOAT = 0x7F800001
_ODD_FLOATS = [0x7F800000, 0xFF800000, 0x7F800001, 0x7F800002, 0x7FA00000, 0xFFFFFFFF, 0x7F7FFFFF]
_ODD_TEXTS = [b"", b".", b";", b":", b"a,b", b"a\tb", b"\n", b"\xc3", b"a\0b", b"<*>", b"x" * 200]


def bcf_header(text: bytes) -> bytes:
    return b"BCF\2\2" + packed(len(text) + 1, 4) + text + b"\0"


def framed(shared: bytes, calls: bytes) -> bytes:
    return packed(len(shared), 4) + packed(len(calls), 4) + shared + calls


class BcfWriter:
    """`oddity` is the chance of each departure from what htslib would write."""

    def __init__(self, rng: Random, oddity: float) -> None:
        self._rng, self._oddity = rng, oddity

    def record(self, line: bytes) -> tuple[bytes, bytes]:
        """Its shared part and its calls."""
        contig, pos, id_, ref, alt, qual, filters, info, *rest = line.decode().split()
        alleles = [ref] if alt == "." else [ref, *alt.split(",")]
        items = [] if info == "." else [item.partition("=") for item in info.split(";")]
        keys, calls = rest[0].split(":") if rest else [], [call.split(":") for call in rest[1:]]
        ends = [int(value) for name, _, value in items if name == "END" and value.isdigit()]
        length = max([len(ref), *(end - int(pos) + 1 for end in ends)])
        numbers = [(CONTIGS.names.index(contig), 4), (int(pos) - 1, 4), (length, 4)]
        numbers += [(self._float(qual), 4), (len(items), 2), (len(alleles), 2)]
        numbers += [(len(calls), 3), (len(keys), 1)]
        shared = [packed(self._number(number), size) for number, size in numbers]
        shared += [self._texts([text]) for text in ["" if id_ == "." else id_, *alleles]]
        passed = [] if filters == "." else filters.split(";")
        shared.append(self._integers([[_NAMES.index(name) for name in passed]]))
        shared += [self._field(f"INFO/{name}", [value]) for name, _, value in items]
        return b"".join(shared), b"".join(
            self._field(f"FORMAT/{key}", [call[at] if at < len(call) else "." for call in calls])
            for at, key in enumerate(keys)
        )

    def _odd(self) -> bool:
        return self._rng.random() < self._oddity

    def _number(self, number: int) -> int:
        return near(self._rng, number) if self._odd() and self._rng.random() < 0.3 else number

    def _field(self, key: str, texts: list[str]) -> bytes:
        name = self._rng.choice(_NAMES) if self._odd() else key.split("/")[1]
        return self._integers([[_NAMES.index(name)]]) + self._values(key, texts)

    def _values(self, key: str, texts: list[str]) -> bytes:
        type_, lists = FIELDS[key][1], [text.split(",") for text in texts]
        if key == "FORMAT/GT":
            return self._integers([_genotype(text) for text in texts])
        if type_ == "Flag":
            return self._integers([[1]]) if self._odd() else b"\0"
        if type_ == "String" or self._odd():
            return self._texts(texts)
        if type_ == "Integer" and not self._odd():
            return self._integers([[None if v == "." else int(v) for v in each] for each in lists])
        rows = [[self._float(text) for text in each] for each in lists]
        return self._typed(_FLOAT, 4, rows, _MISSING_FLOAT + 1)

    def _float(self, text: str) -> int:
        if self._odd():
            return self._rng.choice(_ODD_FLOATS)
        if text == ".":
            return _MISSING_FLOAT
        return int.from_bytes(struct.pack("<f", float(text)), "little")

    def _texts(self, texts: list[str]) -> bytes:
        rows = [[*(self._rng.choice(_ODD_TEXTS) if self._odd() else t.encode())] for t in texts]
        return self._typed(_CHAR, 1, rows, 0)

    def _integers(self, lists: list[list[int | None]]) -> bytes:
        rng = self._rng
        lists = [[rng.choice(EDGES) if self._odd() else n for n in each] for each in lists]
        largest = max((abs(n or 0) for each in lists for n in each), default=0)
        kind = 1 + (largest > 120) + (largest > 32_000) + (largest > 2**31)
        kind = rng.randint(1, 4) if self._odd() else kind
        missing = 1 << 8 * _INTEGER_SIZES[kind] - 1
        rows = [[missing if n is None else n for n in each] for each in lists]
        return self._typed(kind, _INTEGER_SIZES[kind], rows, missing + 1)

    def _typed(self, kind: int, size: int, rows: list[list[int]], padding: int) -> bytes:
        width = max(map(len, rows))
        if self._odd():
            width = self._rng.choice([0, 1, width + 1, 15, 130, 1100 if len(rows) < 4 else 2])
            padding = self._rng.choice([padding, 2])
        count = self._number(width)
        head = bytes([0xF0 | kind, 0x10 | _INT32]) + packed(count, 4)
        if 0 <= count < 15 and not self._odd():
            head = bytes([count << 4 | kind])
        padded = ((row + [padding] * (width - len(row)))[:width] for row in rows)
        return head + b"".join(packed(value, size) for row in padded for value in row)


def _genotype(text: str) -> list[int | None]:
    return [
        ".01".index(allele) * 2 + (separator == "|")
        for separator, allele in re.findall(r"([/|]?)(.)", text)
    ]
