"""When a stored call is a no-call: a block without reads, or any call below the user's minimums."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from genarray.core.errors import QueryError
from genarray.core.fields import DP, GQ, MIN_DP, Field, FieldType
from genarray.core.ragged import Array, Ragged
from genarray.scan import _thresholds
from genarray.scan.conform import as_numbers

_KEYS = GQ, DP, MIN_DP


@dataclass(frozen=True)
class Thresholds:
    """A call's depth is its DP, or else its MIN_DP. One that lacks a value is below any minimum."""

    min_gq: float | None = None
    min_dp: float | None = None

    def __post_init__(self) -> None:
        for name, least in vars(self).items():
            if least is not None and (not isinstance(least, Real) or math.isnan(least)):
                raise QueryError(f"{name} must be a number, not {least!r}")

    def __bool__(self) -> bool:
        return self.min_gq is not None or self.min_dp is not None

    def fields(self, known: Mapping[str, Field]) -> list[Field]:
        """Those that must be read of every call."""
        fields = []
        for least, keys in (self.min_gq, [GQ]), (self.min_dp, [DP, MIN_DP]):
            if least is not None:
                if not (found := [field for field in evidence_fields(known) if field.key in keys]):
                    raise QueryError(
                        f"the store has no {' or '.join(keys)} to compare with the minimum"
                    )
                fields += found
        return fields

    def can_fail(self, cells: Array, needs_reads: bool = True) -> bool:
        return bool(self or (needs_reads and cells["is_block"].any()))

    def failures(
        self, cells: Array, columns: Mapping[str, Ragged], needs_reads: bool = True
    ) -> Array:
        """For each sample of each cell. With `needs_reads`, a block with GQ or depth 0 fails."""
        fails = np.zeros(cells["size"].sum(), bool)
        if self.can_fail(cells, needs_reads):
            blank = Ragged.empty(len(cells), np.int8)
            gq, dp, min_dp = (as_numbers(columns.get(key, blank)) for key in _KEYS)
            least_gq, least_dp = (math.nan if n is None else n for n in (self.min_gq, self.min_dp))
            _thresholds.find_failures(
                cells, gq, dp, min_dp, least_gq, least_dp, needs_reads, fails.view(np.uint8)
            )
        return fails


NO_MINIMUMS = Thresholds()


def evidence_fields(known: Mapping[str, Field]) -> list[Field]:
    """Those that tell how much a call rests on."""
    return [known[key] for key in _KEYS if key in known and known[key].type is not FieldType.FLAG]


def uncalled(cells: Array, genotypes: Ragged, fails: Array) -> Ragged:
    """With every allele of the failing calls missing."""
    if not fails.any():
        return genotypes
    genotypes = Ragged(genotypes.offsets, genotypes.values.copy())
    _thresholds.uncall(cells, genotypes, fails.view(np.uint8))
    return genotypes
