"""A log that is lost, cut short or outdated costs no segment, and nor does a full disk."""

import errno
import shutil
import subprocess
import sys

import pytest
from support.files import write_vcf
from support.small_cohort import assert_answers, gvcf, header, twin_of, variant, write_gvcfs
from support.stores import GENARRAY, NOW, segments_in_use, segments_on_disk

import genarray
from genarray import GenarrayWarning, StoreError
from genarray.cli.main import main
from genarray.ingest.partition import PartitionLoader
from genarray.runtime.tuning import Tuning
from genarray.storage.log.files import LogFiles

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


@pytest.fixture
def files(tmp_path):
    return dict(zip("ABC", write_gvcfs(tmp_path, "ABC"), strict=True))


@pytest.fixture
def store(tmp_path, files):
    """Of A and then B. The folder `older` is its log from between the two."""
    genarray.add_files(tmp_path / "store", files["A"])
    shutil.copytree(tmp_path / "store/log", tmp_path / "older")
    genarray.add_files(tmp_path / "store", files["B"])
    shutil.copytree(tmp_path / "store/log", tmp_path / "whole")
    return tmp_path / "store"


def put_back(store, name):
    shutil.rmtree(store / "log", ignore_errors=True)
    shutil.copytree(store.with_name(name), store / "log")


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def import_sample(store, records):
    importer = genarray.Importer(store / "loader.json", _tuning=Tuning(segment_bytes=600))
    rows = {0: genarray.SampleInfo("S", 9)}
    importer.add_sorted_iterator("S", header("S"), records, sample_index_to_info=rows)
    importer.import_batch()


