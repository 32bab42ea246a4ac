"""What proves a de novo, what is said of calls that cannot be tested, and the real trio."""

import re
import warnings
from itertools import product

import pysam
import pytest
from support.examples import output_of, rows_of
from support.files import write_vcf
from support.pedigrees import HEADER, Person, set_people, store_of
from support.repeats import write_fasta

import genarray
from genarray.families.defaults import MODELS

TRIO = [
    Person("dad", None, None, "male"),
    Person("mum", None, None, "female"),
    Person("kid", "dad", "mum", "male", "affected"),
]
HET, HOM, REF = (f"GT:AD:DP:GQ {each}:30:99" for each in ("0/1:15,15", "1/1:0,30", "0/0:30,0"))
# The father's record at a place where the child is het, and whether that makes it de novo.
FATHERS = {
    "a clean call": (f"0 A C . {REF}", True),
    "no record": (None, False),
    "an ALT read": ("0 A C . GT:AD:DP:GQ 0/0:29,1:30:80", False),
    "reads of another ALT": ("0 A G,C . GT:AD:DP:GQ 0/0:28,2,0:30:80", True),
    "another ALT": (f"0 A G . {HET}", False),
    "an MNP with the same change": (f"0 AA CG . {HET}", False),
    "an MNP with another": (f"0 AA GC . {HET}", False),
    "half a call": ("0 A C . GT:AD:DP:GQ 0/.:30,0:30:99", False),
    "no reads": ("0 A C . GT:AD:DP:GQ 0/0:0,0:0:99", False),
    "no reads of any allele": ("0 A C . GT:AD:DP:GQ 0/0:0,0:30:99", False),
    "a merge's filler": ("0 A C . GT:AD:DP:GQ 0/0:.:.:.", False),
    "a GQ without a depth": ("0 A C . GT:AD:DP:GQ 0/0:.:.:99", False),
    "only GT": ("0 A C . GT 0/0", False),
    "a depth only in AD": ("0 A C . GT:AD:GQ 0/0:30,0:99", True),
    "a block": ("-1 A <NON_REF> END={end} GT:DP:MIN_DP:GQ 0/0:30:10:60", True),
    "a block that dips": ("-1 A <NON_REF> END={end} GT:DP:MIN_DP:GQ 0/0:30:0:60", False),
    "a block with only MIN_DP": ("-1 A <*> END={end} GT:MIN_DP:GQ 0/0:25:60", True),
    "a block without depths": ("-1 A <*> END={end} GT:GQ 0/0:60", False),
    "a block with an error": ("-1 A <NON_REF> END={end} GT:AD:DP:GQ 0/0:29,1:30:60", True),
    "one base with other reads": ("0 A <NON_REF> END={pos} GT:AD:DP:GQ 0/0:27,3:30:60", False),
    "a complex allele": (f"-2 AAAA GTC . {HET}", False),
    "a filtered carrier": ("0 A C . GT:AD:DP:GQ 0/1:3,1:4:5", False),
}


def line(pos, text, contig="chr1"):
    """`text` starts with an offset from that position."""
    shift, ref, alt, *rest = text.format(pos=pos, end=pos + 2).split()
    return f"{contig} {pos + int(shift)} . {ref} {alt} . . {' '.join(rest)}"


