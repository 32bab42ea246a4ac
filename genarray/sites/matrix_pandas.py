"""A genotype slice as a pandas DataFrame, long or wide."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from genarray.core.extras import require
from genarray.core.fields import GT
from genarray.sites.matrix_forms import gt_texts, site_columns

if TYPE_CHECKING:
    from genarray.sites.genotype_slice import GenotypeSlice


def long_frame(matrix: "GenotypeSlice") -> Any:
    pandas, table = require("pandas", "notebook"), matrix.to_arrow()
    site = np.repeat(np.arange(len(matrix)), len(matrix.samples))
    columns = {name: each.take(site) for name, each in site_columns(matrix).items()}
    columns |= {
        "sample": table["sample"],
        "GT": gt_texts(matrix),
        "dosage": pa.array(matrix.dosage().ravel()),
        "evidence": table["evidence"],
    }
    frame = pa.table(columns).to_pandas()
    # numpy's integers cannot be missing.
    nullable = {pa.int32(): pandas.Int32Dtype(), pa.int64(): pandas.Int64Dtype()}
    for name, (field, _) in matrix._coded.items():
        if field.key != GT:
            column = table[field.key].to_pandas(types_mapper=nullable.get)
            frame[field.key if name in frame else name] = column
    return frame


def wide_frame(matrix: "GenotypeSlice", name: str) -> Any:
    pandas = require("pandas", "notebook")
    if name in ("GT", GT):
        values = gt_texts(matrix).to_numpy(zero_copy_only=False).reshape(matrix.shape)
    elif isinstance(values := matrix._one_value_each(name), np.ma.MaskedArray):
        # Floats would round integers of 64 bits.
        kind = {"int32": float, "int64": object}.get(values.dtype.name, values.dtype)
        values = np.where(values.mask, np.nan, values.data.astype(kind))
    return pandas.DataFrame(values, site_index(matrix), pandas.Index(matrix.samples, name="sample"))


def site_index(matrix: "GenotypeSlice") -> Any:
    frame = pa.table(site_columns(matrix)).to_pandas()
    return require("pandas", "notebook").MultiIndex.from_frame(frame)