LOSSES = {
    "no log": lambda store: shutil.rmtree(store / "log"),
    "no commits": lambda store: [path.unlink() for path in store.glob("log/*/*.json")],
    "only segments and JSON": lambda store: (
        shutil.rmtree(store / "log"),
        (store / "last-commit").unlink(),
    ),
    "no last commit": lambda store: max(store.glob("log/0*/*.json")).unlink(),
    "no first commit": lambda store: min(store.glob("log/0*/*.json")).unlink(),
    "an older log": lambda store: put_back(store, "older"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_every_command_says_that_the_store_is_damaged(store, files, tmp_path, capfd, loss):
    LOSSES[loss](store)
    before, loader = everything_in(store), store / "loader.json"
    query = tmp_path / "query.json"
    query.write_text('{"scan_full": true}')
    commands = [
        ["add", store, files["C"]],
        ["add", store, "--resume"],
        ["init", store, files["C"]],
        ["init", store, files["C"], "--append"],
        ["load", loader],
        ["query", "-j", query, "-l", loader],
        ["vacuum", store, "--now"],
        ["remove", store, "A"],
        ["rename", store, "A", "Z"],
        ["export", store, "--format", "parquet", "-o", tmp_path / "out"],
        *([name, store] for name in ("view", "info", "status", "log", "compact", "verify")),
        *([name, loader] for name in ("view", "info", "status", "catalog", "stats", "vacuum")),
    ]
    for command in commands:
        assert (main([*map(str, command)]), "damaged" in capfd.readouterr().err) == (1, True)
    with pytest.raises(StoreError, match="damaged"):
        import_sample(store, [variant("chr1", 9)])
    with pytest.raises(StoreError, match="damaged"):
        genarray.Importer(loader).write()
    assert everything_in(store) == before
    put_back(store, "whole")
    assert_answers(store, twin_of("AB"))


def test_a_log_that_goes_during_a_load_gets_no_commit(store):
    def records():
        yield variant("chr1", 9)
        shutil.rmtree(store / "log/00000000")

    with pytest.raises(StoreError, match="has gone since"):
        import_sample(store, records())
    assert not [*store.glob("log/0*")]


@pytest.mark.parametrize("is_backup", [True, False])
def test_vacuum_keeps_what_its_log_does_not_account_for(store, files, is_backup):
    if is_backup:
        store = shutil.copytree(store, store.with_name("backup"))
    else:
        (store / "last-commit").unlink()
    segments = segments_on_disk(store)
    put_back(store, "older")
    assert_answers(store, twin_of("A"))
    [kept] = segments - segments_in_use(store)
    genarray.add_files(store, files["C"])
    genarray.remove_samples(store, "C")
    with pytest.warns(GenarrayWarning, match=f"does not account for variants/{kept.name},"):
        assert genarray.vacuum(store, keep=NOW).segments == 1
    with pytest.warns(GenarrayWarning, match=kept.name):
        assert genarray.verify(store).problems == []
    assert segments_on_disk(store) == segments
    put_back(store, "whole")
    (store / "last-commit").unlink()
    assert_answers(store, twin_of("AB"))


def test_a_folder_that_was_emptied_starts_afresh(store, files):
    shutil.rmtree(store / "log")
    shutil.rmtree(store / "variants")
    genarray.add_files(store, files["C"])
    assert_answers(store, twin_of("C"))


KILLED_IMPORT = """
import os, sys, genarray
from genarray.storage.log.commits import Log
Log.commit = lambda *_: os._exit(9)
importer = genarray.Importer(sys.argv[1])
rows = {0: genarray.SampleInfo("S", 9)}
importer.add_sorted_iterator("S", sys.argv[2], [sys.argv[3]], sample_index_to_info=rows)
importer.import_batch()
"""


def test_a_first_import_that_was_killed_is_no_damage(tmp_path, files):
    store, record = tmp_path / "store", variant("chr1", 9)
    assert main(["init", str(store), str(files["A"])]) == 0
    command = [sys.executable, "-c", KILLED_IMPORT, store / "loader.json", header("S"), record]
    assert subprocess.run(command, check=False).returncode == 9
    assert len(segments_on_disk(store)) == 1
    import_sample(store, [record])
    assert genarray.vacuum(store).segments == 1
    assert segments_on_disk(store) == segments_in_use(store)
    assert not [*store.glob("log/workers/*"), *store.glob("log/tombstones/*")]


def refuse_commits(patch, while_):
    def create(*arguments, real=LogFiles.create):
        if while_():
            raise OSError(errno.EDQUOT, "over the quota")
        return real(*arguments)

    patch.setattr(LogFiles, "create", create)


def test_vacuum_makes_room_for_its_own_commit(store, monkeypatch):
    genarray.compact(store)
    seen = []
    refuse_commits(monkeypatch, lambda: seen.append(len(segments_on_disk(store))) or seen[-1] == 3)
    assert genarray.vacuum(store, keep=NOW).segments == 2
    assert seen == [3, 2]
    assert genarray.verify(store).problems == []
    assert_answers(store, twin_of("AB"))


def test_a_load_does_not_resume_from_what_an_unrecorded_vacuum_deleted(store, files, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(PartitionLoader, "_commit_if_sound", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            genarray.add_files(store, files["C"])
        refuse_commits(patch, lambda: True)
        with pytest.warns(GenarrayWarning, match="could not record this vacuum"):
            assert genarray.vacuum(store, keep=NOW).segments == 1
    genarray.add_files(store, files["C"])
    assert_answers(store, twin_of("ABC"))


FULL_DISK = """
mount -t tmpfs -o size=4m none "$1" || exit 77
set -e
"$0" add "$1/store" "$2" -q; "$0" add "$1/store" "$3" -q; "$0" remove "$1/store" B
cat /dev/zero > "$1/filler" || true
"$0" vacuum "$1/store" --now; "$0" verify "$1/store"
cp -r "$1/store" "$4"
"""


def test_vacuum_on_a_disk_that_is_really_full(tmp_path, program):
    (disk := tmp_path / "disk").mkdir()
    inputs = [write_vcf(tmp_path / f"{name}.vcf", gvcf(name)) for name in "AB"]
    private = [program("unshare"), "-rm", "sh", "-c", FULL_DISK, GENARRAY]
    done = subprocess.run(
        [*private, disk, *inputs, tmp_path / "after"], capture_output=True, text=True, check=False
    )
    if done.returncode == 77 or done.stderr.startswith("unshare"):
        pytest.skip("no file system can be mounted here")
    assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
    assert len(segments_on_disk(tmp_path / "after")) == 1
    assert_answers(tmp_path / "after", twin_of("A"))
