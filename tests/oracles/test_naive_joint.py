"""Holds the twins of joint genotyping to the outputs of GATK and GLnexus themselves."""

import json
import re
from functools import cache

import pytest
from support.files import run_genarray
from support.joint_cohorts import deepvariant_cohort, gatk_cohort
from support.joint_records import differences

from oracles import naive_gatk, naive_glnexus
from oracles.gvcf_text import lines_of

NUM_CASES = {"GATK": 34, "GLnexus": 25}


@cache
def read_fasta(path):
    entries = (entry.partition("\n") for entry in "\n".join(lines_of(path)).split(">")[1:])
    return {name.split()[0]: bases.replace("\n", "") for name, _, bases in entries}


def value_of(flag, text):
    if flag == "--intervals":
        places = (region.replace(":", "-").split("-") for region in text.split(","))
        return [(contig, int(first), int(last)) for contig, first, last in places]
    return text if text[0].isalpha() else json.loads(text)


def options_of(words):
    options = {}
    for flag, following in zip(words, [*words[1:], "--"], strict=False):
        if flag.startswith("--"):
            value = True if following.startswith("--") else value_of(flag, following)
            options[flag[2:].replace("-", "_").lower()] = value
    return options


def expected_lines(path, samples):
    """With the columns in the order of `samples`."""
    header, *rows = (line.split("\t") for line in lines_of(path) if not line.startswith("##"))
    assert sorted(header[9:]) == sorted(samples)
    columns = [*range(9), *(header.index(sample, 9) for sample in samples)]
    return ["\t".join(row[column] for column in columns) for row in rows]


@pytest.mark.parametrize(
    ("tool", "index"), [(tool, n) for tool, count in NUM_CASES.items() for n in range(count)]
)
def test_the_twin_gives_what_the_tool_gave(shared, tool, index):
    folder = shared / "joint/cases"
    cases = [c for c in json.loads((folder / "cases.json").read_text()) if c["tool"] == tool]
    assert len(cases) == NUM_CASES[tool]
    case = cases[index]
    options = options_of(case["options"])
    if "reference" in case:
        options["reference"] = read_fasta(folder / case["reference"])
    twin = naive_gatk if tool == "GATK" else naive_glnexus
    samples, lines = twin.genotype([folder / name for name in case["inputs"]], **options)
    found = differences(
        lines,
        expected_lines(folder / case["expected"], samples),
        tool=tool,
        free_alt_order=tool == "GATK",
        ignore=case.get("ignore", ()),
        samples=samples,
    )
    assert not found, "\n".join([f"{case['name']}: {len(found)} differences", *found[:8]])


@pytest.mark.parametrize("make", [gatk_cohort, deepvariant_cohort])
def test_a_cohort_depends_only_on_its_seed_and_loads(make, tmp_path):
    paths, again = (make(tmp_path / name, 3) for name in "ab")
    assert [path.read_text() for path in paths] == [path.read_text() for path in again]
    done = run_genarray("add", tmp_path / "store", *paths)
    assert done.returncode == 0, done.stderr


def test_the_cohorts_give_the_hard_records(tmp_path):
    _, lines = naive_gatk.genotype(gatk_cohort(tmp_path / "gatk", 3))
    for pattern in [r",\*\t", r"\t\d/\d/\d", r"\t0\|1:", r"\t\./\.:", "InbreedingCoeff"]:
        assert re.search(pattern, "\n".join(lines)), pattern
    _, lines = naive_glnexus.genotype(deepvariant_cohort(tmp_path / "dv", 3), "DeepVariantWGS")
    reasons = {code for line in lines for c in line.split("\t")[9:] for code in c[-2:]}
    assert reasons == set(".MILUO1-")


RECORD = (
    "1\t5\t.\tA\tC,G\t100.00\t.\tAC=1,0;FS=1.250;QD=10.00\tGT:AD:PL\t0/1:4,6,0:90,0,80,99,98,97"
)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("100.00", "100.01", []),
        ("1.250", "1.251", []),
        (";FS", ";MQ=.;FS", []),
        ("100.00", "100.02", ["1:5 QUAL is 100.02, not 100.00"]),
        ("1.250", "1.252", ["1:5 INFO/FS is 1.252, not 1.250"]),
        ("QD=10.00", "QD=30", ["1:5 INFO/QD is 30, not 10.00"]),
        (";FS", ";DB;FS", ["1:5 INFO/DB is set, not ."]),
        ("0/1", "0|1", ["1:5 sample 0 FORMAT/GT is 0|1, not 0/1"]),
        ("4,6,0", "4,7,0", ["1:5 sample 0 FORMAT/AD is 4,7,0, not 4,6,0"]),
        ("C,G", "G,C", ["1:5 has the alleles A,G,C, not A,C,G"]),
        ("\t5\t", "\t6\t", ["1:5 is missing", "1:6 is not expected"]),
    ],
)
def test_the_comparison_names_what_differs(old, new, expected):
    assert differences([RECORD.replace(old, new)], [RECORD]) == expected


def test_the_comparison_frees_only_what_it_is_told_to():
    swapped = RECORD.replace("C,G", "G,C").replace("AC=1,0", "AC=0,1")
    assert differences([swapped], [RECORD], free_alt_order=True)
    swapped = swapped.replace("0/1:4,6,0:90,0,80,99,98,97", "0/2:4,0,6:90,99,97,0,98,80")
    assert not differences([swapped], [RECORD], free_alt_order=True)
    assert differences([RECORD.replace("1.250", "1.251")], [RECORD], tool="GLnexus")
    high = RECORD.replace("100.00", "350.00")
    assert not differences([high], [high.replace("QD=10.00", "QD=35.00")])
