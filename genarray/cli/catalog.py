"""The commands that make, annotate and read the catalog."""

import argparse
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import genarray
from genarray.cli import arguments, selection, table_output
from genarray.cli.arguments import argument, command, flag, named, one_of, option, repeated, section
from genarray.cli.messages import counted, inform, say
from genarray.core.errors import GenarrayWarning, abridged

if TYPE_CHECKING:
    import pyarrow as pa

    from genarray.catalog.outcomes import CatalogReport
    from genarray.catalog.reader import Catalog

_SECONDS_BETWEEN_LINES = 10
_COUNTS = "het", "hom_alt", "hom_ref", "other_alt", "no_call", "ac", "an", "af"
_ZYGOSITIES = {
    "het": "heterozygous",
    "hom-alt": "homozygous for the ALT",
    "hom-ref": "homozygous for REF",
    "other-alt": "called with another ALT, but not this one",
    "no-call": "not called",
    "carrier": "het or hom-alt, or have a record of the variant without GT",
    "non-carrier": "hom-ref or other-alt",
}
_ZYGOSITY_LISTS = [
    repeated(f"--{kind} LIST", f"keep the variants at which these samples are {meaning}")
    for kind, meaning in _ZYGOSITIES.items()
]


@command(
    "mpirun -n 8 genarray catalog cohort --reference GRCh38.fa",
    *arguments.UPKEEP_STORE,
    option("-f --reference REF", "the reference FASTA, plain or bgzipped; required the first time"),
    arguments.list_option(
        "--aliases FILE", "a file of other names for contigs, with one contig's names on each line"
    ),
    one_of(
        flag("--prune", "delete the variants that only removed samples had"),
        flag("--drop", "delete the whole catalog, with its variant ids and annotations"),
    ),
    arguments.QUIET,
)
def catalog(options: argparse.Namespace) -> None:
    """Build the catalog: each variant once, with its counts.

    The catalog splits, trims and left-aligns every ALT, so that a variant is found however its
    caller wrote it. The commands variants, lookup, annotate, family, stats and report need a
    catalog. Build it once; later loads keep it up to date.
    """
    if options.drop:
        if options.reference or options.aliases:
            options.parser.error("--drop takes no reference; make the new catalog afterwards")
        genarray.drop_catalog(options.store, rank=options.rank)
        return say(options, "the store now has no catalog")
    told = time.monotonic()

    def tell(work: str, rank: int, fraction: float) -> None:
        nonlocal told
        if not options.quiet and time.monotonic() > told + _SECONDS_BETWEEN_LINES:
            told = time.monotonic()
            say(options, f"partition {rank}: {work}{fraction:.0%}")

    given = named(options, "aliases", "prune", "rank")
    given |= {"_on_step": partial(tell, ""), "_on_counting": partial(tell, "counting, ")}
    report = genarray.build_catalog(options.store, options.reference, **given)
    if not options.quiet:
        _summarise(options, report)


def _summarise(options: argparse.Namespace, report: "CatalogReport") -> None:
    from genarray.catalog.outcomes import RECORDS, SKIPPED, skipped_unit

    if report.parts:
        records = counted(report.total(RECORDS), "variant record")
        say(options, f"catalogued {records}: {counted(report.new_variants, 'new variant')}")
    elif report.counted_parts:
        say(options, "stored the counts that the catalog lacked")
    elif report.indexed_parts and not options.prune:
        say(options, "indexed the records' IDs")
    elif not options.prune:
        say(options, "nothing to do: the catalog is up to date")
    outcomes = {each for _, each in report.counts} - {RECORDS}
    for outcome in sorted(outcomes, key=lambda each: (each in SKIPPED, each)):
        contigs = abridged((contig for contig, each in report.counts if each == outcome), 4)
        total = report.total(outcome)
        if outcome in SKIPPED:
            what = f"{counted(total, skipped_unit(outcome))} skipped, as {outcome}"
        else:
            nouns, _, change = outcome.partition(" ")
            what = f"{counted(total, nouns.removesuffix('s'))} {change}"
        say(options, f"  {what} ({contigs})")
    if options.prune:
        say(options, "pruned; genarray vacuum --now deletes the old pages")


