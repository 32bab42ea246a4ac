"""Records that cannot vouch for the reference: the catalog skips them, or their REF is wrong."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from genarray.catalog.listing import Variants
from genarray.catalog.normalise import Outcome, Split, screen
from genarray.catalog.reader import Catalog
from genarray.catalog.zygosity import are_own
from genarray.core.arrow import as_ragged
from genarray.core.batch import VARIANT
from genarray.core.genotypes import allele_of
from genarray.core.intervals import Int64s, distinct
from genarray.core.ragged import MISSING, Array, expand, offsets_of
from genarray.scan.call_table import CallTable
from genarray.scan.thresholds import uncalled
from genarray.sites._resolve import Evidence
from genarray.sites.alleles import SPANNING_DELETION, AlleleTable
from genarray.sites.resolve import SiteBatch, StepRecords

_N, _NO_VARIANT = ord("N"), ((), (SPANNING_DELETION,))


def mask_doubtful(catalog: Catalog, variants: Variants, batch: SiteBatch) -> None:
    """Their hom-ref calls become missing. A wrong REF also says nothing of any other variant."""
    refs, records = batch.refs, batch.records
    is_own = are_own(refs)
    cells = distinct(refs["cell"][~is_own | catalog.has_wrong_refs].astype(np.int64))
    if not len(cells := cells[records.cells["is_block"][cells] == VARIANT]):
        return
    chosen = records.take(cells)
    split, (contig, pos) = Split.of_records(chosen), catalog.in_genome(chosen.starts)
    pos += chosen.cells["shift"]
    outcome = screen(catalog.genome, contig, pos, split)
    is_skipped = np.zeros(len(cells), bool)
    # These two name no variant, so a record with only them is a plain reference call.
    is_skipped[split.record[~np.isin(outcome, [Outcome.ANY_ALLELE, Outcome.STAR])]] = True
    is_skipped[split.record[outcome == Outcome.UNCHANGED]] = False
    wrong = cells[split.record[catalog.are_wrong(contig, pos, split)]]
    is_silent = (np.isin(refs["cell"], wrong) & ~is_own) | _contradict(variants, batch)
    if is_silent.any():
        refs["allele_map"][is_silent] = len(batch.allele_maps)
        nothing = np.full(refs["allele_count"].max(), MISSING, np.int32)
        batch.allele_maps = np.append(batch.allele_maps, nothing)
    if len(doubtful := np.union1d(cells[is_skipped], wrong)):
        genotypes = uncalled(records.cells, batch.step.genotypes, _without_alts(batch, doubtful))
        batch.step = replace(batch.step, genotypes=genotypes)


def unlisted_cells(catalog: Catalog, step: StepRecords) -> Int64s:
    """The variant records that may have ALTs but no spelling.

    Their REF is taken for wrong only if the catalog has it from some other record.
    """
    records, table = step.records, step.alleles
    examples = records.take(np.unique(table.of_cell, return_index=True)[1])
    split, (contig, pos) = Split.of_records(examples), catalog.in_genome(examples.starts)
    is_kept = screen(catalog.genome, contig, pos, split) == Outcome.UNCHANGED
    is_unlisted = np.zeros(len(examples), bool)
    is_unlisted[split.record] = True
    # An ALT may equal a REF whose N has been filled in.
    is_unlisted[split.record[is_kept & ~np.asarray(pc.match_substring(split.ref, "N"))]] = False
    return np.flatnonzero(is_unlisted[table.of_cell] & (records.cells["is_block"] == VARIANT))


def vouched_bases(table: AlleleTable) -> Int64s:
    """By list of alleles: REF's first base if it names no variant, and otherwise N."""
    bases = [ord(e.ref[:1] or "N") if e.variant.alts in _NO_VARIANT else _N for e in table.distinct]
    return np.array(bases, np.int64)


def _contradict(variants: Variants, batch: SiteBatch) -> Array:
    """By ref: it names no variant, so is not in the catalog, and its base is not the variant's."""
    refs, table = batch.refs, batch.step.alleles
    base = vouched_bases(table)[table.of_cell[refs["cell"]]]
    firsts = as_ragged(pc.utf8_slice_codeunits(variants.rows["ref"].combine_chunks(), 0, 1)).values
    return np.asarray(
        (refs["evidence"] == Evidence.RECORD) & (base != _N) & (base != firsts[refs["site"]])
    )


def _without_alts(batch: SiteBatch, cells: Int64s) -> Array:
    """For each sample of each cell: whether it is of one of these, and calls no ALT."""
    sizes = batch.records.cells["size"]
    owner, slot = expand(sizes[cells])
    contigs = batch.step.scan.snapshot.contigs
    genotypes = CallTable(batch.records, cells[owner], slot, contigs).genotypes()
    calls, marks = offsets_of(sizes)[cells[owner]] + slot, np.zeros(sizes.sum(), bool)
    marks[calls] = True
    marks[calls[expand(genotypes.lengths)[0][allele_of(genotypes.values) > 0]]] = False
    return marks
