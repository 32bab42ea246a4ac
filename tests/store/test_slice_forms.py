"""Indexing, frames, plots and HTML. tests/sites/test_properties.py has their naive twins."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from support.examples import vcf

import genarray
from genarray.sites.matrix_plot import COLOURS

HOSTILE = "<img/src=x>$\\a{$&"


@pytest.mark.parametrize(
    "key",
    [
        ["C", "A"],
        pd.Index(["C", "A"]),
        pd.Series(["C", "A"]),
        pl.Series(["C", "A"]),
        pa.chunked_array([["C"], ["A"]]),
        np.array([2, 0], np.uint8),
        range(2, -1, -2),
        ("C", "A"),
    ],
)
def test_samples_may_be_any_librarys_list(matrix, key):
    assert matrix[..., key].samples == ["C", "A"]


def test_a_mask_with_names_goes_by_them(matrix):
    mask = pd.Series({"C": True, "D": True, "B": False, "A": False})
    assert matrix[:, mask].samples == ["C"]
    with pytest.raises(IndexError, match="no value for the sample 'A'"):
        matrix[:, mask[:3]]


def test_a_mask_with_sites_goes_by_them(matrix):
    mask = pd.Series([True, False, False], matrix.to_pandas("GT").index)
    assert matrix[mask[::-1]].pos.tolist() == matrix[:2][mask].pos.tolist() == [3]
    assert matrix[[0, 0]][mask.iloc[[0, 0]]].pos.tolist() == [3, 3]
    with pytest.raises(IndexError, match=r"no value for the site at .*:12"):
        matrix[mask[:2]]
    with pytest.raises(IndexError, match="each site's contig, pos, ref and alt once"):
        matrix[mask.iloc[[0, 0, 1]]]


def test_a_test_of_a_missing_mean_is_not_met(matrix):
    assert matrix[:, matrix.fields["DP"].mean(axis=0) < 30].samples == ["A"]


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (3, IndexError, "index 3 is outside the 3 sites"),
        (np.s_[:, [-4]], IndexError, "index -4 is outside the 3 samples"),
        ([True, False], IndexError, "the mask has 2 values, for 3 sites"),
        ("A", IndexError, "samples come second"),
        (np.s_[:, "a"], genarray.QueryError, "no sample 'a'; did you mean 'A'"),
        (np.s_[:, "A":"B"], IndexError, "give names as a list"),
        (np.s_[:, pa.array([True, None, False])], IndexError, "not by"),
        (np.ones((3, 3), bool), IndexError, "not by 2 dimensions"),
        (1.0, IndexError, "not by 1.0"),
        ((0, 0, 0), IndexError, "not by 3 keys"),
    ],
)
def test_a_bad_index_is_explained(matrix, key, error, message):
    with pytest.raises(error, match=message):
        matrix[key]


def test_a_slice_iterates_by_site_and_is_no_array(matrix):
    assert [each.pos.tolist() for each in matrix] == [[3], [8], [12]]
    with pytest.raises(TypeError, match="use its gt"):
        np.asarray(matrix)


@pytest.mark.parametrize("size", [0, -1, 2.5, "3"])
def test_a_bad_batch_size_is_refused_at_once(example, size):
    with pytest.raises(genarray.QueryError, match="batch_size"):
        example.store.iter_genotypes(batch_size=size)


def test_frames(matrix):
    long, wide = matrix.to_pandas(), matrix.to_pandas("FORMAT/DP")
    assert " ".join(long) == "contig pos ref alt sample GT dosage evidence DP AD VAF OFF FT"
    assert (long["DP"].mean(), long["AD"][3].tolist()) == (30, [0, 15, 15])
    assert (wide.index[1], wide["B"].mean()) == (("c", 8, "A", "G,T"), 35)
    assert matrix.to_pandas("dosage")["A"].tolist() == [1, 2, 1]
    for name, message in ("AD", "several values"), ("GQ", "ask for it with"):
        with pytest.raises(genarray.QueryError, match=message):
            matrix.to_pandas(name)


@pytest.mark.parametrize("selection", [{"region": "c:30-35"}, {"samples": []}])
def test_an_empty_slice_has_every_form(example, selection):
    matrix = example.store.genotypes(fields=["DP"], **selection)[:]
    assert matrix.sparse_dosage().shape == matrix.to_pandas("GT").shape == matrix.shape
    assert (len(matrix.to_pandas()), "0 sites" in matrix._repr_html_()) == (0, True)
    with pytest.raises(genarray.QueryError, match="nothing to plot"):
        matrix.plot()


def widened(matrix, gt):
    """A slice of those genotypes, which no small store could give."""
    sites = np.zeros(len(gt), int)
    names, phased = [f"s{n}" for n in range(gt.shape[1])], np.broadcast_to(False, gt.shape[:2])
    return replace(matrix[sites], samples=names, gt=gt, phased=phased, fields={}, _coded={})


def test_neither_a_sparse_dosage_nor_html_makes_a_dense_matrix(matrix):
    matrix.sparse_dosage(), matrix._repr_html_()  # their imports
    large = widened(matrix, np.broadcast_to(np.int8(0), (200, 200_000, 2)))
    tracemalloc.start()
    stored, html = large.sparse_dosage().nnz, large._repr_html_()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (stored, peak < 20e6, len(html) < 8000) == (0, True, True)
    assert "200 sites by 200,000 samples" in html


def drawn(matrix, *field):
    ax = matrix.plot(*field, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax, ax.images[0].get_array()


def test_a_plot_colours_each_call(matrix):
    ax, cells = drawn(matrix)
    names = "het het hom-alt", "hom-ref hom-alt missing", "missing missing hom-ref"
    expected = [[to_rgb(COLOURS[name]) for name in row.split()] for row in names]
    np.testing.assert_allclose(cells, expected, atol=1e-6)
    assert [each.get_text() for each in ax.get_yticklabels()] == ["A", "B", "C"]
    assert [each.get_text() for each in ax.get_xticklabels()] == ["c:3", "c:8", "c:12"]
    assert drawn(matrix, "DP")[1].tolist() == [[10, 30, 40], [20, None, 50], [None] * 3]
    with pytest.raises(genarray.QueryError, match="FT is text"):
        matrix.plot("FT")


def test_a_plot_averages_what_has_no_pixel_of_its_own(matrix, monkeypatch):
    monkeypatch.setattr("genarray.sites.dosage.BLOCK_CALLS", 5000)
    large = widened(matrix, np.random.default_rng(0).integers(-1, 2, (1000, 700, 2), np.int8))
    ax, cells = drawn(large, "dosage")
    assert ax.get_xlabel() == "Sites (1,000), averaged 3 at a time"
    assert ax.get_ylabel() == "Samples (700), averaged 3 at a time"
    padded = np.pad(large.dosage(), [(0, 2), (0, 2)], constant_values=np.nan)
    expected = np.ma.masked_invalid(padded).reshape(334, 3, 234, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(cells.filled(-1), expected.T.filled(-1), atol=1e-6)


def test_names_and_descriptions_stay_text(tmp_path):
    text = vcf("A", ["3 T <DEL> END=5 GT 0|1"]).replace("\tA\n", f"\t{HOSTILE}\n")
    (tmp_path / "a.vcf").write_text(text.replace('Description=""', 'Description="<script>"'))
    genarray.add_files(tmp_path / "<b>", tmp_path / "a.vcf")
    store = genarray.open(tmp_path / "<b>")
    shown = [
        [*ElementTree.fromstring(each._repr_html_()).itertext()]
        for each in (store, store.genotypes())
    ]
    assert {f"genarray.Store: {tmp_path}/<b>", HOSTILE, "FORMAT/DP", "<script>"} <= {*shown[0]}
    assert shown[1][1:9] == ["Site", "REF", "ALT", HOSTILE, "c:3", "T", "<DEL>", "0|1"]
    assert drawn(store.genotypes())[0].get_yticklabels()[0].get_text() == HOSTILE


@pytest.mark.parametrize(
    ("method", "module"),
    [("to_pandas", "pandas"), ("sparse_dosage", "scipy.sparse"), ("plot", "matplotlib.pyplot")],
)
def test_a_missing_library_is_named(matrix, monkeypatch, method, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(genarray.MissingExtraError, match=rf"{module}.*genarray\[notebook\]"):
        getattr(matrix, method)()


def test_a_query_needs_none_of_the_optional_libraries(example):
    script = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "scipy", "matplotlib"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent())
import genarray
store = genarray.open(sys.argv[1])
matrix = store.genotypes(fields=["DP"])[:, "A"]
store._repr_html_(), matrix._repr_html_()
print(matrix.fields["DP"].sum())
"""
    assert subprocess.check_output([sys.executable, "-c", script, example.path]) == b"80\n"
