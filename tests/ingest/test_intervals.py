"""Loading with -L: the rules in docs/intervals.md."""

import json
import random
import re
import shutil
from unittest.mock import Mock

import pytest
from support.examples import output_of
from support.files import write_bcf, write_loader, write_vcf
from support.gvcf_cohort import write_query
from support.joint_cohorts import LENGTHS, deepvariant_cohort, gatk_cohort, reference_bases
from support.joint_runs import BASES, CONFIGS, hets
from support.repeats import write_fasta
from support.small_cohort import (
    CONTIGS,
    bases,
    block,
    gvcf,
    header,
    spoiled,
    twin_of,
    variant,
    write_gvcfs,
)
from support.stores import NOW, contents, latest

import genarray
from genarray.cli.main import main
from genarray.formats.files import InputFile
from genarray.formats.region_files import read_regions
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log
from genarray.workflows.init import init_workspace

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")

FIRST, SECOND = [("chr1", 100, 200), ("chr1", 500, 600)], [("chr1", 150, 400), ("chr2", 5, 9)]


def texts(region):
    return [f"{contig}:{first}-{last}" for contig, first, last in region]


def calls_of(region, samples="AB"):
    return twin_of([*samples]).calls(region)


def command(*words):
    return main([*map(str, words)])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_gvcfs(tmp_path_factory.mktemp("inputs"), "ABC")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    sequences = {name: bases(1, length) for name, length in CONTIGS.items()}
    return write_fasta(tmp_path_factory.mktemp("reference") / "ref.fa", sequences)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory, files, reference):
    store = tmp_path_factory.mktemp("loaded") / "store"
    genarray.add_files(store, files[:2], intervals=texts(FIRST), partitions=2)
    genarray.build_catalog(store, reference)
    return store


@pytest.fixture
def store(loaded, tmp_path):
    return shutil.copytree(loaded, tmp_path / "store")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.bed", b"chr1\t109\t190\nchr1\t509\t590\n"),
        ("a.bed", b"\xef\xbb\xbftrack name=x\r\n1\t109\t190\tgene\r\n\r\n1\t509\t590\tgene"),
        ("a.list", b"chr1:110-190\r\nchr1:510-590\r\n"),
        ("a.intervals", "chr1:110-190\r\nchr1:510-590\r\n".encode("utf-16")),
        ("a.csv", b'sep=;\r\n"chrom";"start";"end"\r\n"chr1";110;190\r\n"chr1";510;590\r\n;;\r\n'),
        (
            "a.interval_list",
            b"@HD\tVN:1.6\r\n@SQ\tSN:chr1\tLN:1000\r\nchr1\t110\t190\t+\tx\r\nchr1\t510\t590\t-\ty\r\n",
        ),
    ],
)
def test_every_form_of_file_gives_one_store(tmp_path, files, name, content):
    (tmp_path / name).write_bytes(content)
    assert command("add", tmp_path / "s", *files[:2], "-L", tmp_path / name, "-ip", 10, "-q") == 0
    assert contents(tmp_path / "s") == calls_of(FIRST)
    assert genarray.open(tmp_path / "s").intervals("B") == texts(FIRST)


def test_repeated_lists_are_a_union_and_padding_stops_at_a_contig_s_ends(tmp_path, files):
    words = "-L", "chr1:3,1:998", "-L", "chr1:10-20", "--interval-padding", 5
    assert command("add", tmp_path / "s", files[0], *words, "-q") == 0
    assert genarray.open(tmp_path / "s").intervals("A") == ["chr1:1-25", "chr1:993-1000"]


