"""The options of joint genotyping, under GATK's and GLnexus's names."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from genarray.core.errors import QueryError, nearest_hint

STANDARD_GROUP, ALLELE_SPECIFIC_GROUP = "StandardAnnotation", "AS_StandardAnnotation"
_MOST_GENOTYPES = 2**20


@dataclass(frozen=True)
class GatkOptions:
    standard_min_confidence_threshold_for_calling: float = 30.0
    max_alternate_alleles: int = 6
    max_genotype_count: int = 1024
    heterozygosity: float = 0.001
    indel_heterozygosity: float = 0.000125
    heterozygosity_stdev: float = 0.01
    include_non_variant_sites: bool = False
    force_output_intervals: Any = None  # regions, in any form that a query takes
    annotate_with_num_discovered_alleles: bool = False
    annotation_group: Any = ()  # a name, or several
    hard_filters: bool = False

    def __post_init__(self) -> None:
        _check(self, "standard_min_confidence_threshold_for_calling", Real, 0, math.inf)
        _check(self, "max_alternate_alleles", Integral, 1, math.inf)
        _check(self, "max_genotype_count", Integral, 3, _MOST_GENOTYPES)
        for name in "heterozygosity", "indel_heterozygosity", "heterozygosity_stdev":
            _check(self, name, Real, 1e-12, 1)
        groups = self.annotation_group
        groups = tuple(sorted({*([groups] if isinstance(groups, str) else groups)}))
        object.__setattr__(self, "annotation_group", groups)
        if unknown := {*groups} - {STANDARD_GROUP, ALLELE_SPECIFIC_GROUP}:
            raise QueryError(
                f"there is no annotation group {min(unknown)!r}, only {STANDARD_GROUP} and "
                f"{ALLELE_SPECIFIC_GROUP}"
            )
        if self.include_non_variant_sites and self.force_output_intervals is not None:
            raise QueryError(
                "give --include-non-variant-sites or --force-output-intervals, not both"
            )


@dataclass(frozen=True)
class GlnexusOptions:
    min_AQ1: int = 10
    min_AQ2: int = 10
    min_GQ: int = 0
    snv_prior_calibration: float = 0.6
    indel_prior_calibration: float = 0.45
    no_trim_uncalled_alleles: bool = False
    # These two come only from a preset.
    revises: bool = True
    block_depth: str = "MIN_DP"

    def __post_init__(self) -> None:
        for name in "min_AQ1", "min_AQ2", "min_GQ":
            _check(self, name, Integral, 0, 9999)
        for name in "snv_prior_calibration", "indel_prior_calibration":
            _check(self, name, Real, 0, 100)


def _check(options: object, name: str, kind: type, low: float, high: float) -> None:
    value: Any = getattr(options, name)
    if not (isinstance(value, kind) and low <= getattr(options, name) <= high):
        noun = "a whole number" if kind is Integral else "a number"
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise QueryError(f"{flag_of(name)} must be {noun} {bounds}, not {value!r}")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


_WGS, _WES = GlnexusOptions(), GlnexusOptions(35, 20, 20, 0.375, 0.375)
PRESETS = {
    "DeepVariant": _WGS,
    "DeepVariantWGS": _WGS,
    "DeepVariantWES": _WES,
    "DeepVariantWES_MED_DP": replace(_WES, block_depth="MED_DP"),
    "DeepVariant_unfiltered": GlnexusOptions(0, 0, 0, revises=False),
}
GATK_OPTIONS = [each.name for each in fields(GatkOptions)]
GLNEXUS_OPTIONS = [each.name for each in fields(GlnexusOptions)][:-2]


def options_of(config: str | None, given: Mapping[str, Any]) -> GatkOptions | GlnexusOptions:
    """GATK's without a `config`. An option that is None or False counts as not given."""
    known = [*GATK_OPTIONS, *GLNEXUS_OPTIONS]
    if unknown := given.keys() - {*known}:
        raise QueryError(f"there is no option {min(unknown)}{nearest_hint(min(unknown), known)}")
    given = {name: each for name, each in given.items() if each is not None and each is not False}
    if config is None:
        if foreign := given.keys() & {*GLNEXUS_OPTIONS}:
            raise QueryError(f"{flag_of(min(foreign))} is an option of GLnexus, and needs --config")
        return GatkOptions(**given)
    preset = {name.lower(): each for name, each in PRESETS.items()}.get(config.lower())
    if preset is None:
        raise QueryError(
            f"there is no config {config!r}, only {', '.join(PRESETS)}; "
            "GATK's method is the one without --config"
        )
    if foreign := given.keys() & {*GATK_OPTIONS}:
        raise QueryError(
            f"{flag_of(min(foreign))} is an option of GATK's method, and does not go with --config"
        )
    if not preset.revises and (idle := [name for name in given if name.endswith("calibration")]):
        raise QueryError(f"{config} revises no genotype, so {flag_of(idle[0])} would do nothing")
    return replace(preset, **given)
