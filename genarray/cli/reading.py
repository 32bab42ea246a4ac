"""The commands that read a store's calls."""

import argparse
import json
from dataclasses import fields

import genarray
from genarray.cli import arguments, selection
from genarray.cli.arguments import argument, command, flag, one_of, option, section, whole_number
from genarray.cli.messages import counted, inform, shown_progress, size_text
from genarray.core.errors import abridged
from genarray.export.formats import FORMATS
from genarray.flags import ViewFlags

_MOST_ARRAYS = 8
_OUTPUTS = one_of(
    arguments.shorthand("--print-calls", "print the calls as JSON", "kind", "calls"),
    arguments.shorthand("--print-csv", "print the calls as CSV", "kind", "csv"),
    arguments.shorthand("--produce-Broad-GVCF", "write the combined gVCF", "kind", "gvcf"),
)
_TABLE = argument(
    "--table",
    "calls has a row for each sample's record, and variants a row for each variant in the "
    "catalog (default: calls)",
    choices=["calls", "variants"],
)
_BIGQUERY = (
    argument(
        "--no-split-alt-info",
        "write Number=A fields as lists in the row, not inside alternate_bases",
        dest="split_alternate_allele_info_fields",
        action="store_false",
    ),
    option(
        "--null-numeric-value-replacement N",
        "the number to write for a missing value in a list (default: -2147483648)",
        type=int,
    ),
    flag(
        "--allow-malformed-records",
        "warn, instead of failing, if a Number=A field has the wrong number of values",
    ),
    option(
        "--max-row-bytes N",
        "split a site over several rows if its row would be longer than this (default: 10000000)",
        type=whole_number,
    ),
)
# By the name of the option in Python.
_FORMAT_OF = {
    "table": "parquet",
    "split_alternate_allele_info_fields": "bigquery",
    "null_numeric_value_replacement": "bigquery",
    "allow_malformed_records": "bigquery",
    "max_row_bytes": "bigquery",
}


@command("genarray info cohort --json", *arguments.STORE, arguments.JSON)
def info(options: argparse.Namespace) -> None:
    """Show a store's samples, contigs, fields and size.

    Also lists the partitions, the catalog with its annotations, and the TileDB arrays.
    """
    from genarray.scan.loaded_for import summary_text

    facts = genarray.Store(selection.reader_of(options)).info()
    if options.json:
        print(json.dumps(facts, indent=2))
        return
    for workspace, commit in facts["snapshots"].items():
        print(f"Workspace: {workspace} (snapshot {commit}, format {facts['format_version']})")
    print(f"Size: {size_text(facts['bytes'])}")
    print(f"Samples ({len(facts['samples']):,}): {abridged(facts['samples'])}")
    print(f"Contigs ({len(facts['contigs']):,}): {abridged(c['name'] for c in facts['contigs'])}")
    print(f"Fields ({len(facts['fields']):,}): {abridged((f['key'] for f in facts['fields']), 60)}")
    for each in facts["intervals"]:
        print(f"Intervals of {summary_text(each)}")
    print(f"Partitions ({len(facts['partitions']):,}):")
    for each in facts["partitions"]:
        extent = f"{each['from']} to {each['to']}"
        if rows := each["rows"]:
            extent = f"rows {rows[0]} to {'the last' if rows[1] is None else rows[1]}"
        print(
            f"  rank {each['rank']}, array {each['array']}: {extent}, "
            f"{counted(each['records'], 'record')}, {size_text(each['bytes'])}"
            + ("" if each["complete"] else ", INCOMPLETE")
        )
    if catalog := facts["catalog"]:
        standing = "" if catalog["is_current"] else ", BEHIND THE STORE"
        if not (standing or catalog["has_counts"]):
            standing = ", lacks counts, which genarray catalog adds"
        print(f"Catalog: on {catalog['reference']}, {size_text(catalog['bytes'])}{standing}")
        for source in catalog["annotations"]:
            standing = "" if source["is_current"] else "; BEHIND THE CATALOG"
            columns = abridged(source["columns"], 20)
            print(f"  {source['name']} {source['version']}: {columns}{standing}")
    print(f"TileDB arrays ({len(facts['arrays']):,}):")
    for uri in facts["arrays"][:_MOST_ARRAYS]:
        print(f"  {uri}")
    if len(facts["arrays"]) > _MOST_ARRAYS:
        print("  ... (--json lists them all)")


