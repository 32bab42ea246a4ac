"""Ranks that each run in a folder of their own, with links to the inputs or copies of them."""

import contextlib
import functools
import itertools
import json
import os
import random
import shutil

import pytest
from support.files import write_loader, write_vcf
from support.small_cohort import BEGINS, CONTIGS, assert_answers, block, header, twin_of, variant
from support.stores import contents, states

import genarray
from genarray.formats import region_reader
from genarray.ingest.partition import PartitionLoader
from genarray.runtime.tuning import Tuning
from genarray.storage.log.files import LogFiles
from genarray.workflows.init import init_workspace

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")

TIMES = itertools.count(1_700_000_000, 10_000)
FILES, GTS = ["A/out.vcf.gz", "B/out.vcf"], ["0/1", "1/1", "1|0"]
DONE = [(rank, "done") for rank in range(3)]


@functools.cache
def text(sample, gt="0/1"):
    """So long that its time is in its fingerprint. `gt`, at chr1:400, is far from both ends."""
    rng, lines = random.Random(sample), [header(sample)]
    for contig, pos in itertools.product(CONTIGS, range(100, 1001, 100)):
        line = variant(contig, pos, gt if (contig, pos) == ("chr1", 400) else rng.choice(GTS))
        name = rng.randbytes(40_000 if pos in (100, 200) else 2).hex()
        lines += [block(contig, pos - 99, pos - 1), line.replace("\t.\t", f"\t{name}\t", 1)]
    return "".join(lines)


@pytest.fixture
def inputs(tmp_path):
    """Two files of one name. A's has an index beside it, and B's has none."""
    for sample, form in ("A", "tbi"), ("B", "plain"):
        (tmp_path / "data" / sample).mkdir(parents=True)
        path = write_vcf(tmp_path / "data" / sample / "out.vcf", text(sample), form)
        assert path.stat().st_size > 2**17
    return tmp_path / "data"


@contextlib.contextmanager
def task(inputs, name, staging="copy", is_kept=False):
    """Its folder is deleted afterwards, unless it `is_kept`."""
    folder, time = inputs.parent / str(name), next(TIMES)
    for path in (each for each in inputs.rglob("*") if each.is_file()):
        staged = folder / path.relative_to(inputs)
        staged.parent.mkdir(parents=True, exist_ok=True)
        if staging == "link":
            staged.symlink_to(path)
        else:
            os.utime(shutil.copyfile(path, staged), (time, time))
    with contextlib.chdir(folder):
        yield folder
    if not is_kept:
        shutil.rmtree(folder)


def prepared(inputs, paths, **options):
    """A loader whose paths are gone, or are relative."""
    with task(inputs, "init"):
        if paths == "gone":
            init_workspace(inputs.parent / "workspace", FILES, partitions=3, **options)
            return inputs.parent / "workspace/loader.json"
        loader = write_loader(inputs.parent, FILES, CONTIGS, BEGINS)
        callsets = inputs.parent / "callsets.json"
        callsets.write_text(callsets.read_text().replace(f"{os.getcwd()}/", ""))
        return loader


def loads_of(loader):
    return [event["load"] for event in genarray.history(loader) if event["action"] == "load"]


def edit(path):
    """Of the same size, and with the same ends."""
    path.write_text(text("B", "1/1"))


@pytest.mark.parametrize("paths", ["gone", "relative"])
@pytest.mark.parametrize(
    "stagings, is_kept",
    [("link link link", False), ("copy copy copy", False), ("link copy link", True)],
)
def test_ranks_make_one_load_that_equals_an_ordinary_one(inputs, paths, stagings, is_kept):
    loader, ordinary = prepared(inputs, paths), inputs.parent / "ordinary"
    for rank, staging in zip([2, 0, 1], stagings.split(), strict=True):
        with task(inputs, rank, staging, is_kept):
            assert genarray.load_files(loader, rank=rank).loaded == [rank]
    with task(inputs, "retry"):
        assert genarray.load_files(loader, rank=0).skipped == [0]
    assert len(loads_of(loader)) == 1
    assert states(loader) == DONE
    genarray.add_files(ordinary, [inputs / each for each in FILES])
    assert contents(loader) == contents(ordinary)
    assert_answers(loader, twin_of("AB", [text("A"), text("B")]))


def test_ranks_that_begin_at_once_make_one_load(inputs, monkeypatch):
    loader, create, waiting = prepared(inputs, "gone"), LogFiles.create, [0, 1, 2]

    def run_next():
        with task(inputs, rank := waiting.pop()):
            genarray.load_files(loader, rank=rank)

    def overtaken(*arguments):
        if waiting:
            run_next()
        return create(*arguments)

    monkeypatch.setattr(LogFiles, "create", overtaken)
    run_next()
    assert (len(loads_of(loader)), states(loader)) == (1, DONE)


