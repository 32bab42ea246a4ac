"""A columnar store for the variant calls of a cohort."""

import importlib
from typing import TYPE_CHECKING

from genarray.model.errors import (
    ConfigError,
    ConflictError,
    GenarrayError,
    GenarrayWarning,
    IncompleteError,
    InputError,
    QueryError,
    StoreError,
)
from genarray.model.version import VERSION as __version__

if TYPE_CHECKING:
    from genarray.load.add import add_files
    from genarray.load.run import LoadReport, load_files
    from genarray.query.contributions import Evidence
    from genarray.query.genotypes import GenotypeSlice
    from genarray.query.store import Store, open

# Imported on first use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "Evidence": "query.contributions",
    "GenotypeSlice": "query.genotypes",
    "LoadReport": "load.run",
    "Store": "query.store",
    "add_files": "load.add",
    "load_files": "load.run",
    "open": "query.store",
}

__all__ = [
    "ConfigError",
    "ConflictError",
    "Evidence",
    "GenarrayError",
    "GenarrayWarning",
    "GenotypeSlice",
    "IncompleteError",
    "InputError",
    "LoadReport",
    "QueryError",
    "Store",
    "StoreError",
    "__version__",
    "add_files",
    "load_files",
    "open",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'genarray' has no attribute {name!r}")
    return getattr(importlib.import_module(f"genarray.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
