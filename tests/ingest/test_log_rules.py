"""Appending, rerunning and failing: the rules in docs/loading.md."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from support.files import write_loader, write_vcf
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    RANGES,
    assert_answers,
    block,
    gvcf,
    header,
    spoiled,
    tree,
    twin_of,
    variant,
    write_gvcfs,
)
from support.stores import latest, segments_in_use, segments_on_disk

import genarray
from genarray import (
    ConflictError,
    GenarrayWarning,
    IncompleteError,
    InputError,
    StoreError,
    add_files,
    load_files,
)
from genarray.fs.local import LocalPath
from genarray.ingest import staging
from genarray.runtime.tuning import Tuning
from genarray.storage.log import commits as log

DELETE = {"delete_and_create_tiledb_array": True}
SMALL_SEGMENTS = {"chunk_bytes": 500, "segment_bytes": 2000}
both_layouts = pytest.mark.parametrize("shared_array", [True, False], ids=["shared", "separate"])

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def loader_for(tmp_path, workspace):
    """Writes a loader into the one workspace, for paths or for samples named by a letter."""
    numbers = count()

    def write(sources, begins=(0,), contigs=CONTIGS, **options):
        files = write_gvcfs(tmp_path, sources) if isinstance(sources, str) else sources
        folder = tmp_path / f"load{next(numbers)}"
        return write_loader(folder, files, contigs, begins, workspace=workspace, **options)

    return write


# Appending and rerunning


@both_layouts
def test_append_with_other_partitions(loader_for, workspace, shared_array):
    load_files(loader_for("ABC", BEGINS, shared_array=shared_array, lb_callset_row_idx=2))
    assert_answers(workspace, twin_of("C"))
    load_files(loader_for("ABC", (0, 900), shared_array=shared_array, ub_callset_row_idx=1))
    assert_answers(workspace, twin_of("ABC"))


def test_row_options_outrank_the_loader(loader_for, workspace):
    loader = loader_for("ABC", lb_callset_row_idx=0, ub_callset_row_idx=0)
    load_files(loader, lb_row_idx=1, ub_row_idx=1)
    assert_answers(workspace, twin_of("B"))
    with pytest.raises(genarray.ConfigError, match="no callset from row 7 to 9"):
        load_files(loader, lb_row_idx=7, ub_row_idx=9)


@pytest.mark.parametrize("keys", [{}, DELETE, {"fail_if_updating": True}], ids=str)
def test_a_finished_load_run_again_does_nothing(loader_for, workspace, keys):
    loader = loader_for("AB", BEGINS, **keys)
    load_files(loader)
    before = tree(workspace)
    report = load_files(loader)
    assert (report.loaded, report.skipped, report.records) == ([], [0, 1, 2], 0)
    assert tree(workspace) == before


def test_only_the_new_samples_of_a_load_are_read(loader_for, workspace):
    load_files(loader_for("AB"))
    assert load_files(loader_for("ABC")).records == len(twin_of("C").records)
    assert_answers(workspace, twin_of("ABC"))


def test_a_moved_file_is_the_same_file(loader_for, tmp_path, workspace):
    load_files(loader_for("A"))
    moved = (tmp_path / "A.g.vcf.gz").rename(tmp_path / "moved.vcf.gz")
    assert load_files(loader_for([moved])).loaded == []
    assert_answers(workspace, twin_of("A"))


@pytest.mark.parametrize("shared_array", [True, False], ids=["same array", "other arrays"])
def test_the_same_files_with_other_partitions_come_back_once(loader_for, workspace, shared_array):
    load_files(loader_for("AB", BEGINS))
    report = load_files(loader_for("AB", (0, 498), shared_array=shared_array))
    assert report.loaded == ([] if shared_array else [0, 1])
    assert_answers(workspace, twin_of("AB"))


def test_other_partitions_may_finish_what_a_load_began(loader_for, workspace):
    load_files(loader_for("AB", BEGINS), rank=1)
    load_files(loader_for("AB", (0, 900)))
    assert_answers(workspace, twin_of("AB"))
    assert all(each["complete"] for each in genarray.open(workspace).info()["partitions"])


@pytest.mark.parametrize("blocks", [10, 6000], ids=["small", "edited far from both ends"])
def test_an_edited_file_of_the_same_size_is_another_file(loader_for, tmp_path, workspace, blocks):
    lines = [header("A", {"chr1": 10_000}), *(block("chr1", n + 1, n + 1) for n in range(blocks))]
    path = write_vcf(tmp_path / "A.vcf", "".join(lines))
    loader, before = loader_for([path], contigs={"chr1": 10_000}), path.stat()
    load_files(loader)
    lines[blocks // 2] = block("chr1", blocks // 2, blocks // 2, depth=77)
    write_vcf(path, "".join(lines))
    # A small file is known by its content alone.
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + (blocks > 10) * 10**9))
    assert path.stat().st_size == before.st_size

    def depths():
        return genarray.open(workspace).calls(f"chr1:{blocks // 2}")["FORMAT/DP"].to_pylist()

    with pytest.raises(ConflictError, match=r"two versions of .*A\.vcf"):
        load_files(loader)
    assert depths() == [20]
    load_files(loader_for([path], contigs={"chr1": 10_000}, **DELETE))
    assert depths() == [77]


@pytest.mark.parametrize(
    ("sample", "options", "message"),
    [
        ("B", {"rows": [0]}, "puts B on row 0, but .* has A on row 0"),
        ("A", {"rows": [5]}, "puts A on row 5, but .* has A on row 0"),
        ("B", {"rows": [1], "contigs": {"chr2": 1000, "chr1": 1000}}, "contradict.*chr"),
        ("B", {"rows": [1], "contigs": {"other": 50, **CONTIGS}}, "contradict.*chr1"),
    ],
    ids=["row taken", "sample on another row", "contigs swapped", "contigs moved"],
)
@pytest.mark.parametrize("shared_array", [True, False], ids=["same array", "another array"])
def test_a_contradiction_is_refused(loader_for, workspace, sample, options, message, shared_array):
    load_files(loader_for("A"))
    before = tree(workspace)
    with pytest.raises(ConflictError, match=message):
        load_files(loader_for(sample, shared_array=shared_array, **options))
    assert tree(workspace) == before


def test_a_later_load_may_bring_more_contigs(loader_for, tmp_path, workspace):
    load_files(loader_for("A"))
    contigs = CONTIGS | {"chr3": 100}
    text = header("B", contigs) + variant("chr1", 7) + variant("chr3", 9)
    load_files(loader_for([write_vcf(tmp_path / "B.vcf", text)], contigs=contigs, rows=[1]))
    assert_answers(workspace, twin_of("AB", [gvcf("A"), text], contigs))


# A sample in several files


@pytest.mark.parametrize("loads", [1, 2])
@pytest.mark.parametrize(
    "texts",
    [
        [gvcf("A", ["chr2"]), gvcf("A", ["chr1"])],
        [gvcf("A", last=700), gvcf("A", first=701)],
    ],
    ids=["by chromosome", "by stretch"],
)
def test_a_sample_from_several_files(loader_for, tmp_path, workspace, texts, loads):
    files = [write_vcf(tmp_path / f"{n}.vcf", text, "tbi") for n, text in enumerate(texts)]
    for some in [files] if loads == 1 else [files[:1], files[1:]]:
        load_files(loader_for(some, BEGINS))
    assert_answers(workspace, twin_of("A", texts))


def test_add_joins_the_files_of_a_sample(tmp_path, workspace):
    for contig in CONTIGS:
        files = [write_vcf(tmp_path / f"{s}.{contig}.vcf", gvcf(s, [contig])) for s in "AB"]
        add_files(workspace, files)
    assert_answers(workspace, twin_of("AB"))
    assert load_files(workspace / "loader.json").loaded == []


@pytest.mark.parametrize("loads", [1, 2])
def test_files_of_a_sample_that_share_one_base_are_refused(loader_for, tmp_path, workspace, loads):
    texts = [gvcf("A", ["chr2"], last=700), gvcf("A", ["chr2"], first=700)]
    files = [write_vcf(tmp_path / f"{n}.vcf", text) for n, text in enumerate(texts)]
    if loads == 2:
        load_files(loader_for([files.pop(0)]))
    error = InputError if loads == 1 else ConflictError
    with pytest.raises(error, match=r"sample A is in .*0\.vcf and .*1\.vcf.*chr2:700"):
        load_files(loader_for(files, BEGINS))
    if loads == 2:
        assert_answers(workspace, twin_of("A", texts[:1]))
    else:
        assert genarray.open(workspace).samples == []


# Incomplete loads


def test_incomplete_samples_are_left_out_or_refused(loader_for, workspace):
    loader = loader_for("AB", BEGINS)
    load_files(loader, ub_row_idx=0)
    load_files(loader, lb_row_idx=1, rank=1)
    store = genarray.open(workspace)
    assert_answers(store, twin_of("AB"), RANGES[1], regions_overlap="pos")
    with pytest.warns(GenarrayWarning, match="left out the site at chr1:495.* rank 0"):
        assert 495 not in store.genotypes("{}:{}-{}".format(*RANGES[1][0])).pos
    assert_answers(store, twin_of("AB"), samples=["A"])
    with pytest.warns(GenarrayWarning, match="left out.* B .*ranks 0, 2 must"):
        assert_answers(store, twin_of("A"))
    for query in (store.calls, store.scan_calls, store.genotypes, store.iter_genotypes):
        with pytest.raises(IncompleteError, match=r" B .*rank 2 must"):
            query("chr2:200-201", ["A", "B"])
    assert [each["complete"] for each in store.info()["partitions"]] == [False, True, False]


def test_no_complete_sample_is_an_error(loader_for, workspace):
    loader = loader_for("AB", BEGINS)
    with pytest.raises(IncompleteError, match="ranks 0, 1, 2"):
        genarray.open(loader).calls()
    load_files(loader, rank=0)
    for store in (workspace, loader):
        with pytest.raises(IncompleteError, match=r"no sample is complete.*ranks 1, 2 must"):
            genarray.open(store).genotypes()


@pytest.mark.parametrize("form", ["plain", "tbi", "csi"])
@pytest.mark.parametrize("rank", [1, 2])
def test_a_partition_alone_has_what_crosses_into_it(loader_for, tmp_path, workspace, form, rank):
    load_files(loader_for(write_gvcfs(tmp_path, "ABC", form), BEGINS), rank=rank)
    store = genarray.open(workspace)
    assert_answers(store, twin_of("ABC"), RANGES[rank], regions_overlap="pos")
    contig, first, _ = RANGES[rank][0]
    starts = store.calls(f"{contig}:{first}")["pos"].to_pylist()
    assert len(starts) == 3
    assert max(starts) < first
    if rank == 1:
        matrix = store.genotypes("chr1:503", regions_overlap="pos")
        assert "*" in matrix.alleles[0]
        assert matrix.evidence.tolist() == [[2, 3, 1]]


def test_a_workspace_says_that_other_ranks_went_elsewhere(loader_for, tmp_path, workspace):
    loader = loader_for("AB", BEGINS)
    settings = json.loads(loader.read_text())
    settings["column_partitions"][2]["workspace"] = str(tmp_path / "elsewhere")
    loader.write_text(json.dumps(settings))
    load_files(loader)
    assert_answers(loader, twin_of("AB"))
    with pytest.warns(GenarrayWarning, match="rank 2 went to another workspace"):
        genarray.open(workspace).calls("chr2")

    shutil.rmtree(tmp_path / "elsewhere")
    with pytest.raises(IncompleteError, match="rank 2"):
        genarray.open(loader).calls("chr2")


# Crashes


def assert_resumes(loader, workspace, staged):
    """B and C are partly staged beside A."""
    with pytest.warns(GenarrayWarning, match="B, C .*rank 0"):
        assert_answers(workspace, twin_of("A"))
    # With other sizes, so that it cannot rely on cutting the files as before.
    report = load_files(loader)
    assert report.loaded == [0]
    assert 0 < report.records < len(twin_of("BC").records)
    assert staged <= segments_in_use(workspace)
    assert_answers(workspace, twin_of("ABC"))


@pytest.mark.parametrize(
    ("error", "form", "open_sources", "written"),
    [(OSError, "tbi", 2, 2), (MemoryError, "plain", 1, 1), (KeyboardInterrupt, "gzip", 1, 2)],
)
def test_resume_after_an_exception(
    loader_for, tmp_path, workspace, monkeypatch, error, form, open_sources, written
):
    load_files(loader_for("A"))
    loader = loader_for(write_gvcfs(tmp_path, "BC", form), rows=[1, 2])
    write_segment, calls = staging.write_segment, count()

    def fail_later(*arguments, **options):
        if next(calls) == written:
            raise error
        return write_segment(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(staging, "write_segment", fail_later)
        load_files(loader, threads=1, _tuning=Tuning(open_sources=open_sources, **SMALL_SEGMENTS))
    assert len(segments_on_disk(workspace)) == 1 + written
    assert_resumes(loader, workspace, segments_on_disk(workspace))


STALLING_LOAD = f"""
import itertools, sys
import genarray
from genarray.ingest import staging
from genarray.runtime.tuning import Tuning

