"""The small building blocks, against plain-Python twins."""

import doctest
import random
import threading

import numpy as np
import pytest

import genarray
from genarray.core import intervals
from genarray.core.contigs import Contig, ContigMap
from genarray.core.intervals import Intervals
from genarray.core.ragged import Ragged
from genarray.core.regions import parse_positions, parse_regions
from genarray.runtime.threads import map_ahead

CONTIGS = ContigMap([Contig("chr1", 0, 1000), Contig("HLA-A*01:01", 1000, 50)])


def columns(pairs):
    return {column for start, stop in pairs for column in range(start, stop)}


@pytest.mark.parametrize("seed", range(50))
def test_intervals_behave_as_sets(seed):
    rng = random.Random(seed)
    left, right = (
        [(start := rng.randrange(30), start + rng.randrange(6)) for _ in range(rng.randrange(6))]
        for _ in range(2)
    )
    a, b = Intervals.of(left), Intervals.of(right)
    assert columns(a) == columns(left)
    assert (a.starts[1:] > a.stops[:-1]).all()
    assert columns(a - b) == columns(left) - columns(right)
    assert columns(a & b) == columns(left) & columns(right)
    assert columns(a.clip(8, 19)) == columns(left) & columns([(8, 19)])
    assert a.overlap(b.starts, b.stops).tolist() == [bool(columns([p]) & columns(left)) for p in b]


def test_the_docstring_example():
    assert doctest.testmod(intervals) == (0, 1)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float32, np.int64])
def test_ragged_take_and_concatenate(dtype):
    lists = [[1, 2], [], [3], [4, 5, 6], []]
    ragged = Ragged.from_lengths(np.array([2, 0, 1, 3, 0]), np.arange(1, 7, dtype=dtype))
    cells = [9, 3, 3, 1, 5, 2]
    taken = Ragged.concatenate([ragged, ragged]).take(np.array(cells))
    got = [part.tolist() for part in np.split(taken.values, taken.offsets[1:-1])]
    assert got == [(lists * 2)[cell] for cell in cells]


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        ("chr1", [(0, 1000)]),
        ("chr1:100", [(99, 100)]),
        (" chr1:100-200 ", [(99, 200)]),
        ("chr1:990-", [(989, 1000)]),
        ("chr1:990+", [(989, 1000)]),
        ("chr1:0-1,000,000", [(0, 1000)]),
        ("HLA-A*01:01", [(1000, 1050)]),
        ("HLA-A*01:01:3-4", [(1002, 1004)]),
    ],
)
def test_regions(region, expected):
    assert list(parse_regions([region], CONTIGS)) == expected


def test_a_region_past_the_end_is_empty_and_warned_of():
    with pytest.warns(genarray.GenarrayWarning, match="in chr1:5000-6000, which is past the end"):
        assert list(parse_regions(["chr1:5000-6000", "chr1:7"], CONTIGS)) == [(6, 7)]


@pytest.mark.parametrize(
    ("region", "message"),
    [("hr1:5", "did you mean 'chr1'"), ("chr1:9-3", "ends before"), ("chr1:a-b", "cannot read")],
)
def test_bad_regions(region, message):
    with pytest.raises(genarray.QueryError, match=message):
        parse_regions([region], CONTIGS)


@pytest.mark.parametrize("position", ["chr1:126", 126, ("chr1", 126, 127)])
def test_a_position_is_a_pair(position):
    with pytest.raises(genarray.QueryError, match="positions are pairs"):
        parse_positions([position], CONTIGS)


def test_results_keep_their_order_when_a_later_one_is_ready_first():
    second_is_done = threading.Event()

    def square(number):
        if number == 0:
            assert second_is_done.wait(30)
        second_is_done.set()
        return number**2

    assert list(map_ahead(square, range(9), 2)) == [number**2 for number in range(9)]


@pytest.mark.parametrize("threads", [1, 3])
def test_work_runs_only_so_far_ahead_and_an_error_comes_in_its_turn(threads):
    numbers = iter(range(-2, 100))
    results = map_ahead(lambda number: 2 // number, numbers, threads)
    assert [next(results), next(results)] == [-1, -2]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(numbers) <= 1 + threads
