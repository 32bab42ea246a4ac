"""The genotype command in one process: its flags, its outputs and what it refuses."""

import re
import stat
from collections import Counter
from dataclasses import replace

import pysam
import pytest
from support.files import write_bcf, write_vcf
from support.joint_cohorts import LENGTHS, gatk_cohort
from support.joint_runs import (
    BASES,
    FINE,
    dying,
    genotyped,
    hets,
    loaded,
    names_in,
    rows_of,
    run,
    text_of,
)

import genarray
from genarray.cli.main import main
from genarray.genotyping.gatk.method import Gatk
from genarray.genotyping.kept import root_beside

CHR1 = {"chr1": len(BASES)}
# C>T and G>A are transitions, A>C is not, and there is a deletion and an insertion.
VARIANTS = {
    "A": [(10, 1, "T"), (49, 3, "A"), (121, 1, "C"), (170, 1, "CGG")],
    "B": [(49, 1, "G"), (83, 1, "A")],
}
SITES = [10, 49, 83, 121, 170]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    return [hets(folder, name, variants) for name, variants in VARIANTS.items()]


@pytest.fixture(scope="module")
def store(tmp_path_factory, files):
    return loaded(tmp_path_factory.mktemp("store"), files, CHR1, [0, 40, 80, 160])


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dense")
    return loaded(folder, gatk_cohort(folder, 3), LENGTHS, [0, 100, 300])


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main(["genotype", *map(str, arguments)])
        return status, *capfd.readouterr()

    return call


def positions(text):
    return [int(row[1]) for row in rows_of(text)]


def test_the_summary_counts_what_was_written(store, command, tmp_path):
    status, text, said = command(
        store, "-stand-call-conf", 500, "--force-output-intervals", "chr1:10", "-f", fasta(tmp_path)
    )
    assert (status, [row[6] for row in rows_of(text)]) == (0, ["LowQual"])
    assert said == "genarray: genotyped 1 site: 0 SNPs, 0 indels, 1 filtered\n"
    assert command(store)[2].endswith(" 5 sites: 4 SNPs, 2 indels, Ti/Tv 3.00, 0 filtered\n")
    report = genarray.open(store).joint_genotype(tmp_path / "out.vcf")
    assert (report.sites, report.snps, report.indels, report.filtered) == (5, 4, 2, 0)
    assert (report.transitions, report.transversions, report.ti_tv) == (3, 1, 3)
    assert command(store, "--quiet") == (0, text_of(tmp_path / "out.vcf"), "")


def fasta(folder):
    (folder / "ref.fa").write_text(f">chr1\n{BASES}\n")
    return folder / "ref.fa"


@pytest.mark.filterwarnings("ignore:.* left out because")
def test_the_summary_agrees_with_bcftools(dense, tmp_path, program):
    report = genarray.open(dense, _tuning=FINE).joint_genotype(tmp_path / "out.vcf")
    stats = run(program("bcftools"), "stats", tmp_path / "out.vcf").stdout
    counts = dict(re.findall(r"^SN\t0\tnumber of (\w+):\t(\d+)", stats, re.M))
    assert (report.sites, report.snps) == (int(counts["records"]), int(counts["SNPs"]))
    assert report.sites > 30


def test_lost_sites_are_summed_in_one_warning(store, tmp_path, monkeypatch):
    records = Gatk.records

    def losing(self, request, sink):
        return records(self, request, lambda r: sink(replace(r, lost=Counter(so=len(r)))))

    monkeypatch.setattr(Gatk, "records", losing)
    with pytest.warns(genarray.GenarrayWarning) as caught:
        report = genarray.open(store).joint_genotype(tmp_path / "out.vcf")
    assert [str(each.message) for each in caught] == ["5 sites were left out because so"]
    assert report.lost == {"so": 5}


