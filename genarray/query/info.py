"""Describes a store."""

from typing import Any

from genarray.model.contigs import COLUMN_LIMIT
from genarray.model.intervals import Intervals
from genarray.query.request import lacking_samples
from genarray.query.snapshot import Snapshot
from genarray.storage.entries import FORMAT_VERSION


def describe(snapshot: Snapshot, samples: list[str]) -> dict[str, Any]:
    """Plain values, ready for JSON. A partition's `end` is its last column, if it has one."""
    partitions: dict[tuple[int, int, tuple[int, ...], str, str], dict[str, Any]] = {}
    arrays: dict[str, None] = {}
    sizes = {}
    for claim in (*snapshot.filled, *snapshot.owed):
        workspace = str(snapshot.homes[claim])
        missing = not claim.part and len(
            lacking_samples(snapshot, claim, Intervals.of([(claim.begin, claim.stop)]))
        )
        if not (claim.part or missing):
            continue
        rows = claim.load.partitions[claim.rank].rows
        entry = partitions.setdefault(
            (claim.begin, claim.stop, rows or (), claim.array, workspace if claim.here else ""),
            {
                "rank": claim.rank,
                "workspace": workspace if claim.here else None,
                "array": claim.array,
                "begin": claim.begin,
                "end": claim.stop - 1 if claim.stop < COLUMN_LIMIT else None,
                "from": snapshot.contigs.describe(claim.begin),
                "to": snapshot.contigs.describe(claim.stop - 1),
                "rows": rows and [rows[0], rows[1] - 1 if rows[1] < COLUMN_LIMIT else None],
                "complete": True,
                "records": 0,
                "bytes": 0,
            },
        )
        entry["complete"] &= not missing
        entry["records"] += claim.part.records if claim.part else 0
        for reference in claim.part.segments if claim.part else ():
            segment = snapshot.segment(claim, reference)
            entry["bytes"] += reference.bytes
            sizes[segment.folder] = reference.bytes
            arrays |= {str(segment.folder / info.name): None for info in segment.manifest.arrays}
    return {
        "format_version": FORMAT_VERSION,
        "snapshots": {str(workspace): log.state.commit for workspace, log in snapshot.logs.items()},
        "samples": samples,
        "rows": [snapshot.rows[name] for name in samples],
        "contigs": [
            {"name": contig.name, "length": contig.known_length, "offset": contig.offset}
            for contig in snapshot.contigs
        ],
        "fields": [
            {"key": f.key, "number": f.number, "type": f.type.value, "description": f.description}
            for f in snapshot.fields.values()
        ],
        "partitions": [partitions[key] for key in sorted(partitions)],
        "bytes": sum(sizes.values()),
        "arrays": list(arrays),
        "catalog": _catalog(snapshot),
    }


def _catalog(snapshot: Snapshot) -> dict[str, Any] | None:
    states = {home: log.state.catalog for home, log in snapshot.logs.items()}
    if not (catalogs := [each for each in states.values() if each.reference]):
        return None
    return {
        "reference": catalogs[0].reference,
        "is_current": all(
            claim.part and states[snapshot.homes[claim]].covers(claim.part)
            for claim in snapshot.filled
        ),
        "bytes": sum(page.bytes for each in catalogs for page in each.all_pages().values()),
        "annotations": [
            {
                "name": name,
                "version": source.version,
                "paths": source.paths,
                "columns": [f"{name}.{column.key}" for column in source.columns],
                "watermark": source.watermark,
                "is_current": source.watermark == each.next_id,
            }
            for each in catalogs
            for name, source in each.annotations.items()
        ],
    }
