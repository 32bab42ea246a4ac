"""The cohort matrix, as numpy arrays."""

import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from genarray.core.errors import QueryError, abridged
from genarray.core.fields import GT, Field
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged
from genarray.sites import matrix_forms
from genarray.sites.dosage import dense_dosage, sparse_dosage


@dataclass(frozen=True, eq=False, repr=False)
class GenotypeSlice:
    """Genotypes and fields by site and sample, as `Store.genotypes` gives them.

    Attributes:
        samples: The samples' names.
        contig, pos: Each site's contig and 1-based position.
        alleles: For each site, a tuple of its alleles with REF first.
        gt: Sites by samples by ploidy, as indexes into `alleles`. -1 is a missing allele, and -2
            pads a lower ploidy.
        phased: Sites by samples: whether the genotype is phased.
        fields: An array for each field that was asked for: sites by samples, and then by values if
            the field has several. Numbers are masked where they are missing, so `mean()` skips
            those cells. Under the mask, and in comparisons, a missing integer is -1 and a missing
            float is NaN. Missing text is None.

    Example:
        >>> matrix = genarray.open("cohort").genotypes("chr20:1-2000", fields=["DP"])
        >>> matrix
        <GenotypeSlice: 71 sites, 27 samples, fields ['DP']>
        >>> print(matrix.pos[0], matrix.alleles[0], matrix.gt[0, 0])
        13 ('T', 'C') [0 0]
        >>> print(matrix.fields["DP"].mean().round(1))
        31.7
    """

    samples: list[str]
    contig: Array
    pos: Int64s
    alleles: Array
    gt: Array
    phased: Array
    fields: dict[str, Array]
    _coded: dict[str, tuple[Field, list[Ragged]]]
    """The fields as they were merged, from which `to_arrow` tells a `.` from padding."""
    _evidence: list[Array]
    """In parts, after an empty one, until it is asked for. A joint file's take no memory."""

    @property
    def evidence(self) -> Array:
        """Sites by samples: what each genotype rests on, as a value of `Evidence`.

        It distinguishes a sample with no data at a site from one that was called `./.`.

        Example:
            >>> matrix = genarray.open("cohort").genotypes("chr20:1-2000")
            >>> genarray.Evidence(matrix.evidence[0, 0]).name
            'REFERENCE'
        """
        if len(parts := self._evidence[:]) > 1:
            self._evidence[:] = [np.concatenate(parts, out=np.empty(self.phased.shape, np.uint8))]
        return self._evidence[0]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of sites and of samples.

        Example:
            >>> genarray.open("cohort").genotypes("chr20:1-2000").shape
            (71, 27)
        """
        return len(self.pos), len(self.samples)

    def __len__(self) -> int:
        return len(self.pos)

    def __getitem__(self, key: Any) -> "GenotypeSlice":
        """A slice of some sites, as `matrix[sites]`, or of `matrix[sites, samples]`.

        The result always has both axes. Its sites keep all their alleles, and INFO fields such as
        AC are not counted again.

        Args:
            key: For each axis, a number, a range, a list of numbers or a boolean mask. Samples may
                also be a name or a list of names. Two lists choose every pair of their items.

        Example:
            >>> matrix = genarray.open("cohort").genotypes("chr20:1-2000")
            >>> matrix[:3, ["mother", "child"]].shape
            (3, 2)
            >>> matrix[matrix.pos > 1000].shape
            (35, 27)
        """
        from genarray.sites.matrix_index import subset

        return subset(self, key)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        """numpy would otherwise index a slice for ever, since a site of it is a slice again."""
        raise TypeError("a GenotypeSlice is not one array; use its gt, dosage() or fields")

    def __repr__(self) -> str:
        size = f"{len(self)} sites, {len(self.samples)} samples"
        return f"<GenotypeSlice: {size}, fields {list(self.fields)}>"

    def _repr_html_(self) -> str:
        return matrix_forms.to_html(self)

    def dosage(self, allele: int | None = None) -> Array:
        """Sites by samples: the copies of an allele. NaN where any allele of the call is missing.

        Args:
            allele: An index into each site's `alleles`: 0 for REF, 1 for the first ALT. By default
                every allele but REF counts.

        Example:
            >>> matrix = genarray.open("cohort").genotypes("chr20:1-2000", ["mother", "child"])
            >>> matrix.dosage()[:3]
            array([[2., 1.],
                   [1., 0.],
                   [2., 1.]], dtype=float32)
        """
        return dense_dosage(self.gt, allele)

    def sparse_dosage(self, allele: int | None = None, *, missing: float = math.nan) -> Any:
        """`dosage` as a `scipy.sparse.csr_array`, which stores only what is not 0. Needs scipy.

        Args:
            allele: An index into each site's `alleles`. By default every allele but REF counts.
            missing: The value of a missing call. By default it is a stored NaN, so that it cannot
                pass for hom-ref. Give 0 to treat missing calls as hom-ref.

        Example:
            >>> sparse = genarray.open("cohort").genotypes("chr20:1-2000").sparse_dosage()
            >>> sparse.shape, sparse.nnz
            ((71, 27), 812)
        """
        return sparse_dosage(self.gt, allele, missing)

    def to_arrow(self) -> pa.Table:
        """A `pyarrow.Table` with a row for each site and sample, and nulls for missing values.

        Example:
            >>> matrix = genarray.open("cohort").genotypes("chr20:1-2000", fields=["DP"])
            >>> matrix.to_arrow().column_names
            ['contig', 'pos', 'alleles', 'sample', 'gt', 'phased', 'evidence', 'FORMAT/DP']
        """
        return matrix_forms.to_arrow(self)

    def to_pandas(self, field: str | None = None) -> Any:
        """A pandas DataFrame with a row for each site and sample, or a wide one of one field.

        Args:
            field: "GT", "dosage", or one of `fields` that has one value for each call. The frame
                then has a row for each site and a column for each sample.

        Example:
            >>> store = genarray.open("cohort")
            >>> matrix = store.genotypes("chr20:1-2000", ["mother", "child"], ["DP"])[:2]
            >>> matrix.to_pandas()
              contig  pos ref alt  sample   GT  dosage   evidence  DP
            0  chr20   13   T   C  mother  1/1     2.0     record  24
            1  chr20   13   T   C   child  0/1     1.0     record  34
            2  chr20   30   C  CA  mother  0/1     1.0     record  27
            3  chr20   30   C  CA   child  0/0     0.0  reference  30
            >>> matrix.to_pandas("GT")
            sample             mother child
            contig pos ref alt
            chr20  13  T   C      1/1   0/1
                   30  C   CA     0/1   0/0
        """
        from genarray.sites.matrix_pandas import long_frame, wide_frame

        return long_frame(self) if field is None else wide_frame(self, field)

    def to_xarray(self) -> Any:
        """An xarray Dataset with sgkit's names, and its -1 for a missing integer. Needs xarray.

        Example:
            >>> dataset = genarray.open("cohort").genotypes("chr20:1-2000").to_xarray()
            >>> dataset.call_genotype.dims
            ('variants', 'samples', 'ploidy')
        """
        return matrix_forms.to_xarray(self)

    def plot(self, field: str | None = None, *, ax: Any = None) -> Any:
        """Draw a map with samples down and sites across, and return its matplotlib Axes.

        If there are more sites or samples than pixels, neighbours are averaged, and the axis says
        how many.

        Args:
            field: "dosage", or one of `fields` that has one number for each call. By default the
                colours are hom-ref, het, hom-alt and missing.
            ax: The Axes to draw in. By default it makes a figure.

        Example:
            >>> matrix = genarray.open("cohort").genotypes("chr20:1-2000", fields=["DP"])
            >>> matrix.plot().figure.savefig("genotypes.png")
            >>> matrix.plot("DP").figure.savefig("depths.png")
        """
        from genarray.sites.matrix_plot import plot

        return plot(self, None if field in ("GT", GT) else field, ax)

    def _one_value_each(self, name: str) -> Array:
        if name == "dosage":
            return self.dosage()
        by_key = {field.key: asked for asked, (field, _) in self._coded.items()}
        spellings = name, by_key.get(name), by_key.get(f"FORMAT/{name}")
        if (asked := next((each for each in spellings if each in self.fields), None)) is None:
            raise QueryError(
                f"the slice has {abridged(['GT', 'dosage', *self.fields], 20)}, but no {name!r}; "
                f"ask for it with genotypes(fields=[{name!r}])"
            )
        if self.fields[asked].ndim > 2:
            raise QueryError(f"{name} has several values for each call; use fields[{asked!r}]")
        return self.fields[asked]
