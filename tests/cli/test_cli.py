"""The commands: what they write, what they say, and how they exit."""

import json
import os
import pty
import random
import re
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest
import tiledb
from oracles import naive_matrix
from support.files import run_genarray, write_loader, write_vcf
from support.small_cohort import (
    BEGINS,
    CONTIGS,
    assert_answers,
    block,
    gvcf,
    header,
    spoiled,
    tree,
    twin_of,
    variant,
    write_gvcfs,
)

import genarray
from genarray.cli.main import main
from genarray.runtime import progress

GENARRAY = Path(sys.executable).with_name("genarray")
TWIN = twin_of("ABC")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in a scratch folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            found = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            found = stop.code
        result = Result(found, *capfd.readouterr())
        assert found == status, result.err
        return result

    return run


@pytest.fixture
def files(tmp_path):
    return write_gvcfs(tmp_path, "ABC")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    genarray.load_files(write_loader(folder, write_gvcfs(folder, "ABC"), CONTIGS, BEGINS))
    return folder / "workspace"


def read_json(path):
    return json.loads(Path(path).read_text())


def begins_of(loader):
    return [partition["begin"] for partition in read_json(loader)["column_partitions"]]


def rows_of(callsets):
    return {each["sample_name"]: each["row_idx"] for each in read_json(callsets)["callsets"]}


# init


def test_init_writes_files_that_load_from_anywhere(cli, files, tmp_path, monkeypatch):
    result = cli("init", "cohort", *(path.name for path in files), "--partitions", 3)
    loader = tmp_path / "cohort/loader.json"
    assert result.out == ""
    assert result.err == (
        f"genarray: 3 samples in 3 partitions; load them with: mpirun -n 3 genarray load {loader}\n"
    )
    written = {"callsets.json", "loader.json", "vid.json", "loader.inputs.json"}
    assert {*os.listdir("cohort")} == written
    assert read_json(loader)["vid_mapping_file"] == str(tmp_path / "cohort/vid.json")
    assert genarray.open("cohort").samples == []

    monkeypatch.chdir(tmp_path / "cohort")
    assert "warning" not in cli("load", loader).err
    assert_answers(loader.parent, TWIN)


@pytest.mark.parametrize("form", ["tbi", "csi", "bgzf", "plain"])
def test_init_balances_by_data_not_length(cli, tmp_path, form):
    contigs = {"empty": 200_000_000, "sparse": 100_000_000, "dense": 50_000_000}
    places = [("sparse", 1 + n * 90_000) for n in range(1000)]
    places += [("dense", 30_000_000 + n * 400) for n in range(7000)]
    # An index tells of compressed bytes, so random IDs give each record about the same weight.
    rng = random.Random(0)
    lines = (variant(*at).replace("\t.\t", f"\t{rng.randbytes(24).hex()}\t") for at in places)
    text = header("A", contigs) + "".join(lines)
    cli("init", "cohort", write_vcf(tmp_path / "A.vcf", text, form, 8000), "--partitions", 4)
    offsets = {"sparse": 200_000_000, "dense": 300_000_000}
    columns = [offsets[contig] + pos - 1 for contig, pos in places]
    before = [
        sum(column < begin for column in columns) for begin in begins_of("cohort/loader.json")
    ]
    assert before == pytest.approx([0, 2000, 4000, 6000], abs=300)


@pytest.mark.parametrize("body", [variant("chr1", 5), ""], ids=["one record", "none"])
def test_init_with_more_partitions_than_records(cli, tmp_path, body):
    cli("init", "cohort", write_vcf(tmp_path / "A.vcf", header("A") + body), "--partitions", 4)
    assert len(set(begins_of("cohort/loader.json"))) == 4
    cli("load", "cohort/loader.json")
    store = genarray.open("cohort")
    assert store.samples == ["A"]
    assert store.calls()["pos"].to_pylist() == ([5] if body else [])


