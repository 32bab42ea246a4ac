"""Allele counts on X and Y, and counts by group."""

import csv
import gzip
import json
import math
import re
import subprocess
from dataclasses import replace

import pyarrow.parquet
import pytest
import zarr
from support.examples import output_of, rows_of
from support.files import write_vcf
from support.sexed_cohort import Cohort, vcf_text

import genarray
from genarray.runtime.tuning import DEFAULT_TUNING

SMALL = replace(DEFAULT_TUNING, slice_calls=64)


def counts_of(rows):
    return {(r["contig"], int(r["pos"]), r["alt"]): (float(r["ac"]), int(r["an"])) for r in rows}


def view_counts(text):
    """AC, AN and AF, by contig, POS and ALT."""
    counts = {}
    for contig, pos, _, _, alts, _, _, info, *_ in map(str.split, text.splitlines()):
        info = dict(item.split("=") for item in info.split(";") if "=" in item)
        for n, alt in enumerate(alts.split(",") if "AC" in info else ()):
            share = float(info["AF"].split(",")[n]) if "AF" in info else None
            counts[contig, int(pos), alt] = int(info["AC"].split(",")[n]), int(info["AN"]), share
    return {key: each for key, each in counts.items() if key[2] != "<NON_REF>"}


@pytest.fixture(scope="module", params=["joint", "counted", "gvcfs"])
def loaded(request, tmp_path_factory):
    cohort = Cohort(len(request.param), 12 if request.param == "gvcfs" else 40)
    return cohort, cohort.load(tmp_path_factory.mktemp("sexes"), request.param)


@pytest.mark.parametrize("options", [{}, {"min_gq": 1}])
def test_variants_count_by_sex(loaded, options):
    cohort, path = loaded
    for tuning in DEFAULT_TUNING, SMALL:
        store = genarray.open(path, _tuning=tuning)
        assert counts_of(store.variants(**options).to_pylist()) == cohort.naive_counts()
    for sex in "male", "female":
        rows = store.variants(samples_where=f'sex="{sex}"', **options).to_pylist()
        assert counts_of(rows) == cohort.naive_counts(lambda n, sex=sex: cohort.sexes[n] == sex)


