"""A wide site changes no other site's values, and costs the export little."""

import numcodecs
import numpy as np
import pytest
import zarr
from support.examples import Example
from support.files import write_vcf
from support.repeats import vcf_text

import genarray
from genarray.export import zarr_arrays
from genarray.runtime.tuning import Tuning

DECLARED = "".join(
    f'##FORMAT=<ID={key},Number={number},Type={kind},Description="">\n'
    for key, number, kind in map(
        str.split, ["GT 1 String", "PL G Integer", "F A Float", "T A String"]
    )
)


def exported(folder, samples, alts, deep=None, length=99_999, **tuning):
    """Gives the group, and each site's PLs, to which a sample adds its number."""
    lines, expected = [], []
    for site, count in enumerate(alts):
        expected.append(np.arange((count + 1) * (count + 2) // 2) + site + 70_000 * (site == deep))
        rest = f":{','.join(['0.5'] * count)}:{','.join('x' * count)}"
        calls = (f"0/1:{','.join(map(str, expected[-1] + n))}{rest}" for n in range(samples))
        alleles = ",".join("A" + "C" * n for n in range(1, count + 1))
        lines.append(
            f"c {length - len(alts) + site} . A {alleles} . . . GT:PL:F:T {' '.join(calls)}"
        )
    text = vcf_text({"c": length}, [f"s{n}" for n in range(samples)], lines, DECLARED)
    genarray.add_files(folder / "store", [write_vcf(folder / "in.vcf", text)])
    genarray.open(folder / "store", _tuning=Tuning(**tuning)).export("zarr", folder / "out")
    return zarr.open(folder / "out", mode="r"), expected


@pytest.mark.parametrize(("deep", "values_in_chunk"), [(None, 2**10), (2900, 2**10), (1, 2**20)])
def test_wide_sites_among_narrow_ones(tmp_path, monkeypatch, deep, values_in_chunk):
    monkeypatch.setattr(zarr_arrays, "_VALUES_IN_CHUNK", values_in_chunk)
    monkeypatch.setattr(zarr_arrays, "_SAMPLES_IN_CHUNK", 30)
    alts = [{5: 2, 1200: 3, 1201: 9, 1999: 5, 2999: 4}.get(site, 1) for site in range(3100)]
    group, expected = exported(tmp_path, 40, alts, deep, slice_calls=10_000)
    padded = np.full((len(alts), 40, 55), -2)
    for site, values in enumerate(expected):
        padded[site, :, : len(values)] = values + np.arange(40)[:, None]
    np.testing.assert_array_equal(group["call_PL"][:], padded)
    is_filled = np.repeat(np.arange(9) < np.array(alts)[:, None, None], 40, axis=1)
    floats = np.where(is_filled, np.float32(0.5).view(np.int32), 0x7F800002)
    np.testing.assert_array_equal(group["call_F"][:].view(np.int32), floats)
    assert group["call_T"][:].tolist() == np.where(is_filled, "x", "").tolist()
    assert group["call_PL"].nchunks_initialized == group["call_PL"].nchunks


def test_padding_is_not_compressed_for_every_site(tmp_path, monkeypatch):
    encode, sizes = numcodecs.Blosc.encode, []

    def counted(codec, values):
        sizes.append(memoryview(values).nbytes)
        return encode(codec, values)

    monkeypatch.setattr(numcodecs.Blosc, "encode", counted)
    group, _ = exported(tmp_path, 100, [1] * 2000 + [50] + [1] * 2000)
    assert group["call_PL"].shape == (4001, 100, 1326)
    assert sum(sizes) < group["call_PL"].nbytes / 5


@pytest.mark.parametrize(("length", "dtype"), [(999, np.int32), (2**32, np.int64)])
def test_the_region_index_has_the_type_of_the_positions(tmp_path, length, dtype):
    group, _ = exported(tmp_path, 1, [1, 1], length=length)
    assert group["region_index"].dtype == group["variant_position"].dtype == dtype
    assert group["region_index"][:].tolist() == [[0, 0, length - 2, length - 1, length - 1, 2]]


def test_minus_one_and_two_are_not_taken_for_missing(tmp_path):
    declared = {"INFO": "SVLEN:A:Integer D:1:Integer", "FORMAT": "GT:1:String X:1:Integer"}
    records = [
        "1 C G,T SVLEN=16777217,.;D=-3 GT:X 0/1:7 0/2:.",
        "4 CT C SVLEN=-1 GT:X 0/1:-2 0/1:-5",
    ]
    example = Example(tmp_path, declared, AB=records)
    genarray.open(example.path, _tuning=Tuning(slice_calls=1)).export("zarr", tmp_path / "out")
    group = zarr.open(tmp_path / "out", mode="r")
    np.testing.assert_equal(group["variant_SVLEN"][:], [[16777217, np.nan], [-1, np.nan]])
    np.testing.assert_equal(group["call_X"][:], [[7, np.nan], [-2, -5]])
    assert group["variant_D"][:].tolist() == [-3, -1]