@pytest.mark.parametrize("form", ["tbi", "csi", "gzip"])
def test_init_finds_undeclared_contigs(cli, tmp_path, form):
    text = header("A", {"chr1": 1000}) + variant("chr1", 5) + variant("stray", 400_000_000)
    cli("init", "cohort", write_vcf(tmp_path / "A.vcf", text, form), "--partitions", 2)
    cli("load", "cohort/loader.json")
    assert_answers("cohort", twin_of("A", [text], ["chr1", "stray"]))
    assert "##contig=<ID=stray>\n" in cli("view", "cohort").out


def test_init_append_needs_only_the_new_files(cli, files):
    cli("init", "cohort", *files[:2], "--partitions", 2)
    cli("load", "cohort/loader.json")
    begins = begins_of("cohort/loader.json")
    assert "use --append" in cli("init", "cohort", files[2], status=1).err

    for path in files[:2]:
        path.unlink()
    assert "1 sample in 2 partitions" in cli("init", "cohort", files[2], "--append").err
    assert rows_of("cohort/callsets.json") == {"A": 0, "B": 1, "C": 2}
    assert read_json("cohort/loader.json")["lb_callset_row_idx"] == 2
    assert begins_of("cohort/loader.json") == begins
    cli("load", "cohort/loader.json")
    assert_answers("cohort", TWIN)


def test_init_append_keeps_samples_that_are_not_loaded_yet(cli, files):
    cli("init", "cohort", *files[:2])
    cli("init", "cohort", files[2], "--append", "--partitions", 2)
    assert len(begins_of("cohort/loader.json")) == 2
    cli("load", "cohort/loader.json")
    assert_answers("cohort", TWIN)


def test_init_replaces_no_foreign_json(cli, files):
    Path("cohort").mkdir()
    Path("cohort/vid.json").write_text("{}")
    before = tree("cohort")
    assert "did not write" in cli("init", "cohort", *files, status=1).err
    assert tree("cohort") == before


@pytest.mark.parametrize("command", ["init", "add"])
def test_file_list_from_another_system(cli, files, command):
    files[2].rename("with space é.vcf.gz")
    text = f"\ufeff{files[1]}\r\n\r\n  \r\nwith space é.vcf.gz \r\n{files[1].name}"
    Path("files.txt").write_bytes(text.encode())
    cli(command, "cohort", files[0], "--file-list", "files.txt")
    assert rows_of("cohort/callsets.json") == {"A": 0, "B": 1, "C": 2}


# add and load


def test_add_creates_appends_and_repeats(cli, files):
    assert "into partitions 0, 1 in" in cli("add", "cohort", *files[:2], "--partitions", 2).err
    assert "of 1 sample into partitions 0, 1 in" in cli("add", "cohort", files[2]).err
    assert rows_of("cohort/callsets.json") == {"A": 0, "B": 1, "C": 2}
    before = tree("cohort")
    for again in (("add", "cohort", *files), ("load", "cohort/loader.json")):
        assert cli(*again).err == "genarray: nothing to do for partitions 0, 1: already loaded\n"
    assert tree("cohort") == before
    assert_answers("cohort", TWIN)


def test_load_options_reach_the_load(cli, tmp_path, files):
    loader = write_loader(tmp_path, files, CONTIGS)
    cli("load", loader, "--lb-row-idx", 1, "--ub-row-idx", 1, "--threads", 2, "--memory", "0.5G")
    assert_answers(loader, twin_of("B"))


def test_summary(cli, tmp_path, files):
    result = cli("load", write_loader(tmp_path, files, CONTIGS, BEGINS))
    assert result.out == ""
    size = genarray.open("workspace").info()["bytes"]
    assert re.fullmatch(
        rf"genarray: loaded {len(TWIN.records)} records of 3 samples into partitions 0, 1, 2 "
        rf"in [\d.]+ s \([\d,]+ records/s\); {size / 1000:.1f} kB stored",
        result.err.splitlines()[-1],
    )


