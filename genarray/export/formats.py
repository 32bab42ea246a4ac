"""The export formats. Each has a module of its name, with `write(job, path, **options)`."""

FORMATS = "bigquery", "parquet", "plink", "postgres", "samples", "zarr"
FOLDERS = "postgres", "samples", "zarr"
WITHOUT_FIELDS = "plink", "postgres"
