"""The copies of an allele in each genotype, as a dense or a sparse matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from genarray.core.errors import QueryError
from genarray.core.extras import require
from genarray.core.ragged import MISSING, Array, offsets_of

BLOCK_CALLS = 2**20


def dense_dosage(gt: Array, allele: int | None) -> Array:
    """The last axis of `gt` is the ploidy."""
    is_index = isinstance(allele, int | np.integer) and not isinstance(allele, bool)
    if allele is not None and not (is_index and allele >= 0):
        raise QueryError(
            f"dosage takes an allele's index, 0 for REF and 1 for the first ALT, not {allele!r}"
        )
    copies = np.zeros(gt.shape[:-1], np.float32)
    for plane in np.moveaxis(gt, -1, 0):
        copies += plane > 0 if allele is None else plane == allele
        copies[plane == MISSING] = np.nan
    return copies


def sparse_dosage(gt: Array, allele: int | None, missing: float) -> Any:
    sparse = require("scipy.sparse", "notebook")
    values = [dense_dosage(gt[:0], allele).ravel()]
    samples, counts = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    for sites in site_blocks(gt):
        copies = dense_dosage(gt[sites], allele)
        copies[np.isnan(copies)] = missing
        is_stored = copies != 0
        places = np.flatnonzero(is_stored)
        values.append(copies.ravel()[places])
        samples.append((places % max(gt.shape[1], 1)).astype(np.int32))
        counts.append(np.count_nonzero(is_stored, axis=1))
    offsets: Array = offsets_of(np.concatenate(counts))
    if offsets[-1] < 2**31:  # scikit-learn takes no wider indexes
        offsets = offsets.astype(np.int32)
    parts = np.concatenate(values), np.concatenate(samples), offsets
    return sparse.csr_array(parts, shape=gt.shape[:2])


def site_blocks(gt: Array) -> Iterator[slice]:
    """Runs of sites that are small enough to convert at once."""
    step = max(BLOCK_CALLS // max(gt.shape[1], 1), 1)
    return (slice(first, first + step) for first in range(0, len(gt), step))
