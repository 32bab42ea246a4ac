"""The command that writes the manual's data."""

import argparse

import genarray
from genarray.cli.arguments import argument, command


@command("genarray example data", argument("folder", "where to write the files", metavar="FOLDER"))
def example(options: argparse.Namespace) -> None:
    """Write a small simulated cohort, to try the commands on.

    It has 27 gVCFs from three populations and a trio, three later samples, a reference, a sample
    table, a pedigree, genes and annotations. The manual uses these files throughout.
    """
    genarray.write_example(options.folder)
