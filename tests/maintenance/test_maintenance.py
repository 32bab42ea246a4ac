"""Removing, renaming, replacing, compacting and vacuuming: the rules in docs/upkeep.md."""

import json
import subprocess
from datetime import datetime, timedelta
from itertools import count

import numpy as np
import pytest
import tiledb
from support.files import run_genarray, write_loader, write_vcf
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    assert_answers,
    gvcf,
    header,
    spoiled,
    tree,
    twin_of,
    variant,
    write_gvcfs,
)
from support.stores import (
    GENARRAY,
    NOW,
    contents,
    latest,
    launcher_command,
    segments_in_use,
    segments_on_disk,
    states,
)

import genarray
from genarray import (
    ConflictError,
    GenarrayWarning,
    InputError,
    QueryError,
    StoreError,
    add_files,
    compact,
    load_files,
    remove_samples,
    rename_sample,
    vacuum,
)
from genarray.ingest import staging
from genarray.maintenance import compact as compacting
from genarray.maintenance import vacuum as vacuuming
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")
SMALL = Tuning(chunk_bytes=500, segment_bytes=2000)


@pytest.fixture
def files(tmp_path):
    return dict(zip("ABCD", write_gvcfs(tmp_path, "ABCD"), strict=True))


@pytest.fixture
def store(tmp_path, files):
    """A, B and C, in two partitions."""
    add_files(tmp_path / "store", [files[name] for name in "ABC"], partitions=2)
    return tmp_path / "store"


@pytest.fixture
def appended(tmp_path, files):
    """A to D, added one by one."""
    for number, path in enumerate(files.values()):
        add_files(tmp_path / "store", [path], partitions=None if number else 2)
    return tmp_path / "store"


def as_sample(name, text_of):
    return gvcf(text_of).replace(f"FORMAT\t{text_of}\n", f"FORMAT\t{name}\n")


def version_of(folder, name, text_of):
    return write_vcf(folder / f"{name}-{text_of}.vcf", as_sample(name, text_of), "tbi")


def twin_with(**texts_of):
    return twin_of(list(texts_of), [as_sample(*pair) for pair in texts_of.items()])


def during(monkeypatch, module, action, nth=0):
    """Does `action` once, right after the module has written its nth segment."""
    write_segment, calls = module.write_segment, count()

    def write_then_act(*arguments):
        segment = write_segment(*arguments)
        if next(calls) == nth:
            action()
        return segment

    monkeypatch.setattr(module, "write_segment", write_then_act)


# Removing


def test_remove_is_one_commit_and_earlier_snapshots_stay(store):
    before, opened = latest(store), genarray.open(store)
    assert remove_samples(store, ["A", "C"]) == ["A", "C"]
    assert latest(store) == before + 1
    assert_answers(store, twin_of("B"))
    assert_answers(opened, twin_of("ABC"))
    assert_answers(genarray.open(store, snapshot=before), twin_of("ABC"))
    with pytest.raises(QueryError, match="no sample 'A'"):
        genarray.open(store).calls(samples=["A"])
    assert (remove_samples(store, "A"), latest(store)) == ([], before + 1)


def test_a_misspelt_name_removes_nobody(store):
    done = run_genarray("remove", store, "A", "b")
    assert (done.returncode, "no sample 'b'; did you mean 'B'?" in done.stderr) == (1, True)
    assert genarray.open(store).samples == ["A", "B", "C"]


@pytest.mark.parametrize("is_compacted", [False, True])
def test_rows_are_never_reused(appended, files, tmp_path, is_compacted):
    remove_samples(appended, ["B", "D"])
    if is_compacted:
        compact(appended)
    with pytest.warns(GenarrayWarning, match="earlier D was removed"):
        add_files(appended, [*write_gvcfs(tmp_path, "E"), files["D"]])
    assert genarray.open(appended).sample_rows == {"A": 0, "C": 2, "E": 4, "D": 5}
    assert_answers(appended, twin_of("ACED"))
    loader = write_loader(
        tmp_path / "f", write_gvcfs(tmp_path, "F"), CONTIGS, rows=[1], workspace=appended
    )
    with pytest.raises(ConflictError, match=r"F on row 1.*never reused, and 6 is free"):
        load_files(loader)


