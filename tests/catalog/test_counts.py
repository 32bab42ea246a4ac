"""The stored counts, against the calls and against the twin.

GENARRAY_TEST_SEEDS sets the number of cohorts.
"""

import json
import os
import random
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from oracles import naive, naive_catalog
from oracles.naive_catalog import without_ids
from support import routes
from support.cohorts import make_cohort
from support.files import reference_of, samples_of, write_loader, write_vcf
from support.repeats import Repeats, vcf_text, write_fasta
from support.stores import NOW, latest
from support.tangles import Tangle

import genarray
from genarray.catalog.drafts import Drafts
from genarray.catalog.reader import Catalog
from genarray.runtime.tuning import Tuning
from genarray.scan.reader import Scan
from genarray.storage.log.commits import Log

SEEDS = range(int(os.environ.get("GENARRAY_TEST_SEEDS", "3")))
ROUTES = ["load_files", "load_appends", "load_rows", "load_split", "load_streams"]
KINDS = ["gvcf", "gvcf", "gvcf by contig", "variants", "joint", "joint gvcf"]
SPLIT_KINDS = ["by kind", "joint by kind", "joint by contig"]
BASES = {"c1": "GGATCACACACAGTTGACCTAGGCATCG" * 2}
LENGTHS = {"c1": 56}

pytestmark = pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")


def choose_tuning(rng):
    return Tuning(
        window=rng.choice([4, 4096]),
        band=rng.choice([2, 250]),
        mark_bytes=200,
        step_bytes=rng.choice([2500, 10**7]),
        slice_calls=rng.choice([200, 10**6]),
        page_rows=rng.choice([150, 10**4]),
        count_page_bytes=rng.choice([5000, 10**7]),
        counted_sources=rng.choice([1, 2, 256]),
    )


def from_calls(store, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Catalog, "counts_of", lambda *_: None)
        return store.variants(**options)


@contextmanager
def noting_reads():
    """Gives the set of the rows whose calls are read."""
    rows, records = set(), Scan.records

    def noted(scan, *step):
        rows.update(scan.snapshot.rows[name] for name in scan.request.samples)
        return records(scan, *step)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Scan, "records", noted)
        yield rows


def check(rng, path):
    store = genarray.open(path, _tuning=Tuning(page_rows=rng.choice([300, 10**4])))
    names = store.samples
    for options in {}, {"samples": rng.sample(names, max(len(names) - rng.randint(1, 2), 1))}:
        found, expected = store.variants(**options), from_calls(store, **options)
        assert found.to_pylist() == expected.to_pylist(), options


