"""Values and tables as responses: JSON, TSV or Arrow."""

import io
import json
from collections.abc import Iterable, Iterator

import pyarrow as pa

from genarray.export.tables import row_texts
from genarray.server.params import Asked
from genarray.server.streaming import Answer

JSON, TSV = "application/json", "text/tab-separated-values"
ARROW_FORMS = {"arrow": "stream", "feather": "file"}
"""The kind of Arrow IPC that each format is."""


def json_answer(value: object) -> Answer:
    return Answer(JSON, iter([json.dumps(value).encode()]))


def rows_answer(asked: Asked, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Answer:
    """In the `format` that was asked for, and up to any `limit`."""
    form = asked.choice("format", "json", "tsv", *ARROW_FORMS)
    batches = first_rows(asked.checked(batches), asked.limit(form))
    if form in ARROW_FORMS:
        return arrow_answer(form, schema, batches)
    return Answer(JSON if form == "json" else TSV, row_texts(form, schema, batches))


def first_rows(batches: Iterable[pa.RecordBatch], count: int | None) -> Iterator[pa.RecordBatch]:
    """No further batch is read once there are enough."""
    for batch in batches:
        yield batch[:count]
        if count is not None and (count := count - len(batch)) <= 0:
            return


def arrow_answer(
    form: str, schema: pa.Schema, parts: Iterable[pa.RecordBatch | pa.Table]
) -> Answer:
    def texts() -> Iterator[bytes]:
        sink = io.BytesIO()
        writer = (pa.ipc.new_file if form == "feather" else pa.ipc.new_stream)(sink, schema)
        for part in parts:
            writer.write(part)
            yield sink.getvalue()
            sink.truncate(sink.seek(0))
        writer.close()
        yield sink.getvalue()

    return Answer(f"application/vnd.apache.arrow.{ARROW_FORMS[form]}", texts())
