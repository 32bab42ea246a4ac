"""PLINK has each variant once, under an id that tells it from every other."""

import subprocess

import pytest
from support.examples import plink_rows
from support.files import write_loader, write_vcf
from support.repeats import vcf_text

import genarray
from genarray.runtime.tuning import Tuning

DECLARED = """\
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##INFO=<ID=SVLEN,Number=.,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
"""
LENGTHS = {"1": 20_000}


@pytest.fixture(params=[1, 2**19], ids=["site by site", "at once"])
def export(request, tmp_path):
    """From files of `POS ID REF ALT INFO GT...`, to POS, REF, ALT and copies by id."""

    def load(**files):
        paths = []
        for name, records in files.items():
            lines = [
                "1 {} {} {} {} . . {} GT ".format(*each) + " ".join(each[5:])
                for each in map(str.split, records)
            ]
            paths.append(
                write_vcf(tmp_path / f"{name}.vcf", vcf_text(LENGTHS, name, lines, DECLARED))
            )
        genarray.load_files(write_loader(tmp_path, paths, LENGTHS, (0, 101)))
        store = genarray.open(tmp_path / "workspace", _tuning=Tuning(slice_calls=request.param))

        def variants(**keywords):
            made = store.export("plink", tmp_path / "out", **keywords)
            ids = [line.split("\t")[1] for line in made[1].read_text().splitlines()]
            assert len({*ids}) == len(ids)
            return {name: row[1:] for name, row in zip(ids, plink_rows(made), strict=True)}

        return variants

    return load


def test_other_samples_change_no_id_and_no_allele(export):
    variants = export(
        A=["100 rs11 C G . 0/1", "200 . C CA . 1/1"],
        B=["100 COSM1;rs22 CTAG C . 0/1", "200 . CT C . 0/1"],
        C=["100 x;rs11 CT GT,<NON_REF> . 1/1", "101 . T A . 0/1"],
        D=["100 rs11 C T . 0/1"],
    )
    assert variants(samples="A") == {
        "rs11": (100, "C", "G", [1]),
        "1:200:C:CA": (200, "C", "CA", [2]),
    }
    assert variants() == {
        "rs11": (100, "C", "G", [1, 0, 2, 0]),
        "rs22": (100, "CTAG", "C", [0, 1, 0, 0]),
        "rs11:1:100:C:T": (100, "C", "T", [0, 0, 0, 1]),
        "1:101:T:A": (101, "T", "A", [None, 0, 1, None]),
        "1:200:C:CA": (200, "C", "CA", [2, 0, None, None]),
        "1:200:CT:C": (200, "CT", "C", [0, 1, None, None]),
    }


def test_an_id_that_variants_share_stays_with_the_earliest_sample_s(export):
    variants = export(
        A=["300 rs5 C T . 0/1", "400 1:50:A:C G T . 0/1"],
        B=["90 rs5 A G . 0/1", "300 rs5 C G . 1/1"],
        C=["50 . A C . 0/1", "300 rs5 C T . 0/1"],
        DE=["300 rs5 C A . 0/1 1/1"],
    )
    ids = {row[:3]: name for name, row in variants().items()}
    assert ids == {
        (50, "A", "C"): "1:50:A:C",
        (90, "A", "G"): "rs5:1:90:A:G",
        (300, "C", "T"): "rs5",
        (300, "C", "G"): "rs5:1:300:C:G",
        (300, "C", "A"): "rs5:1:300:C:A",
        (400, "G", "T"): "1:50:A:C:1:400:G:T",
    }
    choices = [{"samples": [*names]} for names in ("B", "C", "E", "CB", "DCA")]
    for choice in [*choices, {"where": "POS < 100"}, {"samples": "B", "region": "1:300"}]:
        assert {r[:3]: name for name, r in variants(**choice).items()}.items() <= ids.items()
    assert variants(samples="A")["rs5"] == (300, "C", "T", [1])


