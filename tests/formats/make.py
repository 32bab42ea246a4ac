"""Makes the fixture of the present format version. Those of released versions never change.

Run it from the repository as: PYTHONPATH=tests python tests/formats/make.py
"""

import contextlib
import json
import os
import socket
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from small_cohort import CONTIGS, gvcf, header, twin_of, variant
from stores import latest
from support import write_loader, write_vcf

import genarray
from genarray.storage.entries import FORMAT_VERSION


def make(folder):
    store, texts, expected = folder / "store", {}, {}

    def note():
        expected[latest(store)] = twin_of(list(texts), list(texts.values())).calls()

    texts |= {name: gvcf(name, last=520) for name in "AB"}
    paths = [write_vcf(folder / f"{name}.vcf", text) for name, text in texts.items()]
    joint = header("J\tK") + variant("chr1", 7).rstrip() + "\t1|1:0,9,0:9:30\n"
    paths.append(write_vcf(folder / "joint.vcf", joint))
    # A loader of its own, since the files that `add` writes would name this folder.
    (store / "loader.json").parent.mkdir()
    (store / "loader.json").write_text("{}")
    genarray.load_files(write_loader(folder, paths, CONTIGS, (0, 500), workspace=store), claim=True)
    genarray.remove_samples(store, "K")
    texts["J"] = header("J") + variant("chr1", 7)
    note()
    texts["B"] = header("B") + variant("chr2", 9)
    genarray.add_files(store, [write_vcf(folder / "B2.vcf", texts["B"])], replace=True)
    for name in "CD":
        texts[name] = header(name) + variant("chr1", 7)
        genarray.add_files(store, [write_vcf(folder / f"{name}.vcf", texts[name])])
    genarray.rename_sample(store, "D", "E")
    texts["E"] = texts.pop("D").replace("FORMAT\tD", "FORMAT\tE")
    genarray.compact(store)
    note()
    (store / "loader.json").unlink()
    (folder / "calls.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    os.environ["LOGNAME"], socket.gethostname = "user", lambda: "host"
    target = Path(__file__).resolve().with_name(f"{FORMAT_VERSION}.tar.gz")
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        make(Path(scratch))
        with tarfile.open(target, "w:gz") as archive:
            archive.add("store")
            archive.add("calls.json")