def test_view_and_its_filters_agree(loaded, tmp_path):
    cohort, path = loaded
    expected = cohort.naive_counts()
    assert any(copies % 1 for copies, _ in expected.values())
    for words in [], ["--gvcf", "-f", path.parent / "ref.fa"]:
        found = view_counts(output_of(tmp_path, "view", path, "-H", *words))
        assert found.keys() == expected.keys()
        for key, (copies, total) in expected.items():
            assert found[key] == (math.ceil(copies), total, pytest.approx(copies / total, 1e-5))
    limit = sorted(total for _, total in expected.values())[len(expected) // 2]
    for where, test in [(f"AN<{limit}", lambda _, n: n < limit), ("AC>0", lambda n, _: n > 0)]:
        kept = {key[:2] for key, each in expected.items() if test(*each)}
        sites = view_counts(output_of(tmp_path, "view", path, "-H", "-i", where))
        variants = counts_of(genarray.open(path).variants(where=where).to_pylist())
        assert {key[:2] for key in sites} == {key[:2] for key in variants} == kept


def test_exports_and_lookup_agree(loaded, tmp_path):
    cohort, path = loaded
    store, expected = genarray.open(path), cohort.naive_counts()
    totals = list({key[:2]: total for key, (_, total) in expected.items()}.values())
    [folder] = store.export("zarr", tmp_path / "out.vcz")
    assert zarr.open(folder, mode="r")["variant_AN"][:].tolist() == totals
    rows = min(store.export("bigquery", tmp_path / "out.json"), key=lambda each: len(each.name))
    assert [json.loads(line)["AN"] for line in rows.read_text().splitlines()] == totals
    [table] = store.export("parquet", tmp_path / "out.parquet", table="variants")
    assert counts_of(pyarrow.parquet.read_table(table).to_pylist()) == expected
    [folder] = store.export("postgres", tmp_path / "dump")
    assert counts_of(csv.DictReader((folder / "variants.csv").read_text().splitlines())) == expected
    asked = [f"{c}:{pos}:{ref}:{alt}" for c, pos, ref, alts in cohort.calls for alt in alts]
    assert counts_of(json.loads(output_of(tmp_path, "lookup", path, "--json", *asked))) == expected


@pytest.mark.parametrize("column", ["pop", "sex", "sample"])
def test_each_group_counts_as_it_does_alone(loaded, column):
    cohort, path = loaded
    values = {"pop": cohort.groups, "sex": cohort.sexes, "sample": cohort.samples}[column]
    store, order = genarray.open(path), [*sorted({*values} - {None}), *{None} & {*values}]
    rows = store.variants(by=column).to_pylist()
    assert [row[column] for row in rows] == order * len(cohort.naive_counts())
    assert genarray.open(path, _tuning=SMALL).variants(by=column).to_pylist() == rows
    for value in order[-4:]:
        names = [name for name, own in zip(cohort.samples, values, strict=True) if own == value]
        alone = store.variants(samples=names).to_pylist()
        assert [row for row in rows if row[column] == value] == [r | {column: value} for r in alone]


def test_groups_take_filters_and_choices(loaded, tmp_path):
    cohort, path = loaded
    some = cohort.samples[:1:-1]
    words = "--by", "POP", "-s", ",".join(some), "-i", 'pop="a" && ac>0'
    rows = rows_of(output_of(tmp_path, "variants", path, *words))
    expected = cohort.naive_counts(lambda n: n > 1 and cohort.groups[n] == "a")
    assert counts_of(rows) == {key: each for key, each in expected.items() if each[0]}
    assert len(rows) == len(counts_of(rows)) > 0
    assert not genarray.open(path).variants(samples=[], by="pop")
    with pytest.raises(genarray.QueryError, match="no column 'pops'; did you mean 'pop'"):
        genarray.open(path).variants(by="pops")


def test_a_joint_file_s_records_are_counted_anew(tmp_path):
    cohort = Cohort(3, 20)
    store = genarray.open(cohort.load(tmp_path, "counted"))

    def expected(numbers):
        counts = cohort.naive_counts(numbers.__contains__)
        return list({key[:2]: total for key, (_, total) in counts.items()}.values())

    for numbers in range(20), range(3, 20, 2):
        names = [cohort.samples[number] for number in numbers]
        [path] = store.export("parquet", tmp_path / "out.parquet", samples=names)
        rows = pyarrow.parquet.read_table(path).to_pylist()
        assert [row["INFO/AN"] for row in rows[:: len(names)]] == expected(numbers)
        matrix = store.genotypes(samples=names, fields="INFO/AN")
        assert matrix.fields["INFO/AN"][:, 0].tolist() == expected(numbers)
    [folder] = store.export("samples", tmp_path / "each", samples=cohort.samples[:5])
    for number, name in enumerate(cohort.samples[:5]):
        text = gzip.decompress((folder / f"{name}.vcf.gz").read_bytes()).decode()
        assert [int(each) for each in re.findall(r"AN=(\d+)", text)] == expected([number])


def test_a_changed_sex_counts_at_once(tmp_path):
    cohort = Cohort(1, 20)
    store, before = cohort.load(tmp_path), cohort.naive_counts()
    [snapshot] = genarray.open(store).info()["snapshots"].values()
    cohort.sexes = cohort.sexes[::-1]
    genarray.set_samples(store, {"sample": cohort.samples, "sex": cohort.sexes})
    assert counts_of(genarray.open(store).variants().to_pylist()) == cohort.naive_counts() != before
    assert counts_of(genarray.open(store, snapshot=snapshot).variants().to_pylist()) == before
    # Counts that are stored while sexes are declared are as called too.
    genarray.remove_samples(store, "S0")
    genarray.compact(store)
    genarray.set_samples(store, drop="sex")
    cohort.sexes = [None] * 20
    table = genarray.open(store).variants()
    assert counts_of(table.to_pylist()) == cohort.naive_counts(lambda number: number > 0)
    assert table["ac"].type == pyarrow.int64()


def plink_counts(program, folder, source, pars):
    def run(*words):
        subprocess.run([program("plink2"), *words], cwd=folder, check=True, capture_output=True)

    run(*source, "--split-par", *pars, "--make-pgen", "--out", "split")
    run("--pfile", "split", "--freq", "counts", "cols=+pos", "--nonfounders", "--out", "split")
    counts = {}
    for row in rows_of((folder / "split.acount").read_text()):
        contig = "chrX" if row["#CHROM"].startswith("PAR") else f"chr{row['#CHROM']}"
        for alt, copies in zip(row["ALT"].split(","), row["ALT_CTS"].split(","), strict=True):
            counts[contig, int(row["POS"]), alt] = float(copies), int(row["OBS_CT"])
    return counts


def test_counts_equal_plink2_s(program, tmp_path):
    cohort = Cohort(2, is_odd=False)
    store = genarray.open(cohort.load(tmp_path))
    ours = counts_of(store.variants().to_pylist())
    assert any(copies % 1 for copies, _ in ours.values())
    lines = (f"{name}\t{sex[0]}\n" for name, sex in zip(cohort.samples, cohort.sexes, strict=True))
    (tmp_path / "given.psam").write_text("#IID\tSEX\n" + "".join(lines))
    store.export("plink", tmp_path / "exported")
    for source in ["--vcf", "0.vcf", "--psam", "given.psam"], ["--bfile", "exported"]:
        assert plink_counts(program, tmp_path, source, ["50", "351"]) == ours


@pytest.mark.parametrize(
    ("build", "length", "bounds"),
    [("b37", 155270560, (2699520, 154931044)), ("b38", 156040895, (2781479, 155701383))],
)
def test_a_build_is_known_by_its_lengths(program, tmp_path, build, length, bounds):
    positions = [1, bounds[0], bounds[0] + 1, bounds[1] - 1, bounds[1], length]
    lines = [f"chrX {pos} A C . 1/1 0/1" for pos in positions] + ["chrY 9000000 A C . 1/1 0/0"]
    text = vcf_text("MF", lines, {"chrX": length, "chrY": 10**7})
    genarray.add_files(store := tmp_path / "store", write_vcf(tmp_path / "x.vcf", text))
    genarray.set_samples(store, {"sample": ["M", "F"], "sex": [1, 2]})
    ours = {key: c[:2] for key, c in view_counts(output_of(tmp_path, "view", store, "-H")).items()}
    assert [total for _, total in ours.values()] == [4, 4, 3, 3, 4, 4, 1]
    genarray.open(store).export("plink", tmp_path / "exported")
    assert plink_counts(program, tmp_path, ["--bfile", "exported"], [build]) == ours


def test_an_unknown_build_is_told_of_until_its_regions_are_given(tmp_path, capsys):
    lines = ["X 10 A C . 1/1", "X 90 A C,G . 1/2", "Y 10 A C . 1/1"]
    text = vcf_text("M", lines, {"X": 100, "Y": 100})
    genarray.add_files(store := tmp_path / "store", write_vcf(tmp_path / "x.vcf", text))

    def counts():
        return [c[:2] for c in view_counts(output_of(tmp_path, "view", store, "-H")).values()]

    with pytest.warns(genarray.GenarrayWarning, match="--par"):
        genarray.set_samples(store, {"sample": ["M"], "sex": ["m"]})
    # Rounded up, the halves of 1/2 would be more than AN.
    assert counts() == [(1, 1), (0, 1), (0, 1), (1, 1)]
    assert "--par" in capsys.readouterr().err
    (tmp_path / "par.bed").write_text("chrX\t0\t10\nchrY\t9\t10\n")
    genarray.set_samples(store, par=tmp_path / "par.bed")
    assert counts() == [(2, 2), (0, 1), (0, 1), (2, 2)]
    genarray.set_samples(store, par="none")
    assert (counts()[0], capsys.readouterr().err) == ((1, 1), "")
    with pytest.raises(genarray.QueryError, match="'hg39' is neither X nor Y"):
        genarray.set_samples(store, par="hg39")
