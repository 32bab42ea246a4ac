"""The catalog against vt, bcftools and its twin; its ids; and how it keeps up with the store."""

import random
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pysam
import pytest
from oracles import naive, naive_catalog
from oracles.naive_catalog import without_ids
from support.files import write_loader, write_vcf
from support.repeats import Repeats, vcf_text, write_fasta
from support.stores import GENARRAY, NOW, launcher_command

import genarray
from genarray.catalog.drafts import Drafts
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log
from genarray.storage.pages import read_page

SMALL = Tuning(page_rows=40, step_bytes=2000, mark_bytes=500, slice_calls=30, band=2, packed_band=1)
BASES = {"c1": "GGATCACACACAGTTGACCTAGGCATCG" * 2}
LENGTHS = {"c1": len(BASES["c1"])}


def ids_of(store):
    rows = genarray.open(store).variants().to_pylist()
    return {(r["contig"], r["pos"], r["ref"], r["alt"], r["end"]): r["variant_id"] for r in rows}


def sample_vcf(folder, name, *lines, lengths=LENGTHS):
    return write_vcf(folder / f"{name}.vcf", vcf_text(lengths, [name], lines), "tbi")


def het(spelling, gt="0/1"):
    contig, pos, ref, alt = spelling.split(":")
    return f"{contig} {pos} . {ref} {alt} . . . GT {gt}"


def judged(text):
    """Of a judge's biallelic VCF: (variant, zygosity) counts, and each variant's old forms."""
    counts, origins = Counter(), set()
    for contig, pos, _, ref, alt, _, _, info, _, *calls in (
        line.split("\t") for line in text.splitlines() if not line.startswith("#")
    ):
        if re.fullmatch("[ACGT]+", ref + alt):
            variant = contig, int(pos), ref, alt
            counts[variant, "listed"] = 1
            for alleles in (re.split("[/|]", call.split(":")[0]) for call in calls):
                if "1" in alleles:
                    counts[variant, "hom_alt" if {*alleles} == {"1"} else "het"] += 1
            forms = (re.search(f"OLD_{key}=([^;]*)", info) for key in ("MULTIALLELIC", "VARIANT"))
            origins |= {(variant, *forms)} if any(forms := [f and f[1] for f in forms]) else set()
    return counts, origins


def counted(table):
    counts = Counter()
    for row in table.to_pylist():
        variant = row["contig"], row["pos"], row["ref"], row["alt"]
        counts.update({(variant, key): row.get(key, 1) for key in ("listed", "het", "hom_alt")})
    return +counts


def piped(*commands, text=None):
    for command in commands:
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
        text = done.stdout
    return text


def first_rows(text):
    """A row for each variant, with each sample's first call that has it."""
    firsts = {}
    for row in (line.split("\t") for line in text.splitlines() if not line.startswith("#")):
        first = firsts.setdefault((*row[:2], *row[3:5]), row)
        pairs = zip(first[9:], row[9:], strict=True)
        first[9:] = [one if "1" in one.split(":")[0] else other for one, other in pairs]
    return "\n".join(map("\t".join, firsts.values()))


def check_against_judges(program, store, paths, reference):
    vt, bcftools = program("vt"), program("bcftools")
    by_vt, by_bcftools, listed, origins = Counter(), Counter(), set(), set()
    contigs = pysam.FastaFile(reference).references
    for path in paths:
        # Both stop at a contig that the reference lacks.
        known = [bcftools, "view", "--no-version", "-t", ",".join(contigs), path]
        steps = known, [vt, "decompose", "-s", "-"], [vt, "normalize", "-n", "-r", reference, "-"]
        by_vt.update(judged(first_rows(text := piped(*steps)))[0])
        origins |= judged(text)[1]
        listed |= {variant for variant, _ in judged(piped([vt, "uniq", "-"], text=text))[0]}
        text = piped(known, [bcftools, "norm", "--force", "-m-", "-c", "w", "-f", reference])
        by_bcftools.update(judged(first_rows(text))[0])
    found = counted(genarray.open(store, _tuning=SMALL).variants())
    assert {variant for variant, _ in found} == listed != set()
    for judge in by_vt, by_bcftools:
        assert found == {key: min(n, 1) if key[1] == "listed" else n for key, n in judge.items()}
    return origins


