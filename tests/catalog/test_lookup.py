"""What a lab asks of the catalog: carriers, trios, annotations, statistics and the report."""

import gzip
import json
import pickle
import shutil
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pysam
import pytest
from support.files import bgzf, write_vcf
from support.repeats import DECLARATIONS, vcf_text, write_fasta

import genarray
from genarray.cli.main import main
from genarray.export.tables import tsv_texts
from genarray.quality.report.charts import Point, scatter
from genarray.quality.report.measures import outliers

BASES = {"c1": "GGATCACACACAGTTGACCTAGGCATCG" * 2}
LENGTHS = {"c1": 56}
HOSTILE = "=1+<script>alert(1)</script>"
FREEBAYES = DECLARATIONS + (
    "##source=freeBayes v1.3.6\n"
    '##FORMAT=<ID=RO,Number=1,Type=Integer,Description="">\n'
    '##FORMAT=<ID=AO,Number=A,Type=Integer,Description="">\n'
    '##FORMAT=<ID=GL,Number=G,Type=Float,Description="">\n'
)
FILES = {
    "child": [
        "c1 2 . G T . PASS . GT:AD:GQ 0/1:5,5:40",
        "c1 10 . ACA A,ACACA . LowQual . GT:AD:DP:GQ:PL 1/2:1,7,9:18:35:90,50,40,60,0,70",
        "c1 20 . T C . . . GT:GQ:PL 1:50:20,3",
    ],
    "mother": [
        "c1 1 . G <NON_REF> . . END=3 GT:GQ 0/0:5",
        "c1 4 . T <NON_REF> . . END=56 GT:GQ 0/0:45",
    ],
    HOSTILE: [
        "c1 1 . G <NON_REF> . . END=5 GT:GQ 0/0:60",
        "c1 6 . ACAC AC . . . GT:AD:RO:AO:GL 1/1:0,0:2:6:-9,-3,-0.7",
    ],
}
CLINVAR = """\
##fileformat=VCFv4.2
##INFO=<ID=SIG,Number=.,Type=String,Description="">
##INFO=<ID=AF,Number=A,Type=Float,Description="">
##INFO=<ID=N,Number=R,Type=Integer,Description="">
##INFO=<ID=DB,Number=0,Type=Flag,Description="">
##INFO=<ID=CSQ,Number=.,Type=String,Description="From VEP. Format: Allele|Consequence|IMPACT">
"""
NOTES = [
    "c1 2 rs2 G A . . SIG=Benign;AF=0.5",
    "c1 8 rs8 ACA ACACA,A . . XAF=9;AF=1e-300,.;N=9,8,7;DB;SIG=Pathogenic,Risk;"
    "CSQ=CACA|ins&splice|HIGH,-|del|LOW,CACA|ins|",
]


@pytest.fixture(scope="module")
def trio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trio")
    paths = [
        write_vcf(
            folder / f"{number}.vcf",
            vcf_text(LENGTHS, [name], lines, FREEBAYES if name == HOSTILE else DECLARATIONS),
        )
        for number, (name, lines) in enumerate(FILES.items())
    ]
    genarray.add_files(folder / "store", paths)
    genarray.build_catalog(folder / "store", write_fasta(folder / "ref.fa", BASES))
    return folder / "store"


@pytest.fixture
def copy(trio, tmp_path):
    return shutil.copytree(trio, tmp_path / "store", ignore=shutil.ignore_patterns("loader.json"))


@pytest.fixture
def command(capfd):
    """Runs it in this process, and gives its status, output and messages."""
    return lambda *words: (main([str(word) for word in words]), *capfd.readouterr())


def spelled(table):
    return ["{pos}:{ref}:{alt}".format(**row) for row in table.to_pylist()]


def notes_vcf(folder, lines=NOTES, name="clinvar", declarations=CLINVAR):
    return write_vcf(folder / f"{name}.vcf", vcf_text(LENGTHS, [], lines, declarations), "tbi")


def add_sample(store, name, line):
    path = write_vcf(store.parent / f"{name}.vcf", vcf_text(LENGTHS, [name], [line]))
    genarray.add_files(store, [path])


