"""PLINK 1's .bed, .bim and .fam."""

import re
import warnings
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from genarray.core.arrow import compute, lines_of
from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.names import distinct_names
from genarray.export.job import Job
from genarray.export.plink_ids import Claims, as_words
from genarray.export.plink_variants import plink_variants

_VARIANT_MAJOR = b"\x6c\x1b\x01"


def write(job: Job, prefix: Path) -> None:
    bed, bim, fam = (prefix.with_name(f"{prefix.name}.{end}") for end in ("bed", "bim", "fam"))
    lines = (f"0\t{name}\t0\t0\t0\t-9\n" for name in _sample_ids(job.request.samples))
    fam.write_bytes("".join(lines).encode())
    with TemporaryFile(dir=prefix.parent) as file:
        claims = Claims(file)
        with bed.open("wb") as genotypes, bim.open("wb") as variants:
            genotypes.write(_VARIANT_MAJOR)
            for found in plink_variants(job):
                ids, kept = claims.add(found, is_written=True), np.flatnonzero(found["matches"])
                genotypes.write(found.bed[kept].tobytes())
                variants.write(_bim_lines(found.rows.take(kept), ids.take(kept)))
        claims.settle(job, bim)


def _bim_lines(rows: pa.RecordBatch, ids: pa.Array) -> bytes:
    contig, alt, ref = (as_words(rows[key]) for key in ("chrom", "alt", "ref"))
    pos = rows["pos"].cast(pa.string())
    return lines_of(compute("binary_join_element_wise", contig, ids, "0", pos, alt, ref, "\t"))


def _sample_ids(names: list[str]) -> list[str]:
    """PLINK parts its columns at any white space, and takes the id 0 for none."""
    wished = {
        name: "%30" if name == "0" else re.sub(r"[\s\x00-\x1f]", lambda m: quote(m[0]), name)
        for name in names
    }
    changed = [name for name in names if wished[name] != name]
    if changed:
        kept = {*names} - {*changed}
        wished |= zip(changed, distinct_names(map(wished.__getitem__, changed), kept), strict=True)
        pairs = abridged((f"{name!r} is {wished[name]}" for name in changed), 4)
        warnings.warn(f"in the .fam, which cannot hold some names, {pairs}", GenarrayWarning, 2)
    return list(wished.values())
