import enum
from typing import Any

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.scan.blocks import BlockCalls
from genarray.sites.resolve import Points, SiteBatch, StepRecords

ANY_ALLELE: int
STAR_ALLELE: int
SITE: np.dtype[Any]
CALL_REF: np.dtype[Any]
PATCH: np.dtype[Any]
ALLELE_LIST: np.dtype[Any]
ALLELE: np.dtype[Any]

class Evidence(enum.IntEnum):
    NONE = ...
    REFERENCE = ...
    DELETION = ...
    RECORD = ...

class Needs(enum.IntEnum):
    NOTHING = ...
    SOME_ALLELE = ...
    SOME_ALT = ...
    ITS_ALLELE = ...

class OverlapPolicy(enum.IntEnum):
    AS_CALLED = ...
    GENOMICSDB = ...

def cover_with_blocks(
    calls: BlockCalls, points: Points, sample_of: Array, block_of: Array, first_bases: Int64s
) -> None:
    """Fill `block_of`, samples by sites, at these points.

    `first_bases` is lowered to `sample << 8 | base` by each block that starts at a site.
    """

def find_kinds(kinds: Array, block_of: Array, has_kind: Array) -> None:
    """Set `has_kind`, which is kinds by sites. `kinds` has that of no block, then the blocks'."""

def find_refs(cells: Array, refs: Array, sample_of: Array, ref_of: Array) -> None:
    """Set `ref_of`, sites by samples, to the number of each call's ref."""

def find_callers(batch: SiteBatch, calls_star: Array, any_callers: Int64s) -> None:
    """By site: whether a genotype calls STAR_ALLELE, and the first cell that calls ANY_ALLELE."""

class Resolver:
    claimed: int
    """How many calls the records have given so far."""

    def __init__(
        self, step: StepRecords, blocks: BlockCalls, maps: Array, evidence: Array, block_of: Array
    ) -> None:
        """It may fill `evidence`, and takes from `block_of` the blocks that a record outranks."""

    def claim(self, offers: Array, needs: Needs, repeats: Int64s) -> None:
        """`repeats` counts, by sample, the offers of a catalog's variant that came too late."""

    def withhold(self, marks: Array) -> None:
        """Give no call to those of the marked sites and samples that have none yet.

        Only they stay marked, and the caller must clear their evidence at the end.
        """

    def cover(self, policy: OverlapPolicy, candidates: Int64s, points: Points) -> None:
        """Offer the cells, which come latest first, at the points that they cover."""

    def final_evidence(self) -> Array:
        """One value, broadcast, if joint files gave every sample a record at every site."""

    def results(self) -> tuple[Array, Array, Array]:
        """The refs, the allele maps and the patches."""
