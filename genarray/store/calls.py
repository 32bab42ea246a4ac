"""The methods of `Store` that give records as they were loaded."""

from functools import partial
from typing import Any

import pyarrow as pa

from genarray.runtime.tuning import MIB
from genarray.scan.arrow_streams import LazyTable, OnceReader
from genarray.scan.request import Names, Selection
from genarray.store.base import RegionLike, StoreBase


class CallMethods(StoreBase):
    def calls(
        self,
        region: RegionLike = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
    ) -> pa.Table:
        """A row for each record and sample that overlaps the region; all fields by default."""
        request = self._reader.call_request(
            Selection(self._regions(region), samples, fields, samples_where=samples_where)
        )
        return self._reader.calls(request, where).read_all()

    def scan_calls(
        self,
        region: RegionLike = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
    ) -> pa.RecordBatchReader:
        """`calls`, streamed in bounded memory."""
        request = self._reader.call_request(
            Selection(self._regions(region), samples, fields, samples_where=samples_where)
        )
        return OnceReader(self._reader.calls(request, where))

    def lazy_calls(
        self,
        region: RegionLike = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
    ) -> LazyTable:
        """`calls`, for DuckDB or Polars to query any number of times."""
        request = self._reader.call_request(
            Selection(self._regions(region), samples, fields, samples_where=samples_where)
        )
        return LazyTable(partial(self._reader.calls, request, where))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """All the calls."""
        return self.scan_calls().__arrow_c_stream__(requested_schema)

    def to_dask(
        self,
        region: RegionLike = None,
        samples: Names = None,
        fields: Names = None,
        *,
        samples_where: str | None = None,
        where: str | None = None,
        partition_bytes: int = 8 * MIB,
    ) -> Any:
        """`calls` as a lazy Dask dataframe, cut by region into pieces of so much stored data."""
        from genarray.export.dask import to_dask

        request = self._reader.call_request(
            Selection(self._regions(region), samples, fields, samples_where=samples_where)
        )
        return to_dask(self._snapshot, request, self._reader.tuning, where, partition_bytes)
