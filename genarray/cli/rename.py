"""Give a sample another name. It keeps its calls and its id."""

import argparse

import genarray
from genarray.cli import arguments
from genarray.cli.messages import say

EXAMPLE = "genarray rename cohort NA12878 daughter"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)
    parser.add_argument("old", metavar="OLD", help="the sample's present name")
    parser.add_argument("new", metavar="NEW", help="a name that no other sample has")


def run(options: argparse.Namespace) -> None:
    if genarray.rename_sample(options.store, options.old, options.new, rank=options.rank):
        say(options, f"renamed {options.old} to {options.new}")
    else:
        say(options, f"nothing to do: the sample is already called {options.new}")
