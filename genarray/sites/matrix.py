"""The cohort matrix, as numpy arrays."""

import math
import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from genarray.core.contigs import ContigMap
from genarray.core.errors import QueryError
from genarray.core.fields import GT, Field, FieldType
from genarray.core.intervals import Int64s
from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import MISSING, Array, Ragged, decode, narrowest_type
from genarray.scan.request import Request
from genarray.sites import _dense, matrix_forms
from genarray.sites.remap import fits_in_memory, too_wide
from genarray.sites.table import SiteTable

_USUAL_WIDTH = 64  # below it, a matrix is large only because much was asked for
_LEAST_MAPPED = 2**23


@dataclass(frozen=True, eq=False, repr=False)
class GenotypeSlice:
    """Genotypes and fields by site and sample."""

    samples: list[str]
    contig: Array
    pos: Int64s
    """1-based."""
    alleles: Array
    """`alleles[i]` is a tuple of the site's alleles, REF first."""
    gt: Array
    """Sites by samples by ploidy. -1 is a missing allele, and -2 pads a lower ploidy."""
    phased: Array
    fields: dict[str, Array]
    """Missing values and padding are -1, NaN or None."""
    _coded: dict[str, tuple[Field, list[Ragged]]]
    """The fields as they were merged, from which `to_arrow` tells a real -1."""
    _evidence: list[Array]
    """In parts, after an empty one, until it is asked for. A joint file's take no memory."""

    @property
    def evidence(self) -> Array:
        """Sites by samples, as `Evidence`."""
        if len(parts := self._evidence[:]) > 1:
            self._evidence[:] = [np.concatenate(parts, out=np.empty(self.phased.shape, np.uint8))]
        return self._evidence[0]

    def __len__(self) -> int:
        return len(self.pos)

    def __repr__(self) -> str:
        size = f"{len(self)} sites, {len(self.samples)} samples"
        return f"<GenotypeSlice: {size}, fields {list(self.fields)}>"

    def dosage(self, allele: int | None = None) -> Array:
        """Sites by samples: the copies of an allele, or of any but REF. NaN if one is missing.

        `allele` is an index into each site's `alleles`: 0 for REF, 1 for the first ALT.
        """
        is_index = isinstance(allele, int | np.integer) and not isinstance(allele, bool)
        if allele is not None and not (is_index and allele >= 0):
            raise QueryError(
                f"dosage takes an allele's index, 0 for REF and 1 for the first ALT, not {allele!r}"
            )
        copies = self.gt > 0 if allele is None else self.gt == allele
        is_missing = (self.gt == MISSING).any(axis=2)
        return np.where(is_missing, np.float32(np.nan), copies.sum(axis=2, dtype=np.float32))

    def to_arrow(self) -> pa.Table:
        """A row for each site and sample, with nulls for what is missing."""
        return matrix_forms.to_arrow(self)

    def to_xarray(self) -> Any:
        """A Dataset with sgkit's names."""
        return matrix_forms.to_xarray(self)


