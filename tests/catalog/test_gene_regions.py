"""A gene's name stands for its loci, wherever a region is taken."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from support import genes as made
from support.files import write_loader
from support.genes import Gene, write_genes
from support.joint_runs import BASES, genotyped, hets
from support.repeats import write_fasta

import genarray
from genarray.cli.main import main

GENES = [
    Gene("chr1", 50, 200, "BRCA1", "ENSG00000012048"),
    Gene("chr1", 150, 300, "HLA-A", "ENSG00000206503"),
    Gene("chr1_KI270706v1_random", 1, 90, "HLA-A", "ENSG00000206505"),
    Gene("chr1_KI270706v1_random", 100, 190, "ALT1", "ENSG00000206506"),
    Gene("chr1", 320, 360, "AC0123.1", "ENSG00000000002"),
    Gene("chr1", 380, 420, "AC0123.2", "ENSG00000000003"),
    Gene("chr1", 410, 480, "tRNA:Ala-1", "ENSG00000000004"),
    Gene("chr1", 490, 540, "y", "ENSG00000000005"),
    Gene("chr1", 590, 600, "EMPTY", "ENSG00000000009"),
    Gene("chrX", 10, 120, "SHOX", "ENSG00000185960"),
    Gene("chrY", 10, 120, "SHOX", "ENSG00000185960"),
    Gene("chrX", 200, 300, "Dl", "ENSG00000000006"),
    Gene("chrX", 400, 500, "dl", "ENSG00000000007"),
    Gene("chrM", 1, 100, "RS1", "ENSG00000000008"),
]
pytestmark = pytest.mark.filterwarnings("ignore:only the first record")
BOTH = "chr1:50-200,chrX:10-120,chrY:10-120"


def with_genes(store, folder):
    with pytest.warns(genarray.GenarrayWarning, match="y is a contig"):
        genarray.annotate(store, path := write_genes(folder, GENES))
    path.unlink()
    return store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regions")
    return with_genes(made.make_store(folder, made.random_records(4)), folder)


@pytest.fixture
def cli(capfd, store):
    def run(command, *arguments, status=0):
        found = main([command, str(store), *map(str, arguments)])
        out, err = capfd.readouterr()
        assert found == status, err
        return err if status else [line for line in out.splitlines() if line[:2] != "##"]

    return run


@pytest.mark.parametrize(
    ("name", "regions"),
    [
        ("BRCA1", "chr1:50-200"),
        (" brca1 ", "chr1:50-200"),
        ("genes:BRCA1", "chr1:50-200"),
        ("ENSG00000012048", "chr1:50-200"),
        ("ENSG00000012048.7", "chr1:50-200"),
        ("ENSG00000012048.23_5", "chr1:50-200"),
        ("HLA-A", "chr1:150-300"),
        ("AC0123.1", "chr1:320-360"),
        ("tRNA:Ala-1", "chr1:410-480"),
        ("SHOX", "chrX:10-120 chrY:10-120"),
        ("y", "chrY"),
        ("genes:y", "chr1:490-540"),
        ("Dl", "chrX:200-300"),
        ("dl", "chrX:400-500"),
        (["BRCA1", "HLA-A", "X:1-99"], "chr1:50-300 chrX:1-99"),
        ("BRCA1,chrX:1-1,000,RS1", "chr1:50-200 chrX chrM:1-100"),
    ],
)
def test_names(store, name, regions):
    opened = genarray.open(store)
    for query in opened.variants, opened.calls:
        assert len(expected := query(regions.split()))
        assert query(name).equals(expected)


def test_a_region_and_a_filter_agree(store):
    opened = genarray.open(store)
    assert opened.variants("SHOX").equals(opened.variants(where='genes.name = "SHOX"'))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("BRAC1", "no contig or gene 'BRAC1'; did you mean 'BRCA1'"),
        ("genes:SHOCK", "did you mean 'SHOX'"),
        ("AC0123", "no contig or gene"),
        ("DL", "could be the gene Dl or dl"),
        ("ALT1", "is on chr1_KI270706v1_random, outside"),
        ("BRCA1:5-9", "takes no positions"),
        (["SHOX", "NO1", "NO2", "NO3", "NO4"], "'NO1'.* nor NO4"),
    ],
)
def test_a_name_without_an_answer_is_an_error(store, name, message):
    opened = genarray.open(store)
    for query in opened.variants, opened.genotypes:
        with pytest.raises(genarray.QueryError, match=message):
            query(name)


@pytest.mark.parametrize("command", ["view", "variants", "stats"])
def test_commands(cli, command):
    assert cli(command, "-r", "BRCA1,SHOX") == cli(command, "-r", BOTH) != cli(command)


@pytest.mark.parametrize(
    "text",
    [
        "BRCA1\nSHOX\n",
        "\ufeff# a panel\r\nbrca1 \r\n\r\nSHOX",
        "SHOX\nchr1:50-200\n",
        "chr1\t50\t200\nSHOX\n",
        "BRCA1, SHOX\n",
        "BRCA1\tbreast cancer\nSHOX\tshort stature\n",
        "Gene\nBRCA1\nSHOX\n",
        "panel;Gene Symbol;score\nA;BRCA1;3\nA;SHOX;2\n",
        '"","x"\n"1","BRCA1"\n"2","SHOX"\n',
        '"x"\n"BRCA1"\n"SHOX"\n',
        '"gene"\n"1" "BRCA1"\n"2" "SHOX"\n',
    ],
)
def test_a_file_of_genes(cli, tmp_path, text):
    (path := tmp_path / "panel.txt").write_text(text)
    assert cli("variants", "-R", path) == cli("variants", "-r", BOTH)


@pytest.mark.parametrize("text", ["BRAC1\n", "SHOX\nBRAC1\n", "gene\tx\nBRAC1\t.\n"])
def test_a_misspelt_gene_does_not_drop_out_of_a_file(cli, tmp_path, text):
    (path := tmp_path / "panel.txt").write_text(text)
    assert "did you mean 'BRCA1'" in cli("view", "-R", path, status=1)


def test_lookup(cli, tmp_path):
    ids = [line.split("\t")[0] for line in cli("variants", "-r", f"{BOTH},chrM:1-100")[1:]]
    (path := tmp_path / "panel.txt").write_text("gene\nSHOX\nRS1\n")
    assert cli("lookup", "BRCA1", ids[0], "EMPTY", path, "--tsv") == cli("lookup", *ids, "--tsv")
    assert "did you mean 'BRCA1'" in cli("lookup", "BRAC1", status=1)


def test_exports(store, tmp_path):
    opened = genarray.open(store)
    for name, region in ("b", BOTH.split(",")), ("a", ["BRCA1", "SHOX"]):
        [path] = opened.export("parquet", tmp_path / f"{name}.parquet", region, table="variants")
        opened.export("plink", tmp_path / f"plink-{name}", region)
    assert (tmp_path / "plink-a.bim").read_text() == (tmp_path / "plink-b.bim").read_text() != ""
    assert pq.read_table(path)["genes.name"] == opened.variants(BOTH.split(","))["genes.name"]


def test_joint_genotyping_and_loading(tmp_path):
    store, sites = tmp_path / "store", [(pos, 1, "C") for pos in (9, 41, 57, 65, 121)]
    genarray.add_files(store, [hets(tmp_path, "A", sites)])
    genarray.build_catalog(store, write_fasta(tmp_path / "ref.fa", {"chr1": BASES}))
    genarray.annotate(store, write_genes(tmp_path, [Gene("chr1", 45, 60, "G")], made.bed4))

    def called(name, **options):
        lines = genotyped(store, tmp_path / f"{name}.vcf", **options).splitlines()
        return [int(line.split()[1]) for line in lines if line[0] != "#"]

    assert called("a", region="G") == [57]
    assert called("b", intervals="G", interval_padding=5) == [41, 57, 65]
    genarray.add_files(store, [hets(tmp_path, "B", sites)], intervals="G")
    assert genarray.open(store).intervals("B") == ["chr1:45-60"]


def test_a_recipe(store, tmp_path):
    recipe = {
        "read": {"tool": "StoreVariantsReader", "store": str(store)},
        "write": {"tool": "JSONWriter", "from": "read", "file": str(tmp_path / "out.json")},
    }

    def run(regions):
        genarray.run_recipe({"id": "a", "regions": regions, "recipe": recipe})
        return json.loads((tmp_path / "out.json").read_text())

    expected = run({"chr1": [{"begin": 50, "end": 201}], "chrX": [{"begin": 1, "end": 100}]})
    assert run(["BRCA1", "chrX:1-99"]) == expected
    assert "BRCA1" in str(expected)
    with pytest.raises(genarray.RecipeError, match="did you mean 'BRCA1'"):
        run(["BRAC1"])


def test_snapshots_and_several_sources(store, tmp_path):
    store = shutil.copytree(store, tmp_path / "store")
    before = genarray.history(store)[-1]["snapshot"]
    moved = write_genes(tmp_path, [Gene("chr1", 400, 500, "BRCA1")], made.bed4)
    genarray.annotate(store, moved, name="panel")
    opened = genarray.open(store)
    assert opened.calls("BRCA1").equals(opened.calls(["chr1:50-200", "chr1:400-500"]))
    assert opened.calls("panel:BRCA1").equals(opened.calls("chr1:400-500"))
    assert genarray.open(store, snapshot=before).calls("BRCA1").equals(opened.calls("chr1:50-200"))
    with pytest.raises(genarray.QueryError, match="give genarray annotate a GTF"):
        genarray.open(store, snapshot=before - 1).calls("BRCA1")


def test_workspaces_whose_contigs_have_other_names(store, tmp_path):
    text = made.write_sample(tmp_path, "A", made.random_records(4)).read_text()
    (path := tmp_path / "A.vcf").write_text(text.replace("chrX", "23").replace("chr", ""))
    contigs = dict(zip(["1", "23", "Y", "M"], made.LENGTHS.values(), strict=True))
    loader = write_loader(tmp_path, [path], contigs, (0, 1000))
    settings = json.loads(loader.read_text())
    settings["column_partitions"][1]["workspace"] += "-2"
    loader.write_text(json.dumps(settings))
    for rank in 0, 1:
        genarray.load_files(loader, rank=rank)
    (aliases := tmp_path / "aliases").write_text("chrX 23\n")
    genarray.build_catalog(loader, store.parent / "ref.fa", aliases=aliases)
    opened = genarray.open(with_genes(loader, tmp_path))
    assert opened.calls("SHOX").equals(opened.calls(["23:10-120", "Y:10-120"]))
    expected = genarray.open(store).variants("SHOX").drop_columns("variant_id")
    assert opened.variants("SHOX").drop_columns("variant_id").equals(expected)
