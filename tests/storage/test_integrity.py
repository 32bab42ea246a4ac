"""Damage is an error that names the segment, and stores of every format version open."""

import random
import shutil

import pytest
from support.failures import make_mixed
from support.files import run_genarray, write_vcf
from support.small_cohort import assert_answers, header, twin_of, write_gvcfs
from support.stores import NOW, contents, segments_on_disk

import genarray
from genarray import StoreError


def flipped(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]


DAMAGES = {
    "flipped": flipped,
    "zeroed": lambda data, rng: bytes(len(data)),
    "cut": lambda data, rng: data[: rng.randrange(len(data))],
    "lost": None,
}


@pytest.fixture
def store(tmp_path):
    genarray.add_files(tmp_path / "store", write_gvcfs(tmp_path, "AB"))
    return tmp_path / "store"


@pytest.mark.parametrize(("damage", "version"), [*((each, 2) for each in DAMAGES), ("flipped", 1)])
def test_damage_to_any_file_of_a_segment(store, tmp_path, damage, version):
    rng, (segment,), needed = random.Random(damage), segments_on_disk(store), {"index.bin"}
    if version == 1:
        make_mixed(tmp_path, store := tmp_path / "mixed")
        (segment,), needed = (each.parent for each in store.rglob("spans.json")), set()
    files = sorted(path for path in segment.rglob("*") if path.is_file())
    whole, refused = contents(store), set()
    for number, path in enumerate(files):
        if DAMAGES[damage] and not path.stat().st_size:
            continue
        copy = shutil.copytree(store, tmp_path / str(number))
        victim = copy / path.relative_to(store)
        victim.write_bytes(DAMAGES[damage](path.read_bytes(), rng)) if DAMAGES[
            damage
        ] else victim.unlink()
        [problem] = genarray.verify(copy).problems
        assert segment.name in problem and "calls of A, B" in problem
        try:  # some files are read only by a load, or by plain TileDB
            assert contents(copy) == whole
        except StoreError as error:
            assert segment.name in str(error)
            refused.add(path)
    values = {path for path in files if path.name.endswith("_var.tdb")}
    assert len(values) > 8
    assert refused >= {*values, segment / "manifest.json", *(segment / name for name in needed)}


def test_damage_after_a_first_read_and_files_that_changed_places(store):
    opened, (segment,) = genarray.open(store), segments_on_disk(store)
    opened.calls()
    first, second = (next(segment.glob(f"blocks/*/*/{name}.tdb")) for name in ("d0", "d1"))
    first.rename(first.with_name("t")), second.rename(first), first.with_name("t").rename(second)
    with pytest.raises(StoreError, match=segment.name):
        opened.calls()
    done = run_genarray("verify", store)
    assert (done.returncode, segment.name in done.stderr) == (1, True)


def test_a_read_checks_every_page_that_it_needs_and_no_other(tmp_path):
    rng, lines = random.Random(1), []
    for pos in range(1, 30_001):
        lines.append(f"chr1\t{pos}\t{rng.randbytes(40).hex()}\tA\tC\t.\t.\t.\tGT\t0/1\n")
    text = header("A", {"chr1": 30_000}) + "".join(lines)
    genarray.add_files(tmp_path / "store", [write_vcf(tmp_path / "a.vcf", text)])
    ids = max(
        (tmp_path / "store").glob("*/*/calls/*/*/*.tdb"), key=lambda path: path.stat().st_size
    )
    data, store = ids.read_bytes(), genarray.open(tmp_path / "store")
    for at in range(0, len(data), len(data) // 7):
        ids.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        errors = 0
        for first in range(0, 30_000, 2000):
            try:
                found = store.calls(f"chr1:{first + 1}-{first + 2000}")["id"].to_pylist()
                assert found == [line.split("\t")[2] for line in lines[first : first + 2000]]
            except StoreError:
                errors += 1
        assert 0 < errors < 8


def test_damage_to_any_commit(store):
    rng = random.Random(0)
    for path in store.glob("log/*/*.json"):
        data = path.read_bytes()
        for _ in range(40):
            path.write_bytes(flipped(data, rng))
            with pytest.raises(StoreError, match=f"{path.name}|has format"):
                genarray.open(store)
        path.write_bytes(data.replace(b'"version"', b'"vErsion"'))
        assert [path.name in problem for problem in genarray.verify(store).problems] == [True]
        path.write_bytes(data)
    assert genarray.verify(store).problems == []


def test_verify_reads_what_opening_skips(store):
    for number in range(120):
        genarray.rename_sample(store, *("AZ" if number % 2 == 0 else "ZA"))
    (store / "log/00000000/0000000005.json").unlink()
    min(store.glob("log/*/*.checkpoint.json")).write_text("{")
    (next(iter(segments_on_disk(store))) / "calls/__fragments/added").write_text("")
    assert_answers(store, twin_of("AB"))
    problems = genarray.verify(store).problems
    expected = "0000000005.json", "checkpoint", "did not write calls/__fragments/added"
    assert [word in problem for word, problem in zip(expected, problems, strict=True)] == [True] * 3


def test_compact_does_not_hide_damage(store, tmp_path):
    (segment,) = segments_on_disk(store)
    genarray.add_files(store, write_gvcfs(tmp_path, "C"))
    victim = next(segment.glob("blocks/*/*/a2_var.tdb"))
    victim.write_bytes(flipped(victim.read_bytes(), random.Random(0)))
    with pytest.raises(StoreError, match=segment.name):
        genarray.compact(store)
    assert len(segments_on_disk(store)) == 2


def test_a_lost_segment_is_mended_from_the_same_files(store, tmp_path):
    shutil.rmtree(*segments_on_disk(store))
    assert (
        run_genarray("add", store, *tmp_path.glob("*.gz"), "--replace", "--force").returncode == 0
    )
    genarray.compact(store)
    genarray.vacuum(store, keep=NOW)
    assert genarray.verify(store).problems == []
    assert_answers(store, twin_of("AB"))
