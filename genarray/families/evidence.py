"""Which of a family's calls can be believed, and what they then say."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import product
from numbers import Real

import numpy as np

from genarray.catalog.genotyper import Genotyper
from genarray.catalog.own_calls import OwnCalls
from genarray.catalog.reader import Catalog
from genarray.catalog.zygosity import Zygosity
from genarray.core.errors import QueryError
from genarray.core.fields import DP
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import Sex
from genarray.families.members import Family
from genarray.families.overlaps import FamilyCalls
from genarray.scan.thresholds import NO_MINIMUMS, evidence_fields

# At a mitochondrion's depth, errors alone give some reads of any base.
_MITOCHONDRIAL_ERRORS = 0.01


class Locus(enum.IntEnum):
    """The first three are those of Linkage."""

    AUTOSOMAL = 0
    X = 1
    Y = 2
    MITOCHONDRIAL = 3


@dataclass(frozen=True)
class Limits:
    min_gq: float
    min_dp: float
    min_ab: float
    max_parent_alt: float
    any_filter: bool

    def __post_init__(self) -> None:
        for name in "min_gq", "min_dp", "min_ab", "max_parent_alt":
            if not (isinstance(value := getattr(self, name), Real) and float(value) >= 0):
                raise QueryError(f"{name} must be a number of 0 or more, not {value!r}")
        if self.min_ab > 0.5:
            raise QueryError(f"min_ab is a fraction of at most 0.5, not {self.min_ab!r}")


def lacks_reads(catalog: Catalog, sample: str, columns: Int64s, spans: Int64s) -> Array:
    """For each stretch of the genome: whether a block of the sample dips to no reads there."""
    homes = catalog.in_store(columns)
    home, stretch = np.nonzero(homes >= 0)
    starts, stops = homes[home, stretch], homes[home, stretch] + spans[stretch]
    genotyper = Genotyper(catalog, [sample], evidence_fields(catalog.snapshot.fields))
    scan = genotyper.scan(Intervals.covering(starts, stops))
    blocks = scan.blocks(scan.columns).over(scan.columns)
    lowest = {key: each for key, each in blocks.columns.items() if key != DP}  # so MIN_DP counts
    fails = (NO_MINIMUMS.failures(blocks.band(), each) for each in (blocks.columns, lowest))
    unread = blocks.rows[np.logical_or(*fails)]
    is_unread = Intervals.covering(unread["column"], unread["stop"]).overlap(starts, stops)
    return np.isin(np.arange(len(columns)), stretch[is_unread])


@dataclass(frozen=True)
class Genotypes:
    """Variants by a family's members. `locus` has one column."""

    family: Family
    locus: Array
    zygosity: Array
    is_deleted: Array  # the call is that of a deletion over the variant
    may_carry: Array  # within some other allele over its bases
    is_trusted: Array
    proves_absence: Array  # so well that a child's variant is de novo

    @classmethod
    def as_called(
        cls, family: Family, locus: Array, family_calls: FamilyCalls, is_deleted: Array
    ) -> "Genotypes":
        """Believing every call, they let through all that the parents' reads could."""
        called = locus[:, None], family_calls.zygosity, is_deleted, family_calls.may_carry
        return cls(family, *called, np.ones(is_deleted.shape, bool), ~family_calls.is_covered)

    def take(self, rows: Array) -> "Genotypes":
        arrays = (getattr(self, field.name) for field in fields(self)[1:])
        return Genotypes(self.family, *(each[rows] for each in arrays))

    def guesses(self, is_open: Array) -> Iterator["Genotypes"]:
        """Each way in which the proband's and the parents' open calls could be settled."""
        parents = [(Zygosity.HET, Zygosity.HOM_REF)] * len(self.family.parents)
        for guess in product((Zygosity.HET, Zygosity.HOM_ALT), *parents):
            zygosity = self.zygosity.copy()
            for member, each in zip([0, *self.family.parents], guess, strict=True):
                zygosity[is_open[:, member], member] = each
            may_carry, proves = self.may_carry & ~is_open, self.proves_absence | is_open
            yield replace(self, zygosity=zygosity, may_carry=may_carry, proves_absence=proves)

    def on(self, locus: Locus) -> Array:
        return np.asarray(self.locus[:, 0] == locus)

    @cached_property
    def is_hemizygous(self) -> Array:
        is_male = self.family.sex == Sex.MALE
        return np.asarray((self.locus == Locus.Y) | ((self.locus == Locus.X) & is_male))

    @cached_property
    def _counts(self) -> Array:
        """A female's calls on Y are reads of X."""
        is_void = (self.locus == Locus.Y) & (self.family.sex == Sex.FEMALE)
        return np.asarray(self.is_trusted & ~is_void)

    @cached_property
    def is_called_carrier(self) -> Array:
        """Believed or not."""
        return np.asarray((self.zygosity == Zygosity.HET) | (self.zygosity == Zygosity.HOM_ALT))

    @cached_property
    def carries(self) -> Array:
        return np.asarray(self.is_called_carrier & self._counts)

    @cached_property
    def hom(self) -> Array:
        """Or hemizygous, however the caller wrote that."""
        return np.asarray(self.carries & ((self.zygosity == Zygosity.HOM_ALT) | self.is_hemizygous))

    @cached_property
    def het(self) -> Array:
        return np.asarray(self.carries & ~self.hom)

    @cached_property
    def lacks(self) -> Array:
        return np.asarray(self.is_called_without & ~self.may_carry)

    @cached_property
    def is_called_without(self) -> Array:
        is_other = self.zygosity == Zygosity.OTHER_ALT
        return np.asarray((is_other | (self.zygosity == Zygosity.HOM_REF)) & self._counts)

    def judged(self, calls: OwnCalls, limits: Limits, allows_mosaic: bool) -> "Genotypes":
        """With `allows_mosaic`, a hemizygous proband may have as few ALT reads as a het."""
        # A record that has no such field cannot be tested, but one with `.` there fails.
        depth = np.fmin(calls.dp, np.where(calls.block_bases, np.nan, calls.allele_depths))
        least = np.where(self.is_hemizygous, limits.min_dp / 2, limits.min_dp)
        is_trusted = (depth >= least) | ~calls.has_depth | (least == 0)
        is_trusted &= (calls.gq >= limits.min_gq) | ~calls.has_gq | (limits.min_gq == 0)
        is_trusted &= self.is_called_carrier | ~calls.has_allele(-1)
        is_trusted[:, 0] &= calls.passes[:, 0] | limits.any_filter

        # A block does not say what its other reads show.
        alt = np.where(calls.block_bases, calls.allele_depths - calls.ref_depth, calls.alt_depth)
        if limits.min_ab:
            is_trusted &= ~self._is_unbalanced(calls, alt, limits.min_ab, allows_mosaic)
        errors = (self.locus == Locus.MITOCHONDRIAL) * _MITOCHONDRIAL_ERRORS * depth
        has_alt = (alt > np.fmax(limits.max_parent_alt, errors)) & (calls.block_bases <= 1)
        # Only where the child's record has no depths either is there nothing more to ask.
        has_reads = (depth > 0) | (~calls.has_depth & ~calls.has_depth[:, :1])
        proves = self.proves_absence & has_reads & ~has_alt
        return replace(self, is_trusted=is_trusted, proves_absence=proves)

    def _is_unbalanced(
        self, calls: OwnCalls, alt: Array, least: float, allows_mosaic: bool
    ) -> Array:
        """False where there are no depths by allele."""
        total = calls.allele_depths
        # The record of a site that was split has lost the other ALT's reads, but not from DP.
        whole = np.fmax(total, calls.dp)
        with np.errstate(invalid="ignore", divide="ignore"):
            has_alt, lacks_alt = alt / total >= least, alt / total < least
            has_more, lacks_more = (total - alt) / total > least, (whole - alt) / whole < least
        is_single = (self.zygosity == Zygosity.HOM_ALT) | self.is_hemizygous
        has_more[:, 0] &= ~(allows_mosaic & self.is_hemizygous[:, 0])
        is_odd = lacks_alt | np.where(is_single, has_more, lacks_more & calls.has_allele(0))
        # Heteroplasmy can be of any degree.
        is_odd &= self.locus != Locus.MITOCHONDRIAL
        return np.where(self.is_called_carrier, is_odd, has_alt)
