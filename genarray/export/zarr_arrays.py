"""Zarr arrays that grow as sites come, since their sizes and types are not known before."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from genarray.core.extras import require
from genarray.core.ragged import Array

_SAMPLES_IN_CHUNK = 10_000
_LEAST_WIDTH, _VALUES_IN_CHUNK = 4, 2**20  # of a chunk's lists, which are wider if it has few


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
        attributes = {"_ARRAY_DIMENSIONS": list(dimensions)}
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
        names = {name: self._arrays[name].attrs["_ARRAY_DIMENSIONS"][-1] for name in self._paddings}
        for name, dimension in names.items():
            sharers = (other for other, its in names.items() if its == dimension)
            self._widen(name, max(self._arrays[other].shape[-1] for other in sharers))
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
            limits = {"samples": _SAMPLES_IN_CHUNK, "filters": shape[-1]}
            widest = max(_LEAST_WIDTH, _VALUES_IN_CHUNK // max(math.prod(shape[:-1]), 1))
            pairs = zip(dimensions[1:], shape[1:], strict=True)
            chunks = [max(min(n, limits.get(d, widest)), 1) for d, n in pairs]
            attributes = {"_ARRAY_DIMENSIONS": list(dimensions), "description": description}
            self._create(name, (0, *shape[1:]), [self.chunk_sites, *chunks], dtype, attributes)
        if dtype.kind == "i" and dtype.itemsize > self._arrays[name].dtype.itemsize:
            self._retype(name, dtype)
        if name in self._paddings:
            self._widen(name, shape[-1])
        array = self._arrays[name]
        array.resize((array.shape[0] + shape[0], *array.shape[1:]))
        return array

    def _widen(self, name: str, width: int) -> None:
        array = self._arrays[name]
        if width > (before := array.shape[-1]):
            array.resize((*array.shape[:-1], width))
            for first in range(0, array.shape[0], self.chunk_sites):
                array[first : first + self.chunk_sites, ..., before:] = self._paddings[name]

    def _retype(self, name: str, dtype: np.dtype[Any]) -> None:
        (self._folder / name).rename(self._folder / "narrow")
        old = self._group["narrow"]
        new = self._create(name, old.shape, old.chunks, dtype, dict(old.attrs))
        for block in np.ndindex(old.cdata_shape):
            new.blocks[block] = old.blocks[block]
        del self._group["narrow"]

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
