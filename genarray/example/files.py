"""Writing the example's files."""

import filecmp
import os
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

import pysam

from genarray.core.errors import ConfigError
from genarray.example.genome import GENES, LENGTHS, Site, make_reference, make_sites, private_snp
from genarray.example.gvcf import gvcf_lines, header
from genarray.example.people import PLANTED, make_populations, make_trio, unrelated

_POOR_SHARE = 0.02
_CLINICAL_FIELDS = [
    ("INFO", "AF", "A", "Float", "Made-up allele frequency"),
    ("INFO", "CLNSIG", "1", "String", "Made-up clinical significance"),
]


def write_example(folder: str | os.PathLike[str]) -> None:
    """Write the simulated cohort that the manual uses: 27 gVCFs, a reference, a pedigree and more.

    The files are the same each time. Nothing in them is real, the rsIDs included.

    Args:
        folder: Where the files go. A file there that differs from the example's is an error, and is
            never overwritten.

    Example:
        >>> genarray.write_example("example")
        >>> print(open("example/gvcfs.txt").read().split()[0])
        example/gvcfs/east1.g.vcf.gz
    """
    folder = Path(folder)
    with TemporaryDirectory() as scratch:
        _simulate(Path(scratch), folder)
        # In this order an index is copied after its file, so htslib does not think it stale.
        made = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
        targets = {path: folder / path.relative_to(scratch) for path in made}
        for path, target in targets.items():
            if target.exists() and not filecmp.cmp(path, target, shallow=False):
                raise ConfigError(f"{target} exists and is not the example's; name a new folder")
        for path, target in targets.items():
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)


def _simulate(folder: Path, final_folder: Path) -> None:
    rng = Random(1)
    reference = make_reference(rng)
    sites = make_sites(rng, reference) + [private_snp(reference, *each) for each in PLANTED]
    sites.sort(key=lambda site: ([*LENGTHS].index(site.contig), site.pos))
    trio = make_trio(rng, sites)
    cohort = make_populations(rng, sites) | trio
    newcomers = {
        "late1": unrelated(rng, sites, "east", "female"),
        "late2": unrelated(rng, sites, "south", "male"),
        "repeat": cohort["east1"],
    }
    for subfolder, people in ("gvcfs", cohort), ("new", newcomers):
        (folder / subfolder).mkdir()
        for name, person in people.items():
            poor_share = 0 if name in trio else _POOR_SHARE
            lines = gvcf_lines(rng, reference, sites, name, person, poor_share)
            _write_vcf(folder / subfolder / f"{name}.g.vcf", lines)
    _write_vcf(folder / "clinical.vcf", _clinical_lines(rng, sites))

    paths = {name: final_folder / "gvcfs" / f"{name}.g.vcf.gz" for name in cohort}
    table = [f"{name}\t{each.population}\t{each.sex}\t{each.age}" for name, each in cohort.items()]
    pedigree = ["F1 father 0 0 1 1", "F1 mother 0 0 2 1", "F1 child father mother 1 2"]
    for name, rows in {
        "ref.fa": [f">{name}\n{textwrap.fill(bases, 60)}" for name, bases in reference.items()],
        "gvcfs.txt": [*map(str, paths.values())],
        "sample_map.tsv": [f"{name}\t{path}" for name, path in paths.items()],
        "samples.tsv": ["sample\tpopulation\tsex\tage", *table],
        "trio.ped": [line.replace(" ", "\t") for line in pedigree],
        "genes.gtf": [*_gtf_lines()],
        "targets.bed": [
            f"{gene.contig}\t{first - 1}\t{last}\t{gene.name}"
            for gene in GENES
            for first, last in gene.exons
        ],
    }.items():
        _write(folder / name, rows)
    pysam.faidx(str(folder / "ref.fa"))


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _write_vcf(path: Path, lines: Iterable[str]) -> None:
    _write(path, lines)
    pysam.tabix_index(str(path), preset="vcf")  # leaves only the .gz and its index


def _gtf_lines() -> Iterator[str]:
    for number, gene in enumerate(GENES, 1):
        names = f'gene_id "G{number:03}"; gene_name "{gene.name}"; gene_type "protein_coding";'
        span = gene.exons[0][0], gene.exons[-1][1]
        for feature, (first, last) in [("gene", span), *(("exon", each) for each in gene.exons)]:
            columns = gene.contig, "example", feature, first, last, ".", gene.strand, ".", names
            yield "\t".join(map(str, columns))


def _clinical_lines(rng: Random, sites: list[Site]) -> Iterator[str]:
    yield from header(_CLINICAL_FIELDS)
    yield "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
    for number, site in enumerate(sites, 1001):
        frequency = fmean(site.frequencies.values()) / (len(site.alleles) - 1)
        if (site.contig, site.pos) in PLANTED:
            significance = "Pathogenic"
        elif rng.random() < 0.5:
            significance = "Benign" if frequency > 0.02 else "Uncertain_significance"
        else:
            continue
        ref, alt, *_ = site.alleles
        info = f"AF={max(frequency, 0.0001):.4f};CLNSIG={significance}"
        yield f"{site.contig}\t{site.pos}\trs{number}\t{ref}\t{alt}\t.\t.\t{info}"
