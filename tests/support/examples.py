"""Stores of a few records, written out in the test that uses them, and ways to question them.

The file `AB` has the samples A and B, `S12` has the one sample S12, and `sites` has none. A record
is `POS REF ALT INFO FORMAT CALL...`, which `FILTER=name` or `QUAL=n` may precede.
"""

import gzip
import json
import os
import re
import subprocess
import warnings
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import pyarrow.csv
import pyarrow.parquet
import zarr
from oracles import vcf_text

import genarray
from genarray.cli.main import main
from support.files import write_loader, write_vcf
from support.repeats import write_fasta
from support.servers import HOST
from support.stores import GENARRAY, wait_until

BASES = "CGTCTGCATGCTAGTCAGCTGATCGTACGATGCATCAGTC"
DECLARED = {
    "INFO": "END:1:Integer DP:1:Integer AC:A:Integer AN:1:Integer AF:A:Float",
    "FORMAT": "GT:1:String DP:1:Integer GQ:1:Integer MIN_DP:1:Integer AD:R:Integer PL:G:Integer",
}

# A sample's records, a query's minimums, and the sample's genotype at position 8, whose base is A.
UPSTREAM = {
    "a block": (["1 C <*> END=20 GT:DP:GQ 0/0:9:30"], {}, "A/A"),
    "GQ 0": (["1 C <NON_REF> END=20 GT:DP:GQ 0|0:9:0"], {}, "./."),
    "DP 0": (["1 C . END=20 GT:DP:GQ 0/0:0:30"], {}, "./."),
    "MIN_DP 0 without DP": (["1 C <*> END=20 GT:MIN_DP 0:0"], {}, "."),
    "MIN_DP 0 and DP missing": (["1 C <*> END=20 GT:DP:MIN_DP 0/0:.:0"], {}, "./."),
    "MIN_DP 0 beside a DP": (["1 C <*> END=20 GT:DP:MIN_DP 0/0:5:0"], {}, "A/A"),
    "no GQ or depth": (["1 C <*> END=20 GT 0/0"], {}, "A/A"),
    "no GQ under a minimum": (["1 C <*> END=20 GT 0/0"], {"min_gq": 0}, "./."),
    "GQ at the minimum": (["1 C <*> END=20 GT:GQ 0/0:20"], {"min_gq": 20}, "A/A"),
    "GQ below the minimum": (["1 C <*> END=20 GT:GQ 0/0:19"], {"min_gq": 20}, "./."),
    "MIN_DP below the minimum": (["1 C <*> END=20 GT:MIN_DP 0/0:9"], {"min_dp": 10}, "./."),
    "a masked block hides an earlier one": (
        ["1 C <*> END=20 GT:GQ 0/0:50", "5 T <*> END=9 GT:GQ 0/0:0"],
        {},
        "./.",
    ),
    "a star block": (["1 C * END=20 GT:GQ 0|0:40"], {}, "A|A"),
    "a star block without reads": (["1 C * END=20 GT:GQ 0|0:0"], {}, "./."),
    "a called star": (["1 C * END=20 GT:GQ 0|1:0"], {}, "A|*"),
    "a 0/0 variant with GQ 0": (["6 GCAT G . GT:DP:GQ 0/0:0:0"], {}, "A/A"),
    "a 0/0 inversion": (["2 G <INV> END=20 GT 0/0"], {}, "./."),
    "a 0/0 <DEL>": (["2 G <DEL>,<NON_REF> END=20 GT 0/0"], {}, "./."),
    "a 0/0 breakend": (["2 G G[c:30[ END=30 GT 0/0"], {}, "./."),
    "a block under a 0/0 breakend": (["1 C <*> END=20 GT 0", "2 G G. END=30 GT 0/0"], {}, "A"),
    "a 0/0 past its REF": (["2 G T END=20 GT 0/0"], {}, "./."),
    "a 0/0 with <*> past its REF": (["2 G T,<*> END=20 GT 0/0"], {}, "A/A"),
    "a masked deletion": (["6 GCAT G . GT:GQ 0|1:5"], {"min_gq": 20}, "./."),
    "deletions in trans": (["4 CTGCAT C . GT 1|0", "6 GCATG G . GT 0|1"], {}, "*|*"),
    "deletions in cis": (["4 CTGCAT C . GT 0|1", "6 GCATG G . GT 0|1"], {}, "A|*"),
    "unphased deletions": (["4 CTGCAT C . GT 0/1", "6 GCATG G . GT 0/1"], {}, "*/*"),
    "one phased deletion": (["4 CTGCAT C . GT 0/1", "6 GCATG G . GT 0|1"], {}, "*|*"),
    "triploid deletions": (["4 CTGCAT C . GT 0/0/1", "6 GCATG G . GT 0/0/1"], {}, "*/A/*"),
    "a deletion that ends before": (["4 CTGC C . GT 1|0", "6 GCATG G . GT 0|1"], {}, "A|*"),
    "a deletion twice": (["6 GCATG G . GT 0/1", "6 GCATG G . GT 0/1"], {}, "A/*"),
    "a deletion and its star": (["4 CTGCAT C . GT 0/1", "6 GCAT * . GT 0/1"], {}, "A/*"),
    "a star and a deletion": (["4 CTGCAT * . GT 0/1", "6 GCAT G . GT 0/1"], {}, "A/*"),
    "the earlier deletion masked": (
        ["4 CTGCAT C . GT:GQ 1|0:5", "6 GCATG G . GT:GQ 0|1:50"],
        {"min_gq": 20},
        ".|*",
    ),
    "the later deletion masked": (
        ["4 CTGCAT C . GT:GQ 1|0:50", "6 GCATG G . GT:GQ 0|1:5"],
        {"min_gq": 20},
        "./.",
    ),
}


