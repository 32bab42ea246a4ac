"""With an index, a rank inflates only its own range, and misses nothing that reaches into it."""

import gzip
import os
import shutil
import struct
import tracemalloc
from pathlib import Path

import pysam
import pytest
from support.files import bgzf, write_bcf, write_loader, write_vcf

import genarray
from genarray.core.contigs import Contig, ContigMap
from genarray.formats.feeder import Feeder
from genarray.formats.files import InputFile
from genarray.formats.region_reader import FileSource
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import Scope
from genarray.formats.tabix import current_index
from genarray.formats.vcf.header import read_header
from genarray.runtime.tuning import Tuning
from genarray.storage.log.commits import Log
from genarray.workflows.init import init_workspace

CONTIGS = {"1": 2_000_000, "2": 2_000_000, "3": 2_000_000}
HEADER = """\
##fileformat=VCFv4.2
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##contig=<ID=1>
##contig=<ID=2>
##contig=<ID=3>
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO
"""
every_index = pytest.mark.parametrize("form", ["tbi", "csi", "bcf"])
DELETION = ("2", 500_100, 720_000)


def records(step=100):
    """Contig, POS and END, with the contigs in another order than their columns."""
    found = [(name, pos, pos + 149) for name in "312" for pos in range(1, 1_000_000, step)]
    return sorted([*found, DELETION], key=lambda record: ("312".index(record[0]), record[1]))


def write(path, form, found):
    # Long IDs, because an index merges the bins that have under 64 KiB of the file.
    lines = [f"{name}\t{pos}\t{pos**30:x}\tA\t<DEL>\t.\t.\tEND={end}\n" for name, pos, end in found]
    if form == "bcf":
        return write_bcf(path.with_suffix(".bcf"), HEADER + "".join(lines), block_size=4000)
    return write_vcf(path, HEADER + "".join(lines), form, block_size=4000)


@every_index
@pytest.mark.parametrize(
    ("begin", "stop"),
    [(0, 100_000), (300_050, 400_000), (2_700_000, 2_750_000), (2_900_000, 4_050_000)],
)
def test_a_rank_inflates_little_more_than_its_range(tmp_path, monkeypatch, form, begin, stop):
    path = write(tmp_path / "in.vcf", form, records())
    begins = sorted({0, begin, stop})
    loader = write_loader(tmp_path, [path], CONTIGS, begins)
    inflated, blocks = [], InputFile.bgzf_blocks

    def counted(file, *given):
        for piece in blocks(file, *given):
            inflated.append(piece.stop - piece.start if file.path == str(path) else 0)
            yield piece

    monkeypatch.setattr(InputFile, "bgzf_blocks", counted)
    report = genarray.load_files(loader, rank=begins.index(begin))

    offsets = {"1": -1, "2": 1_999_999, "3": 3_999_999}
    wanted = [r for r in records() if begin <= offsets[r[0]] + r[2] and offsets[r[0]] + r[1] < stop]
    [part] = Log(tmp_path / "workspace").state.parts
    assert part.records == len(wanted)
    assert report.records == sum(begin <= offsets[name] + pos for name, pos, _ in wanted)
    assert sum(inflated) < path.stat().st_size * 0.15
    if begin == 2_700_000:
        calls = genarray.open(loader).calls("2:700001-750000").to_pylist()
        assert [(call["contig"], call["pos"], call["end"]) for call in calls] == wanted
        assert DELETION in wanted


@every_index
@pytest.mark.parametrize(
    "other",
    [records(5000)[:-40], records(5000)[40:], records(4000)],
    ids=["shorter", "later", "denser"],
)
def test_the_index_of_another_file_is_refused(tmp_path, form, other):
    path = write(tmp_path / "in.vcf", form, records(5000))
    suffix = "tbi" if form == "tbi" else "csi"
    shutil.copy(f"{write(tmp_path / 'other.vcf', form, other)}.{suffix}", f"{path}.{suffix}")
    with pytest.raises(genarray.InputError, match=f"{path.name}.{suffix} is not the index of"):
        genarray.load_files(write_loader(tmp_path, [path], CONTIGS))

    write(tmp_path / "in.vcf", form, records(5000))
    assert genarray.load_files(tmp_path / "loader.json").records == len(records(5000))


