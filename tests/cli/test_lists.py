"""The files and pipes that -R, -S, --file-list, --aliases and lookup take."""

import gzip
import io
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.files import bgzf, write_bcf, write_vcf
from support.repeats import vcf_text, write_fasta

import genarray
from genarray.cli.main import main
from genarray.core.contigs import Contig, ContigMap
from genarray.core.regions import parse_regions
from genarray.formats.region_files import read_regions

LENGTHS = {"1": 400, "2": 400}
PLACES = [("1", 99), ("1", 100), ("1", 150), ("1", 200), ("1", 201), ("2", 7), ("2", 8)]
WANTED = "1:100 1:150 1:200 2:7"
SITES = [
    "1 100 350 AAA A . . .",
    "1 150 . A <DEL> . . END=300",
    "1 200 x A C,G . . .",
    "2 7 9 A C . . .",
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    lines = [f"{contig} {pos} . A C . . . GT 0/1 0/0" for contig, pos in PLACES]
    path = write_vcf(folder / "in.vcf", vcf_text(LENGTHS, ["A", "B"], lines), "tbi")
    genarray.add_files(folder / "store", [path])
    fasta = write_fasta(folder / "ref.fa", dict.fromkeys(LENGTHS, "A" * 400))
    genarray.build_catalog(folder / "store", fasta)
    return folder / "store"


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, piped=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(piped))))
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


def places(text, first=0):
    return " ".join(":".join(line.split("\t")[first : first + 2]) for line in text.splitlines())


def viewed(cli, store, *arguments, piped=b""):
    status, out, err = cli("view", store, "-H", *arguments, piped=piped)
    return status, places(out), err


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lambda data: bgzf(data, 7)])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.BED", "1\t99\t200\tgène\t0\t+\n2\t7\t7\n2\t6\t7"),
        ("a.narrowPeak", "1\t99\t2e+02\n2\t6\t7\n"),
        ("a.txt", "browser hide all\ntrack name=x\n1\t99\t200\n2\t6\t7\n"),
        ("a.txt", "#bin\tchrom\tchromStart\tchromEnd\n585\t1\t99\t200\n585\t2\t6\t7\n"),
        (
            "a.list",
            "@HD\tVN:1.6\n@SQ\tSN:1\tLN:400\n1\t100\t200\t+\tx\n2\t7\t7\t+\t.\n2\t9\t8\t+\t.",
        ),
        ("a.tsv", "\ufeff1\t1e+02\t200.0\r\n\r\n\t\t\r\nchr2\t7.0\t\r\n"),
        ("a.tsv", "1 1.000000000000000000e+02   2E+02\r2 7 NA\r"),
        ("a.txt", '"chr" "start" "end"\n"1" "1" 1e+02 2e+02\n"2" "2" 7 7\n'),
        ("a.txt", "V1\tV2\tV3\n1\t1\t100\t200\n2\t2\t7\t7\n"),
        ("a.txt", '"1" "chr1" 100 200\n"2" "chr2" 7 7\n'),
        ("a.csv", '"","seqnames","start","end","width"\n"1","1",100,200,101\n"2","2",7,7,1\n'),
        ("a.csv", '"";"chr";"start";"end"\n"1";"1";1e+02;2,0e+02\n"2";"2";7;7\n'),
        ("a.csv", ",0,1,2\n0,1,100,200.0\n1,2,7,7.0\n"),
        ("a.csv", "0,1,100,200.0\n1,2,7,7.0\n"),
        ("a.csv", "1.0,100.0\n1.0,150.0\n1.0,200.0\n2.0,7.0\n"),
        ("a.csv", "0,1.0,100.0,200.0\n1,2.0,7.0,7.0\n"),
        ("a.csv", ",chrom,start,end\n0,1.0,100.0,200.0\n1,2.0,7.0,7.0\n"),
        ("a.csv", "chrom;start;end\n1,0;100,0;200,0\n2,0;7,0;7,0\n"),
        ("a.bed", "1.0\t99.0\t200.0\n2.000000000000000000e+00\t6\t7\n"),
        ("a.csv", 'Gene, End, Start, Chromosome\n"a, b", 200, 100, 1\nc d, 7, 7, 2\n'),
        ("a.tsv", "CHR\tBP\tN\n1\t100\t300\n1\t150\t300\n1\t200\t300\n2\t7\t300\n"),
        ("a.tsv", "1\t100\t0.5\n1\t150\t1e-08\n1\t200\trs1\n2\t7\n"),
        ("a.tsv", "1\t100\t350\tA\tC\n1\t150\t.\tA\tC\n1\t200\t7\tA\tC\n2\t7\t99\tA\tC\n"),
        ("a.avinput", f"1\t100\t200\t{'A' * 101}\tC\n2\t7\t7\tA\tC\n"),
        ("a.txt", '"x"\n"1" "1:1e+02-2e+02"\n"2" "2:7"\n'),
        ("a.txt", "region\n1:100-0,200\n# a remark\n{2}:7\n"),
    ],
)
def test_the_forms_of_a_region_file(cli, store, name, text, compress):
    name += ".gz" * (compress is not bytes)
    Path(name).write_bytes(compress(text.encode()))
    assert viewed(cli, store, "-R", name) == (0, WANTED, "")


