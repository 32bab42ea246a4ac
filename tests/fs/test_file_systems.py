"""A store relies on no more than file systems promise, and says what one refuses."""

import errno
import os
import shutil
import stat
from pathlib import Path

import pysam
import pytest
from support.small_cohort import assert_answers, gvcf, twin_of, write_gvcfs

import genarray
from genarray.export.output import write_text, write_vcf
from genarray.fs.drafts import published
from genarray.fs.local import LocalPath
from genarray.storage.log import files as log_files
from genarray.storage.log.commits import Log
from genarray.workflows.init import init_workspace


@pytest.fixture
def files(tmp_path):
    return write_gvcfs(tmp_path, "A")


@pytest.fixture
def synced(monkeypatch):
    """The inodes, in order."""
    found = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: found.append(os.fstat(descriptor).st_ino))
    return found


def refusal(number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    return refuse


def test_folders_that_another_made_are_synced(tmp_path, files, synced):
    store = tmp_path / "new/store"
    (store / "log/00000000").mkdir(parents=True)
    (store / "variants").mkdir()
    genarray.add_files(store, files)
    folders = [tmp_path, store.parent, store, store / "log", store / "variants"]
    assert [folder for folder in folders if folder.stat().st_ino not in synced] == []


def test_a_commit_syncs_the_folder_of_the_one_before(tmp_path, files, synced, monkeypatch):
    monkeypatch.setattr(log_files, "_COMMITS_IN_FOLDER", 2)
    genarray.add_files(tmp_path / "store", files)
    log = Log(tmp_path / "store")
    synced.clear()
    genarray.rename_sample(tmp_path / "store", "A", "B")
    assert log.files.folder_of(log.state.commit).stat().st_ino in synced


def test_a_link_that_was_made_but_reported_taken(tmp_path, files, monkeypatch):
    """As when a network repeats the request, where each name has an inode of its own."""

    def link(draft, path):
        shutil.copy(draft, path)
        raise FileExistsError

    monkeypatch.setattr(os, "link", link)
    assert genarray.add_files(tmp_path / "store", files).loaded == [0]
    assert_answers(tmp_path / "store", twin_of("A"))


def test_a_file_system_without_hard_links(tmp_path, files, monkeypatch):
    monkeypatch.setattr(os, "link", refusal(errno.EPERM))
    with pytest.raises(OSError, match="needs a file system with hard links"):
        genarray.add_files(tmp_path / "store", files)


def test_a_file_system_that_cannot_sync_folders(tmp_path, files, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            refusal(errno.EINVAL)()

    monkeypatch.setattr(os, "fsync", fsync)
    assert genarray.add_files(tmp_path / "store", files).loaded == [0]


def test_a_path_that_goes_up_from_a_link(tmp_path, files):
    (tmp_path / "real/below").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real/below")
    genarray.add_files(tmp_path / "link/../store", files)
    assert not (tmp_path / "store").exists()
    for name in "real/store", "link/../store":
        assert_answers(tmp_path / name, twin_of("A"))


def test_an_output_that_does_not_fit_is_named(tmp_path):
    with pytest.raises(OSError, match=r"No space left on device: '.*/out.vcf'"):
        write_text(map(refusal(errno.ENOSPC), "x"), str(tmp_path / "out.vcf"))
    assert list(tmp_path.iterdir()) == []


def test_what_is_drafted_gets_its_mode_from_the_umask(tmp_path, files):
    earlier = os.umask(0o002)
    try:
        genarray.add_files(tmp_path / "store", files)
        write_text([b"text"], str(tmp_path / "out.vcf"))
        genarray.open(tmp_path / "store").export("parquet", tmp_path / "out.parquet")
        [folder] = genarray.split_files(tmp_path / "store/loader.json", tmp_path / "split")
    finally:
        os.umask(earlier)
    made = [*tmp_path.glob("out.*"), *tmp_path.glob("store/log/*/*"), *folder.iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in made} == {0o664}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o775


def test_a_failure_elsewhere_is_not_blamed_on_the_draft(tmp_path):
    with pytest.raises(FileNotFoundError, match="input"), published(tmp_path / "out") as draft:
        draft.mkdir()
        (tmp_path / "input").read_bytes()
    assert list(tmp_path.iterdir()) == []


def test_an_index_that_does_not_fit_is_not_left(tmp_path, monkeypatch):
    def index(path, csi, **_):
        Path(f"{path}.{'csi' if csi else 'tbi'}").touch()
        raise OSError

    monkeypatch.setattr(pysam, "tabix_index", index)
    path = tmp_path / "a.vcf.gz"
    with pytest.raises(genarray.GenarrayError, match="is written, but cannot be indexed"):
        write_vcf([gvcf("A").encode()], str(path), None, True)
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_is_named_by_init_and_export(tmp_path, files, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "Error writing bytes to file. Detail: [errno 28]")

    genarray.add_files(tmp_path / "store", files)
    monkeypatch.setattr("pyarrow.parquet.ParquetWriter", fail)
    with pytest.raises(OSError, match=r"28\] No space left on device: '.*/out.parquet'"):
        genarray.open(tmp_path / "store").export("parquet", tmp_path / "out.parquet")
    monkeypatch.setattr(os, "fsync", refusal(errno.ENOSPC))
    with pytest.raises(OSError, match=r"No space left on device: '.*/new/.*json'"):
        init_workspace(tmp_path / "new", files)


def test_a_file_that_another_vacuum_deletes_meanwhile_has_no_size(tmp_path, monkeypatch):
    (tmp_path / "kept").write_text("abc")
    monkeypatch.setattr(os, "walk", lambda path: [(str(path), [], ["gone", "kept"])])
    assert LocalPath(tmp_path).sizes() == {"kept": 3}
    (tmp_path / "gone").symlink_to("nowhere")  # an input must not seem to lack that file
    with pytest.raises(FileNotFoundError):
        LocalPath(tmp_path).sizes()
