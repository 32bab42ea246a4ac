"""Gives a field's values by site and sample, in the order of each site's alleles."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from genarray.core.errors import QueryError
from genarray.core.field_numbers import ALT_DEPTH
from genarray.core.fields import GT, LAA, LOCAL_NUMBERS, Field, FieldType, is_per_call
from genarray.core.genotypes import code_of, separator_of
from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import PADDING, Array, Ragged, narrowest_type, offsets_of
from genarray.runtime.budget import MIN_MEMORY, node_memory
from genarray.scan.conform import as_field
from genarray.sites._remap import Filler, Mode
from genarray.sites._resolve import STAR_ALLELE
from genarray.sites.ref_depths import with_ref_depths
from genarray.sites.resolve import SiteBatch

LAA_FIELD = Field(
    LAA, FieldType.INTEGER, ".", "The ALT alleles that this sample's L fields are for"
)
_MODES = {"A": Mode.PER_ALT, "R": Mode.PER_ALLELE, "G": Mode.PER_GENOTYPE}
_NO_LIMIT = 2**62

Columns = tuple[Ragged, Ragged]
"""The records' and the blocks'."""


@dataclass(frozen=True)
class Source:
    """A stored field, and what becomes of its values."""

    columns: Columns
    mode: Mode
    per_call: bool = True
    modes: Array | None = None  # by callset, where the sources' Numbers differ
    is_local: bool = False  # its values follow the call's LAA
    localises: bool = False  # the result is to follow LAA
    borrows: bool = True  # an allele that the record lacks takes the values of its <NON_REF>
    value_bytes: int = 4  # that each value will take in the end
    max_genotypes: int = _NO_LIMIT  # a call that would have more values has none


class Remapper:
    """In what it gives, each site's cell is one band of all the samples, coded as in Records."""

    def __init__(self, batch: SiteBatch, refs: Array | None = None, by_site: bool = False) -> None:
        """`refs` are some of the batch's. `by_site` takes them for one sample, with no blocks."""
        self._batch, sample_of, block_of = batch, batch.step.scan.sample_of, batch.block_of
        self.samples, refs = batch.sample_count, batch.refs if refs is None else refs
        if by_site:
            self.samples, sample_of, block_of = 1, np.zeros_like(sample_of), block_of[:0]
            refs = refs.copy()
            refs["count"] = 1
        self._refs, self._declared = refs, batch.step.scan.snapshot.declared
        self._known = self._declared.fields
        self._has_laa = LAA in batch.step.scan.fields and self._known[LAA].type.is_integer
        self._gt = batch.step.genotypes, batch.blocks.columns[GT]
        none = Ragged.empty(len(batch.records), np.int8), Ragged.empty(1, np.int8)
        self._laa = self.stored(LAA) if self._has_laa else none
        self._filler = Filler(batch, refs, sample_of, self.samples, block_of, self._gt, self._laa)

    def stored(self, key: str) -> Columns:
        if self._declared.lacks_ref(key):
            return with_ref_depths(self._batch, key)
        return self._batch.records.columns[key], self._batch.blocks.columns[key]

    def genotypes(self, wanted: Array | None = None) -> Ragged:
        sites, patches = self._batch.sites, self._batch.patches
        dtype = narrowest_type(PADDING, 4 * int(sites["allele_count"].max(initial=0)) + 3)
        if wanted is None and dtype == np.int8 and (packed := self._packed_genotypes()):
            return packed
        column = self.fill(GT, [(Source(self._gt, Mode.GENOTYPES), wanted)], dtype)
        if len(patches):
            site, allele = patches["site"], patches["allele"]
            at = column.offsets[site] + patches["element"] * self.samples + patches["sample"]
            allele = np.where(allele == STAR_ALLELE, sites["star"][site], allele)
            column.values[at] = code_of(allele, separator_of(column.values[at]))
        return column

    def _packed_genotypes(self) -> Ragged | None:
        """Those of joint files, if no site needs more than its records' bands as they are."""
        stored, refs, count = self._gt[0], self._refs, len(self._batch)
        if not (isinstance(stored, PackedGenotypes) and stored.is_packed and len(refs)):
            return None
        is_even = (np.bincount(refs["site"], minlength=count) * count == len(refs)).all()
        if len(self._batch.patches) or not (is_even and self._filler.has_whole_bands(stored.bands)):
            return None
        return stored.side_by_side(refs["cell"].astype(np.int64).reshape(count, -1))

    def source(self, field: Field, number: str | None = None) -> Source:
        columns = self.stored(field.key)
        if self._has_laa and field.key == LAA:
            return Source(columns, Mode.LOCAL_ALLELES)
        if self._has_laa and (local := local_number(field, self._known)):
            return Source(columns, _MODES[local], is_local=True)
        if number != "1" and self._declared.is_disputed(field.key):
            return self._by_own_numbers(field.key, columns)
        mode = _MODES.get(number or field.number, Mode.COPY)
        return Source(columns, mode, is_per_call(field.key))

    def _by_own_numbers(self, key: str, columns: Columns) -> Source:
        numbers = self._batch.step.scan.numbers(key)
        if self._declared.lacks_ref(key):
            numbers = np.where(np.isin(numbers, ("A", ALT_DEPTH)), "R", numbers)
        modes = np.full(len(numbers), Mode.COPY, np.uint8)
        for number, mode in _MODES.items():
            modes[numbers == number] = mode
        return Source(columns, Mode(modes.max(initial=0)), is_per_call(key), modes)

    def field(self, field: Field, wanted: Array | None = None, value_bytes: int = 4) -> Ragged:
        source = replace(self.source(field), value_bytes=value_bytes)
        dtype = np.dtype(np.int32) if source.mode is Mode.LOCAL_ALLELES else None
        return self.fill(field.key, [(source, wanted)], dtype)

    def localised(
        self, fields: Sequence[Field], is_local: Array, wanted: Array | None = None
    ) -> dict[str, Ragged]:
        """Every column of `with_local_fields`: at those sites, the local fields have the values."""
        wanted = np.ones(len(is_local), bool) if wanted is None else wanted
        columns, own = {}, {field.key: field for field in fields}
        origins = {_local_key(field): field for field in fields if _follows_alleles(field)}
        for field in with_local_fields(fields):
            if not is_local.any():
                column = Ragged.empty(len(is_local), np.int8)
                if field.key in own:
                    column = self.field(own[field.key], wanted)
                columns[field.key] = as_field(column, field)
                continue
            passes, dtype = [], None
            if field.key in own:
                elsewhere = wanted & ~is_local if _follows_alleles(field) else wanted
                passes.append((self.source(own[field.key]), elsewhere))
            if field.key == LAA and (self._has_laa or LAA not in own):
                passes.append((Source(self._laa, Mode.LOCAL_ALLELES, localises=True), is_local))
                dtype = np.dtype(np.int32)
            elif origin := origins.get(field.key):
                passes.append((replace(self.source(origin), localises=True), is_local))
            typed = [(_typed(source, field), sites) for source, sites in passes]
            columns[field.key] = self.fill(field.key, typed, dtype)
        return columns

    def fill(
        self,
        key: str,
        passes: Sequence[tuple[Source, Array | None]],
        dtype: np.dtype[np.generic] | None = None,
    ) -> Ragged:
        """Each pass has its sites, or None for all. A later one writes over an earlier."""
        count = len(self._batch)
        sources, tokens = _with_shared_tokens([source for source, _ in passes])
        wanted = [np.ones(count, bool) if each is None else each for _, each in passes]
        arrays = [column.values for source in sources for column in source.columns]
        dtype, widths = dtype or np.result_type(*arrays), np.zeros(count, np.int64)
        if not any(map(len, arrays)) and sources[-1].mode is not Mode.LOCAL_ALLELES:
            return replace(Ragged.empty(count, dtype), tokens=tokens)
        for source, sites in zip(sources, wanted, strict=True):
            self._filler.run(source, sites.view(np.uint8), widths, None)
        if not fits_in_memory(int(widths.sum()) * self.samples * sources[-1].value_bytes):
            site = int(widths.argmax())
            contig, pos = (each[site] for each in self._batch.positions())
            name = self._batch.step.scan.snapshot.contigs.names[contig]
            raise too_wide(key, name, pos, self._batch.sites["allele_count"][site])
        offsets = offsets_of(widths * self.samples)
        values = np.full(offsets[-1], PADDING, f"i{dtype.itemsize}").view(dtype)
        column = Ragged(offsets, values, tokens)
        for source, sites in zip(sources, wanted, strict=True):
            self._filler.run(source, sites.view(np.uint8), widths, column)
        return column


