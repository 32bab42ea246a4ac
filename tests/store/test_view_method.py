"""`Store.view` is the command."""

import contextlib
import inspect
import io
from pathlib import Path

import pandas as pd
import pysam
import pytest
from support import surface

import genarray
from genarray.cli.main import main


def test_every_flag_is_a_keyword():
    flags = {action.dest for action in surface.parsers()["genarray view"]._actions}
    of_others = {"store", "array", "snapshot", "help", "alone", "debug"}
    assert {*inspect.signature(genarray.Store.view).parameters} - {"self"} == flags - of_others


@pytest.mark.parametrize(
    "keywords",
    [
        {"regions": "c:3,c:12", "samples": "C,A", "fields": "DP,AD"},
        {"regions_file": "regions", "regions_base": 0, "regions_overlap": "pos"},
        {"samples": "^B", "include": "AC>0", "min_dp": 20, "no_header": True},
        {"samples_file": "^names", "exclude": "POS=8", "min_gq": 1},
        {"samples_where": 'sample="B"', "header_only": True},
        {"gvcf": True, "fasta_ref": "ref.fa", "rank": 0},
        {"output_type": "b", "write_index": True},
    ],
)
def test_it_writes_what_the_command_writes(example, tmp_path, monkeypatch, keywords):
    monkeypatch.chdir(tmp_path)
    Path("regions").write_text("c\t3\t8\n")
    Path("names").write_text("A\n")
    Path("ref.fa").write_bytes(Path(example.reference).read_bytes())
    flags = [
        f"--{key.replace('_', '-')}" + f"={value}" * (value is not True)
        for key, value in keywords.items()
    ]
    assert main(["view", str(example.path), *flags, "-o", "command"]) == 0
    example.store.view(output=Path("method"), **keywords)
    found, expected = (
        {path.suffix: path.read_bytes() for path in tmp_path.glob(f"{name}*")}
        for name in ("method", "command")
    )
    assert found == expected and found[""]


def test_it_takes_lists_and_tables(example, tmp_path):
    table = pd.DataFrame({"chrom": ["c"], "start": [3], "end": [8]})
    example.store.view(
        table, ["B", "A"], ["DP"], regions_base=0, output=tmp_path / "a.vcf.gz", write_index=True
    )
    [record] = pysam.VariantFile(tmp_path / "a.vcf.gz").fetch("c")
    assert (record.pos, [*record.samples], [*record.format]) == (8, ["B", "A"], ["GT", "DP"])


def test_it_prints_where_standard_output_takes_only_text(example):
    with contextlib.redirect_stdout(io.StringIO()) as notebook:
        example.store.view()
        with pytest.raises(genarray.QueryError, match="give an output file"):
            example.store.view(output_type="z")
    assert notebook.getvalue() == example.run("view")


@pytest.mark.parametrize(
    "keywords",
    [
        {"regions": "c", "regions_file": "a.bed"},
        {"regions": "c:1-5", "regions_base": 0},
        {"samples": "A", "samples_file": "names"},
        {"include": "AC>0", "exclude": "AC>1"},
        {"gvcf": True},
        {"gvcf": True, "fasta_ref": "ref.fa", "include": "AC>0"},
        {"no_header": True, "header_only": True},
        {"no_header": True, "output_type": "b"},
        {"output_type": "vcf"},
        {"write_index": True},
    ],
)
def test_what_the_command_refuses_is_refused(example, tmp_path, keywords):
    with pytest.raises(genarray.QueryError):
        example.store.view(output=tmp_path / "a.vcf", **keywords)
    assert not [*tmp_path.iterdir()]
