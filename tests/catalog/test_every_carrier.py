"""The answer to "has it been seen, and in whom?" is never wrongly no."""

import random

import pysam
import pytest
from oracles import naive, naive_catalog, naive_matrix
from oracles.naive_catalog import without_ids
from support.files import write_vcf
from support.repeats import DECLARATIONS, vcf_text, write_fasta

import genarray
from genarray.cli.main import main
from genarray.runtime.tuning import Tuning

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")

BASES = {"c1": "GGATCACACACAGTTGACCTAGGCATCG" * 2}
LENGTHS = {"c1": 56}
EVERY_KIND = ["carrier", "non_carrier", "no_call"]


def with_svlen(number=".", kind="Integer"):
    return f'{DECLARATIONS}##INFO=<ID=SVLEN,Number={number},Type={kind},Description="">\n'


def catalogued(folder, files, declarations=DECLARATIONS):
    """A file is named after its samples, which have a letter each; `pool` has no sample column."""
    paths = []
    for name, lines in files.items():
        own = declarations[name] if isinstance(declarations, dict) else declarations
        text = vcf_text(LENGTHS, "" if "pool" in name else name, lines, own)
        paths.append(write_vcf(folder / f"{name}.vcf", text))
    genarray.add_files(folder / "store", paths)
    genarray.build_catalog(folder / "store", write_fasta(folder / "ref.fa", BASES))
    return genarray.open(folder / "store")


def found(store, variant, zygosity="carrier", **options):
    rows = store.carriers(variant, zygosity=zygosity, **options).to_pylist()
    return " ".join(sorted(f"{row['sample']}:{row['zygosity']}" for row in rows))


def test_the_record_that_calls_it_wins_over_an_earlier_spelling(tmp_path):
    lines = ["c1 4 . TCA T . . . GT 0/1 ./. 0/0 ./.", "c1 10 . ACA A . . . GT 0/0 1/1 0/1 0/0"]
    store = catalogued(tmp_path, {"ABCD": lines})
    assert found(store, "c1:6:ACA:A") == "A:het B:hom_alt C:het"
    assert found(store, "c1:6:ACA:A", "hom_ref") == "D:hom_ref"
    assert store.variants().select(["ac", "an"]).to_pylist() == [{"ac": 4, "an": 8}]
    assert store.stats()["variants"].to_pylist()[::2] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("record", "variant"),
    [
        ("c1 20 . N <DEL> . . END=30", "c1:20-30:T:<DEL>"),
        ("c1 20 . n <DEL> . . END=30", "c1:20:N:<DEL>"),
        ("c1 20 . G <DEL> . . END=30", "c1:20-30:T:<DEL>"),
        ("c1 20 . N C . . .", "c1:20:T:C"),
        ("c1 10 . NCA N . . .", "c1:4:TCA:T"),
        ("c1 20 . N NCCG . . .", "c1:20:T:TCCG"),
        ("c1 4 . TCA T . . .", "c1:10:NCA:N"),
        ("c1 20 . T <DUP:TANDEM> . . END=30", "c1:20-30:T:<DUP>"),
        ("c1 20 . T <DUP> . . END=30", "c1:20-30:T:<DUP:TANDEM>"),
        ("c1 20 . T <INV> . . END=30", "c1:20-30:T:<inv>"),
        ("c1 20 . T <CN0>,<CN2> . . END=30", "c1:20-30:T:<CN0>"),
        ("c1 20 . T <INS:ME:ALU> . . SVLEN=280", "c1:20:T:<INS:ME>"),
        ("c1 20 . T <INS:ME:ALU> . . SVLEN=280", ("c1", 20, "T", "<INS:ME:ALU>")),
        ("c1 20 . T <DEL> . . SVLEN=-10", "c1:20-30:T:<DEL>"),
        ("c1 20 . T <DEL> . . END=24", "c1:20:TAGGC:T"),
        ("c1 20 . TAGGC T . . .", "c1:20-24:T:<DEL>"),
        ("c1 4 . TCA T . . .", "c1:10-12:A:<DEL>"),
        ("c1 10 . A <DEL> . . END=12", "c1:10:ACA:A"),
    ],
)
def test_a_carrier_is_found_however_it_is_written(tmp_path, record, variant):
    store = catalogued(tmp_path, {"A": [f"{record} GT 0/1"]}, with_svlen())
    assert found(store, variant) == "A:het"


def test_a_deletion_is_found_as_bases_and_as_a_symbol_at_once(tmp_path):
    files = {"A": ["c1 4 . TCA T . . . GT 0/1"], "B": ["c1 10 . A <DEL> . . END=12 GT 1/1"]}
    store = catalogued(tmp_path, files)
    assert found(store, "c1:10:ACA:A") == found(store, "c1:10-12:A:<DEL>") == "A:het B:hom_alt"
    with pytest.raises(genarray.QueryError, match="another build"):
        store.carriers("c1:10:GGG:G")


