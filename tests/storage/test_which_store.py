"""A command acts on the store that the user means, and refuses what only looks like one."""

import json
import shutil

import pytest
from support.files import write_loader
from support.small_cohort import CONTIGS, assert_answers, twin_of, write_gvcfs

import genarray
from genarray import StoreError
from genarray.cli.main import main


@pytest.fixture
def files(tmp_path):
    return dict(zip("ABC", write_gvcfs(tmp_path, "ABC"), strict=True))


@pytest.fixture
def original(tmp_path, files):
    assert main(["init", str(tmp_path / "original"), str(files["A"]), "--partitions", "2"]) == 0
    return tmp_path / "original"


def edited(loader, target, **settings):
    target.write_text(json.dumps(json.loads(loader.read_text()) | settings))


@pytest.mark.parametrize("kind", ["as it is", "a second loader", "another vid"])
def test_a_copied_folder_loads_into_the_copy(original, tmp_path, kind):
    name = "second.json" if kind == "a second loader" else "loader.json"
    vid = shutil.copy(original / "vid.json", tmp_path)
    changes = {"vid_mapping_file": vid} if kind == "another vid" else {}
    edited(original / "loader.json", original / name, **changes)
    copy, before = shutil.copytree(original, tmp_path / "copy"), {*original.iterdir()}
    assert {entry.workspace for entry in genarray.status(copy)} == {str(copy)}
    genarray.load_files(copy / name, rank=1)
    genarray.Importer(copy / name, 0).write()
    assert_answers(copy, twin_of("A"))
    assert {*original.iterdir()} == before


def test_a_loader_that_was_copied_alone_stands_for_its_store(original, tmp_path):
    (tmp_path / "log").mkdir()  # a workflow's own
    genarray.load_files(shutil.copy(original / "loader.json", tmp_path))
    assert_answers(original, twin_of("A"))


def test_add_says_when_it_creates_a_store(tmp_path, files, capfd):
    for name, is_new in ("A", True), ("B", False):
        assert main(["add", str(tmp_path / "store"), str(files[name])]) == 0
        assert (f"created a new store, {tmp_path / 'store'}," in capfd.readouterr().err) == is_new


def two_stores(tmp_path, files, first, second):
    """A loader that has the start of the genome from one store, and the rest from another."""
    for name, samples in ("one", first), ("two", second):
        genarray.add_files(tmp_path / name, [files[sample] for sample in samples])
    partitions = [
        {"begin": begin, "workspace": str(tmp_path / name), "array": "variants"}
        for name, begin in (("one", 0), ("two", 700))
    ]
    edited(tmp_path / "one/loader.json", tmp_path / "both.json", column_partitions=partitions)
    return tmp_path / "both.json"


@pytest.mark.parametrize("samples", [("A", "B"), ("AB", "BA"), ("AB", "AC")])
def test_a_loader_whose_stores_rows_clash_is_refused(tmp_path, files, samples):
    loader = two_stores(tmp_path, files, *samples)
    for act in (
        genarray.open,
        genarray.load_files,
        genarray.status,
        genarray.compact,
        lambda loader: genarray.remove_samples(loader, "A"),
        lambda loader: [*genarray.Query({"scan_full": True}, loader).calls()],
    ):
        with pytest.raises(StoreError, match=r"one has \w on row \d, and .*two has \w on row \d"):
            act(loader)
    assert_answers(tmp_path / "one", twin_of(samples[0]))


def test_a_rename_that_reached_one_workspace_can_be_finished(tmp_path, files):
    loader = two_stores(tmp_path, files, "AB", "AB")
    genarray.rename_sample(tmp_path / "one", "A", "Z")
    assert genarray.rename_sample(loader, "A", "Z")
    assert genarray.open(loader).samples == ["Z", "B"]


@pytest.mark.parametrize("has_loader", [True, False])
def test_a_genomicsdb_workspace_is_not_an_empty_store(tmp_path, files, capfd, has_loader):
    loader, workspace = write_loader(tmp_path, [files["A"]], CONTIGS), tmp_path / "workspace"
    (workspace / "chr1$1$1000").mkdir(parents=True)
    (workspace / "__tiledb_workspace.tdb").touch()
    assert [entry.state for entry in genarray.status(loader)] == ["pending"]
    (workspace / "chr1$1$1000/__array_schema.tdb").touch()
    if has_loader:
        shutil.copy(loader, workspace / "loader.json")
    reads = [[name, each] for name in ("info", "view", "status") for each in (workspace, loader)]
    for command in *reads, ["add", workspace, files["B"]], ["init", workspace, files["B"]]:
        assert main([*map(str, command)]) == 1
        assert "is a GenomicsDB workspace" in capfd.readouterr().err
    genarray.load_files(loader)
    assert_answers(workspace, twin_of("A"))
