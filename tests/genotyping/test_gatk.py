"""GATK's method on records that were worked out by hand, and on input that it must refuse."""

import math
import statistics
from itertools import product

import numpy as np
import pytest
from support.joint_records import parse

import genarray
from benchmarks import concordance
from genarray.genotyping.gatk.numbers import capped_qd, site_seeds

HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=1,length=1000>
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##INFO=<ID=DP,Number=1,Type=Integer,Description="">
##INFO=<ID=MQ,Number=1,Type=Float,Description="">
##INFO=<ID=ReadPosRankSum,Number=1,Type=Float,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GQ,Number=1,Type={gq},Description="">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="">
##FORMAT=<ID=SB,Number=4,Type=Integer,Description="">
"""
HET = "0/1:10,10,0:20:99:300,0,300,330,330,660"
BLOCK = "1 A <NON_REF> END=1000 GT:DP:GQ:PL 0/0:20:60:0,60,600"


def variant(pos=5, ref="A", alt="C", call=HET, info="DP=20", keys="GT:AD:DP:GQ:PL"):
    return f"{pos} {ref} {alt},<NON_REF> {info} {keys} {call}"


def store_of(folder, meta="", gq="Integer", **samples):
    """Each line is `POS REF ALT INFO FORMAT CALL`."""
    for name, lines in samples.items():
        rows = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {name}"]
        rows += [f"1 {p} . {r} {a} . . {i} {f} {c}" for p, r, a, i, f, c in map(str.split, lines)]
        text = HEADER.format(gq=gq) + meta + "\n".join(rows).replace(" ", "\t") + "\n"
        (folder / f"{name}.vcf").write_text(text)
    genarray.add_files(folder / "store", [folder / f"{name}.vcf" for name in samples])
    return genarray.open(folder / "store")


def called(folder, store, **options):
    store.joint_genotype(folder / "joint.txt", **options)
    lines = (folder / "joint.txt").read_text().splitlines()
    return [parse(line) for line in lines if line[0] != "#"]


def genotypes(record):
    return [call["FORMAT/GT"][0] for call in record.calls]


def test_a_gap_of_one_falls_as_in_gatk_s_doubles(tmp_path):
    calls = {"B": "537,538,538,600,600,600", "C": "0,1,1,9,9,9"}
    weak = {name: [variant(call=f"0/0:1,1,0:2:1:{pl}")] for name, pl in calls.items()}
    [record] = called(tmp_path, store_of(tmp_path, A=[variant()], **weak))
    assert genotypes(record) == ["0/1", "./.", "0/0"]
    assert [call["FORMAT/PL"] for call in record.calls[1:]] == [["0", "1", "1"]] * 2


def test_a_star_needs_a_deletion_that_was_kept_also_before_the_region(tmp_path):
    weak = "0/1:10,2,0:12:35:35,0,300,330,330,660"
    store = store_of(
        tmp_path,
        A=[variant(5, "ACGT", "A"), variant(50, "ACGT", "A", weak)],
        B=[variant(7, "G", "T"), variant(52, "G", "T")],
    )
    whole = called(tmp_path, store)
    assert [each.alleles for each in whole] == [["ACGT", "A"], ["G", "*", "T"], ["G", "T"]]
    assert genotypes(whole[1]) == ["0/1", "0/2"]
    assert called(tmp_path, store, region="1:7-60", regions_overlap="pos") == whole[1:]


def test_an_mnp_s_carrier_is_not_hom_ref_at_a_base_that_it_changes(tmp_path):
    hom = "1/1:0,20,0:20:60:600,60,0,600,60,600"
    store = store_of(tmp_path, A=[variant(6), variant(7)], B=[variant(5, "TAA", "GAC", hom)])
    assert [genotypes(each)[1] for each in called(tmp_path, store)] == ["1/1", "0/0", "./."]


def test_a_symbolic_allele_keeps_its_end_and_says_nothing_under_it(tmp_path):
    lines = [variant(5, alt="<DEL>", info="DP=20;END=150"), variant(100)]
    records = called(tmp_path, store_of(tmp_path, A=[variant(7)], B=lines))
    assert [each.site.get("INFO/END") for each in records] == [["150"], None, None]
    assert (records[1].alleles, genotypes(records[1])) == (["A", "C"], ["0/1", "./."])


def test_a_call_is_not_hidden_by_a_block_at_its_position(tmp_path):
    lines = [variant(), "5 A <NON_REF> END=20 GT:DP:GQ:PL 0/0:20:60:0,60,600"]
    assert [*map(genotypes, called(tmp_path, store_of(tmp_path, B=lines)))] == [["0/1"]]
    store = store_of(tmp_path, C=[variant(alt="G"), variant(alt="T")])
    with pytest.warns(genarray.GenarrayWarning, match="C calls variants in two records"):
        assert [each.alleles for each in called(tmp_path, store)] == [["A", "C", "T"]]


def test_a_pool_of_high_ploidy_has_no_underflow(tmp_path):
    ploidy, copies = 40, 3
    pls = [
        round(60 * abs(alts - copies) + 500 * others)
        for others in range(ploidy + 1)
        for alts in range(ploidy + 1 - others)
    ]
    call = f"{'/'.join('0' * ploidy)}:370,30,0:400:60:{','.join(map(str, pls))}"
    [record] = called(tmp_path, store_of(tmp_path, A=[variant(call=call)]))
    assert genotypes(record) == ["/".join("0" * (ploidy - copies) + "1" * copies)]
    frequency = (0.01 + copies) / (10.01 + ploidy)
    weights = [
        math.comb(ploidy, n) * frequency**n * (1 - frequency) ** (ploidy - n) / 10 ** (pl / 10)
        for n, pl in enumerate(pls[: ploidy + 1])
    ]
    expected = -10 * math.log10(weights[0] / sum(weights))
    assert float(record.site["QUAL"][0]) == pytest.approx(expected, abs=0.01)


def test_a_gq_that_is_declared_float_is_read(tmp_path):
    [record] = called(tmp_path, store_of(tmp_path, gq="Float", A=[variant()], B=[BLOCK]))
    assert [call["FORMAT/GQ"] for call in record.calls] == [["99"], ["60"]]


def test_hard_filters_differ_for_snps_and_indels(tmp_path):
    biased = {"call": f"{HET}:40,0,0,40", "keys": "GT:AD:DP:GQ:PL:SB"}
    lines = [
        variant(10),
        variant(20, info="DP=20;MQ=39.9;ReadPosRankSum=-9"),
        variant(30, alt="AT", info="DP=20;MQ=39.9;ReadPosRankSum=-9"),
        variant(40, alt="AT", info="DP=20;ReadPosRankSum=-21"),
        variant(50, call="0/1:100,100,0:200:99:300,0,300,330,330,660"),
        variant(60, **biased),
        variant(70, alt="AT", **biased),
    ]
    store = store_of(tmp_path, A=lines)
    assert [each.site["FILTER"][0] for each in called(tmp_path, store, hard_filters=True)] == [
        *("PASS", "MQ40;ReadPosRankSum-8", "PASS", "ReadPosRankSum-20", "QD2", "SOR3;FS60", "FS200")
    ]
    header = (tmp_path / "joint.txt").read_text()
    assert '##FILTER=<ID=FS200,Description="FS > 200.0, for indels and mixed sites">' in header
    assert not any("FILTER" in each.site for each in called(tmp_path, store))


def test_a_high_qd_is_drawn_from_gatk_s_distribution():
    pos = np.arange(1, 20_001)
    values = capped_qd(np.full(len(pos), 50.0), site_seeds(["1"], pos * 0, pos))
    assert statistics.fmean(values) == pytest.approx(30, abs=0.1)
    assert statistics.stdev(values) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("alts", "cause"), [(42, None), (43, "over 1,024 genotypes"), (50, "at most 50 alleles")]
)
def test_a_site_beyond_gatk_s_limits_is_counted(tmp_path, alts, cause):
    insertions = [*map("".join, product("ACGT", repeat=3))][:alts]
    samples = {f"S{each}": [variant(alt=f"A{each}"), variant(9)] for each in insertions}
    store = store_of(tmp_path, **samples)
    if cause is None:
        assert [len(each.alleles) for each in called(tmp_path, store)] == [7, 2]
        return
    with pytest.warns(genarray.GenarrayWarning, match=f"1 site was left out because .*{cause}"):
        assert [each.place for each in called(tmp_path, store)] == ["1:9"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["5 A C DP=9 GT:GQ:PL 0/1:50:50,0,50"], "B has no reference blocks"),
        ([variant(call="0/1:50", keys="GT:GQ")], r"B has no genotype likelihoods \(FORMAT/PL\)"),
        (["1 A <NON_REF> END=1000 GT:DP 0/0:20"], "B has no genotype likelihoods"),
        ([variant(2), "5 A C DP=9 GT:GQ:PL 0/1:50:50,0,50"], "B at 1:5 has no <NON_REF>"),
        ([variant(2), "3 A . END=9 GT:GQ:PL 0/0:50:0"], "B at 1:3 has no <NON_REF>"),
        ([variant(call="0/1:10,10,0:20:99:300,0,300,330")], "the PL of B at 1:5 does not have"),
        ([variant(ref="GT", alt="G")], "at 1:5 A has REF A and B has GT"),
    ],
)
@pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")
def test_unsuitable_samples_are_refused_by_name(tmp_path, lines, message):
    store = store_of(tmp_path, A=[variant()], B=lines)
    before = {*tmp_path.iterdir()}
    with pytest.raises(genarray.QueryError, match=message):
        called(tmp_path, store)
    assert {*tmp_path.iterdir()} == before
    assert len(called(tmp_path, store, samples=["A"])) == 1


def test_deepvariant_s_gvcfs_need_a_config(tmp_path):
    store_of(tmp_path, A=[variant()])
    store = store_of(tmp_path, '##FILTER=<ID=RefCall,Description="">\n', B=[variant(7)])
    with pytest.raises(genarray.QueryError, match=r"of B is DeepVariant's.*DeepVariantWGS"):
        called(tmp_path, store)
    assert len(called(tmp_path, store, samples=["A"])) == 1
    assert len(called(tmp_path, store, config="DeepVariantWGS")) == 2


def test_non_variant_sites_need_the_reference(tmp_path):
    with pytest.raises(genarray.QueryError, match="give -f REF"):
        called(tmp_path, store_of(tmp_path, A=[BLOCK]), include_non_variant_sites=True)


def test_joint_calls_at_low_depth_are_nearer_the_truth(tmp_path):
    results = concordance.measure(tmp_path, samples=12, length=15_000, depth=5)
    for score in "Found sites that are true", "Concordance of called genotypes at true sites":
        own, alone, joint = (each[score] for each in results.values())
        assert joint > max(own, alone, 0.9)
