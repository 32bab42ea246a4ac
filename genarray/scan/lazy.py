"""A table that other libraries read when they need it, as often as they need it."""

from collections.abc import Callable

import pyarrow as pa


class LazyTable:
    """Speaks Arrow's stream protocol. Unlike a reader, it starts afresh for each query."""

    def __init__(self, scan: Callable[[], pa.RecordBatchReader]) -> None:
        self._scan = scan
        self.schema: pa.Schema = scan().schema

    def __repr__(self) -> str:
        return f"<genarray.LazyTable: {', '.join(self.schema.names)}>"

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._scan().__arrow_c_stream__(requested_schema)
