"""`catalog`, for each workspace that falls to this process."""

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from genarray.catalog.compaction import prune as prune_workspace
from genarray.catalog.counting import count_parts, drop_damaged_counts
from genarray.catalog.first_edition import renew
from genarray.catalog.genome import AFRESH, Genome, Reference, begins_alike, parse_aliases
from genarray.catalog.index import renew_index
from genarray.catalog.listing import WORKSPACE_IDS
from genarray.catalog.outcomes import CatalogReport, doubts_about
from genarray.catalog.reader import no_catalog
from genarray.catalog.update import update_catalog
from genarray.core.errors import ConflictError, GenarrayWarning, QueryError, abridged, refuse_url
from genarray.core.lines import read_lines
from genarray.formats.fasta import Fasta
from genarray.fs.locations import Location, LocationLike
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.scan.reference_check import check_reference
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.catalog_entries import DropCatalog, SetReference
from genarray.storage.log.catalog_state import CatalogState
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.state import State
from genarray.storage.targets import find_targets


def build_catalog(
    store: LocationLike,
    reference: str | os.PathLike[str] | None = None,
    *,
    aliases: str | os.PathLike[str] | None = None,
    prune: bool = False,
    rank: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
    _on_step: Callable[[int, float], None] = lambda rank, fraction: None,
    _on_counting: Callable[[int, float], None] = lambda rank, fraction: None,
) -> CatalogReport:
    """Make the catalog of variants, or bring it up to date. Returns a `CatalogReport`.

    Args:
        store: The store's folder or URL, or its loader JSON.
        reference: The reference FASTA, plain or bgzipped. Only the first call needs it.
        aliases: A file of other names for contigs, with one contig's names on each line.
        prune: Also delete the variants of which no present sample has a record.
        rank: Work only on this partition. By default, on all.

    Example:
        >>> _ = genarray.add_files("late", "data/new/late1.g.vcf.gz")
        >>> genarray.build_catalog("late", "data/ref.fa").new_variants
        433
    """
    refuse_url(reference, "a reference")
    report, lines = CatalogReport(), read_lines(aliases) if aliases else []
    for target in find_targets(store, rank, unit="workspace" if prune else "partition"):
        log = target.log
        if reference is None and not log.state.catalog.reference:
            raise no_catalog(log.workspace)
        path = os.path.abspath(reference or log.state.catalog.reference)
        # A catalog that has nothing to do can do without its reference.
        if reference or aliases or os.path.exists(path):
            fasta = Fasta(path)
            names = parse_aliases(str(aliases), lines, fasta.lengths) if aliases else {}
            _set_reference(log, fasta, names, _tuning)
        takes = (lambda _: True) if prune else target.takes
        update_catalog(log, takes, _tuning, report, _on_step)
        if prune and target.leads:
            prune_workspace(log, _tuning)
        report.indexed_parts += renew_index(log, takes, target.leads, _tuning)
        drop_damaged_counts(log, takes)
        report.counted_parts += count_parts(log, takes, _tuning, _on_counting)
    for note in doubts_about(report):
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    return report


def drop_catalog(store: LocationLike, *, rank: int | None = None) -> None:
    """Delete the catalog and its annotations. Its variant ids are never given again.

    Args:
        store: The store's folder or URL, or its loader JSON.
        rank: Work only on this partition's workspace. By default, on all.

    Example:
        >>> genarray.drop_catalog("cohort")
    """
    for target in find_targets(store, rank, unit="workspace"):
        target.log.commit(lambda state: [DropCatalog()] if state.catalog.reference else [])


def _set_reference(log: Log, fasta: Fasta, aliases: dict[str, str], tuning: Tuning) -> None:
    catalog = log.state.catalog
    _check_same_contigs(log.workspace, fasta, catalog)
    snapshot = Snapshot(log.workspace, None, None)
    genome = Genome(fasta.lengths, catalog.aliases | aliases)
    check_reference(snapshot, snapshot.stored, snapshot.names, fasta, genome)
    if catalog.is_first_edition:
        # It has no checksums, so they are taken from its own FASTA if that is still as it was.
        with suppress(QueryError, ConflictError):
            renew(log, Reference(catalog), tuning)
        renew(log, Reference(catalog, fasta.path), tuning)
    log.commit(partial(_setting, log.workspace, fasta, aliases))


def _check_same_contigs(workspace: Location, fasta: Fasta, catalog: CatalogState) -> None:
    if not begins_alike(fasta, catalog):
        raise ConflictError(
            f"the catalog of {workspace} was made with {catalog.reference}, and {fasta.path} does "
            f"not begin with the same contigs; {AFRESH}"
        )


def _checksums(workspace: Location, fasta: Fasta, catalog: CatalogState) -> dict[str, int]:
    """Of a FASTA that has the catalog's bases."""
    _check_same_contigs(workspace, fasta, catalog)
    if (fasta.lengths, fasta.stamp) == (catalog.lengths, catalog.stamp):
        return catalog.checksums
    for name, checksum in catalog.checksums.items():
        if fasta.checksum(name) != checksum:
            raise ConflictError(
                f"{fasta.path} has other bases in {name} than {catalog.reference} had when the "
                f"catalog of {workspace} was made; give a copy of that, or {AFRESH}"
            )
    return {name: fasta.checksum(name) for name in fasta.lengths}


def _setting(
    workspace: Location, fasta: Fasta, aliases: dict[str, str], state: State
) -> list[Entry]:
    catalog, aliases = state.catalog, state.catalog.aliases | aliases
    checksums = _checksums(workspace, fasta, catalog)
    contigs = {c.name: c for each in state.schemas.values() for c in each.contigs}
    before, genome = Genome(catalog.lengths, catalog.aliases), Genome(fasta.lengths, aliases)
    for name in (*contigs, *catalog.aliases):
        if before.get(name) not in (None, genome.get(name)):
            raise ConflictError(f"{name} would become another contig of the catalog; {AFRESH}")
    wanted = fasta.path, fasta.lengths, aliases
    if (*wanted, fasta.stamp) == (
        catalog.reference,
        catalog.lengths,
        catalog.aliases,
        catalog.stamp,
    ):
        return []
    shared = {contig: found for contig in contigs.values() if (found := genome.get(contig.name))}
    if contigs and not shared:
        raise ConflictError(
            f"the reference {fasta.path} has {abridged(fasta.lengths, 3)}, and none of the store's "
            f"contigs, {abridged(contigs, 3)}; if they only go by other names, give --aliases"
        )
    if others := [c.name for c, own in shared.items() if c.known_length not in (None, own.length)]:
        warnings.warn(
            f"the store and {fasta.path} disagree on the length of {abridged(others, 3)}; "
            "are they of one build?",
            GenarrayWarning,
            stacklevel=2,
        )
    ranks = (n for load in state.loads.values() for n, p in enumerate(load.partitions) if p.here)
    first_id = min(ranks, default=0) * WORKSPACE_IDS + 1
    return [SetReference(*wanted, first_id, checksums, fasta.stamp)]
