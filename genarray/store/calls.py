"""The methods of `Store` that give records as they were loaded."""

from functools import partial
from typing import Any

import pyarrow as pa

from genarray.runtime.tuning import MIB
from genarray.scan.arrow_streams import LazyTable, OnceReader
from genarray.scan.request import Names, Request, Selection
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
        """The records as they were loaded: a `pyarrow.Table` with a row for each record and sample.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            fields: Such as "DP" or "INFO/MQ". A bare name means FORMAT if there is one. By default,
                all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            where: An expression in bcftools' syntax, which each call must meet.

        Example:
            >>> calls = genarray.open("cohort").calls("chr20:1200", "child", ["DP"])
            >>> calls.select(["pos", "ref", "gt"]).to_pylist()
            [{'pos': 1200, 'ref': 'T', 'gt': [0, 1]}]
        """
        request = self._call_request(region, samples, fields, samples_where)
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
        """The rows of `calls` as a `pyarrow.RecordBatchReader`, which streams in bounded memory.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            fields: Such as "DP" or "INFO/MQ". A bare name means FORMAT if there is one. By default,
                all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            where: An expression in bcftools' syntax, which each call must meet.

        Example:
            >>> batches = genarray.open("cohort").scan_calls("chr21", fields=["DP"])
            >>> sum(batch.num_rows for batch in batches)
            5023
        """
        request = self._call_request(region, samples, fields, samples_where)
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
        """The rows of `calls` as a `LazyTable`, which DuckDB or Polars can query many times.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            fields: Such as "DP" or "INFO/MQ". A bare name means FORMAT if there is one. By default,
                all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            where: An expression in bcftools' syntax, which each call must meet.

        Example:
            >>> import duckdb
            >>> calls = genarray.open("cohort").lazy_calls("chr21", fields=["DP"])
            >>> duckdb.sql("SELECT count(DISTINCT sample) FROM calls").fetchall()
            [(27,)]
        """
        request = self._call_request(region, samples, fields, samples_where)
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
        """The rows of `calls` as a lazy Dask dataframe, which is cut by region. Needs Dask.

        Args:
            region: Text such as "chr20:100-200" (1-based, inclusive), a gene, a file or table of
                regions, or a list of these. By default, everything.
            samples: Names, in the order that you want them. By default, all.
            fields: Such as "DP" or "INFO/MQ". A bare name means FORMAT if there is one. By default,
                all.
            samples_where: An expression on the sample table, such as 'sex="female"'.
            where: An expression in bcftools' syntax, which each call must meet.
            partition_bytes: The stored bytes that each of the dataframe's partitions should cover.

        Example:
            >>> len(genarray.open("cohort").to_dask("chr21", fields=["DP"]))
            5023
        """
        from genarray.export.dask import to_dask

        request = self._call_request(region, samples, fields, samples_where)
        return to_dask(self._snapshot, request, self._reader.tuning, where, partition_bytes)

    def _call_request(
        self, region: RegionLike, samples: Names, fields: Names, samples_where: str | None
    ) -> Request:
        selection = Selection(self._regions(region), samples, fields, samples_where=samples_where)
        return self._reader.call_request(selection)
