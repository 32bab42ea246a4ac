"""Feeds mutated inputs to genarray's parsers. Each must load, or be refused with a message."""

import argparse
import faulthandler
import sys
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from fuzz.campaign import Campaign
from fuzz.case import Case
from fuzz.generator import TARGETS, Generator
from genarray.formats.vcf import _records


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    extent = parser.add_mutually_exclusive_group(required=True)
    extent.add_argument("--seconds", type=float, help="run for this long")
    extent.add_argument("--runs", type=int, help="run this many inputs")
    extent.add_argument("--replay", type=Path, nargs="+", metavar="FILE", help="run saved inputs")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same inputs")
    parser.add_argument("--target", choices=TARGETS, help="only this one")
    parser.add_argument("--timeout", type=float, default=60, help="seconds that make a hang")
    parser.add_argument(
        "--findings", type=Path, default=Path("fuzz/findings"), help="where to save failed inputs"
    )
    parser.add_argument(
        "--need-asan", action="store_true", help="refuse kernels built without AddressSanitizer"
    )
    args = parser.parse_args()

    has_asan = b"__asan_init" in Path(_records.__file__).read_bytes()
    if args.need_asan and not has_asan:
        parser.error(f"{_records.__file__} was built without AddressSanitizer")
    if not has_asan:  # which reports a crash better itself
        faulthandler.enable()
    campaign = Campaign(
        args.findings, "replay" if args.replay else f"seed{args.seed}", args.timeout
    )
    print(f"AddressSanitizer is {'on' if has_asan else 'off'}.")
    print(f"A crash or a hang leaves its input in {campaign.running}, for --replay.", flush=True)
    campaign.run([*map(Case.read, args.replay)] if args.replay else _generated(args))
    print(campaign.summary())
    return int(campaign.failures > 0)


def _generated(args: argparse.Namespace) -> Iterator[Case]:
    generator, start = Generator(args.seed), time.monotonic()
    for _ in count() if args.runs is None else range(args.runs):
        if args.seconds is not None and time.monotonic() - start > args.seconds:
            return
        yield generator.case(args.target)


if __name__ == "__main__":
    sys.exit(main())
