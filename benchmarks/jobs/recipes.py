"""A recipe that joins two large tables, against printing them; and a server with many clients."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pysam

from benchmarks import loaders
from benchmarks.report import Absent, Row
from benchmarks.simulate.genome import CONTIG
from benchmarks.tools import Bench, ToolError, Usage, locate, output_of, timed
from benchmarks.turns import Loader, take_turns
from benchmarks.workloads import Cohort

JOIN_TARGET = 4
ROWS, CLIENTS, REQUESTS_EACH = 5_000_000, 32, 4
HEADINGS = {"scores": "beta\tse\tp", "notes": "af\tgene\timpact"}


def write_table(path: Path, name: str, rows: int) -> int:
    """Each table has a random five sixths of one list of variants. Returns a bit for each."""
    places = np.random.default_rng(0).integers(1, 20, rows * 6 // 5).cumsum().tolist()
    rng = np.random.default_rng(len(name))
    chosen = np.sort(rng.choice(len(places), rows, replace=False))
    with path.with_suffix("").open("w") as file:
        file.write(f"#id\tchr\tpos\t{HEADINGS[name]}\n")
        for number, share in zip(chosen.tolist(), rng.random(rows).tolist(), strict=True):
            pos, impact = places[number], "HIGH" if share < 0.01 else "MODIFIER"
            cells = f"{share:.4f}\tGENE{pos // 50_000}\t{impact}"
            if name == "scores":
                cells = f"{share - 0.5:.4f}\t{share * 7 % 1:.4f}\t{share**9:.3g}"
            file.write(f"7:{pos}:{'ACGT'[pos % 4]}:{'CGTA'[pos % 4]}\t7\t{pos}\t{cells}\n")
    pysam.tabix_index(str(path.with_suffix("")), seq_col=1, start_col=2, end_col=2)
    marks = np.zeros(len(places), bool)
    marks[chosen] = True
    return int.from_bytes(np.packbits(marks).tobytes())


def measure_join(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    rows, paths = round(ROWS * bench.scale), {n: bench.scratch / f"{n}.tsv.gz" for n in HEADINGS}
    first, second = (write_table(path, name, rows) for name, path in paths.items())
    recipe: dict[str, object] = {
        name: {"tool": "IndexedRecordReader", "file": str(path), "idField": "id"}
        for name, path in paths.items()
    }
    recipe["both"] = {"tool": "ObjectJoiner", "from": list(paths)}
    recipe["out"] = {"tool": "TSVWriter", "from": "both"}
    request, regions = bench.scratch / "request.json", {"7": [{"begin": 0, "end": 2**29}]}
    request.write_text(json.dumps({"id": "join", "regions": regions, "recipe": recipe}))

    def tabix(*_: object) -> Usage:
        return timed("tabix", paths["scores"], "7").then(timed("tabix", paths["notes"], "7"))

    def check(*_: object) -> None:
        lines = output_of("sh", "-c", '"$0" batch -r "$1" | wc -l', locate("genarray"), request)
        if int(lines) - 1 != (first | second).bit_count():
            raise ToolError(f"the join has {int(lines) - 1:,} rows, which is not the tables' union")

    ours, theirs = take_turns(
        bench,
        [
            Loader(
                "genarray", lambda *_: timed("genarray", "batch", "-r", request), cohort, 3, check
            ),
            Loader("tabix", tabix, cohort, 3),
        ],
    )
    what = f"Join of two tables of {rows:,} rows"
    yield Row(
        "Tables", what, "overhead", ours.seconds, "tabix printing them", theirs.seconds, JOIN_TARGET
    )
    yield ours.memory_row("Tables", "Peak memory of that")


def measure_clients(bench: Bench, cohort: Cohort) -> Iterator[Row]:
    store, width = bench.scratch / "store", cohort.workload.length // CLIENTS
    regions = [f"{CONTIG}:{n * width + 1}-{(n + 1) * width}" for n in range(CLIENTS)]

    def compare() -> tuple[float, float]:
        loaders.genarray(cohort, store)
        whole = output_of("genarray", "view", store, "-H").splitlines()
        expected = [
            [line for line in whole if (int(line.split("\t", 2)[1]) - 1) // width == n]
            for n in range(CLIENTS)
        ]
        command = [locate("genarray"), "server", str(store), "--port", "0", "--no-token"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                if not (url := re.search(r"http://\S+", line := server.stderr.readline())):
                    raise ToolError(line.strip())
                return ask(url[0], regions, expected, CLIENTS), ask(url[0], regions, expected, 1)
            finally:
                server.terminate()

    found = bench.attempt("genarray", compare)
    ours, theirs = (found, found) if isinstance(found, Absent) else found
    what = f"{CLIENTS * REQUESTS_EACH} slices for {CLIENTS} clients at once, all correct"
    yield Row(cohort.workload.name, what, "overhead", ours, "one client", theirs)


def ask(url: str, regions: list[str], expected: list[list[str]], clients: int) -> float:
    def fetch(region: str) -> list[str]:
        target = f"{url}api/genotypes?format=vcf&region={region}"
        with build_opener(ProxyHandler({})).open(target) as response:
            return [line for line in response.read().decode().splitlines() if line[0] != "#"]

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        try:
            found = list(pool.map(fetch, regions * REQUESTS_EACH))
        except (OSError, HTTPException) as error:
            raise ToolError(f"a request failed: {error!r}") from None
    if found != expected * REQUESTS_EACH:
        raise ToolError("a client's slice is not that of genarray view")
    return time.perf_counter() - began