write_segment, calls = staging.write_segment, itertools.count()

def stall_before_the_second_commit(*arguments, **options):
    segment = write_segment(*arguments, **options)
    if next(calls) == 1:
        print(segment.path, flush=True)
        sys.stdin.read()
    return segment

staging.write_segment = stall_before_the_second_commit
genarray.load_files(sys.argv[1], threads=1, _tuning=Tuning(**{SMALL_SEGMENTS}))
"""


def test_resume_after_a_kill(loader_for, workspace):
    load_files(loader_for("A"))
    loader = loader_for("BC", rows=[1, 2])
    command = [sys.executable, "-c", STALLING_LOAD, loader]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        orphan = workspace / child.stdout.readline().decode().strip()
        child.kill()
    assert child.returncode == -signal.SIGKILL
    staged = segments_on_disk(workspace) - {orphan}
    assert len(staged) == 2
    assert_resumes(loader, workspace, staged)
    assert orphan not in segments_in_use(workspace)


def test_resume_when_only_publishing_is_left(loader_for, workspace, monkeypatch):
    loader, create = loader_for("AB"), LocalPath.create

    def fail_to_publish(path, content):
        if b'"Publish"' in content:
            raise OSError("no space left")
        return create(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space left"):
        patch.setattr(LocalPath, "create", fail_to_publish)
        load_files(loader)
    assert genarray.open(workspace).samples == []
    assert load_files(loader).loaded == [0]
    assert_answers(workspace, twin_of("AB"))


# Bad data


@both_layouts
def test_bad_data_abandons_the_load_in_every_partition(
    loader_for, tmp_path, workspace, shared_array
):
    load_files(loader_for("A", BEGINS, shared_array=shared_array))
    loader = loader_for("BC", BEGINS, rows=[1, 2], shared_array=shared_array)
    write_vcf(tmp_path / "C.g.vcf", spoiled(gvcf("C")), "tbi")
    load_files(loader, rank=0)
    assert_answers(workspace, twin_of("ABC"), RANGES[0])
    published = latest(workspace)

    with pytest.raises(InputError, match=r"C\.g\.vcf\.gz.*xx"):
        load_files(loader, rank=2)
    assert genarray.open(workspace).samples == ["A"]
    assert_answers(workspace, twin_of("A"))
    assert_answers(genarray.open(workspace, snapshot=published), twin_of("ABC"), RANGES[0])
    for rank in (0, 1):
        with pytest.raises(InputError, match=r"abandoned.*C\.g\.vcf\.gz.*xx"):
            load_files(loader, rank=rank)

    write_gvcfs(tmp_path, "C")
    assert load_files(loader).loaded == [0, 1, 2]
    assert_answers(workspace, twin_of("ABC"))


def test_a_corrected_index_starts_the_load_afresh(loader_for, tmp_path, workspace):
    loader = loader_for("A", BEGINS)
    other = write_vcf(tmp_path / "other.vcf", gvcf("A", ["chr2"]), "tbi")
    shutil.copy(f"{other}.tbi", tmp_path / "A.g.vcf.gz.tbi")
    with pytest.raises(InputError, match=r"A\.g\.vcf\.gz\.tbi"):
        load_files(loader)
    write_gvcfs(tmp_path, "A")
    load_files(loader)
    assert_answers(workspace, twin_of("A"))


def test_an_abandoned_load_frees_its_rows(loader_for, tmp_path, workspace):
    with pytest.raises(InputError):
        load_files(loader_for([write_vcf(tmp_path / "bad.vcf", spoiled(gvcf("A")))], BEGINS))
    load_files(loader_for("B"))
    assert_answers(workspace, twin_of("B"))


def test_a_refused_add_leaves_the_configuration_alone(tmp_path, workspace):
    add_files(workspace, write_gvcfs(tmp_path, "A"))
    before = {path: path.read_text() for path in workspace.glob("*.json")}
    with pytest.raises(InputError):
        add_files(workspace, [write_vcf(tmp_path / "B.vcf", spoiled(gvcf("B")))])
    assert {path: path.read_text() for path in workspace.glob("*.json")} == before
    add_files(workspace, [write_vcf(tmp_path / "B.vcf", gvcf("B"))])
    assert_answers(workspace, twin_of("AB"))


# fail_if_updating and delete_and_create_tiledb_array


@both_layouts
def test_fail_if_updating_refuses_only_other_loads(loader_for, workspace, shared_array):
    options = {"shared_array": shared_array, "fail_if_updating": True}
    loader = loader_for("A", BEGINS, **options)
    for rank in (1, 0, 2):
        load_files(loader, rank=rank)
    before = tree(workspace)
    with pytest.raises(ConflictError, match=r"fail_if_updating.*rank 1"):
        load_files(loader_for("B", BEGINS, rows=[1], **options), rank=1)
    assert tree(workspace) == before
    assert_answers(workspace, twin_of("A"))


def test_fail_if_updating_concerns_the_own_array_and_range(loader_for, workspace):
    load_files(loader_for("A", BEGINS), rank=0)
    load_files(loader_for("B", BEGINS, rows=[1], fail_if_updating=True), rank=1)
    load_files(loader_for("C", rows=[2], shared_array=False, fail_if_updating=True))
    assert_answers(workspace, twin_of("ABC"), RANGES[1], ["B", "C"])


@both_layouts
def test_delete_and_create_replaces_one_range_at_a_time(loader_for, workspace, shared_array):
    load_files(loader_for("AB", BEGINS, shared_array=shared_array))
    old = latest(workspace)
    loader = loader_for("C", BEGINS, shared_array=shared_array, **DELETE)
    load_files(loader, rank=1)
    assert_answers(workspace, twin_of("C"), RANGES[1], ["C"])
    assert_answers(workspace, twin_of("AB"), RANGES[0], ["A", "B"])
    for rank in (2, 0):
        load_files(loader, rank=rank)
    assert genarray.open(workspace).samples == ["C"]
    assert_answers(workspace, twin_of("C"))
    assert_answers(genarray.open(workspace, snapshot=old), twin_of("AB"))


def test_a_sample_erased_from_a_range_is_not_in_its_answers(loader_for, workspace):
    load_files(loader_for("AB", BEGINS))
    load_files(loader_for("C", BEGINS, **DELETE), rank=1)
    calls = genarray.open(workspace).calls("chr1:501-1000")
    assert set(calls["sample"].to_pylist()) == {"C"}


@both_layouts
def test_delete_and_create_may_change_rows_and_contigs(loader_for, workspace, shared_array):
    load_files(loader_for("AB", BEGINS, shared_array=shared_array))
    swapped = {"chr2": 1000, "chr1": 1000}
    loader = loader_for("BCA", BEGINS, swapped, shared_array=shared_array, **DELETE)
    load_files(loader, rank=0)
    assert_answers(workspace, twin_of("BCA"), [("chr2", 1, 500)])
    load_files(loader)
    assert_answers(workspace, twin_of("BCA", contigs=swapped))


def test_delete_and_create_may_change_the_partitions(loader_for, workspace):
    load_files(loader_for("AB", BEGINS))
    load_files(loader_for("B", (0, 900), **DELETE))
    assert_answers(workspace, twin_of("B"))
    assert [each["begin"] for each in genarray.open(workspace).info()["partitions"]] == [0, 900]


def test_delete_and_create_spares_other_arrays(loader_for, workspace):
    load_files(loader_for("A", shared_array=False))
    load_files(loader_for("B", rows=[1]))
    load_files(loader_for("C", rows=[1], **DELETE))
    assert_answers(workspace, twin_of("AC"))
    with pytest.raises(ConflictError, match="has A on row 0"):
        load_files(loader_for("B", **DELETE))


@both_layouts
@pytest.mark.parametrize("contigs", [CONTIGS, {"new": 70, **CONTIGS}], ids=["same", "moved"])
def test_an_abort_undoes_the_deleting(loader_for, tmp_path, workspace, shared_array, contigs):
    load_files(loader_for("AB", BEGINS, shared_array=shared_array))
    bad = write_vcf(tmp_path / "C.vcf", spoiled(gvcf("C")), "tbi")
    loader = loader_for([bad], BEGINS, contigs, shared_array=shared_array, **DELETE)
    load_files(loader, rank=0)
    with pytest.raises(InputError):
        load_files(loader, rank=2)
    assert_answers(workspace, twin_of("AB"))


def test_a_load_that_was_deleted_can_be_run_again(loader_for, workspace):
    first = loader_for("A", BEGINS, **DELETE)
    load_files(first)
    load_files(loader_for("B", **DELETE))
    assert load_files(first).loaded == [0, 1, 2]
    assert_answers(workspace, twin_of("A"))


# Races


def at_once(monkeypatch, jobs, entry):
    """Runs the jobs in threads, which all try for the same commit number with that entry."""
    barrier, waited, create = threading.Barrier(len(jobs)), set(), LocalPath.create

    def create_together(path, content):
        if f'"{entry}"'.encode() in content and len(waited) < len(jobs):
            waited.add(threading.get_ident())
            barrier.wait(timeout=60)
        return create(path, content)

    monkeypatch.setattr(LocalPath, "create", create_together)
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [pool.submit(job) for job in jobs]


def test_concurrent_adds_get_rows_and_columns_of_their_own(tmp_path, workspace, monkeypatch):
    texts = {s: header(s, {f"only{s}": 50}) + variant(f"only{s}", 9) for s in "ABC"}
    files = [write_vcf(tmp_path / f"{sample}.vcf", text) for sample, text in texts.items()]
    jobs = [lambda path=path: add_files(workspace, [path]) for path in files]
    assert [job.result().loaded for job in at_once(monkeypatch, jobs, "Begin")] == [[0]] * 3
    store = genarray.open(workspace)
    assert sorted(store.samples) == ["A", "B", "C"]
    contigs = [contig["name"] for contig in store.info()["contigs"]]
    assert_answers(store, twin_of(store.samples, texts.values(), contigs))


def test_of_two_loads_that_race_for_a_row_one_is_refused(loader_for, workspace, monkeypatch):
    jobs = [lambda loader=loader: load_files(loader) for loader in map(loader_for, "AB")]
    errors = [job.exception() for job in at_once(monkeypatch, jobs, "Begin")]
    winner = errors.index(None)
    assert isinstance(errors[1 - winner], ConflictError)
    assert_answers(workspace, twin_of("AB"[winner]))


def test_two_runs_of_one_rank_store_it_once(loader_for, workspace, monkeypatch):
    loader = loader_for("AB")
    jobs = [lambda: load_files(loader, _tuning=Tuning(**SMALL_SEGMENTS))] * 2
    assert sorted(job.result().loaded for job in at_once(monkeypatch, jobs, "Stage")) == [[], [0]]
    assert_answers(workspace, twin_of("AB"))
    assert segments_on_disk(workspace) == segments_in_use(workspace)


# Snapshots, arrays and the log's files


def test_a_store_keeps_its_snapshot(loader_for, workspace):
    load_files(loader_for("A"))
    opened, number = genarray.open(workspace), latest(workspace)
    load_files(loader_for("B", **DELETE))
    assert_answers(opened, twin_of("A"))
    assert_answers(genarray.open(workspace, snapshot=number), twin_of("A"))
    assert_answers(workspace, twin_of("B"))
    for absent in (0, latest(workspace) + 1):
        with pytest.raises(StoreError, match=f"no snapshot {absent}"):
            genarray.open(workspace, snapshot=absent)


def test_keeping_to_one_array(loader_for, workspace):
    load_files(loader_for("A"))
    loader = loader_for("B", rows=[1], shared_array=False)
    load_files(loader)
    assert_answers(workspace, twin_of("AB"))
    assert_answers(genarray.open(workspace, array="calls"), twin_of("A"))
    assert_answers(genarray.open(workspace, array="calls0"), twin_of("B"))
    assert_answers(loader, twin_of("B"))
    with pytest.raises(StoreError, match="no array 'other', only calls, calls0"):
        genarray.open(workspace, array="other")


def test_checkpoints_say_what_the_commits_say(loader_for, tmp_path, workspace, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_INTERVAL", 2)
    load_files(loader_for("C"))
    load_files(loader_for("A", **DELETE), _tuning=Tuning(**SMALL_SEGMENTS))
    with pytest.raises(InputError):
        load_files(loader_for([write_vcf(tmp_path / "B.vcf", spoiled(gvcf("B")))], rows=[1]))
    load_files(loader_for("B", BEGINS, rows=[1]))
    last = latest(workspace)
    checkpoints = sorted(workspace.glob("log/*/*.checkpoint.json"))
    assert len(checkpoints) >= 3

    plain = tmp_path / "plain"
    shutil.copytree(workspace / "log", plain / "log", ignore=shutil.ignore_patterns("*.check*"))
    for number in range(1, last + 1):
        assert log.Log(workspace, number).state == log.Log(plain, number).state

    # Opening reads no commit that a sound checkpoint covers.
    checkpoints[-1].write_text("unreadable")
    for number in range(1, int(checkpoints[-2].name[:10]) + 1):
        (workspace / f"log/00000000/{number:010}.json").write_text("unreadable")
    assert_answers(workspace, twin_of("AB"))


def test_a_newer_format_is_refused(loader_for, workspace):
    load_files(loader_for("A"))
    commit = workspace / f"log/00000000/{latest(workspace) + 1:010}.json"
    commit.write_text(json.dumps({"format": 999, "entries": "of another shape"}))
    before = tree(workspace)
    with pytest.raises(StoreError, match=r"format 999.*upgrade"):
        genarray.open(workspace)
    with pytest.raises(StoreError, match=r"format 999.*upgrade"):
        load_files(loader_for("B", rows=[1]))
    assert tree(workspace) == before


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 30)])
def test_a_lost_commit_is_an_error(loader_for, workspace, damage):
    load_files(loader_for("A", BEGINS))
    damage(workspace / "log/00000000/0000000002.json")
    with pytest.raises(StoreError, match=r"0000000002\.json is damaged or missing"):
        genarray.open(workspace)


@pytest.mark.parametrize("lost", ["", "calls", "blocks", "calls/__fragments", "blocks/__fragments"])
def test_a_lost_segment_is_an_error(loader_for, workspace, lost):
    load_files(loader_for("A"))
    (segment,) = segments_on_disk(workspace)
    shutil.rmtree(segment / lost)
    for query in (genarray.Store.calls, genarray.Store.genotypes):
        with pytest.raises(StoreError, match=segment.name):
            query(genarray.open(workspace))


def test_foreign_files_are_never_touched(loader_for, tmp_path, workspace):
    names = ["calls/__array_schema.tdb", "calls/fragment/GT.tdb", "log/notes.txt", "loader.json"]
    foreign = [workspace / name for name in names]
    for path in foreign:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text('{"whose": "not ours"}')
    before = [tree(workspace)[path] for path in foreign]
    load_files(loader_for("A"))
    load_files(loader_for("B", **DELETE))
    with pytest.raises(InputError):
        load_files(loader_for([write_vcf(tmp_path / "bad.vcf", spoiled(gvcf("C")))], **DELETE))
    add_files(workspace, write_gvcfs(tmp_path, "C"))
    assert [tree(workspace)[path] for path in foreign] == before
    assert_answers(workspace, twin_of("BC"))


def test_a_moved_read_only_store_is_read_without_writing(loader_for, tmp_path, workspace):
    load_files(loader_for("AB", BEGINS))
    moved = workspace.rename(tmp_path / "moved")
    # Root may write regardless, so the comparison is what counts.
    before = tree(moved)
    try:
        for path in before:
            path.chmod(0o555)
        assert_answers(moved, twin_of("AB"))
        assert genarray.open(moved).info()["samples"] == ["A", "B"]
    finally:
        for path in before:
            path.chmod(0o755)
    assert tree(moved) == before
