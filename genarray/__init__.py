"""A columnar store for the variant calls of a cohort.

The names in `__all__` are the public API. The submodules are not, and may change.
"""

import importlib
from typing import TYPE_CHECKING

from genarray.core.errors import (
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
from genarray.core.version import VERSION as __version__

if TYPE_CHECKING:
    from genarray.catalog.annotate_command import annotate, drop_annotation
    from genarray.catalog.build_command import build_catalog, drop_catalog
    from genarray.formats.vcf.record import Record
    from genarray.genomicsdb.query.query import Query
    from genarray.ingest.split import split_files
    from genarray.lunaris.run import run_recipe
    from genarray.maintenance.compact import compact
    from genarray.maintenance.history import history
    from genarray.maintenance.samples import remove_samples, rename_sample
    from genarray.maintenance.status import status
    from genarray.maintenance.vacuum import vacuum
    from genarray.maintenance.verify import verify
    from genarray.sites.matrix import GenotypeSlice
    from genarray.sites.resolve import Evidence
    from genarray.store import Store, open
    from genarray.workflows.add import add_files, resume_adds
    from genarray.workflows.importer import Importer, SampleInfo, fill_sample_map
    from genarray.workflows.load import load_files

# Imported on first use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "Evidence": "sites.resolve",
    "GenotypeSlice": "sites.matrix",
    "Importer": "workflows.importer",
    "Query": "genomicsdb.query.query",
    "Record": "formats.vcf.record",
    "SampleInfo": "workflows.importer",
    "Store": "store",
    "add_files": "workflows.add",
    "annotate": "catalog.annotate_command",
    "build_catalog": "catalog.build_command",
    "compact": "maintenance.compact",
    "drop_annotation": "catalog.annotate_command",
    "drop_catalog": "catalog.build_command",
    "fill_sample_map": "workflows.importer",
    "history": "maintenance.history",
    "load_files": "workflows.load",
    "open": "store",
    "remove_samples": "maintenance.samples",
    "rename_sample": "maintenance.samples",
    "resume_adds": "workflows.add",
    "run_recipe": "lunaris.run",
    "split_files": "ingest.split",
    "status": "maintenance.status",
    "vacuum": "maintenance.vacuum",
    "verify": "maintenance.verify",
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