def test_a_rank_says_what_is_left(cli, tmp_path, files):
    loader = write_loader(tmp_path, files, CONTIGS, BEGINS)
    endings = [cli("load", loader, "--rank", rank).err.splitlines()[-1] for rank in (1, 0, 2)]
    assert endings == [
        "genarray: rank 1: still to be loaded: partitions 0, 2",
        "genarray: rank 0: still to be loaded: partition 2",
        "genarray: rank 2: every partition in this workspace is now loaded",
    ]


def test_progress_in_a_log_is_plain_lines(cli, files, monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_LINE_SECONDS", 0)
    monkeypatch.setattr(progress, "_LONGEST_WAIT_SECONDS", 0)
    *lines, summary = cli("add", "cohort", *files).err.removesuffix("\n").split("\n")
    pattern = r"genarray: (\d+)%, \d+ records, [\d,]+/s, (\d+:\d\d:\d\d|\?) left"
    percents = [int(re.fullmatch(pattern, line)[1]) for line in lines]
    assert percents == sorted(percents)
    assert percents[0] < percents[-1] == 100
    assert summary.startswith("genarray: loaded ")
    assert cli("add", "silent", *files, "--quiet") == (0, "", "")


def test_progress_on_a_terminal_is_a_bar(tmp_path, files):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 120))
    every_update = {**os.environ, "TQDM_MININTERVAL": "0", "TQDM_MINITERS": "0"}
    command, shown = [GENARRAY, "add", tmp_path / "cohort", *files], b""
    with subprocess.Popen(command, stderr=theirs, env=every_update) as child:
        os.close(theirs)
        with suppress(OSError):  # how Linux tells that the other end is closed
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert child.returncode == 0
    text = shown.decode()
    assert re.search(r"\rloading +\d+% \|.*\| \d+ records, [\d,]+/s, \d+:\d\d:\d\d left", text)
    assert re.search(r"\rgenarray: loaded [^\r]* stored\r\n$", text)
    assert text.count("\n") == 1


@pytest.mark.parametrize("form", ["plain", "tbi"])
def test_a_vid_says_what_it_drops(cli, tmp_path, form):
    fields = {name: {"vcf_field_class": ["FORMAT"], "type": "int"} for name in ("GT", "DP")}
    files = write_gvcfs(tmp_path, "AB", form)
    loader = write_loader(tmp_path, files, {"chr1": 1000}, (0, 500), fields=fields)
    said = cli("load", loader, "--quiet").err
    assert all(re.match("genarray: warning: dropped.*vid.json", each) for each in said.splitlines())
    for dropped in ("INFO/MQ", "FORMAT/AD", "FORMAT/GQ", "contig chr2"):
        assert said.count(dropped) == 1
    assert "FORMAT/DP" not in said
    expected = twin_of("AB").calls([("chr1", 1, 1000)], fields=["INFO/END", "DP"])
    assert genarray.open(loader).calls().to_pylist() == expected

    # A fuller vid must not pass for loaded while those values are absent.
    assert "left out" in cli("load", write_loader(tmp_path, files, CONTIGS), status=1).err


def test_an_unknown_key_is_one_warning(cli, tmp_path, files):
    loader = write_loader(tmp_path, files, CONTIGS, BEGINS, fail_if_updatng=True)
    said = cli("load", loader, "--quiet").err
    assert re.fullmatch(r"genarray: warning: .*fail_if_updatng.*'fail_if_updating'.*\n", said)


# info


def test_info_as_text(cli, store):
    result = cli("info", store)
    assert result.err == ""
    for line in ("Samples (3): A, B, C", "Contigs (2): chr1, chr2", "Partitions (3):"):
        assert line in result.out.splitlines()
    assert "rank 1, array calls: chr1:501 to chr2:200, " in result.out
    assert "FORMAT/DP" in result.out
    assert "INCOMPLETE" not in result.out


