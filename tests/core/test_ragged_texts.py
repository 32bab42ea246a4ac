"""Replacing some cells of a column of texts."""

import random

import pytest

from genarray.core.ragged import Ragged


@pytest.mark.parametrize("seed", range(20))
def test_replaced_texts_are_those_of_a_list(seed):
    rng = random.Random(seed)
    words = ["", "a", "née", "sample 12"]
    texts = rng.choices(words, k=rng.randint(1, 8))
    new = {rng.randrange(len(texts)): rng.choice(words) for _ in range(rng.randint(0, 5))}
    expected = [new.get(cell, text) for cell, text in enumerate(texts)]
    assert Ragged.from_texts(texts).with_texts(new).texts() == expected
