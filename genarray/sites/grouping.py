"""Gathers variant records into sites."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from genarray.core.arrow import distinct_texts
from genarray.core.batch import ALLELES, Records
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.sites.alleles import Alleles, merge_alleles, parse_alleles


def places_of(cells: Array) -> Int64s:
    """A number for each position, that rises with it and tells POS 0 from POS 1."""
    places: Int64s = cells["column"] * 4 + cells["shift"] + 1
    return places


@dataclass(frozen=True)
class AlleleTable:
    """The distinct allele lists of a batch, and which of them each cell has."""

    distinct: list[Alleles]
    of_cell: Int64s

    @classmethod
    def of(cls, records: Records) -> "AlleleTable":
        texts, of_cell = distinct_texts(records.columns[ALLELES])
        return cls([parse_alleles(text) for text in texts], of_cell)

    @cached_property
    def counts(self) -> Int64s:
        """Of each list's alleles."""
        return np.array([len(each.alts) + 1 for each in self.distinct], np.int64)

    @cached_property
    def deleted(self) -> Int64s:
        """For the lists' alleles, end to end."""
        pairs = [pair for each in self.distinct for pair in each.deleted]
        return np.array(pairs, np.int64).reshape(-1, 2)


@dataclass(frozen=True)
class Sites:
    places: Int64s
    layouts: list[Alleles]  # the distinct allele lists
    layout_of_site: Int64s
    cells: Int64s  # the variant records, in the order in which they were taken
    site_of_cell: Int64s


@dataclass
class _Site:
    """One that is being built, at a position with several kinds of record."""

    alleles: Alleles
    end: int  # of its symbolic alleles, or 0
    bands: set[int] = field(default_factory=set)

    def fits(self, other: "_Site") -> bool:
        shorter, longer = sorted((self.alleles.ref, other.alleles.ref), key=len)
        ends_agree = self.end == other.end or 0 in (self.end, other.end)
        return ends_agree and longer.startswith(shorter) and self.bands.isdisjoint(other.bands)

    def shares_an_alt(self, other: "_Site") -> bool:
        ref = max(self.alleles.ref, other.alleles.ref, key=len)
        return not set(self.alleles.extended(ref)).isdisjoint(other.alleles.extended(ref))

    def absorb(self, other: "_Site") -> None:
        self.alleles = merge_alleles([self.alleles, other.alleles])
        self.end = max(self.end, other.end)
        self.bands |= other.bands


def find_sites(records: Records, table: AlleleTable, variants: Int64s) -> Sites:
    """`variants` are the cells that found sites."""
    cells = records.cells.take(variants)
    order = np.lexsort((cells["row"], cells["ordinal"], places_of(cells)))
    variants, cells = variants[order], cells.take(order)
    places = places_of(cells)

    numbers: dict[Alleles, int] = {}
    kinds = [numbers.setdefault(each.variant, len(numbers)) for each in table.distinct]
    kind = np.array(kinds, np.int64)[table.of_cell[variants]]
    is_symbolic = np.array([each.is_symbolic for each in numbers], bool)[kind]
    end = np.where(is_symbolic, cells["span"] + cells["overhang"], 0)
    keys = [places, kind, end]
    repeats = bool(cells["ordinal"].any())
    if repeats:  # a sample's second record with the same alleles goes to a second group
        keys.append(first_appearances([*keys, cells["callset"]])[2])
    group_of_cell, firsts, _ = first_appearances(keys)

    group_places, layout = places[firsts], kind[firsts]
    site_of_group = np.arange(len(firsts))  # as the first group of that site
    starts = np.flatnonzero(np.diff(group_places, prepend=-1, append=-1))
    known = list(numbers)
    for position in np.flatnonzero(np.diff(starts) > 1).tolist():
        groups = range(starts[position], starts[position + 1])
        pending = {g: _Site(known[layout[g]], int(end[firsts[g]])) for g in groups}
        here = slice(firsts[groups[0]], places.searchsorted(group_places[groups[0]], "right"))
        if repeats and cells["ordinal"][here].any():
            members = zip(
                group_of_cell[here].tolist(), cells["callset"][here].tolist(), strict=True
            )
            for group, band in members:
                pending[group].bands.add(band)
        for group, site in _settle(pending, site_of_group).items():
            layout[group] = numbers.setdefault(site.alleles, len(numbers))

    founders, site_numbers = np.unique(site_of_group, return_inverse=True)
    return Sites(
        group_places[founders],
        list(numbers),
        layout[founders],
        variants,
        site_numbers[group_of_cell],
    )


def _settle(groups: dict[int, _Site], site_of_group: Int64s) -> dict[int, _Site]:
    sites: dict[int, _Site] = {}
    for number, group in groups.items():
        fitting = [founder for founder, site in sites.items() if site.fits(group)]
        if fitting:
            founder = next((f for f in fitting if sites[f].shares_an_alt(group)), fitting[0])
            sites[founder].absorb(group)
            site_of_group[number] = founder
        else:
            sites[number] = group
    return sites


def first_appearances(keys: list[Array]) -> tuple[Int64s, Int64s, Int64s]:
    """Number the distinct keys by first appearance.

    Returns each item's group, each group's first item, and each item's place in its group.
    """
    order = np.lexsort(keys)
    is_first = np.zeros(len(order), bool)
    is_first[:1] = True
    for key in keys:
        is_first[1:] |= np.diff(key[order]) != 0
    sorted_group = is_first.cumsum() - 1
    group, rank = np.empty_like(order), np.empty_like(order)
    group[order] = order[is_first].argsort().argsort()[sorted_group]
    rank[order] = np.arange(len(order)) - np.flatnonzero(is_first)[sorted_group]
    return group, np.sort(order[is_first]), rank
