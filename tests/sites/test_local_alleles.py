"""A site that merges to very many alleles is written with VCF 4.5's local alleles."""

import json
import re
from math import comb

import pytest
from oracles import vcf_text
from support.examples import DECLARED, Example
from support.files import run_genarray, text_of_bcf

import genarray
from genarray.runtime.tuning import Tuning

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


def insertion(pos, length):
    call = f"GT:AD:PL 0/1:5,{length},0:90,0,80,91,81,99"
    return f"{pos} A A{'C' * length},<NON_REF> . {call}"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """S1 to S51 have an allele each at 8 and at 13, and share one at 17. R has a block."""
    files = {f"S{n}": [insertion(8, n), insertion(13, n), insertion(17, 1)] for n in range(1, 52)}
    block = ["1 C <NON_REF> END=40 GT:PL 0/0:0,30,300"]
    return Example(tmp_path_factory.mktemp("local"), **files, R=block)


def test_view(example):
    wide, _, plain = example.view()
    assert len(wide["alt"]) == 51
    assert wide["calls"][6] == {"GT": [0, 7], "LAA": [7], "LAD": [5, 7], "LPL": [90, 0, 80]}
    assert wide["calls"][-1] == {"GT": [0, 0], "LPL": [0]}
    assert plain["calls"][6] == {"GT": [0, 1], "AD": [5, 1], "PL": [90, 0, 80]}


def test_the_gvcf_has_non_ref_among_the_local_alleles(example):
    [wide] = example.gvcf("-r", "c:8")
    likelihoods = [90, 0, 80, 91, 81, 99]
    assert wide["calls"][6] == {"GT": [0, 7], "LAA": [7, 52], "LAD": [5, 7, 0], "LPL": likelihoods}
    assert wide["calls"][-1] == {"GT": [0, 0], "LAA": [52], "LPL": [0, 30, 300]}


def test_fifty_alts_stay_dense(example):
    for [record] in (
        example.view("-r", "c:8", "-s", "^S51"),
        example.gvcf("-r", "c:8", "-s", "^S51"),
    ):
        assert record["calls"][6].keys() == {"GT", "AD", "PL"}


@pytest.mark.parametrize("command", ["view", "gvcf", "bigquery", "zarr"])
def test_a_command_warns_once(example, tmp_path, command):
    words = {"view": ["view"], "gvcf": ["view", "--gvcf", "-f", example.reference]}
    words = words.get(command, ["export", "--format", command])
    done = run_genarray(*words, example.path, "-o", tmp_path / "out.json")
    assert done.returncode == 0
    assert len([line for line in done.stderr.splitlines() if "local alleles" in line]) == 1


def test_local_fields_are_declared_unless_the_samples_are_from_one_file(example):
    def declared(*words):
        header = example.run("view", "--header-only", *words)
        return set(re.findall(r"##FORMAT=<ID=(L\w+),Number=\.,", header))

    assert declared("-s", "S1,S2") == {"LAA", "LAD", "LPL"}
    assert declared("-s", "S1") == set()


def test_bcf_holds_them(example, tmp_path):
    assert run_genarray("view", example.path, "-o", tmp_path / "out.bcf").returncode == 0
    assert [*vcf_text.records(text_of_bcf(tmp_path / "out.bcf"))] == example.view()


def test_bigquery(example):
    wide, _, plain = (row["call"][6] for row in example.bigquery())
    assert [wide[key] for key in ("genotype", "LAA", "LAD")] == [[0, 7], [7], [5, 7]]
    assert (wide.get("AD", []), plain["AD"], plain.get("LAD", [])) == ([], [5, 1], [])


def test_zarr_has_local_arrays_only_if_it_needs_them(example):
    group = example.zarr()
    assert group["call_genotype"][0, 6].tolist() == [0, 7]
    assert (group["call_LAA"][0, 6].flat[0], group["call_LAD"][0, 6].tolist()) == (7, [5, 7])
    assert group["call_PL"].shape == group["call_LPL"].shape == (3, 52, 3)
    assert "call_LAA" not in example.zarr(region="c:17")


def test_zarr_does_not_pad_other_calls_to_a_site_with_local_alleles(example, tmp_path):
    """Each site is a chunk, and the wide one comes after a narrow one."""
    import xarray

    files = {f"S{n}": [insertion(8, 1), insertion(13, n), insertion(17, 1)] for n in range(1, 52)}
    store = genarray.open(Example(tmp_path, **files).path, _tuning=Tuning(slice_calls=1))
    store.export("zarr", tmp_path / "out.vcz")
    stored = xarray.open_zarr(tmp_path / "out.vcz")
    assert stored["call_AD"].sizes == {"variants": 3, "samples": 51, "FORMAT_AD_dim": 2}
    assert stored["call_AD"][:, 6].values.tolist() == [[5, 1], [-1, -2], [5, 1]]
    assert stored["variant_allele"][0].values.tolist() == ["A", "AC", *[""] * 50]
    assert stored["variant_AC"][::2].values.tolist() == [[51, *[-2] * 50]] * 2
    assert stored["variant_allele"].encoding["chunks"] == (1, 52)
    assert example.zarr(region="c:17")["call_AD"].attrs["_ARRAY_DIMENSIONS"][-1] == "alleles"


