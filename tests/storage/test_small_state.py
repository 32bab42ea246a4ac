"""What an opening reads, and what the log leaves packed or in a commit until it is needed."""

import base64
import gzip
import json
import shutil
import tarfile
from pathlib import Path

import pytest
from oracles import plain_reader
from support.files import write_loader, write_vcf
from support.small_cohort import BEGINS, CONTIGS, assert_answers, header, twin_of, write_gvcfs
from support.stores import NOW, contents, segments_in_use, segments_on_disk

import genarray
from genarray.core.callsets import Callsets, Sources
from genarray.core.errors import StoreError
from genarray.runtime.tuning import Tuning
from genarray.storage.log import commits, state
from genarray.storage.log.commits import Log
from genarray.storage.log.files import LogFiles
from genarray.workflows.init import init_workspace

SMALL_SEGMENTS = Tuning(chunk_bytes=300, segment_bytes=600)


@pytest.fixture
def listed(tmp_path, monkeypatch):
    """A store of three partitions, each with a listing, and a checkpoint after every commit."""
    monkeypatch.setattr(state, "MOST_INLINE_SEGMENTS", 1)
    monkeypatch.setattr(Log, "_is_checkpoint_due", lambda _: True)
    store = tmp_path / "store"
    loader = write_loader(tmp_path, write_gvcfs(tmp_path, "ABC"), CONTIGS, BEGINS, workspace=store)
    genarray.load_files(loader, threads=1, _tuning=SMALL_SEGMENTS)
    return store


def listings(store):
    return {part.rank: part.listing.commit for part in Log(store).state.parts}


def joint_vcf(path, names):
    line = "chr1\t7\t.\tT\tA\t.\t.\t.\tGT" + "\t0/1" * len(names) + "\n"
    return write_vcf(path, header("\t".join(names)) + line)


def test_only_a_query_of_a_partition_reads_its_segments(listed, monkeypatch):
    assert "segment-" not in max(listed.glob("log/*/*.checkpoint.json")).read_text()
    read, commit = [], LogFiles.commit
    monkeypatch.setattr(LogFiles, "commit", lambda *given: read.append(given[1]) or commit(*given))
    store, numbers = genarray.open(listed), listings(listed)
    assert store.samples == ["A", "B", "C"]
    assert {entry.state for entry in genarray.status(listed)} == {"done"}
    genarray.rename_sample(listed, "C", "D")
    genarray.remove_samples(listed, "D")
    assert read == []
    for _ in range(2):
        assert store.calls("chr1:600-700").to_pylist() == twin_of("ABC").calls([("chr1", 600, 700)])
    assert read == [numbers[1]]


def test_listings_follow_a_removal_to_the_disk(listed, tmp_path):
    before, snapshot = contents(listed), Log(listed).state.commit
    old = listings(listed)
    genarray.remove_samples(listed, "B")
    genarray.compact(listed, _tuning=SMALL_SEGMENTS)
    assert all(number > old[rank] for rank, number in listings(listed).items())
    genarray.vacuum(listed)
    assert genarray.open(listed, snapshot=snapshot).calls().to_pylist() == before
    assert genarray.vacuum(listed, keep=NOW).uncompacted == []
    assert segments_on_disk(listed) == segments_in_use(listed)
    copy = shutil.copytree(listed, tmp_path / "copy")
    shutil.rmtree(listed)
    assert genarray.verify(copy).problems == []
    assert_answers(copy, twin_of("AC"))


