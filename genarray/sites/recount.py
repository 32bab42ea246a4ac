"""A file's counts stand only beside all its calls, or they would tell of the other samples."""

import numpy as np

from genarray.core.batch import Records
from genarray.core.fields import AF, COUNT_FIELDS, GT
from genarray.core.genotypes import count_fields
from genarray.core.ragged import Array, expand, offsets_of
from genarray.scan.call_table import record_numbers, unbanded
from genarray.scan.conform import as_field
from genarray.scan.reader import Scan
from genarray.scan.thresholds import uncalled
from genarray.sites.alleles import AlleleTable

ESTIMATED_COUNTS = "INFO/MLEAC", "INFO/MLEAF"
"""GATK's, which cannot be counted again."""
FILE_COUNTS = *COUNT_FIELDS, *ESTIMATED_COUNTS


def recounted(records: Records, scan: Scan, is_masked: Array, by_sample: bool = False) -> Records:
    """Where a record lacks some of its file's calls, its counts become those of the rest."""
    keys = [key for key in FILE_COUNTS if len(records.column_or_blank(key, np.int8).values)]
    if not keys:
        return records
    cell, slot = expand(records.cells["size"])
    is_chosen = scan.sample_of[records.cells["callset"][cell] + slot] >= 0
    if by_sample:
        records = unbanded(records, scan.sample_of)
        cell = record = firsts = np.arange(len(records))
        is_masked, is_chosen = is_masked[is_chosen], is_chosen[is_chosen]
    else:
        record, firsts = record_numbers(records.cells, scan.origins)
    as_written = np.bincount(record[cell], is_chosen & ~is_masked, len(firsts))
    is_stale = (as_written < scan.origins["samples"][records.cells["callset"][firsts]])[record]
    if not is_stale.any():
        return records
    genotypes = uncalled(records.cells, records.columns[GT], ~is_chosen)
    bounds = offsets_of(np.bincount(record))
    genotypes = genotypes.take(record.argsort(kind="stable")).grouped(bounds)
    table, has_gt = AlleleTable.of(records), (genotypes.lengths > 0)[record]
    counts = count_fields(genotypes, table.lists["count"][table.of_cell[firsts]])
    for key in keys:
        own = records.columns[key]
        if key in ESTIMATED_COUNTS:
            records.columns[key] = own.where(~is_stale)
            continue
        counted = counts[key].take(record).where(has_gt & (own.lengths > 0))
        counted = as_field(counted, scan.fields[key])
        # Without genotypes, AF is the caller's share of the reads.
        records.columns[key] = counted.where(is_stale & (has_gt | (key != AF)), own)
    return records
