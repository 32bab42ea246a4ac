"""Genotypes that stay packed, as they are stored, until their codes are needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genarray.core import _packed
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, offsets_of


class PackedGenotypes(Ragged):
    """A column of GT, each of whose cells is some checked bands of one ploidy, side by side.

    Any reader may take it for a plain Ragged: the first use of `values` unpacks it.
    """

    bands: Ragged  # of bytes
    sizes: Int64s  # cells by bands

    def __init__(self, lengths: Int64s, bands: Ragged, sizes: Int64s) -> None:
        vars(self).update(offsets=offsets_of(lengths), bands=bands, sizes=sizes)

    @property
    def values(self) -> Array:
        if self.is_packed:
            codes = np.empty(self.offsets[-1], self.dtype)
            _packed.unpack(self, codes)
            codes.flags.writeable = False  # so that the bands go on saying the same
            # Another thread may have come first, and have a kernel running on its own.
            vars(self).setdefault("codes", codes)
        return np.asarray(vars(self)["codes"])

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int8)

    @property
    def is_packed(self) -> bool:
        """No longer once it has been unpacked, after which copying the codes costs least."""
        return "codes" not in vars(self)

    def take(self, cells: Int64s) -> Ragged:
        return self.side_by_side(cells[:, None]) if self.is_packed else super().take(cells)

    def side_by_side(self, cells: Int64s) -> "PackedGenotypes":
        """A cell for each row of these, which must have one ploidy."""
        count = self.sizes.shape[1]
        chosen = (cells[..., None] * count + np.arange(count)).ravel()
        is_all = np.array_equal(chosen, np.arange(len(self.bands)))
        bands = self.bands if is_all else self.bands.take(chosen)
        sizes = self.sizes.take(cells, axis=0).reshape(len(cells), cells.shape[1] * count)
        return PackedGenotypes(self.lengths[cells].sum(axis=1), bands, sizes)

    @classmethod
    def _joined(cls, parts: Sequence[Ragged]) -> Ragged:
        packed = [each for each in parts if isinstance(each, cls) and each.is_packed]
        is_all = sum(map(len, packed)) == sum(map(len, parts))
        if not is_all or len({each.sizes.shape[1] for each in packed}) != 1:
            return Ragged._joined(parts)
        return cls(
            np.concatenate([each.lengths for each in packed]),
            Ragged.concatenate([each.bands for each in packed]),
            np.concatenate([each.sizes for each in packed]),
        )
