"""Fixtures for what lives outside the repository, or is shared by several files."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support.outside import absent

BIN = Path(sys.executable).parent


@pytest.fixture(scope="session", autouse=True)
def interpreter_first_on_path():
    """Child processes find this environment's programs, whether or not it is activated."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(BIN), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and checkers beside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        absent(folder)
    return folder


@pytest.fixture(scope="session")
def program():
    """A function from a program's name to its path."""

    def find(name):
        path = shutil.which(name, path=BIN) or shutil.which(name)
        if path is None:
            absent(name)
        return Path(path)

    return find


@pytest.fixture(scope="session")
def relatives(tmp_path_factory):
    """The store of support/relatives.py, with its pedigree. Its VCF lies beside it."""
    from support.relatives import LENGTHS, catalogued, cohort_text, table_of

    return catalogued(tmp_path_factory.mktemp("relatives"), cohort_text(), LENGTHS, table_of())
