"""A batch's sites once their samples are called, with what the annotations are made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_lists
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, expand, offsets_of
from genarray.genotyping.gatk._fit import MAX_ALLELES
from genarray.genotyping.gatk.calls import CombinedSites
from genarray.genotyping.gatk.numbers import site_seeds


@dataclass(frozen=True)
class Fitted:
    """Every site of a batch."""

    combined: CombinedSites
    fits: Array  # of FIT
    allele_fits: Array  # of ALLELE_FIT, for each site's alleles end to end
    offsets: Int64s


def kept_places(chosen: Array) -> tuple[Int64s, Int64s]:
    """For each kept allele: its site's place in `chosen`, and its number at that site."""
    most = min(int(chosen["kept"].max(initial=0)).bit_length(), MAX_ALLELES)
    record, allele = np.nonzero(chosen["kept"][:, None] >> np.arange(most, dtype=np.uint64) & 1)
    return record, allele


@dataclass(frozen=True)
class Called:
    """The sites that are written. What is by allele has their kept ones end to end, REF too."""

    fitted: Fitted
    chosen: Array  # of CHOSEN
    tallies: Array  # of TALLY
    allele_tallies: Array  # of ALLELE_TALLY

    def __len__(self) -> int:
        return len(self.chosen)

    @cached_property
    def places(self) -> tuple[Int64s, Int64s]:
        return kept_places(self.chosen)

    @cached_property
    def fits(self) -> Array:
        return self.fitted.fits.take(self.chosen["site"])

    @cached_property
    def allele_fits(self) -> Array:
        record, allele = self.places
        firsts = self.fitted.offsets[self.chosen["site"]]
        return np.asarray(self.fitted.allele_fits[firsts[record] + allele])

    @cached_property
    def offsets(self) -> Int64s:
        """Of each record's REF, among the alleles."""
        return offsets_of(np.bincount(self.places[0], minlength=len(self)))

    @cached_property
    def alts(self) -> tuple[Int64s, Int64s]:
        """Each ALT's record, and its place among the alleles."""
        record, place = expand(np.diff(self.offsets) - 1)
        return record, self.offsets[record] + place + 1

    @cached_property
    def positions(self) -> tuple[Int64s, Int64s]:
        contig, pos = self.fitted.combined.batch.positions()
        return contig[self.chosen["site"]], pos[self.chosen["site"]]

    @cached_property
    def seeds(self) -> Array:
        names = self.fitted.combined.batch.step.scan.snapshot.contigs.names
        return site_seeds(names, *self.positions)

    @property
    def is_fitted(self) -> Array:
        return np.asarray(self.chosen["is_fitted"] > 0)

    @property
    def has_alt(self) -> Array:
        """Whether some genotype has one."""
        return np.asarray(self.tallies["has_alt"] > 0)

    @cached_property
    def quals(self) -> Array:
        """Without an ALT, it is the confidence that there is none."""
        logs = self.fits["no_variant"]
        return -10 * np.where(self.chosen["kept"] > 1, logs, np.log10(-np.expm1(logs * np.log(10))))

    def by_alt(self, values: pa.Array, wanted: Array) -> pa.Array:
        """Those are for all the ALTs. Gives a list for each wanted record that has any."""
        counts = (np.diff(self.offsets) - 1) * wanted
        return as_lists(values.filter(wanted[self.alts[0]]), counts)