def test_a_vcf_gives_its_positions_as_in_bcftools(cli, store, program):
    text = vcf_text(LENGTHS, [], SITES)
    path = write_vcf("sites.vcf", text, "tbi")
    command = [program("bcftools"), "view", "-H", "-R", path, store.with_name("in.vcf.gz")]
    assert places(subprocess.check_output(command, text=True)) == WANTED
    records = write_vcf("records", "".join(text.splitlines(keepends=True)[-4:]))
    for each in (
        path,
        records,
        write_bcf("a.bcf", text, "bgzf", 50),
        write_bcf("b.bcf", text, "raw"),
    ):
        assert viewed(cli, store, "-R", each) == (0, WANTED, "")
        assert viewed(cli, store, "-R", "-", piped=each.read_bytes()) == (0, WANTED, "")


def test_a_contig_that_the_store_lacks_is_skipped(cli, store):
    Path("a.bed").write_text("Y\t1\t9\nchr1\t99\t200\nUn:1-5\nY\t20\t30\n2\t6\t7\n")
    warning = (
        "genarray: warning: a.bed: the store has no contig Y, Un, so those regions are skipped\n"
    )
    assert viewed(cli, store, "-R", "a.bed") == (0, WANTED, warning)
    status, out, err = cli("variants", store, "-R", "a.bed")
    assert (status, places(out, 1), err) == (0, f"contig:pos {WANTED}", warning)
    assert cli("export", store, "--format", "plink", "-R", "a.bed", "-o", "out")[0] == 0
    assert [line.split()[3] for line in Path("out.bim").read_text().splitlines()] == [
        "100",
        "150",
        "200",
        "7",
    ]
    assert cli("report", store, "-R", "a.bed", "-o", "out.html")[0] == 0
    assert "chr1:100-200, 2:7" in Path("out.html").read_text()


def test_a_piped_table_must_say_how_it_counts(cli, store):
    bed = b"1\t99\t200\n2\t6\t7\n"
    status, out, err = viewed(cli, store, "-R", "-", piped=bed)
    assert (status, out, "--regions-base" in err) == (1, "", True)
    for base, text in (0, gzip.compress(bed)), (1, b"1 100 200\n2 7 7"):
        assert viewed(cli, store, "-R", "-", "--regions-base", base, piped=text) == (0, WANTED, "")
    for text in b"1:100-200\n2:7", b"1\t100\n1\t150\n1\t200\n2\t7", b"track\n" + bed:
        assert viewed(cli, store, "-R", "-", piped=text) == (0, WANTED, "")
    script = f'genarray view {store} -H "$@" -R <(printf "1\\t99\\t200\\n2\\t6\\t7")'
    for told, expected in ([], ""), (["--regions-base=0"], WANTED):
        done = subprocess.run(["bash", "-c", script, "", *told], capture_output=True, text=True)
        assert (done.returncode, places(done.stdout)) == (0 if told else 1, expected)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.bed", b"#x\n\n1\t5\t9\n1\t5\n", "a.bed:4: expected a contig, a start and an end"),
        ("a.tsv", b"1\t5\t9\n1\t5\t2OO\n", "a.tsv:2: expected a whole number in column 3"),
        ("a.tsv", b"1\t5\t9.5\n", "a.tsv:1: expected a whole number"),
        ("a.tsv", b"1\t1.23457e+08\n", "a.tsv:1: expected a contig and a position"),
        ("a.tsv", b"1\t-5\t9\n", "a.tsv:1: expected a contig and a position"),
        ("a.tsv", b"1\t9\t5\n", "a.tsv:1: expected an end that is not before"),
        ("a.csv", b"chr,start,end\n1,,\n", "a.csv:2: expected a contig and a position"),
        ("a.csv", b"chr,start,width\n1,5,9\n", "rename 'width' to 'end'"),
        ("a.tsv", b"1\t1\t5\t9\n2\t2\t5\t9\n", "a.tsv:1: expected a heading"),
        ("a.txt", b"1:5\n1:9-5\n", "a.txt:2: the region '1:9-5' ends before"),
        ("a.txt", b"1:5,2:7\n", "a.txt:1: expected"),
        ("a.txt", b"no regions here\n", "a.txt:1: expected"),
        ("a.txt", "1:5\n".encode("utf-16-le"), "not UTF-8"),
        ("a.gz", gzip.compress(b"1:5\n" * 99, mtime=0)[:-9], "cut off"),
        ("a.gz", bgzf(b"1:5\n" * 99, 40)[:-28], "cut off"),
    ],
)
def test_a_bad_region_file(cli, store, name, data, message):
    Path(name).write_bytes(data)
    status, out, err = viewed(cli, store, "-R", name)
    assert (status, out) == (1, "")
    assert message in err


