"""BED, GFF3 and GTF, whose columns attach by overlap."""

import csv
import gzip
import io
import shutil
import subprocess
from collections import Counter
from datetime import timedelta

import pytest
from support import genes as made
from support.genes import Gene, naive_genes, random_genes, write_genes

import genarray
from genarray.runtime.tuning import Tuning

SMALL = Tuning(page_rows=7, chunk_bytes=500)
GENES = random_genes(1)
pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return made.make_store(tmp_path_factory.mktemp("genes"), made.random_records(1))


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built, tmp_path / "store")


def rows_of(store, **options):
    return genarray.open(store).variants(**options).to_pylist()


def check_names(store, genes=GENES):
    rows = rows_of(store)
    expected = [sorted(gene.name for gene in naive_genes(genes, row)) or None for row in rows]
    assert [row["genes.name"] and sorted(row["genes.name"]) for row in rows] == expected
    return rows


@pytest.mark.parametrize("seed", [None, 2])
@pytest.mark.parametrize("dialect", made.DIALECTS)
def test_each_publisher_s_file_gives_the_naive_overlaps(store, tmp_path, dialect, seed):
    genes = random_genes(seed or 1)
    [report] = genarray.annotate(store, write_genes(tmp_path, genes, dialect, seed), _tuning=SMALL)
    rows = check_names(store, genes)
    assert report.features == len(genes)
    assert {0, 1, 2} <= {len(row["genes.name"] or ()) for row in rows}
    if dialect not in (made.bed4, made.bed12, made.ucsc_gtf):
        biotypes = {gene.name: gene.biotype for gene in genes}
        for row in (row for row in rows if row["genes.name"]):
            assert row["genes.biotype"] == [biotypes[name] for name in row["genes.name"]]


def test_bcftools_marks_the_same_variants(store, tmp_path, program):
    genarray.annotate(store, path := write_genes(tmp_path, GENES, made.bed4))
    genarray.open(store).write_sites(tmp_path / "sites.vcf")
    command = [program("bcftools"), "view", "-H", "--targets-overlap", "record", "-T", path]
    lines = subprocess.check_output([*command, tmp_path / "sites.vcf"], text=True).splitlines()
    found = [row["variant_id"] for row in rows_of(store, where='genes.name != "."')]
    assert sorted(found) == sorted(int(line.split("\t")[2]) for line in lines)


def spreadsheet(text, **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows(line.split("\t") for line in text.splitlines())
    return out.getvalue()


@pytest.mark.parametrize("dialect", [made.ensembl_gtf, made.gencode_gff3, made.bed4])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\t\t\n\n").rstrip().encode("utf-16"),
        lambda text: text.replace("src", "sr\xe9").replace("\n", "\n \n").encode("latin-1"),
        lambda text: spreadsheet(text, delimiter="\t").encode(),
        lambda text: spreadsheet(text).encode(),
        lambda text: spreadsheet(text, delimiter=";").encode(),
    ],
)
def test_saved_in_other_ways(store, tmp_path, dialect, save):
    path = write_genes(tmp_path, GENES, dialect)
    path.write_bytes(save(path.read_text()))
    genarray.annotate(store, path)
    check_names(store)


def test_later_variants_have_genes_without_the_file(store, tmp_path):
    genarray.annotate(store, path := write_genes(tmp_path, GENES))
    before = len(rows_of(store))
    path.unlink()
    genarray.add_files(store, [made.write_sample(tmp_path, "B", made.random_records(2))])
    assert len(check_names(store)) > before
    assert [each.features for each in genarray.annotate(store)] == [len(GENES)]
    genarray.remove_samples(store, ["A"])
    genarray.compact(store)
    genarray.build_catalog(store, prune=True)
    genarray.vacuum(store, keep=timedelta(0))
    assert not genarray.verify(store).problems
    check_names(store)


def test_filters_and_stats(store, tmp_path):
    genarray.annotate(store, write_genes(tmp_path, GENES))
    rows = check_names(store)
    counts = Counter(name for row in rows for name in row["genes.name"] or [None])
    stats = genarray.open(store).stats(by="genes.name").to_pylist()
    assert {row["genes.name"]: row["het"] for row in stats if row["calls"] == "all"} == counts
    for name in filter(None, list(counts)[:4]):
        expected = [row for row in rows if name in (row["genes.name"] or ())]
        assert rows_of(store, where=f'genes.name = "{name}"') == expected


def annotated(store, tmp_path, name, text, **options):
    """The source's values for a variant of chr1 between 100 and 200."""
    (path := tmp_path / name).write_text(text.replace("|", "\t"))
    genarray.annotate(store, path, name="g", **options)
    row = rows_of(store, region="chr1:150-200")[0]
    return {key[2:]: value for key, value in row.items() if key.startswith("g.")}


GTF = 'chr1|s|{}|{}|{}|.|+|.|gene_id "{}"; transcript_id "{}";\n'