def test_a_second_batch_needs_only_its_own_files_and_an_init_may_be_retried(inputs):
    store = inputs.parent / "workspace"
    for name, path in zip("XY", FILES, strict=True):
        for attempt in 1, 2:
            with task(inputs, f"init {name} {attempt}", is_kept=attempt == 1):
                init_workspace(store, sample_name_map={name: path}, partitions=2, append=True)
        for rank in 0, 1:
            with task(inputs, rank):
                assert genarray.load_files(store / "loader.json", rank=rank).samples == 1
        if name == "X":
            with task(inputs, "again"), pytest.raises(genarray.ConflictError, match="be a copy"):
                init_workspace(store, sample_name_map={name: path}, append=True)
            shutil.rmtree(inputs / "A")
    assert len(loads_of(store)) == 2
    texts = [text(a).replace(f"FORMAT\t{a}", f"FORMAT\t{b}") for a, b in ("AX", "BY")]
    assert_answers(store, twin_of("XY", texts))


def test_further_intervals_load_from_staged_copies(inputs):
    for number, intervals in enumerate([["chr1:1-450"], ["chr1", "chr2"]]):
        loader = prepared(inputs, "gone", intervals=intervals, append=True)
        for rank in range(len(json.loads(loader.read_text())["column_partitions"])):
            with task(inputs, f"{number}-{rank}"):
                genarray.load_files(loader, rank=rank)
        assert len(loads_of(loader)) == number + 1
    assert_answers(loader, twin_of("AB", [text("A"), text("B")]))


def test_a_maps_index_is_found_where_it_was_staged(inputs, monkeypatch):
    (inputs / "A/out.vcf.gz.tbi").rename(inputs / "far.tbi")
    loader = prepared(inputs, "gone", sample_name_map=[("X", FILES[0], "far.tbi")])
    read, paths = region_reader.read_index, set()
    monkeypatch.setattr(region_reader, "read_index", lambda *a: paths.add(a[0].path) or read(*a))
    with task(inputs, 0) as folder:
        genarray.load_files(loader)
    assert paths == {str(folder / "far.tbi")}
    assert genarray.open(loader).samples == ["X", "B"]


def test_another_samples_file_of_that_name_is_no_stand_in(inputs):
    loader = prepared(inputs, "gone")
    with task(inputs, 0) as folder, pytest.raises(genarray.ConfigError, match="does not exist"):
        (folder / "B/out.vcf").write_text(text("C").replace("FORMAT\tC", "FORMAT\tB"))
        genarray.load_files(loader, rank=0)


@pytest.mark.parametrize("first", ["is kept", "is written again"])
def test_a_copy_that_differs_in_the_middle_does_not_join(inputs, first):
    loader = prepared(inputs, "relative")
    with task(inputs, 0, is_kept=True):
        genarray.load_files(loader, rank=0)
    with task(inputs, 1 if first == "is kept" else 0) as folder:
        edit(folder / "B/out.vcf")
        with pytest.warns(genarray.GenarrayWarning, match="other ranks began, .* another .*B/out"):
            genarray.load_files(loader, rank=1)
    assert len(loads_of(loader)) == 2


def test_a_changed_copy_is_not_taken_for_loaded_though_the_first_is_gone(inputs):
    loader = prepared(inputs, "relative")
    with task(inputs, "all"):
        genarray.load_files(loader)
    with task(inputs, 0) as folder, pytest.raises(genarray.ConflictError, match="same range"):
        edit(folder / "B/out.vcf")
        genarray.load_files(loader, rank=0)


def test_no_draft_is_continued_from_a_copy_that_could_not_be_compared(inputs, monkeypatch):
    loader, commit = prepared(inputs, "relative"), PartitionLoader._commit

    def dying(self, stage):
        commit(self, stage)
        if stage.taken.get(1, 0) >= 8:  # B's record at chr1:400 is stored
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, task(inputs, 0), pytest.raises(KeyboardInterrupt):
        patch.setattr(PartitionLoader, "_commit", dying)
        genarray.load_files(loader, rank=0, _tuning=Tuning(chunk_bytes=200, segment_bytes=1000))
    with task(inputs, "retry") as folder:
        edit(folder / "B/out.vcf")
        genarray.load_files(loader)
    assert_answers(loader, twin_of("AB", [text("A"), text("B", "1/1")]))


def test_ranks_with_workspaces_of_their_own_need_not_agree(inputs):
    loader = prepared(inputs, "relative")
    settings = json.loads(loader.read_text())
    settings["column_partitions"][1]["workspace"] += "1"
    loader.write_text(json.dumps(settings))
    for rank in range(3):
        with task(inputs, rank):
            genarray.load_files(loader, rank=rank)
    assert_answers(loader, twin_of("AB", [text("A"), text("B")]))