@pytest.mark.parametrize("erases", [False, True])
@pytest.mark.parametrize("is_compacted", [False, True])
def test_an_old_loader_undoes_nothing(tmp_path, files, erases, is_compacted):
    keys = {"delete_and_create_tiledb_array": erases}
    loader = write_loader(tmp_path, [files[name] for name in "ABC"], CONTIGS, BEGINS, **keys)
    workspace = tmp_path / "workspace"
    load_files(loader)
    add_files(workspace, [files["D"]])
    remove_samples(loader, "A")
    rename_sample(workspace, "B", "Z")
    add_files(workspace, [version_of(tmp_path, "C", "X")], replace=True)
    if is_compacted:
        compact(workspace)
    before = tree(workspace)
    with pytest.warns(GenarrayWarning, match="been removed from the store: A|been replaced.*: C"):
        assert load_files(loader).loaded == []
    assert tree(workspace) == before
    assert_answers(workspace, twin_with(Z="B", C="X", D="D"))


def test_the_store_s_own_loader_no_longer_needs_a_removed_file(store, files):
    remove_samples(store, "C")
    files["C"].unlink()
    assert load_files(store / "loader.json").loaded == []
    assert states(store) == [(0, "done"), (1, "done")]


def test_removing_everyone_and_starting_again(store, files):
    remove_samples(store, ["A", "B", "C"])
    compact(store)
    vacuum(store, keep=NOW)
    assert (genarray.open(store).samples, segments_on_disk(store)) == ([], set())
    add_files(store, [files["D"]])
    assert genarray.open(store).sample_rows == {"D": 3}
    assert_answers(store, twin_of("D"))


def test_a_sample_removed_while_it_loads_is_never_stored(store, files, tmp_path, monkeypatch):
    during(monkeypatch, staging, lambda: remove_samples(store, "D"), nth=1)
    with pytest.warns(GenarrayWarning, match="removed from the store: D"):
        add_files(store, [files["D"], *write_gvcfs(tmp_path, "E")], _tuning=SMALL, threads=1)
    assert_answers(store, twin_of("ABCE"))
    vacuum(store, keep=NOW)
    assert 3 not in stored_rows(store)


# Renaming


def test_rename_keeps_the_row_and_frees_the_name(store, files, tmp_path):
    before = latest(store)
    assert rename_sample(store, "A", "Zoë 1")
    assert not rename_sample(store, "A", "Zoë 1")
    assert latest(store) == before + 1
    assert genarray.open(store, snapshot=before).samples == ["A", "B", "C"]
    assert add_files(store, [files["A"]]).loaded == []
    with pytest.warns(GenarrayWarning, match="earlier A was renamed to Zoë 1"):
        add_files(store, [version_of(tmp_path, "A", "X")])
    assert_answers(store, twin_with(**{"Zoë 1": "A"}, B="B", C="C", A="X"))


def test_swapped_samples_are_put_right(store, files):
    for old, new in ("A", "t"), ("B", "A"), ("t", "B"):
        rename_sample(store, old, new)
    with pytest.warns(GenarrayWarning, match="seem swapped"):
        assert add_files(store, [files[name] for name in "ABC"]).loaded == []
    assert_answers(store, twin_with(B="A", A="B", C="C"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("A", "B", "already has"),
        ("Q", "R", "no sample"),
        ("A", "a\tb", "cannot be"),
        ("A", "", "cannot be"),
    ],
)
def test_a_refused_rename(store, old, new, message):
    before = tree(store)
    with pytest.raises(genarray.GenarrayError, match=message):
        rename_sample(store, old, new)
    assert tree(store) == before


# Replacing


def test_a_replacement_appears_in_one_commit(store, tmp_path, files):
    first, newer = latest(store), [version_of(tmp_path, "B", "X"), files["D"]]
    with pytest.raises(ConflictError, match="--replace"):
        add_files(store, newer)
    assert run_genarray("add", store, *newer, "--replace").returncode == 0
    for snapshot in range(latest(store) - 5, latest(store)):
        assert_answers(genarray.open(store, snapshot=snapshot), twin_of("ABC"))
    assert_answers(store, twin_with(A="A", B="X", C="C", D="D"))
    assert genarray.open(store).sample_rows["B"] == 1
    old = run_genarray("view", store, "--snapshot", first, "-H").stdout
    assert old and old != run_genarray("view", store, "-s", "A,B,C", "-H").stdout
    before = tree(store)
    assert add_files(store, newer, replace=True).loaded == []
    assert load_files(store / "loader.json").loaded == []
    assert tree(store) == before


def test_replacing_back_and_forth(store, tmp_path):
    for text_of in "XBXB":
        assert add_files(store, [version_of(tmp_path, "B", text_of)], replace=True).loaded == [0, 1]
        assert_answers(store, twin_with(A="A", B=text_of, C="C"))


