"""Simulate gVCFs of three populations that have drifted apart, whose names begin their samples'."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.simulate.files import write_file_list, write_vcf
from benchmarks.simulate.genome import shared_sites, write_reference
from benchmarks.simulate.gvcf import gvcf, plain_header

POPULATIONS = "east", "north", "south"
SAMPLES, LENGTH, SITES = 8, 20_000, 600
FST = 0.15


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.populations", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, rng, paths = parser.parse_args().folder, np.random.default_rng(1), []
    bases, weight = write_reference(folder, rng, LENGTH), (1 - FST) / FST
    ancestral = shared_sites(rng, bases, SITES, SAMPLES * len(POPULATIONS))
    for population in POPULATIONS:
        # Balding and Nichols' model of drift.
        sites = [
            site._replace(
                frequency=rng.beta(weight * site.frequency, weight * (1 - site.frequency))
            )
            for site in ancestral
        ]
        for name in (f"{population}{number}" for number in range(SAMPLES)):
            header, records = plain_header(LENGTH, [name]), gvcf(rng, bases, sites)
            paths.append(write_vcf(folder / f"{name}.g.vcf.gz", header, records))
    write_file_list(folder, paths)


if __name__ == "__main__":
    main()
