"""Statistics skip missing values, and programs that look for -1 or NaN still find them."""

import io
import pickle
import statistics

import numpy as np
import pytest

DEPTHS = [10, 20, 30, 40, 50]
PLAIN = np.array([[10, 20, -1], [30, -1, -1], [40, 50, -1]], np.int32)


@pytest.mark.parametrize(
    ("calculate", "expected"),
    [
        (lambda dp: dp.mean(), 30),
        (np.mean, 30),
        (np.nanmean, 30),
        (np.average, 30),
        (np.sum, 150),
        (np.min, 10),
        (np.ptp, 40),
        (lambda dp: np.ma.median(dp, axis=1).tolist(), [15, 30, 45]),
        (np.std, statistics.pstdev(DEPTHS)),
        (np.median, 30),
        (np.ma.median, 30),
        (lambda dp: np.percentile(dp, 25), 20),
        (lambda dp: np.quantile(dp, q=0.25), 20),
        (lambda dp: np.histogram(dp, 2)[0].tolist(), [2, 3]),
        (lambda dp: dp.mean(axis=1).tolist(), [15, 30, 45]),
        (lambda dp: dp.min(axis=0).tolist(), [10, 20, None]),
        (lambda dp: np.mean(dp, axis=0).tolist()[1:], [35, None]),
        (lambda dp: dp[1].mean(), 30),
        (lambda dp: dp.T.astype(float).ravel().copy().mean(), 30),
        (lambda dp: (dp / 10).tolist()[1], [3, None, None]),
        (lambda dp: (100 - dp < 75).sum(), 3),
        (lambda dp: (dp @ np.ones(3)).tolist(), [30, 30, 90]),
        (lambda dp: (np.ones(3) @ dp).tolist(), [80, 70, 0]),
        (lambda dp: (dp[:, :2].T @ dp)[1].tolist(), [2200, 2900, 0]),
        (lambda dp: np.log10(dp).min(), 1),
        (lambda dp: np.concatenate([dp[:1], dp[1:]]).mean(), 30),
        (lambda dp: np.vstack([dp[0], dp[1]]).mean(), 20),
        (lambda dp: np.stack([dp, dp], axis=2).mean(), 30),
        (lambda dp: pickle.loads(pickle.dumps(dp)).mean(), 30),
        (lambda dp: dp.compressed().tolist(), DEPTHS),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in log10")
def test_a_statistic_skips_missing_values(matrix, calculate, expected):
    assert calculate(matrix.fields["DP"]) == pytest.approx(expected)


def saved(values):
    np.savez(file := io.BytesIO(), values)
    return np.load(io.BytesIO(file.getvalue()))["arr_0"]


def with_nan(values):
    floats = values.astype(float)
    floats[floats == -1] = np.nan
    return np.nanmean(floats, axis=1)


def with_zeros(values):
    values[values < 0] = 0
    return values.mean()


@pytest.mark.parametrize(
    "program",
    [
        lambda dp: (dp == -1).sum(),
        lambda dp: (dp != -1).mean(),
        lambda dp: (dp >= 0).all(axis=0),
        lambda dp: np.less(dp, 0).sum(axis=0),
        lambda dp: np.equal(PLAIN, dp).sum(),
        lambda dp: (np.int32(-1) == dp).sum(),
        lambda dp: (dp == dp[::-1]).sum(),
        lambda dp: np.isin(dp, [-1]),
        lambda dp: dp[dp >= 0].mean(),
        lambda dp: dp.mean(where=dp >= 0),
        lambda dp: np.sum(dp, axis=0, where=dp > 10)[:2],
        lambda dp: dp.max(initial=0),
        lambda dp: dp[0, 2],
        lambda dp: [[int(value) for value in row] for row in dp],
        lambda dp: list(dp.flat),
        lambda dp: dp.tolist(),
        lambda dp: dp.tobytes(),
        lambda dp: np.where(dp < 0, 0, dp),
        lambda dp: np.maximum(dp, 0),
        lambda dp: np.matmul(dp, np.ones(3)),
        lambda dp: dp.clip(0).tolist(),
        lambda dp: np.concatenate([dp, dp]).tolist(),
        lambda dp: np.array_equal(dp, PLAIN),
        lambda dp: np.unique(dp),
        lambda dp: pickle.loads(pickle.dumps(dp)) == -1,
        lambda dp: np.unique(dp, return_counts=True),
        lambda dp: np.argsort(dp[0])[::-1],
        lambda dp: dp.argsort(kind="stable"),
        lambda dp: dp.argmax(axis=1),
        np.sort,
        np.asarray,
        saved,
        with_nan,
        with_zeros,
    ],
)
def test_a_program_for_plain_arrays_gets_the_same(matrix, program):
    found, expected = program(matrix.fields["DP"]), program(PLAIN.copy())
    assert np.asarray(found).tolist() == np.asarray(expected).tolist()


def test_a_field_can_be_saved(matrix, tmp_path):
    np.save(tmp_path / "dp.npy", matrix.fields["DP"])
    assert np.load(tmp_path / "dp.npy").tolist() == PLAIN.tolist()


def test_floats_are_masked_and_nan(matrix):
    fractions = matrix.fields["VAF"]
    assert (fractions.mean(), np.nanmean(fractions), np.nanmax(fractions)) == (0.5, 0.5, 1)
    assert np.isnan(fractions).tolist() == (PLAIN == -1).tolist()
    assert np.nan_to_num(fractions).tolist()[1] == [1, 0, 0]


def test_padding_is_masked_and_a_real_minus_one_is_not(matrix):
    assert matrix.fields["AD"].sum(axis=2).tolist() == [
        [10, 20, None],
        [30, None, None],
        [40, 2, None],
    ]
    assert matrix.fields["OFF"].compressed().tolist() == [-1, 3]


def test_text_and_sgkits_arrays_are_plain(matrix):
    assert matrix.fields["FT"][0].tolist() == ["ok", "ok", None]
    assert matrix.to_xarray()["call_DP"].values.tolist() == PLAIN.tolist()
