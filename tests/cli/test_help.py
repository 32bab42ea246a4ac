"""--help, and the reference that is made from it."""

import re

import pytest
from support import command_reference, surface

from genarray.cli.main import COMMAND_GROUPS, main


def printed(capsys, *words, status):
    with pytest.raises(SystemExit) as ending:
        main(words)
    assert ending.value.code == status
    return capsys.readouterr()


def test_help_lists_each_command_once_under_its_task(capsys):
    text = printed(capsys, "--help", status=0).out
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", text, re.M))
    listed = [name for t in COMMAND_GROUPS for name in re.findall(r"^  (\w+)", sections[t], re.M)]
    assert [f"genarray {name}" for name in listed] == [*surface.parsers()][1:]
    assert "  add       Load gVCFs" in sections["load samples"]


def test_no_command_gets_the_list_of_commands(capsys):
    assert printed(capsys, status=2).err == printed(capsys, "--help", status=0).out


def test_a_usage_error_is_not_buried_in_options(capsys):
    assert printed(capsys, "report", "cohort", status=2).err.splitlines() == [
        "usage: genarray report STORE -o FILE [options]",
        "genarray report: error: the following arguments are required: -o/--output",
    ]


@pytest.mark.parametrize("columns", ["40", "200"])
def test_the_command_reference_is_current(monkeypatch, columns):
    """If it is not, run `make reference`."""
    monkeypatch.setenv("COLUMNS", columns)
    written = command_reference.PAGE.read_text()
    assert written.splitlines() == command_reference.page_text().splitlines()


def test_help_text_is_not_taken_for_markdown():
    text = "sets <NON_REF> or * by --min=-inf | a child's 'af<1', as genarray log does"
    assert command_reference.markdown(text) == (
        r"sets &lt;NON_REF&gt; or \* by `--min=-inf` \| a child's `'af<1'`, as `genarray log` does"
    )
