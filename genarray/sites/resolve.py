"""The one place that decides which stored call speaks for a sample at a site."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from genarray.core.batch import ANY_ALLELES, BLOCK, FILLER, Records, true_lengths
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array, Ragged, expand
from genarray.scan.blocks import BlockCalls
from genarray.scan.reader import Scan
from genarray.sites import _resolve
from genarray.sites._resolve import CALL_REF, SITE, Evidence, Needs, OverlapPolicy, Resolver
from genarray.sites.alleles import AlleleTable

NO_BASE = np.iinfo(np.int64).max
_NO_REFS = np.empty(0, CALL_REF)


@dataclass(frozen=True)
class StepRecords:
    """What the `calls` arrays have over one step."""

    scan: Scan
    records: Records
    alleles: AlleleTable
    genotypes: Ragged  # as they are to be written, where the records have them as they came
    fails: Array  # for each sample of each cell: its genotype was masked

    @cached_property
    def has_failures(self) -> Array:
        """By cell: whether a chosen sample's genotype was masked."""
        cells = self.records.cells
        cell, slot = expand(cells["size"])
        cell, slot = cell[self.fails], slot[self.fails]
        found = np.zeros(len(cells), bool)
        found[cell[self.scan.sample_of[cells["callset"][cell] + slot] >= 0]] = True
        return found

    @cached_property
    def long_cells(self) -> tuple[Int64s, Int64s, Int64s]:
        """Those that can speak past their own site, latest first, with their starts and stops."""
        cells = self.records.cells
        is_long = (true_lengths(cells) > 1) & (cells["is_block"] != FILLER)
        chosen = np.flatnonzero(is_long | (cells["is_block"] == BLOCK))
        cells = cells.take(chosen)
        order = np.lexsort((cells["ordinal"], cells["shift"], cells["column"]))[::-1]
        starts = cells["column"][order]
        return chosen[order], starts, starts + cells["span"][order]


class Points(NamedTuple):
    """Where blocks and earlier records are looked for. The columns rise."""

    columns: Int64s
    positions: Int64s  # these differ from the columns only at a telomere
    sites: Array  # int32

    @classmethod
    def of(cls, sites: Array) -> "Points":
        covered = np.flatnonzero(sites["is_covered"])
        return cls(sites["column"][covered], sites["position"][covered], covered.astype(np.int32))


class Offers(NamedTuple):
    """Records that start at their sites."""

    refs: Array  # of CALL_REF
    needs: Needs = Needs.NOTHING  # of a sample's genotype
    is_inferred: bool = False  # they are records of other variants