@pytest.mark.parametrize(
    "variant",
    [
        "c1:4:TCA:T",
        "c1:10:ACA:A",
        " CHRc1-7-cacac-cac ",
        "c1:9 CAC>C",
        "c1:10_ACA/A",
        "c1:10:ACA/A",
        ("c1", 3, "ATCAC", "ATC"),
        ["c1:4:TCA:T", "c1:6:ACA:A"],
        2,
        np.int64(2),
        "2",
    ],
)
def test_any_spelling_leads_to_the_carriers(trio, variant):
    rows = genarray.open(trio).carriers(variant).drop_columns(["file", "end"]).to_pylist()
    old = "c1:10:ACA/A/ACACA", "c1:10:ACA/A"
    assert [list(row.values())[:5] for row in rows] == [[2, "c1", 4, "TCA", "T"]] * 2
    assert [list(row.values())[5:] for row in rows] == [
        ["child", "het", "1/2", 1, 7, 18, pytest.approx(7 / 17), 35, 50, ["LowQual"], None, *old],
        [HOSTILE, "hom_alt", "1/1", 2, 6, None, 0.75, None, 7, [], None, None, "c1:6:ACAC/AC"],
    ]


def test_an_old_multiallelic_form_stands_for_each_of_its_alleles(trio):
    table = genarray.open(trio).carriers("c1:10:ACA/A/ACACA", "child")
    assert spelled(table) == ["4:T:TCA", "4:TCA:T"]
    assert table["pl"].to_pylist() == [60, 50]
    assert table["alt_depth"].to_pylist() == [9, 7]


def test_the_other_samples_come_with_the_evidence_for_them(trio):
    table = genarray.open(trio).carriers("c1:20:T:C", zygosity=["carrier", "hom_ref", "no_call"])
    assert table.select(["zygosity", "gt", "gq", "pl"]).to_pydict() == {
        "zygosity": ["hom_alt", "hom_ref", "no_call"],
        "gt": ["1", "0/0", None],
        "gq": [50, 45, None],
        "pl": [3, None, None],
    }


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("c1:2:T:G", "which has G there; is it from another build"),
        ("c1:2:G:N", "ALT is not A, C, G and T"),
        ("c1:99:G:T", "off the reference's contig"),
        ("c1:2:G:-", "cannot read the variant"),
        ("rs12x", "cannot read the variant"),
        ("rs123", "no record has an ID"),
        ("c9:2:G:T", "no contig 'c9'"),
        (99, "no variant with the id 99"),
    ],
)
def test_a_question_that_makes_no_sense_is_not_answered_with_no(trio, variant, message):
    with pytest.raises(genarray.QueryError, match=message):
        genarray.open(trio).carriers(variant)


def test_zygosities_across_samples(trio):
    store, de_novo = genarray.open(trio), {"child": "het", "mother": "hom_ref", HOSTILE: "hom-ref"}
    assert spelled(store.variants(zygosity=de_novo)) == ["2:G:T"]
    assert not store.variants(zygosity=de_novo, min_gq=20)
    either = {"child": "carrier", HOSTILE: ["hom_alt", "no_call"]}
    assert spelled(store.variants(zygosity=either, where="af > 0.4 && alt = 'T'")) == ["4:TCA:T"]
    assert spelled(store.variants(where="TYPE='snp' && AN=3")) == ["20:T:C"]
    for where, message in ("GT='het'", "not genotypes"), ("QUAL>1", "no QUAL"), ("hett>1", "'het'"):
        with pytest.raises(genarray.QueryError, match=message):
            store.scan_variants(where=where)
    with pytest.raises(genarray.QueryError, match="no zygosity"):
        store.scan_variants(zygosity={"child": "hom"})


