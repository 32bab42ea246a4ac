"""A genotype slice as a picture: samples down, sites across."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from genarray.core.errors import QueryError
from genarray.core.extras import require
from genarray.core.intervals import Int64s
from genarray.core.ragged import MISSING, PADDING, Array
from genarray.sites.dosage import site_blocks

if TYPE_CHECKING:
    from genarray.sites.genotype_slice import GenotypeSlice

COLOURS = {"hom-ref": "#e8edf2", "het": "#56a0d8", "hom-alt": "#0b3c78", "missing": "#e69f00"}
_MOST_NAMES, _MOST_POSITIONS = 50, 16
_INCHES_PER_NAME = 0.17


def plot(matrix: "GenotypeSlice", field: str | None, ax: Any) -> Any:
    pyplot = require("matplotlib.pyplot", "notebook")
    if 0 in matrix.shape:
        raise QueryError("nothing to plot: {} sites by {} samples".format(*matrix.shape))
    values = None if field is None else matrix._one_value_each(field)
    if values is not None and values.dtype == object:
        raise QueryError(f"{field} is text, and only numbers can be plotted")
    if ax is None:
        height = 2.2 + _INCHES_PER_NAME * min(matrix.shape[1], _MOST_NAMES)
        _, ax = pyplot.subplots(figsize=(10, height), layout="constrained")
    # A cell narrower than a pixel would not be drawn at all, so neighbours share a cell instead.
    box = ax.get_window_extent()
    steps = [
        -(-count // max(int(pixels * 0.7), 1))
        for count, pixels in zip(matrix.shape, (box.width, box.height), strict=True)
    ]
    if values is None:
        _draw_genotypes(ax, matrix, steps)
    else:
        means = _means(matrix, steps, lambda sites: _floats(values[sites])[..., None])
        colours = pyplot.get_cmap("Blues").with_extremes(bad=COLOURS["missing"])
        ax.figure.colorbar(_draw(ax, means[..., 0].T, steps, cmap=colours), ax=ax).set_label(
            field, parse_math=False
        )
        _add_legend(ax, {"missing": COLOURS["missing"]})
    _label(ax, matrix, steps)
    return ax


def zygosity_codes(gt: Array) -> Array:
    """Places in COLOURS. A genotype is het if its alleles differ, and missing if any of them is."""
    first = gt[..., 0]
    codes = (first > 0) * np.uint8(2)
    planes = np.moveaxis(gt, -1, 0)
    for plane in planes[1:]:
        codes[(plane != first) & (plane != PADDING)] = 1
    for plane in planes:
        codes[plane == MISSING] = 3
    return codes


def _draw_genotypes(ax: Any, matrix: "GenotypeSlice", steps: list[int]) -> None:
    from matplotlib.colors import to_rgb

    palette = np.array([*map(to_rgb, COLOURS.values())], np.float32)
    means = _means(matrix, steps, lambda sites: palette.take(zygosity_codes(matrix.gt[sites]), 0))
    _draw(ax, means.swapaxes(0, 1).clip(0, 1), steps)
    _add_legend(ax, COLOURS)


def _floats(values: Array) -> Array:
    return np.where(np.ma.getmaskarray(values), np.nan, np.asarray(values))


def _means(matrix: "GenotypeSlice", steps: list[int], values_at: Callable[[slice], Array]) -> Array:
    """Of the values that are not NaN, in each cell of so many sites by so many samples."""
    cell_of_site = np.arange(len(matrix)) // steps[0]
    firsts = np.arange(0, matrix.shape[1], steps[1])
    shape = cell_of_site[-1] + 1, len(firsts), values_at(slice(0)).shape[2]
    sums, counts = np.zeros(shape), np.zeros(shape)
    for sites in site_blocks(matrix.gt):
        values = values_at(sites)
        is_known = ~np.isnan(values)
        cells, starts = np.unique(cell_of_site[sites], return_index=True)
        for total, part in (sums, np.where(is_known, values, 0)), (counts, is_known):
            total[cells] += np.add.reduceat(np.add.reduceat(part, firsts, 1, float), starts)
    return np.divide(sums, counts, out=np.full(shape, np.nan), where=counts > 0)


def _draw(ax: Any, cells: Array, steps: list[int], **options: Any) -> Any:
    """The axes count sites and samples from 0, however many a cell has."""
    right, bottom = cells.shape[1] * steps[0] - 0.5, cells.shape[0] * steps[1] - 0.5
    extent = -0.5, right, bottom, -0.5
    return ax.imshow(
        cells, aspect="auto", interpolation="nearest", origin="upper", extent=extent, **options
    )


def _add_legend(ax: Any, colours: dict[str, str]) -> None:
    from matplotlib.patches import Patch

    patches = [Patch(facecolor=colour, label=name) for name, colour in colours.items()]
    ax.legend(handles=patches, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False)


def _label(ax: Any, matrix: "GenotypeSlice", steps: list[int]) -> None:
    def spaced(count: int, most: int) -> Int64s:
        return np.arange(0, count, -(-count // max(most, 1)))

    inches = ax.get_window_extent().height / ax.figure.dpi
    sites = spaced(len(matrix), _MOST_POSITIONS)
    samples = spaced(matrix.shape[1], min(int(inches / 0.13), _MOST_NAMES))
    style = {"fontsize": 8, "parse_math": False}  # a name may have a $
    places = [f"{matrix.contig[site]}:{matrix.pos[site]}" for site in sites]
    ax.set_xticks(sites, places, rotation=45, ha="right", rotation_mode="anchor", **style)
    ax.set_yticks(samples, [matrix.samples[sample] for sample in samples], **style)
    across, down = (
        f"{noun} ({count:,})" + f", averaged {step:,} at a time" * (step > 1)
        for noun, count, step in zip(("Sites", "Samples"), matrix.shape, steps, strict=True)
    )
    ax.set(xlabel=across, ylabel=down)
    ax.set(xlim=(-0.5, len(matrix) - 0.5), ylim=(matrix.shape[1] - 0.5, -0.5))
