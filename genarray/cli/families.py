"""The command that searches families."""

import argparse

from genarray.cli import arguments, selection, table_output
from genarray.cli.arguments import argument, command, flag, named, one_of, option, repeated, section
from genarray.core.lists import split_at_commas
from genarray.families import defaults


def _limit(usage: str, help: str, default: float) -> arguments.Argument:
    return option(usage, f"{help} (default: %(default)g)", type=float, default=default)


@command(
    "genarray family cohort --model recessive --proband child -i 'af<0.01'",
    *arguments.STORE,
    argument("--model", "of inheritance", type=str.lower, choices=defaults.MODELS, required=True),
    repeated("--proband LIST", "these samples, as if affected (default: every affected child)"),
    selection.REGIONS,
    one_of(*selection.filters("rows")),
    option(
        "--genes NAME",
        "for compound-het: a source of genes, or a column such as vep.CSQ.SYMBOL "
        "(default: the source named genes, or the first GTF or GFF3)",
    ),
    flag("--parents-only", "let no relative besides the parents rule a variant out"),
    section(
        "what a call must meet",
        _limit("--min-gq N", "least GQ", defaults.MIN_GQ),
        _limit(
            "--min-dp N",
            "least depth, which is a block's MIN_DP; half as much for a male's X and Y",
            defaults.MIN_DP,
        ),
        _limit(
            "--min-ab X",
            "least share of the reads for each allele of a het, and most for one that a call lacks",
            defaults.MIN_AB,
        ),
        _limit(
            "--max-parent-alt N", "most ALT reads in a parent of a de novo", defaults.MAX_PARENT_ALT
        ),
        flag("--any-filter", "also take a proband's calls that fail FILTER or FT"),
        description="A minimum of 0 turns its test off.",
    ),
    section("the cohort for ac, an and af", selection.SAMPLES),
    *table_output.arguments("table", has_vcf=True),
)
def family(options: argparse.Namespace) -> None:
    """List the variants that fit a model of inheritance, in each affected child's family."""
    from genarray.export.variant_vcf import variant_vcf_texts
    from genarray.families.evidence import Limits
    from genarray.families.search import Question

    form = table_output.format_of(options)
    reader, chosen = selection.opened(options, in_catalog=True)
    knows = reader.snapshot.numbers.__contains__
    probands = [name for each in options.proband for name in split_at_commas(each, knows)]
    limits = Limits(**named(options, "min_gq", "min_dp", "min_ab", "max_parent_alt", "any_filter"))
    given = named(options, "model", "genes", "parents_only")
    question = Question(proband=probands if options.proband else None, limits=limits, **given)
    search = reader.family(chosen, question)
    if form != "vcf":
        return table_output.write_rows(options, form, search.rows())
    texts = variant_vcf_texts(reader.catalog, search.rows(), search.members)
    table_output.write_vcf_texts(options, texts)
