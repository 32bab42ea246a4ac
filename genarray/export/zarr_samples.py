"""The sample table in VCF Zarr, under sgkit's names where it has any."""

import re

import numpy as np
import pyarrow as pa

from genarray.core.names import distinct_names
from genarray.core.ragged import MISSING
from genarray.export.zarr_arrays import Group
from genarray.samples.table import SampleTable
from genarray.samples.values import FAMILY, PARENTS, SEX


def write_samples(group: Group, table: SampleTable, samples: list[str]) -> None:
    own = table.of(samples)
    if PARENTS.keys() & {*table.columns}:
        parents = [own.text(column).fill_null(".").to_pylist() for column in PARENTS]
        group.put("parent_id", ["samples", "parents"], np.array(parents, object).T)
    columns = [column for column in table.columns if column not in PARENTS]
    wished = ("family_id" if c == FAMILY else re.sub(r"[^A-Za-z0-9_]", "_", c) for c in columns)
    for column, name in zip(columns, distinct_names(wished, ["id"]), strict=True):
        values = table.values(column, samples)
        if column == SEX:
            array = np.where((sexes := table.sexes(samples)) > 0, sexes, MISSING)
        elif pa.types.is_string(values.type):
            array = np.array(values.fill_null(".").to_pylist(), object)
        else:  # as floats, since any integer may be a value
            array = values.cast(pa.float64()).to_numpy(False)
        group.put(f"sample_{name}", ["samples"], array)
