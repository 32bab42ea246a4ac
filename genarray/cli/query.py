"""Answer a GenomicsDB query file, as gt_mpi_gather does."""

import argparse

import genarray
from genarray.cli import arguments

EXAMPLE = "mpirun -n 8 genarray query -j query.json -l loader.json --produce-Broad-GVCF"

_OUTPUTS = {
    "--print-calls": ("calls", "the calls, as JSON"),
    "--print-csv": ("csv", "the calls, as CSV"),
    "--produce-Broad-GVCF": ("gvcf", "the combined gVCF"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--json-config", metavar="QUERY", required=True, help="the query JSON"
    )
    parser.add_argument(
        "-l",
        "--loader-json-config",
        metavar="LOADER",
        help="the loader JSON, for its partitions and its vid",
    )
    arguments.add_rank(parser, "answer for partition R alone (default: for all)", "-r")
    arguments.add_snapshot(parser)
    outputs = parser.add_argument_group("outputs (default: variants, as JSON)")
    choice = outputs.add_mutually_exclusive_group()
    for flag, (output, meaning) in _OUTPUTS.items():
        choice.add_argument(flag, dest="kind", action="store_const", const=output, help=meaning)
    parser.set_defaults(kind="variants")
    parser.add_argument(
        "-O",
        "--output-format",
        choices=["v", "z", "b", "u", "bu"],
        help="of a gVCF: text, bgzipped, BCF or uncompressed BCF (default: vcf_output_format)",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="where to write (default: vcf_output_filename, else standard output)",
    )
    # GenomicsDB's tuning, which never changes an answer.
    for flags in (("-s", "--segment-size"), ("-p", "--page-size")):
        parser.add_argument(*flags, help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> None:
    query = genarray.Query(
        options.json_config,
        options.loader_json_config,
        rank=options.rank,
        snapshot=options.snapshot,
    )
    output_format = "u" if options.output_format == "bu" else options.output_format
    query.write(options.kind, options.output, output_format=output_format)
