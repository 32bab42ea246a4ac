"""A short seeded run of the fuzzer, its own alarms, and the faults that it led to."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.files import write_loader, write_vcf

import genarray
from fuzz.bcf_writer import bcf_header
from fuzz.case import Case, Reading
from fuzz.generator import TARGETS, Generator
from fuzz.targets import read_case
from genarray.runtime.tuning import Tuning

HEADER = """\
##fileformat=VCFv4.4
##contig=<ID=1,length=200000>
##FILTER=<ID=LowGQ,Description="">
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##INFO=<ID=SVLEN,Number=A,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS
"""


def line(pos, alt="<NON_REF>", info=".", keys="GT", call="0/0"):
    return f"1\t{pos}\t.\tA\t{alt}\t.\t.\t{info}\t{keys}\t{call}\n"


def load(folder, body):
    genarray.add_files(folder / "store", [write_vcf(folder / "in.vcf", HEADER + body)])
    return genarray.open(folder / "store").calls().to_pylist()


def fuzz(findings, *args, fault="pass"):
    """In a process of its own, which a crash or a hang would end. `fault` runs before each case."""
    program = f"""
import os, sys, time
from fuzz import __main__, campaign, targets
def read_case(case, folder):
    {fault}
    return targets.read_case(case, folder)
campaign.read_case = read_case
sys.exit(__main__.main())
"""
    command = [sys.executable, "-c", program, "--findings", findings, *args]
    return subprocess.run(
        [*map(str, command)], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )


def test_a_short_run_finds_nothing(tmp_path):
    result = fuzz(tmp_path, "--runs", 2000, "--seed", 1)
    assert result.returncode == 0, result.stderr
    assert not list(tmp_path.iterdir())
    shares = re.findall(r"^(\w+) +[\d,]+ +(\d+)% +(\d+)%", result.stdout, re.M)
    assert {target for target, _, _ in shares} == {*TARGETS, "all"}
    assert all(5 <= int(filled) <= int(loaded) <= 90 for _, loaded, filled in shares), shares


@pytest.mark.parametrize("target", TARGETS)
def test_unmutated_inputs_load(tmp_path, target):
    generator = Generator(0, mutates=False)
    assert sum(read_case(generator.case(target), tmp_path) for _ in range(30)) >= 10


@pytest.mark.parametrize(
    ("fault", "sign"),
    [
        ("raise KeyError(7)", "KeyError: 7"),
        ("os.abort()", "Aborted"),
        ("time.sleep(60)", "Timeout"),
        ("campaign._peak_bytes = lambda: 2**40", "MiB"),
    ],
)
def test_a_finding_is_saved_and_replays(tmp_path, fault, sign):
    timeout = 0.2 if sign == "Timeout" else 60
    result = fuzz(tmp_path, "--runs", 1, "--seed", 5, "--timeout", timeout, fault=fault)
    assert result.returncode != 0
    assert sign in result.stderr
    [saved] = tmp_path.iterdir()
    assert Case.read(saved) == Generator(5).case()
    assert fuzz(tmp_path, "--replay", saved).returncode == 0


@pytest.mark.parametrize(
    "record",
    [line(5, info="NOTE=caf\udce9"), genarray.Record("1", 5, "A", "C", id="\udce9")],
    ids=["line", "Record"],
)
def test_a_streamed_record_with_undecoded_bytes(tmp_path, record):
    loader = write_loader(tmp_path, [], {"1": 200_000})
    with (
        pytest.raises(genarray.InputError, match=r"calls: a line is not UTF-8: .*\\udce9"),
        genarray.Importer(loader) as importer,
    ):
        infos = {0: genarray.SampleInfo("S", 0)}
        importer.add_sorted_iterator("calls", HEADER, [record], sample_index_to_info=infos)
        importer.import_batch()


def test_no_chunk_before_an_unsorted_record_has_a_negative_cut(tmp_path):
    data = (HEADER + line(50, "C") + line(7, "C") + line(60, "C")).encode()
    case = Case("vcf", data, reading=Reading(tuning=Tuning(chunk_bytes=1)))
    with pytest.raises(genarray.InputError, match="position 7 follows 50"):
        read_case(case, tmp_path)


@pytest.mark.parametrize("alt", ["<NON_REF>", "C"])
@pytest.mark.parametrize(
    ("keys", "call", "message"),
    [
        pytest.param("GT", "0/" * 1024 + "0", "a ploidy above 1,024", id="ploidy"),
        ("GT:DP:DP", "0/0:1", "FORMAT names 'DP' twice"),
    ],
)
def test_a_block_is_refused_as_a_variant_is(tmp_path, alt, keys, call, message):
    with pytest.raises(genarray.InputError, match=message):
        load(tmp_path, line(5, alt, "END=9", keys, call))


def test_a_block_of_the_highest_ploidy(tmp_path):
    [call] = load(tmp_path, line(5, info="END=9", call="0/" * 1023 + "0"))
    assert (call["end"], call["gt"]) == (9, [0] * 1024)


@pytest.mark.parametrize("name", ["LowGQ", "SVLEN", "DP", "1"])
def test_a_tab_in_a_name_of_a_bcf(tmp_path, name):
    text = HEADER.replace(f"ID={name},", f"ID={name}\tx,")
    (tmp_path / "in.bcf").write_bytes(gzip.compress(bcf_header(text.encode())))
    with pytest.raises(genarray.InputError, match=rf"in.bcf: .* ID '{name}\\tx' holds a tab"):
        genarray.add_files(tmp_path / "store", [tmp_path / "in.bcf"])


def test_a_length_past_64_bits(tmp_path):
    with pytest.raises(genarray.InputError, match="at 1:0: INFO/END makes the record longer"):
        load(tmp_path, line(0, "<DEL>", f"END={2**63 - 1}"))


@pytest.mark.parametrize("pos", [0, 1])
def test_a_length_that_just_fits(tmp_path, pos):
    end = 2**63 - 2 + pos
    assert [call["end"] for call in load(tmp_path, line(pos, "<DEL>", f"END={end}"))] == [end]


def test_a_run_of_blocks_may_cross_into_the_next_contig(tmp_path):
    header = HEADER.replace("##FILTER", "##contig=<ID=chr2,length=300>\n##FILTER")
    text = header + line(199_990, info="END=200000") + "chr2" + line(1, info="END=9")[1:]
    assert read_case(Case("vcf", text.encode()), tmp_path)
    genarray.add_files(tmp_path / "store", [write_vcf(tmp_path / "in.vcf", text)])
    calls = genarray.open(tmp_path / "store").calls().to_pylist()
    places = [(call["contig"], call["pos"], call["end"]) for call in calls]
    assert places == [("1", 199_990, 200_000), ("chr2", 1, 9)]
