"""The exact Hardy-Weinberg p-value of each variant: its ALT against all other alleles."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from genarray.catalog import _hardy_weinberg
from genarray.catalog.listing import Variants
from genarray.catalog.reader import Catalog
from genarray.catalog.zygosity import SUMMED, Calls, Groups
from genarray.core.intervals import Int64s
from genarray.core.mitochondrion import mitochondrial
from genarray.core.ragged import Array
from genarray.core.sex_chromosomes import Sex

_HET, _HOM_ALT, _HOM_REF, _OTHER_ALT = map(SUMMED.index, ["het", "hom_alt", "hom_ref", "other_alt"])


class HardyWeinberg:
    def __init__(self, catalog: Catalog, samples: list[str], groups: Groups) -> None:
        self._snapshot, self._samples, self._groups = catalog.snapshot, samples, groups
        linked = catalog.snapshot.sex_chromosomes.linked(catalog.genome)
        self._x, self._haploid = linked.x, linked.y | mitochondrial(catalog.genome)
        self._factorials = log_factorials(2 * len(samples))

    def needs_calls(self, columns: Int64s) -> Array:
        """Where the totals do not tell the sexes apart."""
        on_x = self._x.contain(columns)
        return on_x & (on_x.any() and self._sexes.any() and (self._sexes != Sex.FEMALE).any())

    def of(self, variants: Variants, totals: Int64s, calls: Calls | None = None) -> pa.Array:
        """For each variant and group. As in plink2, X leaves out het males and unknown sexes."""
        columns, groups = variants.columns, self._groups
        tables = np.zeros((*totals.shape[:2], 5), np.int64)
        tables[..., :3] = _genotypes(totals)
        tables[self._haploid.contain(columns)] = 0
        if (on_x := self.needs_calls(columns)).any():
            assert calls
            numbers = self._sexes.astype(np.int32) * groups.count + groups.of_sample
            by_sex = calls.totals_by(Groups(numbers, len(Sex) * groups.count))[on_x]
            by_sex = _genotypes(by_sex.reshape(len(by_sex), len(Sex), groups.count, -1))
            tables[on_x] = np.dstack([by_sex[:, Sex.FEMALE], by_sex[:, Sex.MALE, :, ::2]])
        elif (on_x := self._x.contain(columns)).any() and not self._sexes.any():
            tables[on_x] = 0
        values = p_values(tables.reshape(-1, 5), self._factorials)
        return pa.array(values, mask=np.isnan(values))

    @cached_property
    def _sexes(self) -> Array:
        return self._snapshot.sample_table.sexes(self._samples)


def log_factorials(alleles: int) -> Array:
    _hardy_weinberg.fill_log_factorials(factorials := np.empty(alleles + 1))
    return factorials


def p_values(tables: Int64s, factorials: Array) -> Array:
    _hardy_weinberg.exact_tests(tables, factorials, values := np.empty(len(tables)))
    return values


def _genotypes(totals: Int64s) -> Int64s:
    """The samples with two copies, with one and with none."""
    none = totals[..., _HOM_REF] + totals[..., _OTHER_ALT]
    return np.stack([totals[..., _HOM_ALT], totals[..., _HET], none], axis=-1)
