"""What each sample has of each variant, and the totals of that.

A variant is resolved as a site of three alleles: REF, the variant, and any other.
"""

import enum
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from genarray.catalog._band_sums import sum_bands
from genarray.catalog._marks import count_marks, sum_by_group
from genarray.catalog.listing import Variants
from genarray.catalog.without_gt import ungenotyped_carriers
from genarray.core.batch import Records
from genarray.core.fields import GT
from genarray.core.genotypes import allele_of, code_of, count_alleles
from genarray.core.intervals import Int64s
from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import MISSING, PADDING, Array, Ragged, expand, offsets_of
from genarray.sites import _dense
from genarray.sites._resolve import Evidence
from genarray.sites.remap import Remapper
from genarray.sites.resolve import SiteBatch

THE_VARIANT, OTHER_ALLELE = 1, 2
CALLED = "het", "hom_alt", "hom_ref", "other_alt"
SUMMED = *CALLED, "ac", "an", "repeats"
"""The totals that add up over samples, and are 0 for one without a call."""
_MISSING_MARK, _REF_MARK, _VARIANT_MARK, _OTHER_MARK = 1, 2, 4, 8
_MARKS = 16  # their combinations


class Zygosity(enum.IntEnum):
    NO_CALL = 0
    HOM_REF = 1
    HET = 2
    HOM_ALT = 3
    OTHER_ALT = 4
    NO_GT = 5  # it has a record of the variant, without a genotype


def _zygosity_of(marks: int) -> Zygosity:
    if marks & _VARIANT_MARK:
        return Zygosity.HOM_ALT if marks == _VARIANT_MARK else Zygosity.HET
    if marks & _OTHER_MARK:
        return Zygosity.OTHER_ALT
    return Zygosity.HOM_REF if marks & _REF_MARK else Zygosity.NO_CALL


_BY_MARKS = bytes(map(_zygosity_of, range(256)))


def zygosities_of(gt: Array, alleles: Int64s) -> Array:
    """Variants by samples, from a genotype slice's rows and each variant's allele in its row."""
    cases = [gt == alleles[:, None, None], gt > 0, gt == 0, gt == MISSING]
    marks = np.select(cases, np.array([_VARIANT_MARK, _OTHER_MARK, _REF_MARK, _MISSING_MARK], "B"))
    return np.asarray(np.frombuffer(_BY_MARKS, np.uint8)[np.bitwise_or.reduce(marks, axis=2)])


def are_own(refs: Array) -> Array:
    """By CALL_REF: whether it is of a record that has the variant itself among its ALTs."""
    return np.asarray((refs["evidence"] == Evidence.RECORD) & (refs["allele"] > 0))


@dataclass(frozen=True)
class Groups:
    of_sample: Array  # int32
    count: int

    @classmethod
    def one(cls, samples: int) -> "Groups":
        return cls(np.zeros(samples, np.int32), 1)