def test_a_replacement_drops_a_sample_s_other_files_only_if_told_to(tmp_path):
    halves = [write_vcf(tmp_path / f"{name}.vcf", gvcf("A", [name])) for name in CONTIGS]
    add_files(tmp_path / "store", halves)
    with pytest.raises(ConflictError, match=r"hide what A has from \S*/chr1\.vcf;"):
        add_files(tmp_path / "store", halves[1:], replace=True)
    assert_answers(tmp_path / "store", twin_of("A"))
    add_files(tmp_path / "store", halves[1:], replace=True, drop_others=True)
    assert_answers(tmp_path / "store", twin_of("A", [gvcf("A", ["chr2"])]))
    add_files(tmp_path / "store", halves, replace=True)
    assert_answers(tmp_path / "store", twin_of("A"))
    assert add_files(tmp_path / "store", halves, replace=True).loaded == []


def test_a_refused_second_version_leaves_nothing_to_finish(store, tmp_path, files):
    with pytest.raises(ConflictError):
        add_files(store, [version_of(tmp_path, "B", "X")])
    assert states(store) == [(0, "done"), (1, "done")]
    assert "was refused" in genarray.status(store)[0].reason
    with pytest.raises(ConflictError):
        add_files(store, [version_of(tmp_path, "B", "X"), files["D"]])
    assert states(store) == [(0, "crashed"), (1, "crashed")]


def test_a_bad_replacement_leaves_the_old_version(store, tmp_path):
    bad = write_vcf(tmp_path / "bad.vcf", spoiled(as_sample("B", "X")), "tbi")
    with pytest.raises(InputError):
        add_files(store, [bad], replace=True, threads=1)
    compact(store)
    vacuum(store, keep=NOW)
    assert_answers(store, twin_of("ABC"))


def test_of_two_replacements_the_loser_is_told(store, tmp_path, monkeypatch):
    winner = version_of(tmp_path, "B", "Y")
    during(monkeypatch, staging, lambda: add_files(store, [winner], replace=True, threads=1), nth=1)
    with pytest.warns(GenarrayWarning), pytest.raises(ConflictError, match="another command"):
        add_files(store, [version_of(tmp_path, "B", "X")], replace=True, threads=1)
    assert_answers(store, twin_with(A="A", B="Y", C="C"))


# Compacting


def stored_arrays(workspace):
    for uri in workspace.glob("*/segment-*/*/"):
        with tiledb.open(str(uri)) as array:
            yield array[:]


def stored_rows(workspace):
    return {row for cells in stored_arrays(workspace) for row in cells["row"].tolist()}


def test_compact_merges_appends_and_changes_no_answer(appended, files):
    opened, text = genarray.open(appended), run_genarray("view", appended).stdout
    report = compact(appended)
    assert (report.old_segments, report.new_segments, len(segments_in_use(appended))) == (8, 2, 2)
    assert_answers(appended, twin_of("ABCD"))
    assert_answers(opened, twin_of("ABCD"))
    assert run_genarray("view", appended).stdout == text
    assert len(Log(appended).state.loads) == 2
    before = tree(appended)
    assert compact(appended).old_segments == 0
    assert add_files(appended, [files["B"]]).loaded == []
    assert tree(appended) == before


def test_a_compacted_sample_is_still_not_loaded_twice(appended, tmp_path):
    compact(appended)
    with pytest.raises(ConflictError, match="sample C is in"):
        add_files(appended, [version_of(tmp_path, "C", "X")])


def test_large_parts_are_left_as_they_are(appended):
    assert compact(appended, _tuning=Tuning(batch_sources=1, segment_bytes=1000)).old_segments == 0
    compact(appended, _tuning=Tuning(batch_sources=2, open_sources=2, segment_bytes=1000))
    assert [len(load.callsets) for load in Log(appended).state.loads.values()] == [2] * 4
    assert_answers(appended, twin_of("ABCD"))


def test_fields_of_different_types_are_not_mixed(tmp_path):
    workspace = tmp_path / "store"
    for name, kind, value in (
        ("A", "Integer", "16777217"),
        ("B", "Float", "0.5"),
        ("C", "String", "x"),
    ):
        text = header(name).replace("MQ,Number=1,Type=Float", f"MQ,Number=1,Type={kind}")
        add_files(
            workspace,
            [write_vcf(tmp_path / f"{name}.vcf", text + variant("chr1", 9).replace("59.5", value))],
        )
    compact(workspace)
    assert genarray.open(workspace).calls()["INFO/MQ"].to_pylist() == ["16777217", "0.5", "x"]


