"""What the different kinds of load all do before and after their records are stored."""

import warnings
from collections.abc import Collection, Iterable

from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.formats.folders import Folder, FolderSource
from genarray.ingest.plan import Plan
from genarray.ingest.run import LoadReport
from genarray.runtime.launcher import World
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log


def copy_sample_rows(plan: Plan, log: Log) -> None:
    """Before the calls, so that no answer lacks the sexes, and a rerun makes up for a kill."""
    taken: dict[Folder, dict[str, None]] = {}
    for source in (each for each in plan.sources.values() if isinstance(each, FolderSource)):
        taken.setdefault(source.folder, {}).update(dict.fromkeys(source.header.callset_names))
    if taken and plan.load.id in log.state.loads and not log.state.is_published(plan.load):
        from genarray.merging.folder import StoreFolder
        from genarray.merging.sample_rows import copy_rows

        for folder, names in taken.items():
            if isinstance(folder, StoreFolder):
                copy_rows(folder.snapshot, names, log)


def keep_catalog_current(log: Log, ranks: Collection[int], tuning: Tuning) -> None:
    """The load stands if this fails, and queries of the catalog then say that it is behind."""
    if not log.look(lambda state: state.catalog.reference):
        return
    # Slow to import.
    from genarray.catalog.counting import count_parts
    from genarray.catalog.outcomes import CatalogReport, doubts_about
    from genarray.catalog.update import update_catalog

    report, began = CatalogReport(), log.state.commit
    try:
        update_catalog(log, ranks.__contains__, tuning, report)
        notes = doubts_about(report)
    except (GenarrayError, OSError) as error:
        notes = [f"the samples are loaded, but the catalog is now behind the store: {error}"]
    else:
        try:
            # A load must not take long over earlier parts that have no counts.
            count_parts(log, ranks.__contains__, tuning, catalogued_after=began)
        except (GenarrayError, OSError) as error:
            slower = "so variants reads their calls until genarray catalog has run"
            notes.append(f"the samples are loaded, but not counted, {slower}: {error}")
    for note in notes:
        warnings.warn(note, GenarrayWarning, stacklevel=4)


def told(report: LoadReport, world: World | None, unseen: Iterable[int] = ()) -> LoadReport:
    """Under a launcher, says what is left. Of the `unseen` partitions the report knows nothing."""
    if world:
        own = sorted([*report.loaded, *report.skipped])
        left = [*report.unfinished, *unseen] if own else range(report.partitions)
        world.tell_share("did", own, left)
    return report