def build_unchecked(store, reference, tuning):
    """The cohorts have more wrong REFs than `catalog` lets pass."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("genarray.catalog.commands.check_reference", lambda *_: None)
        genarray.build_catalog(store, reference, _tuning=tuning)


def is_counted(workspace):
    return genarray.open(workspace).info()["catalog"]["has_counts"]


def load_by(route, rng, folder, files, contigs, landmarks):
    paths = [write_vcf(folder / f"{name}.vcf", text) for name, text in files.items()]
    count = len({sample for path in paths for sample in samples_of(path)})
    case = SimpleNamespace(
        folder=folder, contigs=contigs, landmarks=landmarks, tuning=choose_tuning(rng)
    )
    return getattr(routes, route)(rng, case, files, list(range(count))), count


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("route", ROUTES)
def test_counts_hold_at_variants_that_are_first_seen_later(tmp_path, route, seed):
    rng = random.Random(f"{route} {seed}")
    tangle, files, workspace = Tangle(rng), {}, tmp_path / "workspace"
    for number in range(rng.randint(2, 5)):
        files |= tangle.files(f"S{number}", rng.choice([*KINDS, *SPLIT_KINDS]))
    landmarks = [(name, pos) for name, size in tangle.lengths.items() for pos in range(1, size)]
    store, count = load_by(route, rng, tmp_path, files, tangle.lengths, landmarks)
    build_unchecked(store, write_fasta(tmp_path / "ref.fa", tangle.bases), choose_tuning(rng))
    assert is_counted(store)
    check(rng, store)

    late = [write_vcf(tmp_path / "late.vcf", tangle.everything("late"))]
    layout = {"rows": [count], "workspace": workspace, "array": "late"}
    genarray.load_files(write_loader(tmp_path / "late", late, tangle.lengths, **layout))
    check(rng, workspace)
    genarray.remove_samples(workspace, rng.choice(genarray.open(workspace).samples))
    check(rng, workspace)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("route", ["load_files", "load_appends"])
def test_generated_cohorts_against_the_twin(tmp_path, route, seed):
    rng, cohort = random.Random(seed), make_cohort(seed + 1000 * ROUTES.index(route))
    twin = naive.Store(cohort.files, cohort.contigs, cohort.samples)
    landmarks = [(call.contig, call.pos) for call in twin.records] or [(twin.contigs[0], 1)]
    store = load_by(route, rng, tmp_path, cohort.files, cohort.contigs, landmarks)[0]
    bases = cohort.genome.sequences()
    genarray.build_catalog(
        store, write_fasta(tmp_path / "ref.fa", bases), _tuning=choose_tuning(rng)
    )
    expected = naive_catalog.Catalog(twin, bases).variants()
    assert without_ids(genarray.open(store).variants()) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_any_sequence_of_changes_and_each_snapshot(tmp_path, seed):
    rng, store = random.Random(f"changes {seed}"), tmp_path / "store"
    tangle, tuning, answers = Tangle(rng), choose_tuning(rng), {}
    # `add` would take the two names for one contig.
    tangle.lengths.pop("1", None)

    def add(files, **options):
        paths = [write_vcf(tmp_path / f"{step}{name}.vcf", text) for name, text in files.items()]
        for batch in [paths] if options or rng.random() < 0.5 else [[path] for path in paths]:
            genarray.add_files(store, batch, partitions=partitions, _tuning=tuning, **options)

    step, partitions = 0, rng.randint(1, 3)
    add({name: text for n in "ABCD" for name, text in tangle.files(n, rng.choice(KINDS)).items()})
    build_unchecked(store, write_fasta(tmp_path / "ref.fa", tangle.bases), tuning)
    add({"late": tangle.everything("late")})
    for step in range(1, 9):
        action = rng.choice(["add", "add", "remove", "replace", "rename", "compact", "prune"])
        name = rng.choice([each for each in genarray.open(store).samples if each != "late"] or [""])
        if action == "add" or not name:
            add(tangle.files(f"S{step}", rng.choice([*KINDS, *SPLIT_KINDS])))
        elif action == "remove":
            genarray.remove_samples(store, name)
        elif action == "replace":
            add(tangle.files(name, "gvcf"), replace=True, drop_others=True)
        elif action == "rename":  # to a name that a hidden sample of the same part may have
            free = sorted({*"ABCD"} - {*genarray.open(store).samples})
            genarray.rename_sample(store, name, rng.choice([*free, f"R{step}"]))
        elif action == "compact":
            genarray.compact(store, _tuning=tuning)
        else:
            genarray.build_catalog(store, prune=True, _tuning=tuning)
        assert is_counted(store), action
        check(rng, store)
        answers[latest(store)] = genarray.open(store).variants()

    genarray.vacuum(store)
    for snapshot, answer in answers.items():
        assert genarray.open(store, snapshot=snapshot).variants() == answer
    # Also between the commits of one command.
    for snapshot in rng.sample(range(min(answers), max(answers) + 1), min(len(answers), 3)):
        past = genarray.open(store, snapshot=snapshot)
        if past.info()["catalog"]["is_current"]:
            assert past.variants() == from_calls(past)
    genarray.vacuum(store, keep=NOW)
    assert genarray.open(store).variants() == answer
    assert genarray.verify(store).problems == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("axis", ["column", "row"])
def test_a_load_that_erases_or_is_unfinished(tmp_path, axis, seed):
    rng, workspace = random.Random(f"erasing {axis} {seed}"), tmp_path / "workspace"
    tangle, loaders = Tangle(rng), []
    for number in range(2):
        files = {"late": tangle.everything("late")}
        for name in "ABCDE":
            files |= tangle.files(name, rng.choice(["gvcf", "variants"]))
        paths = [write_vcf(tmp_path / f"{number}{name}.vcf", text) for name, text in files.items()]
        begins = [0, *sorted(rng.sample(range(1, 70 if axis == "column" else 6), 2))]
        keys = {"axis": axis, "workspace": workspace, "delete_and_create_tiledb_array": True}
        loaders.append(write_loader(tmp_path / str(number), paths, tangle.lengths, begins, **keys))
    genarray.load_files(loaders[0])
    build_unchecked(workspace, write_fasta(tmp_path / "ref.fa", tangle.bases), choose_tuning(rng))
    for rank in rng.sample(range(3), 3):
        genarray.load_files(loaders[1], rank=rank)
        for region in None, "chr1:1-10", "chr2:30-37":
            store = genarray.open(workspace)
            try:
                expected = from_calls(store, region=region)
            except genarray.IncompleteError:
                continue
            assert store.variants(region) == expected
    check(rng, workspace)


@pytest.mark.parametrize("seed", SEEDS)
def test_several_workspaces(tmp_path, seed):
    rng = random.Random(f"workspaces {seed}")
    tangle, files = Tangle(rng), {}
    for name in "ABCD":
        files |= tangle.files(name, rng.choice(KINDS))
    files["late"] = tangle.everything("late")
    paths = [write_vcf(tmp_path / f"{name}.vcf", text) for name, text in files.items()]
    loader = write_loader(
        tmp_path, paths, tangle.lengths, [0, *sorted(rng.sample(range(1, 70), 2))]
    )
    content = json.loads(loader.read_text())
    for rank, partition in enumerate(content["column_partitions"]):
        partition["workspace"] += str(rank)
    loader.write_text(json.dumps(content))
    genarray.load_files(loader, ub_row_idx=2)
    build_unchecked(loader, write_fasta(tmp_path / "ref.fa", tangle.bases), choose_tuning(rng))
    genarray.load_files(loader, lb_row_idx=3)
    genarray.remove_samples(loader, genarray.open(loader).samples[0])
    for store in loader, tmp_path / f"workspace{rng.randrange(3)}":
        check(rng, store)


def gvcf(folder, name, pos, alt="T"):
    """Hom-ref throughout, but for one SNV."""
    lines = [
        f"c1 1 . G <NON_REF> . . END={pos - 1} GT:GQ 0/0:30",
        f"c1 {pos} . {BASES['c1'][pos - 1]} {alt},<NON_REF> . . . GT:GQ 0/1:30",
        f"c1 {pos + 1} . {BASES['c1'][pos]} <NON_REF> . . END=56 GT:GQ 0/0:30",
    ]
    return write_vcf(folder / f"{name}.vcf", vcf_text(LENGTHS, [name], lines), "tbi")


@pytest.fixture
def store(tmp_path):
    """A to D are one part. Each has an SNV of its own, at positions 5 to 8."""
    paths = [gvcf(tmp_path, name, pos) for pos, name in enumerate("ABCD", 5)]
    genarray.add_files(tmp_path / "store", paths, partitions=1)
    genarray.build_catalog(tmp_path / "store", write_fasta(tmp_path / "ref.fa", BASES))
    return tmp_path / "store"


def hom_refs(store, **options):
    with noting_reads() as rows:
        return genarray.open(store).variants(**options)["hom_ref"].to_pylist(), rows


def test_the_whole_cohort_needs_no_segment(store):
    genarray.add_files(store, [gvcf(store.parent, "E", 30)])
    for path in store.glob("variants/segment-*"):
        shutil.rmtree(path)
    rows = genarray.open(store).variants().select(["pos", "het", "hom_ref", "an"]).to_pylist()
    assert rows == [{"pos": pos, "het": 1, "hom_ref": 4, "an": 10} for pos in (5, 6, 7, 8, 30)]


def test_only_a_hidden_sample_is_read_and_only_until_compact(store):
    genarray.remove_samples(store, "B")
    assert hom_refs(store) == ([2, 3, 2, 2], {1})
    genarray.compact(store)
    assert hom_refs(store) == ([2, 3, 2, 2], set())


def test_a_subset_reads_the_fewer_of_its_samples_and_the_others(store):
    assert hom_refs(store, samples=["A", "B", "D"]) == ([2, 2, 3, 2], {2})
    assert hom_refs(store, samples=["B"]) == ([1, 0, 1, 1], {1})
    assert hom_refs(store, min_gq=31) == ([0] * 4, {0, 1, 2, 3})


def test_a_sample_with_a_load_for_each_contig_is_not_read(tmp_path):
    cohort, store = Repeats(1), tmp_path / "store"
    for contig, bases in cohort.bases.items():
        line = f"{contig} 5 . {bases[4]} {bases[4]}{'AC'[bases[4] == 'A']} . . . GT 0/1 0/0"
        text = vcf_text(cohort.lengths, "AB", [line])
        genarray.add_files(store, [write_vcf(tmp_path / f"{contig}.vcf", text)])
    genarray.build_catalog(store, write_fasta(tmp_path / "ref.fa", cohort.bases))
    assert hom_refs(store) == ([1, 1], set())


def add_lines(store, samples, *lines):
    """Each letter is a sample."""
    path = store.parent / f"{samples}{latest(store)}.vcf"
    text = vcf_text(LENGTHS, samples, [f"c1 {line}" for line in lines])
    genarray.add_files(store, [write_vcf(path, text)])


def counts_at(store, pos, column):
    return genarray.open(store).variants(where=f"POS={pos}")[column].to_pylist()


def test_a_star_record_becomes_a_block_when_its_last_carrier_goes(store):
    add_lines(store, "EFG", "3 . A * . . END=9 GT 0/1 0/0 0/0")
    assert counts_at(store, 6, "hom_ref") == [3]
    genarray.remove_samples(store, "E")
    assert counts_at(store, 6, "hom_ref") == [5]


def test_a_later_wrong_ref_silences_an_earlier_record_that_has_it_too(store):
    add_lines(store, "EH", "5 . CG * . . . GT 0/0 0/0")
    assert counts_at(store, 6, "hom_ref") == [5]
    add_lines(store, "F", "5 . CG C . . . GT ./.")
    assert counts_at(store, 6, "hom_ref") == [3]
    add_lines(store, "GI", "5 . CG * . . . GT 0/0 0/0")
    genarray.remove_samples(store, "F")
    genarray.build_catalog(store, prune=True)
    assert counts_at(store, 6, "hom_ref") == [7]


def test_a_record_without_alts_speaks_only_for_variants_of_its_base(store):
    add_lines(store, "EF", "30 . G . . . . GT 0/0 0/0")
    add_lines(store, "G", "30 . G T . . . GT 0/1", "30 . T A . . . GT 0/1")
    assert counts_at(store, 30, "hom_ref") == [6, 4]


def test_a_sample_whose_two_loads_meet_is_counted_once(store):
    add_lines(store, "E", "4 . TCAC T . . . GT 0/1")
    add_lines(store, "E", "6 . A T . . . GT 1/1")
    assert (counts_at(store, 6, "an"), counts_at(store, 7, "other_alt")) == ([10], [1])


def test_a_hom_ref_record_vouches_for_its_ref_and_not_up_to_its_end(store):
    add_lines(store, "E", "5 . CA GT . . END=9 GT 0/0")
    assert [counts_at(store, pos, "hom_ref") for pos in (6, 7)] == [[4], [3]]


def test_a_spelling_in_the_next_partition_counts(tmp_path):
    lines = {"A": "c1 10 . ACA A . . . GT 0/1", "B": "c1 4 . T G . . . GT 0/1"}
    paths = [write_vcf(tmp_path / f"{n}.vcf", vcf_text(LENGTHS, n, [lines[n]])) for n in lines]
    genarray.load_files(loader := write_loader(tmp_path, paths, LENGTHS, (0, 7)))
    genarray.build_catalog(loader, write_fasta(tmp_path / "ref.fa", BASES))
    assert counts_at(loader, 4, "het") == counts_at(loader, 4, "other_alt") == [1, 1]


def test_a_pruned_sample_is_not_subtracted_without_its_spellings(store):
    add_lines(store, "EFG", "10 . ACA A . . . GT 0/1 0/0 0/0")
    add_lines(store, "H", "4 . TCA T . . . GT 0/1")
    paths = [gvcf(store.parent, name, 30) for name in "JK"]
    text = vcf_text(LENGTHS, "L", ["c1 8 . ACA A . . . GT 1/1"])
    genarray.add_files(store, [*paths, write_vcf(store.parent / "L.vcf", text)])
    genarray.remove_samples(store, "L")
    genarray.build_catalog(store, prune=True)
    assert (counts_at(store, 4, "het"), counts_at(store, 4, "hom_alt")) == ([2], [0])


def test_a_repeated_variant_still_gets_its_warning(store):
    add_lines(store, "E", "6 . ACA A . . . GT 0/1", "8 . ACA A . . . GT 1/1")
    with pytest.warns(genarray.GenarrayWarning, match="one variant twice, as in E;"):
        assert genarray.open(store).variants("c1:4")["het"].to_pylist() == [1]


def test_a_part_without_counts_is_read_until_catalog_counts_it(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("genarray.catalog.counting.count_parts", lambda *_, **__: None)
        genarray.add_files(store, [gvcf(store.parent, "E", 30)])
    genarray.add_files(store, [gvcf(store.parent, "F", 30)])
    assert not is_counted(store)
    assert hom_refs(store) == ([5, 5, 5, 5, 4], {4})
    (store.parent / "ref.fa").unlink()
    assert genarray.build_catalog(store).counted_parts == 1
    assert is_counted(store)
    assert hom_refs(store) == ([5, 5, 5, 5, 4], set())


def test_a_load_stands_if_its_counts_cannot_be_written(store, monkeypatch):
    def fail(*_):
        raise OSError("no room")

    monkeypatch.setattr("genarray.catalog.drafts.write_count_page", fail)
    with pytest.warns(genarray.GenarrayWarning, match="loaded, but not counted.*: no room"):
        genarray.add_files(store, [gvcf(store.parent, "E", 30)])
    assert hom_refs(store) == ([4] * 5, {4})


def test_new_aliases_count_every_part_again(store):
    text = vcf_text({"other": 56}, "E", ["other 1 . G <NON_REF> . . END=56 GT 0/0"])
    genarray.add_files(store, [write_vcf(store.parent / "E.vcf", text)])
    assert hom_refs(store) == ([3] * 4, set())
    (store.parent / "aliases").write_text("other c1\n")
    genarray.build_catalog(store, aliases=store.parent / "aliases")
    assert hom_refs(store) == ([4] * 4, set())


def stored_counts(store):
    return sorted(path.read_bytes() for path in store.glob("catalog/*/counts"))


@pytest.mark.parametrize("is_alone", [False, True])
def test_withdrawn_consent_leaves_the_counts_of_a_store_that_never_had_it(tmp_path, is_alone):
    reference, counts = write_fasta(tmp_path / "ref.fa", BASES), []
    others = [gvcf(tmp_path, name, pos) for pos, name in enumerate("ABC", 5)]
    private = gvcf(tmp_path, "X", 30, "GTTTC")
    for number, loads in enumerate(
        [[others], [others, [private]] if is_alone else [[*others, private]]]
    ):
        store = tmp_path / f"store{number}"
        for paths in loads:
            genarray.add_files(store, paths, partitions=1)
            genarray.build_catalog(store, reference)
        if number:
            assert stored_counts(store) != counts
            genarray.remove_samples(store, "X")
            genarray.build_catalog(store, prune=True)
            genarray.compact(store)
            genarray.vacuum(store, keep=NOW)
            assert stored_counts(store) == counts
        counts = stored_counts(store)
    assert len(counts) == 1


@pytest.mark.parametrize("rival", ["compact", "prune", "drop", "count"])
def test_counts_that_another_command_has_outdated_are_not_committed(store, monkeypatch, rival):
    paths = [gvcf(store.parent, name, pos) for pos, name in [(30, "E"), (33, "F"), (34, "G")]]
    with monkeypatch.context() as patch:
        patch.setattr("genarray.catalog.counting.count_parts", lambda *_, **__: None)
        genarray.add_files(store, paths)
    write, rivals = Drafts.write_counts, [rival]

    def late(*arguments):
        pages = write(*arguments)
        if rivals and rivals.pop():
            genarray.remove_samples(store, "F")
            with monkeypatch.context() as patch:
                if rival != "count":
                    patch.setattr("genarray.catalog.counting.whole_parts", lambda _: [])
                if rival == "drop":
                    genarray.drop_catalog(store)
                if rival == "compact":
                    genarray.compact(store)
                else:
                    genarray.build_catalog(store, store.parent / "ref.fa", prune=rival == "prune")
        return pages

    monkeypatch.setattr(Drafts, "write_counts", late)
    genarray.build_catalog(store)
    found, rows = hom_refs(store)
    assert (found[:5], rows) == ([5] * 5, set())
    genarray.vacuum(store, keep=NOW)
    assert len(list(store.glob("catalog/*"))) == len(Log(store).state.catalog.all_pages())


def test_any_damaged_byte_of_the_counts_is_an_error_that_catalog_mends(store):
    [page] = store.glob("catalog/*/counts")
    content = page.read_bytes()
    for at in 0, len(content) // 2, len(content) - 41, len(content) - 1, None:
        flipped = bytes(byte ^ (n == at) for n, byte in enumerate(content))
        page.write_bytes(content[:-9] if at is None else flipped)
        assert str(page.parent) in genarray.verify(store).problems[0]
        with pytest.raises(genarray.StoreError, match=f"{page.parent} is damaged"):
            genarray.open(store).variants()
    genarray.build_catalog(store)
    genarray.vacuum(store, keep=NOW)
    assert (stored_counts(store), genarray.verify(store).problems) == ([content], [])


@pytest.mark.parametrize(
    "names",
    [
        "CEUTrio.20.21.gatk3.4.g.vcf.bgz NA12878.prod.chr20snippet.g.vcf.gz",
        "chr22.vcf.gz",
    ],
)
def test_real_files(shared, tmp_path, names):
    paths, store = [shared / "public/real" / name for name in names.split()], tmp_path / "store"
    reference = write_fasta(tmp_path / "ref.fa", reference_of(paths))
    for number, path in enumerate(paths):
        genarray.add_files(store, [path])
        genarray.build_catalog(store, reference)
        for name in genarray.open(store).samples if number + 1 < len(paths) else ():
            genarray.rename_sample(store, name, f"{name}.{number}")
    opened = genarray.open(store)
    found = opened.variants()
    assert found == from_calls(opened)
    assert sum(found["het"].to_pylist()) > 10
