"""What the catalog made of each file's records."""

from collections import Counter

import pyarrow as pa

from genarray.catalog.outcomes import SKIPPED, tallies_in
from genarray.catalog.reader import Catalog
from genarray.core.ragged import Ragged
from genarray.scan.request import Samples
from genarray.storage.log.catalog_entries import Tally

_SCHEMA = pa.schema(
    {
        "file": pa.string(),
        "contig": pa.string(),
        "outcome": pa.string(),
        "is_skipped": pa.bool_(),
        "count": pa.int64(),
    }
)


def tallies(catalog: Catalog, samples: Samples) -> pa.Table:
    """Of the files that the samples came from."""
    names = Ragged.from_texts(catalog.samples(catalog.columns(None), samples))
    snapshot, paths, commits = catalog.snapshot, {}, set()
    for extent in snapshot.committed:
        partition = extent.load.partitions[extent.rank]
        members = extent.members()
        for _, source in members.where(members.names.find_in(names) >= 0).with_sources():
            paths[source.records_key, partition.begin, partition.stop] = source.path
        numbers = extent.part.catalogued_in if extent.part else ()
        commits |= {(snapshot.homes[extent], number) for number in numbers}
    latest: dict[tuple[str, int, int], Tally] = {}
    for home, number in sorted(commits, key=lambda pair: (str(pair[0]), pair[1])):
        for tally in tallies_in(snapshot.logs[home], number):
            latest[tally.fingerprint, tally.begin, tally.stop] = tally
    totals = Counter[tuple[str, str, str]]()
    for key, path in paths.items():
        for contig, counts in latest[key].counts.items() if key in latest else ():
            totals.update({(path, contig, outcome): count for outcome, count in counts.items()})
    rows = [(*key, key[2] in SKIPPED, count) for key, count in totals.items()]
    return pa.Table.from_pylist([dict(zip(_SCHEMA.names, r, strict=True)) for r in rows], _SCHEMA)
