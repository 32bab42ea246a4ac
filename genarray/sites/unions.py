"""A site's ID or FILTER, as the union of those of its records."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import as_arrow_strings, as_lists, first_seen, mapped
from genarray.core.batch import ID
from genarray.core.ragged import Array, Ragged


def united(
    sites: Array, column: Ragged, count: int, unite: Callable[[str], str], least: int = 2
) -> pa.Array:
    """For each site, its distinct texts joined by `;`; null if it has none.

    `sites` rise, and say whose each cell is. What has `least` texts or more goes through `unite`.
    """
    filled = np.flatnonzero(column.lengths)
    if not len(filled):
        return pa.nulls(count, pa.string())
    sites = sites[filled].astype(np.int64)
    texts = as_arrow_strings(column).take(filled).cast(pa.string())
    firsts = first_seen(sites, texts)[1]
    counts = np.bincount(sites[firsts], minlength=count)
    joined = pc.binary_join(as_lists(texts.take(firsts), counts), ";")
    if counts.max() < least:
        return joined
    is_mixed = counts >= least
    return pc.replace_with_mask(joined, is_mixed, mapped(joined.filter(is_mixed), unite))


def sorted_union(text: str) -> str:
    """Each item once, in GenomicsDB's order."""
    return ";".join(sorted({*text.split(";")}))


def union_of(name: str, text: str) -> str:
    """Each item of ID or FILTER once. PASS gives way to any other filter."""
    items = [item for item in dict.fromkeys(text.split(";")) if name == ID or item != "PASS"]
    return ";".join(items) or "PASS"
