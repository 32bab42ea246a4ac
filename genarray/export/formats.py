"""The export formats. Each has a module of its name, with `write(job, path, **options)`."""

from typing import NamedTuple


class Format(NamedTuple):
    is_folder: bool
    has_fields: bool


FORMATS = {
    "bigquery": Format(is_folder=False, has_fields=True),
    "parquet": Format(is_folder=False, has_fields=True),
    "plink": Format(is_folder=False, has_fields=False),
    "postgres": Format(is_folder=True, has_fields=False),
    "samples": Format(is_folder=True, has_fields=True),
    "zarr": Format(is_folder=True, has_fields=True),
}
