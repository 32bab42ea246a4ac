"""The alleles of a combined gVCF's records, in which every call speaks for all that it covers."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations_with_replacement, pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from genarray.core.batch import ANY_ALLELES
from genarray.core.errors import GenarrayWarning
from genarray.core.fields import GT, PL
from genarray.core.intervals import Int64s
from genarray.core.ragged import MISSING, Array, Ragged, decode, first_appearances, offsets_of
from genarray.scan.conform import as_numbers
from genarray.sites._resolve import ANY_ALLELE, PATCH, Evidence
from genarray.sites.alleles import NON_REF, SPANNING_DELETION, Alleles, merge_alleles
from genarray.sites.bases import first_bases
from genarray.sites.resolve import NO_BASE, SiteBatch

_MOST_GENOTYPES = 2**16  # that are searched for the lowest PL


def cutting_alleles(alleles: Alleles) -> list[int]:
    """The deletions and MNVs, which make a call reach past its first position."""
    return [number for number, alt in enumerate(alleles.alts, 1) if _cuts(alleles.ref, alt)]


def _cuts(ref: str, alt: str) -> bool:
    if len(ref) < 2 or not (alt.isalpha() or alt == SPANNING_DELETION):
        return False
    if len(alt) == len(ref):
        return sum(base != other for base, other in zip(ref, alt, strict=True)) > 1
    return len(alt) < len(ref)


def cut_short(cells: Array) -> None:
    """Make each record end where the next one of its file begins."""
    is_cut = cells["cut"] > 0
    lost = (cells["span"] - (cells["cut"] - 1).clip(1)).clip(0) * is_cut
    cells["span"] -= lost
    cells["overhang"] += lost


@dataclass(frozen=True)
class Combiner:
    """The records must have one sample in each cell."""

    reference: Callable[[Int64s], Array] | None
    cutting: Callable[[Alleles], list[int]] = cutting_alleles  # those that become `*`
    reads_pl: bool = True
    reads_gt: bool = True
    least_pl: bool = False  # under a deletion, GT is that of the lowest PL

    def combined(self, batch: SiteBatch) -> SiteBatch:
        """It must have been resolved under GenomicsDB's policy."""
        batch.refs = batch.refs.take(np.lexsort((batch.samples_of(batch.refs), batch.refs["site"])))
        batch.patches = self._span(batch)
        _merge_alleles(batch, first_bases(batch, _bases_of_own(batch), self.reference))
        sites, patched = batch.sites.take(batch.patches["site"]), batch.patches["allele"]
        patched[:] = np.choose(patched, [0, sites["star"], sites["any_allele"]])
        return batch

    def _span(self, batch: SiteBatch) -> Array:
        """Make each deletion or MNV a `*` past its start. A patch's 1 is `*`, and 2 <NON_REF>."""
        step, refs = batch.step, batch.refs
        kinds = step.alleles.of_cell[refs["cell"]]
        is_variant = step.records.cells["is_block"][refs["cell"]] == 0
        spanning = np.flatnonzero(is_variant & (refs["evidence"] != Evidence.RECORD))
        no_pl = Ragged.empty(len(step.records), np.int8)
        pl = as_numbers(step.records.columns[PL]) if self.reads_pl else no_pl
        counts = pl.lengths[refs["cell"]]
        ploidies = step.records.columns[GT].lengths[refs["cell"]] * self.reads_gt
        group, firsts, _ = first_appearances([each[spanning] for each in (kinds, counts, ploidies)])
        order = spanning[group.argsort(kind="stable")]
        patches, bounds = [np.empty(0, PATCH)], pairwise(offsets_of(np.bincount(group)))
        for first, (start, stop) in zip(spanning[firsts], bounds, strict=True):
            alleles, chosen = step.alleles.distinct[kinds[first]], order[start:stop]
            if not (cutting := self.cutting(alleles)):
                continue
            refs["evidence"][chosen], refs["allele"][chosen] = Evidence.DELETION, cutting[0]
            count, ploidy = int(counts[first]), int(ploidies[first])
            if not count or (len(cutting) == 1 and not self.least_pl):
                continue
            numbers, absent = decode(pl.take(refs["cell"][chosen]).values)
            values = np.where(absent | np.isnan(numbers), np.inf, numbers).reshape(-1, count)
            values = np.pad(values, [(0, 0), (0, 1)], constant_values=np.inf)
            implied = _implied_ploidy(len(alleles.alts) + 1, count) or ploidy or 2
            homozygous = [min(_index_of([allele] * implied), count) for allele in cutting]
            refs["allele"][chosen] = np.array(cutting)[values[:, homozygous].argmin(axis=1)]
            if self.least_pl and 0 < comb(ploidy + 2, 2) - 1 < _MOST_GENOTYPES:
                is_shown = ~step.fails[refs["cell"][chosen]]
                patches += _least_pl(batch, refs[chosen[is_shown]], values[is_shown], ploidy)
        return np.concatenate(patches)


