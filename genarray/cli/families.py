"""The command that searches families."""

import argparse

from genarray.cli import arguments, selection, table_output
from genarray.cli.arguments import argument, command, flag, named, one_of, option, repeated, section
from genarray.families import defaults


def _limit(usage: str, help: str, default: float) -> arguments.Argument:
    return option(usage, f"{help} (default: %(default)g)", type=float, default=default)


@command(
    "genarray family cohort --model recessive --proband child -i 'af<0.01'",
    *arguments.STORE,
    argument(
        "--model",
        "the model of inheritance",
        type=str.lower,
        choices=defaults.MODELS,
        required=True,
    ),
    repeated(
        "--proband LIST",
        "search for these samples, as if affected, in place of every affected child",
    ),
    section("regions", selection.REGIONS),
    one_of(*selection.filters("rows")),
    option(
        "--genes NAME",
        "for compound-het: the annotation source that has the genes, or a column such as "
        "vep.CSQ.SYMBOL (default: the source named genes, or the first GTF or GFF3)",
    ),
    flag(
        "--parents-only", "do not rule variants out by the genotypes of siblings or other relatives"
    ),
    section(
        "quality that a call needs",
        _limit("--min-gq N", "minimum GQ", defaults.MIN_GQ),
        _limit(
            "--min-dp N",
            "minimum depth (MIN_DP in a reference block); halved on a male's X and Y",
            defaults.MIN_DP,
        ),
        _limit(
            "--min-ab X",
            "allele balance: the minimum fraction of reads for each allele of a het, and the "
            "maximum for an allele that was not called",
            defaults.MIN_AB,
        ),
        _limit(
            "--max-parent-alt N",
            "for de-novo: maximum ALT reads in a parent",
            defaults.MAX_PARENT_ALT,
        ),
        flag("--any-filter", "also accept a proband's calls that fail FILTER or FT"),
        description="Set a minimum to 0 to turn its test off.",
    ),
    section("samples to count in ac, an and af", selection.SAMPLES),
    table_output.arguments("table", has_vcf=True),
)
def family(options: argparse.Namespace) -> None:
    """Find de novo, recessive and other variants in families.

    Lists the variants that fit a model of inheritance in each affected child's family. It needs a
    catalog (genarray catalog) and a pedigree (genarray samples --set). The model compound-het also
    needs genes (genarray annotate).
    """
    from genarray.export.variant_vcf import variant_vcf_texts
    from genarray.families.evidence import Limits
    from genarray.families.search import Question

    form = table_output.format_of(options)
    reader, chosen = selection.opened(options, in_catalog=True)
    probands = selection.samples_in(options.proband, reader) if options.proband else None
    limits = Limits(**named(options, "min_gq", "min_dp", "min_ab", "max_parent_alt", "any_filter"))
    given = named(options, "model", "genes", "parents_only")
    question = Question(proband=probands, limits=limits, **given)
    search = reader.family(chosen, question)
    if form != "vcf":
        return table_output.write_rows(options, form, search.rows())
    texts = variant_vcf_texts(reader.catalog, search.rows(), search.members)
    table_output.write_vcf_texts(options, texts)
