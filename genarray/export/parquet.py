"""The calls, or the catalog's variants, as Parquet."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from genarray.core.errors import QueryError
from genarray.core.fields import is_per_call
from genarray.export.job import Job
from genarray.runtime.threads import Follower
from genarray.scan.calls import call_batch, call_schema, coded_schema
from genarray.scan.reader import reading_threads

_GROUP_ROWS = 2**17


def write(job: Job, path: Path, *, table: str = "calls") -> None:
    options: dict[str, object] = {}
    if table == "calls":
        fields, samples = list(job.request.fields.values()), job.request.samples
        schema = coded_schema(call_schema(fields))
        batches = (call_batch(*each, samples, fields, schema) for each in job.calls())
        options = _options_for_calls(schema)
    elif table == "variants":
        if job.selection.fields is not None:
            raise QueryError("the table of variants has no fields to choose")
        batches = variants = job.variants()
        schema = variants.schema
    else:
        raise QueryError(f"the table is calls or variants, not {table!r}")
    write_parquet(path, schema, batches, "contig", 2 * job.tuning.step_bytes, **options)


def _options_for_calls(schema: pa.Schema) -> dict[str, object]:
    """A record's numbers repeat in long runs, which zstd shrinks without a dictionary."""
    paths = []
    for each in schema:
        is_list = pa.types.is_list(each.type)
        is_coded = pa.types.is_dictionary(each.type.value_type if is_list else each.type)
        if is_coded or each.name == "gt" or is_per_call(each.name):
            paths.append(each.name + ".list.element" * is_list)
    return {
        "use_dictionary": paths,
        "write_statistics": ["contig", "pos", "end"],
        "write_batch_size": 2**14,
        "store_schema": False,  # or Arrow would read the texts back as dictionaries
    }


def write_parquet(
    path: Path,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    contig: str,
    group_bytes: int,
    **options: object,
) -> None:
    """A row group has one contig, so that its statistics let a reader skip by position."""
    options |= {"compression": "zstd", "write_page_index": True}
    with (
        pq.ParquetWriter(path, schema, **options) as writer,
        Follower(reading_threads() > 1) as follower,
    ):
        for group in _groups(batches, contig, group_bytes):
            follower.run(partial(writer.write_table, pa.Table.from_batches(group)))
        follower.wait()


def _groups(
    batches: Iterable[pa.RecordBatch], contig: str, most_bytes: int
) -> Iterator[list[pa.RecordBatch]]:
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in filter(len, batches):
        names = batch[contig]
        codes = names.dictionary_encode().indices.to_numpy()
        cuts = np.flatnonzero(codes[1:] != codes[:-1]) + 1
        for first, stop in pairwise([0, *cuts.tolist(), len(batch)]):
            is_full = rows >= _GROUP_ROWS or size >= most_bytes
            if group and (is_full or group[0][contig][0].as_py() != names[first].as_py()):
                yield group
                group, rows, size = [], 0, 0
            group.append(batch[first:stop])
            rows, size = rows + stop - first, size + group[-1].nbytes
    if group:
        yield group
