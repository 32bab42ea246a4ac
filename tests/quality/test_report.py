"""What the report marks."""

import gzip
import re
import shutil
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from support.files import reference_of, write_vcf
from support.relatives import NAMES
from support.repeats import vcf_text, write_fasta

import genarray
from genarray.quality.report.measures import outliers

HOSTILE = "<img src=x onerror=alert(1)>&amp;"


def page_of(store, path, **options):
    genarray.open(store).write_report(path, **options)
    html = path.read_text()
    return fromstring(html[html.index("<body>") : html.index("</html>")])


def rows_of(page, heading):
    """Of the table with that heading; a marked cell begins with a star."""
    for table in page.iter("table"):
        if heading in (cell.text for cell in table.iter("th")):
            return [
                ["*" * len(cell) + "".join(cell.itertext()) for cell in row] for row in table[1]
            ]
    return []


def test_a_ratio_over_nothing_is_the_worst_outlier(tmp_path):
    rng, names, lines = np.random.default_rng(0), [f"s{n}" for n in range(12)], []
    for pos in range(1, 1600, 4):
        ref, alt = [("A", "G"), ("A", "C"), ("A", "AC"), ("AA", "A")][pos // 4 % 4]
        calls = rng.choice(["0/0", "0/1", "1/1"], len(names), p=[0.4, 0.4, 0.2]).tolist()
        calls[0] = "0/1" if pos < 4 * 229 else "0/0"
        calls[1] = "0/0" if alt == "C" else calls[1]
        calls[2] = "0/0" if len(ref + alt) > 2 else calls[2]
        calls[3] = "./."
        calls[4] = "0/0" if len(ref) > 1 else calls[4]
        lines.append(f"1 {pos} . {ref} {alt} . . . GT {' '.join(calls)}")
    path = write_vcf(tmp_path / "cohort.vcf", vcf_text({"1": 1600}, names, lines))
    genarray.add_files(store := tmp_path / "store", [path])
    genarray.build_catalog(store, write_fasta(tmp_path / "ref.fa", {"1": "AATG" * 400}))
    page = page_of(store, tmp_path / "report.html")
    found = {tuple(row[:3]) for row in rows_of(page, "Outlier")}
    assert found >= {
        ("s0", "Het / hom-alt", "∞"),
        ("s1", "Ti/Tv", "∞"),
        ("s2", "Insertions / deletions", "none"),
        ("s3", "Het / hom-alt", "none"),
        ("s3", "Call rate, %", "0"),
        ("s4", "Insertions / deletions", "∞"),
    }
    listed = rows_of(page, "All variants")
    assert [row[0] for row in listed[:5]] == [f"*{name}" for name in names[:5]]
    assert ("*∞" in listed[0], listed[0][-2:]) == (True, ["229", "0"])
    dots = [each for each in page.iter("circle") if each[0].text == "s0: ∞"]
    assert [(each.get("class"), 0 < float(each.get("cy")) < 30) for each in dots] == [
        ("outlier", 1)
    ]


def test_a_missing_value_takes_no_part_in_the_spread():
    values = np.array([10, np.nan, 11, 9, 10.5, 30])
    assert outliers(values).tolist() == [False] * 5 + [True]
    assert not outliers(values[1:]).any()


def test_duplicates_relatives_sexes_and_wrong_parents(relatives, tmp_path):
    store = shutil.copytree(relatives, tmp_path / "store")
    genarray.rename_sample(store, "copy", HOSTILE)
    changes = {"sample": ["s7", "daughter"], "sex": ["male", "female"], "father": [None, "s0"]}
    genarray.set_samples(store, changes)
    page = page_of(store, tmp_path / "report.html")
    assert not [*page.iter("img")]
    found = {(row[0], row[1]): row[2:] for row in rows_of(page, "Outlier")}
    assert found.pop(("daughter", "Mendel errors, %"))[1] == "near 0"
    assert found == {
        ("s5", "Duplicate of"): [HOSTILE, ""],
        ("s7", "Sex"): ["female", "male"],
        (HOSTILE, "Duplicate of"): ["s5", ""],
    }
    pairs = [row[:4] for row in rows_of(page, "Kinship")]
    assert pairs[0] == ["*s5", f"*{HOSTILE}", "*duplicate", ""]
    assert ["dad", "son", "first-degree, parent-child", "parent-child"] in pairs
    assert ["dad", "daughter", "first-degree, parent-child", ""] in pairs
    assert ["son", "daughter", "first-degree, siblings", "a parent in common"] in pairs
    assert "*male" in rows_of(page, "All variants")[NAMES.index("s7")]
    variants = genarray.open(store).variants(where="ac>0 && hwe<0.001")
    assert rows_of(page, "Tested")[0][2] == str(len(variants)) != "0"


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"region": "Y"}, "kinship is of the autosomes"),
        ({"region": "1:1-30"}, "too few sites to tell"),
        ({"region": "1:6001"}, "no sample has a het call"),
        ({"region": "1:1-30", "samples": []}, "not two samples"),
    ],
)
def test_it_says_why_it_names_no_relatives(relatives, tmp_path, options, text):
    page = page_of(relatives, tmp_path / "report.html", **options)
    assert text in "".join(page.itertext())
    assert not rows_of(page, "Kinship")


@pytest.mark.filterwarnings("ignore:.*disagree on the length")
def test_the_ceu_trio_s_gvcf(shared, tmp_path):
    """It has only the daughter. Declared as her own mother, she fits and is a duplicate."""
    path, store = shared / "public/real/CEUTrio.20.21.gatk3.4.g.vcf.bgz", tmp_path / "store"
    text = gzip.decompress(path.read_bytes()).decode()
    again = write_vcf(tmp_path / "again.vcf", text.replace("\tNA12878\n", "\tagain\n"))
    genarray.add_files(store, [path, again])
    genarray.build_catalog(store, write_fasta(tmp_path / "ref.fa", reference_of([path])))
    genarray.set_samples(store, {"sample": ["NA12878"], "mother": ["again"]})
    opened, hets = genarray.open(store), len(re.findall(r"\t0/[1-9]:", text))
    [pair], row = opened.kinship().to_pylist(), opened.stats().to_pylist()[0]
    assert (pair["kinship"], pair["relation"], pair["hethet"]) == (0.5, "duplicate", hets)
    assert (row["mendel_errors"], row["mendel_sites"]) == (0, len(re.findall(r"\t./[1-9]:", text)))
    assert row["call_rate"] > 0.99 and 30 < row["mean_depth"] < 100
    assert rows_of(page_of(store, tmp_path / "report.html"), "All variants")[0][0] == "*NA12878"
