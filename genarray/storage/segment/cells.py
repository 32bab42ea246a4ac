"""Reads an array's cells from its checked pages.

TileDB would read each page a second time, after the check, and only from a local folder.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import zstandard

from genarray.core.batch import Batch, default_cells
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, offsets_of
from genarray.fs.locations import Location
from genarray.storage.segment._tiles import Tiles
from genarray.storage.segment.checksums import pages_with, read_pages
from genarray.storage.segment.manifest import ArrayIndex, ArrayInfo, DamageError

_REQUESTS = 16  # to a bucket at once
_INT64 = np.dtype(np.int64)


def read_cells(
    array: Location,
    info: ArrayInfo,
    index: ArrayIndex,
    tiles: Int64s,
    names: list[str],
    choose: Callable[[Array], Array],
) -> Batch | None:
    """The cells of those tiles that `choose` marks, with the ragged attributes of these `names`."""
    scalars = {name: each for name, each in info.attributes.items() if not each.is_ragged}
    stems = ["d0", "d1", *(f"a{each.number}" for each in scalars.values())]
    for name in names:
        number = info.attributes[name].number
        # All the attributes of a run have as many values as it has blocks.
        stems += [f"a{number}"] * (name == names[0] or not info.holds_blocks) + [f"a{number}_var"]
    files = _tiles_of(array, index, [f"{info.fragment}/{stem}.tdb" for stem in stems], tiles)
    try:
        first = next(files)
        columns = first.whole(_INT64, are_deltas=True)
        cells = default_cells(len(columns))
        cells["column"], cells["row"] = columns, _fitting(next(files).whole(_INT64), cells)
        for name, attribute in scalars.items():
            cells[name] = _fitting(next(files).whole(np.dtype(attribute.type)), cells)
        chosen = np.flatnonzero(is_chosen := choose(cells))
        if not len(chosen):
            return None
        edges = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False))
        counts = np.diff(first.bounds) // _INT64.itemsize
        found = {}
        for name in names:
            dtype = np.dtype(info.attributes[name].type)
            if name == names[0] or not info.holds_blocks:
                in_tiles, values = _fitting(next(files).whole(_INT64), cells), next(files)
                bounds = np.append(in_tiles + values.bounds[:-1].repeat(counts), values.bounds[-1])
                bounds //= dtype.itemsize
                lengths = bounds[1:] - bounds[:-1]
                if lengths.min() < 0:
                    raise DamageError("its offsets do not rise")
                offsets = offsets_of(lengths[chosen])
                ranges = bounds[edges[::2]], bounds[edges[1::2]]
            else:
                values = next(files)
            found[name] = Ragged(offsets, values.gather(*ranges, dtype))
    except zstandard.ZstdError as error:
        raise DamageError(str(error)) from error
    return Batch(cells if len(chosen) == len(cells) else cells.take(chosen), found)


def _fitting(values: Array, cells: Array) -> Array:
    if len(values) != len(cells):
        raise DamageError("its files differ in their number of cells")
    return values


def _tiles_of(
    array: Location, index: ArrayIndex, paths: list[str], tiles: Int64s
) -> Iterator[Tiles]:
    decompressor = zstandard.ZstdDecompressor()

    def read(path: str) -> Tiles:
        pages = index.pages_of(path)
        numbers = pages_with(pages, tiles)
        found = read_pages(array, path, pages, numbers)
        return Tiles(found, pages["first_tile"][numbers].tolist(), tiles, decompressor)

    if isinstance(array, Path):
        return map(read, paths)
    with ThreadPoolExecutor(_REQUESTS) as pool:
        return pool.map(read, paths)