def _least_pl(batch: SiteBatch, refs: Array, values: Array, ploidy: int) -> list[Array]:
    """The refs have the same alleles. Each one's last value stands for any that it lacks."""
    patches = []
    for star in np.unique(refs["allele"]).tolist():
        reduced = [0, star, *({int(refs["any_allele"][0])} - {-1})]
        genotypes = [*combinations_with_replacement(range(len(reduced)), ploidy)]
        genotypes.sort(key=lambda each: each[::-1])
        own = (sorted(reduced[number] for number in each) for each in genotypes)
        places = [min(_index_of(each), values.shape[1] - 1) for each in own]
        rows = np.flatnonzero((refs["allele"] == star) & (values[:, places] < np.inf).any(axis=1))
        found = np.empty((len(rows), ploidy), PATCH)
        found["site"], found["element"] = refs["site"][rows, None], range(ploidy)
        found["sample"] = batch.samples_of(refs[rows])[:, None]
        found["allele"] = np.array(genotypes)[values[rows][:, places].argmin(axis=1)]
        patches.append(found.ravel())
    return patches


def _index_of(genotype: list[int]) -> int:
    """In VCF's order. Its alleles rise."""
    return sum(comb(allele + k, k + 1) for k, allele in enumerate(genotype))


def _implied_ploidy(alleles: int, count: int) -> int:
    ploidy = next(n for n in range(1, count + 1) if comb(alleles + n - 1, n) >= count)
    return ploidy if comb(alleles + ploidy - 1, ploidy) == count else 0


class _Part(NamedTuple):
    """What decides how a call's alleles renumber."""

    kind: int
    is_block: int
    evidence: int
    star: int


def _merge_alleles(batch: SiteBatch, bases: Array) -> None:
    """Set each record's alleles, in the order of its samples, and the calls' maps to them."""
    refs, table, has_any = batch.refs, batch.step.alleles, batch.has_any_allele
    is_block = batch.records.cells["is_block"][refs["cell"]]
    keys = [table.of_cell[refs["cell"]], is_block, refs["evidence"], refs["allele"]]
    part_of_ref, firsts, _ = first_appearances([refs["site"], *keys])
    parts = [_Part(*row) for row in np.column_stack(keys)[firsts].tolist()]
    maps: list[int] = []
    layouts: dict[tuple[str, ...], int] = {}
    merge = cache(partial(_merge, table.distinct, layouts, maps))
    plain, layout = np.unique(bases * 2 + has_any, return_inverse=True)
    layout = np.array([merge((), chr(key // 2), key % 2)[0] for key in plain.tolist()])[layout]
    sites, bounds = np.unique(refs["site"][firsts], return_index=True)
    starts: list[int] = []
    spans = pairwise([*bounds.tolist(), len(parts)])
    for site, (first, stop) in zip(sites.tolist(), spans, strict=True):
        layout[site], own = merge(tuple(parts[first:stop]), chr(bases[site]), int(has_any[site]))
        starts += own
    refs["allele_map"] = np.array(starts, np.int64)[part_of_ref]
    batch.allele_maps = np.array(maps, np.int32)
    batch.set_alleles(layouts, layout)


def _merge(
    kinds: list[Alleles],
    layouts: dict[tuple[str, ...], int],
    maps: list[int],
    parts: tuple[_Part, ...],
    base: str,
    has_any: int,
) -> tuple[int, list[int]]:
    """Adds the alleles to `layouts` and the parts' maps to `maps`, and returns their places."""
    added = [_added(kinds[part.kind], part, base) for part in parts]
    site = merge_alleles([*(each for each in added if each.alts), Alleles(base, ())])
    if any(each.alts and each.ref != "N" and not site.ref.startswith(each.ref) for each in added):
        warnings.warn(
            "records at one position have REFs that contradict each other, and are merged "
            "under the longest; were the samples called against one reference?",
            GenarrayWarning,
            stacklevel=1,
        )
    numbers, starts = {alt: number for number, alt in enumerate(site.alts, 1)}, []
    for part, each in zip(parts, added, strict=True):
        kind = kinds[part.kind]
        if part.star:
            other = ANY_ALLELE if kind.any_index > 0 else MISSING
            mapped = [other] * len(kind.alts)
            mapped[part.star - 1] = numbers[SPANNING_DELETION]
        else:
            pairs = zip(each.alts, each.extended(site.ref), strict=True)
            known = {own: numbers[merged] for own, merged in pairs}
            known |= dict.fromkeys(ANY_ALLELES, ANY_ALLELE)
            mapped = [known.get(alt, MISSING) for alt in kind.alts]
        starts.append(len(maps))
        maps += [0, *mapped]
    alleles = base if site.ref == "N" else site.ref, *site.alts, *[NON_REF] * has_any
    return layouts.setdefault(alleles, len(layouts)), starts


def _added(kind: Alleles, part: _Part, base: str) -> Alleles:
    """What a call adds to the record's alleles."""
    if part.star:
        return Alleles(base, (SPANNING_DELETION,))
    alts = () if part.is_block else kind.variant.alts
    if part.evidence != Evidence.RECORD:  # only a symbolic allele still means something further on
        return Alleles(base, tuple(alt for alt in alts if alt.startswith("<")))
    return Alleles(kind.ref, alts)


def _bases_of_own(batch: SiteBatch) -> Int64s:
    """As `SiteBatch.block_bases`, from the records that start at each site."""
    table, found = batch.step.alleles, np.full(len(batch), NO_BASE)
    letters = [ord(each.ref[0] if "A" <= each.ref[0] <= "Z" else "N") for each in table.distinct]
    bases = np.array(letters, np.int64)[table.of_cell[batch.refs["cell"]]]
    has_base = (batch.refs["evidence"] == Evidence.RECORD) & (bases != ord("N"))
    keys = batch.samples_of(batch.refs).astype(np.int64) << 8 | bases
    np.minimum.at(found, batch.refs["site"][has_base], keys[has_base])
    return found
