"""`annotate`, for each workspace that falls to this process."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from genarray.catalog.annotate import AnnotationReport, Wish, annotate_workspace
from genarray.catalog.annotation_features import FeatureAnnotator
from genarray.catalog.index import index_pages
from genarray.catalog.reader import no_catalog
from genarray.core.errors import QueryError, nearest_hint
from genarray.fs.locations import LocationLike, listed_locations
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning
from genarray.scan.request import listed
from genarray.storage.log.catalog_entries import Annotate
from genarray.storage.log.commits import Log
from genarray.storage.targets import find_targets


def annotate(
    store: LocationLike,
    files: LocationLike | Iterable[LocationLike] = (),
    *,
    name: str | None = None,
    version: str | int | None = None,
    columns: str | Iterable[str] | None = None,
    rank: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
) -> list[AnnotationReport]:
    """Attach columns of indexed VCFs or TSVs by allele, or of BED, GFF3 or GTF by overlap.

    Without files, catch up from the earlier ones.
    """
    paths = [str(place) for place in listed_locations(files)]
    if paths and name is None:
        name = re.sub(r"\W|^(?=\d)", "_", PurePath(paths[0]).name.partition(".")[0])
    if name is not None and not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise QueryError(f"a source's name is letters, digits and _, which {name!r} is not")
    if name is None and (version or columns):
        raise QueryError("a version or columns need the file, or the source's name")
    asked = None if columns is None else listed(columns)
    reports: dict[str, AnnotationReport] = {}
    features = FeatureAnnotator(_tuning)
    for log in (target.log for target in find_targets(store, rank, unit="once")):
        if not log.state.catalog.reference:
            raise no_catalog(log.workspace)
        if name and not paths:
            _check_has_source(log, name)
        for each in [name] if name else list(log.state.catalog.annotations):
            wish = Wish(each, paths, None if version is None else str(version), asked)
            report = reports.setdefault(each, AnnotationReport(each))
            if not features.attach(log, wish, report):
                annotate_workspace(log, wish, _tuning, report)
        index_pages(log, _tuning)
    return list(reports.values())


def drop_annotation(store: LocationLike, name: str, *, rank: int | None = None) -> None:
    """Delete the source of that name, with its columns."""
    for log in (target.log for target in find_targets(store, rank, unit="once")):
        _check_has_source(log, name)
        log.commit(lambda state: [Annotate(name, None)] * (name in state.catalog.annotations))


def _check_has_source(log: Log, name: str) -> None:
    if name not in (known := log.state.catalog.annotations):
        raise QueryError(f"the catalog has no source {name!r}{nearest_hint(name, known)}")