@pytest.mark.parametrize("seed", range(4))
def test_generated_cohorts_against_vt_and_bcftools(program, tmp_path, seed):
    cohort = Repeats(seed)
    reference = write_fasta(tmp_path / "ref.fa", cohort.bases)
    paths = [cohort.write(tmp_path, name, [*name])[0] for name in ("A", "BCD", "EF")]
    # Every cut is within a repeat.
    begins = [0, *(start + 2 for start, _, _ in cohort.events["chr1"][2::6])]
    loader = write_loader(tmp_path, paths, cohort.lengths, begins)
    genarray.load_files(loader, _tuning=SMALL)
    genarray.build_catalog(loader, reference, _tuning=SMALL)
    origins = check_against_judges(program, loader, paths, reference)
    assert origins == {
        ((r["contig"], r["pos"], r["ref"], r["alt"]), r["old_multiallelic"], r["old_variant"])
        for r in genarray.open(loader).modified().to_pylist()
    }


@pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")
@pytest.mark.parametrize(
    "names",
    [
        "t0 t1 t2",
        "t6 t7 t8",
        "t0_1_2_combined",
        "t6_SNV t7_MNV t3_triploid_deletion",
        "t0_overlapping min_PL_spanning_deletion",
        "t0_haploid_triploid spanning_del_star_allele",
        "multi_contig0 multi_contig1 multi_contig2",
    ],
)
def test_real_files_against_vt_and_bcftools(program, shared, tmp_path, names):
    inputs = shared / "genomicsdb" / "inputs"
    reference = inputs / f"chr1_{'2_3_4_70Kb' if 'multi' in names else '10MB'}.fasta.gz"
    paths = [inputs / "vcfs" / f"{name}.vcf.gz" for name in names.split()]
    genarray.add_files(tmp_path / "store", paths)
    genarray.build_catalog(tmp_path / "store", reference)
    check_against_judges(program, tmp_path / "store", paths, reference)


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_changes_gives_the_counts_of_a_rebuild(tmp_path, seed):
    cohort, rng, store = Repeats(seed, 120), random.Random(seed), tmp_path / "store"
    reference = write_fasta(tmp_path / "ref.fa", cohort.bases)
    files, ids = {}, {}  # each sample's file, as a path and as text

    for step in range(8):
        action = rng.choice(["add", "joint", "remove", "replace", "compact"]) if step > 1 else "add"
        if action == "remove" and len(files) > 1:
            genarray.remove_samples(store, name := rng.choice(list(files)))
            del files[name]
        elif action == "compact":
            genarray.compact(store, _tuning=SMALL)
            genarray.vacuum(store, keep=NOW)
        else:
            names = [f"S{step}", f"T{step}"][: 1 + (action == "joint")]
            names = [rng.choice(list(files))] if action == "replace" else names
            written = cohort.write(tmp_path, f"f{step}", names, is_gvcf=len(names) == 1)
            options = {"partitions": rng.randint(1, 2), "replace": action == "replace"}
            genarray.add_files(store, [written[0]], _tuning=SMALL, **options)
            files |= dict.fromkeys(names, written)
        if step == 0:
            genarray.build_catalog(store, reference, _tuning=SMALL)
        latest = ids_of(store)
        assert latest.items() >= ids.items()
        assert len({*latest.values()}) == len(ids := latest)

        twin = naive.Store({}, cohort.lengths, list(files))
        for name, (_, text) in files.items():
            own = naive.Store({name: text}, cohort.lengths, [name])
            twin.records += [call for call in own.records if call.sample == name]
            twin.fields |= own.fields
        expected = naive_catalog.Catalog(twin, cohort.bases).variants()
        found = without_ids(genarray.open(store, _tuning=SMALL).variants())
        assert [row for row in found if row in expected or row["ac"]] == expected, (step, action)

    # A rebuild of the very same store lists only what is still there, as pruning does.
    shutil.copytree(store, rebuilt := tmp_path / "rebuilt")
    genarray.drop_catalog(rebuilt)
    genarray.build_catalog(rebuilt, reference)
    assert min(ids_of(rebuilt).values()) > max(ids.values())
    genarray.build_catalog(store, prune=True, _tuning=SMALL)
    assert ids_of(store).items() <= ids.items()
    for each in store, rebuilt:
        assert without_ids(genarray.open(each).variants()) == expected


