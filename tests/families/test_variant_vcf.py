"""`variants` with samples' own calls, and both it and `family` as VCF, which bcftools judges."""

import subprocess
from urllib.parse import unquote

import pyarrow as pa
import pysam
import pytest
from support.examples import output_of, rows_of
from support.files import write_vcf
from support.pedigrees import HEADER, LENGTHS, Person, store_of
from support.repeats import vcf_text

import genarray
from genarray.cli.main import main
from genarray.runtime.tuning import Tuning

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")

TEXTS = {10: "a;END=5, b", 20: "100%3B é", 30: '=x"y'}
OWN = "gt", "ref_depth", "alt_depth", "dp", "gq"
FORMAT = "GT:AD:DP:GQ"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vcf")
    people = [Person("dad", None, None, "male"), Person("mum", None, None, "female")]
    people += [Person(name, "dad", "mum", "male", "affected") for name in ("kid", "a;b")]
    lines = {
        "dad": ["chr1 1 . A <NON_REF> . . END=30 GT:DP:MIN_DP:GQ 0/0:35:22:60"],
        "mum kid a;b": [
            f"chr1 10 . A C . . . {FORMAT} 0/0:30,0:30:99 0|1:14,16:30:98 0/1:9,8:17:50",
            f"chr1 20 . A G,C . . . {FORMAT} 0/1:9,9,0:18:99 1/2:0,7,8:15:45 0/0:5,0,0:5:15",
            f"chr1 30 . A <DEL> . . END=40;SVLEN=-10 {FORMAT} 0/0:30,0:30:99 0/1:9,9:18:70 ./.",
            f"chrX 200 . A C . . . {FORMAT} 0/1:9,9:18:99 1:0,9:9:99 0/1:9,9:18:99",
        ],
    }
    svlen = '##INFO=<ID=SVLEN,Number=A,Type=Integer,Description="">\n'
    path = store_of(folder, people, lines, HEADER + svlen)
    rows = (f"chr1\t{pos}\tA\tC\t{text}\n" for pos, text in TEXTS.items())
    table = write_vcf(folder / "lab.tsv", "".join(["#chr\tpos\tref\talt\tnote\n", *rows]), "bgzf")
    pysam.tabix_index(str(table), seq_col=0, start_col=1, end_col=1)
    genarray.annotate(path, table, columns="note")
    declared = "##fileformat=VCFv4.2\n" + "".join(
        f'##INFO=<ID={key},Number={number},Type={kind},Description="A \\"{key}\\"">\n'
        for key, number, kind in [("DB", 0, "Flag"), ("P", "A", "Float"), ("N", ".", "Integer")]
    )
    notes = vcf_text(LENGTHS, "", ["chr1 10 . A C . . DB;P=0.25;N=1,.,3"], declared)
    genarray.annotate(path, write_vcf(folder / "db.vcf", notes, "tbi"), columns=["DB", "P", "N"])
    return path