@every_index
@pytest.mark.parametrize("cut", [{"2": 100}, {"2": 999_000}, {"3": 100}, {"1": 999_000}])
def test_no_record_is_read_from_two_stretches(tmp_path, form, cut):
    found = sorted(records(300_000), key=lambda record: -int(record[0]))
    loader = write_loader(tmp_path, [write(tmp_path / "in.vcf", form, found)], CONTIGS, (0, cut))
    genarray.load_files(loader)
    calls = genarray.open(loader).calls().to_pylist()
    assert [(call["contig"], call["pos"], call["end"]) for call in calls] == sorted(found)


@pytest.mark.parametrize("form", ["tbi", "csi", "bcf", "plain"])
def test_partitions_get_equal_shares(tmp_path, form):
    found = sorted([*records(), ("1", 2, 900_000)], key=lambda each: (each[0], each[1]))
    init_workspace(tmp_path / "store", [write(tmp_path / "in.vcf", form, found)], partitions=6)
    genarray.load_files(tmp_path / "store/loader.json")
    counts = [each["records"] for each in genarray.open(tmp_path / "store").info()["partitions"]]
    assert max(counts) < 1.35 * len(found) / 6


@pytest.mark.parametrize("form", ["tbi", "csi"])
def test_a_line_that_was_reached_by_a_seek_has_its_number(tmp_path, form):
    found = records()
    bad = found.index(("2", 900_001, 900_150))
    found[bad] = ("2", 900_001, "900150;END=x")
    loader = write_loader(
        tmp_path, [write(tmp_path / "in.vcf", form, found)], CONTIGS, (0, 2_800_000)
    )
    with pytest.raises(genarray.InputError, match=f"in.vcf.gz:{bad + 7}: at 2:900001: INFO/END"):
        genarray.load_files(loader, rank=1)


def test_an_index_from_before_positions_were_edited(tmp_path):
    def written(name, positions):
        lines = (f"1\t{pos}00000\t.\tA\tC\t.\t.\t.\n" for pos in positions)
        return write_vcf(tmp_path / name, HEADER + "".join(lines), "tbi")

    path, old = written("new.vcf", "1555569"), written("old.vcf", "1234569")
    index = shutil.copy(f"{old}.tbi", f"{path}.tbi")
    loader = write_loader(tmp_path, [path], CONTIGS, (0, 450_000))
    with pytest.raises(genarray.InputError, match="is not the index of"):
        genarray.load_files(loader)
    os.utime(index, (0, 0))
    with pytest.warns(genarray.GenarrayWarning, match="the index is older than the file"):
        genarray.load_files(loader)
    found = genarray.open(tmp_path / "workspace").calls()["pos"].to_pylist()
    assert found == [int(digit) * 100_000 for digit in "1555569"]


def restate_offsets(path, counts_ancestors):
    """Makes each bin of a CSI state the first record that is filed in it, as noodles does."""
    data = bytearray(gzip.decompress(path.read_bytes()))
    at = 16 + struct.unpack_from("<i", data, 12)[0] + 4
    for _ in CONTIGS:
        (count,), at, places, firsts = struct.unpack_from("<i", data, at), at + 4, {}, {}
        for _ in range(count):
            number, _, chunks, firsts[number] = struct.unpack_from("<IQiQ", data, at)
            places[number], at = at + 4, at + 16 + 16 * chunks
        for number in sorted(places)[:-1]:  # the last one holds counts
            first = firsts[number]
            above = number
            while counts_ancestors and above:
                above = (above - 1) // 8
                first = min(first, firsts.get(above, first))
            struct.pack_into("<Q", data, places[number], first)
    path.write_bytes(bgzf(bytes(data)))


@pytest.mark.parametrize("form", ["csi", "bcf"])
@pytest.mark.parametrize("counts_ancestors", [False, True])
def test_a_csi_that_htslib_did_not_make(tmp_path, form, counts_ancestors):
    found = records(1000)
    path = write(tmp_path / "in.vcf", form, found)
    restate_offsets(Path(f"{path}.csi"), counts_ancestors)
    cuts = [(name, pos) for name in "12" for pos in (1000, 140_000, 600_000, 700_000)]
    loader = write_loader(tmp_path, [path], CONTIGS, [0, *({name: pos} for name, pos in cuts)])
    genarray.load_files(loader)
    for name, pos in cuts:
        calls = genarray.open(loader).calls(f"{name}:{pos}-{pos + 5000}").to_pylist()
        wanted = [r for r in found if r[0] == name and r[1] <= pos + 5000 and pos <= r[2]]
        assert [(call["contig"], call["pos"], call["end"]) for call in calls] == wanted


