"""A reference gives its own bases or an error, whatever its index and its other readers."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.files import bgzf

import genarray
from genarray.formats import fasta
from genarray.formats.fasta import Fasta

BASES = {name: "".join(random.Random(name).choices("ACGT", k=30_030)) for name in "abc"}
every_form = pytest.mark.parametrize("pack", [bytes, lambda data: bgzf(data, 999)], ids=["", "gz"])


def write(path, pack, width=60, title="", line_end="\n", bases=BASES):
    lines = []
    for name, text in bases.items():
        lines += [f">{name}{title}", *(text[at : at + width] for at in range(0, len(text), width))]
    path.write_bytes(pack(line_end.join(lines).encode()))
    return str(path)


@every_form
@pytest.mark.parametrize(
    "layout",
    [{"width": 70}, {"width": 10**6}, {"line_end": "\r\n"}, {"title": " x" * 5000}],
    ids=["full last line", "one line", "CRLF", "long title"],
)
def test_any_layout_is_read(tmp_path, pack, layout):
    reference = Fasta(write(tmp_path / "ref.fa", pack, **layout))
    assert {name: reference.bases(name, 0, 30_030).decode() for name in BASES} == BASES


@every_form
@pytest.mark.parametrize(
    "change",
    [{"width": 50}, {"title": " dna"}, {"bases": dict(reversed(BASES.items()))}],
    ids=["rewrapped", "retitled", "reordered"],
)
def test_the_index_of_an_earlier_file_is_refused(tmp_path, pack, change):
    Fasta(write(tmp_path / "ref.fa", pack))
    (tmp_path / "ref.fa.fai").rename(tmp_path / "earlier")
    path = Fasta(write(tmp_path / "ref.fa", pack, **change)).path
    (tmp_path / "earlier").replace(tmp_path / "ref.fa.fai")
    with pytest.raises(genarray.QueryError, match="does not fit its index"):
        Fasta(path).bases("a", 1000, 1010)


@every_form
def test_an_index_appears_whole_or_not_at_all(tmp_path, monkeypatch, pack):
    def fail(descriptor):
        raise OSError

    monkeypatch.setattr(fasta.os, "fsync", fail)
    with pytest.raises(genarray.QueryError, match="cannot read the reference"):
        Fasta(write(tmp_path / "ref.fa", pack))
    assert [each.name for each in tmp_path.iterdir()] == ["ref.fa"]


def test_threads_share_a_reference(tmp_path):
    reference = Fasta(write(tmp_path / "ref.fa", bytes))

    def read(name):
        return {reference.bases(name, 0, 30_000).decode() for _ in range(500)}

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read, BASES)) == [{text[:30_000]} for text in BASES.values()]
