"""Zarr arrays that grow as sites come, since their sizes and types are not known before."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from genarray.core.extras import require
from genarray.core.ragged import Array
from genarray.sites.matrix_forms import dimension_of

_DIMENSIONS = "_ARRAY_DIMENSIONS"
_SAMPLES_IN_CHUNK = 10_000
_LEAST_WIDTH, _VALUES_IN_CHUNK = 4, 2**20  # of a chunk's lists, which are wider if it has few
_MOST_PADDED_ALLELES = 50  # to which a call's values are padded


class Group:
    """In Zarr's format 2, which sgkit needs. Every chunk is written, so none has a fill value:
    xarray would take that for a missing one, and turn integers into floats.
    """

    def __init__(self, folder: Path, chunk_sites: int, attributes: dict[str, object]) -> None:
        self._zarr, self._folder, self.chunk_sites = require("zarr", "zarr"), folder, chunk_sites
        self._compressor = require("numcodecs", "zarr").Blosc("zstd", 1, shuffle=1)
        self._group = self._zarr.create_group(folder, zarr_format=2, attributes=attributes)
        self._arrays: dict[str, Any] = {}
        self._paddings: dict[str, object] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def put(self, name: str, dimensions: Sequence[str], values: Array) -> None:
        chunks = [max(size, 1) for size in values.shape]
        chunks[0] = min(chunks[0], _SAMPLES_IN_CHUNK) if dimensions[0] == "samples" else chunks[0]
        attributes = {_DIMENSIONS: list(dimensions)}
        self._create(name, values.shape, chunks, values.dtype, attributes)[...] = values

    def append(self, name: str, dimensions: Sequence[str], values: Array, description: str) -> None:
        """One chunk of sites."""
        array = self._fitted(name, dimensions, values.shape, values.dtype, description)
        array[array.shape[0] - len(values) :] = values

    def append_lists(
        self,
        name: str,
        dimensions: Sequence[str],
        width: int,
        values_at: Callable[[int, int], Array],
        padding: object,
        description: str,
    ) -> None:
        """`values_at` gives a range of the last dimension, so a wide site costs no more memory."""
        blank, self._paddings[name] = values_at(0, 0), padding
        shape = (*blank.shape[:-1], width)
        array = self._fitted(name, dimensions, shape, blank.dtype, description)
        for first in range(0, array.shape[-1], array.chunks[-1]):
            stop = min(first + array.chunks[-1], array.shape[-1])
            array[array.shape[0] - len(blank) :, ..., first:stop] = values_at(first, stop)

    def close(self) -> None:
        """Arrays that share a dimension must agree on its size."""
        sizes = Counter[str]()
        for name in self._paddings:
            array = self._arrays[name]
            sizes |= Counter({array.attrs[_DIMENSIONS][-1]: array.shape[-1]})
        for name in self._paddings:
            array = self._arrays[name]
            *outer, last = array.attrs[_DIMENSIONS]
            is_by_allele = "samples" in outer and last in ("alleles", "alt_alleles")
            if is_by_allele and sizes[last] > max(array.shape[-1], _MOST_PADDED_ALLELES):
                # Or else every call of every site would pay for a site with local alleles.
                own = dimension_of("FORMAT", ".", name.removeprefix("call_"))
                array.attrs[_DIMENSIONS] = [*outer, own]
            else:
                self._widen(name, sizes[last])
        self._zarr.consolidate_metadata(self._folder, zarr_format=2)

    def _fitted(
        self,
        name: str,
        dimensions: Sequence[str],
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        description: str,
    ) -> Any:
        if name not in self._arrays:
            attributes = {_DIMENSIONS: list(dimensions), "description": description}
            self._create(name, (0, *shape[1:]), self._chunks(dimensions, shape), dtype, attributes)
        if dtype.kind == "i" and dtype.itemsize > self._arrays[name].dtype.itemsize:
            self._rewrite(name, self._arrays[name].chunks, dtype)
        if name in self._paddings:
            self._widen(name, shape[-1])
        array = self._arrays[name]
        array.resize((array.shape[0] + shape[0], *array.shape[1:]))
        return array

    def _chunks(self, dimensions: Sequence[str], shape: Sequence[int]) -> list[int]:
        limits = {"samples": _SAMPLES_IN_CHUNK, "filters": shape[-1]}
        lists = self.chunk_sites * math.prod(shape[1:-1])
        widest = max(_LEAST_WIDTH, _VALUES_IN_CHUNK // max(lists, 1))
        pairs = zip(dimensions[1:], shape[1:], strict=True)
        return [self.chunk_sites, *(max(min(n, limits.get(d, widest)), 1) for d, n in pairs)]

    def _widen(self, name: str, width: int) -> None:
        array = self._arrays[name]
        if width > (before := array.shape[-1]):
            shape = (*array.shape[:-1], width)
            chunks = self._chunks(array.attrs[_DIMENSIONS], shape)
            if chunks[-1] > _LEAST_WIDTH * array.chunks[-1]:  # or it would be many small files
                array = self._rewrite(name, chunks, array.dtype)
            array.resize(shape)
            for first in range(0, array.shape[0], self.chunk_sites):
                array[first : first + self.chunk_sites, ..., before:] = self._paddings[name]

    def _rewrite(self, name: str, chunks: Sequence[int], dtype: np.dtype[Any]) -> Any:
        (self._folder / name).rename(self._folder / "narrow")
        old = self._group["narrow"]
        new = self._create(name, old.shape, chunks, dtype, dict(old.attrs))
        for block in np.ndindex(new.cdata_shape):
            part = tuple(
                slice(n * size, (n + 1) * size) for n, size in zip(block, chunks, strict=True)
            )
            new[part] = old[part]
        del self._group["narrow"]
        return new

    def _create(
        self,
        name: str,
        shape: Sequence[int],
        chunks: Sequence[int],
        dtype: np.dtype[Any],
        attributes: dict[str, Any],
    ) -> Any:
        self._arrays[name] = self._group.create_array(
            name,
            shape=tuple(shape),
            chunks=tuple(chunks),
            dtype=str if dtype.kind in "OT" else dtype,
            fill_value=None,
            compressors=self._compressor,
            attributes=attributes,
            config={"write_empty_chunks": True},
        )
        return self._arrays[name]