def test_a_vcf_annotates_whatever_its_spelling(copy):
    columns = ["ID", "INFO/SIG", "af", "N", "DB", "CSQ.Consequence", "CSQ/IMPACT"]
    [report] = genarray.annotate(copy, notes_vcf(copy.parent), columns=columns)
    assert (report.name, report.looked_up, report.found) == ("clinvar", 4, 2)
    store = genarray.open(copy)
    table = store.variants()
    assert {name: table[name].to_pylist() for name in table.column_names[15:]} == {
        "clinvar.ID": [None, "rs8", "rs8", None],
        "clinvar.SIG": [None, *[["Pathogenic", "Risk"]] * 2, None],
        "clinvar.AF": [None, 1e-300, None, None],
        "clinvar.N": [None, 8, 7, None],
        "clinvar.DB": [None, True, True, None],
        "clinvar.CSQ.Consequence": [None, ["ins", "splice"], ["del"], None],
        "clinvar.CSQ.IMPACT": [None, ["HIGH"], ["LOW"], None],
    }
    for where, expected in {
        "clinvar.SIG = 'Risk' && hom_alt > 0": ["4:TCA:T"],
        "clinvar.AF < 0.01 && clinvar.AF > 0": ["4:T:TCA"],
        "clinvar.DB = 0": ["2:G:T", "20:T:C"],
    }.items():
        assert spelled(store.variants(where=where)) == expected
    with pytest.raises(genarray.QueryError, match=r"did you mean 'clinvar\.SIG'"):
        store.variants(where="SIG = 'Risk'")
    assert [list(row.values()) for row in store.stats(by="clinvar.CSQ.IMPACT").to_pylist()] == [
        ["child", "all", "HIGH", 1, 0, 0],
        ["child", "all", "LOW", 1, 0, 0],
        ["child", "all", None, 1, 1, 0],
        ["child", "pass", None, 1, 1, 0],
        [HOSTILE, "all", "LOW", 0, 1, 0],
        [HOSTILE, "pass", "LOW", 0, 1, 0],
    ]


@pytest.mark.parametrize(
    ("heading", "end", "shift", "options"),
    [
        ("## remark\n#Chrom\tPos\tRef\tAlt\tscore\tgene name", "\n", 0, {}),
        ("chr\tpos\tREF\tALT\tscore\tgene name", "\r\n", 0, {"line_skip": 1, "csi": True}),
        ("#chr\tstart\tref\talt\tscore\tgene name", "\n", -1, {"zerobased": True}),
    ],
)
def test_a_tsv_annotates_however_it_is_saved(copy, heading, end, shift, options):
    rows = [(2, '"g"\tt \t1.5'), (6, "ACA\tA\tNA\t007"), (20, "T\tC\t\tB"), (20, "T\tC\t9\tC")]
    text = end.join([heading, *(f"chrc1\t{pos + shift}\t{rest}" for pos, rest in rows), ""])
    (path := copy.parent / "cadd.tsv.gz").write_bytes(bgzf(text.encode(), 16))
    pysam.tabix_index(str(path), seq_col=0, start_col=1, end_col=1, **options)
    with pytest.raises(genarray.InputError, match=r"not all numbers.*gene name:String"):
        genarray.annotate(copy, path, columns=["gene name:Float"])
    genarray.annotate(copy, path, columns=["score", "gene name"])
    table = genarray.open(copy).variants()
    assert table["cadd.score"].to_pylist() == [1.5, None, None, None]
    assert table["cadd.gene_name"].to_pylist() == [None, None, "007", "B"]


def test_only_variants_past_the_watermark_are_looked_up(copy):
    path = notes_vcf(copy.parent)
    genarray.annotate(copy, path, version="2026-11", columns="SIG")
    add_sample(copy, "new", "c1 2 . G A . . . GT 0/1")
    with pytest.warns(genarray.GenarrayWarning, match="yet to be looked up in clinvar"):
        assert not genarray.open(copy).variants(where="clinvar.SIG='Benign'")
    assert [(each.looked_up, each.found) for each in genarray.annotate(copy)] == [(1, 1)]
    assert [each.looked_up for each in genarray.annotate(copy, path)] == [0]
    genarray.compact(copy)
    assert spelled(genarray.open(copy).variants(where="clinvar.SIG!='.'")) == [
        "2:G:A",
        "4:T:TCA",
        "4:TCA:T",
    ]

    notes_vcf(copy.parent, ["c1 20 . T C . . SIG=Benign"])
    with pytest.raises(genarray.ConflictError, match="not what clinvar 2026-11 came from"):
        genarray.annotate(copy, path)
    with pytest.raises(genarray.ConflictError, match="has the columns SIG"):
        genarray.annotate(copy, path, version="2026-11", columns="AF")
    assert genarray.annotate(copy, path, version=202612)[0].looked_up == 5
    assert spelled(genarray.open(copy).variants(where="clinvar.SIG!='.'")) == ["20:T:C"]
    genarray.drop_annotation(copy, "clinvar")
    assert "clinvar.SIG" not in genarray.open(copy).variants().column_names


