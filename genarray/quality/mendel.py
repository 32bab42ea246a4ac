"""Counts the sites at which a child's genotype cannot have come from its parents'."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genarray.core.errors import GenarrayWarning
from genarray.core.fields import GT
from genarray.core.intervals import Int64s
from genarray.core.mitochondrion import mitochondrial
from genarray.core.ragged import MISSING, PADDING, Array, narrowest_type
from genarray.core.sex_chromosomes import Sex
from genarray.quality.call_quality import filtered
from genarray.runtime.tuning import Tuning
from genarray.samples.linkage import UNKNOWN_PARS
from genarray.samples.values import PARENTS
from genarray.scan.request import Request, ready_samples
from genarray.scan.snapshot import Snapshot
from genarray.sites import _dense
from genarray.sites.table import SiteTable, site_tables


class Mendel(NamedTuple):
    """For all calls and for those that pass, by sample."""

    errors: Int64s
    sites: Int64s
    has_parent: Array  # by sample


class _Alleles(NamedTuple):
    """Sites by samples. A call of more than two alleles is missing."""

    first: Array
    second: Array

    @classmethod
    def of(cls, table: SiteTable) -> "_Alleles":
        """With a last sample that has no calls, for a parent who is not there."""
        column, shape = table.columns[GT], (table.count, table.samples)
        ploidy = max(int(column.lengths.max(initial=0)) // table.samples, 2)
        kind = narrowest_type(PADDING, int(table.batch.sites["allele_count"].max(initial=1)))
        calls = np.empty((*shape, ploidy), kind)
        _dense.spread_genotypes(column, calls, np.empty(shape, np.uint8))
        calls[(calls[..., 2:] != PADDING).any(axis=2)] = MISSING
        return cls(
            *(np.pad(calls[..., n], [(0, 0), (0, 1)], constant_values=MISSING) for n in (0, 1))
        )

    def among(self, samples: Int64s) -> "_Alleles":
        return _Alleles(self.first[:, samples], self.second[:, samples])

    def can_give(self, allele: Array, is_diploid: Array) -> Array:
        """A missing allele may be any, and so may the one that a haploid call should have."""
        is_open = (self.first < 0) | (self.second == MISSING) | (is_diploid & (self.second < 0))
        return np.asarray(is_open | (self.first == allele) | (self.second == allele))

    @property
    def has_alt(self) -> Array:
        return np.asarray((self.first > 0) | (self.second > 0))


def mendel_errors(snapshot: Snapshot, request: Request, tuning: Tuning) -> Mendel:
    """Of the request's samples, whether or not it has their parents."""
    errors, sites = np.zeros((2, 2, len(request.samples)), np.int64)
    has_parent = np.zeros(len(request.samples), bool)
    if not (members := _children_and_parents(snapshot, request)):
        return Mendel(errors, sites, has_parent)
    pedigree = snapshot.sample_table.pedigree(members)
    place_of = {name: place for place, name in enumerate(request.samples)}
    places = np.array([place_of.get(name, -1) for name in members])
    child = np.flatnonzero((places >= 0) & ((pedigree.father >= 0) | (pedigree.mother >= 0)))
    trio, sex = (child, pedigree.father[child], pedigree.mother[child]), pedigree.sex[child]
    has_parent[places[child]] = True
    linked = snapshot.sex_chromosomes.linked(snapshot.contigs)
    kinds = linked.x, linked.y, mitochondrial(snapshot.contigs)
    if snapshot.sex_chromosomes.pars is None and request.columns & (linked.x | linked.y):
        warnings.warn(UNKNOWN_PARS, GenarrayWarning, stacklevel=2)
    of_members = replace(request, samples=members, starts_inside=True)
    for table, _ in site_tables(snapshot, of_members, tuning):
        alleles, columns = _Alleles.of(table), table.batch.sites["column"]
        on_x, on_y, on_mt = (each.contain(columns)[:, None] for each in kinds)
        own, father, mother = map(alleles.among, trio)
        is_tested, fits = _judged(own, father, mother, sex, on_x, on_y, on_mt)
        fails = np.pad(filtered(table.batch), [(0, 0), (0, 1)])
        passes = ~np.logical_or.reduce([fails[:, each] for each in trio])
        for scope, counted in enumerate([is_tested, is_tested & passes]):
            errors[scope, places[child]] += np.count_nonzero(counted & ~fits, axis=0)
            sites[scope, places[child]] += np.count_nonzero(counted, axis=0)
    return Mendel(errors, sites, has_parent)


def _children_and_parents(snapshot: Snapshot, request: Request) -> list[str]:
    if not snapshot.has_sample_table:
        return []
    table, members = snapshot.sample_table.of(request.samples), set[str]()
    with warnings.catch_warnings(action="ignore", category=GenarrayWarning):
        ready = ready_samples(snapshot, request.columns, None)
    is_ready = {*ready}.__contains__
    for column in PARENTS:
        for child, parent in zip(request.samples, table.text(column).to_pylist(), strict=True):
            members.update((child, parent) if is_ready(parent) else ())
    return [name for name in ready if name in members]


def _judged(
    child: _Alleles,
    father: _Alleles,
    mother: _Alleles,
    sex: Array,
    on_x: Array,
    on_y: Array,
    on_mt: Array,
) -> tuple[Array, Array]:
    """Sites by children: whether the call can be tested, and whether it fits."""
    is_autosomal = ~(on_x | on_y | on_mt)
    from_father, from_mother = (
        [p.can_give(a, is_autosomal) for a in child] for p in (father, mother)
    )
    from_both = (from_father[0] & from_mother[1]) | (from_father[1] & from_mother[0])
    from_one = np.where(on_y, from_father[0], from_mother[0])
    # Most callers write one copy as a homozygote.
    is_diploid = child.second >= 0
    is_single = (child.second == PADDING) | (child.second == child.first)
    may_have_two = is_diploid & (is_autosomal | (on_x & (sex != Sex.MALE)))
    may_have_one = is_single & ~is_autosomal & ~((sex == Sex.FEMALE) & (on_y | may_have_two))
    is_variant = child.has_alt | father.has_alt | mother.has_alt
    is_tested = (child.first >= 0) & (may_have_two | may_have_one) & is_variant
    return is_tested, (may_have_two & from_both) | (may_have_one & from_one)
