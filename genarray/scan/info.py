"""Describes a store."""

from collections.abc import Callable
from typing import Any

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.intervals import Intervals
from genarray.scan.request import lacking_samples
from genarray.scan.snapshot import Snapshot
from genarray.storage.log.entries import FORMAT_VERSION


def describe(
    snapshot: Snapshot, samples: list[str], is_behind: Callable[[], bool]
) -> dict[str, Any]:
    """Plain values, ready for JSON. A partition's `end` is its last column, if it has one."""
    partitions: dict[tuple[int, int, tuple[int, ...], str, str], dict[str, Any]] = {}
    arrays: dict[str, None] = {}
    sizes = {}
    for extent in (*snapshot.committed, *snapshot.pending):
        workspace = str(snapshot.homes[extent])
        missing = not extent.part and len(
            lacking_samples(snapshot, extent, Intervals.of([(extent.begin, extent.stop)]))
        )
        if not (extent.part or missing):
            continue
        rows = extent.load.partitions[extent.rank].rows
        entry = partitions.setdefault(
            (extent.begin, extent.stop, rows or (), extent.array, workspace if extent.here else ""),
            {
                "rank": extent.rank,
                "workspace": workspace if extent.here else None,
                "array": extent.array,
                "begin": extent.begin,
                "end": extent.stop - 1 if extent.stop < COLUMN_LIMIT else None,
                "from": snapshot.contigs.describe(extent.begin),
                "to": snapshot.contigs.describe(extent.stop - 1),
                "rows": rows and [rows[0], rows[1] - 1 if rows[1] < COLUMN_LIMIT else None],
                "complete": True,
                "records": 0,
                "bytes": 0,
            },
        )
        entry["complete"] &= not missing
        entry["records"] += extent.part.records if extent.part else 0
        for reference in extent.part.segments if extent.part else ():
            segment = snapshot.segment(extent, reference)
            entry["bytes"] += reference.bytes
            sizes[segment.folder] = reference.bytes
            arrays |= {str(segment.folder / info.name): None for info in segment.manifest.arrays}
    return {
        "format_version": max(log.files.format for log in snapshot.logs.values()) or FORMAT_VERSION,
        "snapshots": {str(workspace): log.state.commit for workspace, log in snapshot.logs.items()},
        "samples": samples,
        "rows": [snapshot.rows[name] for name in samples],
        "contigs": [
            {"name": contig.name, "length": contig.known_length, "offset": contig.offset}
            for contig in snapshot.contigs
        ],
        "fields": [{"key": key, **each} for key, each in declarations(snapshot).items()],
        "intervals": snapshot.loaded_for.summaries(snapshot.names, snapshot.contigs),
        "partitions": [partitions[key] for key in sorted(partitions)],
        "bytes": sum(sizes.values()),
        "arrays": list(arrays),
        "catalog": _catalog(snapshot, is_behind),
    }


def declarations(snapshot: Snapshot) -> dict[str, dict[str, str]]:
    return {
        key: {"number": field.number, "type": field.type.value, "description": field.description}
        for key, field in snapshot.fields.items()
    }


def _catalog(snapshot: Snapshot, is_behind: Callable[[], bool]) -> dict[str, Any] | None:
    states = {home: log.state.catalog for home, log in snapshot.logs.items()}
    if not (catalogs := [each for each in states.values() if each.reference]):
        return None
    return {
        "reference": catalogs[0].reference,
        "is_current": not is_behind(),
        "has_counts": all(
            extent.part.commit in states[snapshot.homes[extent]].counts
            for extent in snapshot.committed
            if extent.part and len(extent.callsets)
        ),
        "bytes": sum(page.bytes for each in catalogs for page in each.all_pages().values()),
        "annotations": [
            {
                "name": name,
                "version": source.version,
                "paths": source.paths,
                "columns": [f"{name}.{column.key}" for column in source.columns],
                "watermark": each.watermark_of(source),
                "is_current": each.watermark_of(source) == each.next_id,
            }
            for each in catalogs
            for name, source in each.annotations.items()
        ],
    }
