"""Which of a site's alleles are kept, and whether it is written."""

from collections.abc import Sequence

import numpy as np

from genarray.core.ragged import Array
from genarray.genotyping.gatk._fit import MAX_ALLELES, Outcome
from genarray.genotyping.gatk._genotypes import CHOSEN
from genarray.sites.alleles import SPANNING_DELETION, shared_length
from genarray.sites.resolve import SiteBatch

_ONE = np.uint64(1)


class Chooser:
    """Takes the batches in order, since `*` is kept only under a deletion that was."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._reach = -1  # the last column of any deletion that was kept

    def choose(self, batch: SiteBatch, fits: Array, is_forced: Array) -> Array:
        """A CHOSEN for each site that goes on to be genotyped."""
        sites, kept = batch.sites, fits["likely"] | _ONE
        stars = (sites["star"] > 0) * (_ONE << sites["star"].clip(0, MAX_ALLELES).astype(np.uint64))
        is_fitted = fits["outcome"] == Outcome.FITTED
        passes = (kept & ~stars > _ONE) & (-10 * fits["no_variant"] >= self._threshold)
        goes_on = np.where(is_forced, fits["outcome"] <= Outcome.UNFITTED, is_fitted & passes)
        is_long = np.array([len(each[0]) > 1 for each in batch.layouts])[sites["layout"]]
        contigs = batch.step.scan.snapshot.contigs
        near = np.flatnonzero(goes_on & is_fitted & (is_long | (kept & stars > 0)))
        columns = sites["column"][near]
        stops = contigs.stops[contigs.locate(columns)[0]]
        for site, column, stop in np.column_stack([near, columns, stops]).tolist():
            if column > self._reach:
                kept[site] &= ~stars[site]
            ref, *alts = kept_alleles(batch.layouts[sites["layout"][site]], int(kept[site]))
            lengths = [len(alt) for alt in alts if alt.isalpha() or alt == SPANNING_DELETION]
            if (deleted := len(ref) - min(lengths, default=len(ref))) > 0:
                self._reach = max(self._reach, min(column + deleted, stop - 1))
        counts = batch.known_allele_counts.clip(max=MAX_ALLELES)
        kept = np.where(is_fitted, kept, (_ONE << counts.astype(np.uint64)) - _ONE)
        chosen = np.zeros(goes_on.sum(), CHOSEN)
        chosen["site"], chosen["kept"] = np.flatnonzero(goes_on), kept[goes_on]
        chosen["is_fitted"], chosen["is_forced"] = is_fitted[goes_on], is_forced[goes_on]
        return chosen


def snp_bits(layout: Sequence[str]) -> int:
    """A bit for each allele that is as long as REF."""
    alleles = enumerate(layout[:MAX_ALLELES])
    return sum(1 << n for n, each in alleles if len(each) == len(layout[0]) and each[0] != "<")


def kept_alleles(layout: Sequence[str], kept: int) -> tuple[str, ...]:
    return tuple(each for number, each in enumerate(layout) if kept >> number & 1)


def trimmed(alleles: tuple[str, ...]) -> tuple[str, ...]:
    """Without the suffix that they share."""
    ref, spelled = alleles[0], [each for each in alleles if each != SPANNING_DELETION]
    if len(alleles) == 1 or len(ref) == 1 or not all(each.isalpha() for each in spelled):
        return alleles
    length = min(shared_length(ref[::-1], each[:0:-1][: len(ref) - 1]) for each in spelled)
    return tuple(each[: len(each) - length] if each.isalpha() else each for each in alleles)
