"""The keys that shape a combined gVCF, which a query and a loader share."""

from genarray.genomicsdb.config.document import Section
from genarray.genomicsdb.config.settings import GvcfOptions

_FORMATS = {"v": "v", "z": "z", "b": "b", "bu": "u", "u": "u"}


def parse_gvcf_options(section: Section, rank: int) -> GvcfOptions:
    default, output_format = GvcfOptions(), section.get("vcf_output_format")
    return GvcfOptions(
        reference=section.optional_path("reference_genome", rank),
        header_template=section.optional_path("vcf_header_filename", rank),
        output=section.optional_path("vcf_output_filename", rank),
        output_format=(
            output_format.as_choice(_FORMATS)
            if output_format and output_format.value != ""
            else None
        ),
        writes_index=section.flag("index_output_VCF"),
        produce_gt=section.flag("produce_GT_field"),
        least_pl_gt=section.flag("produce_GT_with_min_PL_value_for_spanning_deletions"),
        produce_filter=section.flag("produce_FILTER_field"),
        sites_only=section.flag("sites_only_query"),
        max_alts=section.integer(
            "max_diploid_alt_alleles_that_can_be_genotyped", default=default.max_alts
        ),
        max_genotypes=section.integer("max_genotype_count", default=default.max_genotypes),
    )