@command(
    "genarray variants cohort --het child --hom-ref mother,father --min-gq 20 -i 'af<0.01'",
    *arguments.STORE,
    *selection.OF_VARIANTS,
    one_of(
        *selection.filters("variants"),
        flag(
            "--modified",
            "list the records that were split, left-aligned or trimmed, not the variants",
        ),
        flag("--tallies", "count the alleles that the catalog skipped or changed in each file"),
    ),
    option(
        "--by COLUMN",
        "count separately for each value of this sample table column, such as population",
    ),
    section(
        "genotypes of particular samples",
        *_ZYGOSITY_LISTS,
        description="A sample that is named in several lists may match any of them.",
    ),
    repeated(
        "--calls LIST", "add columns with these samples' GT, depths and GQ; --carrier adds them too"
    ),
    table_output.arguments("tsv", has_vcf=True),
    selection.RANK,
)
def variants(options: argparse.Namespace) -> None:
    """List variants with their frequencies and annotations.

    Prints one row for each variant in the catalog, with its genotype counts, AC, AN and AF among
    the chosen samples. Run genarray catalog first.
    """
    from genarray.catalog.tallies import tallies

    form = table_output.format_of(options)
    reader, chosen = selection.opened(options, in_catalog=True)
    zygosity: dict[str, list[str]] = {}
    for kind in _ZYGOSITIES:
        for name in selection.samples_in(getattr(options, kind.replace("-", "_")), reader):
            zygosity.setdefault(name, []).append(kind)
    if (options.modified or options.tallies) and (zygosity or chosen.thresholds or options.by):
        options.parser.error(
            "--modified and --tallies take no zygosities, --by, --min-gq or --min-dp"
        )
    if options.tallies and (chosen.region or options.rank is not None):
        options.parser.error("--tallies are of whole files, and take no regions or --rank")
    if (options.modified or options.tallies) and (options.calls or form == "vcf"):
        options.parser.error("--modified and --tallies take no --calls, and are not written as VCF")
    calls = selection.samples_in(options.calls, reader)
    if form == "vcf":
        if options.by:
            options.parser.error("a VCF has one line for a variant, so it cannot have --by")
        texts = reader.variants_vcf(chosen, zygosity, options.rank, calls)
        return table_output.write_vcf_texts(options, texts)
    if options.tallies:
        rows = tallies(reader.catalog, chosen.samples).to_reader()
    elif options.modified:
        rows = reader.modified(chosen, options.rank)
    else:
        rows = reader.variants(chosen, zygosity, rank=options.rank, by=options.by, calls=calls)
    table_output.write_rows(options, form, rows)


@command(
    "genarray lookup cohort chr7:117559590:ATCT:A",
    *arguments.STORE,
    argument(
        "variants",
        "CHROM:POS:REF:ALT (it need not be normalised), a variant_id, an rsID or a gene; or a "
        "list, table, VCF or BCF of variants (- reads standard input)",
        metavar="VARIANT",
        nargs="+",
    ),
    section("samples", selection.SAMPLES),
    flag("--all", "also list the samples that are not carriers"),
    selection.THRESHOLDS,
    table_output.arguments("table"),
)
def lookup(options: argparse.Namespace) -> None:
    """Show who carries a variant, and with what evidence.

    Prints each variant's counts and annotations, and then each carrier's genotype, depths and GQ.
    Run genarray catalog first.
    """
    from genarray.catalog.lookup import find_variants
    from genarray.catalog.reader import IDENTITY
    from genarray.catalog.variants import EVERY_KIND
    from genarray.export.output import write_by_suffix
    from genarray.export.tables import json_texts

    form = table_output.format_of(options)
    reader, chosen = selection.opened(options, in_catalog=True)
    found = find_variants(reader.catalog, *_asked_for(reader.catalog, options.variants))
    calls = reader.carriers(chosen, EVERY_KIND if options.all else "carrier", found).read_all()
    for problem in dict.fromkeys(found.unanswered):
        warnings.warn(f"not looked up: {problem}", GenarrayWarning, stacklevel=2)
    for text in found.unseen:
        say(options, f"{text} has not been seen")
    if form == "tsv":
        return table_output.write_rows(options, form, calls.to_reader())
    seen = reader.variants(chosen, None, found).read_all().to_pylist()
    rows = defaultdict(list)
    for row, number in enumerate(calls["variant_id"].to_pylist()):
        rows[number].append(row)
    details = calls.drop_columns([*IDENTITY.names, "end", *(f.name for f in reader.catalog.svlen)])
    owns = (rows[each["variant_id"]] for each in seen)
    pairs = zip(seen, (details.take(own) if own else details[:0] for own in owns), strict=True)
    if form == "json":
        texts = json_texts(each | {"carriers": table.to_pylist()} for each, table in pairs)
    else:
        texts = (text for n, pair in enumerate(pairs) for text in (b"\n" * (n > 0), *_shown(*pair)))
    write_by_suffix(texts, options.output)