def test_a_source_has_all_its_files_at_once(copy):
    first, second = (notes_vcf(copy.parent, [line], f"db.{n}") for n, line in enumerate(NOTES))
    genarray.annotate(copy, first, columns="ID", version="4")
    with pytest.raises(genarray.ConflictError, match="give all the source's files at once"):
        genarray.annotate(copy, second, columns="ID", version="4")
    assert genarray.annotate(copy, [first, second], version="5")[0].found == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [("c1 2 . C T . . .", "another build"), ("c1 3 . A - . . .", "not being spelled as in a VCF")],
)
def test_a_file_that_does_not_fit_is_warned_of(copy, line, message):
    with pytest.warns(genarray.GenarrayWarning, match=message):
        genarray.annotate(copy, notes_vcf(copy.parent, [line]), columns="ID")


@pytest.mark.parametrize("spelling", ["4 . TCACA T", "8 . ACACA A"])
def test_another_allele_in_the_same_repeat_is_no_reference_call(copy, spelling):
    lines = ["c1 1 . G <NON_REF> . . END=3 GT 0/0", f"c1 {spelling} . . . GT 1/1"]
    lines[0] = lines[0].replace("END=3", f"END={int(spelling[0]) - 1}")
    genarray.add_files(copy, [write_vcf(copy.parent / "p.vcf", vcf_text(LENGTHS, ["p"], lines))])
    store = genarray.open(copy)
    assert store.carriers("c1:4:TCA:T", "p", zygosity="other_alt")["gt"].to_pylist() == ["1/1"]
    assert store.variants("c1:6", "p", where="ref='TCA' && CHROM='chrc1'")[
        "other_alt"
    ].to_pylist() == [1]


def test_a_spreadsheet_leaves_sample_names_alone():
    altered, safe = ["001", "1E5", "MARCH1", "1-2", "true", "@a", "-1"], ["1001", "NA12878", "A-1"]
    table = pa.table({"sample": altered + safe, "gt": ["1/2"] * 10})
    lines = b"".join(tsv_texts(table.column_names, table.to_batches())).decode().splitlines()
    assert lines[1:] == [f"'{n}\t1/2" for n in altered] + [f"{n}\t1/2" for n in safe]


def test_an_outside_annotator_gets_the_unannotated_sites(copy, command):
    def annotated_sites():
        status, text, _ = command("annotate", copy, "--name", "vep", "--write-sites", "-")
        assert status == 0
        return write_vcf(copy.parent / "vep.vcf", text, "tbi"), text.split("INFO\n")[1]

    path, sites = annotated_sites()
    assert [line.split("\t")[1:5] for line in sites.splitlines()] == [
        ["2", "1", "G", "T"],
        ["4", "3", "T", "TCA"],
        ["4", "2", "TCA", "T"],
        ["20", "4", "T", "C"],
    ]
    # It comes while the annotator runs, and must not pass for annotated.
    add_sample(copy, "new", "c1 7 . C <DEL> . . END=30 GT 0/1")
    assert "lacks newer variants" in command("annotate", copy, path, "-c", "ID")[2]
    path, sites = annotated_sites()
    assert sites == "c1\t7\t5\tC\t<DEL>\t.\t.\tEND=30\n"
    with pytest.raises(genarray.ConflictError, match="only the variants from id 5 on"):
        genarray.annotate(copy, path, version="2")
    assert not genarray.annotate(copy, path)[0].is_behind
    assert genarray.open(copy).variants()["vep.ID"].to_pylist() == ["1", "3", "2", "5", "4"]
    assert spelled(genarray.open(copy).carriers(["c1:7:C:<DEL>", "c1:7-29:C:<DEL>"])) == [
        "7:C:<DEL>"
    ]


