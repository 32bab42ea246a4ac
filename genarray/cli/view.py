"""Write a genotype slice as a multi-sample VCF."""

import argparse
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from genarray.cli import arguments, selection

if TYPE_CHECKING:
    from genarray.scan.request import Request
    from genarray.scan.snapshot import Snapshot

EXAMPLE = "genarray view cohort -r chr20:100000-101000 -s A,B,C"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_store(parser)
    selection.add_regions(parser)
    selection.add_samples(parser)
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
    from genarray.core.fields import is_per_call
    from genarray.export.output import format_of, write_vcf
    from genarray.scan.request import make_request

    if options.gvcf != (options.fasta_ref is not None):
        options.parser.error("--gvcf and -f REF go together")
    if options.no_header and (
        options.write_index or format_of(options.output, options.output_type) in "bu"
    ):
        options.parser.error("BCF and an index need the header; leave out -H")
    snapshot = selection.open_snapshot(options)
    regions = selection.regions(options, snapshot.contigs.get)
    samples = selection.samples(
        options, snapshot, lambda: make_request(snapshot, regions, None, None).samples
    )
    fields = [key for key in snapshot.fields if is_per_call(key)]
    if options.fields is not None:
        fields = [name for name in options.fields.split(",") if name]
    request = make_request(snapshot, regions, samples, fields)
    request.check_per_call("--fields")

    texts = _texts(options, snapshot, request)
    texts = itertools.islice(texts, options.no_header, 1 if options.header_only else None)
    write_vcf(texts, options.output, options.output_type, options.write_index)


def _texts(
    options: argparse.Namespace, snapshot: "Snapshot", request: "Request"
) -> Iterator[bytes]:
    """The header comes first, in one piece."""
    from genarray.export.vcf import vcf_texts
    from genarray.expression.evaluate import Expression
    from genarray.expression.names import FieldNames
    from genarray.runtime.tuning import DEFAULT_TUNING

    if options.gvcf:
        from genarray.genomicsdb.query.view import gvcf_texts

        return gvcf_texts(snapshot, request, options.fasta_ref, DEFAULT_TUNING)
    (text, excludes), where = selection.expression(options), None
    if text is not None:
        names = FieldNames(snapshot.fields, is_strict=True)
        where = Expression(text, names, excludes=excludes)
    return vcf_texts(snapshot, request, DEFAULT_TUNING, where)
