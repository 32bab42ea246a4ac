"""Orders the records that one sample has from several files, such as its SNVs and indels."""

import numpy as np

from genarray.core.batch import ALLELES, Records
from genarray.core.ragged import Array, expand, first_appearances


def interleave(records: Records, sample_of: Array, origins: Array) -> None:
    """Where a sample has records from several files at a position, number them as of one file."""
    cells = records.cells
    sizes = np.zeros(len(sample_of), np.int64)
    sizes[cells["callset"]] = cells["size"]
    firsts, slot = expand(sizes)
    present = sample_of[firsts + slot]
    if np.bincount(present[present >= 0]).max(initial=0) < 2:
        return
    sources, places = origins["source"][cells["callset"]], cells["column"] * 4 + cells["shift"]
    shared = np.flatnonzero(differ([places], sources))
    # Shorter alleles come first, so that the order of loading has no say.
    lengths = records.columns[ALLELES].lengths
    shared = shared[np.lexsort((sources[shared], lengths[shared], cells["ordinal"][shared]))]
    cell, slot = expand(cells["size"][shared])
    samples = sample_of[cells["callset"][shared[cell]] + slot]
    cell, samples = cell[samples >= 0], samples[samples >= 0]
    ranks = first_appearances([places[shared[cell]], samples])[2]
    # The bands of a joint file's record must keep one number.
    record = first_appearances([places[shared], sources[shared], cells["ordinal"][shared]])[0]
    numbers = np.zeros(len(shared), np.int64)
    np.maximum.at(numbers, record[cell], ranks)
    cells["ordinal"][shared] = numbers[record]


def differ(keys: list[Array], values: Array) -> Array:
    """For each item, whether those with its keys have several values."""
    group, firsts, _ = first_appearances(keys)
    return np.asarray(np.bincount(group, values != values[firsts][group])[group] > 0)
