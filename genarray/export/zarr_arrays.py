"""Zarr arrays that grow as sites come, since their sizes and types are not known before."""

import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from genarray.core.extras import require
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array
from genarray.export.zarr_chunks import BLOCK_BYTES, compressed
from genarray.sites.matrix_forms import dimension_of

_DIMENSIONS = "_ARRAY_DIMENSIONS"
_SAMPLES_IN_CHUNK = 10_000
_LEAST_WIDTH, _VALUES_IN_CHUNK = 4, 2**20  # of a chunk's lists, which are wider if it has few
_MOST_PADDED_ALLELES = 50  # to which a call's values are padded

ValuesAt = Callable[[int, int], Array]
"""Gives a range of the last dimension, so that a wide site costs no more memory."""


class Group:
    """In Zarr's format 2, which sgkit needs. Every chunk is written, so none has a fill value:
    xarray would take that for a missing one, and turn integers into floats.
    """

    def __init__(self, folder: Path, chunk_sites: int, attributes: dict[str, object]) -> None:
        self._zarr, self._folder, self.chunk_sites = require("zarr", "zarr"), folder, chunk_sites
        self._compressor = require("numcodecs", "zarr").Blosc("zstd", 1, 1, BLOCK_BYTES)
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
        widths: Int64s,
        values_of: Callable[[Int64s], ValuesAt],
        padding: object,
        description: str,
    ) -> None:
        """One chunk of sites. Only those that are wide enough are asked for further values."""
        sites, self._paddings[name] = np.arange(len(widths)), padding
        blank, width = (values_at := values_of(sites))(0, 0), int(widths.max(initial=1))
        array = self._fitted(name, dimensions, (*blank.shape[:-1], width), blank.dtype, description)
        for first in range(0, width if len(sites) else 0, step := array.chunks[-1]):
            if (widths[sites] <= first).any():
                values_at = values_of(sites := np.flatnonzero(widths > first))
            place = (array.shape[0] - 1) // self.chunk_sites, first // step
            self._store(name, *place, sites, values_at(first, first + step))

    def dtype_of(self, name: str) -> Any:
        return self._arrays[name].dtype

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
            self._pad(name)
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
        if width > array.shape[-1]:
            shape = (*array.shape[:-1], width)
            chunks = self._chunks(array.attrs[_DIMENSIONS], shape)
            if chunks[-1] > _LEAST_WIDTH * array.chunks[-1]:  # or it would be many small files
                self._pad(name)
                array = self._rewrite(name, chunks, array.dtype)
            array.resize(shape)

    def _store(self, name: str, chunk: int, step: int, sites: Int64s, values: Array) -> None:
        """Whole chunks of a list, padded beyond the array's end, which may yet move."""
        array = self._arrays[name]
        values = values.astype(array.dtype, copy=False)
        for part in np.ndindex(array.cdata_shape[1:-1]):
            own = values[:, *_slices(part, array.chunks[1:-1])]
            content = compressed(self._compressor, array.chunks, sites, own, self._paddings[name])
            self._path(name, (chunk, *part, step)).write_bytes(content)

    def _pad(self, name: str) -> None:
        """The chunks that no site is wide enough for are all links to one file."""
        array, first, sites = self._arrays[name], None, np.arange(0)
        none = np.empty((0, *array.chunks[1:]), array.dtype)
        content = compressed(self._compressor, array.chunks, sites, none, self._paddings[name])
        for path in (self._path(name, block) for block in np.ndindex(array.cdata_shape)):
            if not path.exists():
                try:
                    os.link(first or path, path)
                except OSError:  # there is none yet, it has too many, or the disk has no links
                    (first := path).write_bytes(content)

    def _path(self, name: str, block: Sequence[int]) -> Path:
        return self._folder / name / ".".join(map(str, block))

    def _rewrite(self, name: str, chunks: Sequence[int], dtype: np.dtype[Any]) -> Any:
        (self._folder / name).rename(self._folder / "narrow")
        old = self._group["narrow"]
        new = self._create(name, old.shape, chunks, dtype, dict(old.attrs))
        for block in np.ndindex(new.cdata_shape):
            part = _slices(block, chunks)
            if name not in self._paddings:
                new[part] = old[part]
            elif self._path("narrow", block).exists():
                values, padding = old[part].astype(new.dtype), self._paddings[name]
                sites = np.arange(len(values))
                content = compressed(self._compressor, chunks, sites, values, padding)
                self._path(name, block).write_bytes(content)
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


def _slices(block: Sequence[int], chunks: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(n * size, (n + 1) * size) for n, size in zip(block, chunks, strict=True))