def test_the_header_states_the_method_and_no_path(store, command, tmp_path):
    (tmp_path / "secret.bed").write_text("chr1\t9\t10\n")
    given = "--force-output-intervals", "secret.bed", "-f", fasta(tmp_path), "-L", "secret.bed"
    _, text, _ = command(store, *given, "--max-alternate-alleles", 2, "-G", "StandardAnnotation")
    [line] = re.findall("^##jointGenotyping=GenotypeGVCFs (.*)", text, re.M)
    assert "--max-alternate-alleles 2 " in line
    assert line.endswith("--force-output-intervals --annotation-group StandardAnnotation")
    assert text.startswith("##fileformat=VCFv4.2\n")
    assert not re.search("secret|ref.fa", text)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-r chr1:50-83", [49, 83]),
        ("-r chr1:50-83 --regions-overlap pos", [83]),
        ("-L chr1:50-83 --only-output-calls-starting-in-intervals", [83]),
        ("-L chr1:170,1:1-10 -L some.bed", [10, 121, 170]),
        ("-R some.bed", [121]),
        ("-L chr1:85 --interval-padding 1", []),
        ("-L chr1:85 --interval-padding 2", [83]),
        ("-r chr1:5 -ip 1000", SITES),
        ("-s ^A", [49, 83]),
        ("--allow-old-rms-mapping-quality-annotation-data", SITES),
    ],
)
def test_regions_and_samples(store, command, tmp_path, flags, expected):
    (tmp_path / "some.bed").write_text("chr1\t120\t121\n")
    assert command(store, *flags.split(), "-o", "out.vcf")[0] == 0
    assert positions(text_of("out.vcf")) == expected
    assert positions(command(store, *flags.split())[1]) == expected


@pytest.mark.parametrize(("name", "kind"), [("a.vcf.gz", None), ("a.bcf", None), ("a.bcf", "u")])
def test_pieces_join_into_a_file_that_htslib_reads(dense, tmp_path, name, kind):
    text = genotyped(dense, tmp_path / "a.vcf")
    options = {"output_type": kind, "write_index": kind is None, "_tuning": FINE}
    found = genotyped(dense, tmp_path / name, **options)
    if name == "a.bcf":
        text = text_of(write_bcf(tmp_path / "expected.bcf", text))
    assert found == text
    with pysam.VariantFile(tmp_path / name) as file:
        assert file.compression == ("NONE" if kind else "BGZF")
        fetched = [record.pos for record in (file if kind else file.fetch("chr2"))]
    assert fetched == [int(row[1]) for row in rows_of(text) if kind or row[0] == "chr2"]


def test_bcf_on_standard_output(store, tmp_path, program):
    done = run("sh", "-c", f"genarray genotype {store} -Ob | {program('bcftools')} view")
    assert positions(done.stdout) == SITES


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o absent/out.vcf", "the folder .*absent does not exist"),
        ("-o .", "is a folder"),
        ("-o out.vcf -W", "an index needs"),
        ("-Oz -W", "an index needs"),
        ("-o out.vcf -f absent.fa", "the reference absent.fa does not exist"),
        ("-o out.vcf -D absent.vcf.gz", "absent.vcf.gz: No such file"),
        ("-o out.vcf -L absent.bed", "absent.bed: No such file"),
        ("-o out.vcf -L chr9", "no contig 'chr9'"),
        ("-o out.vcf -L chr1 -r chr1", "not both"),
        ("-o out.vcf -ip 5", "needs intervals"),
        ("-o out.vcf -s ^A,B", "no sample is chosen"),
        ("-o out.vcf --min-GQ 5", "needs --config"),
        ("-o out.vcf --rank 4", "there is no rank 4"),
        ("--into new --rank 0", "only a shard"),
        ("-o known.vcf.gz -D known.vcf.gz", "is an input too"),
    ],
)
def test_refusals_come_before_the_work(store, command, tmp_path, monkeypatch, flags, message):
    monkeypatch.delattr(Gatk, "records")
    status, text, said = command(store, *flags.split())
    assert (status, text, names_in(tmp_path)) == (1, "", [])
    assert re.search(f"error: .*{message}", said)


@pytest.mark.parametrize("flags", ["", "-s A", "-s ^A", "--rank 1"])
def test_an_incomplete_load_is_refused(files, command, tmp_path, flags):
    loader = loaded(tmp_path / "store", files, CHR1, [0, 100], ranks=[0])
    status, text, said = command(loader, *flags.split())
    assert (status, text) == (1, "")
    assert "rank 1 must still be loaded" in said


def test_a_snapshot_from_during_a_load_is_refused(files, command, tmp_path):
    loader = loaded(tmp_path / "store", files, CHR1, [0, 100])
    status, text, said = command(loader, "--snapshot", "1")
    assert (status, text, "choose a snapshot from after that load" in said) == (1, "", True)


