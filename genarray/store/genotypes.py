"""The methods of `Store` that give the genotype matrix."""

from collections.abc import Iterator

from genarray.scan.request import Names, Positions, Selection
from genarray.sites.genotype_slice import GenotypeSlice
from genarray.store.base import RegionLike, StoreBase


class GenotypeMethods(StoreBase):
    def genotypes(
        self,
        region: RegionLike = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        positions: Positions = None,
        where: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        regions_overlap: str = "record",
        rank: int | None = None,
    ) -> GenotypeSlice:
        """The matrix at the region's variant sites, or at the (contig, pos) `positions`."""
        selection = Selection(
            self._regions(region),
            samples,
            fields,
            where,
            min_gq,
            min_dp,
            regions_overlap,
            positions,
            samples_where=samples_where,
        )
        return self._reader.genotypes(selection, rank)

    def iter_genotypes(
        self,
        region: RegionLike = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        positions: Positions = None,
        where: str | None = None,
        min_gq: float | None = None,
        min_dp: float | None = None,
        regions_overlap: str = "record",
        rank: int | None = None,
        batch_size: int | None = None,
    ) -> Iterator[GenotypeSlice]:
        """`genotypes`, as consecutive slices in bounded memory."""
        selection = Selection(
            self._regions(region),
            samples,
            fields,
            where,
            min_gq,
            min_dp,
            regions_overlap,
            positions,
            samples_where=samples_where,
        )
        return self._reader.genotype_slices(selection, rank, batch_size)
