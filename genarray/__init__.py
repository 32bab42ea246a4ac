"""A columnar store for the variant calls of a cohort.

The names in `__all__` are the public API. The submodules are not, and may change.
"""

import importlib
from typing import TYPE_CHECKING

from genarray.model.errors import (
    CatalogError,
    ConfigError,
    ConflictError,
    DuplicateError,
    GenarrayError,
    GenarrayWarning,
    ImporterStateError,
    IncompleteError,
    InputError,
    MissingExtraError,
    OutsidePartitionError,
    QueryError,
    RecipeError,
    StoreError,
    UnsortedError,
)
from genarray.model.version import VERSION as __version__

if TYPE_CHECKING:
    from genarray.compat.query import Query
    from genarray.load.add import add_files, resume_adds
    from genarray.load.files import load_files
    from genarray.load.importer import Importer, SampleInfo, fill_sample_map
    from genarray.load.split import split_files
    from genarray.query.contributions import Evidence
    from genarray.query.genotypes import GenotypeSlice
    from genarray.recipes.run import run_recipe
    from genarray.sources.record import Record
    from genarray.store import Store, open
    from genarray.upkeep.annotations import annotate, drop_annotation
    from genarray.upkeep.catalog import build_catalog, drop_catalog
    from genarray.upkeep.compact import compact
    from genarray.upkeep.history import history
    from genarray.upkeep.samples import remove_samples, rename_sample
    from genarray.upkeep.status import status
    from genarray.upkeep.vacuum import vacuum
    from genarray.upkeep.verify import verify

# Imported on first use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "Evidence": "query.contributions",
    "GenotypeSlice": "query.genotypes",
    "Importer": "load.importer",
    "Query": "compat.query",
    "Record": "sources.record",
    "SampleInfo": "load.importer",
    "Store": "store",
    "add_files": "load.add",
    "annotate": "upkeep.annotations",
    "build_catalog": "upkeep.catalog",
    "compact": "upkeep.compact",
    "drop_annotation": "upkeep.annotations",
    "drop_catalog": "upkeep.catalog",
    "fill_sample_map": "load.importer",
    "history": "upkeep.history",
    "load_files": "load.files",
    "open": "store",
    "remove_samples": "upkeep.samples",
    "rename_sample": "upkeep.samples",
    "resume_adds": "load.add",
    "run_recipe": "recipes.run",
    "split_files": "load.split",
    "status": "upkeep.status",
    "vacuum": "upkeep.vacuum",
    "verify": "upkeep.verify",
}

__all__ = [
    "CatalogError",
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
    "MissingExtraError",
    "OutsidePartitionError",
    "Query",
    "QueryError",
    "RecipeError",
    "Record",
    "SampleInfo",
    "Store",
    "StoreError",
    "UnsortedError",
    "__version__",
    "add_files",
    "annotate",
    "build_catalog",
    "compact",
    "drop_annotation",
    "drop_catalog",
    "fill_sample_map",
    "history",
    "load_files",
    "open",
    "remove_samples",
    "rename_sample",
    "resume_adds",
    "run_recipe",
    "split_files",
    "status",
    "vacuum",
    "verify",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'genarray' has no attribute {name!r}")
    return getattr(importlib.import_module(f"genarray.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