def test_a_sample_that_is_still_loading_is_not_left_out(files, tmp_path):
    loader = loaded(tmp_path, files[:1], CHR1, [0, 100])
    loaded(tmp_path, files, CHR1, [0, 100], ranks=[0], lb_callset_row_idx=1)
    with pytest.raises(genarray.IncompleteError, match="for B in this range"):
        genotyped(loader, tmp_path / "out.vcf")
    assert positions(genotyped(loader, tmp_path / "out.vcf", samples="A")) == [10, 49, 121, 170]


def test_a_store_without_samples_is_refused(files, command):
    genarray.add_files("store", files)
    genarray.remove_samples("store", [*VARIANTS])
    status, _, said = command("store")
    assert (status, "store has no samples" in said) == (1, True)


def test_a_late_refusal_leaves_the_earlier_output_and_no_pieces(tmp_path):
    path = hets(tmp_path, "A", VARIANTS["A"])
    text = re.sub(r"(\t170\t.*),900", r"\1", text_of(path))
    loader = loaded(tmp_path / "store", [write_vcf(path, text, "tbi")], CHR1, [0, 40, 160])
    (tmp_path / "out").mkdir()
    (tmp_path / "out/joint.bcf").write_text("earlier")
    with pytest.raises(genarray.QueryError, match="chr1:170"):
        genotyped(loader, tmp_path / "out/joint.bcf")
    assert names_in(tmp_path / "out") == ["joint.bcf"]
    assert (tmp_path / "out/joint.bcf").read_text() == "earlier"


@pytest.mark.parametrize("name", ["out.vcf.gz", "out.bcf"])
def test_the_same_command_keeps_what_a_killed_one_finished(store, command, tmp_path, name):
    _, _, summary = command(store, "-o", name)
    expected = text_of(name)
    (tmp_path / name).unlink()
    assert run(*dying("genotype", store, "-o", name)).returncode == -9
    [folder] = tmp_path.iterdir()
    assert {stat.S_IMODE(each.stat().st_mode) & 0o77 for each in [folder, *folder.rglob("*")]} == {
        0
    }
    assert command(store, "-o", name, "-s", "C")[0] == 1  # a slip must not cost the work
    # It dies at its third piece too, so it can finish only if two are kept.
    done = run(*dying("genotype", store, "-o", name))
    assert done.stderr == (
        f"genarray: resuming: keeping 2 of 4 pieces, which an earlier run finished\n{summary}"
    )
    assert (text_of(name), names_in(tmp_path)) == (expected, [name])


def test_pieces_are_not_written_through_a_planted_link(store, command, tmp_path):
    (tmp_path / "public").mkdir()
    root_beside(tmp_path / "out.vcf").symlink_to("public")
    status, _, said = command(store, "-o", "out.vcf")
    assert (status, "not your own folder" in said, names_in(tmp_path / "public")) == (1, True, [])


def test_a_piece_that_was_cut_short_is_made_again(store, command, tmp_path):
    run(*dying("genotype", store, "-o", "out.vcf"))
    [piece] = tmp_path.glob("*/*/0-40")
    piece.write_bytes(piece.read_bytes()[5:])
    assert "keeping 1 of 4" in command(store, "-o", "out.vcf")[2]
    assert text_of("out.vcf") == command(store)[1]


def test_no_other_command_takes_those_pieces(files, command, tmp_path):
    loader, known = loaded(tmp_path / "store", files, CHR1, [0, 40, 80, 160]), dbsnp(tmp_path)
    usual = loader, "-o", "out.vcf", "-f", fasta(tmp_path), "-D", known
    run(*dying("genotype", *usual))
    [folder] = tmp_path.glob(".out.vcf.*")
    pieces = {path: path.read_bytes() for path in folder.glob("*/[0-9]*")}

    def resumes(*flags):
        for path, content in pieces.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        status, _, said = command(*usual, *flags)
        assert (status, folder.exists()) == (0, False)
        return "resuming" in said

    others = "-s B,A", "-L chr1:20-200", "--regions-overlap pos", "--hard-filters", "-Oz"
    assert [flags for flags in others if resumes(*flags.split())] == []
    assert resumes()
    for change in lambda: dbsnp(tmp_path), lambda: fasta(tmp_path):
        run(*dying("genotype", *usual))
        change()
        assert "resuming" not in command(*usual)[2]
    run(*dying("genotype", *usual))
    genarray.add_files(
        tmp_path / "store/workspace", hets(tmp_path, "B", [(11, 1, "T")]), replace=True
    )
    assert "resuming" not in command(*usual)[2]
    assert 11 in positions(text_of("out.vcf"))