@pytest.mark.parametrize("length", [1, 2, 3, 28])
def test_every_placement_in_a_repeat_finds_the_same_carriers(tmp_path, length):
    bases, places = BASES["c1"], range(1, 57 - length)
    left = {pos: bases[:pos] + bases[pos + length :] for pos in places}
    doubled = {pos: bases[: pos + length] + bases[pos:] for pos in places}
    infos = "<DEL> . . END={end}", f"<DEL:ME> . . SVLEN=-{length}", "<DUP> . . END={end}"
    files = {
        name: [f"c1 {p} . {bases[p - 1]} {info.format(end=p + length)} GT 0/1" for p in places]
        for name, info in zip("ABC", infos, strict=True)
    }
    store = catalogued(tmp_path, files, with_svlen())
    for pos in places[::3]:
        base, end = bases[pos - 1], pos + length
        for asked, sequences, samples in [
            (f"c1:{pos}:{bases[pos - 1 : end]}:{base}", left, "AB"),
            (f"c1:{pos}-{end}:{base}:<DEL>", left, "AB"),
            (f"c1:{pos}-{end}:N:<DUP:TANDEM>", doubled, "C"),
        ]:
            rows = store.carriers(asked).select(["pos", "sample"]).to_pylist()
            same = [other for other in places if sequences[other] == sequences[pos]]
            assert {(*row.values(),) for row in rows} == {(p, s) for p in same for s in samples}


def test_a_repeat_of_any_length_is_followed_and_needs_the_reference(tmp_path, monkeypatch):
    monkeypatch.setitem(BASES, "c1", "GT" + "CA" * 2000 + "G")
    monkeypatch.setitem(LENGTHS, "c1", 4003)
    files = {"A": ["c1 2 . TCA T . . . GT 0/1"], "B": ["c1 4000 . A <DEL> . . END=4002 GT 1/1"]}
    store = catalogued(tmp_path, files, with_svlen())
    for asked in "c1:2:TCA:T", "c1:3999-4001:C:<DEL>", "c1:900:A:<DEL>:2":
        assert found(store, asked) == "A:het B:hom_alt"
    (tmp_path / "ref.fa").unlink()
    with pytest.raises(genarray.QueryError, match="if it has moved"):
        genarray.open(tmp_path / "store").carriers("c1:2:TCA:T")


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        ("c1 5 . C CANNT", "ALT is not A, C, G and T"),
        ("c1 5 . C C[c1:40[", "ALT is not A, C, G and T"),
        ("c1 5 . C ]c1:40]C", "ALT is not A, C, G and T"),
        ("c1 5 . C .C", "ALT is not A, C, G and T"),
        ("c1 5 . Y A", "REF is not A, C"),
        ("c1 5 . G A", "another build"),
        ("c1 99 . G A", "off the reference's contig"),
        ("decoy 5 . G A", "no contig 'decoy'"),
        ("c1 0 . N .[c1:30[", "c1:0:N"),
    ],
)
def test_one_odd_variant_does_not_stop_the_rest_of_its_file(tmp_path, capfd, odd, reason):
    catalogued(tmp_path, {"A": ["c1 20 . T C . . . GT 0/1"]})

    def looked_up(*records):
        text = vcf_text(LENGTHS, "", [f"{each} . . ." for each in records])
        path = write_vcf(tmp_path / "asked.vcf", text)
        return main(["lookup", str(tmp_path / "store"), str(path), "--tsv"]), *capfd.readouterr()

    status, out, err = looked_up(odd, "c1 20 . T C,G")
    assert (status, [row.split("\t")[6] for row in out.splitlines()]) == (0, ["sample", "A"])
    [warning, unseen] = err.splitlines()
    assert ("not looked up" in warning, reason in warning) == (True, True)
    assert unseen == "genarray: c1:20:T:G has not been seen"
    status, out, err = looked_up(odd)
    assert (bool(status), out, reason in err) == (True, "", True)
    other_build = (f"c1 {pos} . T G" for pos in range(5, 14))
    status, out, err = looked_up(odd, *other_build, "c1 20 . T C")
    assert (bool(status), out, "another build" in err) == (True, "", True)


def test_a_symbolic_allele_is_not_taken_for_another(tmp_path):
    lines = ["c1 20 . T <INS:ME:ALU> . . SVLEN=280 GT 0/1", "c1 20 . T <DUP> . . END=30 GT 0/1"]
    store = catalogued(tmp_path, {"A": lines}, with_svlen())
    for alt in "<INS:ME:LINE1>", "<INS:M>", "<INS>:281", "<INV>", "<DU>":
        assert found(store, f"c1:20:T:{alt}") == ""
    assert found(store, "c1:20-31:T:<DUP>") == ""
    with pytest.raises(genarray.QueryError, match="another build"):
        store.carriers("c1:20-30:G:<DUP>")


