"""Makes genotype slices of the merged sites."""

import math
import mmap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from genarray.core.contigs import ContigMap
from genarray.core.fields import GT, Field, FieldType
from genarray.core.intervals import Int64s
from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import MISSING, Array, Ragged, decode, narrowest_type
from genarray.scan.request import Request
from genarray.sites import _dense
from genarray.sites.genotype_slice import GenotypeSlice
from genarray.sites.remap import fits_in_memory, too_wide
from genarray.sites.table import SiteTable

_USUAL_WIDTH = 64  # below it, a matrix is large only because much was asked for
_LEAST_MAPPED = 2**23


class SiteRun(NamedTuple):
    """All that a slice keeps of some of a table's sites."""

    columns: dict[str, Ragged]
    contig: Int64s
    pos: Int64s
    alleles: Array
    allele_counts: Array
    evidence: Array

    @classmethod
    def of(cls, table: SiteTable, sites: Int64s) -> "SiteRun":
        batch = table.batch
        layouts = np.fromiter(batch.layouts, object, len(batch.layouts))
        evidence = batch.evidence if batch.blocks else batch.claims
        return cls(
            {key: column.take_unless_all(sites) for key, column in table.columns.items()},
            table.contig[sites],
            table.pos[sites],
            layouts[batch.sites["layout"][sites]],
            batch.sites["allele_count"][sites],
            evidence if len(sites) == len(batch) else evidence[sites],
        )

    def between(self, first: int, stop: int) -> "SiteRun":
        sites = np.arange(first, stop)
        columns = {key: column.take_unless_all(sites) for key, column in self.columns.items()}
        return SiteRun(columns, *(each[first:stop] for each in self[1:]))


def batches(runs: Iterable[SiteRun], size: int) -> Iterator[list[SiteRun]]:
    """Each of `size` sites, but for the last."""
    batch, room = [], size
    for run in runs:
        first = 0
        while count := min(room, len(run.pos) - first):
            batch.append(run.between(first, first + count))
            first, room = first + count, room - count
            if not room:
                yield batch
                batch, room = [], size
    if batch:
        yield batch


class SliceBuilder:
    """Joins runs of sites into one slice."""

    def __init__(self, request: Request, contigs: ContigMap, runs: Iterable[SiteRun] = ()) -> None:
        self._request, self._contigs, self._runs = request, contigs, list(runs)

    def add(self, table: SiteTable, sites: Int64s) -> "SliceBuilder":
        self._runs.append(SiteRun.of(table, sites))
        return self

    def build(self) -> GenotypeSlice:
        runs, alleles = self._runs, self._joined("alleles", object)
        most_alleles = int(self._joined("allele_counts").max(initial=1))
        shape = len(alleles), len(self._request.samples)
        parts = self._parts(GT)
        ploidy = self._width(parts) or 2
        gt = np.empty((*shape, ploidy), narrowest_type(-2, most_alleles))
        phased = _untouched_zeros(shape)
        fits_packed = ploidy == 2 and gt.itemsize == 1
        for part, sites in zip(parts, _slices(parts), strict=True):
            if fits_packed and isinstance(part, PackedGenotypes) and part.is_packed:
                _dense.spread_packed(part, gt[sites], phased[sites].view(np.uint8))
            else:
                _dense.spread_genotypes(part, gt[sites], phased[sites].view(np.uint8))
        used, contig = np.unique(self._joined("contig"), return_inverse=True)
        return GenotypeSlice(
            samples=list(self._request.samples),
            contig=np.array([self._contigs.names[number] for number in used], object)[contig],
            pos=self._joined("pos"),
            alleles=alleles,
            gt=gt,
            phased=phased,
            fields={
                name: gt if field.key == GT else self._matrix(field, shape, most_alleles)
                for name, field in self._request.fields.items()
            },
            _evidence=[np.empty((0, shape[1]), np.uint8), *(run.evidence for run in runs)],
            _coded={
                name: (field, self._parts(field.key))
                for name, field in self._request.fields.items()
            },
        )

    def _joined(self, name: str, dtype: type = np.int64) -> Array:
        return np.concatenate([np.empty(0, dtype), *(getattr(run, name) for run in self._runs)])

    def _parts(self, key: str) -> list[Ragged]:
        return [run.columns[key] for run in self._runs]

    def _width(self, parts: Sequence[Ragged]) -> int:
        most = max((int(part.lengths.max(initial=0)) for part in parts), default=0)
        return most // max(len(self._request.samples), 1)

    def _matrix(self, field: Field, shape: tuple[int, ...], most_alleles: int) -> Array:
        parts = self._parts(field.key)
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
            contig, pos, count = (self._joined(n)[site] for n in ("contig", "pos", "allele_counts"))
            raise too_wide(field.key, self._contigs.names[contig], pos, count)
        matrix = np.empty((*shape, width), dtype)
        is_missing = _untouched_zeros(matrix.shape)
        for part, sites in zip(parts, _slices(parts), strict=True):
            if part.tokens is not None:
                codes = np.empty(matrix[sites].shape, np.int32)
                _dense.spread_values(part, codes)
                # Padding and `.` are -2 and -1, and so find the two at the end.
                matrix[sites] = np.array([*part.tokens.texts(), None, None], object)[codes]
                is_missing[sites] = codes < 0
            else:
                _dense.spread_values(part, matrix[sites].view(f"i{matrix.itemsize}"))
                numbers, absent = decode(matrix[sites])
                matrix[sites] = numbers
                if absent.any():
                    matrix[sites][absent] = np.nan if dtype.kind == "f" else MISSING
                    is_missing[sites] = absent
        if field.type is FieldType.FLAG:
            matrix = matrix > 0
        if not field.is_list:
            matrix, is_missing = matrix[:, :, 0], is_missing[:, :, 0]
        if field.type.is_text:
            return matrix
        from genarray.sites.field_array import FieldArray  # numpy.ma is slow to import

        return FieldArray.of(matrix, is_missing)


def _untouched_zeros(shape: tuple[int, ...]) -> Array:
    """Pages that stay False take no memory, where the allocator would often clear them all."""
    if (size := math.prod(shape)) < _LEAST_MAPPED:
        return np.zeros(shape, bool)
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), bool).reshape(shape)


def _slices(parts: Sequence[Ragged]) -> list[slice]:
    stops = np.cumsum([len(part) for part in parts]).tolist()
    return [slice(stop - len(part), stop) for part, stop in zip(parts, stops, strict=True)]