@pytest.fixture
def store(tmp_path):
    """With one deletion, which A spells at c1:10."""
    genarray.add_files(tmp_path / "store", [sample_vcf(tmp_path, "A", het("c1:10:ACA:A"))])
    genarray.build_catalog(tmp_path / "store", write_fasta(tmp_path / "ref.fa", BASES))
    return tmp_path / "store"


def test_a_load_that_loses_the_race_for_a_variant_takes_the_winners_id(store, monkeypatch):
    commit, rivals = Drafts.commit, [sample_vcf(store.parent, "C", het("c1:6:A:ACA"))]

    def late(*arguments):
        if rivals:
            genarray.add_files(store, [rivals.pop()])
        commit(*arguments)

    monkeypatch.setattr(Drafts, "commit", late)
    genarray.add_files(store, [sample_vcf(store.parent, "B", het("c1:2:G:T"), het("c1:8:A:ACA"))])
    assert ids_of(store) == {
        ("c1", 4, "TCA", "T", 6): 1,
        ("c1", 2, "G", "T", 2): 2,
        ("c1", 4, "T", "TCA", 4): 3,
    }
    assert genarray.open(store).carriers(3)["sample"].to_pylist() == ["B", "C"]
    assert len(list(store.glob("catalog/*"))) == len(Log(store).state.catalog.all_pages())


def test_simultaneous_adds_give_each_variant_one_id(tmp_path):
    cohort, store = Repeats(9), tmp_path / "store"
    files = {name: cohort.write(tmp_path, name, [name]) for name in "ABCDE"}
    genarray.add_files(store, [files["A"][0]])
    genarray.build_catalog(store, write_fasta(tmp_path / "ref.fa", cohort.bases))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: genarray.add_files(store, [files[n][0]], _tuning=SMALL), "BCDE"))
    twin = naive.Store({name: text for name, (_, text) in files.items()}, cohort.lengths, files)
    expected = naive_catalog.Catalog(twin, cohort.bases).variants()
    assert without_ids(genarray.open(store).variants()) == expected
    assert sorted(ids_of(store).values()) == list(range(1, len(expected) + 1))
    assert Log(store).state.catalog.next_id == len(expected) + 1


@pytest.mark.parametrize("has_own_workspaces", [False, True])
def test_ranks_agree_on_a_variant_that_aligns_into_another_partition(
    program, tmp_path, has_own_workspaces
):
    reference = write_fasta(tmp_path / "ref.fa", BASES)
    paths = [
        sample_vcf(tmp_path, n, het(s)) for n, s in [("A", "c1:10:ACA:A"), ("B", "c1:4:TCA:T")]
    ]
    loader = write_loader(tmp_path, paths, LENGTHS, (0, 7))
    if has_own_workspaces:
        loader.write_text(re.sub(r'(7,\s*"workspace": "[^"]*)', r"\g<1>2", loader.read_text()))
    genarray.load_files(loader, ub_row_idx=0)
    launcher = launcher_command(program("mpirun"))
    command = [*launcher, "-n", "2", GENARRAY, "catalog", loader, "--reference", reference]
    subprocess.run(command, check=True, capture_output=True)
    before = ids_of(loader)
    assert before == {("c1", 4, "TCA", "T", 6): 2**40 * has_own_workspaces + 1}
    genarray.load_files(loader, lb_row_idx=1)
    assert ids_of(loader) == before
    assert genarray.open(loader).variants("c1:4")["het"].to_pylist() == [2]
    assert genarray.open(loader).carriers(1)["sample"].to_pylist() == ["A", "B"]


