"""A record's alleles, and how those of several records merge."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from genarray.core.batch import ANY_ALLELES
from genarray.core.contigs import COLUMN_LIMIT

SPANNING_DELETION = "*"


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
        return any(alt.startswith("<") for alt in self.variant.alts)

    @cached_property
    def deleted(self) -> list[tuple[int, int]]:
        """For each allele, REF first: the half-open distances from POS that it removes."""
        return [(0, 0), *(_deleted(self.ref, alt) for alt in self.alts)]

    def extended(self, ref: str) -> tuple[str, ...]:
        """The ALTs as they are written under a REF that begins with this one."""
        if not (suffix := ref[len(self.ref) :]):
            return self.alts
        return tuple(alt + suffix if alt.isalpha() else alt for alt in self.alts)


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
    if alt in (SPANNING_DELETION, "<DEL>") or alt.startswith("<DEL:"):
        return 1, COLUMN_LIMIT
    if len(alt) >= len(ref) or not alt.isalpha():
        return 0, 0
    suffix = _shared_length(ref[::-1], alt[:0:-1])
    return _shared_length(ref, alt[: len(alt) - suffix]), len(ref) - suffix


def _shared_length(longer: str, shorter: str) -> int:
    return next((n for n, base in enumerate(shorter) if base != longer[n]), len(shorter))