class SliceBuilder:
    """Keeps only the matrices of the sites that it is given."""

    def __init__(self, request: Request, contigs: ContigMap) -> None:
        self._request, self._contigs = request, contigs
        self._columns: list[dict[str, Ragged]] = []
        self._contig, self._pos = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        self._alleles, self._most_alleles = [np.empty(0, object)], 1
        self._evidence = [np.empty((0, len(request.samples)), np.uint8)]

    def add(self, table: SiteTable, sites: Int64s) -> "SliceBuilder":
        batch = table.batch
        self._columns.append({key: c.take_unless_all(sites) for key, c in table.columns.items()})
        self._contig.append(table.contig[sites])
        self._pos.append(table.pos[sites])
        layouts = np.fromiter(batch.layouts, object, len(batch.layouts))
        self._alleles.append(layouts[batch.sites["layout"][sites]])
        self._most_alleles = int(batch.sites["allele_count"][sites].max(initial=self._most_alleles))
        evidence = batch.evidence if batch.blocks else batch.claims
        self._evidence.append(evidence if len(sites) == len(batch) else evidence[sites])
        return self

    def build(self) -> GenotypeSlice:
        alleles, most_alleles = np.concatenate(self._alleles), self._most_alleles
        shape = len(alleles), len(self._request.samples)
        parts = [columns[GT] for columns in self._columns]
        ploidy = self._width(parts) or 2
        gt = np.empty((*shape, ploidy), narrowest_type(-2, most_alleles))
        phased = _untouched_zeros(shape)
        fits_packed = ploidy == 2 and gt.itemsize == 1
        for part, sites in zip(parts, _slices(parts), strict=True):
            if fits_packed and isinstance(part, PackedGenotypes) and part.is_packed:
                _dense.spread_packed(part, gt[sites], phased[sites].view(np.uint8))
            else:
                _dense.spread_genotypes(part, gt[sites], phased[sites].view(np.uint8))
        used, contig = np.unique(np.concatenate(self._contig), return_inverse=True)
        return GenotypeSlice(
            samples=list(self._request.samples),
            contig=np.array([self._contigs.names[number] for number in used], object)[contig],
            pos=np.concatenate(self._pos),
            alleles=alleles,
            gt=gt,
            phased=phased,
            fields={
                name: gt if field.key == GT else self._matrix(field, shape, most_alleles)
                for name, field in self._request.fields.items()
            },
            _evidence=self._evidence,
            _coded={
                name: (field, [columns[field.key] for columns in self._columns])
                for name, field in self._request.fields.items()
            },
        )

    def _width(self, parts: Sequence[Ragged]) -> int:
        most = max((int(part.lengths.max(initial=0)) for part in parts), default=0)
        return most // max(len(self._request.samples), 1)

    def _matrix(self, field: Field, shape: tuple[int, ...], most_alleles: int) -> Array:
        parts = [columns[field.key] for columns in self._columns]
        declared = {"A": most_alleles - 1, "R": most_alleles}.get(field.number, 1)
        width = max(self._width(parts), declared, 1)
        types = {
            FieldType.INTEGER64: np.int64,
            FieldType.FLOAT: np.float32,
            FieldType.DOUBLE: np.float64,
            FieldType.STRING: object,
        }
        dtype = np.dtype(types.get(field.type, np.int32))
        if width > _USUAL_WIDTH and not fits_in_memory(math.prod(shape) * width * dtype.itemsize):
            site = np.concatenate([part.lengths for part in parts]).argmax()
            contig, pos, alleles = (
                np.concatenate(each)[site] for each in (self._contig, self._pos, self._alleles)
            )
            raise too_wide(field.key, self._contigs.names[contig], pos, len(alleles))
        matrix = np.empty((*shape, width), dtype)
        for part, sites in zip(parts, _slices(parts), strict=True):
            if part.tokens is not None:
                codes = np.empty(matrix[sites].shape, np.int32)
                _dense.spread_values(part, codes)
                # Padding and `.` are -2 and -1, and so find the two at the end.
                matrix[sites] = np.array([*part.tokens.texts(), None, None], object)[codes]
            else:
                _dense.spread_values(part, matrix[sites].view(f"i{matrix.itemsize}"))
                numbers, absent = decode(matrix[sites])
                matrix[sites] = numbers
                matrix[sites][absent] = np.nan if dtype.kind == "f" else MISSING
        if field.type is FieldType.FLAG:
            matrix = matrix > 0
        return matrix if field.is_list else matrix[:, :, 0]


def _untouched_zeros(shape: tuple[int, int]) -> Array:
    """Pages that stay False take no memory, where the allocator would often clear them all."""
    if (size := math.prod(shape)) < _LEAST_MAPPED:
        return np.zeros(shape, bool)
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), bool).reshape(shape)


def _slices(parts: Sequence[Ragged]) -> list[slice]:
    stops = np.cumsum([len(part) for part in parts]).tolist()
    return [slice(stop - len(part), stop) for part, stop in zip(parts, stops, strict=True)]
