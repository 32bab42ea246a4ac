"""An Importer that is given no rows, and the fields that its streams bring."""

import json
import random
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from support.files import write_loader, write_vcf
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    assert_answers,
    gvcf,
    header,
    spoiled,
    twin_of,
    variant,
    write_gvcfs,
)

import genarray
from genarray import Importer, SampleInfo
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import all_extents, live_callsets
from genarray.storage.log.files import LogFiles
from genarray.workflows.init import init_workspace

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")


def import_by_name(loader, samples, rank=0, texts=gvcf):
    with Importer(loader, rank) as importer:
        for sample in samples:
            importer.add_sorted_iterator(sample, header(sample), texts(sample).splitlines())
        return importer.import_batch()


def make_loader(folder, begins=BEGINS, **keys):
    return write_loader(folder, [], CONTIGS, begins, ignore_cells_not_in_partition=True, **keys)


def rows_of(workspace):
    return {each.name: each.row for each in live_callsets(all_extents(Log(workspace).state))}


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@pytest.mark.parametrize("stored", ["", "F"])
def test_processes_agree_whatever_their_order(tmp_path, workspace, stored):
    if stored:
        genarray.add_files(workspace, write_gvcfs(tmp_path, stored))
    loader = make_loader(tmp_path, array="variants")
    script = f"from {__name__} import *; import_by_name(*sys.argv[1:3], int(sys.argv[3]))"
    script = f"import sys; sys.path[:0] = {[str(p) for p in Path(__file__).parents[:2]]}; {script}"
    ranks = [
        subprocess.Popen([sys.executable, "-c", script, loader, order, str(rank)])
        for rank, order in [(2, "CAB"), (0, "BCA"), (1, "ACB")]
    ]
    assert [each.wait() for each in ranks] == [0, 0, 0]
    assert_answers(workspace, twin_of(f"{stored}ABC"))


@pytest.mark.parametrize("seed", range(6))
def test_no_sample_lands_on_anothers_row(tmp_path, workspace, monkeypatch, seed):
    """Each rank takes the samples in batches of its own, and others cut in before its commits."""
    rng, loader, jobs = random.Random(seed), make_loader(tmp_path, array="variants"), []
    for rank in range(3):
        order, cut = rng.sample("ABCDE", 5), rng.randint(1, 4)
        jobs += [(import_by_name, loader, some, rank) for some in (order[:cut], order[cut:])]
    jobs.append((genarray.add_files, workspace, write_gvcfs(tmp_path, "F")))
    rng.shuffle(jobs)
    create = LogFiles.create

    def run_next():
        function, *arguments = jobs.pop()
        function(*arguments)

    def overtaken(*arguments):
        if jobs and rng.random() < 0.6:
            run_next()
        return create(*arguments)

    monkeypatch.setattr(LogFiles, "create", overtaken)
    while jobs:
        run_next()
    rows = rows_of(workspace)
    assert sorted(rows.values()) == [*range(6)]
    assert_answers(workspace, twin_of(sorted("ABCDEF", key=rows.get)))
    assert not Log(workspace).state.reserved


def test_a_stored_sample_keeps_its_row_though_it_is_below_the_loaders_bound(tmp_path, workspace):
    genarray.add_files(workspace, write_vcf(tmp_path / "B.vcf", gvcf("B", ["chr1"])))
    init_workspace(workspace, write_gvcfs(tmp_path, "C"), append=True)
    loader = workspace / "loader.json"
    import_by_name(loader, "AB", texts=lambda s: gvcf(s, ["chr2"] if s == "B" else CONTIGS))
    genarray.load_files(loader)
    assert_answers(workspace, twin_of("BCA"))
    assert import_by_name(loader, "A").skipped == [0]


def test_names_and_stated_rows_go_together(tmp_path, workspace):
    loader = make_loader(tmp_path, [0])
    with Importer(loader) as importer:
        for sample, info in zip("ABC", [SampleInfo("A"), SampleInfo("B", 0), "C"], strict=True):
            lines = [line for line in gvcf(sample).splitlines() if line[0] != "#"]
            importer.add_sorted_iterator(sample, header("X"), lines, 0, "vcf", {0: info})
        with pytest.raises(genarray.DuplicateError, match="name A is given twice: A in stream A"):
            importer.add_sorted_iterator("again", header("A"), [])
        importer.import_batch()
    assert_answers(workspace, twin_of("BAC"))
    with Importer(loader) as importer:
        importer.add_sorted_iterator("A", header("A"), [])
        importer.add_sorted_iterator("D", header("D"), [], 0, "vcf", {0: SampleInfo("D", 1)})
        with pytest.raises(genarray.DuplicateError, match=r"row 1 is given to D .* but A has it"):
            importer.import_batch()


