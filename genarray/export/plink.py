"""PLINK 1's .bed, .bim and .fam."""

import hashlib
import re
import warnings
from itertools import count, filterfalse
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute, lines_of, mapped
from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.names import distinct_names
from genarray.export.job import Job
from genarray.export.plink_variants import plink_variants

_VARIANT_MAJOR = b"\x6c\x1b\x01"
_LONGEST_ID, _KEPT_OF_LONGER = 255, 40


def write(job: Job, prefix: Path) -> None:
    bed, bim, fam = (prefix.with_name(f"{prefix.name}.{end}") for end in ("bed", "bim", "fam"))
    lines = (f"0\t{name}\t0\t0\t0\t-9\n" for name in _sample_ids(job.request.samples))
    fam.write_bytes("".join(lines).encode())
    has_ids = False
    with bed.open("wb") as genotypes, bim.open("wb") as variants:
        genotypes.write(_VARIANT_MAJOR)
        for found in plink_variants(job):
            genotypes.write(found.bed.tobytes())
            variants.write(_bim_lines(found.rows))
            has_ids |= found.rows["id"].null_count < len(found.rows)
    if has_ids:
        _part_repeated_ids(bim)


def _bim_lines(rows: pa.RecordBatch) -> bytes:
    words = rows["chrom"], pc.coalesce(rows["id"], rows["name"]), rows["alt"], rows["ref"]
    contig, ids, alt, ref = (pc.replace_substring(each, " ", "%20") for each in words)
    if np.asarray(pc.binary_length(ids)).max(initial=0) > _LONGEST_ID:
        ids = mapped(ids, _shortened)
    pos = rows["pos"].cast(pa.string())
    return lines_of(compute("binary_join_element_wise", contig, ids, "0", pos, alt, ref, "\t"))


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST_ID:
        return name
    return f"{name[:_KEPT_OF_LONGER]}~{hashlib.sha256(name.encode()).hexdigest()[:24]}"


def _part_repeated_ids(bim: Path) -> None:
    """The first variant keeps an ID. Only hashes are held, since there may be 10^8 of them."""
    with bim.open("rb") as lines:
        hashes = np.fromiter((hash(line.split(b"\t", 2)[1]) for line in lines), np.int64)
    hashes.sort()
    if not (repeated := {*hashes[1:][hashes[1:] == hashes[:-1]].tolist()}):
        return
    seen = set[bytes]()

    def is_taken(name: bytes) -> bool:
        return name in seen or hash(name) == hashes[hashes[:-1].searchsorted(hash(name))]

    with bim.open("rb") as lines:
        bim.unlink()
        with bim.open("wb") as file:
            for line in lines:
                contig, name, zero, pos, alt, ref = line[:-1].split(b"\t")
                if name in seen:
                    wished = b":".join([name, contig, pos, ref, alt]).decode()
                    names = (_shortened(f"{wished}_{n}" if n else wished) for n in count())
                    name = next(filterfalse(is_taken, map(str.encode, names)))
                    seen.add(name)
                elif hash(name) in repeated:
                    seen.add(name)
                file.write(b"\t".join([contig, name, zero, pos, alt, ref]) + b"\n")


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