def test_a_merged_part_has_a_listing(tmp_path, monkeypatch):
    monkeypatch.setattr(state, "MOST_INLINE_SEGMENTS", 1)
    monkeypatch.setattr(Log, "_is_checkpoint_due", lambda _: True)
    store = tmp_path / "store"
    for path in write_gvcfs(tmp_path, "AB"):
        genarray.add_files(store, path)
    genarray.compact(store, _tuning=SMALL_SEGMENTS)
    assert len(listings(store)) == 1
    assert genarray.verify(store).problems == []
    assert_answers(store, twin_of("AB"))


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("{")])
def test_a_damaged_listing_is_an_error_and_vacuum_deletes_nothing(listed, damage):
    damage(path := LogFiles(listed).path(listings(listed)[1]))
    segments = segments_on_disk(listed)
    store = genarray.open(listed)
    assert store.calls("chr1:1-99").to_pylist() == twin_of("ABC").calls([("chr1", 1, 99)])
    with pytest.raises(StoreError, match=path.name):
        store.calls("chr1:600-700")
    with pytest.raises(StoreError, match=path.name):
        genarray.vacuum(listed, keep=NOW)
    assert segments_on_disk(listed) == segments
    problems = genarray.verify(listed).problems
    assert problems
    assert all(path.name in problem for problem in problems)


def test_publishing_ends_the_reading_of_a_long_load(tmp_path, monkeypatch):
    monkeypatch.setattr(commits, "CHECKPOINT_INTERVAL", 10_000)
    monkeypatch.setattr(commits, "_SAVED_BYTES", 20_000)
    store = tmp_path / "store"
    genarray.add_files(store, write_gvcfs(tmp_path, "ABC"), _tuning=SMALL_SEGMENTS)
    assert list(LogFiles(store).checkpoints()) == [Log(store).state.commit]


def test_no_command_makes_an_object_for_each_sample(tmp_path, monkeypatch):
    store, names = tmp_path / "store", [f"S{n}" for n in range(1500)]
    made = []

    def counting(plain, count):
        return lambda self, *more: made.append(count(self)) or plain(self, *more)

    for table in Callsets, Sources:
        monkeypatch.setattr(table, "__iter__", counting(table.__iter__, len))
        monkeypatch.setattr(table, "__getitem__", counting(table.__getitem__, lambda _: 1))
    genarray.add_files(store, joint_vcf(tmp_path / "joint.vcf", names))
    genarray.add_files(store, write_gvcfs(tmp_path, "A"))
    genarray.rename_sample(store, "S7", "seven")
    genarray.remove_samples(store, "S8")
    genarray.add_files(store, write_gvcfs(tmp_path, "B"))
    genarray.status(store)
    expected = [*names[:7], "seven", *names[9:], "A", "B"]
    assert genarray.open(store).genotypes("chr1:7").samples == expected
    assert 0 < sum(made) < 100
    entries = json.loads((store / "callsets.json").read_text())["callsets"]
    assert [each["sample_name"] for each in entries] == expected


@pytest.mark.parametrize("loaded", [slice(None), slice(0, 150), slice(20, None)])
def test_a_wide_header_is_kept_whole_without_repeating_the_names(tmp_path, loaded):
    store, names = tmp_path / "store", [f"é{n * 7919 % 1000}" for n in range(200)]
    init_workspace(store, [joint_vcf(tmp_path / "joint.vcf", names)])
    first, stop, _ = loaded.indices(len(names))
    genarray.load_files(store / "loader.json", lb_row_idx=first, ub_row_idx=stop - 1)
    genarray.rename_sample(store, names[30], "other")
    [file] = genarray.history(store, headers=True)[0]["files"]
    assert (file["header"], file["samples"]) == (header("\t".join(names)), names[loaded])
    *_, begin = json.loads(LogFiles(store).path(1).read_text())["body"]["entries"]
    assert plain_reader.callsets_of(begin["load"]) == [*zip(names, range(200), strict=True)][loaded]
    if stop == len(names):
        assert names[30].encode() not in gzip.decompress(base64.b64decode(begin["headers"]))


def test_a_checkpoint_of_a_format_1_store_says_what_its_commits_do(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parents[1] / "formats" / "1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setattr(Log, "_is_checkpoint_due", lambda _: True)
    store = tmp_path / "store"
    before = contents(store)
    genarray.rename_sample(store, "A", "Z")
    loads = json.loads(max(store.glob("log/*/*.checkpoint.json")).read_text())["body"]["loads"]
    assert all("table" in load and "callsets" not in load for load in loads.values())
    genarray.rename_sample(store, "Z", "A")
    assert genarray.verify(store).problems == []
    assert contents(store) == before
