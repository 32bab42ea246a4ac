"""The calls as a Dask dataframe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from genarray.core.extras import require
from genarray.expression.evaluate import call_test
from genarray.runtime.tuning import Tuning
from genarray.scan.calls import scan_calls
from genarray.scan.request import Request
from genarray.scan.shards import pieces_of
from genarray.scan.snapshot import Snapshot


def to_dask(
    snapshot: Snapshot, request: Request, tuning: Tuning, where: str | None, partition_bytes: int
) -> Any:
    dataframe = require("dask.dataframe", "dask")
    nothing = replace(request, columns=request.columns.clip(0, 0))

    def read(piece: Request, columns: Sequence[str] | None = None) -> Any:
        """Holds the samples, so that each piece need not. Dask passes the columns that it needs."""
        fields = {n: f for n, f in piece.fields.items() if columns is None or f.key in columns}
        piece = replace(piece, samples=request.samples, fields=fields)
        table = scan_calls(snapshot, piece, tuning, call_test(where, snapshot)).read_all()
        frame = table.to_pandas(types_mapper=require("pandas", "dask").ArrowDtype)
        return frame if columns is None else frame[list(columns)]

    pieces = [replace(each, samples=[]) for each in pieces_of(snapshot, request, partition_bytes)]
    # Or else Dask would swap Arrow's strings for pandas' own, at a cost and to no use.
    with require("dask", "dask").config.set({"dataframe.convert-string": False}):
        return dataframe.from_map(read, pieces or [nothing], meta=read(nothing), label="genarray")