def test_info_as_json(cli, store):
    info = json.loads(cli("info", store, "--json").out)
    assert info == genarray.open(store).info()
    assert info["samples"] == ["A", "B", "C"]
    assert info["contigs"] == [
        {"name": "chr1", "length": 1000, "offset": 0},
        {"name": "chr2", "length": 1000, "offset": 1000},
    ]
    assert {field["key"]: (field["number"], field["type"]) for field in info["fields"]} == {
        key: (field.number, field.type) for key, field in TWIN.fields.items()
    }
    bounds = [(each["rank"], each["begin"], each["end"]) for each in info["partitions"]]
    assert bounds == [(0, 0, 499), (1, 500, 1199), (2, 1200, None)]
    on_disk = sum(path.stat().st_size for path in store.glob("calls/**/*") if path.is_file())
    assert info["bytes"] == on_disk
    assert info["arrays"]
    for uri in info["arrays"]:
        schema = tiledb.ArraySchema.load(uri)
        assert schema.sparse
        assert [dimension.name for dimension in schema.domain] == ["column", "row", "batch"]


def test_info_and_view_of_an_unfinished_load(cli, tmp_path, files):
    loader = write_loader(tmp_path, files, CONTIGS, BEGINS)
    cli("load", loader, "--ub-row-idx", 0)
    (number,) = genarray.open(loader).info()["snapshots"].values()
    cli("load", loader, "--lb-row-idx", 1, "--rank", 1)
    assert re.findall(r"rank (\d).*INCOMPLETE", cli("info", loader).out) == ["0", "2"]
    assert "INCOMPLETE" not in cli("info", loader, "--snapshot", number).out

    result = cli("view", loader)
    assert re.fullmatch(r"genarray: warning: left out.*B, C.*ranks 0, 2.*\n", result.err)
    assert sites_in(result.out) == naive_sites(samples=["A"])
    assert cli("view", loader, "--snapshot", number, "--array", "calls") == (0, result.out, "")
    assert "ranks 0, 2" in cli("view", loader, "-s", "B", status=1).err


# view


def sites_in(text):
    """Each line's place and alleles, and each sample's values that are not missing."""
    sites = []
    for line in text.splitlines():
        if not line.startswith("#"):
            contig, pos, _, ref, alt, _, _, _, keys, *columns = line.split("\t")
            calls = [zip(keys.split(":"), column.split(":"), strict=False) for column in columns]
            calls = [{key: value for key, value in call if value != "."} for call in calls]
            sites.append((contig, int(pos), (ref, *alt.split(",")), calls))
    return sites


def naive_sites(region=None, samples=None, fields=("AD", "DP", "GQ")):
    def texts(cell):
        found = {"GT": ("|" if cell.phased else "/").join(map(str, cell.gt))}
        for key, value in cell.fields.items():
            if value is not None:
                found[key] = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        return found

    return [
        (site.contig, site.pos, site.alleles, [texts(cell) for cell in site.cells])
        for site in naive_matrix.genotypes(TWIN, region, samples, fields)
    ]


def test_view_equals_the_naive_reading(cli, store):
    result = cli("view", store)
    assert result.err == ""
    assert result.out.startswith("##fileformat=VCFv4.")
    assert sites_in(result.out) == naive_sites()
    assert "\nchr1\t503\t.\tT\tA,*\t50\tPASS\tAC=1,1;AN=6;AF=0.166667,0.166667\tGT:" in result.out