def test_a_withdrawn_sample_s_calls_leave_the_disk(tmp_path):
    lines = '##FORMAT=<ID=XT,Number=1,Type=String,Description="">\n'
    lines += '##FORMAT=<ID=XF,Number=1,Type=Float,Description="">\n#CHROM'
    text = header("A\tB\tC").replace("#CHROM", lines)
    for pos in range(1, 40):
        calls = "0/1:11,12:kept:1.5", "1|1:777,888:secret:0.123", "0/0:13,14:also:2.5"
        text += "\t".join([f"chr1\t{pos}\t.\tA\tC\t.\t.\t.\tGT:AD:XT:XF", *calls]) + "\n"
    workspace = tmp_path / "store"
    add_files(workspace, [write_vcf(tmp_path / "joint.vcf", text), *write_gvcfs(tmp_path, "DE")])
    expected = [call for call in contents(workspace) if call["sample"] in "ACE"]

    def traces():
        def values(name):
            return np.concatenate(
                [v for cells in stored_arrays(workspace) for v in cells.get(name, ())]
            )

        return [
            3 in stored_rows(workspace),
            777 in values("FORMAT/AD"),
            np.float32(0.123) in values("FORMAT/XF"),
            b"secret" in values("FORMAT/XT").tobytes(),
        ]

    remove_samples(workspace, ["B", "D"])
    assert vacuum(workspace, keep=NOW).uncompacted == ["B", "D"]
    compact(workspace)
    assert vacuum(workspace).kept_bytes > 0
    assert all(traces())
    assert vacuum(workspace, keep=NOW).uncompacted == []
    assert not any(traces())
    bands = next(cells for cells in stored_arrays(workspace) if "size" in cells)
    genotypes = {
        tuple(gt) for gt, size in zip(bands["FORMAT/GT"], bands["size"], strict=True) if size > 1
    }
    assert genotypes == {(4, -1, 4, 9, -1, 5)}
    assert contents(workspace) == expected


@pytest.mark.parametrize(
    ("action", "twin"),
    [
        (lambda store, _: remove_samples(store, "B"), {"A": "A", "C": "C", "D": "D"}),
        (lambda store, _: rename_sample(store, "A", "Z"), {"Z": "A", "B": "B", "C": "C", "D": "D"}),
        (
            lambda store, tmp: add_files(store, [version_of(tmp, "C", "X")], replace=True),
            {"A": "A", "B": "B", "C": "X", "D": "D"},
        ),
        (
            lambda store, _: (compact(store), vacuum(store, keep=NOW)),
            {name: name for name in "ABCD"},
        ),
        (lambda store, _: vacuum(store, keep=NOW), {name: name for name in "ABCD"}),
        (
            lambda store, tmp: load_files(
                write_loader(
                    tmp,
                    write_gvcfs(tmp, "E"),
                    CONTIGS,
                    workspace=store,
                    array="variants",
                    delete_and_create_tiledb_array=True,
                )
            ),
            {"E": "E"},
        ),
    ],
    ids=["remove", "rename", "replace", "compact", "vacuum", "erase"],
)
def test_compact_beside_a_writer(appended, tmp_path, monkeypatch, action, twin):
    during(monkeypatch, compacting, lambda: action(appended, tmp_path))
    compact(appended)
    assert_answers(appended, twin_with(**twin))
    vacuum(appended, keep=NOW)
    assert segments_on_disk(appended) == segments_in_use(appended)
    assert_answers(appended, twin_with(**twin))
    assert genarray.verify(appended).problems == []


def test_compact_by_rank(appended, program):
    assert compact(appended, rank=1).old_segments == 4
    assert len(segments_in_use(appended)) == 5
    command = [*launcher_command(program("mpirun")), "-n", "3", GENARRAY, "compact", appended]
    subprocess.run(command, check=True, timeout=120)
    assert len(segments_in_use(appended)) == 2
    assert_answers(appended, twin_of("ABCD"))


