"""The simulator's output and the report's arithmetic. Nothing here asserts on time."""

import gzip
import sys
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import pysam
import pytest

from benchmarks import chart, checks, loaders, simulate, tools, turns
from benchmarks.jobs import JOBS, appends, export, extremes, genotypes, panels, recipes
from benchmarks.report import MEGABYTE, Absent, Row, markdown
from benchmarks.workloads import SHAPES, WORKLOADS, Workload, prepare

SMALL_SIZES = {
    "G": 3000,
    "J": 50,
    "DeepVariant": 100_000,
    "DRAGEN": 100_000,
    "Exome": 120,
    "VEP": 200,
    "G-long": 3000,
    "G-wide": 3000,
    "Small": 1000,
    "Appended": 3000,
    "Tiny": 1000,
    "G-few": 500,
    "Many": 600,
    "Many-wide": 600,
    "Scaffolds": 5,
    "Repeat": 1000,
    "Repeat-few": 1000,
    "Plain": 1000,
    "Panel": 30,
    "Panel-few": 30,
    "Imputed": 30,
}


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Every workload is small, and no peer is chosen."""
    for name, size in SMALL_SIZES.items():
        monkeypatch.setitem(WORKLOADS, name, replace(WORKLOADS[name], samples=4, size=size))
    (tmp_path / "scratch").mkdir()
    return tools.Bench(tmp_path, 1, tmp_path / "scratch", peers=[])


def records_of(path):
    with pysam.VariantFile(str(path)) as vcf:
        return list(vcf.fetch())


def test_gvcfs_cover_every_base_once(tmp_path):
    paths = simulate.write_gvcf_cohort(tmp_path, samples=3, length=9000)
    reference = pysam.FastaFile(str(tmp_path / "ref.fa")).fetch("chr20")
    assert (tmp_path / "files.txt").read_text().splitlines() == [str(path) for path in paths]
    for name, path in zip(["S00000", "S00001", "S00002"], paths, strict=True):
        with pysam.VariantFile(str(path)) as vcf:
            assert list(vcf.header.samples) == [name]
            records = list(vcf.fetch("chr20"))
        assert [0, *(r.stop for r in records)] == [*(r.start for r in records), 9000]
        assert all(reference.startswith(r.ref, r.start) for r in records)
        assert {r.samples[name]["GT"] for r in records} == {(0, 0), (0, 1), (1, 1)}


def test_joint_vcf_counts_its_own_alleles(tmp_path):
    [path] = simulate.write_joint_cohort(tmp_path, samples=40, sites=100)
    with pysam.VariantFile(str(path)) as vcf:
        records = list(vcf.fetch("chr20"))
    assert len(records) == 100
    for record in records:
        alleles = [allele for call in record.samples.values() for allele in call["GT"]]
        assert len(alleles) == 80
        assert record.info["AC"] == (alleles.count(1),)
        assert record.info["AN"] == 80 - alleles.count(None)


@pytest.mark.parametrize("name", ["DeepVariant", "DRAGEN", "Exome", "VEP"])
def test_fields_are_declared_and_have_their_number_of_values(bench, name):
    for record in records_of(bench.cohort(name).files[-1]):
        for kind, values in [
            ("info", record.info),
            *(("formats", s) for s in record.samples.values()),
        ]:
            alleles = len(record.alleles)
            is_haploid = kind == "formats" and len(values["GT"]) == 1
            pairs = alleles if is_haploid else alleles * (alleles + 1) // 2
            counts = {"A": alleles - 1, "R": alleles, "G": pairs, 2: 2, 4: 4}
            for key, value in values.items():
                declared = getattr(record.header, kind)[key]
                # htslib declares an unknown key itself, as "Dummy".
                assert declared.description != "Dummy", key
                if declared.number in counts:
                    assert len(value) == counts[declared.number], (key, str(record))


@pytest.mark.parametrize(("name", "gaps"), [("DeepVariant", 1), ("DRAGEN", 4), ("Exome", 6)])
def test_blocks_fill_what_variants_leave(bench, name, gaps):
    contig, reach, beginnings = None, 0, 0
    for record in records_of(bench.cohort(name).files[1]):
        if record.contig != contig or record.start > reach:
            contig, reach, beginnings = record.contig, record.start, beginnings + 1
        assert len(record.alts) > 1 or record.start == reach
        reach = max(reach, record.stop)
    assert beginnings == gaps


def test_deepvariant_has_refcalls_and_uncalled_blocks(bench):
    records = records_of(bench.cohort("DeepVariant").files[0])
    assert {record.alts[-1] for record in records} == {"<*>"}
    kinds = Counter((*record.filter, record.samples[0]["GT"]) for record in records)
    assert kinds[((0, 0),)] > kinds["PASS", (0, 1)] > kinds["RefCall", (None, None)] > 0
    assert kinds[((None, None),)] and kinds["RefCall", (0, 0)]


def test_dragen_males_are_haploid_on_y_and_most_of_x(bench):
    female, male = (
        {(record.contig, len(record.samples[0]["GT"])) for record in records_of(path)}
        for path in bench.cohort("DRAGEN").files[:2]
    )
    assert female == {("chr20", 2), ("chrX", 2), ("chrY", 2)}
    assert male == {("chr20", 2), ("chrX", 2), ("chrX", 1), ("chrY", 1)}


def test_vep_entries_have_the_columns_of_the_header(bench):
    for record in records_of(bench.cohort("VEP").files[0]):
        columns = record.header.info["CSQ"].description.count("|")
        assert {entry.count("|") for entry in record.info["CSQ"]} == {columns}
        alleles = [allele for call in record.samples.values() for allele in call["GT"]]
        assert record.info["AC"] == tuple(map(alleles.count, range(1, len(record.alleles))))


@pytest.mark.parametrize(
    ("job", "name"),
    [
        (job, name)
        for job in JOBS
        for name in JOBS[job].workloads
        if job != "genotypes" and (job, name) != ("cores", "G-long")
    ],
)
def test_a_job_loads_its_workload(bench, monkeypatch, job, name):
    take_turns = turns.take_turns
    monkeypatch.setattr(
        f"{JOBS[job].measure.__module__}.take_turns",
        lambda bench, loaders: take_turns(bench, [each._replace(repeats=1) for each in loaders]),
        raising=False,
    )
    monkeypatch.setattr(appends, "TURNS", 1)
    monkeypatch.setattr(recipes, "ROWS", 1000)
    monkeypatch.setattr(recipes, "CLIENTS", 3)
    monkeypatch.setattr(export, "REGION", export.REGION | {"begin": 1, "end": 1000})
    rows = list(JOBS[job].measure(bench, bench.cohort(name)))
    assert rows and all(row.result != "failed" for row in rows), markdown(rows)


def test_a_view_that_lacks_a_carrier_gets_no_time(bench):
    cohort = bench.cohort("Repeat")
    command = ["view", extremes.loaded(bench, cohort), "-s", "^S00002"]
    [view] = turns.take_turns(
        bench, [extremes.reader(cohort, command, extremes.has_every_carrier, repeats=1)]
    )
    assert view.seconds == Absent.failed("genarray: `view` of Repeat disagrees with the input")


def test_a_panel_with_other_dosages_is_found_out(bench):
    cohort = bench.cohort("Imputed")
    other = SHAPES["imputed"].write(bench.scratch / "other", 4, cohort.workload.size, 2)
    tools.timed("genarray", "add", bench.scratch / "store", *other)
    with pytest.raises(tools.ToolError, match="does not write what bcftools does"):
        panels.has_the_calls(cohort, bench.scratch / "store")


def test_a_store_that_lacks_calls_gets_no_time(bench):
    cohort = bench.cohort("G")
    shorter = prepare(replace(cohort.workload, size=1000), bench.work)

    def load_shorter(cohort, store):
        return loaders.genarray(shorter, store)

    loader = turns.Loader("genarray", load_shorter, cohort, 1, checks.holds_every_call)
    [load] = turns.take_turns(bench, [loader])
    expected = sum(len(records_of(path)) for path in cohort.files)
    assert load.seconds.reason.endswith(f"calls, and the input {expected:,}")


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_seed_decides_the_records(tmp_path, shape):
    def text(seed):
        [path] = shape.write(tmp_path, 1, 1000 if shape.size_name == "length" else 100, seed)
        return gzip.decompress(path.read_bytes())

    assert text(1) == text(1) != text(2)


def test_a_workload_is_simulated_once_for_each_size(tmp_path):
    workload = Workload("tiny", "gvcf", samples=4, size=600)
    prepare(workload, tmp_path).reference.write_text("kept")
    assert prepare(workload, tmp_path).reference.read_text() == "kept"
    assert len(prepare(workload.scaled(0.5), tmp_path).files) == 2


@pytest.mark.parametrize(
    ("unit", "ours", "theirs", "target", "cells"),
    [
        ("seconds", 0.25, 10, 40, ["250 ms", "10 s", "40x", "at least 40x", "met"]),
        ("seconds", 5, 3, 0.7, ["5 s", "3 s", "0.6x", "at least 0.7x", "missed"]),
        ("seconds", 0.1, 123.4, None, ["100 ms", "123 s", "1,234x", "", ""]),
        ("overhead", 12, 10, 1.3, ["12 s", "10 s", "1.2x", "at most 1.3x", "met"]),
        ("overhead", 14, 10, 1.3, ["14 s", "10 s", "1.4x", "at most 1.3x", "missed"]),
        ("rate", 30e6, 50e6, 0.5, ["30 MB/s", "50 MB/s", "0.6", "at least 0.5", "met"]),
        ("rate", 20e6, 50e6, 0.5, ["20 MB/s", "50 MB/s", "0.4", "at least 0.5", "missed"]),
        ("bytes", 50e6, 100e6, 0.5, ["50 MB", "100 MB", "0.5", "at most 0.5", "met"]),
        ("bytes", 3e6, 2e6, 1.35, ["3 MB", "2 MB", "1.5", "at most 1.35", "missed"]),
        ("seconds", 1, Absent.skipped(""), 2, ["1 s", "skipped", "", "at least 2x", "skipped"]),
        (
            "bytes",
            Absent.failed(""),
            Absent.skipped(""),
            None,
            ["failed", "skipped", "", "", "failed"],
        ),
    ],
)
def test_ratios_and_verdicts(unit, ours, theirs, target, cells):
    row = Row("G", "Load", unit, ours, "peer", theirs, target)
    assert row.cells() == ["G", "Load", cells[0], "peer", *cells[1:]]


def test_the_chart_has_each_speed_up_and_nothing_else(tmp_path):
    rows = [
        Row("G", "`load`", "seconds", 2, "<peer>", 9, 3),
        Row("J", "Read", "seconds", 4, "Zarr", 1),
        Row("J", "Size", "bytes", 4, "input", 1),
        Row("J", "Skipped", "seconds", 4, "peer", Absent.skipped("")),
    ]
    chart.draw(rows, tmp_path / "chart.svg")
    texts = {
        text.strip() for text in ElementTree.parse(tmp_path / "chart.svg").getroot().itertext()
    }
    assert {text for text in texts if text.endswith("x") or ", against" in text} == {
        *("G: load, against <peer>", "4.5x"),
        *("J: Read, against Zarr", "0.25x"),
    }


def test_the_report_gives_each_reason_once():
    row = Row("G", "Load", "seconds", 1, "peer", Absent.failed("peer: out of disk"))
    lines = markdown([row, row]).splitlines()
    assert len({len(line) for line in lines[:4]}) == 1
    assert lines[4:] == ["", "- Failed: peer: out of disk"]


def test_a_peer_that_is_missing_or_fails_is_reported(tmp_path, monkeypatch):
    monkeypatch.setitem(tools.PROGRAMS, "bcftools", sys.executable)
    monkeypatch.setitem(tools.PROGRAMS, "bio2zarr", "no-such-program")
    bench = tools.Bench(tmp_path, 1, tmp_path, peers=["bcftools", "bio2zarr"])

    def fail():
        return tools.timed(sys.executable, "-c", "raise SystemExit('no space')")

    assert bench.attempt("bcftools", fail) == Absent.failed("bcftools: exit status 1: no space")
    assert bench.attempt("bio2zarr", fail) == Absent.skipped("no-such-program is not installed")
    assert bench.attempt("genomicsdb", fail) == Absent.skipped("genomicsdb was not chosen")


def test_peak_memory_is_the_childs_own():
    ballast = b"x" * (200 * MEGABYTE)
    usage = tools.timed(sys.executable, "-c", f"held = b'x' * {50 * MEGABYTE}")
    assert 50 * MEGABYTE < usage.peak_bytes < len(ballast)


def test_a_slice_with_other_sites_gets_no_time():
    region, ours = genotypes.Region(1, 100), genotypes.Timing(0.1, {5, 9})
    assert genotypes.checked(ours, genotypes.Timing(1, {5, 9}), region) == ours
    assert genotypes.checked(ours, genotypes.Timing(1, {5, 7, 9}), region).status == "failed"
