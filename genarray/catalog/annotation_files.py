"""The columns that a VCF or a TSV of annotations offers, and their values for each ALT."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.listing import ITEM_TYPES
from genarray.catalog.normalise import Split
from genarray.core.arrow import as_lists, compute, concatenated, lengths_of
from genarray.core.errors import InputError, abridged, nearest_hint
from genarray.core.fields import Field, FieldType
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import expand, offsets_of
from genarray.formats.files import input_file
from genarray.formats.list_files import (
    ALT_NAME,
    CONTIG_NAME,
    POS_NAME,
    REF_NAME,
    START_NAME,
    column_named,
)
from genarray.formats.tabix_table import IndexedTable
from genarray.formats.vcf.declarations import DeclarationError, read_declarations
from genarray.runtime.tuning import MIB
from genarray.sites.svlen import parse_svlens

ID_RANGE = "##genarray_ids="
"""In a sites VCF's header, which annotators pass on: its first id and the one after its last."""

_CHUNK_BYTES = 4 * MIB
_ID, _REF, _ALT, _FILTER, _INFO = 2, 3, 4, 6, 7
_FIXED = {"ID": _ID, "FILTER": _FILTER}
_ABSENT = ["", "."]
_ABSENT_NUMBERS = [*_ABSENT, "-", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n"]
_TYPES = {"string": FieldType.STRING, "float": FieldType.FLOAT, "integer": FieldType.INTEGER64}
# As VEP, SnpEff and bcftools csq describe the parts of a consequence.
_PARTS = re.compile(r"(?:Format|annotations): *'?([^']*\|[^']*)")


class Lines(NamedTuple):
    pos: Int64s
    split: Split
    lengths: Int64s  # of the records, as a symbolic allele's END gives them
    cells: dict[int, pa.Array]


class AnnotationFile:
    def __init__(self, path: str) -> None:
        if not (file := input_file(path)).is_bgzf:
            raise InputError(
                f"{path}: it must be sorted, bgzipped and indexed with tabix; for intervals "
                "instead of alleles, name a BED .bed, or give a table the heading chrom, start, end"
            )
        self.table = table = IndexedTable(file, has_quotes=True)
        self._path, self._declared = path, dict[str, Field]()
        self._parts: dict[str, list[str]] = {}  # of each field of consequences
        if table.is_vcf:
            self._alleles = _REF, _ALT
            self._read_declarations()
            parts = (f"{key}.{part}" for key, names in self._parts.items() for part in names)
            self.names = [*_FIXED, *self._declared, *parts]
        else:
            # R gives the column of row names no heading.
            lacks_first = column_named(table.names, CONTIG_NAME) == table.layout.contig - 1
            lacks_first &= column_named(table.names, POS_NAME, START_NAME) == table.layout.begin - 1
            self.names = [""] * lacks_first + table.names
            self._alleles = self._column_named("ref", REF_NAME), self._column_named("alt", ALT_NAME)
        marks = (re.fullmatch(rf"{ID_RANGE}(\d+),(\d+)", line) for line in table.header)
        self.id_ranges = [(int(mark[1]), int(mark[2])) for mark in marks if mark]

    def columns(self, asked: Sequence[str]) -> list[Field]:
        """Each is a name, perhaps with `:String`, `:Float` or `:Integer`."""
        fields = []
        for text in asked:
            name, stated = (text, None) if text in self.names else name_and_type(text)
            name = self._known_name(name.removeprefix("INFO/") if self.table.is_vcf else name)
            kind, number = self._shape(name, stated)
            fields.append(Field(column_key(name), kind, number, name))
        if len({field.key for field in fields}) < len(fields):
            raise InputError(f"{self._path}: a column is asked for twice in {abridged(asked)}")
        return fields

    def lines(self, contig: str, ranges: Intervals, fields: Sequence[Field]) -> Iterator[Lines]:
        """Those that start in the 1-based ranges."""
        if self.table.is_vcf:
            columns = [*self._alleles, _ID, _FILTER, _INFO]
        else:
            columns = [*self._alleles, *(self.names.index(field.description) for field in fields)]
        shift = int(self.table.layout.is_zero_based)
        ranges = Intervals(ranges.starts - shift, ranges.stops - shift)
        for begin, cells in self.table.rows(contig, ranges, columns, _CHUNK_BYTES):
            kept = ranges.overlap(begin, begin + 1)
            found = {
                n: each.filter(kept).fill_null("") for n, each in zip(columns, cells, strict=True)
            }
            pos, (ref, alt) = begin[kept] + shift, (found[n] for n in self._alleles)
            lengths, svlens, alleles = np.ones_like(pos), None, concatenated(ref, ",", alt)
            if self.table.is_vcf and pc.any(pc.match_substring(alt, "<")).as_py():
                ends = _numbers(self._path, "END", _info_value(found[_INFO], "END"), pa.int64())
                lengths = ends.fill_null(0).to_numpy() - pos + 1
                svlens = parse_svlens(alleles, _info_value(found[_INFO], "SVLEN"), lengths)
            yield Lines(pos, Split.of(alleles, svlens), lengths, found)

    def values(self, lines: Lines, rows: Int64s, field: Field) -> pa.Array:
        """For those rows of the lines' split."""
        name, record, allele = field.description, lines.split.record[rows], lines.split.allele[rows]
        if not self.table.is_vcf:
            return self._typed(field, lines.cells[self.names.index(name)].take(record))
        if name in _FIXED:
            return self._typed(field, lines.cells[_FIXED[name]].take(record))
        info = lines.cells[_INFO].take(record)
        if field.type is FieldType.FLAG:
            return pc.match_substring_regex(info, rf"(^|;){re.escape(name)}([;=]|$)")
        key = name if name in self._declared else self._owner_of(name)
        text, number = _info_value(info, key), self._declared[key].number
        if number == "1" and key not in self._parts:
            return self._typed(field, text)
        lists = pc.split_pattern(text, ",")
        counts = lengths_of(lists)
        items, owner = lists.flatten(), expand(counts)[0]
        if key in self._parts:
            is_own = _are_of_allele(items, self._parts[key], lines.split, rows[owner])
            items, owner = items.filter(is_own), owner[is_own]
            if name != key:
                items = _part(items, self._parts[key].index(name.removeprefix(f"{key}.")))
                items, owner = _distinct_terms(items, owner)
            return as_lists(self._typed(field, items), np.bincount(owner, minlength=len(rows)))
        if number in ("A", "R"):
            place = allele - (number == "A")
            places = pa.array(offsets_of(counts)[:-1] + place, mask=place >= counts)
            return self._typed(field, items.take(places))
        return as_lists(self._typed(field, items), counts)

    def _read_declarations(self) -> None:
        lines = [line for line in self.table.header if line.startswith("##INFO")]
        try:
            fields = read_declarations("\n".join(lines).encode()).fields
        except DeclarationError as error:
            raise InputError(f"{self._path}: {error.args[1]}") from None
        self._declared = {field.name: field for field in fields}
        for field in fields:
            if (match := _PARTS.search(field.description)) and field.type is FieldType.STRING:
                self._parts[field.name] = [part.strip() for part in match[1].split("|")]

    def _owner_of(self, name: str) -> str:
        return next(key for key in self._parts if name.startswith(f"{key}."))

    def _known_name(self, name: str) -> str:
        alike = [each for each in self.names if each.lower() == name.lower().replace("/", ".")]
        if name in self.names or len(alike) == 1:
            return name if name in self.names else alike[0]
        hint = nearest_hint(name, self.names) or f"; it has {abridged(self.names, 30)}"
        raise InputError(f"{self._path} has no column {name!r}{hint}")

    def _column_named(self, name: str, spellings: re.Pattern[str]) -> int:
        if (number := column_named(self.names, spellings)) is not None:
            return number
        raise InputError(
            f"{self._path}: its heading must name a column {name!r}, but has "
            f"{abridged(self.names) or 'no names'}"
        )

    def _shape(self, name: str, stated: FieldType | None) -> tuple[FieldType, str]:
        if not self.table.is_vcf:
            return stated or self._type_of_first_rows(name), "1"
        if name in _FIXED:
            return FieldType.STRING, "1"
        if name in self._parts or name not in self._declared:
            return stated or FieldType.STRING, "."
        field = self._declared[name]
        if field.type is FieldType.FLAG:
            return field.type, "0"
        kind = FieldType.INTEGER64 if field.type.is_integer else field.type
        return stated or kind, "1" if field.number in ("1", "A", "R") else "."

    def _type_of_first_rows(self, name: str) -> FieldType:
        column, everywhere = [self.names.index(name)], Intervals.of([(0, 2**40)])
        contigs = self.table.contigs
        rows = (r for each in contigs for r in self.table.rows(each, everywhere, column, MIB))
        for _, [cells] in rows:
            try:
                numbers = _numbers(self._path, name, cells, pa.float64())
            except InputError:
                break
            if numbers.null_count < len(numbers):
                return FieldType.FLOAT
        return FieldType.STRING

    def _typed(self, field: Field, texts: pa.Array) -> pa.Array:
        return typed(self._path, field, texts)


def name_and_type(text: str) -> tuple[str, FieldType | None]:
    name, _, stated = text.rpartition(":")
    return (name, _TYPES[stated.lower()]) if stated.lower() in _TYPES else (text, None)


def column_key(name: str) -> str:
    return re.sub(r"[^\w.]", "_", name)


def typed(path: str, field: Field, texts: pa.Array) -> pa.Array:
    if field.type is FieldType.STRING:
        return _without(texts, _ABSENT)
    return _numbers(path, field.description, texts, ITEM_TYPES[field.type])


def _numbers(path: str, name: str, texts: pa.Array, kind: pa.DataType) -> pa.Array:
    try:
        texts = _without(pc.ascii_lower(pc.ascii_trim_whitespace(texts)), _ABSENT_NUMBERS)
        if pa.types.is_integer(kind):  # pandas writes them as floats once one is missing
            texts = pc.replace_substring_regex(texts, r"\.0+$", "")
        return texts.cast(kind)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path}: {name} is not all numbers ({error}); ask for it as {name}:String"
        ) from None