def asked(path, model, *given, **options):
    """The rows, and the warnings as one text."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        rows = genarray.open(path).family(model, *given, **options).to_pylist()
    return rows, "\n".join(str(each.message) for each in caught)


@pytest.fixture(scope="module")
def fathers(tmp_path_factory):
    places = dict(zip(range(10, 900, 10), FATHERS.values(), strict=False))
    lines = {
        "dad": [line(pos, text) for pos, (text, _) in places.items() if text],
        "mum": ["chr1 1 . A <NON_REF> . . END=900 GT:DP:MIN_DP:GQ 0/0:35:22:60"],
        "kid": [line(pos, f"0 A C . {HET}") for pos in places],
    }
    return store_of(tmp_path_factory.mktemp("fathers"), TRIO, lines)


@pytest.mark.parametrize("options", [{}, {"min_gq": 0, "min_dp": 0, "min_ab": 0}])
def test_which_fathers_prove_a_de_novo(fathers, options):
    rows, said = asked(fathers, "de-novo", **options)
    names = [list(FATHERS)[row["pos"] // 10 - 1] for row in rows]
    assert names == [name for name, (_, is_proof) in FATHERS.items() if is_proof]
    assert "some records of dad have no depth, so they prove no de novo" in said
    assert {(row["mother_gt"], row["mother_dp"], row["mother_gq"]) for row in rows} == {
        ("0/0", 22, 60)
    }


def test_the_command_s_options(fathers, tmp_path):
    def places(*words):
        text = output_of(tmp_path, "family", fathers, "--model", "de-novo", "--tsv", *words)
        return [int(row["pos"]) for row in rows_of(text)]

    assert places("-r", "chr1:1-35") == [10]
    assert places("-r", "chr1:1-35", "--max-parent-alt", "1") == [10, 30]
    assert places("--min-dp", "23") == places("--min-gq", "61") == []
    assert places("-i", 'father_gt="0/0" && af<0.2 && genes.name="G0"') == [10, 40]
    assert places("-e", "father_dp>10 || proband!='kid'") == [150]
    assert places("-r", "G0", "--proband", "kid,mum") == [10, 40]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("de novo", {}, "is no model.*did you mean 'de-novo'"),
        ("recessive", {"proband": "kit"}, "kit.*did you mean 'kid'"),
        ("recessive", {"proband": []}, "probands is empty"),
        ("recessive", {"min_ab": 20}, "at most 0.5"),
        ("recessive", {"min_dp": float("nan")}, "min_dp must be a number"),
        ("recessive", {"genes": "genes"}, "only for the model compound-het"),
        ("compound-het", {"genes": "gene.name"}, "did you mean 'genes.name'"),
        ("dominant", {"where": "QUAL>1"}, "a variant has no QUAL"),
    ],
)
def test_a_bad_question(fathers, model, options, message):
    with pytest.raises(genarray.QueryError, match=message):
        genarray.open(fathers).family(model, **options)


def joint(*rows):
    return {"dad mum kid sib": [line(10 * n, f"0 A C . {row}") for n, row in enumerate(rows, 1)]}


def test_a_file_with_only_genotypes_is_answered_with_warnings(tmp_path):
    lines = joint("GT 0|0 0|0 0|1 0|0", "GT 0|1 1|0 1|1 1|1")
    path = store_of(tmp_path, TRIO, lines, HEADER.split("##FORMAT=<ID=AD")[0])
    rows, said = asked(path, "de-novo")
    assert [(row["pos"], row["proband_gt"], row["father_dp"]) for row in rows] == [
        (10, "0|1", None)
    ]
    assert all(f"kid, dad, mum have no {each}, so" in said for each in ("GQ", "depth", "AD"))
    assert "both parents of kid are unaffected" in asked(path, "dominant")[1]

    set_people(path, [Person("sib", "dad", "mum", "female")])
    rows, said = asked(path, "recessive")
    assert not rows
    assert "all that fits kid and the parents is ruled out by other relatives" in said
    [row], said = asked(path, "recessive", parents_only=True)
    assert (row["relatives"], row["relatives_gt"], "ruled out" in said) == (["sib"], ["1|1"], False)

    set_people(path, [Person("kid", None, "mum", "male", "affected")])
    rows, said = asked(path, "de-novo")
    assert not rows
    assert "a parent of kid is not in the store" in said
    assert "no parent of dad is in the store" in asked(path, "compound-het", "dad")[1]

    set_people(path, [TRIO[2]._replace(phenotype=None)])
    with pytest.raises(genarray.QueryError, match="no affected child"):
        asked(path, "de-novo")
    genarray.drop_annotation(path, "genes")
    with pytest.raises(genarray.QueryError, match="compound hets need genes"):
        asked(path, "compound-het", "kid")


def test_calls_that_are_blank_or_lack_gt_or_a_sex_are_told_of(tmp_path):
    lines = {name: [line(10, "0 A C . GT:AD:GQ 0/1:9,9:.")] for name in ("dad", "mum")}
    lines["mum"].append(line(200, f"0 A C . {HET}", "chrX"))
    lines["kid"] = [line(10, f"0 A C . {HOM}"), line(20, "0 A C . AD 9,9")]
    lines["kid"].append(line(200, f"0 A C . {HOM}", "chrX"))
    path = store_of(tmp_path, [*TRIO[:2], TRIO[2]._replace(sex=None)], lines)
    rows, said = asked(path, "recessive")
    assert not rows
    assert "every call of dad, mum that was tested has . as its GQ" in said
    assert "some records of kid have no GT" in said
    assert len(asked(path, "recessive", min_gq=0)[0]) == 1
    [row], said = asked(path, "x-linked")
    assert (row["pos"], row["father_gt"], row["inherited_from"]) == (200, "./.", "mother")
    assert "the sex of kid is unknown" in said


def test_two_alts_of_one_site_a_deletion_in_trans_and_a_failed_ft(tmp_path):
    deletion = line(98, f"0 A <DEL> END=104 {HET}")
    split = "GT:AD:DP:GQ 0/1:0,15:30:99"
    ft = '##FORMAT=<ID=FT,Number=1,Type=String,Description="">\n'
    lines = {
        "dad": [*(line(n, f"0 A C . {HET}") for n in (20, 60, 100, 140))],
        "mum": [*(line(n, f"0 A G . {HET}") for n in (20, 60)), deletion],
        "kid": [
            line(20, "0 A G,C . GT:AD:DP:GQ 1/2:0,14,16:30:99"),
            *(line(60, f"0 A {alt} . {split}") for alt in "CG"),
            line(100, f"0 A C . {HOM}"),
            line(140, "0 A C . GT:FT 1/1:LowDP"),
        ],
    }
    lines["mum"].append(line(140, f"0 A C . {HET}"))
    path = store_of(tmp_path, TRIO, lines, HEADER + ft)
    keys = "pos", "alt", "inherited_from", "proband_gt", "proband_alt_depth", "mother_gt"

    def found(model, **options):
        return [tuple(map(row.get, keys)) for row in asked(path, model, **options)[0]]

    assert found("compound-het") == [
        (20, "C", "father", "2/1", 16, "0/2"),
        (20, "G", "mother", "1/2", 14, "0/1"),
        (60, "C", "father", "0/1", 15, "0/2"),
        (60, "G", "mother", "0/1", 15, "0/1"),
    ]
    assert found("recessive") == [(100, "C", "father", "1/1", 30, "0/2")]
    assert [pos for pos, *_ in found("recessive", any_filter=True)] == [100, 140]


def test_genes_from_an_annotator_s_column(fathers, tmp_path):
    lines = joint(*(f"GT {each} 0/1 0/0" for each in ("0/1 0/0", "0/0 0/1", "0/0 0/1")))
    path = store_of(tmp_path, TRIO, lines)
    rows = [f"chr1\t{pos}\tA\tC\t{name}\n" for pos, name in [(10, "P"), (20, "Q"), (30, "P")]]
    table = write_vcf(
        tmp_path / "vep.tsv", "".join(["#chr\tpos\tref\talt\tsymbol\n", *rows]), "bgzf"
    )
    pysam.tabix_index(str(table), seq_col=0, start_col=1, end_col=1)
    genarray.annotate(path, table, columns="symbol")
    rows, _ = asked(path, "compound-het", genes="vep.symbol")
    assert [(row["pos"], row["gene"]) for row in rows] == [(10, ["P"]), (30, ["P"])]


def test_genes_go_by_id_and_come_from_a_gtf_rather_than_a_bed(tmp_path):
    sides = "0/1 0/0", "0/0 0/1", "0/1 0/0", "0/0 0/1"
    path = store_of(tmp_path, TRIO, joint(*(f"GT {each} 0/1 0/0" for each in sides)))
    genarray.drop_annotation(path, "genes")

    def attach(name, suffix, text):
        (file := tmp_path / f"{name}.{suffix}").write_text(text)
        genarray.annotate(path, file, name=name)

    def found(**options):
        return [(row["pos"], *row["gene"]) for row in asked(path, "compound-het", **options)[0]]

    attach("baits", "bed", "chr1\t5\t15\tB\nchr1\t15\t25\tB\n")
    assert found() == [(10, "B"), (20, "B")]
    exons = (f"chr1\t.\texon\t{n}\t{n}\t.\t+\t.\tID=e{n};gene=E\n" for n in (20, 30))
    attach("exons", "gff3", "".join(exons))
    with pytest.raises(genarray.QueryError, match="any of baits, exons may have the genes"):
        found()
    assert found(genes="exons") == [(20, "E"), (30, "E")]
    row = 'chr1\t.\tgene\t{}\t{}\t.\t+\t.\tgene_id "{}"; gene_name "Y_RNA";\n'
    genes = (5, 15, "a"), (16, 25, "b"), (26, 45, "c"), (28, 44, "d")
    attach("gencode", "gtf", "".join(row.format(*each) for each in genes))
    assert found() == found(where='gene="Y_RNA"') == [(30, "Y_RNA"), (40, "Y_RNA")]


def test_a_de_novo_needs_proof_beyond_its_first_base(tmp_path):
    def block(start, end, depth=30):
        return line(start, f"0 A <NON_REF> END={end} GT:DP:GQ 0/0:{depth}:{2 * depth}")

    def deletion(pos, call, end=None):
        return line(pos, f"0 A <DEL> END={end or pos + 20} {call}")

    lines = {
        "kid": [
            *(line(pos, f"0 AAA CCC . {HET}") for pos in (10, 20)),
            *(deletion(pos, HET) for pos in (100, 200, 300)),
        ],
        "dad": [
            *(block(1, 11), block(12, 15, 0), block(16, 20), block(21, 22, 20), block(23, 30, 0)),
            *(block(31, 150), deletion(198, HET, 221), deletion(300, REF)),
        ],
        "mum": [block(1, 150), deletion(200, REF), deletion(300, REF)],
    }
    rows, said = asked(store_of(tmp_path, TRIO, lines), "de-novo")
    assert [row["pos"] for row in rows] == [20, 300]
    assert "some structural variants of kid are left out" in said


BOTH = "GT:AD:DP:GQ 1/2:0,14,16:30:99"
# The records of the father, the mother and the child, and what each model makes of the child's.
OVERLAPS = {
    "within an MNP": (["-1 AA GC het"], ["0 A C het"], ["0 A C hom"], "recessive"),
    "at its start": (["0 AA CG het"], ["-1 AA TC het"], ["0 A C hom"], "recessive"),
    "as two SNPs": (["0 A C het", "1 A G het"], ["0 AA CG het"], ["0 AA CG hom"], "recessive"),
    "in both alleles": (["0 AA CG het"], ["0 A C het"], ["0 AA CA,CG both"], "recessive"),
    "a homozygous parent": (["-1 AA GC hom"], ["0 A C het"], ["0 A C hom"], ""),
    "only a part": (["1 A G het"], ["0 AA CG het"], ["0 AA CG hom"], "recessive?"),
    "a complex allele": (["0 AAA CG het"], ["0 A C het"], ["0 A C hom"], "recessive?"),
    "a child's complex one": (["0 A C het"], ["0 AAA CG het"], ["0 AAA CG hom"], "recessive?"),
    "inherited in an MNP": (["-1 AA GC het"], ["0 A C ref"], ["0 A C het"], ""),
    "under a complex allele": (["-2 AAAA GTC het"], ["0 A C ref"], ["0 A C het"], "de-novo?"),
    "a SNP under the end": (
        ["0 A C ref", "2 A T het"],
        ["0 A C ref"],
        ["0 AAA CGG het"],
        "de-novo?",
    ),
    "a SNP beside it": (["0 A C ref", "2 A T het"], ["0 A C ref"], ["0 AA CG het"], "de-novo"),
}


@pytest.mark.parametrize(("depth", "count"), [(30, 1), (0, 0)])
def test_a_de_novo_in_a_repeat_needs_reads_where_it_was_written(tmp_path, depth, count):
    """The reference is all A, so the insertion belongs at position 1."""
    block = "chr1 {} . A <NON_REF> . . END={} GT:DP:MIN_DP:GQ 0/0:30:{}:60".format
    lines = {
        "dad": [block(1, 3, 30), block(4, 10, depth)],
        "mum": [block(1, 10, 30)],
        "kid": [line(5, f"0 A AA . {HET}")],
    }
    rows, _ = asked(store_of(tmp_path, TRIO, lines), "de-novo")
    assert [row["pos"] for row in rows] == [1] * count


def records(pos, texts, contig="chr1"):
    calls = {"het": HET, "hom": HOM, "ref": REF, "both": BOTH}
    return [line(pos, f"{t[:-4].strip()} . {calls[t.split()[-1]]}", contig) for t in texts]


def test_alleles_over_a_variant_s_bases(tmp_path):
    places = dict(zip(range(20, 900, 20), OVERLAPS.values(), strict=False))
    lines = {
        who.name: [each for pos, case in places.items() for each in records(pos, case[n])]
        for n, who in enumerate(TRIO)
    }
    path = store_of(tmp_path, TRIO, lines)
    for model, region in product(("recessive", "de-novo"), (None, [f"chr1:{n}" for n in places])):
        rows, said = asked(path, model, region=region)
        assert [r["pos"] for r in rows] == [n for n, case in places.items() if case[3] == model]
        uncertain = [*map(int, re.findall(r"chr1:(\d+):", said))]
        assert uncertain == [n for n, case in places.items() if case[3] == f"{model}?"]
        assert {(r["father_gt"], r["father_dp"]) for r in rows} == {
            ("0/1" if model == "recessive" else "0/0", 30)
        }


def test_a_compound_het_of_a_snp_and_an_mnp_that_the_parents_have_otherwise(tmp_path):
    lines = {
        "dad": records(10, ["-1 AA GC het", "10 A C ref"]),
        "mum": records(10, ["0 A C ref", "10 A C het", "11 A G het"]),
        "kid": records(10, ["0 A C het", "10 AA CG het"]),
    }
    rows, _ = asked(store_of(tmp_path, TRIO, lines), "compound-het")
    assert [(r["pos"], r["inherited_from"]) for r in rows] == [(10, "father"), (20, "mother")]


def test_depths_of_local_alleles_are_tested(tmp_path):
    header = HEADER + "".join(
        f'##FORMAT=<ID={key},Number=.,Type=Integer,Description="">\n' for key in ("LAA", "LAD")
    )
    calls = [("0/0:1:28,2", "0/2:2:16,14"), ("0/0:2:28,2", "0/2:2:16,14")]
    calls += [("0/0:.:30", "0/2:1,2:15,13,2"), ("0/0:.:30", "0/2:1,2:15,2,13")]
    lines = [
        line(10 * n, f"0 A G,C . GT:LAA:LAD {dad} 0/0:.:30 {kid}")
        for n, (dad, kid) in enumerate(calls, 1)
    ]
    path = store_of(tmp_path, TRIO, {"dad mum kid": lines}, header)
    keys = "pos", "proband_ref_depth", "proband_alt_depth", "father_dp"
    rows, _ = asked(path, "de-novo")
    assert [tuple(map(row.get, keys)) for row in rows] == [(10, 16, 14, 30), (40, 15, 13, 30)]
    assert genarray.open(path).carriers("chr1:30:A:C")["alt_depth"].to_pylist() == [2]


def real_store(folder, paths, people):
    """On a reference with the bases that the records state, and A for the others."""
    bases = {}
    for path in paths:
        with pysam.VariantFile(path) as file:
            for record in file:
                text = bases.setdefault(record.contig, bytearray())
                text += b"A" * (record.pos + len(record.ref) + 99 - len(text))
                text[record.start : record.start + len(record.ref)] = record.ref.encode()
    store, bed = folder / "store", folder / "genes.bed"
    genarray.add_files(store, paths)
    genarray.build_catalog(
        store, write_fasta(folder / "ref.fa", {n: t.decode() for n, t in bases.items()})
    )
    genarray.set_samples(store, people)
    bed.write_text("".join(f"{name}\t0\t{len(text)}\tALL{name}\n" for name, text in bases.items()))
    genarray.annotate(store, bed, name="genes")
    return store


CEU = {"sample": ["NA12878"], "father": ["NA12891"], "mother": ["NA12892"]}
CEU |= {"sex": ["female"], "phenotype": ["affected"]}
PUBLIC = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


@PUBLIC
def test_the_ceu_daughter_s_gvcf(shared, tmp_path):
    """The trio's public file has only her, so nothing can be de novo or in trans."""
    child = shared / "public/real/CEUTrio.20.21.gatk3.4.g.vcf.bgz"
    path, snps = real_store(tmp_path, [child], CEU), {"dominant": set(), "recessive": set()}
    with pysam.VariantFile(child) as records:
        for each in (record for record in records if len(record.alleles) > 2):
            call = each.samples[0]
            gt, alt = call["GT"], each.alleles[max(call["GT"])]
            is_snp = len(alt) == len(each.ref) and alt[1:] == each.ref[1:] and alt != each.ref
            depth = min(sum(call.get("AD", ())), call.get("DP", 0))
            if is_snp and gt[0] in (0, gt[1]) and call["GQ"] >= 20 and depth >= 10:
                snps["recessive" if gt[0] else "dominant"].add((each.contig, each.pos))

    def found(model):
        rows = asked(path, model, where="TYPE='snp' && proband_gt!~'2'", min_ab=0)[0]
        return {(row["contig"], row["pos"]) for row in rows}

    assert min(map(len, snps.values())) > 100
    assert {model: found(model) for model in snps} == snps
    assert found("de-novo") == found("compound-het") == found("x-linked") == set()


@PUBLIC
def test_the_ceu_trio_in_a_joint_file(shared, tmp_path):
    """Its sites are repeats with many alleles."""
    with pysam.VariantFile(shared / "joint/cases/cohort_65_multiallelic/expected.vcf.gz") as file:
        text = "".join([str(file.header), *(str(each) for each in file if each.pos < 12_000_000)])
    path = real_store(tmp_path, [write_vcf(tmp_path / "joint.vcf", text)], CEU)
    found = {model: asked(path, model) for model in MODELS}
    assert not any(rows for rows, _ in found.values())
    # There she is 0/1, and both parents are 0/2.
    assert re.search("uncertain.*chr1:11944422:", found["de-novo"][1])
