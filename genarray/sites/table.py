"""Merged sites, with the columns that a VCF line or an expression needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_arrow_strings, as_lists, names_at
from genarray.core.batch import FILTER, ID
from genarray.core.contigs import ContigMap
from genarray.core.fields import GT, Field, is_per_call
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, expand, offsets_of
from genarray.expression.evaluate import Expression
from genarray.expression.values import Values
from genarray.runtime.tuning import Tuning
from genarray.scan import _unband
from genarray.scan.request import Request
from genarray.scan.snapshot import Snapshot
from genarray.sites import _dense
from genarray.sites._remap_values import Filler
from genarray.sites.batches import MergedSites, merge_sites
from genarray.sites.grouping import first_appearances
from genarray.sites.resolve import Evidence


def site_tables(
    snapshot: Snapshot,
    request: Request,
    tuning: Tuning,
    where: Expression | None,
    unmerged: Iterable[Field] = (),
    every_position: bool = False,
) -> Iterator[tuple["SiteTable", Int64s]]:
    """Each slice, and those of its sites that match. `unmerged` fields stay in the records."""
    named = where.fields if where else []
    fields = {field.key: field for field in request.fields.values()}
    fields |= {field.key: field for field in named if is_per_call(field.key)}
    others = [*unmerged, *(field for field in named if not is_per_call(field.key))]
    request = replace(request, fields=fields)
    for merged in merge_sites(snapshot, request, tuning, every_position, (ID, FILTER), others):
        table = SiteTable(merged, snapshot.contigs)
        yield table, np.flatnonzero(where.matches(table)) if where else np.arange(table.count)


class SiteTable:
    def __init__(self, merged: MergedSites, contigs: ContigMap) -> None:
        self.merged, self._contigs = merged, contigs
        self.count, self.samples = merged.evidence.shape
        sites = merged.sites
        cells = merged.records.cells.take(sites.cells)
        # The bands of a joint file's record are one record.
        sources = merged.scan.origins[cells["callset"], 0]
        firsts = first_appearances([sites.site_of_cell, sources, cells["ordinal"]])[1]
        self._firsts = firsts[sites.site_of_cell[firsts].argsort(kind="stable")]
        self._sites, self._cells = sites.site_of_cell[self._firsts], cells.take(self._firsts)

    @cached_property
    def is_one_record(self) -> Array:
        is_everyone_s = (self.merged.evidence == Evidence.RECORD).all(axis=1)
        is_one: Array = is_everyone_s & (np.bincount(self._sites, minlength=self.count) == 1)
        return is_one

    @cached_property
    def is_verbatim(self) -> Array:
        """Where the site is one record of a joint file, with all its samples or with none."""
        is_whole = np.zeros(self.count, bool)
        in_source = self.merged.scan.origins[self._cells["callset"], 2]
        is_whole[self._sites] = (in_source == 0) | ((in_source > 1) & (in_source == self.samples))
        is_verbatim: Array = self.is_one_record & is_whole
        return is_verbatim

    @cached_property
    def states_end(self) -> Array:
        """Where the alleles do not imply the end."""
        sites = self.merged.sites
        is_symbolic = np.array([each.is_symbolic for each in sites.layouts], bool)
        ref_lengths = np.array([len(each.ref) for each in sites.layouts], np.int64)
        longer = self._lengths > ref_lengths[sites.layout_of_site]
        states: Array = longer | (is_symbolic[sites.layout_of_site] & ~self.is_verbatim)
        return states

    @cached_property
    def counts(self) -> dict[str, Ragged]:
        """AC, AN and AF of the samples' genotypes."""
        alleles = np.fromiter(map(len, self.merged.alleles), np.int64, self.count)
        counts = Ragged.from_lengths(alleles, np.zeros(alleles.sum(), np.int64))
        _dense.count_alleles(self.merged.columns[GT], counts)
        site, allele = expand(alleles)
        called = np.add.reduceat(counts.values, counts.offsets[:-1])
        has_share = (allele > 0) & (called[site] > 0)
        shares, places = np.unique(
            counts.values[has_share] / called[site[has_share]], return_inverse=True
        )
        rounded = np.array([float(f"{share:g}") for share in shares.tolist()], np.float32)
        return {
            "INFO/AC": Ragged.from_lengths(alleles - 1, counts.values[allele > 0]),
            "INFO/AN": Ragged(np.arange(self.count + 1), called),
            "INFO/AF": Ragged.from_lengths((alleles - 1) * (called > 0), rounded[places]),
        }

    def own_info(self, field: Field) -> Ragged:
        """Of the sites that are one record, following the site's alleles."""
        merged, alleles = self.merged, np.fromiter(map(len, self.merged.alleles), np.int64)
        columns = merged.records.columns
        return self._filler.field(columns[field.key], False, field.number, alleles, columns[GT])

    def lists(self, name: str) -> pa.Array:
        """REF, ALT, ID or FILTER; null for `.`."""
        if name in ("REF", "ALT"):
            part = slice(1) if name == "REF" else slice(1, None)
            lists = [alleles[part] for alleles in self.merged.alleles]
        elif np.array_equal(self._sites, np.arange(self.count)):
            column = self.merged.records.columns[name].take(self.merged.sites.cells[self._firsts])
            texts = pc.split_pattern(as_arrow_strings(column).cast(pa.string()), ";")
            return pc.if_else(column.lengths > 0, texts, pa.scalar(None, texts.type))
        else:
            unions = self._unions(name)
            lists = [
                [item for item in unions[site] if item != "PASS" or name == ID] or [*unions[site]]
                for site in range(self.count)
            ]
        items = pa.array([item for each in lists for item in each], pa.string())
        return as_lists(items, np.fromiter(map(len, lists), np.int64, self.count))

    def fixed(self, name: str) -> Values:
        merged = self.merged
        if name == "CHROM":
            return Values.single(names_at(self._contigs.names, merged.contig))
        if name in ("POS", "END"):
            return Values.single(pa.array(merged.pos + (self._lengths - 1 if name == "END" else 0)))
        if name == "QUAL":
            quals = np.full(self.count, np.nan, np.float32)
            np.fmax.at(quals, self._sites, self._cells["qual"])
            return Values.single(pa.array(quals, mask=np.isnan(quals)))
        return Values.of_lists(self.lists(name))

    def field(self, field: Field) -> Values:
        """An INFO field has the values of all the site's records."""
        if is_per_call(field.key):
            return Values.of_column(self.by_call(field.key), field, per_sample=True)
        column = self.merged.records.columns[field.key].take(self.merged.sites.cells[self._firsts])
        firsts = offsets_of(np.bincount(self._sites, minlength=self.count))
        column = Ragged(column.offsets[firsts], column.values, column.tokens)
        if field.key in self.counts and column.tokens is None:
            is_counted = ~self.is_verbatim | (column.lengths == 0)
            both = Ragged.concatenate([column, self.counts[field.key]])
            column = both.take(np.arange(self.count) + self.count * is_counted)
        return Values.of_column(column, field)

    def genotypes(self) -> Ragged:
        return self.by_call(GT)

    def by_call(self, key: str, sites: Int64s | None = None) -> Ragged:
        """A cell for each sample of each site; by default, of all the sites."""
        sites = np.arange(self.count) if sites is None else sites
        site, sample = np.repeat(sites, self.samples), np.tile(np.arange(self.samples), len(sites))
        sizes = np.full(len(site), self.samples)
        return _unband.call_values(self.merged.columns[key], site, sample, sizes)

    @cached_property
    def _lengths(self) -> Int64s:
        lengths = np.ones(self.count, np.int64)
        np.maximum.at(lengths, self._sites, self._cells["span"] + self._cells["overhang"])
        return lengths

    @cached_property
    def _filler(self) -> Filler:
        """One that takes each such site's record for the only sample."""
        found = self.merged.contributions
        shares = found.shares[self._firsts[self.is_one_record[self._sites]]]
        shares[:, 3] = 1
        only_sample = np.zeros_like(self.merged.scan.sample_of)
        return Filler(self.merged.records.cells, shares, found.forward, only_sample, self.count, 1)

    def _unions(self, name: str) -> defaultdict[int, dict[str, None]]:
        """By site, the `;`-separated items of its records' column, in order of appearance."""
        column = self.merged.records.columns[name].take(self.merged.sites.cells[self._firsts])
        filled = np.flatnonzero(column.lengths)
        unions: defaultdict[int, dict[str, None]] = defaultdict(dict)
        texts = zip(self._sites[filled].tolist(), column.take(filled).texts(), strict=True)
        for site, text in dict.fromkeys(texts):
            unions[site] |= dict.fromkeys(text.split(";"))
        return unions
