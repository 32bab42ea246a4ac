"""Stores and commands for the tests of a joint genotyping run."""

import gzip
import json
import subprocess
import sys
import warnings
from pathlib import Path

import genarray
from genarray.runtime.tuning import Tuning
from support.files import text_of_bcf, write_loader, write_vcf

FINE = Tuning(mark_bytes=200, piece_bytes=30_000)
"""A store that was loaded with it can be cut almost anywhere."""
CONFIGS = {"gatk": None, "glnexus": "DeepVariant_unfiltered"}
BASES = "ACGTTGCA" * 25
HEADER = f"""\
##fileformat=VCFv4.2
##contig=<ID=chr1,length={len(BASES)}>
##INFO=<ID=END,Number=1,Type=Integer,Description="End">
##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Depths">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="Quality">
##FORMAT=<ID=MIN_DP,Number=1,Type=Integer,Description="Depth">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="Likelihoods">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""
# As the command does, except that the process dies as it begins its third piece.
DYING = """
import itertools, os, sys
from genarray.cli.main import main
from genarray.genotyping.job import Job
batches, count = Job.batches, itertools.count(1)
Job.batches = lambda *given: os.kill(os.getpid(), 9) if next(count) == 3 else batches(*given)
sys.exit(main())
"""


def hets(folder, name, variants, extra=None):
    """A gVCF with a het at each (POS, length of REF, ALT), and blocks between them.

    `extra` gives some positions the value of a FORMAT field XX, which the header does not declare.
    """
    lines, free = [HEADER + name], 1

    def block(last):
        if free <= last:
            call = "GT:DP:GQ:MIN_DP:PL\t0/0:30:60:30:0,60,900"
            lines.append(f"chr1\t{free}\t.\t{BASES[free - 1]}\t<NON_REF>\t.\t.\tEND={last}\t{call}")

    for pos, length, alt in variants:
        block(pos - 1)
        keys, call = "GT:AD:DP:GQ:PL", "0/1:15,15,0:30:99:400,0,400,450,450,900"
        if extra and pos in extra:
            keys, call = f"{keys}:XX", f"{call}:{extra[pos]}"
        ref = BASES[pos - 1 : pos - 1 + length]
        lines.append(f"chr1\t{pos}\t.\t{ref}\t{alt},<NON_REF>\t400\t.\tDP=30\t{keys}\t{call}")
        free = pos + length
    block(len(BASES))
    return write_vcf(Path(folder, f"{name}.g.vcf"), "\n".join([*lines, ""]), "tbi")


def loaded(folder, files, contigs, begins=(0,), ranks=None, **keys):
    """A loader, of which those ranks, or all, are loaded."""
    loader = write_loader(folder, files, contigs, begins, **keys)
    with warnings.catch_warnings(action="ignore", category=genarray.GenarrayWarning):
        for rank in [None] if ranks is None else ranks:
            genarray.load_files(loader, rank=rank, _tuning=FINE)
    return loader


def with_own_workspaces(loader):
    settings = json.loads(loader.read_text())
    for rank, partition in enumerate(settings["column_partitions"]):
        partition["workspace"] += str(rank)
    loader.write_text(json.dumps(settings))
    return loader


def text_of(path):
    if Path(path).suffix == ".bcf":
        return text_of_bcf(path)
    data = Path(path).read_bytes()
    return (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode()


def rows_of(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def genotyped(store, output, *arguments, _tuning=Tuning(), **options):  # noqa: B008
    """The output's text."""
    with warnings.catch_warnings(action="ignore", category=genarray.GenarrayWarning):
        genarray.open(store, _tuning=_tuning).joint_genotype(output, *arguments, **options)
    return text_of(output)


def flags_of(method):
    return ["--config", CONFIGS[method]] if CONFIGS[method] else []


def run(*command, **settings):
    command = [*map(str, command)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **settings)


def dying(*arguments):
    return [sys.executable, "-c", DYING, *arguments]


def names_in(folder):
    return sorted(each.name for each in folder.iterdir())
