"""Remove samples from a store; compact and vacuum then erase their calls from the disk."""

import argparse

import genarray
from genarray.cli import arguments
from genarray.cli.messages import say
from genarray.core.errors import abridged
from genarray.core.lines import read_lines

EXAMPLE = "genarray remove cohort NA12878 NA12891"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)
    parser.add_argument("samples", metavar="SAMPLE", nargs="*", help="a sample's name")
    parser.add_argument(
        "-S", "--samples-file", metavar="FILE", help="a file with a sample on each line"
    )


def run(options: argparse.Namespace) -> None:
    names = [*options.samples]
    if options.samples_file:
        names += [line.strip() for line in read_lines(options.samples_file)]
    if not names:
        options.parser.error("give at least one SAMPLE, or a --samples-file that has one")
    removed = genarray.remove_samples(options.store, names, rank=options.rank)
    if earlier := [name for name in dict.fromkeys(names) if name not in removed]:
        say(options, f"nothing to do for {abridged(earlier)}: already removed")
    if removed:
        say(
            options,
            f"removed {abridged(removed)}; to erase the calls from the disk too, run "
            "genarray compact and then genarray vacuum --now",
        )
