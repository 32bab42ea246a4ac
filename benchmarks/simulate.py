"""Simulate a cohort: one gVCF for each sample, or one joint VCF.

Reference blocks come from simulated 30x read depth cut into HaplotypeCaller's default GQ bands,
so records are short and irregular, as in real files. DIR also gets ref.fa and files.txt.
"""

import argparse
import struct
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import deflate
import numpy as np
import pysam
from numpy.random import Generator
from numpy.typing import NDArray

CONTIG = "chr20"
GQ_BANDS = np.array([*range(1, 61), 70, 80, 90, 99])
MEAN_DEPTH = 30
READ_LENGTH = 100
FASTA_WIDTH = 60
BASES_PER_GVCF_SITE = 150
BASES_PER_JOINT_SITE = 60
GENOTYPES = ("0/0", "0/1", "1/1")
NO_CALL = len(GENOTYPES)
FIELDS = [
    ("FORMAT", "GT", "1", "String"),
    ("FORMAT", "AD", "R", "Integer"),
    ("FORMAT", "DP", "1", "Integer"),
    ("FORMAT", "GQ", "1", "Integer"),
    ("FORMAT", "MIN_DP", "1", "Integer"),
    ("FORMAT", "PGT", "1", "String"),
    ("FORMAT", "PID", "1", "String"),
    ("FORMAT", "PL", "G", "Integer"),
    ("FORMAT", "SB", "4", "Integer"),
    ("INFO", "END", "1", "Integer"),
    ("INFO", "AC", "A", "Integer"),
    ("INFO", "AN", "1", "Integer"),
    ("INFO", "BaseQRankSum", "1", "Float"),
    ("INFO", "DP", "1", "Integer"),
    ("INFO", "MLEAC", "A", "Integer"),
    ("INFO", "MLEAF", "A", "Float"),
    ("INFO", "MQ", "1", "Float"),
    ("INFO", "MQRankSum", "1", "Float"),
    ("INFO", "ReadPosRankSum", "1", "Float"),
]

BGZF_MAGIC = bytes.fromhex("1f8b08040000000000ff060042430200")
BGZF_END = BGZF_MAGIC + bytes.fromhex("1b0003000000000000000000")
BGZF_BLOCK_BYTES = 0xFF00
BGZIP_LIBDEFLATE_LEVEL = 7


class Site(NamedTuple):
    start: int  # 0-based
    ref: str
    alt: str
    frequency: float


