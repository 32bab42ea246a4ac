"""What a catalog of the first edition lacks, and its renewal, which keeps its ids."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from genarray.catalog.drafts import Drafts, OutdatedError, drafting
from genarray.catalog.genome import AFRESH, Genome, Reference
from genarray.catalog.normalise import Outcome, Split, normalise, screen
from genarray.catalog.outcomes import FIRST_EDITION_REASONS, outcomes_in
from genarray.catalog.rows import variant_keys, with_columns
from genarray.catalog.spellings import RecordReader, whole_parts
from genarray.core.arrow import concatenated, in_one_piece, number_keys
from genarray.core.batch import true_lengths
from genarray.core.errors import ConflictError
from genarray.core.fields import SVLEN
from genarray.core.intervals import Int64s
from genarray.runtime.tuning import Tuning
from genarray.storage.log.catalog_entries import Annotate, SetReference, SwapPages
from genarray.storage.log.catalog_state import CatalogState
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.extents import PartitionExtent
from genarray.storage.log.state import State
from genarray.storage.pages import WRONG_REF, read_page

_KEPT = "^[ACGT]+,([ACGT]+|<(DEL|DUP|INS|CNV)>)$"


def parts_behind(log: Log, tuning: Tuning) -> set[int]:
    """The commits of the parts that have a variant which the catalog lacks."""
    catalog = log.state.catalog
    parts = {part.commit for part in log.state.parts if not catalog.covers(part)}
    suspects = _suspects(log) if catalog.is_first_edition else ()
    return parts | {e.part.commit for e in suspects if e.part and any(_lacking(log, e, tuning))}


def renew(log: Log, genome: Reference, tuning: Tuning) -> None:
    """If the catalog lacks anything, every part is then behind."""
    while log.look(lambda state: state.catalog.is_first_edition):
        with suppress(OutdatedError), drafting(log, tuning.page_rows) as drafts:
            _renew(log, genome, tuning, drafts)


def _renew(log: Log, genome: Reference, tuning: Tuning, drafts: Drafts) -> None:
    catalog, before = log.state.catalog, _basis(log.state.catalog)
    lacking = [rows for extent in _suspects(log) for rows in _lacking(log, extent, tuning)]
    restarts, measured = bool(lacking), pa.concat_tables(lacking) if lacking else None
    old, new, narrowed = [], [], [np.empty(0, np.int64)]
    for page in catalog.pages:
        rows = read_page(log.workspace, page)
        if not (renewed := _renewed(rows, measured, genome)).equals(rows):
            old.append(page.path)
            new.append(drafts.write_page(renewed))
            narrowed.append(rows["variant_id"].to_numpy()[renewed["svlen"].to_numpy() > 0])
    forgotten = [*_unannotated(log, drafts, np.concatenate(narrowed))]
    fasta = genome.fasta
    checksums = {name: fasta.checksum(name) for name in catalog.lengths}
    setting = fasta.path, catalog.lengths, catalog.aliases, 0, checksums, fasta.stamp, restarts

    def propose(state: State) -> list[Entry]:
        if not state.catalog.is_first_edition or _basis(state.catalog) != before:
            raise OutdatedError
        return [SwapPages(old, new), *forgotten, SetReference(*setting)]

    drafts.commit(propose)


def _basis(catalog: CatalogState) -> object:
    marks = {name: (each.version, each.watermark) for name, each in catalog.annotations.items()}
    return catalog.all_pages().keys(), marks


def _unannotated(log: Log, drafts: Drafts, ids: Int64s) -> Iterator[Entry]:
    """These variants were looked up without their SVLEN, so may have another length's values."""
    for name, source in log.state.catalog.annotations.items():
        if not len(stale := ids[ids < source.watermark]):
            continue
        old, new = [], []
        for page in source.pages:
            rows = read_page(log.workspace, page)
            if (is_stale := np.isin(rows["variant_id"], stale)).any():
                old.append(page.path)
                new += drafts.write([rows.filter(~is_stale)])
        yield SwapPages(old, new, name)
        yield Annotate(name, replace(source, watermark=int(stale.min()), pages=[]), True)


def _suspects(log: Log) -> Iterator[PartitionExtent]:
    """The catalogued parts that have SVLEN, or of which something was skipped that now is not."""
    outcomes = cache(lambda commit: outcomes_in(log, commit))
    for extent in whole_parts(log.state):
        if extent.part and log.state.catalog.covers(extent.part):
            fields = *log.state.schemas[extent.load.schema].fields, *extent.part.fields
            if any(field.key == SVLEN for field in fields) or any(
                outcomes(commit).intersection(FIRST_EDITION_REASONS)
                for commit in extent.part.catalogued_in
            ):
                yield extent


def _lacking(log: Log, extent: PartitionExtent, tuning: Tuning) -> Iterator[pa.Table]:
    """The alleles, as written, that have an SVLEN or were skipped. No table is empty."""
    genome = Genome(log.state.catalog.lengths, log.state.catalog.aliases)
    reader = RecordReader(log, [extent], genome)
    for batch, _ in reader.batches(tuning.step_bytes):
        split, (contig, pos) = Split.of_records(batch), reader.places(batch)
        was_kept = pc.match_substring_regex(concatenated(split.ref, ",", split.alt), _KEPT)
        is_lacking = (split.svlen > 0) | ~np.asarray(was_kept)
        is_lacking &= screen(genome, contig, pos, split) == Outcome.UNCHANGED
        if is_lacking.any():
            column = (genome.offsets[contig] + pos - 1)[split.record]
            stop = column + split.spans(true_lengths(batch.cells))
            names = ["column", "stop", "ref", "alt", "svlen"]
            rows = pa.table([column, stop, split.ref, split.alt, split.svlen], names)
            rows = rows.filter(is_lacking)
            yield rows.take(number_keys(variant_keys(rows))[1])


def _renewed(rows: pa.Table, measured: pa.Table | None, genome: Reference) -> pa.Table:
    """A variant that turns out to be several becomes the first of them."""
    contig, pos = genome.locate(rows["column"].to_numpy())[0], rows["at_pos"].to_numpy()
    split = Split.of(in_one_piece(concatenated(rows["at_ref"], ",", rows["at_alt"])))
    lengths = rows["stop"].to_numpy() - rows["column"].to_numpy()
    found, keys = normalise(genome, contig, pos, split, lengths), variant_keys(rows)
    if not found.keys().equals(keys):
        raise ConflictError(
            f"the catalog's variants were aligned on other bases than those of "
            f"{genome.fasta.path}; give its first reference with --reference, or {AFRESH}"
        )
    svlen = rows["svlen"]
    if measured:
        near = measured.filter(pc.is_in(measured["column"], in_one_piece(rows["column"])))
        svlen = near["svlen"].take(pc.index_in(keys, variant_keys(near, with_svlen=False)))
    is_wrong = found.outcome == Outcome.WRONG_REF
    return with_columns(rows, {"svlen": svlen.fill_null(0), WRONG_REF: pa.array(is_wrong)})