def test_bcftools_reads_what_view_writes(cli, store, program):
    cli("view", store, "-o", "out.vcf")
    # Through BCF, which needs every contig and field declared, and of the right type.
    for command in (["-Ob", "-o", "out.bcf", "out.vcf"], ["out.bcf"]):
        done = subprocess.run(
            [program("bcftools"), "view", *command], capture_output=True, text=True, check=True
        )
        assert done.stderr == ""
    assert sites_in(done.stdout) == naive_sites()


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("chr2", [("chr2", 1, 1000)]),
        ("chr1:503", [("chr1", 503, 503)]),
        ("chr1:496-", [("chr1", 496, 1000)]),
        ("chr1:1-10", [("chr1", 1, 10)]),
        ("chr2,chr1:495-503", [("chr1", 495, 503), ("chr2", 1, 1000)]),
        ("chr1:300-600,chr1:100-500", [("chr1", 100, 600)]),
        ("chr1:500-1,000,chr2:1-400", [("chr1", 500, 1000), ("chr2", 1, 400)]),
    ],
)
def test_view_regions(cli, store, text, region):
    assert sites_in(cli("view", store, "-r", text).out) == naive_sites(region)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-S empty.txt", "empty.txt selects no sample"),
        ("-s ^A,B,C", "selects no sample"),
        ("-R empty.bed", "empty.bed selects no region"),
        ("-r chr1:9000-9100 -s ^A", "chr1:9000-9100, which is past the end of its contig"),
    ],
)
def test_an_empty_selection_is_one_warning(cli, store, words, message):
    Path("empty.txt").touch()
    Path("empty.bed").touch()
    result = cli("view", store, "-H", *words.split())
    assert result.out == ""
    assert re.fullmatch(f"genarray: warning: .*{message}\n", result.err)


def test_view_lists_contigs_whose_names_are_numbers(cli, tmp_path):
    contigs = {"1": 1000, "2": 1000, "100": 1000}
    text = header("A", contigs) + "".join(variant(contig, 5) for contig in contigs)
    cli("add", "cohort", write_vcf(tmp_path / "A.vcf", text))
    for regions, found in [("1:1-10,2", ["1", "2"]), ("100,1:5", ["1", "100"])]:
        assert [site[0] for site in sites_in(cli("view", "cohort", "-r", regions).out)] == found


def test_view_samples_in_the_order_given(cli, store):
    out = cli("view", store, "-s", "C,A").out
    assert "\tFORMAT\tC\tA\n" in out
    assert sites_in(out) == naive_sites(samples=["C", "A"])


def test_view_fields_without_the_header(cli, store):
    out = cli("view", store, "--fields", "GQ,DP", "-H").out
    assert {line.split("\t")[8] for line in out.splitlines()} == {"GT:GQ:DP"}
    assert sites_in(out) == naive_sites(fields=["GQ", "DP"])


def test_view_writes_a_sample_without_a_record_as_missing(cli, tmp_path):
    bodies = {"A": variant("chr1", 5), "B": block("chr1", 6, 9)}
    cli("add", "cohort", *(write_vcf(f"{s}.vcf", header(s) + body) for s, body in bodies.items()))
    assert cli("view", "cohort", "-H", "--fields", "DP").out.endswith("\t0/1:20\t./.:.\n")


def test_view_to_a_file(cli, store):
    expected, path = cli("view", store).out, Path("out.vcf")
    path.write_text("earlier")
    cli("view", store, "-o", path, "-s", "nobody", status=1)
    assert path.read_text() == "earlier"
    assert cli("view", store, "-o", path) == (0, "", "")
    assert path.read_text() == cli("view", store, "-o", "-").out == expected
    assert os.listdir() == ["out.vcf"]


def test_view_into_a_closed_pipe_is_silent(store):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        command = [GENARRAY, "view", store]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


