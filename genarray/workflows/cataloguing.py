"""Keeps a workspace's catalog current as loads finish."""

import warnings
from collections.abc import Collection

from genarray.core.errors import GenarrayError, GenarrayWarning
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log


def keep_catalog_current(log: Log, ranks: Collection[int], tuning: Tuning) -> None:
    """The load stands if this fails, and queries of the catalog then say that it is behind."""
    if not log.look(lambda state: state.catalog.reference):
        return
    # Slow to import.
    from genarray.catalog.outcomes import CatalogReport, doubts_about
    from genarray.catalog.update import update_catalog

    report = CatalogReport()
    try:
        update_catalog(log, ranks.__contains__, tuning, report)
        notes = doubts_about(report)
    except (GenarrayError, OSError) as error:
        notes = [f"the samples are loaded, but the catalog is now behind the store: {error}"]
    for note in notes:
        warnings.warn(note, GenarrayWarning, stacklevel=4)
