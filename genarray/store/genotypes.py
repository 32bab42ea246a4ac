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
        """Each sample's genotype at each variant site of a region, as a `GenotypeSlice`.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            fields: Fields to give besides the genotypes, such as "DP" or "INFO/MQ". A bare name
                means FORMAT if there is one.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            positions: Pairs of a contig and a 1-based position, in place of a region. Each gives a
                site, variant or not.
            where: An expression in bcftools' syntax, which each site must meet.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.
            regions_overlap: "record" takes the sites that overlap a region, and "pos" only those
                that start in it.
            rank: Give only this partition's sites, so that all the ranks together give each site
                once.

        Example:
            >>> store = genarray.open("cohort")
            >>> matrix = store.genotypes("chr20:1200", ["father", "mother", "child"])
            >>> matrix.gt.tolist()
            [[[0, 0], [0, 0], [0, 1]]]
            >>> store.genotypes("data/targets.bed", fields=["DP"], where="AF > 0.1").shape
            (164, 27)
        """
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
        """Yield the matrix of `genotypes` as consecutive slices, in bounded memory.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            fields: Fields to give besides the genotypes, such as "DP" or "INFO/MQ". A bare name
                means FORMAT if there is one.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            positions: Pairs of a contig and a 1-based position, in place of a region. Each gives a
                site, variant or not.
            where: An expression in bcftools' syntax, which each site must meet.
            min_gq: A call or reference block with a lower GQ counts as not called.
            min_dp: A call or reference block with a lower depth counts as not called.
            regions_overlap: "record" takes the sites that overlap a region, and "pos" only those
                that start in it.
            rank: Give only this partition's sites, so that all the ranks together give each site
                once.
            batch_size: The number of sites in every slice but the last. By default the sizes vary.

        Example:
            >>> pieces = genarray.open("cohort").iter_genotypes("chr21", batch_size=50)
            >>> [len(piece) for piece in pieces]
            [50, 50, 50, 25]
        """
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
