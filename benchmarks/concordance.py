"""Simulate gVCFs of known genotypes at low depth, and count what joint genotyping gets right.

Each base has a Poisson number of reads, each of which may be wrong. As in HaplotypeCaller, an ALT
needs two reads to get a record. Only SNPs are simulated.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pysam
from numpy.random import Generator
from numpy.typing import NDArray

import genarray
from benchmarks.simulate.files import rows_of, sample_names, write_vcf
from benchmarks.simulate.genome import CONTIG, random_bases
from benchmarks.simulate.gvcf import BASES_PER_GVCF_SITE, plain_header

ERROR_RATE, LEAST_ALT_READS = 0.005, 2
GQ_BANDS = [1, 10, 20]
UNCALLED, OTHER_ALT = -1, 3
# Of REF, ALT and <NON_REF>, in the order of PL.
_GENOTYPES = [(0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2)]

Integers = NDArray[np.int64]


def simulate(folder: Path, samples: int, length: int, depth: float) -> tuple[str, Integers]:
    """Each position's ALT, and its true copies by position and sample."""
    rng = np.random.default_rng(1)
    refs = np.array(["ACGT".index(base) for base in random_bases(rng, length)])
    alts = (refs + rng.integers(1, 4, length)) % 4
    is_site = rng.random(length) < 1 / BASES_PER_GVCF_SITE
    frequencies = is_site * (2.0 * samples) ** -rng.random(length)
    truth = rng.binomial(2, frequencies[:, None], (length, samples))
    for name, copies in zip(sample_names(samples), truth.T, strict=True):
        shares = np.eye(4)[refs] * (2 - copies[:, None]) / 2 + np.eye(4)[alts] * copies[:, None] / 2
        lines = _records(refs, _reads(rng, shares, depth))
        write_vcf(folder / f"{name}.g.vcf.gz", plain_header(length, [name]), lines)
    return "".join("ACGT"[each] for each in alts), truth


def _reads(rng: Generator, shares: NDArray[np.float64], depth: float) -> Integers:
    """Of each base, by position."""
    return rng.poisson(depth * (shares * (1 - ERROR_RATE) + (1 - shares) * ERROR_RATE / 3))


def _likelihoods(reads: Integers) -> Integers:
    """PL from the reads of three alleles."""
    shares = np.array([np.eye(3)[[*each]].mean(axis=0) for each in _GENOTYPES])
    pls = reads @ (-10 * np.log10(shares * (1 - ERROR_RATE) + (1 - shares) * ERROR_RATE / 3)).T
    return np.asarray(np.rint(pls - pls.min(axis=1, keepdims=True)), np.int64)


def _records(refs: Integers, reads: Integers) -> Iterator[str]:
    places, depths = np.arange(len(refs)), reads.sum(axis=1)
    alts = np.where(np.eye(4, dtype=bool)[refs], -1, reads).argmax(axis=1)
    of_ref, of_alt = reads[places, refs], reads[places, alts]
    pls = _likelihoods(np.column_stack([of_ref, of_alt, depths - of_ref - of_alt]))
    # A block says how much likelier 0/0 is, and 0 where it is not.
    against = (pls[:, 1:3] - pls[:, :1]).clip(0)
    is_variant = (of_alt >= LEAST_ALT_READS) & (pls[:, :3].argmin(axis=1) > 0)
    bands = np.where(is_variant, -1 - places, np.searchsorted(GQ_BANDS, against[:, 0], "right"))
    starts = np.flatnonzero(np.r_[True, bands[1:] != bands[:-1]])
    lowest = (np.minimum.reduceat(each, starts) for each in (depths, *against.T))
    for start, end, dp, het, hom in rows_of(starts, np.r_[starts[1:], len(refs)], *lowest):
        fixed = f"{CONTIG}\t{start + 1}\t.\t{'ACGT'[refs[start]]}"
        if not is_variant[start]:
            call = f"0/0:{dp}:{min(het, 99)}:{dp}:0,{het},{hom}"
            yield f"{fixed}\t<NON_REF>\t.\t.\tEND={end}\tGT:DP:GQ:MIN_DP:PL\t{call}\n"
            continue
        pl = pls[start].tolist()
        gt, gq = ("0/1" if pl[1] <= pl[2] else "1/1"), min(sorted(pl)[1], 99)
        call = f"{gt}:{of_ref[start]},{of_alt[start]},0:{dp}:{gq}:{','.join(map(str, pl))}"
        yield f"{fixed}\t{'ACGT'[alts[start]]},<NON_REF>\t.\t.\tDP={dp}\tGT:AD:DP:GQ:PL\t{call}\n"


def read_calls(paths: list[Path], alts: str, samples: list[str]) -> Integers:
    """Copies of the true ALT, by position and sample. Without a record there, it is 0."""
    calls = np.zeros((len(alts), len(samples)), np.int64)
    for path in paths:
        with pysam.VariantFile(str(path)) as file:
            for record in file:
                for name, call in record.samples.items():
                    found = call.alleles or (None,)
                    copies = found.count(alts[record.start])
                    if None in found:
                        copies = UNCALLED
                    elif copies + found.count(record.ref) < 2:
                        copies = OTHER_ALT
                    calls[record.start, samples.index(str(name))] = copies
    return calls


def scores(calls: Integers, truth: Integers) -> dict[str, float]:
    is_site, is_found, is_right = truth.max(axis=1) > 0, calls.max(axis=1) > 0, calls == truth
    return {
        "True sites found": is_found[is_site].mean(),
        "Found sites that are true": is_site[is_found].mean(),
        "Carriers called right": is_right[truth > 0].mean(),
        "Carriers called 0/0": (calls == 0)[truth > 0].mean(),
        "Carriers not called": (calls == UNCALLED)[truth > 0].mean(),
        "Called carriers that are right": is_right[calls > 0].mean(),
        "Concordance of called genotypes at true sites": (
            is_right[is_site][calls[is_site] != UNCALLED].mean()
        ),
    }


def measure(folder: Path, samples: int, length: int, depth: float) -> dict[str, dict[str, float]]:
    alts, truth = simulate(folder, samples, length, depth)
    names, gvcfs = sample_names(samples), sorted(folder.glob("*.g.vcf.gz"))
    genarray.add_files(folder / "store", gvcfs)
    store = genarray.open(folder / "store")
    alone = [folder / f"{name}.vcf" for name in names]
    for name, path in zip(names, alone, strict=True):
        store.joint_genotype(path, samples=[name])
    store.joint_genotype(folder / "joint.vcf")
    ways = {"The gVCFs' own calls": gvcfs, "Each alone": alone, "Joint": [folder / "joint.vcf"]}
    return {way: scores(read_calls(paths, alts, names), truth) for way, paths in ways.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.concordance", description=__doc__)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--length", type=int, default=100_000)
    parser.add_argument("--depth", type=float, default=5)
    with TemporaryDirectory() as folder:
        results = measure(Path(folder), **vars(parser.parse_args()))
    print(f"| | {' | '.join(results)} |\n|---|---|---|---|")
    for score in results["Joint"]:
        print(f"| {score} | {' | '.join(f'{each[score]:.1%}' for each in results.values())} |")


if __name__ == "__main__":
    main()
