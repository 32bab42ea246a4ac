"""Packed genotypes and decimals lose nothing, and change no answer."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import tiledb
from oracles import plain_reader
from support.files import write_vcf

import genarray
from fuzz.packed import random_band
from genarray.cli.main import main
from genarray.core.batch import Batch, default_cells
from genarray.core.fields import GT
from genarray.core.intervals import Intervals
from genarray.core.packed import PackedGenotypes
from genarray.core.ragged import Ragged
from genarray.runtime.tuning import Tuning
from genarray.storage.segment.bands import BandParts
from genarray.storage.segment.manifest import PACKED, DamageError
from genarray.storage.segment.packing import pack, unpacked
from genarray.storage.segment.recoding import decode

DS = "FORMAT/DS"
HEADER = """\
##fileformat=VCFv4.3
##contig=<ID=1,length=100000>
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="">
##FORMAT=<ID=DS,Number=.,Type=Float,Description="">
##FORMAT=<ID=FT,Number=1,Type=String,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{}
"""
CALLS = {
    "unphased": ["0/0", "0/1", "1/1", "./."],
    "phased": ["0|0", "0|1", "1|0", "1|1"],
    "mixed phasing": ["0/0", "0|1", "1|0", "0/1", "1|1", "./1", "0|.", "./."],
    "haploid": ["0", "1", "."],
    "mixed ploidy": ["0", "0/1", "1", "1|1", "."],
    "triploid": ["0/0", "0/1/1", "1"],
    "many alleles": [f"{a}/{b}" for a in range(7) for b in range(7)],
    "very many alleles": ["0/0", "0/39", "35|2"],
}
ALTS = {"many alleles": 6, "very many alleles": 39}
SHORT = ["0", "0.001", "1.999", "-0", "-2.85", ".", "0.5,0.25", "12.5,.", "9.999", "10"]
ODD = ["nan", "inf", "-inf", "1e-30", "0.33333334", "16777216"]
NEVER = 10**9


def packed_batch(sizes, columns):
    batch = Batch(default_cells(len(sizes)), dict(columns))
    batch.cells["size"] = sizes
    pack(batch, least_band=1)
    return batch


def by_cell(column, dtype):
    cells = (column.between(n, n + 1).values for n in range(len(column)))
    return [each.astype(dtype).tobytes() for each in cells]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("name", "dtype"), [(GT, np.int16), (DS, np.float32)])
def test_packing_loses_no_bit_and_is_as_documented(seed, name, dtype):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 3, 8, 33, 256, 257, 1000, 2048], 40)
    bands = [random_band(rng, name, size)[: None if rng.random() < 0.9 else 0] for size in sizes]
    column = Ragged.from_lengths(np.array([*map(len, bands)]), np.concatenate(bands))
    batch = packed_batch(sizes, {name: column})

    stored = by_cell(batch.columns[PACKED + name], np.uint8)
    assert any(stored) and batch.columns[name].lengths.any()
    for band, size, data in zip(bands, sizes.tolist(), stored, strict=True):
        if data:
            assert plain_reader.unpacked(name, data, size).astype(dtype).tobytes() == band.tobytes()
    found = decode(batch, [], bool, Intervals.of([(0, NEVER)]))
    assert by_cell(found.columns[name], dtype) == by_cell(column, dtype)


@pytest.mark.parametrize(
    ("name", "values", "stored"),
    [
        (GT, [4, 4, 8, 4, 4, 5, 9, 9, 5, 5], [2, 2, 2, 4, 5, 4, 9, 8, 9, 0b00100100, 0]),
        (GT, [4] * 299 + [8], [1, 1, 0, 4, 8, 255, 0, 43, 1]),
        (DS, [0, 0, 0.25, 0, -0.0], [2, 1, 1, 0, 2, 0b10100, 52, 3]),
    ],
)
def test_some_bands_byte_by_byte(name, values, stored):
    size = 300 if len(values) == 300 else 5
    values = np.array(values, np.int8 if name == GT else np.float32)
    batch = packed_batch([size], {name: Ragged(np.array([0, len(values)]), values)})
    assert batch.columns[PACKED + name].values.tolist() == stored


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        pytest.param(GT, [1, 0], id="no header"),
        pytest.param(GT, [3, 0, 0, 4, 5, 5], id="triploid"),
        pytest.param(GT, [2, 1, 0, 4, 5], id="too few calls"),
        pytest.param(GT, [1, 1, 0, 4, 8, 5, 1], id="a sample past the band"),
        pytest.param(GT, [1, 1, 0, 4, 8, 0, 2], id="a listed call past the table"),
        pytest.param(GT, [1, 1, 2, 4, 8, 0b1000, 0], id="a call past the table"),
        pytest.param(GT, [1, 1, 2, 4, 8, 0], id="too few bits"),
        pytest.param(DS, [11, 1, 1, 0, 2, 0], id="too many decimals"),
        pytest.param(DS, [2, 1, 1, 0, 2, 0b100000, 4], id="a mark past the band"),
        pytest.param(DS, [2, 1, 1, 0, 2, 0b11, 4], id="too few values"),
    ],
)
def test_bytes_that_are_no_band_are_refused(name, stored):
    bands = Ragged(np.array([0, len(stored)]), np.array(stored, np.uint8))
    with pytest.raises(DamageError, match=f"PACKED/{name} is not a packed band"):
        unpacked(name, bands, np.array([5]))


@pytest.mark.parametrize("seed", range(10))
def test_a_band_is_cut_by_its_own_wanted_samples_alone(seed):
    rng, cells = np.random.default_rng(seed), default_cells(6)
    cells["callset"], cells["row"], cells["size"] = np.arange(6) * 500, np.arange(6) * 500 + 7, 500
    wanted = np.flatnonzero(rng.random(3000) < rng.choice([0.005, 0.02]))
    expected = []
    for band in range(6):
        own = wanted[wanted // 500 == band]
        for run in np.split(own, np.flatnonzero(np.diff(own) > 129) + 1) if len(own) else ():
            expected.append((run[0], run[0] + 7, run[-1] - run[0] + 1))
    parts = BandParts.of(cells, Intervals.points(wanted))
    assert parts.cells[["callset", "row", "size"]].tolist() == expected


def joint_vcf(path, rng, names, kinds, sites=12):
    lines, pos = [], 0
    for _ in range(sites):
        kind, share = rng.choice(kinds), rng.choice([0.01, 0.1, 1])
        floats = SHORT + ODD * (rng.random() < 0.2)
        pos += rng.choice([1, 2, 40])
        ref = rng.choice(["A", "A", "AAA"])
        alts = ",".join("C" * (n + 1) for n in range(ALTS.get(kind, 1)))
        calls = (
            f"{rng.choice(CALLS[kind])}:{rng.randrange(40)}:{rng.choice(floats)}:{rng.choice('ab.')}"
            if rng.random() < share
            else f"{CALLS[kind][0]}:30:0"
            for _ in names
        )
        lines.append(
            f"1\t{pos}\t.\t{ref}\t{alts}\t.\t.\t.\tGT:DP:DS:FT\t" + "\t".join(calls) + "\n"
        )
    return write_vcf(path, HEADER.format("\t".join(names)) + "".join(lines))


def attributes_in(store):
    manifests = (json.loads(path.read_text()) for path in store.rglob("manifest.json"))
    return {name for each in manifests for info in each["arrays"] for name in info["attributes"]}


def answers(store, **selection):
    matrix = store.genotypes(**selection)
    masked = store.genotypes(min_dp=10, fields=["DS"], **selection)
    arrays = matrix.gt, matrix.phased, matrix.evidence, matrix.pos, masked.gt, masked.fields["DS"]
    calls = repr(store.calls(**selection).to_pylist())  # in which NaN is equal, and -0.0 is not
    counts = store.variants(**selection).drop(["variant_id"]).to_pylist()
    matrices = [(each.shape, each.tobytes()) for each in arrays]
    return matrices, matrix.alleles.tolist(), calls, counts


@pytest.mark.parametrize("seed", range(12))
def test_no_answer_depends_on_packing_or_on_the_bands(tmp_path, seed):
    """The other store has a cell for each call, which is neither packed nor cut."""
    rng = random.Random(seed)
    names = [f"S{n:03}" for n in range(rng.choice([20, 20, 150]))]
    kinds = [[*CALLS][seed]] if seed < len(CALLS) else rng.sample([*CALLS], 3)
    paths = [joint_vcf(tmp_path / "a.vcf", random.Random(seed), names, kinds)]
    if seed % 3 == 2:
        paths.append(joint_vcf(tmp_path / "b.vcf", rng, [f"T{n}" for n in range(17)], kinds))
    tuning = Tuning(band=rng.choice([16, 74, 2048]), packed_band=8, mark_bytes=2000)
    tunings = {"packed": tuning, "plain": Tuning(band=1, packed_band=NEVER)}
    (reference := tmp_path / "ref.fa").write_text(f">1\n{'A' * 100_000}\n")
    for name, each in tunings.items():
        genarray.add_files(tmp_path / name, paths, _tuning=each)
        genarray.build_catalog(tmp_path / name, reference)
    assert {PACKED + DS} <= attributes_in(tmp_path / "packed") - attributes_in(tmp_path / "plain")

    def compare(names):
        reading = replace(tuning, step_bytes=rng.choice([100_000, 2**24]))
        packed = genarray.open(tmp_path / "packed", _tuning=reading)
        plain = genarray.open(tmp_path / "plain")
        subsets = None, names[:16], names[5:], [names[-1], rng.choice(names[1:9]), names[0]]
        for samples in subsets:
            assert answers(packed, samples=samples) == answers(plain, samples=samples)

    compare(names)
    gone = [names[0], *rng.sample(names[1:], 3)]
    for name in tunings:
        genarray.remove_samples(tmp_path / name, gone)
    genarray.compact(tmp_path / "packed", _tuning=tuning)
    compare([name for name in names if name not in gone])


def test_a_joint_file_s_matrix_is_unpacked_straight_into_the_result(tmp_path, monkeypatch):
    names = [f"S{n:03}" for n in range(70)]
    kinds = ["unphased", "mixed phasing", "haploid", "many alleles"]
    path = joint_vcf(tmp_path / "in.vcf", random.Random(0), names, kinds)
    genarray.add_files(tmp_path / "store", [path], _tuning=Tuning(band=32))
    monkeypatch.delattr(PackedGenotypes, "values")
    matrix = genarray.open(tmp_path / "store").genotypes()

    lines = [line.split("\t") for line in path.read_text().splitlines() if line[0] != "#"]
    written = [[call.partition(":")[0] for call in line[9:]] for line in lines]
    alleles = [[gt.replace("|", "/").replace(".", "-1").split("/") for gt in w] for w in written]
    assert matrix.gt.tolist() == [[[*map(int, gt), -2][:2] for gt in site] for site in alleles]
    assert matrix.phased.tolist() == [["|" in gt for gt in site] for site in written]
    assert matrix.evidence.shape == (12, 70) and matrix.evidence.flags.writeable
    assert (matrix.evidence == genarray.Evidence.RECORD).all()


def test_a_haploid_band_of_a_mixed_record_is_haploid_on_its_own(tmp_path):
    names, calls = [f"S{n:02}" for n in range(32)], ["1"] * 16 + ["0/1"] * 16
    line = "1\t5\t.\tA\tC\t.\t.\t.\tGT\t" + "\t".join(calls) + "\n"
    path = write_vcf(tmp_path / "in.vcf", HEADER.format("\t".join(names)) + line)
    genarray.add_files(tmp_path / "store", [path], _tuning=Tuning(band=16))
    matrix = genarray.open(tmp_path / "store").genotypes(samples=names[:16])
    assert matrix.gt.tolist() == [[[1]] * 16]


def test_compact_leaves_no_packed_value_of_a_removed_sample(tmp_path):
    names, calls = [f"S{n:02}" for n in range(20)], ["0/0:0"] * 20
    calls[7] = "1|0:0.123"
    line = "1\t5\t.\tA\tC\t.\t.\t.\tGT:DS\t" + "\t".join(calls) + "\n"
    path = write_vcf(tmp_path / "in.vcf", HEADER.format("\t".join(names)) + line)
    genarray.add_files(tmp_path / "store", [path])

    def stored(name):
        [uri] = genarray.open(tmp_path / "store").info()["arrays"]
        with tiledb.open(uri) as array:
            [data] = array[:][PACKED + name]
        return plain_reader.unpacked(name, bytes(data), 20)

    assert (stored(GT)[7], stored(DS)[7]) == (8, np.float32(0.123))
    genarray.remove_samples(tmp_path / "store", names[7])
    genarray.compact(tmp_path / "store")
    assert (set(stored(GT)), set(stored(DS).view(np.int32))) == ({-1, 4, 5}, {-1, 0})


def test_a_field_that_is_an_integer_in_one_file_and_packed_in_another(tmp_path):
    paths = []
    for file, (kind, value) in enumerate([("Float", "0.5"), ("Integer", "7")]):
        header = HEADER.replace("Float", kind).format("\t".join(f"{kind}{n}" for n in range(20)))
        line = "1\t5\t.\tA\tC\t.\t.\t.\tGT:DS" + f"\t0/1:{value}" * 20 + "\n"
        paths.append(write_vcf(tmp_path / f"{file}.vcf", header + line))
        genarray.add_files(tmp_path / "store", paths[-1:])
    genarray.compact(tmp_path / "store")
    found = genarray.open(tmp_path / "store").genotypes(fields=["DS"]).fields["DS"]
    assert found.ravel().tolist() == [0.5] * 20 + [7] * 20


def test_view_writes_every_thousandth_and_its_neighbours_as_they_came(tmp_path):
    """Those below ten come from a table, and the floats next to them must not."""
    exact = np.arange(10_100, dtype=np.float32) / np.float32(1000)
    rows = exact, np.nextafter(exact, np.float32(11)), -exact
    written = [[np.format_float_positional(each, trim="-") for each in row] for row in rows]
    calls = ["\t".join(f"0/1:{text},.,{text}" for text in row) for row in written]
    lines = [f"1\t{pos}\t.\tA\tC\t.\t.\t.\tGT:DS\t{each}\n" for pos, each in enumerate(calls, 1)]
    header = HEADER.format("\t".join(f"S{n}" for n in range(len(exact))))
    genarray.add_files(
        tmp_path / "store", [write_vcf(tmp_path / "in.vcf", header + "".join(lines))]
    )
    assert main(["view", "-H", "-o", str(tmp_path / "out.vcf"), str(tmp_path / "store")]) == 0
    found = [line.split("\t")[9:] for line in (tmp_path / "out.vcf").read_text().splitlines()]
    assert ["\t".join(found[0]), "\t".join(found[2])] == [calls[0], calls[2]]
    assert [np.float32(call.split(",")[2]) for call in found[1]] == rows[1].tolist()