def test_a_catalog_that_is_behind_says_so(store):
    folder = store.parent
    (folder / "ref.fa").rename(folder / "moved.fa")
    assert len(genarray.open(store).carriers("c1:4:TCA:T")) == 1
    with pytest.warns(genarray.GenarrayWarning, match="loaded, but the catalog is now behind"):
        genarray.add_files(store, [sample_vcf(folder, "B", het("c1:2:G:T"))])
    assert genarray.status(store)[0].command == f"genarray catalog {store}"
    genarray.compact(store)
    opened = genarray.open(store)
    assert not opened.info()["catalog"]["is_current"]
    for ask in opened.variants, opened.stats, opened.tallies, lambda: opened.carriers(1):
        with pytest.raises(genarray.CatalogError, match=r"behind the store.*genarray catalog"):
            ask()
    with pytest.raises(genarray.QueryError, match="does not exist; if it has moved"):
        genarray.build_catalog(store)
    assert genarray.build_catalog(store, folder / "moved.fa").new_variants == 1
    assert list(ids_of(store).values()) == [2, 1]
    assert genarray.build_catalog(store).parts == 0


def test_an_importer_keeps_it_current_and_a_snapshot_keeps_its_own(store):
    snapshot = Log(store).state.commit
    header = vcf_text(LENGTHS, ["B"], [])
    with genarray.Importer(store / "loader.json", rank=0) as importer:
        lines = ["\t".join(het("c1:2:G:T", "1/1").split())]
        importer.add_sorted_iterator(
            "s", header, lines, sample_index_to_info={0: genarray.SampleInfo("B", 1)}
        )
        importer.import_batch()
    assert genarray.open(store).variants()["hom_alt"].to_pylist() == [1, 0]
    assert genarray.open(store, snapshot=snapshot).variants()["pos"].to_pylist() == [4]


def test_an_add_reads_only_its_own_segments_and_a_remove_none(store):
    for path in store.glob("variants/segment-*"):
        path.rename(path.with_suffix(".away"))
    genarray.add_files(store, [sample_vcf(store.parent, "B", het("c1:6:ACA:A"))])
    genarray.remove_samples(store, "A")
    assert genarray.open(store).carriers(1)["sample"].to_pylist() == ["B"]


def test_compact_merges_pages_and_vacuum_and_verify_know_them(store):
    for number, spelling in enumerate(["c1:2:G:T", "c1:1:G:C", "c1:20:T:A"]):
        lines = het(spelling), het(f"c1:{30 + number}:{BASES['c1'][29 + number]}:<DEL>")
        genarray.add_files(store, [sample_vcf(store.parent, f"B{number}", *lines)])
    before, snapshot = genarray.open(store).variants(), Log(store).state.commit
    genarray.compact(store)
    genarray.vacuum(store)
    read_page.cache_clear()
    assert genarray.open(store, snapshot=snapshot).variants() == before
    genarray.vacuum(store, keep=NOW)
    catalog = Log(store).state.catalog
    [page], [index] = (
        [store / p.path / "rows.parquet" for p in each] for each in (catalog.pages, *catalog.index)
    )
    assert {*store.glob("catalog/*/rows.parquet")} == {page, index}
    assert genarray.open(store).variants() == before
    assert genarray.verify(store).problems == []
    page.write_bytes(page.read_bytes().replace(b"c1", b"c2"))
    read_page.cache_clear()
    assert str(page.parent) in genarray.verify(store).problems[0]
    with pytest.raises(genarray.StoreError, match=f"{page.parent} is damaged"):
        genarray.open(store).variants()


