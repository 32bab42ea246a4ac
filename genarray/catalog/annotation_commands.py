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
    """Attach a source's columns to the catalog's variants. Returns a list of `AnnotationReport`.

    Args:
        store: The store's folder or URL, or its loader JSON.
        files: Bgzipped and indexed VCFs or TSVs, which are matched by allele, or a BED, GFF3 or
            GTF, which is matched by overlap. Without files, the new variants are annotated from the
            earlier sources.
        name: The source's name. Its columns are called NAME.COLUMN. By default it is the file's
            name up to the first dot.
        version: A label for the source's release. A new label annotates every variant again.
        columns: The columns to attach, such as "AF" or "CSQ.IMPACT". Write "COLUMN:String" to set a
            type.
        rank: Work only on this partition. By default, on all.

    Example:
        >>> _ = genarray.annotate("cohort", "data/clinical.vcf.gz", name="known", columns=["AF"])
        >>> genarray.open("cohort").variants("chr21", where="known.AF > 0.5").num_rows
        11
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
    """Delete an annotation source, with its columns.

    Args:
        store: The store's folder or URL, or its loader JSON.
        name: The source's name.
        rank: Work only on this partition. By default, on all.

    Example:
        >>> genarray.drop_annotation("cohort", "clinical")
    """
    for log in (target.log for target in find_targets(store, rank, unit="once")):
        _check_has_source(log, name)
        log.commit(lambda state: [Annotate(name, None)] * (name in state.catalog.annotations))


def _check_has_source(log: Log, name: str) -> None:
    if name not in (known := log.state.catalog.annotations):
        raise QueryError(f"the catalog has no source {name!r}{nearest_hint(name, known)}")