def test_upkeep_spares_what_an_abandoned_load_would_bring_back(tmp_path, files):
    workspace, bad = (
        tmp_path / "workspace",
        write_vcf(tmp_path / "bad.vcf", spoiled(gvcf("C")), "tbi"),
    )
    for row, name in enumerate("AB"):
        load_files(
            write_loader(
                tmp_path / name, [files[name]], CONTIGS, BEGINS, rows=[row], workspace=workspace
            )
        )
    eraser = write_loader(tmp_path, [bad], CONTIGS, BEGINS, delete_and_create_tiledb_array=True)
    load_files(eraser, rank=0)
    compact(workspace)
    vacuum(workspace, keep=NOW)
    with pytest.raises(InputError):
        load_files(eraser, rank=2)
    assert_answers(workspace, twin_of("AB"))


# Vacuuming


def test_vacuum_keeps_the_snapshots_of_its_period(appended, monkeypatch):
    before = latest(appended)
    remove_samples(appended, "A")
    compact(appended)
    assert vacuum(appended).segments == 0
    assert_answers(genarray.open(appended, snapshot=before), twin_of("ABCD"))

    class NextWeek(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=7, seconds=1)

    monkeypatch.setattr(vacuuming, "datetime", NextWeek)
    assert vacuum(appended, keep=timedelta(days=8)).segments == 0
    opened, files = genarray.open(appended, snapshot=before), tree(appended)
    assert vacuum(appended, dry_run=True).segments == 8
    assert tree(appended) == files
    assert vacuum(appended).segments == 8
    assert segments_on_disk(appended) == segments_in_use(appended)
    assert_answers(appended, twin_of("BCD"))
    with pytest.raises(StoreError, match=f"snapshot {before} .* has been vacuumed"):
        genarray.open(appended, snapshot=before)
    with pytest.raises(StoreError, match=r"segment-.*open it again"):
        opened.calls()


def test_vacuum_spares_a_running_load_and_foreign_files(store, files, monkeypatch):
    foreign = [store / "variants/segment-mine/x", store / f"other/segment-{'0' * 20}/x"]
    for path in foreign:
        path.parent.mkdir(parents=True)
        path.touch()
    reports = []
    during(monkeypatch, staging, lambda: reports.append(vacuum(store, keep=NOW)), nth=1)
    add_files(store, [files["D"]], _tuning=SMALL, threads=1)
    assert [report.segments for report in reports] == [0]
    assert_answers(store, twin_of("ABCD"))
    assert all(path.exists() for path in foreign)


@pytest.mark.parametrize("job", ["add", "compact", "stream"])
def test_a_slow_worker_cannot_commit_what_vacuum_deleted(appended, tmp_path, monkeypatch, job):
    def vacuum_as_if_it_were_dead():
        with monkeypatch.context() as patch:
            patch.setattr(vacuuming.workers.Heartbeat, "why_dead", lambda *_: "silent")
            assert vacuum(appended, keep=NOW).segments

    during(monkeypatch, compacting if job == "compact" else staging, vacuum_as_if_it_were_dead)
    if job == "add":
        add_files(appended, write_gvcfs(tmp_path, "E"), threads=1)
    elif job == "compact":
        compact(appended)
    else:
        importer = genarray.Importer(appended / "loader.json", rank=0)
        rows = {0: genarray.SampleInfo("E", 4)}
        importer.add_sorted_iterator(
            "E", header("E"), [variant("chr1", 9)], sample_index_to_info=rows
        )
        with pytest.raises(StoreError, match="a vacuum deleted its segments"):
            importer.import_batch()
    assert_answers(appended, twin_of("ABCDE" if job == "add" else "ABCD"))
    assert genarray.verify(appended).problems == []


# The log


def test_the_log_says_who_did_what(store, files, monkeypatch):
    monkeypatch.setenv("USER", "curator")
    rename_sample(store, "A", "Z")
    remove_samples(store, "B")
    compact(store)
    vacuum(store, keep=NOW)
    events = json.loads(run_genarray("log", store, "--json").stdout)
    actions = "load publish publish rename remove compact compact vacuum"
    assert [event["action"] for event in events] == actions.split()
    assert {event["version"] for event in events} == {genarray.__version__}
    assert events[4]["user"].startswith("curator@")
    assert (
        abs(datetime.fromisoformat(events[4]["time"]).timestamp() - datetime.now().timestamp())
        < 600
    )
    assert events[0]["parser_version"] == 2
    assert [(f["path"], f["samples"], f["header"], f["records"]) for f in events[0]["files"]] == [
        (str(files[name]), [name], header(name), len(twin_of(name).records)) for name in "ABC"
    ]
    text = run_genarray("log", store, "--headers").stdout
    for part in "renamed A to Z", "removed B", f"{files['C']}: ", "##fileformat=VCFv4.2":
        assert part in text
