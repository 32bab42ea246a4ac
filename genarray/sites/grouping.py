"""Gathers variant records into sites."""

from dataclasses import dataclass

import numpy as np

from genarray.core.batch import Records, true_lengths
from genarray.core.intervals import Int64s, distinct
from genarray.core.ragged import Array, first_appearances
from genarray.sites.alleles import SPANNING_DELETION, Alleles, AlleleTable
from genarray.sites.svlen import site_svlens


def places_of(cells: Array) -> Int64s:
    """A number for each position, that rises with it and tells POS 0 from POS 1."""
    places: Int64s = cells["column"] * 4 + cells["shift"] + 1
    return places


def fixed_lengths(records: Records, table: AlleleTable) -> Int64s:
    """By cell: the length that its site must have, or 0 if REF can be extended to any."""
    lengths = true_lengths(records.cells)
    is_fixed = table.cells_with(lambda each: each.is_symbolic)
    if table.has_star:
        is_star = table.cells_with(lambda each: each.variant.alts == (SPANNING_DELETION,))
        spelled = np.array([len(each.ref) for each in table.distinct])[table.of_cell]
        is_fixed |= is_star & (lengths != spelled)
    return np.where(is_fixed, lengths, 0)


@dataclass(frozen=True)
class Grouping:
    places: Int64s  # of the sites
    layouts: list[Alleles]  # the distinct allele lists
    layout_of_site: Int64s
    cells: Int64s  # the variant records, in the order in which they were taken
    site_of_cell: Int64s
    own_layouts: Int64s  # by distinct allele list: the layout of a site that has only those alleles


class _Site:
    """One that is being built, at a position with several kinds of record."""

    def __init__(self, alleles: Alleles, end: int, svlen: int) -> None:
        self.ref, self.alts = alleles.ref, dict.fromkeys(alleles.alts)
        self.size = end, svlen  # of its symbolic alleles, or 0
        self.bands: set[int] = set()

    @property
    def alleles(self) -> Alleles:
        return Alleles(self.ref, tuple(self.alts))

    def fits(self, other: "_Site") -> bool:
        shorter, longer = sorted((self.ref, other.ref), key=len)
        is_alike = self.size == other.size and longer.startswith(shorter)
        return is_alike and self.bands.isdisjoint(other.bands)

    def shares_an_alt(self, other: "_Site") -> bool:
        alts = self.alts if len(self.ref) >= len(other.ref) else {*self.alleles.extended(other.ref)}
        return any(alt in alts for alt in other.alleles.extended(self.ref))

    def absorb(self, other: "_Site") -> None:
        if len(other.ref) > len(self.ref):
            self.ref, self.alts = other.ref, dict.fromkeys(self.alleles.extended(other.ref))
        self.alts |= dict.fromkeys(other.alleles.extended(self.ref))
        self.bands |= other.bands


def group_records(records: Records, table: AlleleTable, variants: Int64s) -> Grouping:
    """`variants` are the cells that found sites."""
    keys = [records.cells["row"], records.cells["ordinal"], places_of(records.cells)]
    variants = variants[np.lexsort([key[variants] for key in keys])]
    cells = records.cells.take(variants)
    places = places_of(cells)

    # By their texts, which hash much faster.
    by_texts = {each.variant.texts: each.variant for each in table.distinct}
    numbers = {texts: number for number, texts in enumerate(by_texts)}
    kinds = np.array([numbers[each.variant.texts] for each in table.distinct], np.int64)
    kind = kinds[table.of_cell[variants]]
    end = fixed_lengths(records, table)[variants]
    svlen = site_svlens(records)[variants]
    keys = [places, kind, end, svlen]
    repeats = bool(cells["ordinal"].any())
    if repeats:  # a sample's second record with the same alleles goes to a second group
        keys.append(first_appearances([*keys, cells["callset"]])[2])
    group_of_cell, firsts = _numbered(_leaders(keys))

    group_places, layout = places[firsts], kind[firsts]
    site_of_group = np.arange(len(firsts))  # as the first group of that site
    starts = np.flatnonzero(np.diff(group_places, prepend=-1, append=-1))
    known = list(by_texts.values())
    if repeats:  # two bands share a sample if one has the other's first row
        rows = distinct(cells["row"])
        bounds = rows.searchsorted([cells["row"], cells["row"] + cells["size"]])
        bands = np.column_stack([group_of_cell, *bounds])
    for position in np.flatnonzero(np.diff(starts) > 1).tolist():
        groups = range(starts[position], starts[position + 1])
        pending = {g: _Site(known[layout[g]], end[firsts[g]], svlen[firsts[g]]) for g in groups}
        here = slice(firsts[groups[0]], places.searchsorted(group_places[groups[0]], "right"))
        if repeats and cells["ordinal"][here].any():
            for group, low, high in bands[here].tolist():
                pending[group].bands.update(range(low, high))
        for group, site in _settle(pending, site_of_group).items():
            alleles = by_texts.setdefault(site.alleles.texts, site.alleles)
            layout[group] = numbers.setdefault(alleles.texts, len(numbers))

    site_numbers, founders = _numbered(site_of_group)
    site_of_cell = site_numbers[group_of_cell]
    layouts = [*by_texts.values()], layout[founders]
    return Grouping(group_places[founders], *layouts, variants, site_of_cell, kinds)


def _leaders(keys: list[Array]) -> Int64s:
    """For each item, the first with the same keys. They are sorted by the first key."""
    places = keys[0]
    leaders = np.arange(len(places))
    leaders[1:][places[1:] == places[:-1]] = 0
    leaders = np.maximum.accumulate(leaders)
    # Most positions have one kind of record, and need no sorting.
    is_mixed = np.zeros(len(places), bool)
    for key in keys[1:]:
        is_mixed[leaders[key != key[leaders]]] = True
    mixed = np.flatnonzero(is_mixed[leaders])
    groups, firsts, _ = first_appearances([key[mixed] for key in keys])
    leaders[mixed] = mixed[firsts[groups]]
    return leaders


def _numbered(leaders: Int64s) -> tuple[Int64s, Int64s]:
    """Each item's group, and each group's first item."""
    leads = leaders == np.arange(len(leaders))
    return leads.cumsum()[leaders] - 1, np.flatnonzero(leads)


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