def test_pruning_erases_what_only_a_removed_sample_had(store):
    genarray.add_files(store, [sample_vcf(store.parent, "B", het("c1:2:G:T"))])
    notes = write_vcf(store.parent / "n.vcf", vcf_text(LENGTHS, [], ["c1 2 rs2 G T . . ."]), "tbi")
    genarray.annotate(store, notes, columns="ID")
    genarray.remove_samples(store, "B")
    assert genarray.open(store).variants()["het"].to_pylist() == [0, 1]
    genarray.build_catalog(store, prune=True)
    genarray.vacuum(store, keep=NOW)
    assert ids_of(store) == {("c1", 4, "TCA", "T", 6): 1}
    assert len([*store.glob("catalog/*/counts")]) == 1
    pages = [pq.read_table(path) for path in store.glob("catalog/*/rows.parquet")]
    assert sorted(("at" in rows.column_names, len(rows)) for rows in pages) == [
        (False, 1),
        (True, 1),
    ]


def test_everything_that_is_skipped_or_changed_is_counted(tmp_path):
    lengths = {"c1": 100, "decoy": 50}
    lines = [
        "c1 0 . N <DEL> . . . GT 0/1 0/1",
        "c1 2 . G T,*,<NON_REF> . . . GT 0/1 0/1",
        "c1 3 . A N,<INV>,a . . . GT 0/1 0/1",
        "c1 4 . R T . . . GT 0/1 0/1",
        "c1 4 . N G . . . GT 0/1 0/1",
        "c1 5 . GG G . . . GT 0/1 0/1",
        "c1 6 . A . . . . GT 0/0 0/0",
        "c1 7 . C <DEL> . . END=20 GT 0/1 0/1",
        "c1 7 . C <DEL> . . END=30 GT 0/1 0/1",
        "c1 10 . aca a . . . GT 0/1 0/1",
        "c1 90 . A T . . . GT 0/1 0/1",
        "decoy 9 . A T,G . . . GT 0/1 0/1",
    ]
    path = write_vcf(tmp_path / "joint.vcf", vcf_text(lengths, "AB", lines))
    loader = write_loader(tmp_path, [path], lengths, (0, 11))
    genarray.load_files(loader, _tuning=Tuning(band=1))
    with pytest.warns(genarray.GenarrayWarning) as warned:
        genarray.build_catalog(loader, write_fasta(tmp_path / "ref.fa", BASES))
    for text in "disagree on the length of c1", "records on decoy (1)", "REF differs":
        assert any(text in str(each.message) for each in warned)
    store = genarray.open(loader)
    assert list(ids_of(loader)) == [
        ("c1", 2, "G", "T", 2),
        ("c1", 3, "A", "<INV>", 3),
        ("c1", 4, "T", "G", 4),
        ("c1", 4, "TCA", "T", 6),
        ("c1", 5, "GG", "G", 6),
        ("c1", 7, "C", "<DEL>", 20),
        ("c1", 7, "C", "<DEL>", 30),
    ]
    rows = store.tallies().to_pylist()
    assert {(r["contig"], r["outcome"], r["is_skipped"]): r["count"] for r in rows} == {
        ("c1", "variant records", False): 11,
        ("c1", "alleles whose N in REF became the reference's base", False): 1,
        ("c1", "records split", False): 2,
        ("c1", "alleles left-aligned or trimmed", False): 1,
        ("c1", "alleles kept as written, as REF differs from the reference", False): 1,
        ("c1", "the position is off the reference's contig", True): 2,
        ("c1", "ALT is *", True): 1,
        ("c1", "ALT is <NON_REF> or <*>", True): 1,
        ("c1", "ALT is not A, C, G and T, or a symbol such as <DEL>", True): 1,
        ("c1", "ALT equals REF", True): 1,
        ("c1", "REF is not A, C, G, T and N", True): 1,
        ("c1", "the record has no ALT", True): 1,
        ("decoy", "variant records", False): 1,
        ("decoy", "records split", False): 1,
        ("decoy", "the reference lacks the contig", True): 1,
    }
    assert store.variants("c1:25")["end"].to_pylist() == [30]
    with pytest.raises(genarray.QueryError, match="skips decoy"):
        store.variants("decoy:1-20")


