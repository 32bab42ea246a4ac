"""Learns, from one BCF record, the template that reference blocks like it follow."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from genarray.core.batch import block_column
from genarray.core.fields import END, GT
from genarray.formats.bcf import _bcf
from genarray.formats.vcf.block_templates import Template

_INTEGER_SIZES = {_bcf.INT8: 1, _bcf.INT16: 2, _bcf.INT32: 4}
_OTHER_SIZES = {0: 0, _bcf.FLOAT32: 4, _bcf.CHAR: 1}
_QUALS = {b"\x01\x00\x80\x7f": ".", bytes(4): "0"}
# CHROM, POS and the length; the base of REF.
_VARYING = [(_bcf.CHROM_AT, _bcf.QUAL_AT - _bcf.CHROM_AT), (_bcf.REF_AT, 1)]
_MAX_BYTES = 1024


@dataclass(frozen=True)
class BcfTemplate:
    text: Template
    mask: bytes  # zero where blocks may differ
    holes: list[tuple[str, int, int]]  # the column that each fills, its offset and size


class _Record:
    """A cursor over a single-sample record that has no ID and a one-base REF."""

    def __init__(self, data: bytes, names: Mapping[int, str]) -> None:
        self._data, self._names, self.at = data, names, _bcf.REF_AT + 1
        self.varying = list(_VARYING)
        self.offsets: dict[str, tuple[int, int]] = {}

    def read(self) -> tuple[int, int, list[bytes]]:
        """The next value's type, its offset and its items."""
        kind, count = self._data[self.at] & 15, self._data[self.at] >> 4
        self.at += 1
        if count == 15:
            [count] = self.integers()
        size = (_INTEGER_SIZES | _OTHER_SIZES)[kind]
        start, self.at = self.at, self.at + count * size
        if not start <= self.at <= len(self._data) or (count and not size):
            raise ValueError
        return kind, start, [self._data[at : at + size] for at in range(start, self.at, size or 1)]

    def integers(self) -> list[int]:
        kind, _, items = self.read()
        if items and kind not in _INTEGER_SIZES:
            raise ValueError
        return [int.from_bytes(item, "little", signed=True) for item in items]

    def name(self, number: int) -> str:
        name = self._names[number]
        if set(name) & set(";:=\t"):
            raise ValueError
        return name

    def field(self, prefix: str) -> tuple[str, str | None]:
        """Its name, and text of the same form as its value, or None for a flag."""
        [number] = self.integers()
        name = self.name(number)
        kind, start, items = self.read()
        key = f"{prefix}/{name}"
        if key == GT:
            return name, _genotype_text(kind, items)
        self.varying.append((start, self.at - start))
        for element, item in enumerate(items):
            hole = END if key == END else block_column(key, element)
            self.offsets[hole] = start + element * len(item), len(item)
        if not items:
            return name, None
        return name, ",".join("0" * len(items)) if kind in _INTEGER_SIZES else "x"


def learn_bcf_template(
    names: Mapping[int, str], learn: Callable[[bytes], Template | None], data: bytes
) -> BcfTemplate | None:
    """By way of text, so that both formats give a block the same shape."""
    shared, _, info_count, alleles, counts = struct.unpack_from("<I20s2HI", data)
    if len(data) > _MAX_BYTES or counts & 0xFFFFFF != 1:
        return None
    record = _Record(data, names)
    try:
        kind, _, letters = record.read() if alleles == 2 else (_bcf.CHAR, 0, [b"."])
        filters = ";".join(map(record.name, record.integers())) or "."
        info = [record.field("INFO") for _ in range(info_count)]
        shared_end = record.at
        calls = [record.field("FORMAT") for _ in range(counts >> 24)]
        columns = [
            b"".join(letters).decode(),
            _QUALS[data[_bcf.QUAL_AT : _bcf.INFO_COUNT_AT]],
            filters,
            ";".join(name if text is None else f"{name}={text}" for name, text in info) or ".",
            ":".join(name for name, _ in calls) or ".",
            ":".join(text or "x" for _, text in calls) or ".",
        ]
    except (LookupError, ValueError):
        return None  # the general decoder keeps it, or says what is wrong with it
    if (kind, shared_end, record.at) != (_bcf.CHAR, _bcf.CHROM_AT + shared, len(data)):
        return None
    template = learn("\t".join(columns).encode())
    if template is None:
        return None
    mask = bytearray(b"\xff" * len(data))
    for start, size in record.varying:
        mask[start : start + size] = bytes(size)
    holes = [(hole, *record.offsets[hole]) for _, hole in template.steps if hole in record.offsets]
    return BcfTemplate(template, bytes(mask), holes)


def _genotype_text(kind: int, items: list[bytes]) -> str:
    codes = [item[0] for item in items]
    is_phased_in_part = codes and codes[0] & 1 and not all(code & 1 for code in codes)
    if kind != _bcf.INT8 or not codes or max(codes) > 5 or is_phased_in_part:
        raise ValueError
    return "".join("/|"[code & 1] + ".01"[code >> 1] for code in codes)[1:]