def vcf(name, records, declared=DECLARED):
    lines = ["##fileformat=VCFv4.3", f"##contig=<ID=c,length={len(BASES)}>"]
    lines += [f'##FILTER=<ID={key},Description="">' for key in ("Low", "Odd")]
    for kind, fields in declared.items():
        for key, number, type_ in (field.split(":") for field in fields.split()):
            lines.append(f'##{kind}=<ID={key},Number={number},Type={type_},Description="">')
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    samples = list(name) if name.isalpha() else [name]
    lines.append("\t".join([*columns, "FORMAT", *samples] if name.isupper() else columns))
    for record in records:
        words, fixed = record.split(), {"QUAL": ".", "FILTER": "."}
        while "=" in words[0]:
            fixed.update([words.pop(0).split("=")])
        lines.append("\t".join(["c", words[0], ".", *words[1:3], *fixed.values(), *words[3:]]))
    return "\n".join(lines) + "\n"


def flags(keywords):
    """The command's spelling of Python's keywords."""
    return [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]


def output_of(folder, *words):
    """Runs a command in this process, and gives what it wrote."""
    assert main([*map(str, words), "-o", str(folder / "output")]) == 0
    return (folder / "output").read_text()


def rows_of(tsv):
    heading, *rows = (line.split("\t") for line in tsv.splitlines())
    return [dict(zip(heading, row, strict=True)) for row in rows]


def plink_rows(paths):
    """Each variant's contig, POS, REF and ALT, and each sample's copies of the ALT."""
    files = {Path(path).suffix: Path(path) for path in paths}
    samples, bed = len(files[".fam"].read_text().splitlines()), files[".bed"].read_bytes()[3:]
    width, rows = (samples + 3) // 4, []
    for number, line in enumerate(files[".bim"].read_text().splitlines()):
        contig, _, _, pos, alt, ref = line.split("\t")
        codes = int.from_bytes(bed[number * width : (number + 1) * width], "little")
        copies = [(2, None, 1, 0)[codes >> 2 * sample & 3] for sample in range(samples)]
        rows.append((contig, int(pos), ref, alt, copies))
    return rows