@pytest.mark.parametrize(
    ("name", "text", "columns", "expected"),
    [
        ("a.bed", "chr1|0|300\n", None, {"overlaps": True}),
        ("a.bed", "1|0|300|A\n1|5|300|A\n1|9|300|B,C\n", None, {"name": ["A", "B", "C"]}),
        (
            "a.bed",
            "1|0|300|7|0.5\n1|1|300|.|.\n",
            "score",
            {"name": ["7", None], "score": [0.5, None]},
        ),
        ("a.bed", "1|0|300|A|3\n", "column5:Integer", {"name": ["A"], "column5": [3]}),
        ("a.bedgraph", "1|0|300|2.5\n", None, {"score": [2.5]}),
        ("a.csv", "Gene,chrom,start,end,pLI\nA,1,1,300,1\n", None, {"name": ["A"], "pLI": [1.0]}),
        (
            "a.txt",
            "#name|chrom|txStart|txEnd|name2\nNM_1|chr1|0|300|A\n",
            None,
            {"name": ["A"], "id": ["NM_1"]},
        ),
        (
            "a.gff3",
            "1|s|gene|1|300|.|-|.|ID=gene:E1;Note=a%3Bb%2C%20c\n",
            ["Note", "strand"],
            {"name": ["E1"], "id": ["E1"], "Note": ["a;b, c"], "strand": ["-"]},
        ),
        (
            "prokka.gff",
            "1|s|region|1|600|.|+|.|ID=1\n1|s|CDS|1|300|.|+|0|ID=P_1;gene=dnaA\n",
            None,
            {"name": ["dnaA"], "id": ["P_1"], "biotype": [None]},
        ),
        (
            "refseq.gff",
            "NC_9.1|s|region|1|600|.|+|.|ID=r;chromosome=1;genome=chromosome\n"
            "NC_9.1|s|gene|1|300|.|+|.|ID=gene-A;Name=A\n",
            "feature",
            {"name": ["A"], "id": ["A"], "feature": ["gene"]},
        ),
        (
            "a.gtf",
            '1|s|gene|1|300|.|+|.|gene_id "E"; tag "a"; level 2; tag "b";\n',
            ["tag", "level"],
            {"name": ["E"], "id": ["E"], "tag": ["a,b"], "level": [2.0]},
        ),
        (
            "copies-far-apart-and-a-gene-without-its-line.gtf",
            "".join(
                GTF.format(*each)
                for each in [
                    ("exon", 1, 9, "MIR", "NR_1"),
                    ("exon", 500, 509, "MIR", "NR_1_dup1"),
                    ("gene", 550, 560, "OTHER", ""),
                    ("exon", 20, 29, "GFP", "t"),
                    ("exon", 400, 409, "GFP", "t"),
                ]
            ),
            None,
            {"name": ["GFP"], "id": ["GFP"], "biotype": [None]},
        ),
    ],
)
def test_columns(store, tmp_path, name, text, columns, expected):
    assert annotated(store, tmp_path, name, text, columns=columns) == expected


@pytest.mark.parametrize(
    ("name", "text", "columns", "message"),
    [
        ("a.bed", "1|0|300|A\n1|9|x|B\n", None, "a.bed:2: expected"),
        ("a.bed", "1|0|300|A\n", "nam", "did you mean 'name'"),
        ("a.bed", "2L|0|300|A\n", None, "none of its contigs, 2L"),
        ("a.bed", "1|900|999|A\n", None, "past the ends"),
        ("a.bed", "", None, "no gene"),
        ("a.gtf", "##format: gtf\n", None, "no feature"),
        ("a.gtf", "1|0|300\n", None, "a.gtf:1: expected the nine columns"),
        ("a.gtf", GTF.format("gene", 1, 9, "A", "") + "1|s|gene|5", None, "found '1 s gene 5'"),
        ("a.gtf", GTF.format("gene", 9, 1, "A", ""), None, "a start and then an end"),
        ("a.gtf", GTF.format("gene", 1, 9, "A", ""), "gene_i", "did you mean 'gene_id'"),
        ("a.txt", "1|0|300|A\n", None, "name a BED .bed"),
    ],
)
def test_refusals(store, tmp_path, name, text, columns, message):
    with pytest.raises(genarray.InputError, match=message):
        annotated(store, tmp_path, name, text, columns=columns)
    assert not genarray.annotate(store)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.bed", "1|0|900|A\n", "1 of its features pass the end"),
        ("a.bed", "1|0|300|A\n2|0|9|B\nchr1_KI270706v1_random|0|9|C\n", "has no 2, so"),
        ("a.bed", "1|0|300|y\n", "y is a contig"),
        ("a.gff", "##sequence-region 1 1 601\n1|s|gene|1|300|.|+|.|ID=A\n", "another build"),
    ],
)
def test_doubts(store, tmp_path, name, text, message):
    with pytest.warns(genarray.GenarrayWarning, match=message):
        assert annotated(store, tmp_path, name, text)["name"]


def test_another_file_needs_a_version(store, tmp_path):
    genarray.annotate(store, write_genes(tmp_path, GENES))
    path = write_genes(tmp_path, other := [Gene("chr1", 1, 600, "ALL")])
    check_names(store)
    with pytest.raises(genarray.ConflictError, match="give a --version"):
        genarray.annotate(store, path)
    genarray.annotate(store, path, version="2", columns="strand")
    check_names(store, other)
    genarray.annotate(store, name="genes", version="3")
    assert check_names(store, other)[0]["genes.strand"] == ["+"]
    genarray.drop_annotation(store, "genes")
    assert "genes.name" not in rows_of(store)[0]