@pytest.mark.parametrize(
    ("vague", "true", "name"),
    [
        ("N G .", "C G .", "1:100:C:G"),
        ("NTA N .", "CTA C .", "1:100:CTA:C"),
        ("NNN N .", "CTA C .", "1:100:CTA:C"),
        ("n nGG .", "C CGG .", "1:100:C:CGG"),
        ("N <DEL> END=150", "C <DEL> END=150", "1:100:C:<DEL>:END=150"),
        ("N ]1:900]N .", "C ]1:900]C .", "1:100:C:]1:900]C"),
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_a_variant_whose_ref_is_n_is_there_once_with_all_carriers(
    export, vague, true, name, is_first
):
    one, other = (vague, true) if is_first else (true, vague)
    variants = export(
        A=[f"100 . {one} 0/1"],
        B=[f"100 . {other} 1/1"],
        CD=[f"100 . {one} 0/1 0/0", f"100 . {other} 0/0 0/1"],
    )
    assert {name: row[3] for name, row in variants().items()} == {name: [1, 2, 1, 1]}


def test_an_n_takes_the_base_of_any_variant_at_its_position(export):
    variants = export(A=["100 rs1 N G,T . 1/2", "200 . N A . 0/1"], B=["99 . AC AT . 1/1"])
    assert variants() == {
        "rs1:1:100:C:G": (100, "C", "G", [1, None]),
        "rs1:1:100:C:T": (100, "C", "T", [1, 2]),
        "1:200:N:A": (200, "N", "A", [1, None]),
    }


def test_split_and_joined_records_are_one_variant(export):
    variants = export(
        A=["100 . C G . 1/0", "100 rs2 C T . 0/1"],
        B=["100 rs9 C G,T,* . 2/2"],
        C=["100 . C G . 0/1", "100 . C T . ./."],
    )
    joined = {"rs2": (100, "C", "T", [1, 2, None])}
    assert variants() == {"rs9:1:100:C:G": (100, "C", "G", [1, 0, 1])} | joined
    # Only the second site matches, and B's call is at the first.
    assert variants(where="N_ALT == 1") == joined


def test_a_sample_with_another_alt_has_no_copy_however_the_files_are_split(export, tmp_path):
    variants = export(A=["9 . C G . 1/0", "9 . C T . 0/1"], BC=["9 . C G . 1/1 ./."])
    assert [row[3] for row in variants().values()] == [[1, 2, None], [1, 0, None]]
    assert (tmp_path / "out.bed").read_bytes()[3:] == bytes([0b010010, 0b011110])


def test_a_variant_that_trimming_moves_meets_its_other_spelling(export):
    variants = export(A=["100 . CTAG CTAC,C . 1/2"], B=["102 . A T . 0/1", "103 rs3 G C . 1/1"])
    deletion, moved = (
        {"1:100:CTAG:C": (100, "CTAG", "C", [1, None])},
        {"rs3": (103, "G", "C", [1, 2])},
    )
    later = {"1:102:A:T": (102, "A", "T", [None, 1])} | moved
    assert [*variants().items()] == [*(deletion | later).items()]
    assert variants(rank=0) == variants(region="1:100") == deletion
    assert variants(rank=1) == later
    assert variants(region="1:103") == deletion | moved
    assert variants(region="1:103", regions_overlap="pos") == moved


def test_plink2_takes_the_ids_of_structural_and_long_variants(export, program, tmp_path):
    long = "A" + "C" * 17_000
    variants = export(
        AB=[
            "10 . A <DEL> END=50 0/1 0/0",
            "10 . A <DEL> END=90 0/0 1/1",
            "20 . A <INS> SVLEN=300 0/1 0/0",
            "20 . A <INS> END=20;SVLEN=6000 0/0 0/1",
            *(f"30 sv A <DUP> END={end} 0/1 0/1" for end in (40, 50, 60)),
            f"200 . {long} A,{long}C . 0/1 0/2",
            f"200 . {long[:-1]} A . 0/0 0/1",
            f"300 {long} A G . 0/1 0/1",
            "400 sv A G . 0/1 0/1",
        ]
    )()
    assert [name for name in variants if "~" not in name] == [
        "1:10:A:<DEL>:END=50",
        "1:10:A:<DEL>:END=90",
        "1:20:A:<INS>:SVLEN=300",
        "1:20:A:<INS>:SVLEN=6000",
        "sv",
        "sv:1:30:A:<DUP>:END=50",
        "sv:1:30:A:<DUP>:END=60",
        "1:200:A:AC",
        "sv:1:400:A:G",
    ]
    assert (len(variants), max(map(len, variants))) == (12, 65)
    prune = "--bfile", "out", "--indep-pairwise", "5", "0.5", "--bad-ld"
    subprocess.run([program("plink2"), *prune], cwd=tmp_path, check=True, capture_output=True)
