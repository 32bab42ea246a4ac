"""`TSVWriter` and `JSONWriter`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import concatenated, first_repeat, text_of
from genarray.core.validation import STRING
from genarray.export.json_text import json_of
from genarray.lunaris.columns import Nested, merged
from genarray.lunaris.step import Step
from genarray.lunaris.stream import OPEN

_RECENT_IDS = 50_000  # among which a repeat is found; all of them would not fit in memory


@dataclass(frozen=True)
class Writer:
    step: Step
    file: str | None
    media_type: str
    texts: Callable[[], Iterator[bytes]]


def tsv_writer(step: Step) -> Writer:
    step.check_arguments("from", "file")
    source, file = step.source(), step.optional("file", STRING)
    if OPEN in source.fields:
        raise step.error(
            "from", "a TSV's columns must be known beforehand; give GroupAsObject a path"
        )

    def texts() -> Iterator[bytes]:
        yield ("#" + "\t".join(source.fields) + "\n").encode()
        for batch in source:
            *cells, last = (batch.columns[name].cells() for name in source.fields)
            last, tab = concatenated(last.fill_null(""), "\n"), pa.scalar("\t", pa.string())
            yield text_of(pc.binary_join_element_wise(*cells, last, tab, null_handling="replace"))

    return Writer(step, file, "text/tab-separated-values", texts)


def json_writer(step: Step) -> Writer:
    step.check_arguments("from", "file")
    source, file = step.source(), step.optional("file", STRING)

    def texts() -> Iterator[bytes]:
        is_first, recent = True, pa.array([], pa.string())
        for batch in source:
            ids = pa.concat_arrays([recent, batch.ids])
            if (place := first_repeat(np.zeros(len(ids), np.int64), ids)) is not None:
                problem = f"the id {str(ids[place])!r} comes more than once"
                raise step.error("from", f"{problem}; group or filter it first")
            recent = ids[-_RECENT_IDS:]
            named = {name: batch.columns[name] for name in source.fields if name != OPEN}
            records = Nested.of_fields(named, len(batch))
            whole = merged(records, batch.columns[OPEN]) if OPEN in source.fields else records
            text = text_of(concatenated(",\n  ", json_of(batch.ids), ": ", whole.json()))
            yield b"{" + text[1:] if is_first else text
            is_first = False
        yield b"{}\n" if is_first else b"\n}\n"

    return Writer(step, file, "application/json", texts)
