"""The samples, the catalog's variants and their zygosities, as PostgreSQL's DDL and CSV."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from genarray.core.names import distinct_names
from genarray.export.job import Job
from genarray.export.json_text import json_of
from genarray.samples.values import SAMPLE

_TYPES = {pa.bool_(): "boolean", pa.int64(): "bigint", pa.float64(): "double precision"}
_LONGEST_NAME = 58  # bytes, with room for a suffix

_SCHEMA = """\
CREATE TABLE IF NOT EXISTS samples (
    sample_id bigint PRIMARY KEY,
    name text NOT NULL UNIQUE,
    -- The place of its letter in zygosities, from 1; then the columns of the sample table.
    place integer NOT NULL UNIQUE{of_samples}
);

CREATE TABLE IF NOT EXISTS variants (
    {columns},
    PRIMARY KEY (variant_id)
);
CREATE INDEX IF NOT EXISTS variants_by_position ON variants (contig, pos);

CREATE TABLE IF NOT EXISTS zygosities (
    variant_id bigint PRIMARY KEY REFERENCES variants,
    zygosities text NOT NULL  -- a letter for each sample: R hom-ref, E het, O hom-alt,
    -- A another ALT, C a record without GT, U unknown
);

CREATE OR REPLACE VIEW carriers AS
SELECT variant_id, sample_id, name AS sample,
    CASE letter WHEN 'E' THEN 'het' WHEN 'O' THEN 'hom_alt' ELSE 'no_gt' END AS zygosity
FROM zygosities,
    unnest(string_to_array(zygosities, NULL)) WITH ORDINALITY AS letters (letter, place)
    JOIN samples USING (place)
WHERE letter IN ('E', 'O', 'C');
"""
_LOAD = r"""-- Run it in this folder: psql -f load.sql
\set ON_ERROR_STOP on
\encoding UTF8
BEGIN;
\ir schema.sql
-- Each shard has the samples. Others than those already loaded break a key, as they must.
CREATE TEMPORARY TABLE given (LIKE samples) ON COMMIT DROP;
\copy given FROM 'samples.csv' (FORMAT csv, HEADER)
INSERT INTO samples SELECT * FROM given EXCEPT SELECT * FROM samples;
\copy variants FROM 'variants.csv' (FORMAT csv, HEADER)
\copy zygosities FROM 'zygosities.csv' (FORMAT csv, HEADER)
COMMIT;
"""


def write(job: Job, folder: Path) -> None:
    rows, names = job.variants(with_zygosities=True), job.counted_samples
    *fields, packed = rows.schema
    columns = _column_names(fields)
    kinds = [pa.string() if pa.types.is_list(field.type) else field.type for field in fields]
    samples = {
        "sample_id": [job.snapshot.rows[name] for name in names],
        "name": names,
        "place": range(1, len(names) + 1),
    }
    known = job.sample_table().typed(names).drop_columns(SAMPLE)
    of_samples = _column_names(known.schema, samples)
    ddl = _SCHEMA.format(
        columns=",\n    ".join(map(_declaration, columns, fields)),
        of_samples="".join(
            f",\n    {each}" for each in map(_declaration, of_samples, known.schema)
        ),
    )
    folder.mkdir()
    (folder / "schema.sql").write_bytes(ddl.encode())
    (folder / "load.sql").write_text(_LOAD)
    samples.update(zip(of_samples, known.columns, strict=True))
    csv.write_csv(pa.table(samples), folder / "samples.csv")
    schema = pa.schema(zip(columns, kinds, strict=True))
    with (
        csv.CSVWriter(folder / "variants.csv", schema) as variants,
        csv.CSVWriter(folder / "zygosities.csv", pa.schema([fields[0], packed])) as zygosities,
    ):
        for batch in rows:
            values = (json_of(c) if pa.types.is_list(c.type) else c for c in batch.columns[:-1])
            variants.write(pa.record_batch(list(values), schema=schema))
            zygosities.write(batch.select([fields[0].name, packed.name]))


def _column_names(fields: Iterable[pa.Field], taken: Iterable[str] = ()) -> list[str]:
    wished = (field.name.replace(".", "_").lower().encode()[:_LONGEST_NAME] for field in fields)
    return distinct_names((name.decode(errors="ignore") for name in wished), taken)


def _declaration(name: str, field: pa.Field) -> str:
    return f'"{name}" {"jsonb" if pa.types.is_list(field.type) else _TYPES.get(field.type, "text")}'
