"""Annotations as their makers save them, and the manual's example."""

import re
import subprocess
from pathlib import Path

import pytest
from support.files import bgzf, write_vcf
from support.repeats import vcf_text, write_fasta

import genarray

LENGTHS = {"c1": 90, "c2": 90}
PLACES = [("c1", 10), ("c1", 20), ("c1", 30), ("c2", 10), ("c2", 20)]
CLEAN = """\
chrom|pos|ref|alt|gene|af|n
c1|10|A|C|x y|0.5|3
c1|20|A|C|5"|.|.
c2|10|A|C|.|1e-5|4
"""


@pytest.fixture
def store(tmp_path):
    lines = [f"{contig} {pos} . A C . . . GT 0/1" for contig, pos in PLACES]
    path = write_vcf(tmp_path / "in.vcf", vcf_text(LENGTHS, ["A"], lines))
    genarray.add_files(tmp_path / "store", [path])
    fasta = write_fasta(tmp_path / "ref.fa", dict.fromkeys(LENGTHS, "A" * 90))
    genarray.build_catalog(tmp_path / "store", fasta)
    return tmp_path / "store"


def indexed(program, folder, text, first=1):
    (path := folder / "t.tsv.gz").write_bytes(bgzf(text.replace("|", "\t").encode(), 16))
    columns = [f"-s{first}", f"-b{first + 1}", f"-e{first + 1}"]
    if subprocess.run([program("tabix"), "-S1", *columns, path], capture_output=True).returncode:
        pytest.skip("this tabix refuses the table")
    return path


def quoted(cells, text=CLEAN):
    return re.sub(
        rf"(?m)(?<![^|\n])({cells})(?![^|\n])", lambda m: '"' + m[0].replace('"', '""') + '"', text
    )


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (CLEAN, 1),
        (quoted(r"[^|\n]*[^0-9|\n][^|\n]*|3|4"), 1),
        (quoted("x y").replace("x y", "x|y").replace('5"', r'"5\""'), 1),
        *((CLEAN.replace("\n", f"\n{blank}\n"), 1) for blank in ("", "\r", "  ", "|||", '""|""')),
        *((CLEAN.replace("|.|.", f"|{na}|{na}"), 1) for na in ("n/a", "N/a", "NaN", '"NA"', "")),
        (CLEAN.replace("0|A", "0.0|A").replace("|3", "|3.0"), 1),
        (re.sub("\n(?=c)", '\n"7"|', CLEAN), 2),
    ],
)
def test_a_table_reads_as_the_clean_one(store, program, tmp_path, text, first):
    path = indexed(program, tmp_path, text, first)
    genarray.annotate(store, path, columns=["gene", "af", "n:Integer"])
    table = genarray.open(store).variants()
    assert table["t.gene"].to_pylist() == ["x y", '5"', None, None, None]
    assert table["t.af"].to_pylist() == [0.5, None, None, 1e-5, None]
    assert table["t.n"].to_pylist() == [3, None, None, 4, None]


def test_positions_in_quotes_are_named_as_the_cause(store, program, tmp_path):
    path = indexed(program, tmp_path, quoted(r"[^|\n]+"))
    with pytest.raises(genarray.InputError, match="a position in quotes"):
        genarray.annotate(store, path, columns=["af"])


def test_the_manual_s_clinvar_example(store, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/annotation.md").read_text()
    kinds = ["Pathogenic", "Likely_pathogenic", "Pathogenic/Likely_pathogenic,_low_penetrance"]
    kinds += ["Conflicting_classifications_of_pathogenicity", "Likely_benign"]
    lines = [f"{c} {pos} . A C . . CLNSIG={k}" for (c, pos), k in zip(PLACES, kinds, strict=True)]
    declarations = """\
##fileformat=VCFv4.2
##INFO=<ID=CLNSIG,Number=.,Type=String,Description="">
##INFO=<ID=AF,Number=A,Type=Float,Description="">
"""
    path = write_vcf(tmp_path / "clinvar.vcf", vcf_text(LENGTHS, [], lines, declarations), "tbi")
    genarray.annotate(store, path, columns="CLNSIG")
    genarray.annotate(store, path, name="gnomad", columns="AF")
    found = genarray.open(store).variants(where=re.search("-i '(clinvar.*)'", manual)[1])
    assert found["clinvar.CLNSIG"].to_pylist() == [kind.split(",") for kind in kinds[:3]]
