"""Makes first_edition.tar.gz. It must be run with the release whose catalogs those are:

PYTHONPATH=RELEASE python tests/catalog/make_first_edition.py
"""

import contextlib
import json
import os
import socket
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import genarray

BASES = "GGATCACACACAGTTGACCTAGGCATCG" * 2
HEADER = """\
##fileformat=VCFv4.2
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##INFO=<ID=SVLEN,Number=.,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##contig=<ID=c1,length=56>
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""
COMPLETE = {
    "A": ["2 G T,* . 0/1", "10 ACA A . 1/1", "20 T C . 0/1", "30 G <DEL> END=40;SVLEN=-10 0/1"],
    "B": ["5 C C[c1:40[ . 0/1", "20 C T . 0/0", "25 A <INS> . 0/1"],
}
LACKING = COMPLETE | {
    "C": ["12 A <INV> END=18 0/1", "25 A <INS> SVLEN=300 0/1", "26 T <INS> SVLEN=50 1/1"],
    "D": ["25 A <INS> SVLEN=6000 1/1", "30 N <DEL> END=40 0/1"],
}


def make(store, files):
    paths = []
    for sample, records in files.items():
        lines = ("c1\t{}\t.\t{}\t{}\t.\t.\t{}\tGT\t{}\n".format(*each.split()) for each in records)
        paths.append(Path(f"{sample}.vcf"))
        paths[-1].write_text(f"{HEADER}{sample}\n{''.join(lines)}")
    for path in paths:
        genarray.add_files(store, [path])
    absolute = os.path.abspath
    # So that the catalog finds its reference in whichever folder a test runs.
    with mock.patch("os.path.abspath", lambda path: path if path == "ref.fa" else absolute(path)):
        genarray.build_catalog(store, "ref.fa")
    rows = genarray.open(store).variants().select(["variant_id", "pos", "ref", "alt", "end"])
    Path(f"{store}.json").write_text(json.dumps(rows.to_pylist()))


if __name__ == "__main__":
    os.environ["LOGNAME"], socket.gethostname = "user", lambda: "host"
    target = Path(__file__).resolve().with_name("first_edition.tar.gz")
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("ref.fa").write_text(f">c1\n{BASES}\n")
        make("complete", COMPLETE)
        make("lacking", LACKING)
        with tarfile.open(target, "w:gz") as archive:
            for name in "ref.fa", "complete", "complete.json", "lacking", "lacking.json":
                archive.add(name)