def test_a_file_that_cannot_annotate_is_refused(copy):
    good = notes_vcf(copy.parent)
    stale = notes_vcf(copy.parent, NOTES[:1], "stale")
    shutil.copy(good, stale)
    alien = write_vcf(copy.parent / "alien.vcf", vcf_text({"z": 9}, [], ["z 1 . A T . . ."]), "tbi")
    plain = write_vcf(copy.parent / "plain.vcf", vcf_text(LENGTHS, [], NOTES, CLINVAR))
    for path, columns, message in [
        (good, None, "choose some of its columns: ID, FILTER, SIG"),
        (good, "SIGG", "did you mean 'SIG'"),
        (stale, "SIG", "is not the index of"),
        (alien, "ID", "none of its contigs"),
        (plain, "SIG", "bgzipped and indexed"),
    ]:
        with pytest.raises(genarray.InputError, match=message):
            genarray.annotate(copy, path, columns=columns)
    assert genarray.open(copy).info()["catalog"]["annotations"] == []


def test_lookup_in_its_three_forms(trio, command):
    status, text, messages = command("lookup", trio, "c1:10:ACA:A", "c1:2:G:C")
    assert (status, messages) == (0, "genarray: c1:2:G:C has not been seen\n")
    assert text.splitlines()[:2] == [
        "c1:4:TCA:T  id 2",
        "het 1  hom_alt 1  hom_ref 1  other_alt 0  no_call 0  ac 3  an 6  af 0.5",
    ]
    assert [line.split()[0] for line in text.splitlines()[2:]] == ["sample", "child", HOSTILE]
    [variant] = json.loads(command("lookup", trio, "2", "--json", "--all")[1])
    assert [each["zygosity"] for each in variant["carriers"]] == ["het", "hom_ref", "hom_alt"]
    rows = [line.split("\t") for line in command("lookup", trio, "2", "--tsv")[1].splitlines()]
    assert [row[6] for row in rows] == ["sample", "child", f"'{HOSTILE}"]


def test_variants_and_stats_as_text(trio, command, tmp_path):
    words = "--het", "child", "--hom-ref", f"mother,{HOSTILE}", "-e", "pos=4", "-s", "^mother"
    assert command("variants", trio, *words)[1].splitlines() == [
        "variant_id\tcontig\tpos\tref\talt\thet\thom_alt\thom_ref\tno_call\tac\tan\taf\tend"
        "\tother_alt\thwe",
        "1\tc1\t2\tG\tT\t1\t0\t1\t0\t1\t4\t0.25\t2\t0\t1",
    ]
    repeated = "--hom-ref", "mother", "--hom-ref", HOSTILE, *words[:2], *words[4:]
    assert command("variants", trio, *repeated) == command("variants", trio, *words)
    assert command("variants", trio, "--modified", "-r", "c1:5")[1].count("\n") == 3
    assert "records split\tfalse\t1" in command("variants", trio, "--tallies")[1]
    command("stats", trio, "-o", tmp_path / "stats.json")
    rows = json.loads((tmp_path / "stats.json").read_text())
    assert rows == genarray.open(trio).stats().to_pylist()
    keys = "variants", "ti_tv", "het_hom", "bases_gq20"
    assert [[row[key] for key in keys] for row in rows[:3]] == [
        [4, 1, 3, 5],
        [2, 1, 1, 2],
        [0, None, None, 53],
    ]
    assert command("stats", trio, "--tsv")[1].splitlines()[-1].startswith(f"'{HOSTILE}\tpass\t1")
    assert command("stats", trio)[1].splitlines()[1].split()[:3] == ["child", "all", "4"]