@command(
    "genarray view cohort -r chr20:100000-101000 -s A,B,C",
    *arguments.STORE,
    *selection.OF_SITES,
    option("--fields LIST", "the FORMAT fields to write besides GT, such as DP,GQ (default: all)"),
    one_of(
        *selection.filters("sites"),
        flag("--gvcf", "write a combined gVCF, with reference blocks; needs -f"),
    ),
    option("-f --fasta-ref REF", "the reference FASTA for --gvcf, plain or bgzipped"),
    one_of(
        flag("-H --no-header", "write the records without the header"),
        flag("--header-only", "write only the header"),
    ),
    arguments.VCF_OUTPUT,
    selection.RANK,
)
def view(options: argparse.Namespace) -> None:
    """Write genotypes as a multi-sample VCF or BCF.

    Each sample has the call that its own file gave; a reference block counts as 0/0 if it has
    reads. Nothing is called anew: for joint calling, use genarray genotype.
    """
    given = {f.name: getattr(options, f.name) for f in fields(ViewFlags) if f.name != "chosen"}
    ViewFlags(selection.flags_of(options), **given).write(selection.reader_of(options))


@command(
    "mpirun -n 8 genarray query -j query.json -l loader.json --produce-Broad-GVCF",
    option("-j --json-config QUERY", "the query JSON", required=True),
    option(
        "-l --loader-json-config LOADER", "the loader JSON, which gives the partitions and the vid"
    ),
    option("-r --rank R", "query only partition R (default: all)", type=whole_number),
    arguments.SNAPSHOT,
    section("what to write (default: the variants, as JSON)", _OUTPUTS),
    argument(
        "-O --output-format",
        f"the gVCF's format: {arguments.VCF_TYPES}; bu is the same as u "
        "(default: the query's vcf_output_format)",
        choices=["v", "z", "b", "u", "bu"],
    ),
    option(
        "-o --output FILE",
        "the file to write (default: the query's vcf_output_filename, else standard output)",
    ),
    arguments.WRITE_INDEX,
    # GenomicsDB's tuning, which never changes an answer.
    argument("-s --segment-size", argparse.SUPPRESS),
    argument("-p --page-size", argparse.SUPPRESS),
    arguments.shares_work(),
)
def query(options: argparse.Namespace) -> None:
    """Run a GenomicsDB query file, as gt_mpi_gather does.

    This is for pipelines that were built on GenomicsDB. To read a region without a query file, use
    genarray view.
    """
    given = arguments.named(options, "rank", "snapshot")
    query = genarray.Query(options.json_config, options.loader_json_config, **given)
    output_format = "u" if options.output_format == "bu" else options.output_format
    kind, index = options.kind, options.write_index
    query.write(kind or "variants", options.output, output_format=output_format, write_index=index)


@command(
    "genarray export cohort --format plink -o cohort -i 'AF > 0.01'",
    *arguments.STORE,
    argument(
        "--format",
        "the format to write; samples writes a separate VCF for each sample",
        required=True,
        type=str.lower,
        choices=FORMATS,
    ),
    option(
        "-o --output OUT",
        "a file for parquet and bigquery, a prefix for plink, or a new folder for zarr, postgres "
        "and samples",
        required=True,
    ),
    *selection.OF_SITES,
    one_of(*selection.filters("sites, calls or variants")),
    option("--fields LIST", "the fields to write, such as DP,INFO/MQ (default: all)"),
    option(
        "--rank R",
        "write only partition R's shard (default: one output, or under mpirun a shard for "
        "each partition)",
        type=whole_number,
    ),
    arguments.QUIET,
    section("with --format parquet", _TABLE, argument_default=argparse.SUPPRESS),
    section("with --format bigquery", *_BIGQUERY, argument_default=argparse.SUPPRESS),
    arguments.shares_work(),
)
def export(options: argparse.Namespace) -> None:
    """Write PLINK, Parquet, Zarr, BigQuery or PostgreSQL files.

    It can also give each sample its own VCF back. For one multi-sample VCF, use genarray view.
    """
    given = {name: value for name, value in vars(options).items() if name in _FORMAT_OF}
    if others := {_FORMAT_OF[name] for name in given} - {options.format}:
        options.parser.error(f"an option of {min(others)} does not go with {options.format}")
    # The catalog's tables count only samples that are complete in every partition.
    is_of_catalog = options.format == "postgres" or given.get("table") == "variants"
    reader, chosen = selection.opened(options, rank=None if is_of_catalog else options.rank)
    progress = shown_progress(options, "exporting")
    made = reader.export(chosen, options.format, options.output, given, options.rank, progress)
    inform(options, f"wrote {abridged(made)}" if made else "nothing to do: no partition is left")
