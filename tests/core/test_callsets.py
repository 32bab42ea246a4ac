"""The table of callsets, against lists of tuples."""

import random
from itertools import permutations

import numpy as np
import pytest

from genarray.core import callsets as module
from genarray.core.callsets import Callset, Callsets, Source
from genarray.core.ragged import Ragged
from genarray.storage.log.tables import CallsetTable

KEYS = "name", "row", "index", "path", "fingerprint"


def drawn(rng):
    """Small ranges give repeats, and large ones the cases in which a key is unique."""
    spread = rng.choice([2, 5, 1000])

    def text():
        return rng.choice(["", "é", "a\0", "a long beginning, "]) + str(rng.randrange(spread))

    sources = [
        Source(
            text(), text(), rng.randrange(2), naming=text(), numbers=rng.choice([None, {"a": "R"}])
        )
        for _ in range(rng.choice([1, 3, 40]))
    ]
    rows = [rng.randrange(spread) * 2**40 for _ in range(rng.choice([0, 1, 4, 30]))]
    rows = sorted({*rows}) if rng.random() < 0.5 else rows
    listed = [
        Callset(text(), row, rng.randrange(len(sources)), rng.randrange(3), rng.random() < 0.2)
        for row in rows
    ]
    return listed, sources


def keyed(table, keys):
    values = (
        (c.name, c.row, c.index_in_file, s.path, s.fingerprint) for c, s in table.with_sources()
    )
    return [[each[KEYS.index(key)] for key in keys] for each in values]


@pytest.mark.parametrize("seed", range(60))
def test_finding_by_any_keys(seed, monkeypatch):
    monkeypatch.setattr(module, "_FEW", 0)
    rng = random.Random(seed)
    own, other = Callsets.of(*drawn(rng)), Callsets.of(*drawn(rng))
    shuffled = own.take(np.array(rng.sample(range(len(own)), len(own) // 2), np.int64))
    for left, right in permutations([own, own, other, Callsets.concatenate([other, shuffled])], 2):
        for count in 1, 2, 3:
            keys = rng.sample(KEYS, count)
            theirs = keyed(right, keys)
            expected = [theirs.index(each) if each in theirs else -1 for each in keyed(left, keys)]
            assert left.find_in(right, *keys).tolist() == expected


@pytest.mark.parametrize("seed", range(30))
def test_packing_and_editing_lose_nothing(seed):
    listed, sources = drawn(random.Random(seed))
    table = CallsetTable(CallsetTable(Callsets.of(listed, sources)).packed)
    assert (list(table.callsets), list(table.callsets.sources)) == (listed, sources)
    if listed:
        edited = table.edited(table.callsets.renamed({0: "ü"}).without([0]))
        first = Callset("ü", listed[0].row, listed[0].source, listed[0].index_in_file, True)
        found = CallsetTable(edited.packed).callsets
        assert (list(found), list(found.sources)) == ([first, *listed[1:]], sources)
        assert edited != table


def test_finding_among_many_texts():
    rng = random.Random(0)
    known, asked = ([f"S{rng.randrange(90_000)}" for _ in range(70_000)] for _ in range(2))
    places = {text: number for number, text in reversed(list(enumerate(known)))}
    found = Ragged.from_texts(asked).find_in(Ragged.from_texts(known))
    assert found.tolist() == [places.get(text, -1) for text in asked]
