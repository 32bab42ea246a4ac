"""The cohort that the page and its routes are tried on."""

import pytest
from support import genes
from support.files import write_vcf
from support.repeats import Repeats, vcf_text, write_fasta
from support.served import served

import genarray

SAMPLES = [*(f"LAB-2026-WGS-000{n}" for n in range(1, 5)), "<img src=x onerror=alert(1)>"]
SAMPLES += ["C,é", "=1+1", "001"]
NOTE = '##fileformat=VCFv4.2\n##INFO=<ID=NOTE,Number=1,Type=String,Description="Note">\n'


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """`cohort` has a catalog, genes, rsIDs and a sample table. `bare` has only the same calls."""
    folder, repeats = tmp_path_factory.mktemp("page"), Repeats(2)
    paths = [repeats.write(folder, f"f{n}", [name], True)[0] for n, name in enumerate(SAMPLES)]
    for name in "bare", "cohort":
        genarray.add_files(store := folder / name, paths)
    genarray.build_catalog(store, write_fasta(folder / "ref.fa", repeats.bases))
    lines = [
        "{contig} {pos} rs{variant_id} {ref} {alt} . . NOTE=@<b>{variant_id}".format(**row)
        for row in genarray.open(store).variants().to_pylist()
    ]
    known = write_vcf(folder / "known.vcf", vcf_text(repeats.lengths, [], lines, NOTE), "tbi")
    genarray.annotate(store, known, columns=["ID", "NOTE"])
    own = [genes.Gene("chrX", 9, 99, "CDKN2B-AS1"), genes.Gene("chr1", 50, 120, "TP53", "ENSG2")]
    genarray.annotate(store, genes.write_genes(folder, own))
    table = {"sample": SAMPLES, "sex": ["male", "female"] * 4, "age": [*range(30, 38)]}
    table |= {"population": [*["east"] * 3, *["far north"] * 4, None]}
    genarray.set_samples(store, table | {"father": [None, SAMPLES[0], *[None] * 6]}, par="none")
    return folder


@pytest.fixture(scope="session")
def cohort(folder):
    return genarray.open(folder / "cohort")


@pytest.fixture(scope="session")
def cohort_server(folder):
    with served(folder / "cohort") as server:
        yield server


@pytest.fixture(scope="session")
def bare_server(folder):
    with served(folder / "bare") as server:
        yield server
