"""`rename` of many samples at once."""

import json
import random

import pytest
from support.files import write_loader
from support.small_cohort import CONTIGS, assert_answers, gvcf, twin_of, write_gvcfs
from support.stores import latest

import genarray
from genarray.cli.main import main


def assert_named(store, names):
    """`names` are those of A, B, C and so on."""
    pairs = zip("ABCD", names, strict=False)
    texts = [gvcf(old).replace(f"FORMAT\t{old}\n", f"FORMAT\t{new}\n") for old, new in pairs]
    assert_answers(store, twin_of([*names], texts))


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = write_gvcfs(tmp_path, "ABCD")
    for some in files[:2], files[2:]:
        genarray.add_files("store", some)
    return tmp_path / "store"


@pytest.mark.filterwarnings("ignore:.*the callsets seem swapped")
@pytest.mark.parametrize("arguments", [["names"], ["--sample-name-map", "names"]])
def test_a_swap_and_a_chain_are_one_commit_and_are_not_done_twice(store, capfd, arguments):
    text = "Old name\tNew name\r\nA\tC\r\nC\tA\r\n\r\nB\tD\t\r\nD\tNA 4\r\n"
    (store.parent / "names").write_bytes(text.encode("utf-16"))
    before = latest(store)
    for said in "renamed A to C, C to A, B to D, D to NA 4", "nothing to do":
        assert main(["rename", "store", *arguments]) == 0
        assert said in "".join(capfd.readouterr())
        assert latest(store) == before + 1
        assert_named(store, ["C", "D", "A", "NA 4"])
    assert_named(genarray.open(store, snapshot=before), "ABCD")
    # The files and the loader are still known, under the new names.
    assert not genarray.add_files(store, sorted(store.parent.glob("*.vcf.gz"))).loaded
    assert not genarray.load_files(store / "loader.json", lb_row_idx=0).loaded
    listed = json.loads((store / "callsets.json").read_text())["callsets"]
    assert [each["sample_name"] for each in listed] == ["C", "D", "A", "NA 4"]


def test_any_renames_do_as_they_say_or_say_that_they_were_done(store):
    rng, names, previous = random.Random(1), [*"ABCD"], {}
    for _ in range(25):
        olds = rng.sample(names, rng.randint(1, 4))
        free = [name for name in "ABCDEF" if name in olds or name not in names]
        asked = dict(zip(olds, rng.sample(free, len(olds)), strict=True))
        made = genarray.rename_samples(store, asked)
        for old, new in asked.items():
            assert made.get(old) == new or old == new or previous[names.index(new)] == old
        previous |= {names.index(old): old for old in made}
        names = [made.get(name, name) for name in names]
        assert genarray.open(store).samples == names
        assert genarray.rename_samples(store, asked) == {}
    assert_named(store, names)


def test_a_file_that_has_grown_renames_only_the_rest(store):
    genarray.rename_samples(store, {"A": "B", "B": "A"})
    assert genarray.rename_samples(store, {"A": "B", "B": "A", "C": "E"}) == {"C": "E"}
    assert_named(store, "BAED")


@pytest.mark.parametrize(
    "text, message",
    [
        ("A\tX\nB\tC\n", "already has a sample 'C'"),
        ("A\tX\nQ\tY\n", "no sample 'Q'"),
        ("A\tX\nB\tX\n", "both 'A' and 'B' would be called 'X'"),
        ("A\tA\nB\tA\n", "both 'A' and 'B'"),
        ("A\tX\nA\tY\n", "names:2: A already becomes X"),
        ("A\tX\nB\n", "names:2: expected an old name and a new one"),
        ("A NA 1\n", "names:1: expected an old name and a new one"),
    ],
)
def test_one_bad_line_renames_nobody(store, text, message):
    (store.parent / "names").write_text(text)
    with pytest.raises(genarray.GenarrayError, match=message):
        genarray.rename_samples(store, "names")
    assert genarray.open(store).samples == [*"ABCD"]


def test_a_swap_that_reached_one_workspace_is_finished_in_the_other(tmp_path):
    loader = write_loader(tmp_path, write_gvcfs(tmp_path, "AB"), CONTIGS, [0, 500])
    settings = json.loads(loader.read_text())
    settings["column_partitions"][1]["workspace"] += "1"
    loader.write_text(json.dumps(settings))
    genarray.load_files(loader)
    assert genarray.rename_samples(loader, {"A": "B", "B": "A"}, rank=1)
    with pytest.raises(genarray.StoreError, match="not one cohort"):
        genarray.open(loader).calls()
    assert genarray.rename_samples(loader, {"A": "B", "B": "A"})
    assert_named(loader, "BA")
