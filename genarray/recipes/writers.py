"""`TSVWriter` and `JSONWriter`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.export.json_text import json_of
from genarray.model.arrow import concatenated, first_seen, text_of
from genarray.recipes.columns import Nested, merged
from genarray.recipes.context import Context
from genarray.recipes.request import Step
from genarray.recipes.stream import OPEN, Batch, Stream


@dataclass(frozen=True)
class Writer:
    step: Step
    file: str | None
    media_type: str
    texts: Callable[[], Iterator[bytes]]


def tsv_writer(step: Step, context: Context) -> Writer:
    source, file = _arguments(step, context)
    if OPEN in source.fields:
        raise step.error(
            "from", "a TSV's columns must be known beforehand; give GroupAsObject a path"
        )

    def texts() -> Iterator[bytes]:
        yield ("#" + "\t".join(source.fields) + "\n").encode()
        for batch in _batches(source):
            *cells, last = (batch.columns[name].cells() for name in source.fields)
            last, tab = concatenated(last.fill_null(""), "\n"), pa.scalar("\t", pa.string())
            yield text_of(pc.binary_join_element_wise(*cells, last, tab, null_handling="replace"))

    return Writer(step, file, "text/tab-separated-values", texts)


def json_writer(step: Step, context: Context) -> Writer:
    source, file = _arguments(step, context)

    def texts() -> Iterator[bytes]:
        is_first = True
        for batch in _batches(source):
            numbers, firsts = first_seen(np.zeros(len(batch), np.int64), batch.ids)
            if len(firsts) < len(batch):
                repeated = str(batch.ids[int(firsts[np.bincount(numbers).argmax()])])
                raise step.error(
                    "from", f"the id {repeated!r} comes more than once; group or filter it first"
                )
            named = {name: batch.columns[name] for name in source.fields if name != OPEN}
            records = Nested.of_fields(named, len(batch))
            whole = merged(records, batch.columns[OPEN]) if OPEN in source.fields else records
            text = text_of(concatenated(",\n  ", json_of(batch.ids), ": ", whole.json()))
            yield b"{" + text[1:] if is_first else text
            is_first = False
        yield b"{}\n" if is_first else b"\n}\n"

    return Writer(step, file, "application/json", texts)


def _arguments(step: Step, context: Context) -> tuple[Stream, str | None]:
    step.check_arguments(["from", "file"])
    return context.stream(step), step.text("file") if step.has("file") else None


def _batches(source: Stream) -> Iterator[Batch]:
    return (batch for name in source.chromosomes for batch in source.batches(name))