class Example:
    def __init__(self, folder, declared=DECLARED, begins=(0,), **files):
        self.folder, self.path = folder, folder / "workspace"
        paths = [
            write_vcf(folder / f"{n}.vcf", vcf(n, each, declared)) for n, each in files.items()
        ]
        self.reference = write_fasta(folder / "ref.fa", {"c": BASES})
        genarray.load_files(write_loader(folder, paths, {"c": len(BASES)}, begins))
        self._exports = 0

    @property
    def store(self):
        return genarray.open(self.path)

    def with_catalog(self):
        with warnings.catch_warnings(action="ignore", category=genarray.GenarrayWarning):
            genarray.build_catalog(self.path, self.reference)
        return self

    def run(self, command, *words):
        return output_of(self.folder, command, self.path, *words)

    def table(self, command, *words):
        """The rows of a command's TSV."""
        return rows_of(self.run(command, "--tsv", *words))

    def view(self, *words):
        return list(vcf_text.records(self.run("view", *words)))

    def gvcf(self, *words):
        return self.view("--gvcf", "-f", self.reference, *words)

    def lines(self, *words):
        """Each record of `view` as `POS REF ALT END GT...`; END is `.` if it is not stated."""
        lines = []
        for line in self.run("view", "-H", *words).splitlines():
            _, pos, _, ref, alt, _, _, info, _, *calls = line.split("\t")
            end = dict(item.partition("=")[::2] for item in info.split(";")).get("END", ".")
            lines.append(" ".join([pos, ref, alt, end, *(call.split(":")[0] for call in calls)]))
        return lines

    def gvcf_lines(self, *words):
        return self.lines("--gvcf", "-f", self.reference, *words)

    def export(self, format_, suffix="", **keywords):
        self._exports += 1
        return self.store.export(format_, self.folder / f"out{self._exports}{suffix}", **keywords)

    def bigquery(self, **keywords):
        paths = self.export("bigquery", ".json", **keywords)
        [rows] = (path for path in paths if "schema" not in path.name)
        return [json.loads(line) for line in rows.read_text().splitlines()]

    def zarr(self, **keywords):
        return zarr.open(self.export("zarr", ".vcz", **keywords)[0], mode="r")

    def parquet(self, **keywords):
        return pyarrow.parquet.read_table(
            self.export("parquet", ".parquet", **keywords)[0]
        ).to_pylist()

    def sample_file(self, name, **keywords):
        [folder] = self.export("samples", **keywords)
        return list(
            vcf_text.records(gzip.decompress((folder / f"{name}.vcf.gz").read_bytes()).decode())
        )

    def postgres(self, table, **keywords):
        [folder] = self.export("postgres", **keywords)
        return pyarrow.csv.read_csv(folder / f"{table}.csv").to_pylist()

    def recipe(self, tool, **arguments):
        """The rows that one of a recipe's store readers gives."""
        output = self.folder / "recipe.tsv"
        steps = {
            "read": {"tool": tool, "store": str(self.path), **arguments},
            "write": {"tool": "TSVWriter", "from": "read", "file": str(output)},
        }
        regions = {"c": [{"begin": 0, "end": len(BASES) + 1}]}
        genarray.run_recipe({"id": "example", "regions": regions, "recipe": steps})
        return rows_of(output.read_text())

    @contextmanager
    def serving(self):
        """A server on loopback. Gives a function from a route and its parameters to the body."""
        token, log = "a-token-for-examples", self.folder / "server.log"
        command = [GENARRAY, "server", self.path, "--host", HOST, "--port", "0"]
        options = {"cwd": self.folder, "env": os.environ | {"GENARRAY_TOKEN": token}}

        def get(route, **parameters):
            target = f"{route}?{urlencode(parameters, doseq=True)}" if parameters else route
            with closing(HTTPConnection(HOST, int(ready[1]), timeout=60)) as connection:
                connection.request("GET", target, headers={"Authorization": f"Bearer {token}"})
                response = connection.getresponse()
                body = response.read()
            assert response.status == 200, body
            return body

        with log.open("w") as file, subprocess.Popen(command, stderr=file, **options) as process:
            try:
                ready = wait_until(lambda: process.poll() or re.search(r":(\d+)/", log.read_text()))
                yield get
            finally:
                process.terminate()