def test_many_intervals_are_read_quickly(tmp_path):
    contigs = ContigMap(Contig(f"c{n}", n * 10**6, 10**6) for n in range(2000))
    rng = random.Random(0)
    starts = rng.sample(range(0, 2 * 10**9, 100), 200_000)
    lines = (f"c{start // 10**6}\t{start % 10**6}\t{start % 10**6 + 50}\n" for start in starts)
    (tmp_path / "a.bed").write_text("".join(lines))
    before = time.process_time()
    columns = parse_regions(read_regions(str(tmp_path / "a.bed"), contigs.get), contigs)
    assert time.process_time() - before < 3
    assert list(columns) == [(start, start + 50) for start in sorted(starts)]


def test_every_list_may_be_standard_input(cli, store):
    for flag, sample in ("-", "B"), ("^-", "A"):
        assert f"FORMAT\t{sample}\n" in cli("view", store, "-S", flag, piped=b"B\r\n")[1]
    status, _, err = cli("view", store, "-R", "-", "-S", "-", piped=b"1:100\n")
    assert (status, "only one list" in err) == (1, True)
    assert cli("add", "new", "--file-list", "-", piped=bytes(store.with_name("in.vcf.gz")))[0] == 0
    assert cli("remove", "new", "-S", "-", piped=b"B\n")[0] == 0
    assert genarray.open("new").samples == ["A"]
    fasta = store.with_name("ref.fa")
    assert cli("catalog", "new", "-f", fasta, "--aliases", "-", piped=b"2 NC_2\n")[0] == 0
    assert genarray.open("new").variants("NC_2")["pos"].to_pylist() == [7, 8]


@pytest.mark.parametrize(
    "words", ["add --file-list", "view -S", "catalog --reference", "view --gvcf -f"]
)
def test_a_url_is_not_taken_for_a_missing_local_file(cli, store, words):
    command, *flags = words.split()
    status, _, err = cli(command, store, *flags, "http://127.0.0.1:1/file")
    assert status == 1
    assert "error: http://127.0.0.1:1/file: " in err and "must be a local file" in err


def test_a_rank_without_standard_input_does_not_export_nothing(cli, store, monkeypatch):
    monkeypatch.setenv("PMI_RANK", "1")
    monkeypatch.setenv("PMI_SIZE", "2")
    status, _, err = cli("export", store, "--format", "plink", "-R", "-", "-o", "out")
    assert (status, "only rank 0 got standard input" in err) == (2, True)


def test_lookup_takes_a_file_of_variants(cli, store):
    asked = ["1:100:A:C", "1:200:A:C", "1:200:A:G", f"2:7:{'A' * 20}:C{'A' * 19}"]
    _, expected, _ = cli("lookup", store, "--tsv", *asked)
    assert places(expected, 1) == "contig:pos 1:100 1:200 2:7"
    rows = [text.split(":") for text in asked]
    records = [f"{c} {pos} 5 {ref} {alt},<NON_REF> . . ." for c, pos, ref, alt in rows]
    vcf = vcf_text(LENGTHS, [], [*records, "2 8 . A . . . ."])
    texts = [
        "variant\r\n#2:8:A:C\r\n" + "\r\n\r\n".join(asked),
        "\n".join(map("\t".join, rows)),
        "".join(f"{c}.0,{pos}.0,{r},{a}\n" for c, pos, r, a in rows),
        ",alt,ref,chrom,pos\n" + "".join(f"0,{a},{r},{c},{pos}.0\n" for c, pos, r, a in rows),
        '"chr" "pos" "ref" "alt"\n'
        + "".join(f'"9" "{c}" {p} "{r}" "{a}"\n' for c, p, r, a in rows),
    ]
    paths = [write_vcf(f"{number}.txt", text) for number, text in enumerate(texts)]
    for path in *paths, write_vcf("a.vcf", vcf, "gzip"), write_bcf("a.bcf", vcf):
        for name in path, "-":
            found = cli("lookup", store, "--tsv", name, piped=path.read_bytes())
            assert found == (0, expected, "genarray: 1:200:A:G has not been seen\n")
    own = cli("variants", store, "-r", "1:100,1:200,2:7")[1].encode()
    assert cli("lookup", store, "--tsv", "-", piped=own) == (0, expected, "")
    status, _, err = cli("lookup", store, "-", piped=b"1:100:A:C\nrs\n")
    assert (status, "standard input:2: expected a variant" in err) == (1, True)
