"""Goes through a scan step by step, and gives its sites in batches of a bounded size."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Protocol, TypeVar

import numpy as np

from genarray.core.intervals import Int64s, Intervals, distinct, runs_costing
from genarray.core.ragged import Array
from genarray.runtime.threads import map_ahead
from genarray.runtime.tuning import Tuning
from genarray.scan.blocks import BlockCalls, BlockCursor
from genarray.scan.reader import Scan, reading_threads
from genarray.sites._resolve import OverlapPolicy
from genarray.sites.alleles import Alleles
from genarray.sites.resolve import Offers, Points, SiteBatch, StepRecords, new_sites, resolve

T = TypeVar("T")

# A site's own columns take the room of this many calls.
_LEAST_COST = 16
# A call takes this many times the room once it has a cell of its own.
CELL_EXPANSION = 16


@dataclass(frozen=True)
class SitePlan:
    """A step's sites, which are found before any sample's call is looked for."""

    step: StepRecords
    cursor: BlockCursor
    sites: Array  # of SITE
    own: Array  # a CALL_REF for each record that starts at a site, by site
    allele_maps: Array
    layouts: list[Alleles]
    costs: Int64s  # by site, in calls
    cuts: tuple[int, ...] = ()
    earlier: tuple["SitePlan", ...] = ()  # of the sites that reach the step from beyond a seam

    @property
    def columns(self) -> Intervals:
        """Where blocks are needed. A gVCF's records have all those of their stretch."""
        starts, stops = self.sites["column"], self.sites["stop"]
        return Intervals.covering(starts, np.where(self.sites["is_variant"], starts + 1, stops))

    def resolved(self, policy: OverlapPolicy, blocks: BlockCalls) -> SiteBatch:
        points, offers = Points.of(self.sites), [Offers(self.own)]
        batch = resolve(policy, self.step, blocks, self.sites, points, offers, self.allele_maps)
        return replace(batch, cuts=self.cuts)

    def between(self, first: int, stop: int) -> "SitePlan":
        start, end = self.own["site"].searchsorted([first, stop])
        own = self.own.take(np.arange(start, end))  # as bytes, where a copy goes field by field
        own["site"] -= first
        return replace(self, sites=self.sites[first:stop], own=own, costs=self.costs[first:stop])


class Policy(Protocol):
    """Where sites are, and what each sample has there."""

    @property
    def is_sparse(self) -> bool:
        """Whether it needs only the blocks at which a variant record starts."""

    def step_bytes(self, scan: Scan, usual: int) -> int: ...
    def plan(self, scan: Scan, step: Intervals) -> SitePlan: ...
    def resolve(self, plan: SitePlan) -> SiteBatch: ...


def site_batches(
    scan: Scan,
    policy: Policy,
    tuning: Tuning,
    sink: Callable[[SiteBatch], T],
    cut: Callable[[Intervals], Iterable[Intervals]] = lambda step: [step],
) -> Iterator[T]:
    """What the sink makes of each batch, in order. Both run on several threads.

    `cut` parts a step whose sites would outweigh its stored data.
    """

    def slices(step: Intervals) -> list[tuple[SitePlan, int, int]]:
        plan = policy.plan(scan, step)
        return [part for each in (*plan.earlier, plan) for part in slices_of(each)]

    def slices_of(plan: SitePlan) -> list[tuple[SitePlan, int, int]]:
        runs = runs_costing(plan.costs.clip(_LEAST_COST), tuning.slice_calls)
        return [(plan, first, stop) for first, stop in runs if first < stop]

    def resolved(part: tuple[SitePlan, int, int]) -> T:
        return sink(policy.resolve(part[0].between(*part[1:])))

    threads, step_bytes = reading_threads(), max(policy.step_bytes(scan, tuning.step_bytes), 1)
    steps = map(cut, scan.steps(step_bytes, tuning.window if policy.is_sparse else 1))
    plans = map_ahead(slices, chain.from_iterable(steps), 1 if scan.gvcf_count else threads)
    return map_ahead(resolved, chain.from_iterable(plans), threads)


def stretches(edges: Int64s, columns: Intervals) -> tuple[Array, tuple[int, ...]]:
    """A SITE from each edge to the next, within the columns; and their ends that are no edges."""
    cuts = tuple(each for each in (columns.start, columns.stop) if not (edges == each).any())
    bounds = distinct(np.concatenate([edges, columns.starts, columns.stops]))
    firsts = np.flatnonzero(columns.contain(bounds))
    return new_sites(bounds[firsts], bounds[firsts + 1]), cuts


def every_edge(starts: Int64s, stops: Int64s, columns: Intervals) -> Int64s:
    """Those that make each position of these intervals a record, as far as it is in the columns."""
    inside = Intervals.covering(starts, stops) & columns
    return np.append(inside.each(), inside.stops)
