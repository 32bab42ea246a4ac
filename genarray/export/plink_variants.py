"""PLINK's variants: each ALT of a site, trimmed, and joined with its other spellings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_arrow_strings, compute, concatenated, names_at, number_keys
from genarray.core.batch import ANY_ALLELES, ID
from genarray.core.fields import GT
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, expand, offsets_of
from genarray.export import _bed
from genarray.export.job import Job
from genarray.sites._resolve import Evidence
from genarray.sites.alleles import SPANNING_DELETION, minimised
from genarray.sites.svlen import svlens_of
from genarray.sites.table import SiteTable

_RSID = r"(?:^|;)(?P<id>rs[0-9]+)(?:;|$)"
_NO_ALT, _NO_TAGS = pa.scalar(".", pa.string()), pa.scalar("", pa.string())
_PADDING = re.compile(r"^N|(?<=[\[\].])N$")  # of an indel or a breakend
_NO_ID = 4  # the rank of a variant that has none
_HAS_CALL, _HAS_RECORD = range(2)
# Of a sample's calls in two rows, the higher stands.
_NO_DATA, _NO_COPY, _NOT_CALLED, _HET, _HOM_ALT = range(5)
_RANK_OF_CODE = np.array([_HOM_ALT, _NOT_CALLED, _HET, _NO_COPY], np.uint8)
_CODE_OF_RANK = np.array([1, 3, 1, 2, 0], np.uint8)
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)


@dataclass(frozen=True)
class PlinkVariants:
    rows: pa.RecordBatch  # `id` is null if it has none, and `row` is that of the call that gave it
    samples: int
    bed: Array
    bits: Array  # by variant and kind: the samples with any call, or with a record that starts here

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self.rows[name])

    def __add__(self, other: "PlinkVariants") -> "PlinkVariants":
        bed, bits = np.vstack([self.bed, other.bed]), np.vstack([self.bits, other.bits])
        return PlinkVariants(pa.concat_batches([self.rows, other.rows]), self.samples, bed, bits)

    @property
    def names(self) -> pa.Array:
        """What makes a variant one."""
        parts = (self.rows[key].cast(pa.string()) for key in ("chrom", "pos", "ref", "alt"))
        return concatenated(compute("binary_join_element_wise", *parts, ":"), self.rows["tags"])

    @property
    def ids(self) -> pa.Array:
        """Null for one that has none. An ID that a record gives to several ALTs gets the name."""
        stated = self.rows["id"]
        if not (is_shared := self["rank"] % 2 == 1).any():
            return stated
        return pc.if_else(is_shared, concatenated(stated, ":", self.names), stated)

    def with_columns(self, **columns: pa.Array) -> "PlinkVariants":
        known = dict(zip(self.rows.column_names, self.rows.columns, strict=True))
        return replace(self, rows=pa.record_batch(known | columns))

    def take(self, places: Int64s) -> "PlinkVariants":
        return PlinkVariants(
            self.rows.take(places), self.samples, self.bed[places], self.bits[places]
        )

    def ranks(self, places: Int64s) -> Array:
        codes = self.bed[places, :, None] >> _SHIFTS & 3
        ranks = _RANK_OF_CODE[codes].reshape(len(places), 4 * self.bed.shape[1])
        return np.asarray(ranks * self._unpacked(places, _HAS_CALL))

    def has_record(self, places: Int64s) -> Array:
        return self._unpacked(places, _HAS_RECORD) > 0

    def set_ranks(self, places: Int64s, ranks: Array) -> None:
        codes = _CODE_OF_RANK[ranks]
        codes[:, self.samples :] = 0
        codes = codes.reshape(len(places), self.bed.shape[1], 4)
        self.bed[places] = np.bitwise_or.reduce(codes << _SHIFTS, axis=2)

    def _unpacked(self, places: Int64s, kind: int) -> Array:
        return np.unpackbits(self.bits[places, kind], axis=1, count=4 * self.bed.shape[1])


def plink_variants(job: Job) -> Iterator[PlinkVariants]:
    """By position, and whether or not they match.

    Trimming moves a variant to the right, where a later site may have it too.
    """
    held = None
    for table, kept in job.tables(replace(job.request, fields={}, starts_inside=False, floor=0)):
        found = _of_sites(job, table, kept)
        found = _joined(_filled_in(held + found if held else found))
        contig, pos = found["contig"], found["pos"]
        order = np.lexsort((pos, contig))
        is_open = ((contig == table.contig[-1]) & (pos >= table.pos[-1]))[order]
        yield _finished(found.take(order[~is_open]))
        held = found.take(order[is_open])
    if held:
        yield _finished(held)


def _of_sites(job: Job, table: SiteTable, kept: Int64s) -> PlinkVariants:
    """Those that are in the job's region and shard, wherever their sites start."""
    batch, request, contigs = table.batch, job.request, job.snapshot.contigs
    lists, layout = [*map(_trimmed, batch.layouts)], batch.sites["layout"]
    counts = np.array([*map(len, lists)], np.int64)
    site, place = expand(counts[layout])
    entry = offsets_of(counts)[layout[site]] + place
    entries = [each for own in lists for each in own]
    allele, shift, span = np.array([e[:3] for e in entries], np.int64).reshape(-1, 3)[entry].T
    is_symbol, sites = span == 0, batch.sites.take(site)
    span = np.where(is_symbol, sites["stop"] - sites["position"], span)
    start = np.minimum(sites["column"] + shift, contigs.stops[table.contig[site]] - 1)
    is_own = request.columns.overlap(start, start + (1 if request.starts_inside else span))
    own = np.flatnonzero(is_own & (start >= request.floor))
    site, entry, allele, span, is_symbol = (a[own] for a in (site, entry, allele, span, is_symbol))

    contig, pos = table.contig[site], table.pos[site] + shift[own]
    ref, alt = (pa.array([each[n] for each in entries], pa.string()).take(entry) for n in (3, 4))
    chrom, tags = names_at(contigs.names, contig), pa.repeat(_NO_TAGS, len(site))
    if is_symbol.any():
        ends = np.where(is_symbol & (span > 1), pos + span - 1, 0)
        tags = concatenated(_tag(":END=", ends), _tag(":SVLEN=", _svlens(table, site, allele)))
    matches = np.zeros(table.count, bool)
    matches[kept] = True
    columns = {"contig": contig, "chrom": chrom, "pos": pos, "ref": ref, "alt": alt, "tags": tags}
    rows = pa.record_batch(columns | _ids(table, site, allele) | {"matches": matches[site]})
    bed = np.zeros((len(site), -(-table.samples // 4)), np.uint8)
    _bed.pack(table.columns[GT], site, allele, table.samples, bed)
    evidence = batch.evidence
    has_call = np.packbits(evidence, axis=1)[site]
    has_record = np.packbits(evidence == Evidence.RECORD.value, axis=1)[site]
    has_record[shift[own] > 0] = 0
    return PlinkVariants(rows, table.samples, bed, np.stack([has_call, has_record], axis=1))


@lru_cache(maxsize=2**12)
def _trimmed(alleles: tuple[str, ...]) -> list[tuple[int, int, int, str, str]]:
    """Each ALT's number, how far it moves, its length or 0 if it has an END, REF and itself."""
    found, whole = [], alleles[0]
    for number, alt in enumerate(alleles[1:] or ["."], 1):
        if alt.isalpha():
            prefix, ref, alt = minimised(whole, alt)
            found.append((number, prefix, len(ref), ref, alt))
        elif alt not in (SPANNING_DELETION, *ANY_ALLELES):
            found.append(
                (number, 0, *((0, whole[:1]) if alt[:1] == "<" else (len(whole), whole)), alt)
            )
    return found


def _tag(key: str, numbers: Int64s) -> pa.Array:
    return concatenated(key, pa.array(numbers, mask=numbers == 0).cast(pa.string())).fill_null("")


def _spellers(table: SiteTable, refs: Array, site: Int64s, allele: Int64s) -> tuple[Int64s, ...]:
    """For each ALT of these records that is one of the variants: that, its cell and its place."""
    ref, place = expand(refs["allele_count"].astype(np.int64) - 1)
    width, refs = int(table.batch.sites["allele_count"].max()) + 1, refs.take(ref)
    alleles = table.batch.allele_maps[refs["allele_map"] + place + 1].clip(0)
    keys = np.append(site * width + allele, -1)
    wanted = refs["site"].astype(np.int64) * width + alleles
    variant = keys[:-1].searchsorted(wanted)
    is_found = keys[variant] == wanted
    return variant[is_found], refs["cell"][is_found], place[is_found]


def _svlens(table: SiteTable, site: Int64s, allele: Int64s) -> Int64s:
    lists, numbers = svlens_of(table.batch.records)
    refs, lengths = table.own[numbers[table.own["cell"]] > 0], np.zeros_like(site)
    variant, cell, place = _spellers(table, refs, site, allele)
    starts = offsets_of(np.array([*map(len, lists)]))[numbers[cell]]
    lengths[variant] = np.array([n for each in lists for n in each], np.int64)[starts + place]
    return lengths


def _ids(table: SiteTable, site: Int64s, allele: Int64s) -> dict[str, pa.Array]:
    """From the first record that has the ALT. The lowest rank is an rsID that names it alone."""
    texts, ranks = table.batch.records.columns[ID], np.full(len(site), _NO_ID)
    rows = np.full(len(site), -1)
    if not len(texts.values):
        return {"id": pa.nulls(len(site), pa.string()), "rank": ranks, "row": rows}
    refs = table.own[texts.lengths[table.own["cell"]] > 0]
    variant, cell, _ = _spellers(table, refs, site, allele)
    stated = as_arrow_strings(texts).take(cell).cast(pa.string())
    rsids = pc.struct_field(pc.extract_regex(stated, _RSID), 0)
    has_several = table.batch.step.alleles.cells_with(
        lambda each: len({*each.variant.alts} - {SPANNING_DELETION}) > 1
    )[cell]
    ids = pc.if_else(has_several, stated, pc.coalesce(rsids, stated))
    row = table.batch.records.cells["row"][cell]
    rank = 2 * np.asarray(rsids.is_null()) + has_several
    best, places = _lowest(variant, rank, row), np.full(len(site), -1)
    places[variant[best]], ranks[variant[best]] = best, rank[best]
    rows[variant[best]] = row[best]
    return {"id": ids.take(pa.array(places, mask=places < 0)), "rank": ranks, "row": rows}


def _lowest(groups: Int64s, ranks: Array, rows: Array) -> Int64s:
    """Of each group in turn, the place of its lowest rank, and among those of its lowest row."""
    order = np.lexsort((rows, ranks, groups))
    return order[np.diff(groups[order], prepend=-1) > 0]


def _filled_in(found: PlinkVariants) -> PlinkVariants:
    """An N in REF becomes the base that another variant of that position has there."""
    if not len(vague := np.flatnonzero(pc.match_substring(found.rows["ref"], "N"))):
        return found
    refs, alts = (found.rows[key].to_pylist() for key in ("ref", "alt"))
    contig, pos, known = found["contig"], found["pos"].copy(), dict[tuple[int, int, int], str]()
    for row in np.flatnonzero(np.isin(pos, pos[vague])).tolist():
        for offset, base in enumerate(refs[row]):
            if base != "N":
                known.setdefault((contig[row], pos[row], offset), base)
    for row in vague.tolist():
        ref = "".join(
            known.get((contig[row], pos[row], offset), "N") if base == "N" else base
            for offset, base in enumerate(refs[row])
        )
        alt = _PADDING.sub(ref[0], alts[row]) if refs[row][0] == "N" else alts[row]
        if ref != alt:
            [(_, shift, _, refs[row], alts[row])] = _trimmed((ref, alt))
            pos[row] += shift
            found.bits[row, _HAS_RECORD] *= not shift
    ref, alt = (pa.array(each, pa.string()) for each in (refs, alts))
    return found.with_columns(pos=pa.array(pos), ref=ref, alt=alt)


def _joined(found: PlinkVariants) -> PlinkVariants:
    """Each variant once."""
    variant, firsts = number_keys(found.names)
    if len(firsts) == len(variant):
        return found
    joined = found.take(_lowest(variant, found["rank"], found["row"]))
    repeated = np.flatnonzero(np.bincount(variant)[variant] > 1)
    repeated = repeated[variant[repeated].argsort(kind="stable")]
    targets, starts = np.unique(variant[repeated], return_index=True)
    joined.set_ranks(targets, np.maximum.reduceat(found.ranks(repeated), starts))
    joined.bits[targets] = np.bitwise_or.reduceat(found.bits[repeated], starts)
    return joined.with_columns(matches=pa.array(np.bincount(variant, found["matches"]) > 0))


def _finished(found: PlinkVariants) -> PlinkVariants:
    """A record of other bases at its position tells that a sample lacks one."""
    alt = found.rows["alt"]
    plain = np.flatnonzero(np.asarray(pc.ascii_is_alpha(alt)) | np.asarray(pc.equal(alt, _NO_ALT)))
    is_first = np.ones(len(plain), bool)
    is_first[1:] = np.diff(found["pos"][plain]) | np.diff(found["contig"][plain])
    place = is_first.cumsum() - 1
    records = found.bits[plain, _HAS_RECORD]
    elsewhere = np.bitwise_or.reduceat(records, np.flatnonzero(is_first))[place]
    is_needed = np.isin(place, place[(elsewhere & ~found.bits[plain, _HAS_CALL]).any(axis=1)])
    if is_needed.any():
        rows, starts = plain[is_needed], np.flatnonzero(is_first[is_needed])
        ranks = found.ranks(rows)
        is_called = np.logical_or.reduceat(found.has_record(rows) & (ranks != _NOT_CALLED), starts)
        ranks[is_called[is_first[is_needed].cumsum() - 1] & (ranks == _NO_DATA)] = _NO_COPY
        found.set_ranks(rows, ranks)
    return found