@pytest.mark.filterwarnings("ignore:.*being in no partition")
@pytest.mark.parametrize("alt", ["<NON_REF>", "C,<DEL>"])
@pytest.mark.parametrize("begins", [(0, 130_000), (130_000,)])
def test_a_bcf_whose_stored_lengths_ignore_end(tmp_path, alt, begins):
    spans = [(pos, pos + 99_999) for pos in range(1, 400_000, 100_000)]
    genotype = '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n#CHROM'
    text = HEADER.replace("#CHROM", genotype).replace("\tINFO\n", "\tINFO\tFORMAT\tS\n")
    text += "".join(f"1\t{pos}\t.\tA\t{alt}\t.\t.\tEND={end}\tGT\t0/0\n" for pos, end in spans)
    # htslib counts no length from STP, and renaming it leaves the records as they are.
    path = write_bcf(tmp_path / "in.bcf", text.replace("END", "STP"), "raw")
    path.write_bytes(bgzf(path.read_bytes().replace(b"ID=STP", b"ID=END")))
    pysam.bcftools.index(str(path))
    assert genarray.add_files(tmp_path / "whole", [path], partitions=1).records == len(spans)

    loader = write_loader(tmp_path, [path], CONTIGS, begins)
    with pytest.raises(genarray.InputError, match="stored length ignores its INFO/END"):
        genarray.load_files(loader)
    Path(f"{path}.csi").unlink()
    genarray.load_files(loader)
    calls = genarray.open(loader).calls("1:150000-150010").to_pylist()
    assert [(call["pos"], call["end"]) for call in calls] == [spans[1]]


@every_index
def test_empty_blocks_among_the_records(tmp_path, monkeypatch, form):
    """As in files that were joined with cat; a block's end then has several virtual offsets."""
    monkeypatch.setattr(
        "support.files.bgzf", lambda data, _: b"".join(map(bgzf, data.splitlines(keepends=True)))
    )
    found = records(20_000)
    path = write(tmp_path / "in.vcf", form, found)
    loader = write_loader(tmp_path, [path], CONTIGS, (0, 500_000, 2_000_000, 2_600_000))
    genarray.load_files(loader)
    calls = genarray.open(loader).calls().to_pylist()
    assert [(call["contig"], call["pos"], call["end"]) for call in calls] == sorted(found)


def test_plain_gzip_among_the_blocks_is_not_called_corrupt(tmp_path):
    path, line = tmp_path / "in.vcf.gz", b"1\t1\t.\tA\tC\t.\t.\t.\n"
    path.write_bytes(bgzf(HEADER.encode()) + gzip.compress(line) + bgzf(line))
    with pytest.raises(genarray.InputError, match="gzip, but not as bgzip writes it"):
        genarray.add_files(tmp_path / "store", [path])


@pytest.mark.parametrize("form", ["plain", "bgzf", "tbi"])
def test_a_source_that_waits_between_chunks_keeps_no_text(tmp_path, form):
    lines = [f"1\t{pos}\t{pos**30:x}\tA\tC\t.\t.\t.\n" for pos in range(1, 20_000)]
    path = str(write_vcf(tmp_path / "in.vcf", HEADER + "".join(lines), form, block_size=65_000))
    header, contigs = read_header(InputFile(path)), ContigMap([Contig("1", 0, 10**6)])

    def waiting():
        file, learner = InputFile(path), SchemaLearner(contigs, {}, True)
        source, tuning = FileSource(file, current_index(file), header), Tuning(chunk_bytes=2**19)
        chunks = Feeder(source, learner, Scope(0, 19_500), tuning).fractions()
        assert next(chunks) < 0.5
        return chunks

    tracemalloc.start()
    try:
        sources = [waiting() for _ in range(50)]
        assert tracemalloc.get_traced_memory()[0] < len(sources) * 30_000
    finally:
        tracemalloc.stop()
