"""The arrays on disk, read with plain TileDB."""

from pathlib import Path

import tiledb
from formats.test_tokeniser import HEADER, block, line
from support.files import write_loader, write_vcf

import genarray
from genarray.storage.segment import open_array, reader


def load(folder, lines, begins=(0,), length=100_000):
    path = write_vcf(folder / "in.vcf", HEADER.replace("100000", str(length)) + "".join(lines))
    genarray.load_files(write_loader(folder, [path], {"1": length}, begins))
    return genarray.open(folder / "workspace")


def read(uri):
    with tiledb.open(uri) as array:
        assert array.schema.sparse
        assert [dimension.name for dimension in array.domain] == ["column", "row", "batch"]
        return {name: values.tolist() for name, values in array[:].items()}


def tiles_read(monkeypatch):
    """How many each read decodes."""
    counts, read_cells = [], reader.read_cells

    def counted(array, info, index, tiles, *rest):
        counts.append(len(tiles))
        return read_cells(array, info, index, tiles, *rest)

    monkeypatch.setattr(reader, "read_cells", counted)
    return counts


def test_blocks_are_runs_and_other_records_keep_their_order_and_their_cut(tmp_path, monkeypatch):
    monkeypatch.setattr("genarray.storage.segment.open_array.rules_for", lambda _: [])
    lines = [
        block(1, 9),
        block(13, 19, "0/0:8:0,6,300"),
        block(20, 40),
        line(30, "ACGT", "A"),
        line(30, "A", "G"),
    ]
    arrays = {Path(uri).name: read(uri) for uri in load(tmp_path, lines).info()["arrays"]}
    assert arrays.keys() == {"calls", "blocks"}

    runs = arrays["blocks"]
    assert (runs["column"], runs["span"]) == ([0], [19])
    values = {name: runs[name][0].tolist() for name in ("LENGTH", "GAP", "FORMAT/PL[2]")}
    assert values == {"LENGTH": [9, 7], "GAP": [0, 3], "FORMAT/PL[2]": [40, 300]}
    assert [runs[name][0].itemsize for name in ("FORMAT/PL[1]", "FORMAT/PL[2]")] == [1, 2]
    assert "FORMAT/PL[0]" not in runs

    calls = arrays["calls"]
    cells = sorted(zip(*(calls[n] for n in ("column", "ordinal", "span", "cut")), strict=True))
    assert cells == [(19, 0, 21, 11), (29, 0, 4, 1), (29, 1, 1, 0)]


def test_a_record_that_crosses_into_a_partition_knows_its_cut_on_both_sides(tmp_path):
    store = load(tmp_path, [block(1, 900), line(500)], begins=(0, 100, 700))
    arrays = [read(uri) for uri in store.info()["arrays"]]
    assert [(array["column"][0], array["cut"][0]) for array in arrays] == [(0, 500)] * 3
    assert store.calls()["pos"].to_pylist() == [1, 500]


def test_a_long_deletion_does_not_widen_the_search_among_short_records(tmp_path, monkeypatch):
    snps = [line(pos) for pos in range(1000, 50_000_000, 10_000)]
    monkeypatch.setattr(open_array, "_TILE_CELLS", 100)
    store = load(tmp_path, [line(5, alt="<DEL>", info="END=50000000"), *snps], length=10**8)
    read = tiles_read(monkeypatch)
    assert store.calls("1:40001000")["pos"].to_pylist() == [5, 40_001_000]
    assert read == [2]
