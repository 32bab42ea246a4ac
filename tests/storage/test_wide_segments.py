"""Many batches share a segment's few files, and a read decodes only its own tiles."""

import random
from dataclasses import replace

import numpy as np
import pytest
import tiledb
from oracles import plain_reader
from storage.test_segments import tiles_read
from support.files import write_vcf
from support.small_cohort import assert_answers, block, gvcf, header, twin_of, variant, write_gvcfs
from support.stores import segments_in_use

import genarray
from genarray.runtime.budget import MIN_MEMORY
from genarray.runtime.tuning import Tuning
from genarray.storage.segment import open_array

SAMPLES = "ABCDEFGH"
GROUPS = Tuning(window=64, chunk_bytes=300, batch_sources=2, batch_bytes=6000)


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(open_array, "_TILE_CELLS", 4)


def load(store, paths, way, tuning):
    if way == "add":
        genarray.add_files(store, paths, threads=1, _tuning=tuning)
        return
    for path in paths:
        genarray.add_files(store, [path])
    genarray.compact(store, _tuning=replace(tuning, mark_bytes=500))


def arrays_of(store):
    return sorted(uri.rpartition("/")[2] for uri in genarray.open(store).info()["arrays"])


@pytest.mark.parametrize("way", ["add", "compact"])
def test_a_sample_s_read_skips_the_tiles_of_other_groups(tmp_path, monkeypatch, small_tiles, way):
    store = tmp_path / "store"
    load(store, write_gvcfs(tmp_path, SAMPLES), way, GROUPS)
    assert arrays_of(store) == ["blocks", "calls"]
    assert_answers(store, twin_of(SAMPLES))
    read, counts = tiles_read(monkeypatch), {}
    for name, region, samples in [
        ("all", None, None),
        ("one", None, ["C"]),
        ("ends", None, ["A", "H"]),
        ("position", "chr2:500", None),
    ]:
        read.clear()
        assert len(genarray.open(store).calls(region, samples))
        counts[name] = sum(read)
    assert counts["one"] < counts["all"] * 0.35
    assert counts["ends"] < counts["all"] * 0.65
    assert counts["position"] < counts["all"] * 0.35


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_batch_that_fails_behind_the_reading_fails_the_load(tmp_path, monkeypatch, share):
    paths, store, written = write_gvcfs(tmp_path, SAMPLES), tmp_path / "store", []
    append, failing = open_array.OpenArray.append, None

    def counted(array, cells):
        written.append(array)
        if len(written) == failing:
            raise OSError("the disk is full")
        append(array, cells)

    def add(store):
        written.clear()
        genarray.add_files(store, paths, threads=2, memory=MIN_MEMORY, _tuning=tuning)

    tuning = replace(GROUPS, batch_sources=1)  # so that every run has the same batches
    monkeypatch.setattr(open_array.OpenArray, "append", counted)
    add(tmp_path / "whole")
    assert len(written) > 4
    failing = max(round(share * len(written)), 1)
    with pytest.raises(OSError, match="the disk is full"):
        add(store)
    assert not [*store.rglob("*.tdb")]
    failing = None
    add(store)
    assert_answers(store, twin_of(SAMPLES))


@pytest.mark.parametrize(("open_bytes", "widest"), [(2**30, 8), (1, 2)])
def test_a_segment_is_as_wide_as_memory_allows(tmp_path, open_bytes, widest):
    store = tmp_path / "store"
    tuning = replace(GROUPS, batch_bytes=1500, segment_bytes=16_000, open_bytes=open_bytes)
    genarray.add_files(store, write_gvcfs(tmp_path, SAMPLES), threads=1, _tuning=tuning)
    first = min(segments_in_use(store), key=lambda folder: folder.stat().st_mtime_ns)
    with tiledb.open(str(first / "calls")) as array:
        cells = array[:]
    assert len({*cells["row"][cells["batch"] < 4]}) == widest
    assert_answers(store, twin_of(SAMPLES))


