"""A record's alleles, and how those of several records merge."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from genarray.core.arrow import distinct_texts
from genarray.core.batch import ALLELES, ANY_ALLELES, Records
from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, offsets_of
from genarray.sites._resolve import ALLELE, ALLELE_LIST, CALL_REF, Evidence

SPANNING_DELETION, NON_REF = "*", ANY_ALLELES[0]


@dataclass(frozen=True)
class Alleles:
    ref: str
    alts: tuple[str, ...]

    @cached_property
    def variant(self) -> "Alleles":
        """Without `<NON_REF>` and `<*>`."""
        return Alleles(self.ref, tuple(alt for alt in self.alts if alt not in ANY_ALLELES))

    @cached_property
    def any_index(self) -> int:
        """The place of `<NON_REF>` or `<*>` among all the alleles, or -1."""
        return next((n for n, alt in enumerate(self.alts, 1) if alt in ANY_ALLELES), -1)

    @cached_property
    def is_symbolic(self) -> bool:
        """Breakends count too: no such allele spells the bases that it stands for."""
        return not all(alt.isalpha() or alt == SPANNING_DELETION for alt in self.variant.alts)

    @cached_property
    def vouched(self) -> int:
        """How many bases from POS a variant record's 0/0 says are the reference's, at most."""
        return 0 if self.is_symbolic else COLUMN_LIMIT if self.any_index > 0 else len(self.ref)

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return self.ref, *self.alts

    @cached_property
    def described(self) -> bytes:
        """Each allele as an ALLELE, REF first."""
        rows = [
            (*_deleted(self.ref, alt), alt in ANY_ALLELES, alt == SPANNING_DELETION)
            for alt in self.texts
        ]
        return np.array(rows, ALLELE).tobytes()

    def extended(self, ref: str) -> tuple[str, ...]:
        """The ALTs as they are written under a REF that begins with this one."""
        if not (suffix := ref[len(self.ref) :]):
            return self.alts
        return tuple(alt + suffix if alt.isalpha() else alt for alt in self.alts)


@dataclass(frozen=True)
class AlleleTable:
    """The distinct allele lists of some records, and which of them each cell has."""

    distinct: list[Alleles]
    of_cell: Int64s
    lists: Array  # of ALLELE_LIST
    alleles: Array  # of ALLELE, for the lists end to end

    @classmethod
    def of(cls, records: Records) -> "AlleleTable":
        texts, of_cell = distinct_texts(records.columns[ALLELES])
        distinct, lists = [*map(parse_alleles, texts)], np.empty(len(texts), ALLELE_LIST)
        lists["count"] = [len(each.texts) for each in distinct]
        lists["first"] = offsets_of(lists["count"])[:-1]
        lists["any_allele"] = [each.any_index for each in distinct]
        lists["vouched"] = [each.vouched for each in distinct]
        alleles = np.frombuffer(b"".join([each.described for each in distinct]), ALLELE)
        return cls(distinct, of_cell, lists, alleles)

    @property
    def has_star(self) -> bool:
        return bool(self.alleles["is_star"].any())

    def cells_with(self, test: Callable[[Alleles], object]) -> Array:
        return np.array([bool(test(each)) for each in self.distinct], bool)[self.of_cell]

    def refs(self, records: Records, site: Int64s, cell: Int64s, allele_map: Int64s) -> Array:
        """A CALL_REF for each of these whole records, at its own site."""
        refs, lists = np.zeros(len(cell), CALL_REF), self.lists.take(self.of_cell[cell])
        refs["site"], refs["cell"], refs["count"] = site, cell, records.cells["size"][cell]
        refs["evidence"], refs["allele_map"] = Evidence.RECORD, allele_map
        refs["allele_count"], refs["any_allele"] = lists["count"], lists["any_allele"]
        return refs


@lru_cache(maxsize=2**14)
def parse_alleles(text: str) -> Alleles:
    ref, *alts = text.split(",")
    return Alleles(ref.upper(), tuple(alt.upper() if alt.isalpha() else alt for alt in alts))


def merge_alleles(variants: Iterable[Alleles]) -> Alleles:
    variants = list(variants)
    ref = max((variant.ref for variant in variants), key=len)
    alts = dict.fromkeys(alt for variant in variants for alt in variant.extended(ref))
    return Alleles(ref, tuple(alts))


def _deleted(ref: str, alt: str) -> tuple[int, int]:
    """The half-open distances from POS that the allele removes."""
    if alt in (SPANNING_DELETION, "<DEL>") or alt.startswith("<DEL:"):
        return 1, COLUMN_LIMIT
    if len(alt) >= len(ref) or not alt.isalpha():
        return 0, 0
    suffix = shared_length(ref[::-1], alt[:0:-1])
    return shared_length(ref, alt[: len(alt) - suffix]), len(ref) - suffix


def minimised(ref: str, alt: str) -> tuple[int, str, str]:
    """Without the suffix and then the prefix that they share, after the length of that prefix.

    Each keeps at least one base.
    """
    if (spare := min(len(ref), len(alt)) - 1) <= 0:
        return 0, ref, alt
    suffix = shared_length(ref[::-1], alt[::-1][:spare])
    prefix = shared_length(ref, alt[: spare - suffix])
    return prefix, ref[prefix : len(ref) - suffix], alt[prefix : len(alt) - suffix]


def shared_length(longer: str, shorter: str) -> int:
    return next((n for n, base in enumerate(shorter) if base != longer[n]), len(shorter))