# Exit statuses


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("info absent", "absent does not exist"),
        ("view .", "not a genarray store"),
        ("view STORE -r chr3", "'chr3'"),
        ("view STORE -r chr1:9-x", "chr1:9-x"),
        ("view STORE -s a", "no sample 'a'; did you mean 'A'"),
        ("view STORE -s A,A", "twice"),
        ("view STORE --fields DPP", "did you mean 'DP'"),
        ("view STORE --fields XY", "no field 'XY'; it has .*FORMAT/DP"),
        ("view STORE --fields MQ", "takes FORMAT fields"),
        ("view STORE -o absent/out.vcf", "absent/out.vcf: No such file"),
        ("view STORE -o s3://bucket/out.vcf", "s3://bucket/out.vcf: .* a local file"),
        ("view packed.vcf.gz", "load a VCF first: genarray add STORE packed.vcf.gz"),
        ("info STORE --snapshot 999", "no snapshot 999"),
        ("info STORE --array other", "no array 'other'"),
        ("load absent.json", "absent.json"),
        ("load good.vcf", "good.vcf"),
        ("load STORE", "workspace"),
        ("init cohort absent.vcf", "absent.vcf: No such file"),
        ("init cohort --file-list absent.txt", "absent.txt: No such file"),
        ("init cohort --file-list empty.txt", "no input files"),
        ("init cohort --file-list packed.vcf.gz", "not a list in UTF-8 text"),
        ("init cohort good.vcf longer.vcf", "chr1 has length 1000 in .*good.vcf but 2000"),
        ("add good.vcf bad.vcf", "the store's folder comes first"),
        ("add cohort empty.txt", "empty.txt"),
        ("add cohort .", "neither a genarray store nor a workspace"),
        ("add cohort bad.vcf", r"bad\.vcf.*chr2:\d+.*xx"),
    ],
)
def test_a_failure_is_one_message_and_status_1(cli, store, command, message):
    write_vcf("good.vcf", gvcf("A"))
    write_vcf("packed.vcf", gvcf("A"), "gzip")
    write_vcf("bad.vcf", spoiled(gvcf("B")))
    write_vcf("longer.vcf", header("C", {"chr1": 2000}))
    Path("empty.txt").touch()
    result = cli(*(store if word == "STORE" else word for word in command.split()), status=1)
    assert result.out == ""
    assert re.fullmatch(f"genarray: error: .*{message}.*\n", result.err)
    assert "fault in genarray" not in result.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--debug", "COMMAND"),
        ("lode x", "'lode'"),
        ("view", "STORE"),
        ("view cohort --nonsense", "--nonsense"),
        ("view cohort -r chr1 --regions chr2", "-r/--regions: may be given only once"),
        ("view cohort -s A -s B", "-s/--samples: may be given only once"),
        ("variants cohort -i af<1 -i ac>0", "-i/--include: may be given only once"),
        ("export cohort --table calls --table calls", "--table: may be given only once"),
        ("init cohort", "at least one FILE"),
        ("init cohort a.vcf --partitions 0", "--partitions"),
        ("load loader.json --rank -1", "--rank"),
        ("load loader.json --threads many", "--threads"),
        ("load loader.json --thr 2", "unrecognized arguments: --thr"),
        ("add cohort a.vcf --memory 100M", "256M or more"),
    ],
)
def test_bad_usage_is_status_2(cli, command, message):
    result = cli(*command.split(), status=2)
    assert result.out == ""
    assert result.err.startswith("usage: genarray")
    assert message in result.err.splitlines()[-1]
    assert os.listdir() == []


def test_options_may_come_before_the_files(cli, files):
    cli("init", "cohort", "--partitions", 2, *files)
    assert rows_of("cohort/callsets.json") == {"A": 0, "B": 1, "C": 2}


def test_version(cli):
    assert cli("--version").out == f"genarray {genarray.__version__}\n"


def test_only_debug_shows_a_traceback(tmp_path):
    plain = run_genarray("info", "absent", cwd=tmp_path)
    assert (plain.returncode, plain.stderr) == (1, "genarray: error: absent does not exist\n")
    for words in ("--debug", "info", "absent"), ("info", "absent", "--debug"):
        debug = run_genarray(*words, cwd=tmp_path)
        assert debug.returncode == 1
        assert "Traceback" in debug.stderr
