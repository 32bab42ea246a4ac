"""What is public stays as it is, and is documented."""

import argparse
import inspect
import re
import shlex
from pathlib import Path

import pytest
from support import surface

import genarray
from genarray.cli.main import build_parser

DOCS = Path(__file__).resolve().parents[1] / "docs"
PARSERS = surface.parsers()


def test_the_surface_is_as_pinned():
    """A line may be added to surface.txt. One that changes or goes breaks someone's script."""
    assert surface.listing().splitlines() == surface.PINNED.read_text().splitlines()


def test_no_other_name_is_imported_on_first_use():
    assert dir(genarray) == sorted(genarray.__all__)
    assert not hasattr(genarray, "open_store")


def test_the_reference_has_every_name_and_argument():
    spans, missing = re.findall("`([^`\n]+)`", (DOCS / "api.md").read_text()), []
    for name, value in surface.python_names().items():
        wanted = name.rpartition(".")[2]
        if "." in name and wanted.startswith("__"):
            continue
        if surface.is_called_by_users(name, value):
            bare = [each.replace(default=each.empty) for each in surface.parameters_of(value)]
            wanted += str(inspect.Signature(bare))
        if wanted not in spans:
            missing.append(f"{wanted}, for {name}")
    assert missing == []


def test_every_export_option_is_documented():
    text, options = (DOCS / "exports.md").read_text(), surface.export_options().values()
    assert [each.name for own in options for each in own if f"`{each.name}" not in text] == []


@pytest.mark.parametrize("command", PARSERS)
def test_help_has_an_example_that_parses(command):
    examples = re.search(r"^example:\n((?:  .*\n)+)", PARSERS[command].format_help(), re.M)[1]
    for example in examples.splitlines():
        words = shlex.split(example)
        options = build_parser().parse_args(words[words.index("genarray") + 1 :])
        assert command in ("genarray", options.parser.prog)


@pytest.mark.parametrize("command", PARSERS)
def test_help_explains_every_argument(command):
    actions = PARSERS[command]._actions
    own = (each for each in actions if not isinstance(each, argparse._SubParsersAction))
    assert [each.dest for each in own if not each.help] == []
