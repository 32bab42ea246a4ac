"""What a cohort's samples share: contigs, reference bases and variant sites."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam
from numpy.random import Generator

CONTIG = "chr20"
FASTA_WIDTH = 60
GRCH38_NAMES = [f"chr{name}" for name in [*range(1, 23), "X", "Y", "M"]]
GRCH38_LENGTHS = [
    *(248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636),
    *(138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345),
    *(83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895, 57227415, 16569),
]
# How many contigs the two usual builds of GRCh38 put in every header.
CONTIGS_WITHOUT_ALTS = 195
CONTIGS_WITH_DECOYS = 3366


class Site(NamedTuple):
    start: int  # 0-based
    ref: str
    alt: str
    frequency: float


def grch38(count: int) -> dict[str, int]:
    """The chromosomes, then made-up scaffolds up to `count` contigs."""
    contigs = dict(zip(GRCH38_NAMES, GRCH38_LENGTHS, strict=True))
    scaffolds = range(count - len(contigs))
    return contigs | {f"chrUn_KI{270_000 + n}v1": 1000 + n * 7919 % 180_000 for n in scaffolds}


def random_bases(rng: Generator, length: int) -> str:
    return rng.choice(np.frombuffer(b"ACGT", np.uint8), length).tobytes().decode()


def write_reference(folder: Path, rng: Generator, length: int) -> str:
    bases = random_bases(rng, length)
    rows = (bases[start : start + FASTA_WIDTH] for start in range(0, length, FASTA_WIDTH))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ref.fa").write_text("\n".join([f">{CONTIG}", *rows]) + "\n")
    pysam.faidx(str(folder / "ref.fa"))
    return bases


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
