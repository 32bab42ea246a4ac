"""The counts of `variants`: for all the samples or by group, and by declared sex on X and Y."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.genotyper import TOTALLED_SLICES, Genotyper
from genarray.catalog.hardy_weinberg import HardyWeinberg
from genarray.catalog.listing import Variants
from genarray.catalog.reader import Catalog
from genarray.catalog.sums import Sums
from genarray.catalog.zygosity import CALLED, SUMMED, Calls, Groups, copies_by_group
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import Sex
from genarray.scan.thresholds import Thresholds

_MOST_ROWS = 2**18


class CountedVariants(NamedTuple):
    variants: Variants
    columns: dict[str, pa.Array]  # a row for each variant and group
    calls: Calls | None  # unless the stored counts served


class VariantCounter:
    def __init__(
        self, catalog: Catalog, samples: list[str], thresholds: Thresholds, by: str | None
    ) -> None:
        """`by` is a column of the sample table."""
        snapshot = catalog.snapshot
        self._catalog, self._samples, self._thresholds = catalog, samples, thresholds
        pieces = {} if by is None else {"slices": TOTALLED_SLICES}
        self._genotyper = Genotyper(catalog, samples, None, thresholds, True, **pieces)
        self._ploidies = snapshot.ploidies(catalog.genome, samples)
        # The type goes by the store, so that the answers for any two choices of samples agree.
        has_halves = self._ploidies and Sex.MALE in snapshot.sample_table.sexes(snapshot.names)
        self.ac_type = pa.float64() if has_halves else pa.int64()
        self._groups, self.values = Groups.one(len(samples)), None
        if by is not None:
            own = snapshot.sample_table.values(by, samples)
            self.values = own.unique().sort()
            """Each group's. The samples that have none come last."""
            self._groups = Groups(np.asarray(pc.index_in(own, self.values)), len(self.values))
        self._sizes = np.bincount(self._groups.of_sample, minlength=self._groups.count)
        self._hwe = HardyWeinberg(catalog, samples, self._groups)

    def count(self, steps: Iterable[Variants], needs_calls: bool) -> Iterator[CountedVariants]:
        """The stored counts know nothing of sexes, which can therefore change at any time."""
        is_read = needs_calls or self._thresholds or self._groups.count != 1
        sums = None if is_read else Sums(self._catalog, self._samples)
        for run, is_linked in self._runs(steps) if self._groups.count else ():
            if sums and not is_linked:
                for variants, totals in sums.of([run]):
                    hwe = {"hwe": self._hwe.of(variants, totals[:, None])}
                    yield CountedVariants(variants, self._columns(totals[:, None]) | hwe, None)
                continue
            for calls in self._genotyper.warning_of_repeats([run]):
                totals = calls.totals_by(self._groups)
                halves = self._halves(calls) if is_linked else None
                hwe = {"hwe": self._hwe.of(calls.variants, totals, calls)}
                yield CountedVariants(calls.variants, self._columns(totals, halves) | hwe, calls)

    def _runs(self, steps: Iterable[Variants]) -> Iterator[tuple[Variants, bool]]:
        """Each with whether sex matters there."""
        most = max(_MOST_ROWS // self._groups.count, 1)
        for variants in filter(len, steps):
            is_linked = np.zeros(len(variants), bool)
            if self._ploidies:
                is_linked = self._ploidies.linkage(variants.columns) > 0
                is_linked |= self._hwe.needs_calls(variants.columns)
            cuts = {0, *(np.flatnonzero(np.diff(is_linked)) + 1).tolist(), len(variants)}
            cuts.update(range(0, len(variants), most) if self._groups.count > 1 else ())
            for first, stop in pairwise(sorted(cuts)):
                yield variants.between(first, stop), bool(is_linked[first])

    def _halves(self, calls: Calls) -> Int64s:
        assert self._ploidies
        linkage = self._ploidies.linkage(calls.variants.columns)
        return copies_by_group(self._ploidies.halves(calls.genotypes, linkage), self._groups)

    def _columns(self, totals: Int64s, halves: Int64s | None = None) -> dict[str, pa.Array]:
        """Of variants by groups by SUMMED, and by `ac` and `an` in halves of an allele."""
        counts: dict[str, Array] = {
            name: totals[..., SUMMED.index(name)].ravel() for name in (*CALLED, "ac", "an")
        }
        if halves is not None:
            counts |= {"ac": halves[..., 0].ravel() / 2, "an": halves[..., 1].ravel() // 2}
        counts["no_call"] = np.tile(self._sizes, len(totals)) - sum(counts[each] for each in CALLED)
        columns = {name: pa.array(each) for name, each in counts.items()}
        frequencies = pa.array(counts["ac"] / counts["an"].clip(1), mask=counts["an"] == 0)
        return columns | {"ac": columns["ac"].cast(self.ac_type), "af": frequencies}
