"""Records without a genotype, as LoFreq and somatic callers write them."""

import numpy as np

from genarray.core.fields import AD, GT, is_per_call
from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, decode, expand, offsets_of
from genarray.scan.call_table import CallTable
from genarray.scan.conform import as_numbers
from genarray.sites.resolve import SiteBatch, StepRecords


def lack_gt(step: StepRecords, refs: Array) -> Array:
    return np.asarray(step.genotypes.lengths[refs["cell"]] == 0)


def ungenotyped_carriers(batch: SiteBatch, is_own: Array) -> tuple[Int64s, Int64s]:
    """The variants and samples of such records, which must have been read with all of FORMAT.

    `is_own` marks the refs whose records have the variant itself.
    """
    step, refs = batch.step, batch.refs
    if not (are_chosen := is_own & lack_gt(step, refs)).any():
        return np.empty(0, np.int64), np.empty(0, np.int64)
    numbers, cells = batch.ref_numbers(), step.records.cells
    variant, sample = np.nonzero(np.append(are_chosen, False)[numbers])
    refs = refs.take(numbers[variant, sample])
    cell, slot = refs["cell"].astype(np.int64), batch.slots_of(refs, sample)
    table = CallTable(step.records, cell, slot, step.scan.snapshot.contigs)
    # In a merged file, a sample with no value only fills its column.
    has_it = step.scan.origins["samples"][cells["callset"][cell]] <= 1
    for column in (table.values(key) for key in step.scan.fields if is_per_call(key) and key != GT):
        has_it[expand(column.lengths)[0][~decode(column.values)[1]]] = True
    if AD in step.scan.fields:
        depths = as_numbers(table.values(AD))
        calls = np.flatnonzero(depths.lengths == refs["allele_count"])
        reads, absent = decode(depths.values[depths.offsets[calls] + refs["allele"][calls]])
        has_it[calls[(reads == 0) & ~absent]] = False
    has_it &= ~step.fails[offsets_of(cells["size"])[cell] + slot]
    return variant[has_it], sample[has_it]
