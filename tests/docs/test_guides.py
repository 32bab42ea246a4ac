"""Every command block of the manual runs, and prints what the page shows."""

import os
import re
from pathlib import Path

import pytest
from support.guides import Page, directives, matches

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    page = Page(tmp_path)
    return lambda text: (page.run(text), page.mismatches)


@pytest.mark.parametrize(
    "path", [each for each in PAGES if "```" in each.read_text()], ids=lambda path: path.stem
)
def test_a_page(path, run, program, request):
    text = path.read_text()
    for name in " ".join(directives(text, "needs")).split():
        program(name)
    for name in " ".join(directives(text, "fixture")).split():
        request.getfixturevalue(name)
    rewritten, mismatches = run(text)
    if mismatches and os.environ.get("GENARRAY_REWRITE_DOCS"):
        path.write_text(rewritten)
    assert not mismatches, "\n".join(
        "In the block at line {}: {}The page shows:\n{}It prints:\n{}".format(*each)
        for each in mismatches
    )


def test_the_released_tutorial_still_works(run, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)  # it was run in a clone
    text = Path(__file__).with_name("tutorial-0.1.0.md").read_text()
    assert run(text) == (text, [])
    assert all(Path(name).stat().st_size for name in ("pca.png", "common.bed", "variants.parquet"))


def test_blocks_share_their_folder_variables_and_names(run):
    text = (
        "<!-- file: in/a.txt -->\n```text\none\n```\n<!-- setup: export B=two -->\n"
        "```sh\ncd in\n```\n```python\nword = open('a.txt').read().strip()\n```\n"
        "- A list\n\n    ```console\n    $ echo $B \\\n      three\n    two\t...\n    ```\n"
        "```pycon\n>>> word\n'one'\n```\n<!-- not run: it fails -->\n```sh\nfalse\n```\n"
    )
    assert run(text) == (text, [])
    assert "B" not in os.environ


def test_wrong_output_is_found_and_rewritten(run):
    text = "```console\n$ echo 1\n{}$ true\n```\n```pycon\n>>> print('a\\n\\nb')\n{}>>> 2\n2\n```\n"
    rewritten, mismatches = run(text.format("2\n", ""))
    assert rewritten == text.format("1\n", "a\n<BLANKLINE>\nb\n")
    assert [each.printed for each in mismatches] == ["1\n", "a\n\nb\n"]
    assert not matches("a b\n", "a\nb\n")


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "false\ntrue"),
        ("sh", "genarray view absent | cat"),
        ("console", "$ false"),
        ("console", "true"),
        ("pycon", ">>> 1 / 0"),
        ("python", "assert 0"),
        ("bash", "true"),
        ("", "true"),
    ],
)
def test_a_failing_or_unknown_block_is_found(run, language, code):
    with pytest.raises(AssertionError):
        run(f"```{language}\n{code}\n```\n")


def test_no_command_hides_in_a_block_that_is_only_shown():
    shown = [re.findall(r"(?<!-->\n)```text\n(.*?)```", each.read_text(), re.S) for each in PAGES]
    assert [block for page in shown for block in page if re.search(r"(?m)^\$ ", block)] == []
