"""Simulate a cohort: one gVCF for each sample, or one joint VCF. DIR also gets files.txt."""

import argparse
from pathlib import Path

from benchmarks.simulate import SHAPES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulate", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="shape")
    for name, shape in SHAPES.items():
        command = commands.add_parser(name, help=shape.summary)
        command.add_argument("folder", type=Path, metavar="DIR")
        for option, value in {
            "samples": shape.samples,
            shape.size_name: shape.size,
            "seed": 1,
        }.items():
            command.add_argument(f"--{option}", type=int, default=value, help=f"default: {value}")
    arguments = parser.parse_args()
    shape = SHAPES[arguments.shape]
    size = getattr(arguments, shape.size_name)
    shape.write(arguments.folder, arguments.samples, size, arguments.seed)


if __name__ == "__main__":
    main()
