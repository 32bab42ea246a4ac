"""`--sample-name-map`, and the clashes that `init` refuses."""

import json
import os
import warnings

import pytest
from support.files import write_vcf
from support.servers import web_server
from support.small_cohort import assert_answers, gvcf, header, spoiled, tree, twin_of, variant

import genarray
from genarray import ConflictError, InputError
from genarray.cli.main import main
from genarray.formats import region_reader
from genarray.formats.name_maps import read_sample_map
from genarray.ingest.partition import PartitionLoader
from genarray.workflows.init import init_workspace

pytestmark = pytest.mark.filterwarnings("error::genarray.GenarrayWarning")

NAMES = ["NA 1", "Müller, J", "track 3"]
ROWS = [[name, f"in put/{sample}.vcf.gz"] for name, sample in zip(NAMES, "ABC", strict=True)]


def called(name, sample, **options):
    """That sample's gVCF, under another name in its header."""
    return gvcf(sample, **options).replace(f"FORMAT\t{sample}\n", f"FORMAT\t{name}\n")


def table(rows, separator="\t", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def quoted(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


def assert_has(store, samples):
    """`samples` gives, by name, the sample whose gVCF it has."""
    assert_answers(store, twin_of([*samples], [called(*each) for each in samples.items()]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Three files that all say SAMPLE."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in put").mkdir()
    for sample in "ABC":
        write_vcf(tmp_path / "in put" / f"{sample}.vcf", called("SAMPLE", sample), "tbi")
    (tmp_path / "map").write_text(table(ROWS))
    return tmp_path


@pytest.fixture
def indexes_read(monkeypatch):
    paths, read = set(), region_reader.read_index

    def noting(index, contigs):
        paths.add(index.path)
        return read(index, contigs)

    monkeypatch.setattr(region_reader, "read_index", noting)
    return paths


@pytest.fixture
def far_index(folder):
    """B's is elsewhere, and the map says so."""
    index = (folder / "in put/B.vcf.gz.tbi").rename(folder / "far.tbi")
    (folder / "map").write_text(table([ROWS[0], [*ROWS[1], "far.tbi"], ROWS[2]]))
    return str(index)


@pytest.mark.parametrize("command", ["add", "init"])
def test_files_that_say_one_name_load_under_the_maps(folder, command, far_index, indexes_read):
    arguments = [command, "store", "--sample-name-map", "map", "--partitions", "3"]
    assert main(arguments) == 0
    if command == "init":
        indexes_read.clear()
        assert main(["load", "store/loader.json"]) == 0
    assert far_index in indexes_read
    assert_has("store", dict(zip(NAMES, "ABC", strict=True)))

    before = tree(folder / "store/log")
    assert main([*arguments, *["--append"] * (command == "init")]) == 0
    assert main(["load", "store/loader.json"]) == 0
    assert tree(folder / "store/log") == before
    indexes_read.clear()
    genarray.split_files("store/loader.json", "parts", rank=1)
    assert far_index in indexes_read


def test_a_file_and_its_index_may_be_at_urls(folder, far_index, indexes_read):
    with web_server(folder) as web:
        urls = f"{web.url}/in%20put/B.vcf.gz", f"{web.url}/far.tbi"
        (folder / "map").write_text(table([["X", *urls]]))
        init_workspace("store", sample_name_map="map", partitions=2)
        indexes_read.clear()
        genarray.load_files("store/loader.json")
    assert indexes_read == {urls[1]}
    assert_has("store", {"X": "B"})


SAVED = {
    "CRLF and a mark": table(ROWS, end="\r\n").encode("utf-8-sig"),
    "CR": table(ROWS, end="\r").encode(),
    "UTF-16": table(ROWS, end="\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + table(ROWS)).encode("utf-16-be"),
    "blank lines": ("\n" + table(ROWS, end="\n\t\n \n")).encode(),
    "no last line end": table(ROWS).rstrip().encode(),
    "empty cells": table(ROWS, end="\t\t\t\n").encode(),
    "padding": table(ROWS, " \t ", " \n").encode(),
    "quotes": table(quoted(ROWS)).encode(),
    "commas": table(quoted(ROWS), ",", ",,\n").encode(),
    "semicolons": table(ROWS, ";", ";\r\n").encode(),
    "spaces": table(quoted(ROWS), "  ").encode(),
    "comments": ("# made by hand, today\n" + table(ROWS) + "## the end\n").encode(),
    "a heading": table([["#Sample ID", "gVCF path"], *ROWS]).encode(),
    "a sample sheet": table(
        [["vcf_index", "vcf", "sex", "sample"], *(["", path, "F", name] for name, path in ROWS)]
    ).encode(),
    "file URLs": table([name, f"file://{{}}/{path}"] for name, path in ROWS).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_map_as_people_save_it(folder, form):
    (folder / "map").write_bytes(SAVED[form].replace(b"{}", bytes(folder)))
    expected = [(name, str(folder / path), "") for name, path in ROWS]
    assert [line[:3] for line in read_sample_map("map")] == expected


A, B = ROWS[0][1], ROWS[1][1]


@pytest.mark.parametrize(
    "text, message",
    [
        (f"{A}\tX\n", "map:1: there is no file X; the columns seem swapped"),
        (f"X\t{A}.tbi\t{A}\n", "map:1: .* is an index, which comes after"),
        (f"X\t{A}\tnone.tbi\n", "map:1: there is no file none.tbi"),
        (f"X\t{A}\t{B}.tbi\n", "B.vcf.gz.tbi is not the index of"),
        (f"X\t{A}\t{A}.tbi\nX\t{A}\t{B}.tbi\n", "map:2: map:1 gives .* another index"),
        (f"X\t{A}\n\nY\t./{A}\n", "map:3: .* would be loaded as Y, but map:1 gives it to X"),
        (f"X\t{A}\nY\n", "map:2: expected a name, a path"),
        (f"\t{A}\n", "map:1: expected a name, a path"),
        (f"X\t{A}\t\tF\n", "map:1: expected a name, a path"),
        (f"X\t{A}\n#2\t{B}\n", "map:2: expected '# ' before a comment"),
        (f"who\twhere\nX\t{A}\n", "map:1: there is no file where"),
        (f"Mü\t{A}\n".encode("cp1252"), "map:1: .* is not UTF-8"),
        (f"X\x07\t{A}\n", "cannot be a sample's name"),
        ("sample\tpath\n\n", "it has no such line"),
        (header("A"), "this is a VCF"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(folder, text, message):
    (folder / "map").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError, match=message):
        genarray.add_files("store", sample_name_map="map")
    assert not (folder / "store").exists()


def test_a_path_does_not_start_at_the_map(folder):
    (folder / "in put/map").write_text("X\tA.vcf.gz\n")
    with pytest.raises(InputError, match="starts at the working directory"):
        read_sample_map("in put/map")


def test_gatks_own_index_is_passed_over(folder):
    write_vcf(folder / "A.vcf", gvcf("A"))
    (folder / "A.vcf.idx").write_bytes(b"TIDX")
    genarray.add_files("store", sample_name_map=[("X", "A.vcf", "A.vcf.idx"), ("Y", B, None)])
    assert_has("store", {"X": "A", "Y": "B"})


def test_a_map_chooses_among_a_joint_files_samples_but_cannot_rename_them(folder):
    calls = "\t".join(["0/1:13,7,0:20:99", "1/1:0,7,0:21:99", "0/0:9,0,0:22:99"])
    record = variant("chr1", 5).rsplit("\t", 1)[0]
    trio = write_vcf(folder / "trio.vcf", header("M\tF\tK") + f"{record}\t{calls}\n")
    with pytest.raises(InputError, match=r"has 3 samples \(M, F, K\) and none is child"):
        genarray.add_files("store", sample_name_map={"child": trio})
    genarray.add_files("store", sample_name_map={"K": trio, "F": trio})
    matrix = genarray.open("store").genotypes()
    assert (list(matrix.samples), matrix.gt.tolist()) == (["F", "K"], [[[1, 1], [0, 0]]])


@pytest.mark.parametrize("form", ["tbi", "plain"])
def test_one_name_may_have_files_that_do_not_clash(folder, form):
    halves = [{"last": 490}, {"first": 491}]
    paths = [write_vcf(folder / f"{n}.vcf", gvcf("C", **e), form) for n, e in enumerate(halves)]
    with pytest.raises(InputError, match=r"X is in .*0.vcf.* and .*/A.vcf.gz over the same range"):
        init_workspace("store", sample_name_map=[("X", paths[0]), ("X", A)])
    init_workspace("store", sample_name_map=[("X", paths[0]), ("X", paths[1]), ("X", paths[0])])
    assert genarray.load_files("store/loader.json").samples == 1


@pytest.mark.parametrize("is_loaded", [True, False])
@pytest.mark.parametrize("form", ["tbi", "plain"])
def test_init_refuses_a_resequenced_sample_until_it_has_another_name(folder, is_loaded, form):
    init_workspace("store", [write_vcf(folder / "one.vcf", gvcf("A"), form)], partitions=2)
    if is_loaded:
        genarray.load_files("store/loader.json")
    again, before = write_vcf(folder / "two.vcf", called("A", "B"), form), tree(folder / "store")
    with pytest.raises((ConflictError, InputError), match=r"one.vcf.*two.vcf.*--sample-name-map"):
        init_workspace("store", [again], append=True)
    assert tree(folder / "store") == before
    init_workspace("store", sample_name_map={"A again": again}, append=True)
    genarray.load_files("store/loader.json")
    assert_has("store", {"A": "A", "A again": "B"})


def test_init_finds_the_one_clash_among_further_contigs(folder):
    def write(sample, *contigs):
        return write_vcf(folder / f"{sample}{contigs[0]}.vcf", gvcf(sample, contigs), "tbi")

    genarray.add_files("store", [write("A", "chr1"), write("B", "chr1", "chr2")])
    with pytest.raises(ConflictError, match=r"has B from .*Bchr1.vcf.gz, and .*Bchr2.vcf.gz"):
        init_workspace("store", [write("A", "chr2"), write("B", "chr2")], append=True)
    init_workspace("store", [write("A", "chr2")], append=True)
    genarray.load_files("store/loader.json")
    assert_answers("store", twin_of("AB"))


@pytest.mark.parametrize("start", [genarray.add_files, init_workspace])
@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("form", ["tbi", "plain"])
def test_a_map_cannot_give_one_persons_records_two_names(folder, start, is_stored, form):
    names = {"X": A, "Y": write_vcf(folder / "copy.vcf", called("SAMPLE", "A"), form)}
    if is_stored:
        genarray.add_files("store", sample_name_map={"X": names.pop("X")})
    options = {"append": True} if start is init_workspace else {}
    with pytest.raises(ConflictError, match=r"would be loaded as Y, but .* the same records as X"):
        start("store", sample_name_map=names, **options)


def test_a_map_that_is_run_again_after_a_rename_adds_nothing():
    genarray.add_files("store", sample_name_map={"X": A})
    genarray.rename_sample("store", "X", "Z")
    genarray.add_files("store", sample_name_map={"X": A, "Y": B})
    assert_has("store", {"Z": "A", "Y": "B"})


def test_one_path_may_have_one_samples_file_after_anothers(folder):
    init_workspace("store", [write_vcf("out.vcf", called("SAMPLE", "A"))])
    init_workspace("store", sample_name_map={"X": "out.vcf"}, append=True)
    genarray.load_files("store/loader.json")
    for name, sample in "YB", "ZC":
        path = write_vcf("out.vcf", called("SAMPLE", sample))
        genarray.add_files("store", sample_name_map={name: path})
    genarray.rename_sample("store", "X", "W")
    assert not genarray.load_files("store/loader.json").loaded
    assert_has("store", {"W": "A", "Y": "B", "Z": "C"})


def test_a_map_and_intervals_go_together(folder):
    for command, regions in ("add", "chr1:1-300"), ("init", "chr1,chr2"):
        arguments = [command, "store", "--sample-name-map", "map", "-L", regions]
        assert main(arguments + ["--append"] * (command == "init")) == 0
        if command == "add":
            with pytest.warns(genarray.GenarrayWarning):
                assert not genarray.open("store").calls("chr2")
    assert main(["load", "store/loader.json"]) == 0
    assert_has("store", dict(zip(NAMES, "ABC", strict=True)))


def test_a_map_says_whom_a_file_replaces():
    genarray.add_files("store", sample_name_map={"X": A, "Y": B})
    new = {"X": ROWS[2][1]}
    with pytest.raises(ConflictError, match="--replace"):
        genarray.add_files("store", sample_name_map=new)
    genarray.add_files("store", sample_name_map=new, replace=True)
    assert_has("store", {"X": "C", "Y": "B"})
    assert not genarray.add_files("store", sample_name_map=new, replace=True).loaded


def test_resume_has_the_names_and_the_index(folder, monkeypatch, far_index, indexes_read):
    run = PartitionLoader.run

    def interrupted(loader):
        if loader.rank:
            raise KeyboardInterrupt
        return run(loader)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PartitionLoader, "run", interrupted)
        genarray.add_files("store", sample_name_map="map", partitions=3, threads=1)
    os.remove("map")
    genarray.remove_samples("store", NAMES[0])
    indexes_read.clear()
    with warnings.catch_warnings(action="ignore"):
        assert main(["add", "store", "--resume"]) == 0
    assert far_index in indexes_read
    assert_has("store", dict(zip(NAMES[1:], "BC", strict=True)))
    listed = json.loads((folder / "store/callsets.json").read_text())["callsets"]
    assert [each["sample_name"] for each in listed] == NAMES[1:]


def test_resume_names_a_file_that_was_mended(folder):
    path = write_vcf(folder / "bad.vcf", spoiled(called("SAMPLE", "A")))
    with pytest.raises(InputError):
        genarray.add_files("store", sample_name_map={"X": path, "Y": B})
    write_vcf(path, called("SAMPLE", "A"))
    genarray.resume_adds("store")
    assert_has("store", {"X": "A", "Y": "B"})
