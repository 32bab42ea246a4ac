"""The simulator's output and the report's arithmetic. Nothing here asserts on time."""

import gzip
import sys

import pysam
import pytest

from benchmarks import simulate, tools
from benchmarks.jobs import genotypes
from benchmarks.report import MEGABYTE, Absent, Row, markdown
from benchmarks.workloads import Workload, prepare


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


def test_the_seed_decides_the_records(tmp_path):
    def text(seed):
        [path] = simulate.write_gvcf_cohort(tmp_path, samples=1, length=1000, seed=seed)
        return gzip.decompress(path.read_bytes())

    assert text(1) == text(1) != text(2)


def test_a_workload_is_simulated_once_for_each_size(tmp_path):
    workload = Workload("tiny", samples=4, length=600, is_joint=False)
    prepare(workload, tmp_path).reference.write_text("kept")
    assert prepare(workload, tmp_path).reference.read_text() == "kept"
    assert len(prepare(workload.scaled(0.5), tmp_path).files) == 2


@pytest.mark.parametrize(
    ("unit", "ours", "theirs", "target", "cells"),
    [
        ("seconds", 0.25, 10, 40, ["250 ms", "10 s", "40x", "at least 40x", "met"]),
        ("seconds", 5, 3, 0.7, ["5 s", "3 s", "0.6x", "at least 0.7x", "missed"]),
        ("seconds", 0.1, 123.4, None, ["100 ms", "123 s", "1,234x", "", ""]),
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


def test_the_report_gives_each_reason_once():
    row = Row("G", "Load", "seconds", 1, "peer", Absent.failed("peer: out of disk"))
    lines = markdown([row, row]).splitlines()
    assert len({len(line) for line in lines[:4]}) == 1
    assert lines[4:] == ["", "- Failed: peer: out of disk"]


def test_a_peer_that_is_missing_or_fails_is_reported(tmp_path, monkeypatch):
    monkeypatch.setitem(tools.PROGRAMS, "bcftools", sys.executable)
    monkeypatch.setitem(tools.PROGRAMS, "bio2zarr", "no-such-program")
    bench = tools.Bench(tmp_path, peers=["bcftools", "bio2zarr"])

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