def test_a_failed_imports_rows_wait_for_their_names(tmp_path, workspace):
    loader = make_loader(tmp_path, [0], array="variants")
    with pytest.raises(genarray.InputError):
        import_by_name(loader, "AB", texts=lambda sample: spoiled(gvcf(sample)))
    assert [event["action"] for event in genarray.history(workspace)] == ["reserve"]
    genarray.add_files(workspace, write_gvcfs(tmp_path, "CB"))
    with Importer(loader) as importer:  # takes the row that was A's
        lines = gvcf("D").splitlines()
        importer.add_sorted_iterator("D", header("D"), lines, 0, "vcf", {0: SampleInfo("D", 0)})
        importer.import_batch()
    import_by_name(loader, "A")
    assert_answers(workspace, twin_of("DBCA"))


def test_later_ranks_follow_a_rename_or_a_removal(tmp_path, workspace):
    loader = make_loader(tmp_path)
    import_by_name(loader, "ABC", 0)
    genarray.rename_sample(workspace, "A", "Z")
    genarray.remove_samples(workspace, "B")
    for rank in 1, 2:
        with warnings.catch_warnings(action="ignore"):
            import_by_name(loader, "CBA", rank)
    genarray.rename_sample(workspace, "Z", "A")
    assert_answers(workspace, twin_of("AC"))
    with pytest.warns(genarray.GenarrayWarning, match="B is added as a new sample"):
        import_by_name(loader, "B")
    assert rows_of(workspace) == {"A": 0, "C": 2, "B": 3}


def test_names_that_were_swapped_between_ranks_are_refused(tmp_path, workspace):
    loader = make_loader(tmp_path)
    import_by_name(loader, "AB", 0)
    genarray.rename_samples(workspace, {"A": "B", "B": "A"})
    with pytest.raises(genarray.ConflictError, match="A, B named another sample"):
        import_by_name(loader, "AB", 1)


@pytest.mark.parametrize("layout", ["rows", "workspaces"])
def test_ranks_that_cannot_agree_take_rows_only_from_the_callset_file(tmp_path, layout):
    axis, begins = ("row", [0, 1]) if layout == "rows" else ("column", [0, 500])
    files, keys = write_gvcfs(tmp_path, "BA"), {"ignore_cells_not_in_partition": True}
    loader = write_loader(tmp_path, files, CONTIGS, begins, axis=axis, **keys)
    if layout == "workspaces":
        settings = json.loads(loader.read_text())
        settings["column_partitions"][1]["workspace"] += "1"
        loader.write_text(json.dumps(settings))
    with pytest.raises(genarray.ConfigError, match="no rows can be chosen for C"):
        import_by_name(loader, "ABC")
    for rank in 0, 1:
        import_by_name(loader, "AB", rank)
    assert_answers(loader, twin_of("BA"))


def test_a_misspelt_stream_of_the_callset_file_is_not_loaded_by_name(tmp_path):
    loader = make_loader(tmp_path, [0])
    callsets = {"X": {"row_idx": 0, "stream_name": "first"}}
    (tmp_path / "callsets.json").write_text(json.dumps({"callsets": callsets}))
    with pytest.raises(genarray.ConfigError, match="no callset has the stream_name 'frist'"):
        Importer(loader).add_sorted_iterator("frist", header("A"), [])


@pytest.mark.parametrize("vid", ["init", "add", "hand-written"])
def test_a_streams_new_fields_are_kept_unless_a_hand_written_vid_lacks_them(
    tmp_path, workspace, vid
):
    loader = workspace / "loader.json"
    if vid == "init":
        init_workspace(workspace, [write_vcf(tmp_path / "bare.vcf", header("A"))])
    elif vid == "add":
        genarray.add_files(workspace, write_gvcfs(tmp_path, "A"))
    else:
        fields = {"GT": {"vcf_field_class": ["FORMAT"], "type": "int", "length": "PP"}}
        loader = make_loader(tmp_path, [0], fields=fields)
    declared = '##INFO=<ID=CADD,Number=1,Type=Integer,Description="">\n#CHROM'
    line = variant("chr1", 7).replace("MQ=59.5", "CADD=31;NOTE=undeclared")
    with Importer(loader) as importer, warnings.catch_warnings(record=True, action="always") as got:
        importer.add_sorted_iterator("s", header("N").replace("#CHROM", declared), [line])
        importer.import_batch()
    [call] = genarray.open(workspace).calls(samples=["N"]).to_pylist()
    values = [value for key, value in call.items() if key.endswith(("CADD", "NOTE"))]
    is_told = any("dropped" in str(e.message) and "CADD" in str(e.message) for e in got)
    assert is_told == (vid == "hand-written")
    assert values == ([] if is_told else [31, "undeclared"])
