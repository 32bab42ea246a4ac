"""Write a genotype slice as a multi-sample VCF."""

import argparse
import itertools
import sys

from genarray.cli import arguments, lists
from genarray.model.errors import QueryError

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
    parser.add_argument("-H", "--no-header", action="store_true", help="leave the header out")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="bgzipped if .gz (default: standard output)"
    )


def run(options: argparse.Namespace) -> None:
    from genarray.export.bgzf import bgzipped
    from genarray.export.output import whole_file
    from genarray.export.vcf import header_text, record_texts
    from genarray.model.fields import is_per_call
    from genarray.model.sizes import DEFAULT_SIZES
    from genarray.query.request import make_request
    from genarray.query.snapshot import Snapshot

    snapshot = Snapshot(options.store, options.array, options.snapshot)
    regions = samples = None
    if options.regions is not None:
        regions = lists.split_regions(options.regions, snapshot.contigs.get)
    elif options.regions_file is not None:
        regions = lists.read_regions(options.regions_file, snapshot.contigs.get)
    if options.samples is not None:
        samples = lists.split_samples(options.samples, snapshot.numbers)
    elif options.samples_file is not None:
        samples = lists.read_samples(options.samples_file, snapshot.numbers)
    fields = [key for key in snapshot.fields if is_per_call(key)]
    if options.fields is not None:
        fields = [name for name in options.fields.split(",") if name]
    request = make_request(snapshot, regions, samples, fields)
    if others := [name for name, field in request.fields.items() if not is_per_call(field.key)]:
        raise QueryError(f"--fields takes FORMAT fields, and {others[0]} is not one")

    header = [] if options.no_header else [header_text(snapshot, request)]
    texts = itertools.chain(header, record_texts(snapshot, request, DEFAULT_SIZES))
    if options.output in (None, "-"):
        sys.stdout.buffer.writelines(texts)
    else:
        with whole_file(options.output) as file:
            file.writelines(bgzipped(texts) if options.output.endswith((".gz", ".bgz")) else texts)