@dataclass(frozen=True)
class Calls:
    """Some variants, by all the samples."""

    variants: Variants
    batch: SiteBatch
    offers: Array  # a CALL_REF for every record of a variant, with its number there as `allele`

    @cached_property
    def zygosities(self) -> Array:
        translated = self._marks.tobytes().translate(_BY_MARKS)
        zygosities = np.frombuffer(translated, np.uint8).reshape(self._marks.shape)
        carriers = ungenotyped_carriers(self.batch, are_own(self.batch.refs))
        if len(carriers[0]):
            zygosities = zygosities.copy()
            zygosities[carriers] = Zygosity.NO_GT
        return zygosities

    @property
    def has_ref(self) -> Array:
        return np.asarray(self._marks & _REF_MARK > 0)

    def totals(self) -> Int64s:
        """Variants by SUMMED, as they were called."""
        totals = self.totals_by(Groups.one(self.batch.sample_count))
        return np.column_stack([totals[:, 0], self._repeats()])

    def totals_by(self, groups: Groups) -> Int64s:
        """Variants by groups by SUMMED, but for the repeats."""
        batch = self.batch
        totals = np.zeros((len(self.variants), groups.count, len(SUMMED) - 1), np.int64)
        stored, is_summed = batch.step.genotypes, np.zeros(len(batch.refs), bool)
        if isinstance(stored, PackedGenotypes) and stored.sizes.shape[1] == 1:
            terms = _totals_by_alleles()
            is_summed = sum_bands(batch, batch.refs, stored.bands, terms, groups.of_sample, totals)
        if not is_summed.any():
            return _totals(self.genotypes, self._marks, groups)
        refs, is_left = batch.refs[~is_summed], np.asarray((batch.block_of >= 0).any(axis=0))
        is_left[refs["site"]] = True
        if not is_left.any():
            return totals
        rest = Remapper(batch, refs).genotypes(is_left)
        rest = Ragged.from_lengths(rest.lengths[is_left], rest.values)
        totals[is_left] += _totals(rest, _marks_of(rest, batch.sample_count), groups)
        return totals

    def _repeats(self) -> Int64s:
        """By variant: the samples' records of it that do not count."""
        batch, counts = self.batch, np.zeros(len(self.variants), np.int64)
        if batch.repeats.any():
            chosen_before = offsets_of(batch.step.scan.sample_of >= 0)
            for sign, refs in (1, self.offers), (-1, batch.refs[are_own(batch.refs)]):
                first = batch.records.cells["callset"][refs["cell"]] + refs["slot"]
                chosen = chosen_before[first + refs["count"]] - chosen_before[first]
                np.add.at(counts, refs["site"], sign * chosen)
        return counts

    def records_of(self, variant: Int64s, sample: Int64s) -> tuple[Records, Int64s, Int64s, Int64s]:
        """For calls that exist: their records, and each's cell, slot and number for the variant."""
        batch, step = self.batch, self.batch.step
        number = batch.ref_numbers()[variant, sample]
        in_record, refs = number >= 0, batch.refs.take(number[number >= 0])
        used, places = np.unique(refs["cell"], return_inverse=True)
        parts = [
            Records(step.records.cells, step.records.columns | {GT: step.genotypes}).take(used)
        ]
        cell, slot, allele = (np.zeros(len(number), np.int64) for _ in range(3))
        cell[in_record], slot[in_record] = places, batch.slots_of(refs, sample[in_record])
        allele[in_record] = refs["allele"] * (refs["evidence"] == Evidence.RECORD)
        if not in_record.all():
            parts.append(batch.blocks.records(batch.block_of[sample, variant][~in_record]))
            cell[~in_record] = len(used) + np.arange(len(parts[1]))
        return step.scan.merge(parts), cell, slot, allele

    @cached_property
    def genotypes(self) -> Ragged:
        """A band of all the samples for each variant, whose allele is 1. Any other ALT is 2."""
        return Remapper(self.batch).genotypes()

    @cached_property
    def _marks(self) -> Array:
        return _marks_of(self.genotypes, self.batch.sample_count)


def _marks_of(genotypes: Ragged, samples: int) -> Array:
    marks = np.zeros((len(genotypes), samples), np.uint8)
    _dense.mark_alleles(genotypes, marks)
    return marks


def _totals(genotypes: Ragged, marks: Array, groups: Groups) -> Int64s:
    """Variants by groups by SUMMED, but for the repeats."""
    of_mark = np.frombuffer(_BY_MARKS, np.uint8, _MARKS)
    terms = np.column_stack([of_mark == Zygosity[name.upper()] for name in CALLED]).astype(np.int64)
    samples = np.zeros((len(marks), groups.count, len(CALLED)), np.int64)
    if groups.count == 1:
        count_marks(marks, marked := np.zeros((len(marks), _MARKS), np.int64))
        samples[:, 0] = np.column_stack([marked[:, each > 0].sum(axis=1) for each in terms.T])
    else:
        sum_by_group(marks, np.arange(len(marks)), groups.of_sample, terms, samples)
    return np.concatenate([samples, copies_by_group(genotypes, groups)], axis=2)


def copies_by_group(genotypes: Ragged, groups: Groups) -> Int64s:
    """Variants by groups by `ac` and `an`."""
    if groups.count == 1:
        copies = count_alleles(genotypes, np.full(len(genotypes), 3)).values.reshape(-1, 3)
        return np.column_stack([copies[:, THE_VARIANT], copies.sum(axis=1)])[:, None]
    alleles, samples = allele_of(np.arange(4 * (OTHER_ALLELE + 2))), len(groups.of_sample)
    terms = np.column_stack([alleles == THE_VARIANT, alleles >= 0]).astype(np.int64)
    planes = genotypes.values.view(np.uint8).reshape(-1, samples)
    copies = np.zeros((len(genotypes), groups.count, 2), np.int64)
    sum_by_group(planes, expand(genotypes.lengths // samples)[0], groups.of_sample, terms, copies)
    return copies


@cache
def _totals_by_alleles() -> Int64s:
    """Those of one call, by its two alleles."""
    codes = [PADDING, *code_of(np.arange(-1, 3), np.zeros(4, int))]
    pairs = np.array([*product(codes, repeat=2)], np.int8)
    calls = Ragged.from_lengths(np.full(len(pairs), 2), pairs.ravel())
    return _totals(calls, _marks_of(calls, 1), Groups.one(1)).reshape(len(codes), len(codes), -1)