def fits_in_memory(size: int) -> bool:
    """With room for the copies that are made of a matrix."""
    return size < MIN_MEMORY or size < node_memory() // 4


def too_wide(key: str, contig: str, pos: int, alleles: int) -> QueryError:
    return QueryError(
        f"a matrix of {key} does not fit in memory: the site at {contig}:{pos} has {alleles:,} "
        "alleles; ask for fewer samples or another region, or leave the field out of the matrix "
        "and the filter; view writes such a site with local alleles"
    )


def local_number(field: Field, known: Mapping[str, Field]) -> str | None:
    """A, R or G for a stored field whose values follow LAA."""
    if not is_per_call(field.key) or field.number != "." or not field.name.startswith("L"):
        return None
    whole = known.get(f"FORMAT/{field.name[1:]}")
    implied = whole.number if whole and _follows_alleles(whole) else None
    return LOCAL_NUMBERS.get(field.name, implied)


def with_local_fields(fields: Iterable[Field]) -> list[Field]:
    """These, and those that take their place at a site with too many alleles."""
    written = {field.key: field for field in fields}
    if by_allele := list(filter(_follows_alleles, written.values())):
        written.setdefault(LAA, LAA_FIELD)
    for field in by_allele:
        key = _local_key(field)
        local = Field(key, field.type, ".", f"{field.name} for REF and the alleles of LAA")
        written[key] = written.get(key, local).widened(local)
    return list(written.values())


def _follows_alleles(field: Field) -> bool:
    return is_per_call(field.key) and field.number in _MODES


def _local_key(field: Field) -> str:
    return f"FORMAT/L{field.name}"


def _typed(source: Source, field: Field) -> Source:
    records, blocks = source.columns
    return replace(source, columns=(as_field(records, field), as_field(blocks, field)))


def _with_shared_tokens(sources: list[Source]) -> tuple[list[Source], Ragged | None]:
    """Text of several columns is numbered anew, so that one list of tokens serves them all."""
    columns = [column for source in sources for column in source.columns]
    filled = [column for column in columns if len(column.values)]
    if columns[0].tokens is None or len(filled) < 2:
        return sources, (filled or columns)[0].tokens
    joined, bounds = Ragged.concatenate(columns), offsets_of(np.array([*map(len, columns)]))
    parts = [joined.between(first, stop) for first, stop in pairwise(bounds)]
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [replace(s, columns=pair) for s, pair in zip(sources, pairs, strict=True)], joined.tokens