def test_a_record_without_gt_names_its_sample(tmp_path, capfd):
    files = {
        "pool1": ["c1 20 . T C . . ."],
        "pool2": ["c1 22 . G C . . ."],
        "NTM": ["c1 20 . T C . . . AD:GQ 9,0:50 5,4:50 .:."],
        "A": ["c1 20 . T C . . . GT:GQ 0/1:50"],
    }
    store = catalogued(tmp_path, files)
    assert found(store, "c1:20:T:C") == "A:het T:no_gt pool1:no_gt"
    assert found(store, "c1:20:T:C", min_gq=20) == "A:het T:no_gt"
    [row] = store.variants(zygosity={"pool1": "carrier"}).to_pylist()
    assert [row[key] for key in ("pos", "het", "no_call", "ac", "an")] == [20, 1, 5, 1, 2]
    snps = {row["sample"]: row["snps"] for row in store.stats().to_pylist()}
    assert snps == {"pool1": 1, "pool2": 1, "N": 0, "T": 1, "M": 0, "A": 1}
    main(["lookup", str(tmp_path / "store"), "c1:22:G:C"])
    assert "pool2" in capfd.readouterr().out


def test_a_store_with_only_gt(tmp_path):
    declared = '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    store = catalogued(tmp_path, {"ABC": ["c1 20 . T C . . . GT 0|1 0|0 .|."]}, declared)
    assert found(store, "c1:20:T:C", EVERY_KIND) == "A:het B:hom_ref C:no_call"


@pytest.mark.parametrize(
    ("record", "kind"),
    [
        ("c1 20 . T G . . . GT 0/0 0/0", "hom_ref"),
        ("c1 20 . N G . . . GT 0/0 0/0", "hom_ref"),
        ("c1 20 . T . . . . GT 0/0 0/0", "hom_ref"),
        ("c1 20 . T * . . . GT 0/0 0/0", "hom_ref"),
        ("c1 20 . C * . . . GT 0/0 0/0", "no_call"),
        ("c1 20 . T G,R . . . GT 0/0 0/0", "hom_ref"),
        ("c1 19 . CTA C . . . GT 0/0 0/0", "hom_ref"),
        ("c1 20 . C T . . . GT 0/0 0/1", "no_call"),
        ("c1 20 . TC T . . . GT 0/0 1/1", "no_call"),
        ("c1 19 . CGA C . . . GT 0/0 0/1", "no_call"),
        ("c1 20 . C . . . . GT 0/0 0/0", "no_call"),
        ("c1 20 . Y G . . . GT 0/0 0/.", "no_call"),
        ("c1 20 . T R . . . GT 0/0 0/0", "no_call"),
        ("c1 19 . CT CT . . . GT 0/0 0/0", "no_call"),
        ("c1 20 . T R . . . GT 0/1 1/1", "other_alt"),
    ],
)
def test_only_a_sound_record_makes_its_sample_hom_ref(tmp_path, record, kind):
    store = catalogued(tmp_path, {"A": ["c1 20 . T C . . . GT 0/1"], "BC": [record]})
    (tmp_path / "ref.fa").unlink()
    assert found(store, "c1:20:T:C", EVERY_KIND) == f"A:het B:{kind} C:{kind}"


@pytest.mark.parametrize(
    "declared", [with_svlen(), with_svlen("1"), with_svlen("A", "Float"), DECLARATIONS]
)
def test_insertions_of_different_lengths_are_different_variants(tmp_path, capfd, declared):
    sizes = {"A": "SVLEN=300", "B": "SVLEN=6000", "C": "SVLEN=300", "D": "."}
    files = {name: [f"c1 20 . T <INS> . . {info} GT 0/1"] for name, info in sizes.items()}
    store = catalogued(tmp_path, files, dict.fromkeys("ABD", declared) | {"C": with_svlen()})
    rows = store.variants().to_pylist()
    assert [(row["svlen"], row["het"]) for row in rows] == [(None, 1), (300, 2), (6000, 1)]
    assert found(store, rows[1]["variant_id"]) == "A:het C:het"
    assert found(store, "c1:20:T:<INS>:6000") == "B:het D:het"
    assert store.variants(where="svlen > 1000")["svlen"].to_pylist() == [6000]
    assert store.genotypes().gt.max(axis=2).tolist() == [
        [1, -1, 1, -1],
        [-1, 1, -1, -1],
        [-1, -1, -1, 1],
    ]
    for options in [], ["--gvcf", "-f", str(tmp_path / "ref.fa")]:
        main(["view", str(tmp_path / "store"), "-o", str(tmp_path / "out.vcf"), *options])
        records = pysam.VariantFile(tmp_path / "out.vcf")
        assert [each.info.get("SVLEN") for each in records] == [(300,), (6000,), None]


