"""A columnar store for the variant calls of a cohort."""

import importlib
from typing import TYPE_CHECKING

from genarray.model.errors import (
    ConfigError,
    ConflictError,
    DuplicateError,
    GenarrayError,
    GenarrayWarning,
    ImporterStateError,
    IncompleteError,
    InputError,
    OutsidePartitionError,
    QueryError,
    StoreError,
    UnsortedError,
)
from genarray.model.version import VERSION as __version__

if TYPE_CHECKING:
    from genarray.compat.query import Query
    from genarray.load.add import add_files
    from genarray.load.importer import Importer, SampleInfo, fill_sample_map
    from genarray.load.partition_info import PartitionInfo
    from genarray.load.run import LoadReport, load_files
    from genarray.load.split import split_files
    from genarray.query.contributions import Evidence
    from genarray.query.genotypes import GenotypeSlice
    from genarray.query.store import Store, open
    from genarray.sources.record import Record

# Imported on first use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "Evidence": "query.contributions",
    "GenotypeSlice": "query.genotypes",
    "Importer": "load.importer",
    "LoadReport": "load.run",
    "PartitionInfo": "load.partition_info",
    "Query": "compat.query",
    "Record": "sources.record",
    "SampleInfo": "load.importer",
    "Store": "query.store",
    "add_files": "load.add",
    "fill_sample_map": "load.importer",
    "load_files": "load.run",
    "open": "query.store",
    "split_files": "load.split",
}

__all__ = [
    "ConfigError",
    "ConflictError",
    "DuplicateError",
    "Evidence",
    "GenarrayError",
    "GenarrayWarning",
    "GenotypeSlice",
    "Importer",
    "ImporterStateError",
    "IncompleteError",
    "InputError",
    "LoadReport",
    "OutsidePartitionError",
    "PartitionInfo",
    "Query",
    "QueryError",
    "Record",
    "SampleInfo",
    "Store",
    "StoreError",
    "UnsortedError",
    "__version__",
    "add_files",
    "fill_sample_map",
    "load_files",
    "open",
    "split_files",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'genarray' has no attribute {name!r}")
    return getattr(importlib.import_module(f"genarray.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
