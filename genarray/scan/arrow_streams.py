"""Tables that other libraries read as Arrow streams: once, or as often as they need."""

from collections.abc import Callable

import pyarrow as pa

from genarray.core.errors import QueryError

_SPENT = "this reader is spent; make another, or use lazy_calls or lazy_variants"


class LazyTable:
    """A table that is read only when DuckDB, Polars or pyarrow asks for its rows.

    It follows Arrow's stream protocol. Unlike a reader, it starts afresh for each query.

    Attributes:
        schema: Its columns, as a `pyarrow.Schema`.

    Example:
        >>> import pyarrow
        >>> variants = genarray.open("cohort").lazy_variants("chr21")
        >>> pyarrow.table(variants).num_rows, pyarrow.table(variants).num_rows
        (177, 177)
    """

    def __init__(self, scan: Callable[[], pa.RecordBatchReader]) -> None:
        self._scan = scan
        self.schema: pa.Schema = scan().schema

    def __repr__(self) -> str:
        return f"<genarray.LazyTable: {', '.join(self.schema.names)}>"

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._scan().__arrow_c_stream__(requested_schema)


class OnceReader(pa.ipc.RecordBatchStreamReader):  # type: ignore[misc]
    """Raises once it is spent. Arrow's own then has no rows, which would pass for an answer.

    Only a reader of serialised batches asks its source again after the end.
    """

    def __init__(self, rows: pa.RecordBatchReader) -> None:
        self._source = _Serialised(rows)
        super().__init__(self._source)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if self._source.has_begun:  # as after a query with a LIMIT
            raise QueryError(_SPENT)
        return super().__arrow_c_stream__(requested_schema)


class _Serialised:
    closed = has_begun = False

    def __init__(self, rows: pa.RecordBatchReader) -> None:
        self._rows, self._rest = rows, rows.schema.serialize()

    def read(self, size: int) -> pa.Buffer:
        if size and not self._rest.size:
            rows, self._rows, self.has_begun = self._rows, None, True
            if rows is None:
                raise QueryError(_SPENT)
            if (batch := next(rows, None)) is not None:
                self._rows, self._rest = rows, batch.serialize()
        data, self._rest = self._rest[:size], self._rest[size:]
        return data