@dataclass
class SiteBatch:
    """Some sites, and for each sample the call that speaks there.

    Calls in records are listed in `refs`, a band at a time. A call that is a block from a run is
    only a number in `block_of`.
    """

    step: StepRecords
    sites: Array  # of SITE
    refs: Array  # of CALL_REF
    allele_maps: Array
    patches: Array  # of PATCH
    blocks: BlockCalls
    block_of: Array  # samples by sites, with -1 for none; it has no rows if there are no blocks
    claims: Array  # `record_evidence`, or its one value, broadcast
    block_bases: Int64s  # by site: `sample << 8 | base` of the first block that starts there
    repeats: Int64s  # by sample
    layouts: Sequence[tuple[str, ...]] = ()  # the sites' distinct allele lists, REF first
    cuts: tuple[int, ...] = ()  # columns at which only the step's bounds part a gVCF's records

    def __len__(self) -> int:
        return len(self.sites)

    @property
    def records(self) -> Records:
        return self.step.records

    @property
    def sample_count(self) -> int:
        return len(self.step.scan.request.samples)

    @property
    def known_allele_counts(self) -> Array:
        """By site: the number of its alleles, with REF but without <NON_REF> or <*>."""
        return np.asarray(self.sites["allele_count"] - (self.sites["any_allele"] >= 0))

    @cached_property
    def record_evidence(self) -> Array:
        """Sites by samples, as Evidence, without the blocks."""
        return np.ascontiguousarray(self.claims)

    @property
    def evidence(self) -> Array:
        """Sites by samples, as Evidence."""
        if not len(self.block_of):
            return self.record_evidence
        return np.where(self.block_of.T >= 0, np.uint8(Evidence.REFERENCE), self.record_evidence)

    @cached_property
    def has_shape(self) -> Array:
        """Shapes by sites: whether a block of that shape speaks there."""
        return self.kinds_by_site(self.blocks.rows["shape"], len(self.blocks.shapes))

    def kinds_by_site(self, kinds: Array, count: int) -> Array:
        """The same for any other numbering of the blocks."""
        has_kind = np.zeros((count + 1, len(self)), bool)
        kinds = np.concatenate([[count], kinds], dtype=np.int32)
        _resolve.find_kinds(kinds, self.block_of, has_kind.view(np.uint8))
        return has_kind[:count]

    @property
    def has_calls(self) -> Array:
        """By site."""
        found = np.asarray(self.has_shape.any(axis=0))
        found[self.refs["site"]] = True
        return found

    @property
    def has_any_allele(self) -> Array:
        """By site: whether some call there has <NON_REF> or <*>."""
        found = np.asarray(self.has_shape[self._shapes_with_alt].any(axis=0))
        found[self.refs["site"][self.refs["any_allele"] >= 0]] = True
        return found

    @cached_property
    def is_plain(self) -> Array:
        """By site: it has only blocks from runs, whose values already follow its alleles."""
        has_alt = self._shapes_with_alt
        calls_alt = [(allele_of(np.array(each.gt, int)) > 0).any() for each in self.blocks.shapes]
        is_bare = self.has_shape[~has_alt].any(axis=0)
        plain = np.asarray(~(is_bare & self.has_shape[has_alt].any(axis=0)))
        plain &= ~self.has_shape[~has_alt & np.array(calls_alt, bool)].any(axis=0)
        plain[self.refs["site"]] = False
        return plain

    @property
    def _shapes_with_alt(self) -> Array:
        return np.array([bool(each.alt) for each in self.blocks.shapes], bool)

    def samples_of(self, refs: Array) -> Array:
        """The first sample of each."""
        callsets = self.records.cells["callset"][refs["cell"]] + refs["slot"]
        return np.asarray(self.step.scan.sample_of[callsets])

    def slots_of(self, refs: Array, samples: Int64s) -> Int64s:
        """The place of each of these samples in its ref's band."""
        sample_of, firsts = self.step.scan.sample_of, self.records.cells["callset"][refs["cell"]]
        # By sample and then by callset, since a sample may have several.
        keys = np.sort(sample_of.astype(np.int64) * len(sample_of) + np.arange(len(sample_of)))
        wanted = samples * len(sample_of) + firsts
        return np.asarray(keys[keys.searchsorted(wanted)] - wanted)

    def ref_numbers(self) -> Array:
        """Sites by samples: each call's place in `refs`, or -1."""
        numbers = np.full(self.claims.shape, -1, np.int32)
        _resolve.find_refs(self.records.cells, self.refs, self.step.scan.sample_of, numbers)
        return numbers

    def positions(self) -> tuple[Int64s, Int64s]:
        """Each site's place in the store's contigs, and its POS."""
        contig, pos = self.step.scan.snapshot.contigs.locate(self.sites["column"])
        return contig, pos + (self.sites["position"] - self.sites["column"])

    def set_alleles(self, layouts: Iterable[tuple[str, ...]], layout_of_site: Int64s) -> None:
        """<NON_REF> or <*> is the last of a layout that has it."""
        self.layouts, self.sites = list(layouts), self.sites.take(np.arange(len(self)))
        self.sites["layout"] = layout_of_site
        numbers = {
            "allele_count": [len(each) for each in self.layouts],
            "star": [each.index("*", 1) if "*" in each[1:] else -1 for each in self.layouts],
            "any_allele": [
                len(each) - 1 if each[-1] in ANY_ALLELES else -1 for each in self.layouts
            ],
        }
        for name, values in numbers.items():
            self.sites[name] = np.array(values)[layout_of_site]


def new_sites(columns: Int64s, stops: Int64s) -> Array:
    sites = np.zeros(len(columns), SITE)
    sites["column"], sites["position"], sites["stop"] = columns, columns, stops
    sites["is_covered"] = True
    return sites


def resolve(
    policy: OverlapPolicy,
    step: StepRecords,
    blocks: BlockCalls,
    sites: Array,
    points: Points,
    offers: Iterable[Offers],
    allele_maps: Array,
    lacks: Array | None = None,
) -> SiteBatch:
    """A sample takes the first offer that it has. Without one, the policy decides.

    Outside what it was loaded for, a record that was left out may outrank any that reaches the
    site, so only its own record of the site speaks. `lacks` is by site and group, if the sites'
    columns alone do not tell.
    """
    samples = len(step.scan.request.samples)
    evidence, repeats = np.zeros((len(sites), samples), np.uint8), np.zeros(samples, np.int64)
    block_of = np.full((samples * bool(blocks), len(sites)), -1, np.int32)
    bases = np.full(len(sites), NO_BASE)
    _resolve.cover_with_blocks(blocks, points, step.scan.sample_of, block_of, bases)
    resolver = Resolver(step, blocks, allele_maps, evidence, block_of)
    withheld = None
    if loaded_for := step.scan.loaded_for:
        lacks = loaded_for.lacks(sites["column"]) if lacks is None else lacks
        withheld = np.ascontiguousarray(lacks[:, loaded_for.group_of]) if lacks.any() else None
    is_open = withheld is not None
    for refs, needs, is_inferred in chain(offers, [Offers(_NO_REFS, is_inferred=True)] * is_open):
        if withheld is not None and is_open and is_inferred:
            resolver.withhold(withheld.view(np.uint8))
            is_open = False
        resolver.claim(refs, needs, repeats)
        if resolver.claimed == evidence.size:
            break
    if resolver.claimed < evidence.size and len(points.columns):
        cells, starts, stops = step.long_cells
        near = Intervals.of([(points.columns[0], points.columns[-1] + 1)])
        resolver.cover(policy, cells[near.overlap(starts, stops)], points)
    evidence = resolver.final_evidence()
    if withheld is not None and not is_open:
        evidence[withheld] = Evidence.NONE
    return SiteBatch(step, sites, *resolver.results(), blocks, block_of, evidence, bases, repeats)