@pytest.mark.parametrize("oddity", ["", "# remark", "chr1\t7\t7", "chr1\t3.0\t9", "chr1\t 2\t4"])
def test_a_long_file_reads_as_its_lines_do(tmp_path, oddity):
    lines = [f"chr{n % 3}\t{n}\t{n + 5}\tgene {n}" for n in range(9000)]
    lines.insert(6000, oddity)
    (tmp_path / "a.bed").write_text("\r\n".join(lines))
    rows = (line.split()[:3] for line in lines if line.startswith("chr"))
    expected = [f"{c}:{int(float(a)) + 1}-{b}" for c, a, b in rows if a != b]
    assert sorted(read_regions(str(tmp_path / "a.bed"), lambda n: "chr" in n)) == sorted(expected)
    (tmp_path / "a.bed").write_text("\n".join([*lines, "chr1\t9\t2", *lines]))
    with pytest.raises(genarray.InputError, match=r"a\.bed:9002: expected an end that is not"):
        read_regions(str(tmp_path / "a.bed"), lambda n: "chr" in n)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("chr7:1-5", "the files have no contig 'chr7'"),
        ("chr1:9-2", "ends before it begins"),
        ("missing.bed", "missing.bed"),
        ("", "an empty text names no intervals"),
        ("chr1:5000-6000", "past the end of its contig(.|\n)*select nothing"),
        ("empty.bed", "selects no region(.|\n)*select nothing.* contigs are chr1, chr2"),
        ("other.bed", "the files have no contig chr7, so those(.|\n)*select nothing"),
        ("old.interval_list", "gives 1 the length 900, but it is 1,000 in the files"),
    ],
)
@pytest.mark.parametrize("verb", ["init", "add"])
def test_bad_intervals_are_refused(tmp_path, files, monkeypatch, capsys, verb, given, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.bed").write_text("# nothing\n")
    (tmp_path / "other.bed").write_text("chr7\t1\t5\n")
    (tmp_path / "old.interval_list").write_text("@SQ\tSN:1\tLN:900\n1\t1\t5\t+\t.\n")
    assert command(verb, "s", files[0], "-L", given) != 0
    assert re.search(message, capsys.readouterr().err)
    assert not (tmp_path / "s").exists()


def test_padding_needs_intervals(tmp_path, files):
    with pytest.raises(genarray.ConfigError, match="needs --intervals"):
        genarray.add_files(tmp_path / "s", files, interval_padding=5)


def test_every_reader_tells_of_a_region_outside(loaded, reference, tmp_path):
    store, output = genarray.open(loaded), tmp_path / "out"
    readers = [
        store.calls,
        store.genotypes,
        store.variants,
        store.modified,
        lambda region: store.variants(region, rank=1),
        lambda region: store.stats(region=region),
        lambda region: list(store.iter_genotypes(region)),
        *(
            lambda region, form=form: store.export(form, f"{output}{form}{region}", region)
            for form in ("samples", "parquet", "plink", "postgres")
        ),
    ]
    for read in readers:
        read(None), read("chr1:110-190")
        with pytest.warns(genarray.GenarrayWarning, match="A, B were not loaded for chr1:201-300;"):
            read("chr1:150-300")
    with pytest.warns(genarray.GenarrayWarning, match="B was not loaded for chr2:7;"):
        assert store.genotypes(positions=[("chr2", 7)], samples="B").gt.max() == -1
    with pytest.warns(genarray.GenarrayWarning) as caught:
        store.carriers(f"chr2:7:{bases(7)}:{bases(8)}")
    assert "not loaded for chr2:7" in " ".join(str(each.message) for each in caught)


def test_commands_tell_too(loaded, tmp_path, capsys, reference):
    query = write_query(
        tmp_path,
        workspace=str(loaded),
        array="variants",
        query_column_ranges=[[[189, 219]]],
        reference_genome=str(reference),
    )
    words = "query", "-j", query, "-l", loaded / "loader.json", "--produce-Broad-GVCF"
    assert "END=200" in output_of(tmp_path, *words).splitlines()[-1]
    assert "A, B were not loaded for chr1:201-220" in capsys.readouterr().err
    assert command("status", loaded) == command("info", loaded) == 0
    assert capsys.readouterr().out.count("A, B: loaded only for chr1:100-200, chr1:500-600\n") == 2


def test_samples_of_different_intervals_are_told_of_without_a_region(store, files, capsys):
    genarray.add_files(store, files[2])
    with pytest.warns(genarray.GenarrayWarning, match="A, B were not loaded for chr1:1-99, chr1"):
        rows = genarray.open(store).variants().to_pylist()
    outside = [r for r in rows if r["contig"] == "chr2" or r["pos"] > 600]
    assert outside and {row["no_call"] for row in outside} == {2}
    assert genarray.open(store).intervals("C") is None
    output_of(store.parent, "view", store, "-s", "^A,B")
    assert not capsys.readouterr().err


def test_what_reaches_past_an_edge_gives_no_call_there(tmp_path, reference):
    """At 95 and 205, A has a record that is not loaded, under one that is."""
    lines = [
        variant("chr1", 90, "0/0", length=15),
        variant("chr1", 95, "1/1"),
        block("chr1", 105, 230),
        variant("chr1", 205, "1/1"),
    ]
    a = write_vcf(tmp_path / "A.vcf", header("A") + "".join(lines))
    b = write_vcf(
        tmp_path / "B.vcf", header("B") + "".join(variant("chr1", n) for n in (95, 150, 205))
    )
    genarray.add_files(tmp_path / "s", a, intervals="chr1:100-200")
    genarray.add_files(tmp_path / "s", b)
    genarray.build_catalog(tmp_path / "s", reference)
    store = genarray.open(tmp_path / "s")
    with pytest.warns(genarray.GenarrayWarning):
        matrix, rows = store.genotypes(), store.variants().to_pylist()
        text = output_of(
            tmp_path, "view", tmp_path / "s", "-H", "--gvcf", "-f", reference, "-s", "A"
        )
        stats = store.stats().to_pylist()
    assert dict(zip(matrix.pos.tolist(), matrix.gt[:, 0].tolist(), strict=True)) == {
        90: [0, 0],
        95: [-1, -1],
        150: [0, 0],
        205: [-1, -1],
    }
    assert [(r["pos"], r["hom_ref"]) for r in rows if r["het"]] == [(95, 0), (150, 1), (205, 0)]
    places = [line.split("\t") for line in text.splitlines()]
    assert [each[1] for each in places] == ["90", "100", "105"] and "END=200" in places[-1][7]
    assert stats[0]["bases_gq20"] == 101


@pytest.mark.parametrize("method", CONFIGS)
def test_joint_genotyping_inside_is_that_of_the_whole_files(tmp_path, method):
    paths = (gatk_cohort if method == "gatk" else deepvariant_cohort)(tmp_path, 3)
    contig, length = next(iter(LENGTHS.items()))
    first, last = length // 4, length // 4 * 3
    genarray.add_files(tmp_path / "whole", paths)
    for part in f"{contig}:{first}-{length // 2}", f"{contig}:{length // 2 - 5}-{last}":
        genarray.add_files(tmp_path / "part", paths, intervals=part, interval_padding=25)
    reference = write_fasta(tmp_path / "ref.fa", reference_bases(3))
    config = (
        ["--config", CONFIGS[method]]
        if CONFIGS[method]
        else ["--include-non-variant-sites", "-f", reference]
    )
    words = "-q", "-L", f"{contig}:{first}-{last}", *config
    whole, part = (output_of(tmp_path, "genotype", tmp_path / n, *words) for n in ("whole", "part"))
    assert whole == part and whole.count(f"\n{contig}\t") > 3
    assert output_of(tmp_path, "genotype", tmp_path / "part", "-q", *config)


@pytest.mark.parametrize("method", CONFIGS)
def test_joint_genotyping_calls_no_one_else_at_a_deletion_that_reaches_in(tmp_path, method, capsys):
    paths = [hets(tmp_path, "A", [(49, 4, "A"), (70, 1, "T")]), hets(tmp_path, "B", [])]
    genarray.add_files(tmp_path / "s", paths, intervals="chr1:51-100")
    config = ["--config", CONFIGS[method]] if CONFIGS[method] else []
    text = output_of(tmp_path, "genotype", tmp_path / "s", "-q", *config)
    rows = [line.split("\t") for line in text.splitlines() if line[0] != "#"]
    assert [(r[1], r[9][:3], r[10][:3]) for r in rows] == [
        ("49", "0/1", "./."),
        ("70", "0/1", "0/0"),
    ]
    assert "some sites reach outside the intervals" in capsys.readouterr().err
    output_of(tmp_path, "genotype", tmp_path / "s", "-q", "-L", "chr1:90-110", *config)
    assert "A, B were not loaded for chr1:101-110" in capsys.readouterr().err


def test_all_sites_are_those_that_were_loaded(tmp_path, capsys):
    genarray.add_files(tmp_path / "s", hets(tmp_path, "A", [(53, 1, "T")]), intervals="chr1:51-55")
    words = "-q", "-all-sites", "-f", write_fasta(tmp_path / "ref.fa", {"chr1": BASES})
    lines = output_of(tmp_path, "genotype", tmp_path / "s", *words).splitlines()
    assert [int(line.split("\t")[1]) for line in lines if line[0] != "#"] == [*range(51, 56)]
    assert not capsys.readouterr().err


def test_the_intervals_outlast_upkeep(store, files):
    before = latest(store)
    genarray.rename_sample(store, "A", "Z")
    report = genarray.add_files(store, files[:2], intervals=texts(SECOND), partitions=1)
    assert report.records == len(calls_of(FIRST + SECOND)) - len(calls_of(FIRST))
    assert genarray.open(store, snapshot=before).intervals("A") == texts(FIRST)
    tallies = genarray.open(store).tallies().to_pylist()
    variants = [call for call in calls_of(FIRST + SECOND) if call["alt"] != ["<NON_REF>"]]
    assert sum(t["count"] for t in tallies if t["outcome"] == "variant records") == len(variants)
    genarray.add_files(store, files[:2], intervals="chr2:900-910", partitions=1)
    genarray.rename_sample(store, "Z", "A")
    assert genarray.compact(store).old_segments
    genarray.vacuum(store, keep=NOW)
    union = [("chr1", 100, 400), ("chr1", 500, 600), ("chr2", 5, 9), ("chr2", 900, 910)]
    assert genarray.open(store).intervals("A") == texts(union)
    assert contents(store) == calls_of(union)

    after = latest(store)
    for again in texts(FIRST), "chr1:390-400":
        assert not genarray.add_files(store, files[:2], intervals=again).loaded
    assert not genarray.load_files(store / "loader.json").loaded
    assert latest(store) == after
    genarray.add_files(store, files[:2])
    assert (genarray.open(store).intervals("A"), contents(store)) == (None, calls_of(None))
    assert not any(each.intervals or each.state != "done" for each in genarray.status(store))


def test_ranks_load_what_init_wrote(tmp_path, files):
    store, bed = tmp_path / "s", tmp_path / "a.bed"
    bed.write_text("chr1\t99\t200\nchr1\t499\t600\n")
    loader = init_workspace(store, files, intervals=bed, partitions=3).origin
    bed.unlink()
    with pytest.raises(genarray.ConfigError, match="has yet to load B, C, for other intervals"):
        init_workspace(store, files[:1], append=True)
    for rank in 2, 0, 1:
        genarray.load_files(loader, rank=rank)
    # B's row lies between these, and its file is still listed.
    init_workspace(store, files[::2], intervals=texts(SECOND), append=True)
    assert {name for each in genarray.status(store) for name in each.samples_left} == {"A", "C"}
    for rank in 1, 2, 0, 1:
        genarray.load_files(loader, rank=rank)
    regions = {"A": FIRST + SECOND, "B": FIRST, "C": FIRST + SECOND}
    assert contents(store) == twin_of([*"ABC"]).load_only(regions).calls()
    assert len(Log(store).state.loads) == 2


def test_a_split_loader_keeps_its_intervals(tmp_path, files, monkeypatch):
    for number, region in enumerate([FIRST, SECOND]):
        given = {"intervals": texts(region), "workspace": tmp_path / "s"}
        loader = write_loader(tmp_path, files[:2], CONTIGS, [0, 300], **given)
        for rank, folder in enumerate(genarray.split_files(loader, tmp_path / f"parts{number}")):
            monkeypatch.chdir(folder)
            genarray.load_files("loader.json", rank=rank)
    assert contents(tmp_path / "s") == calls_of(FIRST + SECOND)
    assert genarray.open(tmp_path / "s").intervals("A")[0] == "chr1:100-400"


def test_an_importer_keeps_to_its_loader_s_intervals(tmp_path, files):
    loader = write_loader(tmp_path, [], CONTIGS, intervals=["chr1:110-190"], interval_padding=10)
    with pytest.warns(genarray.GenarrayWarning, match="records outside them are left out"):
        importer = genarray.Importer(loader)
        head, _, body = gvcf("A").partition("\tA\n")
        importer.add_sorted_iterator("A", f"{head}\tA\n", body.splitlines())
        importer.import_batch()
    assert contents(tmp_path / "workspace") == calls_of(FIRST[:1], "A")


def test_an_unfinished_load_holds_up_its_contigs_and_resumes(tmp_path, files, monkeypatch):
    store = tmp_path / "s"
    genarray.add_files(store, files[:2], intervals=texts(FIRST))
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("genarray.ingest.staging.write_segment", Mock(side_effect=OSError))
        genarray.add_files(store, files[:2], intervals="chr1:150-400")
    assert genarray.open(store).intervals("A") == texts(FIRST)
    with pytest.raises(genarray.ConflictError, match="A for other intervals is unfinished"):
        genarray.add_files(store, files[:2], intervals="chr1:900")
    genarray.add_files(store, files[:2], intervals="chr2:5-9")
    [report] = genarray.resume_adds(store)
    assert report.loaded and contents(store) == calls_of(FIRST + SECOND)
    assert not genarray.resume_adds(store)


def test_an_abandoned_load_leaves_no_intervals(store, tmp_path):
    path = write_vcf(tmp_path / "D.vcf", spoiled(gvcf("D")))
    genarray.add_files(store, path, intervals="chr1")
    with pytest.raises(genarray.InputError):
        genarray.add_files(store, path, intervals="chr1,chr2")
    assert genarray.open(store).intervals("D") == ["chr1"]


def test_another_file_goes_on_only_if_its_records_agree(store, tmp_path):
    same = write_bcf(tmp_path / "A.bcf", gvcf("A"))
    other = write_vcf(tmp_path / "other.vcf", gvcf("A").replace(":60\n", ":59\n"))
    for region in "chr1:201-400", "chr1:150-400", None:
        with (
            pytest.warns(genarray.GenarrayWarning, match="the files of A have different records"),
            pytest.raises(genarray.ConflictError, match=r"the sample A is in .* same range"),
        ):
            genarray.add_files(store, other, intervals=region)
    init_workspace(store, [same], intervals=texts(SECOND), append=True)
    genarray.load_files(store / "loader.json")
    regions = {"A": FIRST + SECOND, "B": FIRST}
    assert contents(store) == twin_of([*"AB"]).load_only(regions).calls()


def test_stores_of_adjacent_intervals_make_one(files, tmp_path):
    genarray.add_files(tmp_path / "other", files[:2], intervals="chr1:201-499")
    genarray.add_files(tmp_path / "one", files[:2], intervals=texts(FIRST))
    genarray.add_files(tmp_path / "s", [tmp_path / "one", tmp_path / "other"])
    assert contents(tmp_path / "s") == calls_of([("chr1", 100, 600)])
    assert [(each.state, each.intervals) for each in genarray.status(tmp_path / "s")] == [
        ("done", ["A, B: loaded only for chr1:100-600"])
    ]


def test_files_by_contig_and_by_kind_stand_side_by_side(tmp_path):
    snvs, indels = ([variant("chr1", n + k, length=k) for n in range(90, 700, 20)] for k in (1, 9))
    parts = [header("A") + "".join(snvs), header("A") + "".join(indels), gvcf("A", ["chr2"])]
    paths = [write_vcf(tmp_path / f"{n}.vcf", text) for n, text in enumerate(parts)]
    for path in paths:
        genarray.add_files(tmp_path / "s", path, intervals=texts(FIRST))
    genarray.add_files(tmp_path / "s", paths, intervals=texts(SECOND))
    assert contents(tmp_path / "s") == twin_of(["A"], parts).calls(FIRST + SECOND)


def test_a_joint_file_s_samples_may_have_had_different_intervals(tmp_path):
    lines = (variant("chr1", n, length=9).replace("\n", "\t1/1\n") for n in range(5, 900, 7))
    text = header("A\tB") + "".join(lines)
    loader = write_loader(
        tmp_path, [write_vcf(tmp_path / "j.vcf", text)], CONTIGS, intervals=texts(FIRST)
    )
    genarray.load_files(loader, ub_row_idx=0)
    genarray.add_files(tmp_path / "workspace", tmp_path / "j.vcf", intervals=texts(SECOND))
    regions = {"A": FIRST + SECOND, "B": SECOND}
    assert contents(tmp_path / "workspace") == twin_of([*"AB"], [text]).load_only(regions).calls()


def test_a_length_that_len_gives_counts(tmp_path):
    top = header("A").replace("VCFv4.2", "VCFv4.5").replace("VCFv4.3", "VCFv4.5")
    top = top.replace("#CHROM", '##FORMAT=<ID=LEN,Number=1,Type=Integer,Description="">\n#CHROM')
    lines = (f"chr1\t{n}\t.\tA\t<*>\t.\t.\t.\tGT:LEN\t0/0:50\n" for n in range(1, 900, 50))
    path = write_vcf(tmp_path / "A.vcf", top + "".join(lines), "tbi")
    for region in "chr1:120-130", "chr1:140-160":
        genarray.add_files(tmp_path / "s", path, intervals=region)
    assert [(each["pos"], each["end"]) for each in contents(tmp_path / "s")] == [
        (101, 150),
        (151, 200),
    ]


def test_a_replacement_loses_intervals_only_on_request(store, files):
    with pytest.raises(genarray.ConflictError, match="hide what the store has of A outside"):
        genarray.add_files(store, files[0], intervals=texts(SECOND), replace=True)
    genarray.add_files(store, files[0], intervals=texts(SECOND), replace=True, drop_others=True)
    assert contents(store) == twin_of([*"AB"]).load_only({"A": SECOND, "B": FIRST}).calls()
    assert genarray.open(store).intervals("A") == texts(SECOND)


def test_a_copy_is_known_by_the_intervals_that_the_store_has(tmp_path):
    path = write_vcf(tmp_path / "A.vcf", gvcf("A"))
    genarray.add_files(tmp_path / "s", path, intervals="chr1:400-900")
    genarray.rename_sample(tmp_path / "s", "A", "Z")
    path.unlink()
    genarray.add_files(tmp_path / "s", write_vcf(tmp_path / "A.vcf", gvcf("A"), "gzip"))
    assert genarray.open(tmp_path / "s").samples == ["Z"]
    assert len(contents(tmp_path / "s")) == len(calls_of(None, "A"))


LONG = {"chr2": 3_000_000, "chr1": 3_000_000}


@pytest.fixture(scope="module")
def long_text():
    """Its contigs are not in its header's order, and some long records follow a SNP at their POS.

    The IDs add bulk, since an index has no bin for less than 64 KiB.
    """
    rng, lines = random.Random(0), []
    for contig in reversed(LONG):
        for pos in range(1, 2_900_000, 1000):
            if rng.random() < 0.02:
                end = f"END={pos + rng.choice([20_000, 70_000])}"
                lines += [variant(contig, pos), variant(contig, pos).replace("MQ=59.5", end)]
            lines.append(block(contig, pos + 1, pos + rng.choice([50, 499])))
            lines.append(variant(contig, pos + 500).replace(".", rng.randbytes(600).hex(), 1))
    return header("A", LONG) + "".join(lines)


@pytest.mark.parametrize("form", ["tbi", "csi", "bcf"])
def test_the_index_skips_gaps_and_changes_nothing(tmp_path, long_text, monkeypatch, form):
    name, rng = tmp_path / "A.vcf", random.Random(form)
    if form == "bcf":
        path = write_bcf(name.with_suffix(".bcf"), long_text, block_size=20_000)
    else:
        path = write_vcf(name, long_text, form, block_size=20_000)
    twin = twin_of(["A"], [long_text], LONG)
    longs = rng.sample([call for call in twin.records if call.end - call.pos > 1000], 3)
    first = [(call.contig, call.end - 5, call.end + 300) for call in longs]
    second = [(call.contig, call.pos, call.pos) for call in longs] + [
        ("chr2", 2_950_000, 3_000_000)
    ]
    inflated, blocks = [], InputFile.bgzf_blocks
    monkeypatch.setattr(
        InputFile,
        "bgzf_blocks",
        lambda *given: (inflated.append(len(each.text)) or each for each in blocks(*given)),
    )
    for region in first, second:
        inflated.clear()
        sizes = {"partitions": 2, "_tuning": Tuning(gap_bytes=2000, chunk_bytes=50_000)}
        genarray.add_files(tmp_path / "s", path, intervals=texts(region), **sizes)
        assert 0 < sum(inflated) < len(long_text) / 2
    assert contents(tmp_path / "s") == twin.calls(first + second)


def test_partitions_are_balanced_over_the_intervals(tmp_path, long_text):
    path = write_vcf(tmp_path / "A.vcf", long_text, "tbi", block_size=20_000)
    genarray.add_files(tmp_path / "s", path, intervals="chr2:1-9", partitions=3)
    genarray.add_files(tmp_path / "s", path, intervals="chr1:1-400000,chr1:2000000-2800000")
    counts = [part.records for part in Log(tmp_path / "s").state.parts[3:]]
    assert len(counts) == 3 and min(counts) > 0.7 * max(counts)


def test_many_intervals_are_stored_once_and_take_no_file(tmp_path):
    rng, store = random.Random(0), tmp_path / "s"
    starts = [14 * n + rng.randrange(9) for n in range(200_000)]
    (tmp_path / "a.bed").write_text("".join(f"chr1\t{n}\t{n + 1 + n % 4}\n" for n in starts))
    for name in "AB":
        path = write_vcf(
            tmp_path / f"{name}.vcf", header(name, LONG) + variant("chr1", starts[9] + 1)
        )
        init_workspace(store, [path], intervals=tmp_path / "a.bed", append=name == "B")
        genarray.load_files(store / "loader.json")
    assert "packed_intervals" in json.loads((store / "loader.json").read_text())
    sizes = sorted(path.stat().st_size for path in (store / "log").rglob("*.json"))
    assert sizes[-2] < 10_000 and sizes[-1] < 600_000
    assert len(genarray.open(store).intervals("B")) == 200_000

    for name in "AB":
        init_workspace(whole := tmp_path / "whole", [tmp_path / f"{name}.vcf"], append=name == "B")
        genarray.load_files(whole / "loader.json")
    assert len([*store.rglob("*")]) == len([*whole.rglob("*")])
