"""The REF of a site at which no variant record starts."""

from collections.abc import Callable

import numpy as np

from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged, expand
from genarray.sites.resolve import NO_BASE, SiteBatch


def first_bases(
    batch: SiteBatch, of_records: Int64s, reference: Callable[[Int64s], Array] | None
) -> Array:
    """By site: the base that its first sample's REF has there, else the reference's, else N."""
    firsts = np.minimum(batch.block_bases, of_records)
    bases: Array = np.where(firsts == NO_BASE, ord("N"), firsts & 0xFF)
    if reference:
        lacking = (firsts == NO_BASE) & batch.has_calls & (batch.sites["is_variant"] == 0)
        bases[lacking] = reference(batch.sites["column"][lacking])
    return bases


def bases_in_refs(batch: SiteBatch) -> Int64s:
    """As `SiteBatch.block_bases`, from each record whose REF covers the site."""
    step, sites = batch.step, np.flatnonzero(batch.sites["is_variant"] == 0)
    columns, found = batch.sites["column"][sites], np.full(len(batch), NO_BASE)
    chosen, starts, stops = step.long_cells
    near = (starts <= columns[-1]) & (stops > columns[0])
    cells, kind = step.records.cells.take(chosen[near]), step.alleles.of_cell[chosen[near]]
    refs = Ragged.from_texts(each.ref for each in step.alleles.distinct)
    origins = cells["column"] + cells["shift"]
    first = columns.searchsorted(np.maximum(origins, cells["column"]))
    stop = columns.searchsorted(np.minimum(origins + refs.lengths[kind], stops[near]))
    cell, step_in = expand(np.maximum(stop - first, 0))
    site = first[cell] + step_in
    bases = refs.values[refs.offsets[kind[cell]] + columns[site] - origins[cell]]
    keys = step.scan.sample_of[cells["callset"][cell]].astype(np.int64) << 8 | bases
    is_base = (bases >= ord("A")) & (bases <= ord("Z")) & (bases != ord("N"))
    np.minimum.at(found, sites[site[is_base]], keys[is_base])
    return found
