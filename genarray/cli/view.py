"""Write a genotype slice as a multi-sample VCF."""

import argparse
import itertools

from genarray.cli import arguments, selection

EXAMPLE = "genarray view cohort -r chr20:100000-101000 -s A,B,C"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    selection.add_regions(parser)
    selection.add_overlap(parser)
    selection.add_samples(parser)
    selection.add_thresholds(parser)
    parser.add_argument("--fields", metavar="LIST", help="FORMAT fields besides GT (default: all)")
    sites = selection.add_filter(parser, "sites")
    sites.add_argument("--gvcf", action="store_true", help="add the reference blocks; needs -f")
    parser.add_argument(
        "-f",
        "--fasta-ref",
        metavar="REF",
        help="the reference for --gvcf: a FASTA, plain or bgzipped",
    )
    parts = parser.add_mutually_exclusive_group()
    parts.add_argument("-H", "--no-header", action="store_true", help="leave the header out")
    parts.add_argument("--header-only", action="store_true", help="leave the records out")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="where to write (default: standard output)"
    )
    parser.add_argument(
        "-O",
        "--output-type",
        choices=["v", "z", "b", "u"],
        help="text, bgzipped, BCF or uncompressed BCF (default: by FILE's suffix, else v)",
    )
    parser.add_argument(
        "-W",
        "--write-index",
        action="store_true",
        help="also index FILE, which must be bgzipped or BCF",
    )


def run(options: argparse.Namespace) -> None:
    from genarray.export.output import format_of, write_vcf

    if options.gvcf != (options.fasta_ref is not None):
        options.parser.error("--gvcf and -f REF go together")
    if options.no_header and (
        options.write_index or format_of(options.output, options.output_type) in "bu"
    ):
        options.parser.error("BCF and an index need the header; leave out -H")
    reader = selection.open_reader(options)
    texts = reader.vcf(selection.chosen(options, reader), "--fields", options.fasta_ref)
    texts = itertools.islice(texts, options.no_header, 1 if options.header_only else None)
    write_vcf(texts, options.output, options.output_type, options.write_index)