def _without(texts: pa.Array, absent: list[str]) -> pa.Array:
    return compute("if_else", pc.is_in(texts, pa.array(absent, pa.string())), None, texts)


def _info_value(info: pa.Array, key: str) -> pa.Array:
    found = pc.extract_regex(info, rf"(?:^|;){re.escape(key)}=(?P<value>[^;]*)")
    return _without(pc.struct_field(found, "value"), _ABSENT)


def _part(consequences: pa.Array, place: int) -> pa.Array:
    parts = pc.list_slice(pc.split_pattern(consequences, "|"), place, place + 1)
    return compute("binary_join", parts, "")


def _are_of_allele(items: pa.Array, parts: list[str], split: Split, rows: Int64s) -> np.ndarray:
    """Whether each consequence is that of the row's ALT."""
    if "ALLELE_NUM" in parts:
        numbers = pa.array(split.allele[rows]).cast(pa.string())
        return np.asarray(pc.equal(_part(items, parts.index("ALLELE_NUM")), numbers))
    is_alone = np.bincount(split.record)[split.record[rows]] == 1
    if "Allele" not in parts:
        return np.ones(len(rows), bool)
    # VEP drops the first base if all the alleles share it and some differ in length.
    is_bases = np.asarray(pc.ascii_is_alpha(split.alt))
    heads = (pc.utf8_slice_codeunits(each, 0, 1) for each in (split.ref, split.alt))
    differs = np.bincount(split.record, np.asarray(pc.not_equal(*heads)) & is_bases)
    resized = np.asarray(pc.not_equal(pc.binary_length(split.ref), pc.binary_length(split.alt)))
    is_cut = ((differs == 0) & (np.bincount(split.record, resized) > 0))[split.record] & is_bases
    tails = pc.utf8_slice_codeunits(split.alt, 1)
    tails = compute("if_else", compute("equal", tails, ""), "-", tails)
    written = split.alt if "Annotation_Impact" in parts else pc.if_else(is_cut, tails, split.alt)
    named = pc.ascii_upper(_part(items, parts.index("Allele")))
    return np.asarray(is_alone | np.asarray(pc.equal(named, written.take(rows))))


def _distinct_terms(items: pa.Array, owner: Int64s) -> tuple[pa.Array, Int64s]:
    """A part may list several terms, and many transcripts have the same."""
    terms = pc.split_pattern(items, "&")
    owner = owner[pc.list_parent_indices(terms).to_numpy()]
    pairs = pa.table({"owner": owner, "term": _without(terms.flatten(), _ABSENT)}).drop_null()
    pairs = pairs.group_by(pairs.column_names, use_threads=False).aggregate([]).sort_by("owner")
    return pairs["term"].combine_chunks(), pairs["owner"].to_numpy()