def test_a_repeat_may_be_longer_than_the_bases_first_fetched(tmp_path):
    bases = {"c1": "T" + "CA" * 6000 + "G"}
    path = sample_vcf(tmp_path, "A", het("c1:11999:ACA:A"), lengths={"c1": 12002})
    genarray.add_files(tmp_path / "store", [path])
    genarray.build_catalog(tmp_path / "store", write_fasta(tmp_path / "ref.fa", bases))
    assert list(ids_of(tmp_path / "store")) == [("c1", 1, "TCA", "T", 3)]


@pytest.mark.parametrize(
    "aliases",
    [
        "NC_000007.14\tchr7\n",
        '\ufeff# names\r\n\r\n"7","CM000669.2","NC_000007.14"\r\n',
        "# Sequence-Name\tRole\n7\tassembled\t7\tChromosome\tCM1\t=\tNC_000007.14\tP\t56\tchr7\n"
        "UN\tunlocalized\t7\tChromosome\tKI1\t=\tother\tP\t9\tna\n",
    ],
)
def test_the_names_of_a_contig_are_one(tmp_path, aliases):
    size, store = LENGTHS["c1"], tmp_path / "store"
    records = {
        "7": het("7:10:ACA:A"),
        "NC_000007.14": het("NC_000007.14:6:ACA:A", "1/1"),
        "chr7": "chr7 1 . G <NON_REF> . . END=50 GT 0/0",
        "other": het("other:4:TCA:T"),
    }
    paths = [
        sample_vcf(tmp_path, f"S{n}", line, lengths={name: size})
        for n, (name, line) in enumerate(records.items())
    ]
    genarray.add_files(store, paths)
    with pytest.warns(genarray.GenarrayWarning, match="skips the records on NC_000007.14, other"):
        genarray.build_catalog(store, write_fasta(tmp_path / "ref.fa", {"chr7": BASES["c1"]}))
    (tmp_path / "aliases").write_text(aliases, newline="")
    with pytest.warns(genarray.GenarrayWarning, match="skips the records on other"):
        genarray.build_catalog(store, aliases=tmp_path / "aliases")
    for name in "7", "chr7", "NC_000007.14":
        [row] = genarray.open(store).variants(f"{name}:1-9").to_pylist()
        assert list(row.values()) == [1, "chr7", 4, "TCA", "T", 1, 1, 1, 1, 3, 6, 0.5, 6, 0, 1]


def test_a_reference_or_aliases_that_do_not_fit_are_refused(store):
    folder, commit = store.parent, Log(store).state.commit
    with pytest.raises(genarray.ConflictError, match="not begin with the same contigs"):
        genarray.build_catalog(store, write_fasta(folder / "other.fa", {"c1": "ACGT"}))
    longer = write_fasta(folder / "longer.fa", BASES | {"c2": "ACGT"})
    for text, message in ("c1 c2\n", "one contig of"), ("x y\n", "no line has both"):
        (folder / "aliases").write_text(text)
        with pytest.raises(genarray.ConfigError, match=message):
            genarray.build_catalog(store, longer, aliases=folder / "aliases")
    assert Log(store).state.commit == commit
    genarray.drop_catalog(store)
    with pytest.raises(genarray.CatalogError, match="has no catalog"):
        genarray.open(store).variants()
    with pytest.raises(genarray.ConflictError, match="none of the store's contigs"):
        genarray.build_catalog(store, write_fasta(folder / "alien.fa", {"z": "ACGT"}))
