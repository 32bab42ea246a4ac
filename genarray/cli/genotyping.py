"""The command that joint-calls a store's gVCFs."""

import argparse
from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING

from genarray.cli import arguments, selection
from genarray.cli.arguments import command, flag, option, section, whole_number
from genarray.cli.messages import counted, inform, shown_progress
from genarray.genotyping.options import GATK_OPTIONS, GLNEXUS_OPTIONS, PRESETS, GatkOptions

if TYPE_CHECKING:
    from genarray.genotyping.summary import JointReport

_GATK = (
    option(
        "-stand-call-conf --standard-min-confidence-threshold-for-calling QUAL",
        "the minimum QUAL for a site to be written "
        f"(default: {GatkOptions.standard_min_confidence_threshold_for_calling:g})",
        type=float,
    ),
    option(
        "--max-alternate-alleles N",
        f"keep at most the N likeliest ALTs (default: {GatkOptions.max_alternate_alleles})",
        type=whole_number,
    ),
    option(
        "--max-genotype-count N",
        f"the limit on possible genotypes at a site (default: {GatkOptions.max_genotype_count})",
        type=whole_number,
    ),
    option(
        "--heterozygosity P",
        f"the prior probability of a SNP (default: {GatkOptions.heterozygosity})",
        type=float,
    ),
    option(
        "--indel-heterozygosity P",
        f"the prior probability of an indel (default: {GatkOptions.indel_heterozygosity})",
        type=float,
    ),
    option(
        "--heterozygosity-stdev S",
        f"the standard deviation of those priors (default: {GatkOptions.heterozygosity_stdev})",
        type=float,
    ),
    flag("-all-sites --include-non-variant-sites", "write every covered position; needs -f"),
    option(
        "--force-output-intervals X",
        "write every covered position in these intervals (as for -L); needs -f; may be repeated",
        action="append",
    ),
    flag("--annotate-with-num-discovered-alleles", "add NDA, the number of ALTs seen at the site"),
    option(
        "-G --annotation-group NAME",
        "AS_StandardAnnotation adds the allele-specific annotations; may be repeated",
        action="append",
    ),
    flag("--hard-filters", "set FILTER by GATK's recommended thresholds for SNPs and indels"),
    flag(
        "--allow-old-rms-mapping-quality-annotation-data",
        "accepted for GATK scripts, but not needed: gVCFs with RAW_MQ are always read",
    ),
)
_GLNEXUS = (
    option("--config NAME", f"use GLnexus's method, with a preset: {', '.join(PRESETS)}"),
    option(
        "--min-AQ1 N",
        "keep an allele if one sample supports it with this quality",
        type=whole_number,
    ),
    option(
        "--min-AQ2 N",
        "keep an allele if two samples support it with this quality",
        type=whole_number,
    ),
    option("--min-GQ N", "the minimum GQ for a copy of an allele to be counted", type=whole_number),
    option(
        "--snv-prior-calibration X",
        "the weight of the prior when a SNV genotype is revised",
        type=float,
    ),
    option(
        "--indel-prior-calibration X",
        "the weight of the prior when an indel genotype is revised",
        type=float,
    ),
    flag("--no-trim-uncalled-alleles", "keep ALTs even if no sample is called with them"),
)


@command(
    "mpirun -n 8 genarray genotype cohort -o joint.vcf.gz -W --hard-filters",
    *arguments.STORE,
    arguments.VCF_OUTPUT,
    option("--into STORE", "load the joint calls into another store; works with or without -o"),
    option(
        "-f --fasta-ref --reference REF",
        "the reference FASTA; needed only to write non-variant sites",
        dest="reference",
    ),
    option("-D --dbsnp FILE", "set ID and the DB flag from this indexed VCF or BCF"),
    section(
        "regions",
        selection.REGIONS,
        selection.INTERVALS,
        selection.OVERLAP,
        flag("--only-output-calls-starting-in-intervals", "the same as --regions-overlap pos"),
    ),
    section("samples", selection.SAMPLES),
    option(
        "--rank R",
        "write only partition R's sites (default: all sites in one output, even under mpirun)",
        type=whole_number,
    ),
    arguments.QUIET,
    section("GATK's method, which is the default", *_GATK),
    section("GLnexus's method, for DeepVariant's gVCFs (defaults: the preset's)", *_GLNEXUS),
    arguments.shares_work(),
)
def genotype(options: argparse.Namespace) -> None:
    """Joint-call the gVCFs, as GenotypeGVCFs or GLnexus does.

    Writes one multi-sample VCF or BCF. The default is GATK's method, for HaplotypeCaller's gVCFs.
    For DeepVariant's gVCFs, give --config. Under mpirun the ranks share the work, and an
    interrupted run with -o continues where it stopped.
    """
    from genarray.genotyping.run import joint_genotype
    from genarray.genotyping.settings import Settings
    from genarray.reader import Reader
    from genarray.runtime.tuning import DEFAULT_TUNING
    from genarray.scan.snapshot import Snapshot

    names = [each.name for each in fields(Settings) if each.name != "options"]
    own = arguments.named(options, *GATK_OPTIONS, *GLNEXUS_OPTIONS)
    report = joint_genotype(
        lambda: Snapshot(options.store, options.array, options.snapshot),
        DEFAULT_TUNING,
        lambda snapshot: selection.flags_of(options).selection(Reader(snapshot), is_strict=True),
        Settings(**arguments.named(options, *names), options=own),
        partial(shown_progress, options),
        partial(inform, options),
    )
    if report:
        inform(options, _summary(report))


def _summary(report: "JointReport") -> str:
    ratio = "" if report.ti_tv is None else f", Ti/Tv {report.ti_tv:.2f}"
    return (
        f"genotyped {counted(report.sites, 'site')}: {counted(report.snps, 'SNP')}, "
        f"{counted(report.indels, 'indel')}{ratio}, {report.filtered:,} filtered"
    )
