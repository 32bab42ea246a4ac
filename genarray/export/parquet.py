"""The calls, or the catalog's variants, as Parquet."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from genarray.core.errors import QueryError
from genarray.core.fields import is_per_call
from genarray.export.job import Job
from genarray.scan.calls import call_batch, call_schema

_GROUP_ROWS = 2**17


def write(job: Job, path: Path, *, table: str = "calls") -> None:
    options = {}
    if table == "calls":
        fields, samples = list(job.request.fields.values()), job.request.samples
        schema = call_schema(fields)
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


def _options_for_calls(schema: pa.Schema) -> dict[str, list[str]]:
    """A record's own columns repeat in long runs, which zstd shrinks without a dictionary."""
    varying = [each for each in schema if each.name in ("sample", "gt") or is_per_call(each.name)]
    paths = [each.name + ".list.element" * pa.types.is_list(each.type) for each in varying]
    return {"use_dictionary": paths, "write_statistics": ["contig", "pos", "end"]}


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
    with pq.ParquetWriter(path, schema, **options) as writer:
        for group in _groups(batches, contig, group_bytes):
            writer.write_table(pa.Table.from_batches(group))


def _groups(
    batches: Iterable[pa.RecordBatch], contig: str, most_bytes: int
) -> Iterator[list[pa.RecordBatch]]:
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in filter(len, batches):
        names = batch[contig]
        cuts = np.flatnonzero(pc.not_equal(names[1:], names[:-1])) + 1
        for first, stop in pairwise([0, *cuts.tolist(), len(batch)]):
            is_full = rows >= _GROUP_ROWS or size >= most_bytes
            if group and (is_full or group[0][contig][0] != names[first]):
                yield group
                group, rows, size = [], 0, 0
            group.append(batch[first:stop])
            rows, size = rows + stop - first, size + group[-1].nbytes
    if group:
        yield group
