"""The values that a batch's calls bring to GATK's model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genarray.core.errors import QueryError
from genarray.core.fields import AD, DP, GQ, GT, MIN_DP, PL
from genarray.core.ragged import MISSING, PADDING, Array, Ragged, decode, first_appearances
from genarray.scan.conform import as_integers, as_numbers
from genarray.sites._remap import Mode
from genarray.sites._resolve import Evidence
from genarray.sites.remap import Remapper, Source
from genarray.sites.resolve import SiteBatch

SB, INFO_DP = "FORMAT/SB", "INFO/DP"
MODEL_KEYS = GT, PL, AD, GQ, DP, MIN_DP, SB

_MODES = {PL: Mode.PER_GENOTYPE, AD: Mode.PER_ALLELE}


@dataclass(frozen=True)
class Calls:
    """Each is of 32-bit integers, with a band of all the samples for each site."""

    gt: Ragged
    pl: Ragged
    ad: Ragged
    gq: Ragged
    dp: Ragged
    min_dp: Ragged
    sb: Ragged
    samples: int


class CombinedSites:
    def __init__(self, batch: SiteBatch, wanted: Array, max_genotypes: int) -> None:
        """Only the `wanted` sites have PL. AD and SB come later, for those that are written."""
        _refuse_without_any_allele(batch)
        self.batch, self.remapper, self._max_genotypes = batch, Remapper(batch), max_genotypes
        gt, none = self.remapper.genotypes(), Ragged.empty(len(batch), np.int32)
        gq, dp, min_dp = map(self._integers, (GQ, DP, MIN_DP))
        gt, pl = Ragged(gt.offsets, gt.values.astype(np.int32)), self._integers(PL, wanted)
        self.calls = Calls(gt, pl, none, gq, dp, min_dp, none, batch.sample_count)

    def with_reads(self, wanted: Array) -> Calls:
        return replace(self.calls, ad=self._integers(AD, wanted), sb=self._integers(SB, wanted))

    @cached_property
    def depths(self) -> Array:
        """By site: each record gives its INFO/DP, or else its samples' MIN_DP or DP."""
        depths = self._firsts(self.calls.dp)
        for column in self.calls.min_dp, self._integers(INFO_DP):
            stated = self._firsts(column)
            np.copyto(depths, stated, where=stated >= 0)
        repeats = self.batch.refs[self._is_repeat]
        calls = repeats["site"], self.batch.samples_of(repeats)
        depths[calls] *= stated[calls] < 0
        return np.asarray(depths.clip(0).sum(axis=1, dtype=np.int64))

    @cached_property
    def own(self) -> Array:
        """A ref for each record that starts at its site, by site."""
        refs = self.batch.refs
        return np.asarray(refs[(refs["evidence"] == Evidence.RECORD) & ~self._is_repeat])

    def info_values(self, key: str, element: int = 0) -> tuple[Array, Array]:
        """The sites and the numbers, of those of their own records that have that value."""
        column = self.batch.records.columns.get(key)
        if column is None or not len(column.values):
            return np.empty(0, np.int32), np.empty(0, np.float32)
        column = as_numbers(column.take(self.own["cell"]))
        is_long = column.lengths > element
        numbers, absent = decode(column.values[column.offsets[:-1][is_long] + element])
        is_known = ~absent & (numbers == numbers)
        return self.own["site"][is_long][is_known], numbers[is_known]

    @cached_property
    def _is_repeat(self) -> Array:
        """By ref: whether it is a further sample of a multi-sample file's record."""
        refs, cells = self.batch.refs, self.batch.records.cells
        origins = self.batch.step.scan.origins.take(cells["callset"][refs["cell"]])
        shared, found = np.flatnonzero(origins["samples"] > 1), np.zeros(len(refs), bool)
        cells = cells.take(refs["cell"][shared])
        keys = [refs["site"][shared], origins["source"][shared], cells["column"], cells["ordinal"]]
        found[shared] = first_appearances(keys)[2] > 0
        return found

    def _integers(self, key: str, wanted: Array | None = None) -> Ragged:
        if key not in self.batch.step.scan.fields:
            return Ragged.empty(len(self.batch), np.int32)
        records, blocks = map(as_integers, self.remapper.stored(key))
        source = Source((records, blocks), _MODES.get(key, Mode.COPY), per_call=key != INFO_DP)
        if key == PL:
            source = replace(source, max_genotypes=self._max_genotypes)
        return self.remapper.fill(key, [(source, wanted)], np.dtype(np.int32))

    def _firsts(self, column: Ragged) -> Array:
        """Sites by samples."""
        shape = len(column), self.batch.sample_count
        if (column.lengths == shape[1]).all():
            return column.values.reshape(shape).copy()
        firsts, filled = np.full(shape, PADDING, np.int32), np.flatnonzero(column.lengths)
        firsts[filled] = column.values[column.offsets[filled, None] + np.arange(shape[1])]
        return firsts


def _refuse_without_any_allele(batch: SiteBatch) -> None:
    """Nothing would say how likely the other samples' alleles are in such a record."""
    refs, blocks, scan = batch.refs[batch.refs["any_allele"] < 0], batch.blocks, batch.step.scan
    is_bare = np.array([not each.alt for each in blocks.shapes], bool)
    for key in {PL, AD} & scan.fields.keys():
        found = refs[batch.records.columns[key].take(refs["cell"]).has_value]
        places = [
            *zip(batch.samples_of(found), batch.records.cells["column"][found["cell"]], strict=True)
        ]
        if is_bare.any() and len(blocks.columns[key].values):
            rows = blocks.rows[is_bare[blocks.rows["shape"]] & (blocks.planes(key)[0] > MISSING)]
            places += zip(scan.sample_of[rows["callset"]], rows["column"], strict=True)
        for sample, column in places:
            raise QueryError(
                f"the record of {scan.request.samples[sample]} at "
                f"{scan.snapshot.contigs.describe(column)} has no <NON_REF> or <*> allele; joint "
                "genotyping needs gVCFs, as HaplotypeCaller writes them with -ERC GVCF"
            )
