"""Run genarray beside each installed peer on one core, and print a Markdown table of ratios.

The exit status is 1 if a tool failed or gave a wrong answer; a missed target is only reported.
"""

import argparse
import os
import platform
import re
import sys
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import JOBS
from benchmarks.jobs.load import measure_real_size
from benchmarks.report import Row, markdown
from benchmarks.tools import PEERS, PROGRAMS, Bench, version
from benchmarks.workloads import WORKLOADS, Workload


def parse_arguments() -> argparse.Namespace:
    names = [*WORKLOADS, *JOBS, *PEERS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(__file__).with_name("work"),
        metavar="DIR",
        help="where workloads are kept and stores are written (default: benchmarks/work)",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="multiplies the number of samples (default: 1)"
    )
    parser.add_argument("--gvcf", type=Path, metavar="FILE", help="a real one, to size its store")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speed-ups, as an SVG")
    for option, meaning in [
        ("--only", "of each kind named, run just these"),
        ("--skip", "leave these out"),
    ]:
        parser.add_argument(
            option,
            action="extend",
            nargs="+",
            default=[],
            choices=names,
            metavar="NAME",
            help=f"workloads, jobs or peers; {meaning}: {', '.join(names)}",
        )
    return parser.parse_args()


def chosen(names: Collection[str], arguments: argparse.Namespace) -> list[str]:
    wanted = [name for name in names if name in arguments.only] or names
    return [name for name in wanted if name not in arguments.skip]


def heading(workloads: list[Workload], scale: float) -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{tool} {version(tool)}" for tool in PROGRAMS)
    sizes = "; ".join(
        f"{workload.name}, {workload.samples:,} samples over {workload.length // 1000:,} kb"
        for workload in workloads
    )
    caveat = "" if scale == 1 else f" This is scale {scale:g}; the targets are for scale 1."
    return (
        f"Wall time on one core of {model[1] if model else platform.machine()}.\n"
        f"Python {platform.python_version()}, {versions}.\n"
        f"Workloads: {sizes}.{caveat}"
    )


def main() -> int:
    arguments = parse_arguments()
    work = arguments.work.resolve()
    plan = [
        (name, job)
        for name in chosen(WORKLOADS, arguments)
        for job in chosen(JOBS, arguments)
        if name in JOBS[job].workloads
    ]
    if not plan:
        print("None of the chosen jobs runs on the chosen workloads.", file=sys.stderr)
        return 2
    work.mkdir(parents=True, exist_ok=True)
    # Children inherit the one core.
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[-1:])
    rows: list[Row] = []
    for name, job in plan:
        with TemporaryDirectory(prefix="scratch-", dir=work) as scratch:
            bench = Bench(work, arguments.scale, Path(scratch), chosen(PEERS, arguments), cores)
            cohort = bench.cohort(name)
            print(f"{name}: measuring {job}", file=sys.stderr)
            rows += JOBS[job].measure(bench, cohort)
    if arguments.gvcf:
        with TemporaryDirectory(prefix="scratch-", dir=work) as scratch:
            rows.append(measure_real_size(Bench(work, 1, Path(scratch), []), arguments.gvcf))
    workloads = [WORKLOADS[name].scaled(arguments.scale) for name in dict(plan)]
    print(heading(workloads, arguments.scale), markdown(rows), sep="\n\n")
    if arguments.chart:
        from benchmarks.chart import draw  # only this needs matplotlib

        draw(rows, arguments.chart)
    return int(any(row.result == "failed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
