import numpy as np

from genarray.core.ragged import Ragged
from genarray.formats.vcf._writer import value_texts


def shortest(value):
    texts = (f"{float(value):.{digits}g}" for digits in range(6, 10))
    return next(text for text in texts if np.float32(text) == value)


def test_a_float_has_the_fewest_digits_that_give_it_back():
    rng = np.random.default_rng(1)
    tens = np.float32(10) ** np.arange(-7, 9, dtype=np.float32)
    edges = (tens.view(np.int32)[:, None] + np.arange(-3, 4, dtype=np.int32)).view(np.float32)
    ties = np.arange(1, 4000) / 2.0 ** rng.integers(1, 24, 3999)
    parts = [0], edges.ravel(), ties, np.arange(2001) / 1000, 10 ** rng.uniform(-7, 9, 20_000)
    values = np.concatenate(parts).astype(np.float32)
    values = np.append(values, -values)
    texts = value_texts(Ragged(np.arange(len(values) + 1), values), False).texts()
    assert texts == [*map(shortest, values)]
