"""PLINK 1's .bed, .bim and .fam, with a variant for each ALT."""

import re
import warnings
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute, concatenated, lines_of
from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.fields import GT
from genarray.core.intervals import Int64s
from genarray.core.names import distinct_names
from genarray.core.ragged import expand
from genarray.export import _bed
from genarray.export.job import Job
from genarray.sites.table import SiteTable

_VARIANT_MAJOR = b"\x6c\x1b\x01"


def write(job: Job, prefix: Path) -> None:
    bed, bim, fam = (prefix.with_name(f"{prefix.name}.{end}") for end in ("bed", "bim", "fam"))
    samples = len(job.request.samples)
    lines = (f"0\t{name}\t0\t0\t0\t-9\n" for name in _sample_ids(job.request.samples))
    fam.write_bytes("".join(lines).encode())
    with bed.open("wb") as genotypes, bim.open("wb") as variants:
        genotypes.write(_VARIANT_MAJOR)
        for table, kept in job.sites():
            # A site without an ALT has one null.
            alts = table.fixed("ALT")
            owner, place = expand(alts.counts[kept])
            sites, packed = kept[owner], np.zeros((len(owner), -(-samples // 4)), np.uint8)
            _bed.pack(table.columns[GT], sites, place + 1, samples, packed)
            genotypes.write(packed.tobytes())
            alt = alts.items.take(alts.offsets[sites] + place).fill_null(".")
            variants.write(_bim_lines(table, sites, alt, alts.counts[sites] == 1))


def _bim_lines(table: SiteTable, sites: Int64s, alt: pa.Array, is_alone: np.ndarray) -> bytes:
    contig, pos, ref = (table.fixed(name).items.take(sites) for name in ("CHROM", "POS", "REF"))
    pos, ids = pos.cast(pa.string()), compute("binary_join", table.lists("ID"), ";").take(sites)
    spelled = concatenated(contig, ":", pos, ":", ref, ":", alt)
    ids = pc.coalesce(compute("if_else", is_alone, ids, None), spelled)
    words = [pc.replace_substring(each, " ", "%20") for each in (contig, ids, alt, ref)]
    return lines_of(compute("binary_join_element_wise", *words[:2], "0", pos, *words[2:], "\t"))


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
