"""A genotype slice in the forms of other libraries."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_lists, names_at
from genarray.core.extras import require
from genarray.core.fields import GT, is_per_call
from genarray.core.names import distinct_names
from genarray.core.ragged import PADDING, Ragged, expand
from genarray.scan._unband import call_values
from genarray.scan.calls import arrow_column
from genarray.sites._resolve import Evidence

if TYPE_CHECKING:
    from genarray.sites.matrix import GenotypeSlice

_DIMENSIONS = {"R": "alleles", "A": "alt_alleles", "G": "genotypes"}


def dimension_of(key: str, number: str, name: str) -> str:
    """Of a field's values, as VCF Zarr calls it."""
    return _DIMENSIONS.get(number) or f"{key.partition('/')[0]}_{name}_dim"


def to_arrow(matrix: "GenotypeSlice") -> pa.Table:
    site, sample = expand(np.full(len(matrix), len(matrix.samples)))
    alleles = pa.array(matrix.alleles.tolist(), pa.list_(pa.string()))
    gt = matrix.gt.reshape(len(site), matrix.gt.shape[2])
    columns = {
        "contig": pa.array(matrix.contig.tolist(), pa.string()).take(site),
        "pos": matrix.pos[site],
        "alleles": alleles.take(site),
        "sample": names_at(matrix.samples, sample),
        "gt": as_lists(pa.array(gt[gt != PADDING].astype(np.int32)), (gt != PADDING).sum(axis=1)),
        "phased": matrix.phased.ravel(),
        "evidence": names_at([each.name.lower() for each in Evidence], matrix.evidence.ravel()),
    }
    sizes = np.full(len(site), len(matrix.samples))
    for field, parts in matrix._coded.values():
        column = call_values(Ragged.concatenate(parts), site, sample, sizes) if parts else None
        columns[field.key] = arrow_column(column or Ragged.empty(0, np.int8), field)
    return pa.table(columns)


def to_xarray(matrix: "GenotypeSlice") -> Any:
    xarray, calls = require("xarray", "xarray"), ("variants", "samples")
    contigs = list(dict.fromkeys(matrix.contig))
    numbers = {name: number for number, name in enumerate(contigs)}
    alleles = np.full((len(matrix), max(map(len, matrix.alleles), default=1)), "", object)
    alleles[expand(np.fromiter(map(len, matrix.alleles), np.int64))] = [
        allele for each in matrix.alleles for allele in each
    ]
    variables: dict[str, Any] = {
        "contig_id": ("contigs", np.array(contigs, object)),
        "sample_id": ("samples", np.array(matrix.samples, object)),
        "variant_contig": ("variants", np.array([numbers[n] for n in matrix.contig], np.int32)),
        "variant_position": ("variants", matrix.pos),
        "variant_allele": (("variants", "alleles"), alleles),
        "call_genotype": (
            (*calls, "ploidy"),
            matrix.gt,
            {"mixed_ploidy": bool((matrix.gt == PADDING).any())},
        ),
        "call_genotype_mask": ((*calls, "ploidy"), matrix.gt < 0),
        "call_genotype_phased": (calls, matrix.phased),
    }
    fields = {name: field for name, (field, _) in matrix._coded.items() if field.key != GT}
    wished = (f"call_{'' if is_per_call(f.key) else 'INFO_'}{f.name}" for f in fields.values())
    sizes = {"alleles": alleles.shape[1]}
    for (asked, field), name in zip(
        fields.items(), distinct_names(wished, variables, str), strict=True
    ):
        values, dimension = matrix.fields[asked], dimension_of(field.key, field.number, field.name)
        # A field with more values than its Number gives cannot share the dimension.
        if values.ndim == 3 and sizes.setdefault(dimension, values.shape[2]) != values.shape[2]:
            dimension = dimension_of(field.key, ".", field.name)
        variables[name] = ((*calls, dimension)[: values.ndim], values)
    return xarray.Dataset(variables, attrs={"contigs": contigs})