def test_the_route(example):
    with example.serving() as get:
        text = get("/api/genotypes", region="c:8", format="vcf").decode()
        [site] = json.loads(get("/api/genotypes", region="c:8", field="AD"))["sites"]
    assert [*vcf_text.records(text)] == example.view("-r", "c:8")
    assert (site["FORMAT/LAA"][6], site["FORMAT/LAD"][6]) == ([7], [5, 7])


def test_the_matrix_stays_dense(example):
    depths = example.store.genotypes("c:8", fields=["AD"]).fields["AD"]
    assert depths[0, 6].tolist() == [5, *[0] * 6, 7, *[0] * 44]


def test_one_file_s_record_stays_dense(tmp_path):
    alts, depths = ",".join("A" + "C" * n for n in range(1, 61)), ",".join("1" * 61)
    [record] = Example(tmp_path, AB=[f"8 A {alts} . GT:AD 0/1:{depths} 0/60:{depths}"]).view()
    assert record["calls"][1] == {"GT": [0, 60], "AD": [1] * 61}


def test_local_alleles_rise_whatever_the_record_s_order(tmp_path):
    files = {f"S{n}": [insertion(8, n)] for n in range(1, 52)}
    example = Example(tmp_path, **files, T=["8 A ACCC,AC . GT:AD:PL 1/2:0,3,1:0,1,2,3,4,5"])
    call = example.view()[0]["calls"][-1]
    assert call == {"GT": [3, 1], "LAA": [1, 3], "LAD": [0, 1, 3], "LPL": [0, 3, 5, 1, 4, 2]}


def polyploids(folder, samples, ploidy):
    call = f"GT:PL {'0/' * (ploidy - 1)}1:{','.join(map(str, range(ploidy + 1)))}"
    return Example(folder, **{f"S{n}": [f"8 A A{'C' * n} . {call}"] for n in range(1, samples + 1)})


def test_high_ploidy_needs_them_with_few_alleles(tmp_path):
    """Eight haplotypes have 43,758 genotypes of 11 alleles, and 75,582 of 12."""
    example = polyploids(tmp_path, samples=11, ploidy=8)
    assert len(example.view("-s", "^S11")[0]["calls"][0]["PL"]) == 43_758
    assert example.view()[0]["calls"][1] == {"GT": [0] * 7 + [2], "LAA": [2], "LPL": [*range(9)]}


def test_only_a_matrix_that_cannot_fit_is_refused(tmp_path):
    example = polyploids(tmp_path, samples=40, ploidy=16)
    assert example.store.genotypes().gt.shape == (1, 40, 16)
    assert example.view()[0]["calls"][0]["LPL"] == [*range(17)]
    with pytest.raises(genarray.QueryError, match=r"(?=.*\bc:8\b)(?=.*\bPL\b)"):
        example.store.genotypes(fields=["PL"])


def test_a_matrix_is_judged_by_its_final_size(tmp_path, monkeypatch):
    """Its small numbers take a byte each on the way, 4 in numpy, and 40 in an expression."""
    example = polyploids(tmp_path, samples=13, ploidy=8)
    size = 13 * comb(14 + 7, 8)
    monkeypatch.setattr("genarray.sites.remap.fits_in_memory", lambda needed: needed < 5 * size)
    assert example.store.genotypes(fields=["PL"]).fields["PL"].size == size
    with pytest.raises(genarray.QueryError, match=r"matrix of FORMAT/PL .* c:8 "):
        example.store.genotypes(where="MAX(FMT/PL)>1")
    monkeypatch.setattr("genarray.sites.remap.fits_in_memory", lambda needed: needed < 3 * size)
    with pytest.raises(genarray.QueryError, match=r"matrix of FORMAT/PL .* c:8 "):
        example.store.genotypes(fields=["PL"])


LOCAL = DECLARED | {"FORMAT": "GT:1:String LAA:.:Integer LAD:.:Integer LPL:.:Integer"}


def test_an_allele_that_the_site_lacks_leaves_a_file_s_own_local_fields(tmp_path):
    calls = "0/2:2,3:12,9,1:50,0,60,70,80,90 0/0:3:25,2:0,40,400"
    example = Example(tmp_path, LOCAL, AB=[f"8 A C,T,<*> . GT:LAA:LAD:LPL {calls}"])
    assert example.view()[0]["calls"] == [
        {"GT": [0, 2], "LAA": [2], "LAD": [12, 9], "LPL": [50, 0, 60]},
        {"GT": [0, 0], "LAD": [25], "LPL": [0]},
    ]
    assert [call["LAA"] for call in example.gvcf()[0]["calls"]] == [[2, 3], [3]]


def test_a_file_s_own_local_alleles_are_renumbered(tmp_path):
    example = Example(tmp_path, LOCAL, A=["8 A G . GT 0/1"], B=["8 A C,T . GT:LAA:LAD 0/2:2:7,9"])
    assert example.view()[0]["calls"][1] == {"GT": [0, 3], "LAA": [3], "LAD": [7, 9]}
