"""Reads the records and blocks at some variants, and has the resolver pick each sample's call."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from genarray.catalog.doubtful_records import mask_doubtful
from genarray.catalog.listing import Variants
from genarray.catalog.normalise import Split
from genarray.catalog.reader import Catalog
from genarray.catalog.rows import keys_of
from genarray.catalog.without_gt import lack_gt
from genarray.catalog.zygosity import OTHER_ALLELE, THE_VARIANT, Calls
from genarray.core.batch import ALLELES, FILTER, VARIANT, Records, true_lengths
from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.fields import GT, SVLEN, Field, is_per_call
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, expand, first_appearances, offsets_of
from genarray.scan.blocks import BlockCursor
from genarray.scan.loaded_for import LoadedFor
from genarray.scan.reader import Scan
from genarray.scan.request import Request, unloaded
from genarray.scan.thresholds import NO_MINIMUMS, Thresholds
from genarray.sites._resolve import Needs, OverlapPolicy
from genarray.sites.as_called import as_called_scan, masked_blocks, step_records
from genarray.sites.grouping import fixed_lengths
from genarray.sites.resolve import Offers, Points, StepRecords, new_sites, resolve
from genarray.sites.svlen import site_svlens

_CALLS_IN_SLICE = 4  # times those of a genotype slice, which has many fields
TOTALLED_SLICES = 16  # where no zygosities are kept: larger pieces take a sixth less time
_LEAST_CROWD = 16  # variants of one column that are always read together
_MOST_GAIN = 8  # in the size of a step, for a few samples of many


class Spellers(NamedTuple):
    """The ALTs of some records that are among the spellings of some variants."""

    cell: Int64s
    spelling: Int64s
    own: Array  # a CALL_REF for each whose variant is listed
    maps: Array


class Genotyper:
    def __init__(
        self,
        catalog: Catalog,
        samples: list[str],
        fields: Iterable[Field] | None = None,
        thresholds: Thresholds = NO_MINIMUMS,
        infers: bool = True,
        slices: int = _CALLS_IN_SLICE,
    ) -> None:
        """Unless it `infers`, a sample without a record of a variant is left as not called,
        and the variants of a column come together. With `fields`, even none, it reads FILTER.
        It resolves as many calls at once as so many genotype `slices` have.
        """
        self._catalog, self._samples = catalog, samples
        self._fields = {field.key: field for field in fields or ()}
        self._thresholds, self._infers, self._slices = thresholds, infers, slices
        self._texts = (FILTER,) if fields is not None or not infers else ()
        self.has_warned = False
        thresholds.fields(catalog.snapshot.fields)

    def calls(self, steps: Iterable[Variants]) -> Iterator[Calls]:
        catalog = self._catalog
        # Of what is stored under a step, only the chosen samples' share is kept.
        gain = len(catalog.snapshot.names) // (2 * max(len(self._samples), 1))
        step_bytes = catalog.tuning.step_bytes * min(max(gain, 1), _MOST_GAIN)
        for variants in filter(len, steps):
            homes = catalog.in_store(variants.columns)
            scan = self.scan(self._columns(variants, homes))
            if len(variants) == 1:  # a look-up, with nothing to cut
                yield self._read(scan, variants, homes)
                continue
            bounds = [step.start for step in scan.steps(step_bytes)][1:]
            for piece in self._pieces(variants, homes, np.array(bounds, np.int64)):
                yield self._read(scan.within(self._columns(*piece)), *piece)

    def calls_in(
        self, step: StepRecords, cursor: BlockCursor, variants: Variants
    ) -> Iterator[Calls]:
        """From what has been read already, at the variants and at their spellings."""
        all_homes = self._catalog.in_store(variants.columns)
        for piece, homes in self._pieces(variants, all_homes, np.empty(0, np.int64)):
            spellers = self.spellers(step, piece)
            yield self._resolved(step, cursor, piece, homes, spellers)

    def warning_of_repeats(self, steps: Iterable[Variants]) -> Iterator[Calls]:
        """The same as `calls`, with one warning at most."""
        for calls in self.calls(steps):
            if not self.has_warned and len(repeated := np.flatnonzero(calls.batch.repeats)):
                self.has_warned, names = True, abridged(self._samples[n] for n in repeated)
                warnings.warn(
                    "only the first record that calls it counts where a sample has one variant "
                    f"twice, as in {names}; genarray view shows them all",
                    GenarrayWarning,
                    stacklevel=2,
                )
            yield calls

    def scan(self, columns: Intervals) -> Scan:
        request = Request(columns, self._samples, self._fields, self._thresholds)
        return as_called_scan(
            self._catalog.snapshot, request, [*self._fields.values()], self._texts
        )

    def spellers(self, step: StepRecords, variants: Variants) -> Spellers:
        spelled_at = self._catalog.spelled_columns(variants.spellings)
        cell, spelling, allele = _spellers(step.records, variants, spelled_at)
        is_listed = variants.spelled[spelling] >= 0
        own, maps = _own_refs(
            step, cell[is_listed], variants.spelled[spelling][is_listed], allele[is_listed]
        )
        return Spellers(cell, spelling, own, maps)

    @cached_property
    def gaps(self) -> Intervals:
        """The store's columns that it lacks for some of the samples."""
        snapshot = self._catalog.snapshot
        every = Intervals.of([(0, snapshot.contigs.stop)])
        lacking = (
            pair for _, pairs, _ in unloaded(snapshot, every, self._samples) for pair in pairs
        )
        return (every - snapshot.stored) | Intervals.of(lacking)

    def lacks(self, variants: Variants, loaded_for: LoadedFor) -> Array:
        """Variants by groups: whether it, or a spelling of it, lies outside what they have."""
        catalog = self._catalog
        lacks = np.logical_and.reduce([*map(loaded_for.lacks, catalog.in_store(variants.columns))])
        spelled_at = catalog.spelled_columns(variants.spellings)
        known = np.flatnonzero((variants.spelled >= 0) & (spelled_at >= 0))
        spelling, group = np.nonzero(loaded_for.lacks(spelled_at[known]))
        lacks[variants.spelled[known[spelling]], group] = True
        lacks[:, 0] = False
        return np.asarray(lacks)

    def _columns(self, variants: Variants, homes: Int64s) -> Intervals:
        """Those to read. Of a gap, the store has only the records that cross its bounds."""
        points, gaps = _points(homes, self._catalog.spelled_columns(variants.spellings)), self.gaps
        if not (are_met := points.overlap(gaps.starts, gaps.stops)).any():
            return points
        return points | _points(gaps.starts[are_met] - 1, gaps.stops[are_met])

    def _pieces(
        self, variants: Variants, homes: Int64s, bounds: Int64s
    ) -> Iterator[tuple[Variants, Int64s]]:
        """A piece ends at the store's `bounds`, and where its matrices would be too large."""
        slice_calls = self._catalog.tuning.slice_calls
        most = max(self._slices * slice_calls // max(len(self._samples), 1), 1)
        column_firsts = variants.columns.searchsorted(variants.columns)
        ends = np.diff(column_firsts // most) != 0
        for home in homes if len(bounds) else ():
            order = home.argsort(kind="stable")
            firsts = order[home[order].searchsorted(bounds).clip(max=len(home) - 1)]
            ends[firsts[firsts > 0] - 1] = True
        if len(apart := self._across_seams(variants)):
            is_apart = np.isin(variants.columns, apart)
            ends |= is_apart[1:] | is_apart[:-1]
        # To infer, each record of a column is offered to each variant, so a crowded one is cut.
        crowd = max(most // self._slices, _LEAST_CROWD) if self._infers else len(variants)
        places = (np.arange(len(variants)) - column_firsts)[1:]
        ends = np.where(places == 0, ends, places % crowd == 0)
        for first, stop in pairwise([0, *(np.flatnonzero(ends) + 1).tolist(), len(variants)]):
            yield variants.between(first, stop), homes[:, first:stop]

    def _across_seams(self, variants: Variants) -> Int64s:
        """The columns with a spelling beyond a seam, whose records may speak for no other one."""
        catalog, spellings = self._catalog, variants.spellings
        if not len(seams := catalog.snapshot.seams.columns):
            return seams
        columns, spelled_at = spellings["column"].to_numpy(), catalog.spelled_columns(spellings)
        shifts = spellings["at_pos"].to_numpy() - catalog.genome.locate(columns)[1]
        sides = (seams.searchsorted(each, "right") for each in (spelled_at, spelled_at - shifts))
        return np.asarray(columns[np.not_equal(*sides)])

    def _read(self, scan: Scan, variants: Variants, homes: Int64s) -> Calls:
        step = step_records(scan, scan.records())
        spellers = self.spellers(step, variants)
        if lack_gt(step, spellers.own).any():
            known = self._catalog.snapshot.fields
            self._fields = {
                k: f for k, f in known.items() if is_per_call(k) and k != GT
            } | self._fields
            if self._fields.keys() != scan.request.fields.keys():
                return self._read(self.scan(scan.request.columns), variants, homes)
        needs_blocks = self._infers and (homes >= 0).any()
        cursor = scan.blocks(scan.columns if needs_blocks else Intervals.of([]))
        return self._resolved(step, cursor, variants, homes, spellers)

    def _resolved(
        self,
        step: StepRecords,
        cursor: BlockCursor,
        variants: Variants,
        homes: Int64s,
        spellers: Spellers,
    ) -> Calls:
        cell, spelling, own, maps = spellers

        def offers(ranks_own: bool) -> Iterator[Offers]:
            if ranks_own:
                yield Offers(own, Needs.ITS_ALLELE)
                yield Offers(own[lack_gt(step, own)])
                yield Offers(own, Needs.SOME_ALT)
                yield Offers(own, Needs.SOME_ALLELE)
            yield Offers(own)
            if self._infers:
                others, variant = _neighbours(step.records, variants, cell, spelling, homes)
                refs = step.alleles.refs(step.records, variant, others, np.zeros_like(others))
                refs = refs[_could_share_a_site(step, others, variants, variant)]
                refs = refs[~np.isin(_pairs(refs), _pairs(own))]
                yield Offers(refs[_have_rivals(step, refs)], Needs.SOME_ALT, is_inferred=True)
                yield Offers(refs, is_inferred=True)

        home, site = np.nonzero((homes >= 0) & self._infers)
        order = homes[home, site].argsort(kind="stable")
        columns = homes[home, site][order]
        points = Points(columns, columns, site[order].astype(np.int32))
        blocks = masked_blocks(step.scan, cursor, Intervals.points(columns))
        sites = new_sites(homes.max(axis=0), homes.max(axis=0) + 1)
        sites["allele_count"], sites["star"], sites["any_allele"] = 3, OTHER_ALLELE, OTHER_ALLELE
        lacks = self.lacks(variants, step.scan.loaded_for) if step.scan.loaded_for else None
        resolving = OverlapPolicy.AS_CALLED, step, blocks, sites, points
        resolved = partial(resolve, *resolving, lacks=lacks)
        batch = resolved(offers(False), maps)
        if batch.repeats.any():  # rare, and only then must each genotype be looked at
            batch = replace(resolved(offers(True), maps), repeats=batch.repeats)
        mask_doubtful(self._catalog, variants, batch)
        return Calls(variants, batch, own)


def _own_refs(
    step: StepRecords, cell: Int64s, variant: Int64s, allele: Int64s
) -> tuple[Array, Array]:
    """Of records that have the variant as that allele; and the maps to a variant's alleles."""
    refs = step.alleles.refs(step.records, variant, cell, np.zeros_like(cell))
    longest = np.int64(step.alleles.lists["count"].max(initial=1))
    pairs, pair_of_ref = np.unique(refs["allele_count"] * longest + allele, return_inverse=True)
    counts, spelled = np.divmod(pairs, longest)
    pair, number = expand(counts)
    refs["allele"], refs["allele_map"] = allele, longest + offsets_of(counts)[pair_of_ref]
    # The first map, in which no ALT is the variant, serves every record of something else.
    others = np.minimum(np.arange(longest), 1) * OTHER_ALLELE
    own = np.where(number == spelled[pair], THE_VARIANT, (number > 0) * OTHER_ALLELE)
    return refs, np.append(others, own).astype(np.int32)


def _points(*columns: Int64s) -> Intervals:
    starts = np.concatenate(columns, axis=None)
    return Intervals.points(starts[starts >= 0])


def _variant_cells(records: Records, columns: Int64s) -> Int64s:
    """Those that start in one of the columns, in the order of their files."""
    cells = records.cells
    is_variant = (cells["is_block"] == VARIANT) & (cells["shift"] >= 0)
    chosen = np.flatnonzero(is_variant & _points(columns).contain(records.starts))
    return chosen[np.lexsort((cells["ordinal"][chosen], cells["column"][chosen]))]


def _spellers(
    records: Records, variants: Variants, spelled_at: Int64s
) -> tuple[Int64s, Int64s, Int64s]:
    """For each ALT that is one of the spellings: its cell, that spelling, and its number."""
    chosen, spellings = _variant_cells(records, spelled_at), variants.spellings
    cells = records.cells.take(chosen)
    columns = records.columns.keys() & {ALLELES, SVLEN}
    split = Split.of_records(Records(cells, {k: records.columns[k].take(chosen) for k in columns}))
    spans = split.spans(true_lengths(cells))
    spelled_spans = np.where(
        pc.starts_with(spellings["at_alt"], "<"),
        spellings["stop"].to_numpy() - spellings["column"].to_numpy(),
        pc.binary_length(spellings["at_ref"]),
    )
    places = pc.index_in(
        keys_of([cells["column"][split.record], spans, split.svlen], split.ref, split.alt),
        keys_of(
            [spelled_at, spelled_spans, spellings["svlen"].to_numpy()],
            spellings["at_ref"],
            spellings["at_alt"],
        ),
    )
    found = np.asarray(places.is_valid())
    return chosen[split.record[found]], places.drop_null().to_numpy(), split.allele[found]


def _neighbours(
    records: Records, variants: Variants, spellers: Int64s, spelling: Int64s, homes: Int64s
) -> tuple[Int64s, Int64s]:
    """Each record that starts where a variant does, as written or normalised; and that variant."""
    cells, columns = [spellers], [variants.spellings["column"].to_numpy()[spelling]]
    for home in homes:
        order = home.argsort()
        cells.append(_variant_cells(records, home))
        columns.append(variants.columns[order[home[order].searchsorted(records.starts[cells[-1]])]])
    cell, column = np.concatenate(cells), np.concatenate(columns)
    order = first_appearances([cell, column])[1]
    order = order[
        np.lexsort((records.cells["ordinal"][cell[order]], records.cells["column"][cell[order]]))
    ]
    first, stop = (variants.columns.searchsorted(column[order], side) for side in ("left", "right"))
    owner, step = expand(stop - first)
    return cell[order][owner], first[owner] + step


def _pairs(refs: Array) -> Int64s:
    return np.asarray(refs["site"].astype(np.int64) << 32 | refs["cell"])


def _have_rivals(step: StepRecords, refs: Array) -> Array:
    """By ref: whether some sample may have several of them at its site."""
    if step.scan.has_split_samples:
        return np.ones(len(refs), bool)
    firsts = step.records.cells["callset"][refs["cell"]]
    starts = refs["site"].astype(np.int64) << 32 | firsts
    order = starts.argsort(kind="stable")
    overlap = (starts + refs["count"])[order][:-1] > starts[order][1:]
    return np.isin(refs["site"], refs["site"][order][1:][overlap])


def _could_share_a_site(
    step: StepRecords, cell: Int64s, variants: Variants, variant: Int64s
) -> Array:
    """Both must be made of bases, or both be symbolic and of one size."""
    ends = fixed_lengths(step.records, step.alleles)
    wanted = np.asarray(pc.starts_with(variants.rows["alt"], "<")) * variants.spans
    is_as_long = site_svlens(step.records)[cell] == variants.rows["svlen"].to_numpy()[variant]
    return np.asarray((ends[cell] == wanted[variant]) & is_as_long)