def test_a_file_of_variants_asks_for_its_own_lengths(tmp_path, capfd):
    sizes = {"A": 300, "B": 6000}
    files = {name: [f"c1 20 . T <INS> . . SVLEN={size} GT 0/1"] for name, size in sizes.items()}
    catalogued(tmp_path, files, with_svlen())
    store, table = str(tmp_path / "store"), str(tmp_path / "long.tsv")
    main(["variants", store, "-i", "svlen > 1000", "-o", table])
    for asked in str(tmp_path / "B.vcf"), table:
        main(["lookup", store, asked, "--tsv"])
        assert [row.split("\t")[6] for row in capfd.readouterr().out.splitlines()] == [
            "sample",
            "B",
        ]


def test_each_insertion_gets_its_own_annotation(tmp_path):
    store = catalogued(
        tmp_path, {"A": ["c1 20 . T <INS>,<INS> . . SVLEN=30,60 GT 1/2"]}, with_svlen()
    )
    store.write_sites(tmp_path / "sites.vcf.gz")
    pysam.tabix_index(str(tmp_path / "sites.vcf.gz"), preset="vcf", force=True)
    genarray.annotate(tmp_path / "store", tmp_path / "sites.vcf.gz", name="own", columns=["SVLEN"])
    rows = genarray.open(tmp_path / "store").variants().to_pylist()
    assert [(row["svlen"], row["own.SVLEN"], row["het"]) for row in rows] == [
        (30, 30, 1),
        (60, 60, 1),
    ]


def test_stats_by_an_annotation_add_up_to_a_sample_s_variants(tmp_path):
    lines = ["c1 2 . G T . . . GT 0/1", "c1 20 . T C . . . DP 9", "c1 21 . A C . . . DP 9"]
    store = catalogued(tmp_path, {"A": lines})
    notes = write_vcf(tmp_path / "n.vcf", vcf_text(LENGTHS, "", ["c1 20 rs1 T C . . ."]), "tbi")
    genarray.annotate(tmp_path / "store", notes, columns="ID")
    rows = genarray.open(tmp_path / "store").stats(by="n.ID").to_pylist()[:2]
    assert [[*row.values()][2:] for row in rows] == [["rs1", 0, 0, 1], [None, 1, 0, 1]]
    assert store.stats()["variants"][0].as_py() == 3


def awkward_records(rng, samples):
    for pos in sorted(rng.choices(range(3, 16), k=9)):
        base = BASES["c1"][pos - 1]
        ref, alt, info = rng.choice(
            [
                (base, rng.choice("ACGTR"), "."),
                (BASES["c1"][pos - 1 : pos + 2], base, "."),
                ("N" + BASES["c1"][pos : pos + 2], "N", "."),
                (rng.choice("ACGTY"), "G", "."),
                (base + "T", base, "."),
                (rng.choice(["N", base]), rng.choice(["<INV>", "<DUP:TANDEM>"]), "END=30"),
                (base, rng.choice(["<INS>", "<INS:ME>"]), f"SVLEN={rng.choice([30, 60])}"),
                (base, f"{base}[c1:40[", "."),
            ]
        )
        calls = " ".join(rng.choices(["0/0", "0/1", "1/1", "./.", "0/."], k=len(samples)))
        yield f"c1 {pos} . {ref} {alt} . . {info} GT {calls}"


@pytest.mark.parametrize("seed", range(12))
def test_awkward_cohorts_against_the_twins(tmp_path, seed):
    rng = random.Random(seed)
    sound = [f"c1 {pos} . {BASES['c1'][pos - 1]} <CNV> . . END=56" for pos in range(31, 56)]
    files = {name: [*awkward_records(rng, name)] for name in ("A", "BCD", "EF")}
    files["A"] += [f"{record} GT 0/1" for record in sound]
    catalogued(tmp_path, files, with_svlen())
    store = genarray.open(tmp_path / "store", _tuning=Tuning(slice_calls=rng.choice([10, 10**6])))
    texts = {name: vcf_text(LENGTHS, name, lines, with_svlen()) for name, lines in files.items()}
    twin = naive.Store(texts, LENGTHS, store.samples)
    assert without_ids(store.variants()) == naive_catalog.Catalog(twin, BASES).variants()
    sites = naive_matrix.genotypes(twin)
    assert [*map(tuple, store.genotypes().alleles)] == [site.alleles for site in sites]
