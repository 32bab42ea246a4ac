"""TileDB's defaults that would hide, garble or lock away a segment are overridden."""

import multiprocessing
import os
import subprocess
import sys

import pytest
import tiledb
from support.files import run_genarray
from support.small_cohort import assert_answers, twin_of, write_gvcfs

import genarray
from genarray.storage.segment import arrays


@pytest.fixture
def files(tmp_path):
    return write_gvcfs(tmp_path, "AB")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def test_tiledb_s_environment_variables_change_nothing(store, files):
    variables = {"TILEDB_SM_VAR_OFFSETS_BITSIZE": "32", "TILEDB_SM_ENCRYPTION_TYPE": "AES_256_GCM"}
    done = run_genarray("add", store, *files, env=variables)
    assert done.returncode == 0, done.stderr
    assert_answers(store, twin_of("AB"))


def test_a_group_may_change_all_of_a_store_if_the_umask_lets_it(store, files):
    earlier = os.umask(0o002)
    try:
        genarray.add_files(store, files)
    finally:
        os.umask(earlier)
    assert {path.stat().st_mode & 0o777 for path in store.rglob("*")} == {0o664, 0o775}


def test_an_ignored_interrupt_stays_ignored(store, files):
    script = (
        "import signal, sys, genarray; signal.signal(signal.SIGINT, signal.SIG_IGN); "
        "genarray.add_files(sys.argv[1], sys.argv[2:]); signal.raise_signal(signal.SIGINT)"
    )
    assert subprocess.run([sys.executable, "-c", script, store, *files]).returncode == 0


def context_id():
    return id(arrays._context(4))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_loads(store, files):
    genarray.add_files(store, files[:1], threads=4)
    parent = context_id()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(context_id) != parent  # with which it would hang, though not each time
        pool.apply_async(genarray.add_files, [store, files[1:]], {"threads": 4}).get(20)
    assert_answers(store, twin_of("AB"))


def test_a_sandbox_may_refuse_another_scheduler(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setscheduler", refuse)
    assert isinstance(arrays._process_context.__wrapped__(os.getpid(), 1), tiledb.Ctx)