def _asked_for(catalog: "Catalog", arguments: list[str]) -> tuple[list[str], list[str]]:
    """Those that were typed, and those in files."""
    from genarray.catalog.lookup import is_listed_variant, is_variant
    from genarray.formats.variant_files import read_variants

    typed, in_files = [], []
    for text in arguments:
        if text != "-" and (is_variant(text) or not os.path.exists(text) or os.path.isdir(text)):
            typed.append(text)
        elif variants := read_variants(text, partial(is_listed_variant, catalog)):
            in_files += variants
        else:
            warnings.warn(f"{text} has no variant", GenarrayWarning, stacklevel=2)
    return typed, in_files


def _shown(variant: dict[str, Any], calls: "pa.Table") -> Iterator[bytes]:
    from genarray.catalog.lookup import spelling_of
    from genarray.export.tables import aligned_text, shown

    lines = [f"{spelling_of(variant)}  id {variant['variant_id']}"]
    lines.append("  ".join(f"{name} {shown(variant[name])}" for name in _COUNTS))
    lines += [f"{key} {shown(value)}" for key, value in variant.items() if "." in key]
    yield "".join(f"{line}\n" for line in lines).encode()
    if len(calls):
        filled = [name for name in calls.column_names if calls[name].null_count < len(calls)]
        yield aligned_text(calls.select([name for name in filled if name != "file"]))


@command(
    "genarray annotate cohort clinvar.vcf.gz --version 2026-12 --columns CLNSIG,CLNDN",
    *arguments.UPKEEP_STORE,
    argument(
        "files",
        "a bgzipped, indexed VCF or TSV of variants, or a BED, GFF3 or GTF of genes",
        metavar="FILE",
        nargs="*",
    ),
    argument(
        "--name",
        "a name for the source; its columns are called NAME.COLUMN (default: the file's name "
        "up to the first dot)",
    ),
    argument(
        "--version", "a label for the source's release; a new label annotates every variant again"
    ),
    option(
        "-c --columns LIST",
        "the columns to attach, such as AF,CSQ.IMPACT; write COLUMN:String to set a type",
    ),
    one_of(
        option(
            "--write-sites VCF",
            "write the variants that are not yet annotated to this file, as input for a tool "
            "such as VEP",
        ),
        flag("--drop", "delete the source named by --name"),
    ),
    arguments.QUIET,
    arguments.shares_work(unless="write_sites"),
    arguments.reads_store,
)
def annotate(options: argparse.Namespace) -> None:
    """Attach ClinVar, gnomAD or VEP columns, or genes, to variants.

    The columns then appear in variants and lookup and can be used in filters, and a gene's name can
    be used as a region. Loading samples does not annotate their new variants: run annotate without
    FILE to catch up. Run genarray catalog first.
    """
    if (options.write_sites or options.drop) and (options.files or options.columns):
        options.parser.error("--write-sites and --drop take no FILE and no columns")
    if options.drop:
        if not options.name:
            options.parser.error("--drop needs --name")
        return genarray.drop_annotation(options.store, options.name, rank=options.rank)
    if options.write_sites:
        store = genarray.Store(selection.reader_of(options))
        return store.write_sites(options.write_sites, name=options.name, version=options.version)
    columns = options.columns and [n.strip() for n in options.columns.split(",") if n.strip()]
    given = named(options, "name", "version", "rank")
    reports = genarray.annotate(options.store, options.files, columns=columns, **given)
    for each in reports:
        source, new = f"{each.name} {each.version}", counted(each.looked_up, "new variant")
        if each.features:
            inform(options, f"{source}: {counted(each.features, 'feature')}, attached by overlap")
        else:
            inform(options, f"{source}: found {each.found:,} of {new}")
        if each.is_behind:
            say(options, f"warning: {source} lacks newer variants; --write-sites lists them")
    if not reports:
        inform(options, "nothing to do")
