"""PLINK 1's .bed, .bim and .fam."""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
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
from genarray.samples.table import SampleTable
from genarray.samples.values import FAMILY, PARENTS, PEDIGREE, PHENOTYPE

_VARIANT_MAJOR = b"\x6c\x1b\x01"
_BLANK = re.compile(r"[\s\x00-\x1f]")


def write(job: Job, prefix: Path) -> None:
    bed, bim, fam = (prefix.with_name(f"{prefix.name}.{end}") for end in ("bed", "bim", "fam"))
    fam.write_bytes("".join(_fam_lines(job.sample_table(PEDIGREE), job.request.samples)).encode())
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


def _fam_lines(table: SampleTable, samples: list[str]) -> Iterator[str]:
    own, pedigree = table.of(samples), table.pedigree(samples)
    families, *parents = (own.text(column).to_pylist() for column in (FAMILY, *PARENTS))
    people, kin = _ids([*samples, *chain(*parents)]), _ids(families)
    phenotypes = np.select([pedigree.is_affected, pedigree.is_unaffected], ["2", "1"], "-9")
    if table.is_quantitative:
        phenotypes = own.text(PHENOTYPE).fill_null("-9").to_numpy(False)
    columns = [
        [kin.get(family, "0") for family in families],
        *([people.get(name, "0") for name in names] for names in (samples, *parents)),
        map(str, pedigree.sex.tolist()),
        phenotypes.tolist(),
    ]
    return ("\t".join(cells) + "\n" for cells in zip(*columns, strict=True))


def _ids(given: Iterable[str | None]) -> dict[str, str]:
    """PLINK parts its columns at any white space, and takes the id 0 for none."""
    names = {name: name for name in given if name}
    changed = [name for name in names if name == "0" or _BLANK.search(name)]
    if changed:
        wished = ("%30" if n == "0" else _BLANK.sub(lambda m: quote(m[0]), n) for n in changed)
        names |= zip(changed, distinct_names(wished, names.keys() - changed), strict=True)
        pairs = abridged((f"{name!r} is {names[name]}" for name in changed), 4)
        warnings.warn(f"in the .fam, which cannot hold some names, {pairs}", GenarrayWarning, 2)
    return names
