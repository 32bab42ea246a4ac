"""Runs a client's recipe."""

from collections.abc import Iterator

import pyarrow as pa

from genarray.core.errors import RecipeError
from genarray.export._tsv import tsv_lines
from genarray.export.tables import tsv_cells, tsv_heading
from genarray.lunaris.plan import plan
from genarray.lunaris.request import decode_request
from genarray.lunaris.step import Access
from genarray.lunaris.stream import OPEN, Stream
from genarray.server.answers import TSV
from genarray.server.params import Asked
from genarray.server.settings import MAX_TABLE
from genarray.server.streaming import Answer

_OPEN_HEADING = "other_fields"


def run(body: bytes, asked: Asked) -> Answer:
    access = Access(asked.settings.locate, asked.settings.open_store, MAX_TABLE, asked.check)
    writer, *others = plan(decode_request(body), access)
    if others:
        raise RecipeError("a request to the server must have exactly one writer")
    if asked.choice("format", "writer", "tsv") == "tsv":
        return Answer(TSV, _for_spreadsheets(writer.step.source()))
    return Answer(writer.media_type, writer.texts())


def _for_spreadsheets(records: Stream) -> Iterator[bytes]:
    """A `TSVWriter` leaves formulas as they are, and a `JSONWriter` makes no table."""
    yield tsv_heading([_OPEN_HEADING if name == OPEN else name for name in records.fields])
    for batch in records:
        texts = {name: batch.columns[name].cells().cast(pa.string()) for name in records.fields}
        cells = [tsv_cells(name, each, is_untyped=True) for name, each in texts.items()]
        yield tsv_lines(cells, len(batch))
