"""A file's counts stand only beside all its calls, or they would tell of the other samples."""

import numpy as np

from genarray.core.batch import Records
from genarray.core.fields import AF, COUNT_FIELDS, GT
from genarray.core.genotypes import count_fields
from genarray.core.ragged import Array, expand, offsets_of
from genarray.scan._unband import call_values
from genarray.scan.call_table import record_numbers, unbanded
from genarray.scan.conform import as_field
from genarray.scan.reader import Scan
from genarray.scan.thresholds import uncalled
from genarray.sites.alleles import AlleleTable

ESTIMATED_COUNTS = "INFO/MLEAC", "INFO/MLEAF"
"""GATK's, which cannot be counted again."""
FILE_COUNTS = *COUNT_FIELDS, *ESTIMATED_COUNTS


def recounted(records: Records, scan: Scan, is_masked: Array, by_sample: bool = False) -> Records:
    """Where a record lacks some of its file's calls, its counts become those of the rest.

    A joint file's are also counted again where declared sexes matter.
    """
    keys = [key for key in FILE_COUNTS if len(records.column_or_blank(key, np.int8).values)]
    if not keys:
        return records
    ploidies = scan.snapshot.ploidies(scan.snapshot.contigs, scan.request.samples)
    if not (by_sample or ploidies or is_masked.any()):
        in_file = scan.origins["samples"][records.cells["callset"]]
        if (scan.chosen_counts(records.cells) == in_file).all():  # each cell is a whole record
            return records
    cell, slot = expand(records.cells["size"])
    sample = scan.sample_of[records.cells["callset"][cell] + slot]
    is_chosen = sample >= 0
    if by_sample:
        records = unbanded(records, scan.sample_of)
        cell = record = firsts = np.arange(len(records))
        is_masked, sample, slot = is_masked[is_chosen], sample[is_chosen], np.zeros_like(cell)
        is_chosen = is_chosen[is_chosen]
    else:
        record, firsts = record_numbers(records.cells, scan.origins)
    as_written = np.bincount(record[cell], is_chosen & ~is_masked, len(firsts))
    in_file = scan.origins["samples"][records.cells["callset"][firsts]]
    is_stale = (as_written < in_file)[record]
    linkage = ploidies.linkage(records.starts) if ploidies else np.zeros(len(records), np.int8)
    is_linked = (linkage > 0) & (in_file > 1)[record] & (records.columns[GT].lengths > 0)
    if not (is_stale | is_linked).any():
        return records
    genotypes, owner = uncalled(records.cells, records.columns[GT], ~is_chosen), record
    has_gt = (np.bincount(record, genotypes.lengths) > 0)[record]
    if ploidies and linkage.any():
        calls = call_values(genotypes, cell, slot, records.cells["size"][cell].astype(np.int64))
        genotypes, owner = ploidies.halves(calls, linkage[cell], sample), record[cell]
    genotypes = genotypes.take(owner.argsort(kind="stable")).grouped(offsets_of(np.bincount(owner)))
    table = AlleleTable.of(records)
    counts = count_fields(
        genotypes, table.lists["count"][table.of_cell[firsts]], bool(linkage.any())
    )
    for key in keys:
        own = records.columns[key]
        if key in ESTIMATED_COUNTS:
            records.columns[key] = own.where(~is_stale)
            continue
        counted = counts[key].take(record).where(has_gt & (own.lengths > 0))
        counted = as_field(counted, scan.fields[key])
        # Without genotypes, AF is the caller's share of the reads.
        records.columns[key] = counted.where(is_linked | is_stale & (has_gt | (key != AF)), own)
    return records
