"""Makes the fixture of the present format version. Those of released versions never change.

Run it from the repository as: PYTHONPATH=tests python tests/formats/make.py [small]
"""

import contextlib
import json
import os
import socket
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pysam
from support.files import write_loader, write_vcf
from support.small_cohort import CONTIGS, bases, gvcf, header, predictable_gvcf, twin_of, variant
from support.stores import latest

import genarray
from genarray.runtime.tuning import Tuning
from genarray.storage.log.entries import FORMAT_VERSION


def make(folder):
    store, texts, expected = folder / "store", {}, {}

    def note():
        expected[latest(store)] = twin_of(list(texts), list(texts.values())).calls()

    texts |= {name: gvcf(name, last=520) for name in "AB"}
    paths = [write_vcf(folder / f"{name}.vcf", text) for name, text in texts.items()]
    joint = header("J\tK") + variant("chr1", 7).rstrip() + "\t1|1:0,9,0:9:30\n"
    paths.append(write_vcf(folder / "joint.vcf", joint))
    paths.append(write_vcf(folder / "R.vcf", predictable_gvcf("R")))
    # A loader of its own, since the files that `add` writes would name this folder.
    (store / "loader.json").parent.mkdir()
    (store / "loader.json").write_text("{}")
    genarray.load_files(write_loader(folder, paths, CONTIGS, (0, 500), workspace=store), claim=True)
    genarray.remove_samples(store, "K")
    texts["J"] = header("J") + variant("chr1", 7)
    texts["R"] = predictable_gvcf("R")
    note()
    texts["B"] = header("B") + variant("chr2", 9)
    genarray.add_files(store, [write_vcf(folder / "B2.vcf", texts["B"])], replace=True)
    for name in "CD":
        texts[name] = header(name) + variant("chr1", 7)
        genarray.add_files(store, [write_vcf(folder / f"{name}.vcf", texts[name])])
    genarray.rename_sample(store, "D", "E")
    texts["E"] = texts.pop("D").replace("FORMAT\tD", "FORMAT\tE")
    reference = "".join(f">{name}\n{bases(1, size)}\n" for name, size in CONTIGS.items())
    (folder / "ref.fa").write_text(reference)
    genarray.build_catalog(store, folder / "ref.fa")
    (folder / "scores.tsv").write_text("#CHROM\tPOS\tREF\tALT\tAF\nchr1\t7\tT\tA\t0.25\n")
    scores = pysam.tabix_index(str(folder / "scores.tsv"), seq_col=0, start_col=1, end_col=1)
    genarray.annotate(store, scores, name="scores", version="1", columns=["AF"])
    genarray.compact(store)
    genarray.vacuum(store)
    declared = '##FORMAT=<ID=DS,Number=1,Type=Float,Description="">\n##contig'
    texts["P"] = header("P").replace("##contig", declared, 1)
    texts["P"] += f"chr2\t500\t.\t{bases(500)}\tT\t.\t.\t.\tGT:DS\t1|0:0.875\n"
    paths = [write_vcf(folder / "P.vcf", texts["P"])]
    genarray.add_files(store, paths, _tuning=Tuning(packed_band=1))
    note()
    (store / "loader.json").unlink()
    (folder / "calls.json").write_text(json.dumps(expected))


def make_small(folder):
    """One segment, for the tests that interrupt a job many times."""
    store, texts = folder / "store", {name: gvcf(name, ["chr1"], last=200) for name in "AB"}
    paths = [write_vcf(folder / f"{name}.vcf", text) for name, text in texts.items()]
    store.mkdir()
    (store / "loader.json").write_text("{}")
    genarray.load_files(write_loader(folder, paths, CONTIGS, workspace=store))
    (store / "loader.json").unlink()
    expected = {latest(store): twin_of("AB", list(texts.values())).calls()}
    (folder / "calls.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    os.environ["LOGNAME"], socket.gethostname = "user", lambda: "host"
    maker, suffix = (make_small, "-small") if sys.argv[1:] == ["small"] else (make, "")
    target = Path(__file__).resolve().with_name(f"{FORMAT_VERSION}{suffix}.tar.gz")
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        maker(Path(scratch))
        with tarfile.open(target, "w:gz") as archive:
            archive.add("store")
            archive.add("calls.json")