def test_plain_tiledb_finds_a_range_among_many_batches(tmp_path, small_tiles):
    store, rng = tmp_path / "store", random.Random(0)
    genarray.add_files(store, write_gvcfs(tmp_path, SAMPLES), threads=1, _tuning=GROUPS)
    for uri in genarray.open(store).info()["arrays"]:
        with tiledb.open(uri) as array:
            cells = array[:]
            assert len({*cells["batch"]}) > 4
            places = [*zip(cells["column"].tolist(), cells["row"].tolist(), strict=True)]
            ordered = array.query(order="G")[:]
            keys = [ordered[name] for name in ("row", "column", "batch")]
            assert np.lexsort(keys).tolist() == [*range(len(places))]
            for _ in range(20):
                first, row = rng.choice(places)
                found = array[first : first + 300, row : row + 3]
                assert sorted(zip(found["column"], found["row"], strict=True)) == sorted(
                    (c, r) for c, r in places if first <= c < first + 300 and row <= r < row + 3
                )


def test_an_array_that_is_outgrown_gives_way_to_a_wider_one(tmp_path):
    def text(sample, depth, info):
        lines = [block("chr1", pos, pos + 8, depth) for pos in range(1, 400, 10)]
        calls = [variant("chr2", pos, depth=depth) for pos in range(1, 400, 10)]
        return header(sample) + "".join([*lines, *calls]).replace("MQ=59.5", info)

    # Deeper, then with a new field, and then like the first again.
    kinds = [(20, "."), (300, "."), (20, "MQ=1.5"), (21, ".")]
    texts = [text(sample, *kind) for sample, kind in zip("ABCD", kinds, strict=True)]
    paths = [write_vcf(tmp_path / f"{n}.vcf", each) for n, each in enumerate(texts)]
    store = tmp_path / "store"
    genarray.add_files(store, paths, _tuning=Tuning(batch_sources=1))
    assert arrays_of(store) == ["blocks", "blocks1", "calls", "calls1", "calls2"]
    twin = twin_of("ABCD", texts)
    assert_answers(store, twin)
    depths = sorted(
        (c["sample"], c["pos"], *c["FORMAT/DP"]) for c in plain_reader.read_store(store)
    )
    assert depths == sorted((c["sample"], c["pos"], c["FORMAT/DP"]) for c in twin.calls())


def test_wide_bands_do_not_share_tiles_with_single_samples(tmp_path, monkeypatch):
    """Or else a tile of as many cells would be far too large."""
    monkeypatch.setattr(open_array, "_BANDED_TILE_BYTES", 2**12)
    monkeypatch.setattr(open_array, "_ATTRIBUTE_TILE_BYTES", 1)
    names = [f"J{number}" for number in range(200)]
    calls = "\t0/1:9,7,0:16:99" * 199
    joint = header("\t".join(names)) + "".join(
        variant("chr1", pos).rstrip() + calls + "\n" for pos in range(1, 99)
    )
    texts = [gvcf("A"), joint]
    paths = [write_vcf(tmp_path / f"{n}.vcf", each) for n, each in enumerate(texts)]
    genarray.add_files(tmp_path / "store", paths, _tuning=Tuning(batch_sources=1))
    assert arrays_of(tmp_path / "store") == ["blocks", "calls", "calls1"]
    assert_answers(tmp_path / "store", twin_of(["A", *names], texts), samples=["A", "J7"])


def test_the_number_of_files_does_not_grow_with_the_batches(tmp_path):
    counts = []
    for number, tuning in enumerate([Tuning(), GROUPS]):
        genarray.add_files(tmp_path / str(number), write_gvcfs(tmp_path, SAMPLES), _tuning=tuning)
        counts.append(len([*(tmp_path / str(number)).rglob("*")]))
    assert counts[0] == counts[1] < 100