def dbsnp(folder, form="vcf", contig="1", length=200):
    records = [
        "10 rsFiltered C T . bad",
        "10 rsOtherAlt C A . .",
        "48 rsElsewhere AACG AA . .",
        "49 rsDeletion ACGT AT,C . PASS",
        "49 rsSnp A G . .",
        "83 rsPadded GTT ATT . .",
        "121 . A C . .",
        "170 rsShorter C CG . .",
    ]
    lines = [
        "##fileformat=VCFv4.2",
        '##FILTER=<ID=bad,Description="Bad">',
        f"##contig=<ID={contig},length={length}>",
        "#CHROM POS ID REF ALT QUAL FILTER INFO",
        *(f"{contig} {each} ." for each in records),
    ]
    text = "".join(f"{line}\n" for line in lines).replace(" ", "\t")
    if form == "bcf":
        return write_bcf(folder / "known.bcf", text)
    return write_vcf(folder / "known.vcf", text, "tbi" if form == "vcf" else form)


@pytest.mark.parametrize("form", ["vcf", "csi", "bcf"])
def test_dbsnp_names_the_same_alleles(store, tmp_path, form):
    rows = rows_of(genotyped(store, tmp_path / "out.bcf", dbsnp=dbsnp(tmp_path, form)))
    assert [row[2] for row in rows] == [".", "rsDeletion;rsSnp", "rsPadded", ".", "."]
    assert [int(row[1]) for row in rows if "DB" in row[7].split(";")] == [49, 83, 121]


def test_dbsnp_adds_to_the_ids_of_glnexus(store, tmp_path):
    options = {"config": "DeepVariant", "dbsnp": dbsnp(tmp_path)}
    [row] = rows_of(genotyped(store, tmp_path / "out.bcf", "chr1:83", **options))
    assert (row[2], "DB" in row[7].split(";")) == ("chr1_83_G_A;rsPadded", True)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"form": "bgzf"}, "with its index"),
        ({"contig": "NC_000001.11"}, "none of the store's contigs"),
        ({"length": 201}, "another assembly"),
    ],
)
def test_an_unsuitable_dbsnp_is_refused(store, tmp_path, fault, message):
    with pytest.raises(genarray.InputError, match=message):
        genotyped(store, tmp_path / "out.vcf", dbsnp=dbsnp(tmp_path, **fault))


@pytest.mark.parametrize("output", [None, "out.bcf", "-"])
def test_into_makes_a_joint_store(store, command, tmp_path, output):
    expected = command(store)[1]
    status, text, _ = command(store, "--into", "joint", *(["-o", output] if output else []))
    assert (status, text) == (0, expected if output == "-" else "")
    assert {*names_in(tmp_path)} == {"joint", output} - {None, "-"}
    found = genarray.open("joint").genotypes()
    assert found.pos.tolist() == SITES
    calls = [[call.split(":")[0] for call in row[9:]] for row in rows_of(expected)]
    assert [["/".join(map(str, gt)) for gt in site] for site in found.gt.tolist()] == calls
    assert genarray.verify("joint").problems == []


def test_into_refuses_the_source_and_a_store_with_these_samples(store, command, monkeypatch):
    assert command(store, "-s", "A", "--into", "joint")[0] == 0
    assert command(store, "-s", "B", "--into", "joint")[0] == 0
    monkeypatch.delattr(Gatk, "records")
    assert "joint already has A, B" in command(store, "--into", "joint")[2]
    assert "has the gVCFs" in command(store, "--into", store.parent / "workspace")[2]


@pytest.mark.parametrize("flags", [[], ["-o", "out.vcf.gz"]])
def test_into_finishes_after_a_kill_during_the_load(dense, command, tmp_path, flags):
    script = (
        "import os, genarray.ingest.run as run; from genarray.cli.main import main\n"
        "run.run_loaders = lambda *_: os.kill(os.getpid(), 9); main()"
    )
    assert (
        run("python", "-c", script, "genotype", dense, "--into", "joint", *flags).returncode == -9
    )
    status, _, said = command(dense, "--into", "joint", *flags)
    assert (status, "keeping 3 of 3" in said) == (0, True)
    assert {each.state for each in genarray.status("joint")} == {"done"}
    assert len(genarray.open("joint").genotypes()) == len(rows_of(command(dense)[1]))
