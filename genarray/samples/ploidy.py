"""The one rule by which a declared sex changes the counts of alleles on X and Y."""

import warnings
from collections.abc import Callable
from functools import cached_property

import numpy as np

from genarray.core.contigs import ContigMap
from genarray.core.errors import GenarrayWarning
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s
from genarray.core.ragged import PADDING, Array, Ragged
from genarray.core.sex_chromosomes import Linkage, Sex
from genarray.samples.linkage import UNKNOWN_PARS, SexChromosomes


class Ploidies:
    """Of some samples. Their sexes are read only once a sex-linked column is asked about."""

    def __init__(
        self, chromosomes: SexChromosomes, contigs: ContigMap, read_sexes: Callable[[], Array]
    ) -> None:
        self._linked, self._read_sexes = chromosomes.linked(contigs), read_sexes
        self._must_warn = chromosomes.pars is None

    @cached_property
    def _sexes(self) -> Array:
        return self._read_sexes()

    def linkage(self, columns: Int64s) -> Array:
        """A Linkage for each; AUTOSOMAL wherever all these samples count as they were called."""
        linkage = self._linked.linkage(columns)
        if linkage.any() and Sex.MALE not in self._sexes:
            linkage[(linkage == Linkage.X) | (Sex.FEMALE not in self._sexes)] = Linkage.AUTOSOMAL
        if self._must_warn and linkage.any():
            self._must_warn = False
            warnings.warn(UNKNOWN_PARS, GenarrayWarning, stacklevel=2)
        return linkage

    def halves(self, genotypes: Ragged, linkage: Array, owners: Int64s | None = None) -> Ragged:
        """Cells of all the samples, with each allele twice for every copy that it counts as.

        A male has one copy, which as in plink2 a het call shares out between its two alleles. A
        female has none on Y. Any other call counts as it stands. With `owners`, each cell is the
        call of just that sample.
        """
        samples = len(self._sexes) if owners is None else 1
        halves = Ragged(2 * genotypes.offsets, np.empty(2 * len(genotypes.values), genotypes.dtype))
        ploidies = genotypes.lengths // samples
        for ploidy in np.unique(ploidies[ploidies > 0]).tolist():
            sites = np.flatnonzero(ploidies == ploidy)
            calls = genotypes.take_unless_all(sites).values.reshape(len(sites), ploidy, samples)
            first = last = calls[:, 0]
            for plane in range(1, ploidy):
                first = np.where(allele_of(first) >= 0, first, calls[:, plane])
                last = np.where(allele_of(calls[:, plane]) >= 0, calls[:, plane], last)
            sexes = self._sexes if owners is None else self._sexes[owners[sites], None]
            is_haploid = (linkage[sites] > 0)[:, None] & (sexes == Sex.MALE)
            is_absent = (linkage[sites] == Linkage.Y)[:, None] & (sexes == Sex.FEMALE)
            twice = np.where((is_haploid | is_absent)[:, None], PADDING, np.tile(calls, (1, 2, 1)))
            np.copyto(twice[:, 0], first, where=is_haploid)
            np.copyto(twice[:, 1], last, where=is_haploid)
            if len(sites) == len(genotypes):
                return Ragged(halves.offsets, twice.ravel())
            halves.values[(ploidies == ploidy).repeat(halves.lengths)] = twice.ravel()
        return halves
