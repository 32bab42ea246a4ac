"""`add --replace` of a sample that has several files."""

import pytest
from support.files import write_vcf
from support.repeats import vcf_text

import genarray
from genarray.cli.main import main

LAYOUTS = {
    "kinds": (["1 10 . A C", "1 90 . A C"], ["1 20 . AT A", "1 80 . A AT"]),
    "contigs": (["1 10 . A C", "1 90 . A C"], ["2 20 . A C", "2 80 . A C"]),
    "stretches": (["1 10 . A C", "1 19 . A C"], ["1 20 . A C", "1 80 . A C"]),
    "blocks": (["1 10 . A <NON_REF>", "1 90 . A <NON_REF>"], ["2 20 . A <NON_REF>"]),
}


def write(name, records, gt):
    lines = [f"{each} . . . GT {gt}" for each in sorted(records)]
    return str(write_vcf(name, vcf_text({"1": 100, "2": 100}, ["A"], lines)))


def calls():
    return sorted((c["pos"], c["gt"]) for c in genarray.open("store").calls().to_pylist())


def expected(*pairs):
    return sorted((int(each.split()[1]), gt) for records, gt in pairs for each in records)


@pytest.fixture(params=LAYOUTS)
def halves(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = LAYOUTS[request.param]
    genarray.add_files("store", [write("a.vcf", first, "0"), write("b.vcf", second, "0")])
    return first, second


@pytest.mark.parametrize("way", ["new name", "in place", "force"])
def test_one_file_does_not_hide_the_other(halves, way):
    first, second = halves
    path = "a.vcf"
    if way != "force":
        path = write("a.vcf" if way == "in place" else "new.vcf", first, "0/0")
    with pytest.raises(genarray.ConflictError, match=r"also hide what A has from \S*b.vcf;"):
        genarray.add_files("store", path, replace=True, force=way == "force")
    assert calls() == expected((first, [0]), (second, [0]))
    genarray.add_files("store", [path, "b.vcf"], replace=True)
    assert calls() == expected((first, [0] if way == "force" else [0, 0]), (second, [0]))


def test_the_other_is_dropped_on_request(halves):
    path = write("new.vcf", halves[0], "0/0")
    assert main(["add", "store", path, "--replace", "--drop-others"]) == 0
    assert calls() == expected((halves[0], [0, 0]))


def test_one_file_with_the_records_of_both_replaces_both(halves):
    records = [*halves[0], *halves[1]]
    with pytest.warns(genarray.GenarrayWarning, match=r"take the place of .*a.vcf, .*b.vcf"):
        genarray.add_files("store", write("new.vcf", records, "0/0"), replace=True)
    assert calls() == expected((records, [0, 0]))


def test_a_new_version_may_have_no_records(halves):
    paths = [write("new.vcf", halves[0], "0/0"), write("none.vcf", [], "0/0")]
    genarray.add_files("store", paths, replace=True)
    assert calls() == expected((halves[0], [0, 0]))


def test_a_file_cannot_join_blocks_that_follow_those_of_another_contig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = [f"{contig} {pos} . A <NON_REF>" for contig in "12" for pos in (10, 11)]
    genarray.add_files("store", write("a.vcf", blocks, "0/0"))
    with pytest.raises(genarray.ConflictError, match="over the same range, from 2:11"):
        genarray.add_files("store", write("b.vcf", ["2 11 . A C"], "1/1"))
