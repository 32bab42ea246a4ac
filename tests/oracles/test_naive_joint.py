"""Holds the twins of joint genotyping to the outputs of GATK and GLnexus themselves."""

import json
from functools import cache

import pytest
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
