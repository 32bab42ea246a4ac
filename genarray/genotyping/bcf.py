"""Joint records as BCF, with no text in between."""

import re
from collections.abc import Iterable
from itertools import chain

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_ragged, distinct_texts, lengths_of
from genarray.core.contigs import ContigMap
from genarray.core.errors import GenarrayError
from genarray.core.fields import END_FIELD, GT, GT_FIELD, Field, FieldType
from genarray.core.ragged import MISSING, Array, Ragged, encode, offsets_of
from genarray.formats.bcf._bcf_writer import encode_records
from genarray.formats.vcf.header import BCF_MAGIC
from genarray.genotyping.records import JointRecords
from genarray.scan.conform import as_field

_DECLARATION = re.compile(r"^##(FILTER|INFO|FORMAT|contig)=<ID=([^,>\n]*).*(?=>$)", re.M)
_NO_QUAL = 0x7F800001
_LAST_POS = 2**31 - 1


class BcfWriter:
    def __init__(
        self, header: bytes, fields: Iterable[Field], contigs: ContigMap, samples: int
    ) -> None:
        """`header` is the VCF's, which declares those fields and contigs."""
        self._fields = {field.key: field for field in fields}
        self._contigs, self._samples = contigs, samples
        self._names, contig_numbers = {"PASS": 0}, dict[str, int]()

        def numbered(line: re.Match[str]) -> str:
            """Stated, so that a line which a reader skips shifts no other."""
            numbers = contig_numbers if line[1] == "contig" else self._names
            return f"{line[0]},IDX={numbers.setdefault(line[2], len(numbers))}"

        text = _DECLARATION.sub(numbered, header.decode()).encode() + b"\0"
        self.header = BCF_MAGIC + len(text).to_bytes(4, "little") + text
        self._contig_numbers = np.array([contig_numbers.get(name, -1) for name in contigs.names])

    def encode(self, records: JointRecords) -> list[bytes]:
        if not len(records):
            return []
        try:
            return [encode_records(*self._columns(records), self._samples)]
        except OverflowError as error:
            raise GenarrayError(f"cannot write BCF; write VCF instead: {error}") from None

    def _columns(
        self, records: JointRecords
    ) -> tuple[Array, Ragged, Ragged, Ragged, dict[int, Ragged], dict[int, Ragged]]:
        counts = np.fromiter(map(len, records.alleles), np.int64, len(records))
        texts = Ragged.from_texts(chain.from_iterable(records.alleles))
        alleles = Ragged(offsets_of(counts), np.arange(len(texts)), texts)
        info = {
            self._number(name): _coded(column, self._fields[f"INFO/{name}"])
            for name, column in records.info.items()
            if column.null_count < len(column)
        }
        calls = {
            self._number(name): _as_declared(column, self._fields[f"FORMAT/{name}"])
            for name, column in records.calls.items()
            if len(column.values) or name == GT_FIELD.name
        }
        fixed = self._fixed(records, texts.lengths[alleles.offsets[:-1]])
        return fixed, _texts(records.ids), alleles, self._filters(records.filters), info, calls

    def _fixed(self, records: JointRecords, lengths: Array) -> Array:
        if (ends := records.info.get(END_FIELD.name)) is not None:
            lengths = np.maximum(lengths, ends.fill_null(0).to_numpy() - records.pos + 1)
        contigs = self._contig_numbers[records.contig]
        if contigs.min() < 0:
            name = self._contigs.names[records.contig[contigs.argmin()]]
            raise OverflowError(f"a header cannot declare the contig {name}")
        if (last := (records.pos + lengths - 1).max()) > _LAST_POS:
            raise OverflowError(f"position {last} needs more than 32 bits")
        quals = _codes(records.qual, FieldType.FLOAT).view(np.int32)
        quals = np.where(quals == MISSING, _NO_QUAL, quals)
        return np.column_stack([contigs, records.pos - 1, lengths, quals]).astype(np.int32)

    def _filters(self, filters: pa.Array) -> Ragged:
        texts, places = distinct_texts(_texts(filters))
        lists = [[self._number(name) for name in text.split(";") if name] for text in texts]
        numbers = np.array([*chain.from_iterable(lists)], np.int32)
        return Ragged.from_lengths(np.array([*map(len, lists)]), numbers).take(places)

    def _number(self, name: str) -> int:
        if name not in self._names:
            raise OverflowError(f"a header cannot declare {name}")
        return self._names[name]


def _as_declared(column: Ragged, field: Field) -> Ragged:
    return column if field.key == GT else as_field(column, field)


def _texts(column: pa.Array) -> Ragged:
    return as_ragged(column.fill_null(""))


def _coded(column: pa.Array, field: Field) -> Ragged:
    """Of an INFO field, which is a flag or has numbers."""
    if field.type is FieldType.FLAG:
        is_set = column.fill_null(False).to_numpy(zero_copy_only=False)
        return Ragged.from_lengths(is_set, is_set[is_set])
    if pa.types.is_list(column.type):
        return Ragged.from_lengths(lengths_of(column), _codes(column.flatten(), field.type))
    is_given = column.is_valid().to_numpy(zero_copy_only=False)
    return Ragged.from_lengths(is_given, _codes(column, field.type)[is_given])


def _codes(items: pa.Array, kind: FieldType) -> Array:
    numbers = (items.fill_null(0) if items.null_count else items).to_numpy()
    if kind.is_integer:
        codes = encode(numbers.astype(np.int64))
    else:
        with np.errstate(over="ignore"):
            codes = np.where(np.isnan(numbers), np.nan, numbers).astype(np.float32).view(np.int32)
    if items.null_count:
        codes[items.is_null().to_numpy(zero_copy_only=False)] = MISSING
    return np.asarray(codes if kind.is_integer else codes.view(np.float32))
