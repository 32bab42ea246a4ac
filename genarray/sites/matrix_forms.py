"""A genotype slice in the forms of other libraries."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from genarray.core.arrow import as_lists, compute, names_at
from genarray.core.errors import abridged
from genarray.core.extras import require
from genarray.core.fields import GT, is_per_call
from genarray.core.names import distinct_names
from genarray.core.ragged import PADDING, Ragged, expand
from genarray.scan._unband import call_values
from genarray.scan.calls import arrow_column
from genarray.sites._resolve import Evidence

if TYPE_CHECKING:
    from genarray.sites.genotype_slice import GenotypeSlice

_DIMENSIONS = {"R": "alleles", "A": "alt_alleles", "G": "genotypes"}
_SHOWN_SITES, _SHOWN_SAMPLES = 8, 10


def dimension_of(key: str, number: str, name: str) -> str:
    """Of a field's values, as VCF Zarr calls it."""
    return _DIMENSIONS.get(number) or f"{key.partition('/')[0]}_{name}_dim"


def site_columns(matrix: "GenotypeSlice") -> dict[str, pa.Array]:
    """As a VCF has them."""
    return {
        "contig": pa.array(matrix.contig.tolist(), pa.string()),
        "pos": pa.array(matrix.pos),
        "ref": pa.array([each[0] for each in matrix.alleles], pa.string()),
        "alt": pa.array([",".join(each[1:]) or "." for each in matrix.alleles], pa.string()),
    }


def gt_texts(matrix: "GenotypeSlice") -> pa.Array:
    """Such as `0/1`, for each site and sample."""
    gt = matrix.gt.reshape(matrix.phased.size, matrix.gt.shape[2])
    texts = pa.array([*map(str, range(int(gt.max(initial=0)) + 1)), "."])
    alleles = gt[gt != PADDING].astype(np.int32) % len(texts)
    separators = pa.array(["/", "|"]).take(matrix.phased.ravel().astype(np.int8))
    lists = as_lists(texts.take(alleles), (gt != PADDING).sum(axis=1))
    return compute("binary_join", lists, separators)


def to_html(matrix: "GenotypeSlice") -> str:
    from genarray.core.markup import grid, notebook_html, tag

    # Built anew, as indexing would also copy the evidence and the fields.
    sites, samples = slice(_SHOWN_SITES), slice(_SHOWN_SAMPLES)
    corner = replace(
        matrix,
        samples=matrix.samples[samples],
        **{name: getattr(matrix, name)[sites] for name in ("contig", "pos", "alleles")},
        **{name: getattr(matrix, name)[sites, samples] for name in ("gt", "phased")},
    )
    calls = gt_texts(corner).to_numpy(zero_copy_only=False).reshape(corner.shape)
    places = zip(*(each.to_pylist() for each in site_columns(corner).values()), strict=True)
    more = ["…"] * (corner.shape[1] < matrix.shape[1])
    rows = [
        [f"{contig}:{pos}", _shortened(ref), _shortened(alt), *genotypes, *more]
        for (contig, pos, ref, alt), genotypes in zip(places, calls, strict=True)
    ]
    heading = ["Site", "REF", "ALT", *corner.samples, *more]
    rows += [["…"] * len(heading)] * (len(corner) < len(matrix))
    title = "GenotypeSlice: {:,} sites by {:,} samples".format(*matrix.shape)
    fields = abridged(matrix.fields, 30) or "none; ask for them with fields=[...]"
    return notebook_html(title, grid(rows, heading), tag("p", f"Fields: {fields}"))


def _shortened(alleles: str) -> str:
    return alleles if len(alleles) <= 20 else f"{alleles[:19]}…"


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
        values = np.asarray(matrix.fields[asked])  # sgkit's integers are -1 where missing
        dimension = dimension_of(field.key, field.number, field.name)
        # A field with more values than its Number gives cannot share the dimension.
        if values.ndim == 3 and sizes.setdefault(dimension, values.shape[2]) != values.shape[2]:
            dimension = dimension_of(field.key, ".", field.name)
        variables[name] = ((*calls, dimension)[: values.ndim], values)
    return xarray.Dataset(variables, attrs={"contigs": contigs})
