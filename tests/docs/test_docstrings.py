"""Every public docstring gives its arguments and an example, and the example prints what it shows.

With GENARRAY_REWRITE_DOCS=1, the real output is written into the source.
"""

import enum
import inspect
import os
import re
import shlex
import shutil
import textwrap
from contextlib import chdir
from pathlib import Path

import pytest
from support import surface
from support.guides import Page

import genarray
from genarray.cli.main import main

PUBLIC = surface.python_names()


def needs_a_docstring(name, value):
    """A protocol's method, such as `__len__`, needs none unless a user gives it an argument."""
    if isinstance(value, type):
        return not issubclass(value, enum.Enum)  # a compiled list of constants
    is_protocol = re.search(r"\.__(?!getitem__)", name)
    return (inspect.isfunction(value) or isinstance(value, property)) and not is_protocol


DOCUMENTED = {name: value for name, value in PUBLIC.items() if needs_a_docstring(name, value)}


def section(value, title):
    text = inspect.cleandoc(value.__doc__ or "") + "\n"
    found = re.search(rf"^{title}:\n((?:    .*\n)+)", text, re.M)
    return textwrap.dedent(found[1]) if found else ""


def names_in(value, title):
    entries = re.findall(r"^(\S[^:\n]*): \S", section(value, title), re.M)
    return [name.lstrip("*") for entry in entries for name in entry.split(", ")]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_docstring_gives_the_arguments_and_attributes(name):
    value = DOCUMENTED[name]
    arguments = surface.parameters_of(value) if surface.is_called_by_users(name, value) else []
    assert names_in(value, "Args") == [each.name for each in arguments]
    if isinstance(value, type):
        members = (key for key in surface.members_of(value) if not key.startswith("_"))
        attributes = {key for key in members if f"{name}.{key}" not in DOCUMENTED}
        assert attributes - {*names_in(value, "Args")} == {*names_in(value, "Attributes")}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The folder that the package's docstring prepares, and a copy of it."""
    work, copy = tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp("copy")
    with chdir(work):
        for command in re.findall(r"^ +genarray (.*)", genarray.__doc__, re.M):
            assert not main(shlex.split(command))
    shutil.copytree(work, copy, ignore=shutil.ignore_patterns("data"), dirs_exist_ok=True)
    return work, copy


@pytest.fixture
def page(prepared, tmp_path, monkeypatch):
    """Each example starts afresh, but at the same path, since a loader's paths are absolute."""
    work, copy = prepared
    for path in {*work.iterdir()} - {work / "data"}:
        path.rename(tmp_path / path.name)
    shutil.copytree(copy, work, dirs_exist_ok=True)
    monkeypatch.chdir(work)
    monkeypatch.setenv("MPLBACKEND", "agg")
    page = Page(tmp_path)
    page.names["genarray"] = genarray
    return page


@pytest.mark.parametrize("name", DOCUMENTED)
def test_an_example(name, page):
    value = DOCUMENTED[name]
    example = section(value, "Example")
    rewritten = page.pycon(example)
    if page.mismatches and os.environ.get("GENARRAY_REWRITE_DOCS"):
        path = Path(inspect.getsourcefile(getattr(value, "fget", value)))
        indent = " " * (12 if "." in name else 8)
        old, new = (
            textwrap.indent(each, indent) + indent[4:] + '"""' for each in (example, rewritten)
        )
        path.write_text(path.read_text().replace(old, new))
    assert page.mismatches == []
