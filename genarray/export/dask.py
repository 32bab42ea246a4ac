"""The calls as a Dask dataframe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
    read = _Reader(snapshot, tuning, where, request.samples)
    pieces = [replace(each, samples=[]) for each in pieces_of(snapshot, request, partition_bytes)]
    # Or else Dask would swap Arrow's strings for pandas' own, at a cost and to no use.
    with require("dask", "dask").config.set({"dataframe.convert-string": False}):
        return dataframe.from_map(read, pieces or [nothing], meta=read(nothing), label="genarray")


@dataclass(frozen=True)
class _Reader:
    """Holds the samples, so that each piece need not."""

    snapshot: Snapshot
    tuning: Tuning
    where: str | None
    samples: list[str]

    def __call__(self, piece: Request, columns: Sequence[str] | None = None) -> Any:
        """Dask passes the columns that the computation needs."""
        fields = {n: f for n, f in piece.fields.items() if columns is None or f.key in columns}
        request = replace(piece, samples=self.samples, fields=fields)
        where = call_test(self.where, self.snapshot.fields)
        table = scan_calls(self.snapshot, request, self.tuning, where).read_all()
        frame = table.to_pandas(types_mapper=require("pandas", "dask").ArrowDtype)
        return frame if columns is None else frame[list(columns)]
