"""`catalog`, for each workspace that falls to this process."""

import os
import warnings
from collections.abc import Callable
from functools import partial

from genarray.catalog.compaction import prune as prune_workspace
from genarray.catalog.genome import Genome, parse_aliases
from genarray.catalog.listing import WORKSPACE_IDS
from genarray.catalog.reader import no_catalog
from genarray.catalog.report import CatalogReport, doubts_about
from genarray.catalog.update import update_catalog
from genarray.core.errors import (
    ConflictError,
    GenarrayWarning,
    abridged,
)
from genarray.core.lines import read_lines
from genarray.formats.fasta import Fasta
from genarray.fs.locations import Location, LocationLike
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.storage.log.catalog_entries import DropCatalog, SetReference
from genarray.storage.log.entries import Entry
from genarray.storage.log.state import State
from genarray.storage.targets import find_targets

_AFRESH = "to start afresh, with new ids, run genarray catalog --drop"


def build_catalog(
    store: LocationLike,
    reference: str | os.PathLike[str] | None = None,
    *,
    aliases: str | os.PathLike[str] | None = None,
    prune: bool = False,
    rank: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
    _on_step: Callable[[int, float], None] = lambda rank, fraction: None,
) -> CatalogReport:
    """Make the catalog, or bring it up to date. Only the first call needs the reference FASTA.

    With `prune`, it also forgets the variants that no present sample has a record of.
    """
    report = CatalogReport()
    for target in find_targets(store, rank):
        log = target.log
        if reference is None and not log.state.catalog.reference:
            raise no_catalog(log.workspace)
        if reference is not None or aliases is not None:
            fasta = Fasta(os.path.abspath(reference or log.state.catalog.reference))
            names = (
                parse_aliases(str(aliases), read_lines(aliases), fasta.lengths) if aliases else {}
            )
            log.commit(partial(_setting, log.workspace, fasta, names))
        update_catalog(log, (lambda _: True) if prune else target.takes, _tuning, report, _on_step)
        if prune and target.leads:
            prune_workspace(log, _tuning)
    for note in doubts_about(report):
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    return report


def drop_catalog(store: LocationLike, *, rank: int | None = None) -> None:
    """Delete the catalog and its annotations. Its ids are never given again."""
    for target in find_targets(store, rank):
        target.log.commit(lambda state: [DropCatalog()] if state.catalog.reference else [])


def _setting(
    workspace: Location, fasta: Fasta, aliases: dict[str, str], state: State
) -> list[Entry]:
    catalog, aliases = state.catalog, state.catalog.aliases | aliases
    if list(fasta.lengths.items())[: len(catalog.lengths)] != list(catalog.lengths.items()):
        raise ConflictError(
            f"the catalog of {workspace} was made with {catalog.reference}, and {fasta.path} does "
            f"not begin with the same contigs; {_AFRESH}"
        )
    contigs = {c.name: c for each in state.schemas.values() for c in each.contigs}
    before, genome = Genome(catalog.lengths, catalog.aliases), Genome(fasta.lengths, aliases)
    for name in (*contigs, *catalog.aliases):
        if before.get(name) not in (None, genome.get(name)):
            raise ConflictError(f"{name} would become another contig of the catalog; {_AFRESH}")
    if (fasta.path, fasta.lengths, aliases) == (
        catalog.reference,
        catalog.lengths,
        catalog.aliases,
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
    return [SetReference(fasta.path, fasta.lengths, aliases, first_id)]
