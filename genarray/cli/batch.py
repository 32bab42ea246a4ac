"""Join and filter tabix files and a store, as the recipe in a Lunaris request says."""

import argparse

import genarray

EXAMPLE = "genarray batch -r request.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-r", "--request-file", metavar="FILE", required=True, help="the request, as JSON"
    )


def run(options: argparse.Namespace) -> None:
    genarray.run_recipe(options.request_file)
