"""What a member's other alleles over a variant's bases say of it.

The catalog keeps an MNP apart from its SNPs, and callers write one change either way.
"""

from collections import defaultdict
from dataclasses import dataclass, fields, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.genotyper import Genotyper
from genarray.catalog.own_calls import OwnCalls
from genarray.catalog.reader import Catalog
from genarray.catalog.zygosity import Calls, Zygosity
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import PADDING, Array, expand, offsets_of

_COPIES = np.array([{Zygosity.HET: 1, Zygosity.HOM_ALT: 2}.get(z, 0) for z in Zygosity], np.int8)


@dataclass(frozen=True)
class FamilyCalls:
    """The variants that a proband carries, by the family's members."""

    zygosity: Array  # also by what lies within other alleles
    is_covered: Array  # has some other allele over its bases
    may_carry: Array  # within that allele; of the proband, a second copy
    source: Int64s  # the variant whose call stands for it
    second: Int64s  # that of the other copy, if it is in a different allele, or else -1


class Overlaps:
    """Some calls, and those of the variants around them, which are numbered after them."""

    def __init__(
        self, catalog: Catalog, genotyper: Genotyper, calls: Calls, region: Intervals
    ) -> None:
        self._catalog, variants = catalog, calls.variants
        self._parts = [calls, *_around(catalog, genotyper, calls, region)]
        self._zygosities = np.concatenate([each.zygosities for each in self._parts])
        self._copies = _COPIES[self._zygosities]
        rows = pa.concat_tables(
            each.variants.rows.select(["column", "stop", "ref", "alt"]) for each in self._parts
        ).combine_chunks()
        self._ref, self._alt = ref, alt = rows["ref"], rows["alt"]
        self._starts, stops = rows["column"].to_numpy(), rows["stop"].to_numpy()
        lengths = np.array([np.asarray(pc.binary_length(each)) for each in (ref, alt)])
        self._is_bases = np.asarray(pc.ascii_is_alpha(alt))
        self._is_substitution = self._is_bases & (lengths[0] == lengths[1])
        self._is_long = lengths[0] > 1
        firsts = (pc.utf8_slice_codeunits(each, 0, 1) for each in (ref, alt))
        is_indel = (lengths.min(axis=0) == 1) & np.asarray(pc.equal(*firsts))
        self._is_complex = self._is_bases & ~self._is_substitution & ~is_indel

        carried = np.flatnonzero(self._copies.any(axis=1))
        carried = carried[self._starts[carried].argsort(kind="stable")]
        later = self._starts[carried].searchsorted(stops[carried]) - np.arange(len(carried)) - 1
        first, step = expand(later.clip(0))
        pairs = np.array([carried[first], carried[first + step + 1]])
        pairs = np.concatenate([pairs, pairs[::-1]], axis=1)
        # Small variants lie under any structural one, and say nothing of it.
        self._pairs = pairs[:, (pairs[0] < len(variants)) & self._is_bases[pairs[0]]]

    def read(self, places: Int64s, first_relative: int) -> tuple[Int64s, FamilyCalls]:
        """For the members at those places, of whom the proband is the first."""
        count = len(self._parts[0].variants)
        carried = np.flatnonzero(self._copies[:count, places[0]])
        zygosity = self._zygosities[np.ix_(carried, places)]
        source = carried[:, None].repeat(len(places), axis=1)
        family_calls = FamilyCalls(
            zygosity,
            zygosity == Zygosity.OTHER_ALT,
            np.zeros(zygosity.shape, bool),
            source,
            np.full_like(source, -1),
        )
        pairs = self._pairs[:, self._copies[self._pairs[0], places[0]] > 0]
        pair, member = np.nonzero(self._copies[np.ix_(pairs[1], places)])
        variant, other = pairs[:, pair]
        row = np.asarray(carried.searchsorted(variant))
        family_calls.is_covered[row, member] = True
        # An allele that the proband has beside the variant is not the variant in other words.
        may_be_it = self._copies[other, places[0]] == 0
        hides = may_be_it & self._is_bases[other]
        hides &= self._is_complex[variant] | self._is_complex[other]
        family_calls.may_carry[row[hides], member[hides]] = True

        alike = self._is_substitution[variant] & self._is_substitution[other]
        alike &= self._is_long[variant] | self._is_long[other]
        others = defaultdict[tuple[int, int], list[int]](list)
        for at_row, at_member, each in np.array([row, member, other])[:, alike].T.tolist():
            others[at_row, at_member].append(each)
        for at, found in others.items():
            self._substitute(family_calls, at, found, places, at[1] >= first_relative)
        family_calls.may_carry[:, 1:] &= _COPIES[zygosity[:, 1:]] == 0
        return carried, family_calls

    def _substitute(
        self,
        family_calls: FamilyCalls,
        at: tuple[int, int],
        others: list[int],
        places: Int64s,
        is_relative: bool,
    ) -> None:
        """Base by base, among a member's SNPs and MNPs. The change with fewest copies decides."""
        variant, copies = int(family_calls.source[at]), self._copies[:, places[at[1]]]
        changes = {each: self._changes(each) for each in (variant, *others)}
        wanted = changes[variant]
        holders = [[n for n in changes if copies[n] and each in changes[n]] for each in wanted]
        if not (holders and all(holders)):
            sharing = [each for each in others if {*wanted} & {*changes[each]}]
            family_calls.may_carry[at] |= not self._copies[sharing, places[0]].all()
            return

        def as_one_call(found: list[int]) -> tuple[int, int, int]:
            """The copies, their source and the second."""
            if whole := [each for each in found if copies[each] == 2]:
                return 2, whole[0], -1
            # Two het records that both have REF may be one haplotype, written twice.
            without_ref = (
                n for n in found if len(found) > 1 and not self._has_ref(n, places[at[1]])
            )
            if (first := next(without_ref, None)) is None:
                return 1, found[0], -1
            return 2, first, next(each for each in found if each != first)

        calls = [*map(as_one_call, holders)]
        if is_relative and len({source for count, source, _ in calls if count == 1}) > 1:
            family_calls.may_carry[at] = True  # if they are in cis
            return
        count, family_calls.source[at], family_calls.second[at] = min(calls)
        family_calls.zygosity[at] = Zygosity.HOM_ALT if count == 2 else Zygosity.HET
        family_calls.may_carry[at] = count == 1 and min(map(len, holders)) > 1

    def _changes(self, variant: int) -> list[tuple[int, str]]:
        bases = zip(self._ref[variant].as_py(), self._alt[variant].as_py(), strict=True)
        start = int(self._starts[variant])
        return [(start + n, new) for n, (old, new) in enumerate(bases) if old != new]

    def _has_ref(self, variant: int, sample: int) -> bool:
        own = self._own_calls(np.array([variant]), np.array([sample]))
        return bool(own.has_allele(0)[0])

    def own_calls(self, source: Int64s, second: Int64s, sample: Int64s) -> OwnCalls:
        """The reads of a second allele that has the variant count as its reads too."""
        own = self._own_calls(source, sample)
        if not len(twice := np.flatnonzero(second >= 0)):
            return own
        depth = own.alt_depth.copy()
        depth[twice] += self._own_calls(second[twice], sample[twice]).alt_depth
        return replace(own, alt_depth=np.minimum(depth, own.allele_depths))

    def _own_calls(self, variant: Int64s, sample: Int64s) -> OwnCalls:
        offsets = offsets_of(np.array([len(each.variants) for each in self._parts]))
        part = offsets.searchsorted(variant, "right") - 1
        read = [
            OwnCalls.read(
                self._catalog, self._parts[n], variant[part == n] - offsets[n], sample[part == n]
            )
            for n in np.unique(part)
        ]
        if len(read) == 1:
            return read[0]
        ploidy = max(each.gt.shape[1] for each in read)
        for n, each in enumerate(read):
            widths = (0, 0), (0, ploidy - each.gt.shape[1])
            read[n] = replace(each, gt=np.pad(each.gt, widths, constant_values=PADDING))
        joined = (np.concatenate([getattr(e, f.name) for e in read]) for f in fields(OwnCalls))
        return OwnCalls(*joined).take(part.argsort(kind="stable").argsort())


def _around(catalog: Catalog, genotyper: Genotyper, calls: Calls, region: Intervals) -> list[Calls]:
    """Of the variants that overlap the carried ones from beyond their ends, or the region's."""
    variants = calls.variants
    is_wanted = _COPIES[calls.zygosities].any(axis=1)
    is_wanted &= np.asarray(pc.ascii_is_alpha(variants.rows["alt"]))
    if not is_wanted.any():
        return []
    starts, (first, last) = variants.columns[is_wanted], variants.columns[[0, -1]].tolist()
    bases = Intervals.covering(starts, starts + variants.spans[is_wanted])
    inside = region & Intervals.of([(first + 1, max(last, first + 1))])
    edges = (bases - inside) | Intervals.points(variants.columns[:1])
    ids = variants.rows["variant_id"].to_numpy()
    steps = (
        each.where(
            ~np.isin(each.rows["variant_id"].to_numpy(), ids)
            & bases.overlap(each.columns, each.columns + each.spans)
        )
        for each in catalog.listing.steps(edges)
    )
    return [*genotyper.calls(steps)]
