"""Write a genotype slice as a multi-sample VCF."""

import argparse
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from genarray.cli import arguments, lists
from genarray.model.errors import QueryError

if TYPE_CHECKING:
    from genarray.query.request import Request
    from genarray.query.snapshot import Snapshot

EXAMPLE = "genarray view cohort -r chr20:100000-101000 -s A,B,C"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    regions, samples = parser.add_mutually_exclusive_group(), parser.add_mutually_exclusive_group()
    regions.add_argument("-r", "--regions", metavar="LIST", help="such as chr1,chr2:100-200")
    regions.add_argument(
        "-R", "--regions-file", metavar="FILE", help="lines of regions, CHROM POS [END], or a .bed"
    )
    samples.add_argument("-s", "--samples", metavar="LIST", help="such as A,B,C, in that order")
    samples.add_argument("-S", "--samples-file", metavar="FILE", help="a sample on each line")
    parser.add_argument("--fields", metavar="LIST", help="FORMAT fields besides GT (default: all)")
    sites = parser.add_mutually_exclusive_group()
    sites.add_argument("-i", "--include", metavar="EXPR", help="keep the sites that match")
    sites.add_argument("-e", "--exclude", metavar="EXPR", help="leave out the sites that match")
    sites.add_argument("--gvcf", action="store_true", help="add the reference blocks; needs -f")
    parser.add_argument("-f", "--fasta-ref", metavar="REF", help="FASTA, plain or bgzipped")
    parts = parser.add_mutually_exclusive_group()
    parts.add_argument("-H", "--no-header", action="store_true", help="leave the header out")
    parts.add_argument("--header-only", action="store_true", help="leave the records out")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "-O",
        "--output-type",
        choices=["v", "z", "b", "u"],
        help="text, bgzipped, BCF or uncompressed BCF (default: by FILE's suffix, else v)",
    )
    parser.add_argument("-W", "--write-index", action="store_true", help="of FILE, if z or b")


def run(options: argparse.Namespace) -> None:
    from genarray.export.output import format_of, write_vcf
    from genarray.model.fields import is_per_call
    from genarray.query.request import make_request
    from genarray.query.snapshot import Snapshot

    if options.gvcf != (options.fasta_ref is not None):
        options.parser.error("--gvcf and -f REF go together")
    if options.no_header and (
        options.write_index or format_of(options.output, options.output_type) in "bu"
    ):
        options.parser.error("BCF and an index need the header; leave out -H")
    snapshot = Snapshot(options.store, options.array, options.snapshot)
    regions = samples = None
    if options.regions is not None:
        regions = lists.split_regions(options.regions, snapshot.contigs.get)
    elif options.regions_file is not None:
        regions = lists.read_regions(options.regions_file, snapshot.contigs.get)
    listed = options.samples_file if options.samples is None else options.samples
    if listed is not None:
        # As in bcftools, a ^ before the list or the file's name asks for all the other samples.
        is_inverted = listed.startswith("^") and listed not in snapshot.numbers
        read = lists.read_samples if options.samples is None else lists.split_samples
        samples = read(listed[is_inverted:], snapshot.numbers)
        if is_inverted:
            left_out = {*make_request(snapshot, [], samples, None).samples}
            everyone = make_request(snapshot, regions, None, None).samples
            samples = [name for name in everyone if name not in left_out]
    fields = [key for key in snapshot.fields if is_per_call(key)]
    if options.fields is not None:
        fields = [name for name in options.fields.split(",") if name]
    request = make_request(snapshot, regions, samples, fields)
    if others := [name for name, field in request.fields.items() if not is_per_call(field.key)]:
        raise QueryError(f"--fields takes FORMAT fields, and {others[0]} is not one")

    texts = _texts(options, snapshot, request)
    texts = itertools.islice(texts, options.no_header, 1 if options.header_only else None)
    write_vcf(texts, options.output, options.output_type, options.write_index)


def _texts(
    options: argparse.Namespace, snapshot: "Snapshot", request: "Request"
) -> Iterator[bytes]:
    """The header comes first, in one piece."""
    from genarray.export.vcf import vcf_texts
    from genarray.model.sizes import DEFAULT_SIZES
    from genarray.query.expression.evaluate import Expression
    from genarray.query.expression.names import Names

    if options.gvcf:
        from genarray.compat.view import gvcf_texts

        return gvcf_texts(snapshot, request, options.fasta_ref, DEFAULT_SIZES)
    text, where = options.include if options.exclude is None else options.exclude, None
    if text is not None:
        names = Names(snapshot.fields, is_strict=True)
        where = Expression(text, names, excludes=options.exclude is not None)
    return vcf_texts(snapshot, request, DEFAULT_SIZES, where)