@pytest.fixture
def query(program):
    def query(file, form):
        done = subprocess.run(
            [program("bcftools"), "query", "-f", form + r"\n", file], capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    return query


@pytest.mark.parametrize("tuning", [Tuning(), Tuning(page_rows=1, slice_calls=1)])
def test_a_carrier_s_call_comes_after_all_other_columns(path, tuning):
    store = genarray.open(path, _tuning=tuning)
    plain = store.variants(zygosity={"kid": ["het", "hom_alt"]})
    table = store.variants(zygosity={"kid": "carrier"}, calls="dad")
    added = [f"{name}_{key}" for name in ("kid", "dad") for key in OWN]
    assert table.column_names == [*plain.column_names, *added]
    assert table.select(plain.column_names) == plain
    assert [tuple(row.values()) for row in table.select(added).to_pylist()] == [
        ("0|1", 14, 16, 30, 98, "0/0", None, None, 22, 60),
        ("2/1", 0, 8, 15, 45, "0/0", None, None, 22, 60),
        ("1/2", 0, 7, 15, 45, "0/0", None, None, 22, 60),
        ("0/1", 9, 9, 18, 70, "0/0", None, None, 22, 60),
        ("1", 0, 9, 9, 99, "./.", None, None, None, None),
    ]
    by_sex = store.variants(by="sex", calls="kid", min_gq=50)
    assert by_sex["kid_gt"].to_pylist()[:4] == ["0|1", "0|1", "./.", "./."]


def test_the_command_shows_a_carrier_s_call(path, tmp_path):
    rows = rows_of(output_of(tmp_path, "variants", path, "--carrier", "mum", "-s", "dad"))
    assert [(row["pos"], row["ac"], row["mum_gt"], row["mum_dp"]) for row in rows] == [
        ("20", "0", "0/1", "18"),
        ("200", "0", "0/1", "18"),
    ]


@pytest.mark.parametrize("name", ["x.vcf", "x.vcf.gz", "x.bcf"])
def test_variants_as_vcf(path, tmp_path, query, name):
    file, index = tmp_path / name, ["-W"] * (name != "x.vcf")
    assert main(["variants", str(path), "--carrier=kid", "--calls=dad", f"-o{file}", *index]) == 0
    assert query(file, "%CHROM %POS %ALT %END %AC %AN %HET[ %GT:%AD:%DP:%GQ]") == [
        "chr1 10 C 10 2 8 2 0|1:14,16:30:98 0/0:.:22:60",
        "chr1 20 C 20 1 8 1 ./1:0,8:15:45 0/0:.:22:60",
        "chr1 20 G 20 2 8 2 1/.:0,7:15:45 0/0:.:22:60",
        "chr1 30 <DEL> 40 1 6 1 0/1:9,9:18:70 0/0:.:22:60",
        "chrX 200 C 200 3 4 2 1:0,9:9:99 ./.:.:.:.",
    ]
    assert [*map(unquote, query(file, "%INFO/lab.note"))] == [TEXTS[10], TEXTS[20], *"..."]
    assert query(file, "%INFO/db.DB %INFO/db.P %INFO/db.N %INFO/genes.name")[:2] == [
        "1 0.25 1,.,3 G0",
        ". . . G0",
    ]
    assert len([*tmp_path.iterdir()]) == 1 + len(index)


def test_sites_alone_and_no_sites(path, tmp_path, query):
    for words, count in ([], 5), (["-i", "pos<0"], 0), (["-i", "pos<0", "--calls", "kid"], 0):
        assert main(["variants", str(path), "-Ou", f"-o{tmp_path}/output", *words]) == 0
        assert len(query(tmp_path / "output", "%AF")) == count


def test_a_family_s_variant_has_one_line_for_all_its_probands(path, tmp_path, query):
    output_of(tmp_path, "family", path, "--model", "de-novo", "--vcf")
    form = "%POS %PROBAND %AC[ %SAMPLE=%GT]"
    expected = ["10 kid,a%3Bb 2 kid=0|1 dad=0/0 mum=0/0 a;b=0/1"]
    assert query(tmp_path / "output", form) == expected
    store = genarray.open(path)
    rows = pa.concat_tables(map(store.family, ["x-linked", "de-novo"]))
    store.write_variants(rows, tmp_path / "x.bcf", calls=["kid", "dad", "mum", "a;b"])
    assert query(tmp_path / "x.bcf", form) == [*expected, "200 kid 3 kid=1 dad=./. mum=0/1 a;b=0/1"]
    store.write_variants(store.family("x-linked", "kid", parents_only=True), tmp_path / "x.vcf")
    assert query(tmp_path / "x.vcf", "%INHERITED_FROM[ %SAMPLE]") == ["mother kid dad mum a;b"]


@pytest.mark.parametrize(
    "words", ["--vcf --by sex", "--vcf --tallies", "--modified --calls kid", "--tsv -Oz", "-W"]
)
def test_what_cannot_be_a_vcf(path, words):
    with pytest.raises(SystemExit, match="2"):
        main(["variants", str(path), *words.split()])


def test_rows_that_cannot_be_a_vcf(path, tmp_path):
    store = genarray.open(path)
    rows = store.variants(calls="kid")
    others = rows.set_column(0, "variant_id", [[n + 100 for n in range(len(rows))]])
    for table, message in [
        (store.variants(by="sex"), "counts by group"),
        (rows.drop_columns("ref"), "these lack ref"),
        (others, "not variants of this store"),
    ]:
        with pytest.raises(genarray.QueryError, match=message):
            store.write_variants(table, tmp_path / "x.vcf")
    assert not [*tmp_path.iterdir()]
