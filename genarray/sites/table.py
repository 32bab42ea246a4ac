"""A batch of sites, with the columns that a VCF line, an export or an expression needs."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, repeat
from math import comb
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_lists, names_at
from genarray.core.batch import ANY_ALLELES, FILTER, ID
from genarray.core.errors import GenarrayWarning
from genarray.core.fields import (
    AC,
    AF,
    AN,
    COUNT_FIELDS,
    END,
    END_FIELD,
    GT,
    SVLEN,
    SVLEN_FIELD,
    Field,
    is_per_call,
)
from genarray.core.genotypes import count_fields
from genarray.core.intervals import Int64s
from genarray.core.ragged import (
    MISSING,
    Array,
    Ragged,
    decode,
    encode,
    first_appearances,
    offsets_of,
)
from genarray.expression.values import Values
from genarray.runtime.tuning import Tuning
from genarray.samples.ploidy import Ploidies
from genarray.scan._unband import call_values
from genarray.scan.conform import as_field, as_numbers
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites._combine import Reduction, combine
from genarray.sites._remap import Mode
from genarray.sites._resolve import Evidence
from genarray.sites.as_called import AsCalled, Coverage, as_called_scan
from genarray.sites.batches import site_batches
from genarray.sites.recount import ESTIMATED_COUNTS
from genarray.sites.remap import Remapper, Source, with_local_fields
from genarray.sites.resolve import SiteBatch
from genarray.sites.svlen import needs_svlen, svlens_of
from genarray.sites.unions import union_of, united

if TYPE_CHECKING:
    from genarray.expression.evaluate import Expression

_MOST_ALTS, _MOST_GENOTYPES = 50, 2**16
_OPERAND_BYTES = 40  # that an expression takes for each value


def info_fields(snapshot: Snapshot, samples: Sequence[str]) -> list[Field]:
    """The INFO that these samples' sites can have: a file's own only if it has them all."""
    stored = snapshot.fields if snapshot.share_a_source(samples) else {}
    fields = {END: END_FIELD} | {key: each for key, each in stored.items() if not is_per_call(key)}
    if SVLEN in snapshot.fields:
        fields.setdefault(SVLEN, SVLEN_FIELD)
    for key, counted in COUNT_FIELDS.items():
        own = fields.get(key, counted)
        fields[key] = msgspec.structs.replace(own, type=own.type.widened(counted.type))
    return list(fields.values())


def format_fields(snapshot: Snapshot, request: Request) -> list[Field]:
    """Those that are written besides GT. The records of several files may need local alleles."""
    fields = _asked_fields(request)
    return fields if snapshot.share_a_source(request.samples) else with_local_fields(fields)


def _asked_fields(request: Request) -> list[Field]:
    return list({field.key: field for field in request.fields.values() if field.key != GT}.values())


def site_tables(
    snapshot: Snapshot,
    request: Request,
    tuning: Tuning,
    where: "Expression | None" = None,
    info: Iterable[Field] = (),
    policy: AsCalled | None = None,
    is_dense: bool = False,
) -> Iterator[tuple["SiteTable", Int64s]]:
    """Each batch with the request's fields filled in, and those of its sites that match.

    `info` are the fields that `SiteTable.info` will be asked for. A table that `is_dense` never
    has local alleles, and has ID and FILTER only for an expression.
    """
    policy, known = policy or AsCalled(), snapshot.fields
    fields = _asked_fields(request)
    is_joint = not is_dense and snapshot.share_a_source(request.samples)
    read = [*fields, *(where.fields if where else ())]
    # Of several files' counts, only AF can stand, where there are no genotypes.
    unread = () if is_joint else (END, AC, AN, SVLEN)
    read += [
        f if is_joint or f.key != AF else known[AF]
        for f in info
        if f.key in known and f.key not in unread
    ]
    texts = () if is_dense and not where else (ID, FILTER)
    scan = as_called_scan(snapshot, request, read, texts, policy.coverage is not Coverage.VARIANTS)
    ploidies = snapshot.ploidies(snapshot.contigs, request.samples)

    def sink(batch: SiteBatch) -> tuple[SiteTable, Int64s]:
        filled = ~batch.is_plain if policy.coverage is Coverage.GVCF else None
        table = SiteTable(batch, fields, not (is_dense or is_joint), filled, ploidies)
        return table, np.flatnonzero(where.matches(table)) if where else np.arange(table.count)

    has_warned = False
    for table, kept in site_batches(scan, policy, tuning, sink):
        if not has_warned and len(local := kept[table.is_local[kept]]):
            has_warned, contig = True, snapshot.contigs.names[table.contig[local[0]]]
            warnings.warn(
                f"the site at {contig}:{table.pos[local[0]]} has so many alleles that it, and any "
                "like it, is written with local alleles: LAA, and LAD and LPL for AD and PL",
                GenarrayWarning,
                stacklevel=2,
            )
        yield table, kept


class SiteTable:
    def __init__(
        self,
        batch: SiteBatch,
        fields: Sequence[Field],
        localises: bool,
        filled: Array | None,
        ploidies: Ploidies | None,
    ) -> None:
        """Only the sites that are to be `filled`, or else all, get values in `columns`."""
        self.batch, self._remapper, self._ploidies = batch, Remapper(batch), ploidies
        self.count, self.samples = len(batch), batch.sample_count
        self.contig, self.pos = batch.positions()
        self.columns = {GT: self._remapper.genotypes(filled)}
        """Each has a cell for each site, whose band is all the samples, coded as in Records."""
        self.is_local = np.zeros(self.count, bool)
        if localises:
            self.is_local = self._has_too_many_alleles({field.number for field in fields})
            self.columns |= self._remapper.localised(fields, self.is_local, filled)
        else:
            self.columns |= {field.key: self._remapper.field(field, filled) for field in fields}

    @cached_property
    def is_one_record(self) -> Array:
        is_everyone_s = (self.batch.record_evidence == Evidence.RECORD.value).all(axis=1)
        is_one: Array = is_everyone_s & (np.bincount(self.own["site"], minlength=self.count) == 1)
        return is_one

    @cached_property
    def counts(self) -> dict[str, Ragged]:
        """AC, AN and AF of the samples' genotypes."""
        genotypes, alleles = self.columns[GT], self.batch.sites["allele_count"].astype(np.int64)
        if self._ploidies and self._linkage.any():
            return count_fields(self._ploidies.halves(genotypes, self._linkage), alleles, True)
        return count_fields(genotypes, alleles)

    @cached_property
    def _linkage(self) -> Array:
        if not self._ploidies:
            return np.zeros(self.count, np.int8)
        return self._ploidies.linkage(self.batch.sites["column"])

    def info(self, field: Field) -> Ragged:
        """As it is written: a record's own only where that record is the whole site."""
        if field is SVLEN_FIELD:
            return self._svlens()
        own = Ragged.empty(self.count, np.int8)
        stored = self.batch.records.column_or_blank(field.key, np.int8)
        if len(stored.values) and self.is_one_record.any():
            own = self._one_record.field(field)
        if field.key == END:
            ends = Ragged(np.arange(self.count + 1), self.pos + self._lengths - 1)
            states = self._states_end(ends.values, stored)
            return as_field(ends, field).where(states, as_field(own, field))
        if field.key in ESTIMATED_COUNTS:
            own = own.where(self._is_whole_file & ~self._has_masked_calls)
        if field.key not in COUNT_FIELDS:
            return as_field(own, field)
        has_gt = self.columns[GT].lengths > 0
        is_stale = (self._has_masked_calls | (self._linkage > 0)) & has_gt
        stands = own.has_value & self._is_whole_file & ~is_stale
        if stands.all():
            return own
        counted = self.counts[field.key].where(has_gt)
        if field.key == AF and AF in self.batch.records.columns and not has_gt.all():
            counted = self._highest_frequencies(~has_gt).where(~has_gt, counted)
        counted = as_field(counted, field)
        return own.where(stands, counted) if stands.any() else counted

    def lists(self, name: str) -> pa.Array:
        """REF, ALT, ID or FILTER; null for `.`."""
        if name not in ("REF", "ALT"):
            return pc.split_pattern(self.texts(name), ";")
        lists = [each[:1] if name == "REF" else each[1:] for each in self.batch.layouts]
        items = pa.array([item for each in lists for item in each], pa.string())
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        return as_lists(items, lengths).take(self.batch.sites["layout"].copy())

    def texts(self, name: str) -> pa.Array:
        """ID or FILTER: the union over the site's records."""
        column = self.batch.records.columns[name].take(self.own["cell"])
        return united(self.own["site"], column, self.count, partial(union_of, name))

    def fixed(self, name: str) -> Values:
        if name == "CHROM":
            contigs = self.batch.step.scan.snapshot.contigs
            return Values.single(names_at(contigs.names, self.contig))
        if name in ("POS", "END"):
            return Values.single(pa.array(self.pos + (self._lengths - 1 if name == "END" else 0)))
        if name == "QUAL":
            quals, own = np.full(self.count, np.nan, np.float32), self.own
            np.fmax.at(quals, own["site"], self.batch.records.cells["qual"][own["cell"]])
            return Values.single(pa.array(quals, mask=np.isnan(quals)))
        return Values.of_lists(self.lists(name))

    def field(self, field: Field) -> Values:
        """An INFO field, unless it is a count, has the values of all the site's records."""
        if is_per_call(field.key):
            column = None if self.is_local.any() else self.columns.get(field.key)
            column = column or self._remapper.field(field, value_bytes=_OPERAND_BYTES)
            calls = by_call(column, np.arange(self.count), self.samples)
            return Values.of_column(calls, field, per_sample=True)
        if field.key in COUNT_FIELDS:
            return Values.of_column(self.info(field), field)
        column = self.batch.records.columns[field.key].take(self.own["cell"])
        firsts = offsets_of(np.bincount(self.own["site"], minlength=self.count))
        return Values.of_column(column.grouped(firsts), field)

    def genotypes(self) -> Ragged:
        return self.by_call(GT)

    def by_call(self, key: str, sites: Int64s | None = None) -> Ragged:
        """A cell for each sample of each site; by default, of all the sites."""
        sites = np.arange(self.count) if sites is None else sites
        return by_call(self.columns[key], sites, self.samples)

    @cached_property
    def own(self) -> Array:
        """A ref for each record that starts at a site, by site. A record's bands count once."""
        refs = self.batch.refs[self.batch.refs["evidence"] == Evidence.RECORD]
        cells = self.batch.records.cells.take(refs["cell"])
        sources = self.batch.step.scan.origins["source"][cells["callset"]]
        return np.take(refs, first_appearances([refs["site"], sources, cells["ordinal"]])[1])

    @cached_property
    def _one_record(self) -> Remapper:
        return Remapper(self.batch, self.own[self.is_one_record[self.own["site"]]], by_site=True)

    @cached_property
    def _is_whole_file(self) -> Array:
        """Where the site is one record, with all of its file's samples or with none."""
        callsets = self.batch.records.cells["callset"][self.own["cell"]]
        in_file = self.batch.step.scan.origins["samples"][callsets]
        is_whole = np.zeros(self.count, bool)
        is_whole[self.own["site"]] = (in_file == 0) | (in_file == self.samples)
        return np.asarray(self.is_one_record & is_whole)

    @cached_property
    def _has_masked_calls(self) -> Array:
        masked, step = np.zeros(self.count, bool), self.batch.step
        if step.scan.request.thresholds:
            masked[self.batch.refs["site"][step.has_failures[self.batch.refs["cell"]]]] = True
        return masked

    @property
    def _lengths(self) -> Int64s:
        return np.asarray(self.batch.sites["stop"] - self.batch.sites["position"])

    def _states_end(self, ends: Array, stored: Ragged) -> Array:
        """Where REF does not imply the end, or a record of a symbol states that very one."""
        layouts, layout = self.batch.layouts, self.batch.sites["layout"]
        has_symbol = [any(a[0] == "<" and a not in ANY_ALLELES for a in each) for each in layouts]
        states: Array = self._lengths > np.array([len(each[0]) for each in layouts])[layout]
        if any(has_symbol):
            own = self.own[stored.lengths[self.own["cell"]] > 0]
            stated = decode(stored.values)[0][stored.offsets[own["cell"]]]
            sites = own["site"][stated == ends[own["site"]]]
            states[sites] |= np.array(has_symbol)[layout[sites]]
        return states

    def _svlens(self) -> Ragged:
        """Where SVLEN tells sites apart. A site's records then agree on it."""
        (lists, numbers), own, batch = svlens_of(self.batch.records), self.own, self.batch
        counts, values = np.zeros(self.count, np.int64), []
        signed = as_numbers(batch.records.column_or_blank(SVLEN, np.int8))
        stated_values, absent = decode(signed.values)
        is_signed = np.diff(offsets_of((stated_values < 0) & ~absent)[signed.offsets]) > 0
        own = own[np.array([*map(any, lists)])[numbers[own["cell"]]]]
        for site, cell in own[np.unique(own["site"], return_index=True)[1]][
            ["site", "cell"]
        ].tolist():
            alts, stated = batch.layouts[batch.sites["layout"][site]][1:], lists[numbers[cell]]
            if len({*stated} - {0}) == 1:
                span = batch.sites["stop"][site] - batch.sites["position"][site]
                stated = tuple(max(stated) * needs_svlen(alt, span > 1) for alt in alts)
            counts[site] = len(alts)
            for alt, length in zip(alts, chain(stated, repeat(0)), strict=False):
                # Before VCF 4.4, a deletion's is negative.
                values.append(-length if is_signed[cell] and alt.startswith("<DEL") else length)
        lengths = np.array(values, np.int64)
        return Ragged.from_lengths(counts, np.where(lengths == 0, MISSING, encode(lengths)))

    def _highest_frequencies(self, wanted: Array) -> Ragged:
        """The callers' own AF, which for a tumour is a share of the reads."""
        remapper = Remapper(self.batch, self.own)
        column = as_field(as_numbers(remapper.stored(AF)[0]), COUNT_FIELDS[AF])
        columns = column, Ragged.empty(1, np.float32)
        source = Source(columns, Mode.PER_ALT, per_call=False, borrows=False)
        filled = remapper.fill(AF, [(source, wanted)])
        return combine(filled, self.samples, Reduction.ELEMENT_MAXIMA)

    def _has_too_many_alleles(self, numbers: set[str]) -> Array:
        alleles = self.batch.known_allele_counts
        is_local: Array = (alleles - 1 > _MOST_ALTS) & bool(numbers & {"A", "R", "G"})
        ploidies = self.columns[GT].lengths // max(self.samples, 1)
        for site in np.flatnonzero(ploidies > 2) if "G" in numbers else ():
            ploidy = int(ploidies[site])
            is_local[site] |= comb(int(alleles[site]) + ploidy - 1, ploidy) > _MOST_GENOTYPES
        return is_local


def by_call(column: Ragged, sites: Int64s, samples: int) -> Ragged:
    """Of a filled column: a cell for each sample of each of those sites."""
    site, sample = np.repeat(sites, samples), np.tile(np.arange(samples), len(sites))
    return call_values(column, site, sample, np.full(len(site), samples))