def write_gvcf_cohort(folder: Path, samples: int, length: int, seed: int = 1) -> list[Path]:
    rng = np.random.default_rng(seed)
    bases = write_reference(folder, rng, length)
    sites = shared_sites(rng, bases, length // BASES_PER_GVCF_SITE, samples)
    paths = [
        write_vcf(folder / f"{name}.g.vcf.gz", header(length, [name]), gvcf(rng, bases, sites))
        for name in sample_names(samples)
    ]
    return write_file_list(folder, paths)


def write_joint_cohort(folder: Path, samples: int, sites: int, seed: int = 1) -> list[Path]:
    rng = np.random.default_rng(seed)
    bases = write_reference(folder, rng, sites * BASES_PER_JOINT_SITE)
    lines = (joint_line(rng, site, samples) for site in shared_sites(rng, bases, sites, samples))
    path = write_vcf(folder / "joint.vcf.gz", header(len(bases), sample_names(samples)), lines)
    return write_file_list(folder, [path])


def sample_names(count: int) -> list[str]:
    return [f"S{number:05}" for number in range(count)]


def shared_sites(rng: Generator, bases: str, count: int, samples: int) -> list[Site]:
    """Sites with a 1/f frequency spectrum, 16% of them indels."""
    sites = []
    for start in np.sort(rng.choice(len(bases) - 20, count, replace=False)).tolist():
        kind, size, base = rng.random(), int(rng.integers(1, 8)), bases[start]
        if kind < 0.08:
            ref, alt = bases[start : start + size + 1], base
        elif kind < 0.16:
            ref, alt = base, base + "".join(rng.choice(list("ACGT"), size))
        else:
            ref, alt = base, "ACGT".replace(base, "")[rng.integers(3)]
        sites.append(Site(start, ref, alt, float((2 * samples) ** -rng.random())))
    return sites


def gvcf(rng: Generator, bases: str, sites: list[Site]) -> Iterator[str]:
    """One sample's records, which cover every base once."""
    length = len(bases)
    reads_begun = np.cumsum(rng.poisson(MEAN_DEPTH / READ_LENGTH, length + READ_LENGTH))
    depth = np.maximum(2, reads_begun[READ_LENGTH:] - reads_begun[:-READ_LENGTH])
    errors = (rng.random(length) < 0.07) * rng.integers(5, 40, length)
    quality = np.maximum(0, 3 * depth - errors)
    band = np.searchsorted(GQ_BANDS, quality, side="right")

    variants = {}
    alt_copies = rng.binomial(2, [site.frequency for site in sites]).tolist()
    for site, copies in zip(sites, alt_copies, strict=True):
        span = slice(site.start, site.start + len(site.ref))
        if copies and band[span].min() >= 0:
            variants[site.start] = gvcf_variant_line(rng, site, copies, int(depth[site.start]))
            # A negative band of its own makes the variant one record and keeps others off it.
            band[span] = -1 - site.start

    starts = np.flatnonzero(np.r_[True, band[1:] != band[:-1]])
    ends = np.r_[starts[1:], length]
    mean_depth = np.add.reduceat(depth, starts) // (ends - starts)
    min_depth = np.minimum.reduceat(depth, starts)
    min_quality = np.minimum.reduceat(quality, starts)
    weight = rng.integers(24, 40, len(starts))
    hom_alt_pl = min_quality + min_depth * weight + rng.integers(0, 30, len(starts))
    records = rows_of(starts, ends, mean_depth, min_quality, min_depth, hom_alt_pl)
    for start, end, dp, het, min_dp, hom_alt in records:
        yield variants.get(start) or (
            f"{CONTIG}\t{start + 1}\t.\t{bases[start]}\t<NON_REF>\t.\t.\tEND={end}"
            f"\tGT:DP:GQ:MIN_DP:PL\t0/0:{dp}:{min(het, 99)}:{min_dp}:0,{het},{hom_alt}\n"
        )


def gvcf_variant_line(rng: Generator, site: Site, copies: int, depth: int) -> str:
    is_het = copies == 1
    alts = min(depth - 1, max(1, int(rng.binomial(depth, 0.5)))) if is_het else depth
    refs, weight = depth - alts, int(rng.integers(24, 36))
    hom_ref, het, hom_alt = alts * weight, 0 if is_het else 3 * depth, refs * weight
    forward_refs, forward_alts = int(rng.binomial(refs, 0.5)), int(rng.binomial(alts, 0.5))
    z = rng.normal(size=3)

    info = f"DP={depth};MLEAC={copies},0;MLEAF={copies / 2:.3f},0.00;MQ={60 - abs(z[0]) / 4:.2f}"
    if is_het:
        info = f"BaseQRankSum={z[0]:.3f};{info};MQRankSum={z[1]:.3f};ReadPosRankSum={z[2]:.3f}"
    gq = min(99, sorted((hom_ref, het, hom_alt))[1])
    non_ref_pl = f"{hom_ref + 3 * refs},{hom_alt + 3 * alts},{hom_ref + hom_alt + 3 * refs}"
    return (
        f"{CONTIG}\t{site.start + 1}\t.\t{site.ref}\t{site.alt},<NON_REF>\t{hom_ref + 0.77:.2f}"
        f"\t.\t{info}\tGT:AD:DP:GQ:PL:SB\t{GENOTYPES[copies]}:{refs},{alts},0:{depth}:{gq}"
        f":{hom_ref},{het},{hom_alt},{non_ref_pl}"
        f":{forward_refs},{refs - forward_refs},{forward_alts},{alts - forward_alts}\n"
    )


def joint_line(rng: Generator, site: Site, samples: int) -> str:
    copies, depth = rng.binomial(2, site.frequency, samples), rng.poisson(MEAN_DEPTH, samples)
    alt_depth = rng.binomial(depth, copies / 2)
    ref_depth, weight = depth - alt_depth, rng.integers(24, 36, samples)
    pl = np.stack([alt_depth * weight, np.where(copies == 1, 0, 3 * depth), ref_depth * weight])
    pl[copies, np.arange(samples)] = 0
    quality = np.minimum(99, np.sort(pl, axis=0)[1])
    copies[rng.random(samples) < 0.01] = NO_CALL

    calls = "\t".join(
        "./.:.:.:.:."
        if gt == NO_CALL
        else f"{GENOTYPES[gt]}:{refs},{alts}:{refs + alts}:{gq}:{hom_ref},{het},{hom_alt}"
        for gt, refs, alts, gq, hom_ref, het, hom_alt in rows_of(
            copies, ref_depth, alt_depth, quality, *pl
        )
    )
    called = copies != NO_CALL
    return (
        f"{CONTIG}\t{site.start + 1}\t.\t{site.ref}\t{site.alt}\t{pl[0].sum() + 0.5:.1f}\tPASS"
        f"\tAC={copies[called].sum()};AN={2 * called.sum()};DP={depth.sum()}"
        f"\tGT:AD:DP:GQ:PL\t{calls}\n"
    )


def rows_of(*columns: NDArray[np.int64]) -> Iterator[tuple[int, ...]]:
    return zip(*(column.tolist() for column in columns), strict=True)


def header(length: int, samples: list[str]) -> str:
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
    lines = [
        "##fileformat=VCFv4.2",
        '##ALT=<ID=NON_REF,Description="Any other allele">',
        *(
            f'##{kind}=<ID={key},Number={number},Type={type_},Description="{key}">'
            for kind, key, number, type_ in FIELDS
        ),
        f"##contig=<ID={CONTIG},length={length}>",
        "\t".join(columns),
    ]
    return "\n".join(lines) + "\n"


def write_reference(folder: Path, rng: Generator, length: int) -> str:
    bases = rng.choice(np.frombuffer(b"ACGT", np.uint8), length).tobytes().decode()
    rows = (bases[start : start + FASTA_WIDTH] for start in range(0, length, FASTA_WIDTH))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ref.fa").write_text("\n".join([f">{CONTIG}", *rows]) + "\n")
    pysam.faidx(str(folder / "ref.fa"))
    return bases


def write_vcf(path: Path, header_text: str, records: Iterable[str]) -> Path:
    # Stores are measured against these files. pysam's zlib would make them up to 10% larger than
    # bgzip's libdeflate does, and so flatter every store.
    pending = bytearray()
    with path.open("wb") as out:
        for line in chain([header_text], records):
            pending += line.encode()
            while len(pending) > BGZF_BLOCK_BYTES:
                out.write(bgzf_block(pending[:BGZF_BLOCK_BYTES]))
                del pending[:BGZF_BLOCK_BYTES]
        out.write(bgzf_block(pending) + BGZF_END)
    pysam.tabix_index(str(path), preset="vcf", force=True)
    return path


def bgzf_block(text: bytearray) -> bytes:
    body = bytes(deflate.deflate_compress(text, BGZIP_LIBDEFLATE_LEVEL))
    body += struct.pack("<II", deflate.crc32(text), len(text))
    last_byte = len(BGZF_MAGIC) + 2 + len(body) - 1
    return BGZF_MAGIC + struct.pack("<H", last_byte) + body


def write_file_list(folder: Path, paths: list[Path]) -> list[Path]:
    (folder / "files.txt").write_text("".join(f"{path.resolve()}\n" for path in paths))
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulate", description=__doc__)
    kinds = parser.add_subparsers(required=True)
    for name, write, summary, defaults in [
        ("gvcf", write_gvcf_cohort, "a gVCF for each sample", {"samples": 100, "length": 500_000}),
        ("joint", write_joint_cohort, "one multi-sample VCF", {"samples": 1000, "sites": 20_000}),
    ]:
        kind = kinds.add_parser(name, help=summary)
        kind.add_argument("folder", type=Path, metavar="DIR")
        for option, default in (defaults | {"seed": 1}).items():
            kind.add_argument(f"--{option}", type=int, default=default, help=f"default: {default}")
        kind.set_defaults(write=write)
    options = vars(parser.parse_args())
    options.pop("write")(**options)


if __name__ == "__main__":
    main()