@pytest.mark.parametrize("words", [["variants"], ["stats"], ["lookup", "2"]])
def test_an_output_is_what_its_suffix_says(trio, command, tmp_path, capfd, words):
    asked = words[0], trio, *words[1:]
    for form in "tsv", "json":
        command(*asked, "-o", path := tmp_path / f"out.{form}.gz")
        assert gzip.decompress(path.read_bytes()).decode() == command(*asked, f"--{form}")[1]
    for name in ["out.csv", "out.parquet", *["out.VCF.gz"] * (words != ["variants"])]:
        with pytest.raises(SystemExit):
            command(words[0], "absent", *words[1:], "-o", tmp_path / name)
        assert "or give --format" in capfd.readouterr().err
    command(*asked, "--tsv", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == command(*asked, "--tsv")[1]


def test_catalog_says_what_it_skipped_in_which_unit(tmp_path, command):
    lines = ["c1 2 . G T,<NON_REF> . . . GT 0/1", "decoy 2 . G T,C . . . GT 1/2"]
    path = write_vcf(tmp_path / "A.vcf", vcf_text(LENGTHS | {"decoy": 9}, ["A"], lines))
    genarray.add_files(store := tmp_path / "store", [path])
    assert f"genarray catalog {store} --reference" in command("variants", store)[2]
    said = command("catalog", store, "-f", write_fasta(tmp_path / "ref.fa", BASES))[2]
    assert " 1 allele skipped, as ALT is <NON_REF> or <*> (c1)" in said
    assert " 1 record skipped, as the reference lacks the contig (decoy)" in said


def test_sex_follows_the_homozygous_share_of_x(tmp_path):
    cases = {
        "diploid": (["0/1"] * 12 + ["1/1"] * 8, "female"),
        "fewer_hets": (["0/1"] * 11 + ["1/1"] * 9, "female"),
        "between": (["0/1"] * 6 + ["1/1"] * 14, None),
        "called_diploid": (["0/1"] * 2 + ["1/1"] * 18, "male"),
        "haploid": (["0/1"] * 2 + ["1"] * 18, "male"),
        "too_few": (["0/0"] * 11 + ["1/1"] * 9, None),
    }
    sites = zip(*(calls for calls, _ in cases.values()), strict=True)
    lines = [f"X {pos} . A C . . . GT {' '.join(calls)}" for pos, calls in enumerate(sites, 1)]
    path = write_vcf(tmp_path / "x.vcf", vcf_text({"X": 20}, cases, lines))
    genarray.add_files(tmp_path / "store", [path])
    genarray.build_catalog(tmp_path / "store", write_fasta(tmp_path / "x.fa", {"X": "A" * 20}))
    found = genarray.open(tmp_path / "store").stats()["sex"].to_pylist()
    assert found[::2] == [sex for _, sex in cases.values()]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_stands_alone_and_keeps_names_as_text(copy, command):
    add_sample(copy, "fourth", "c1 2 . G T . . . GT 0/1")
    lines = [f"c1 {pos} . {BASES['c1'][pos - 1]} <DEL> . . . GT 0/1" for pos in range(1, 50)]
    genarray.add_files(copy, [write_vcf(copy.parent / "o.vcf", vcf_text(LENGTHS, ["odd"], lines))])
    assert command("report", copy, "-o", copy.parent / "report.html")[0] == 0
    page = Page((copy.parent / "report.html").read_text())
    assert not {name for name, _ in page.tags} & {"script", "link", "img", "iframe"}
    assert not [each for _, attributes in page.tags for each in {"src", "href"} & attributes.keys()]
    assert {HOSTILE, "odd: 49", "rank 0", "records split", "c1:10:ACA/A/ACACA"} <= {*page.texts}
    assert "odd|Variants carried|49|1|" in "|".join(page.texts)
    assert any(text.startswith("catalog: 49 records") for text in page.texts)


def test_a_chart_has_room_for_its_longest_label():
    chart = scatter("Bases", [Point(0, 119_965, "A"), Point(1, 119_984, "B")], "samples")
    [label] = (each for each in chart.iter("text") if each.text == "119.985k")
    assert float(label.get("x")) >= 7 * len(label.text)


def test_outliers_need_company_and_some_spread():
    assert outliers(np.array([10, 11, 9, 10.5, 30])).tolist() == [False] * 4 + [True]
    assert outliers(np.array([0] * 9 + [3])).tolist() == [False] * 9 + [True]
    assert not outliers(np.array([1, 1, 1, 50])).any()
    assert not outliers(np.ones(9)).any()
    assert not outliers(np.array([0] * 9 + [3]), least_spread=1).any()
    assert not outliers(np.array([1000] * 9 + [1010])).any()


def test_a_store_pickles_after_it_has_opened_the_reference(trio):
    store, unaligned = genarray.open(trio), "c1:10:ACA:A"
    carriers = store.carriers(unaligned)
    assert len(carriers) and pickle.loads(pickle.dumps(store)).carriers(unaligned) == carriers
