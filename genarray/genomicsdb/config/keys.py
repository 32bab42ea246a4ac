"""The top-level keys of the three files."""

from genarray.genomicsdb.config.document import Keys

# These size GenomicsDB's buffers and tiles, and never change an answer.
_TUNING = (
    "compress_tiledb_array",
    "compression_type",
    "consolidate_tiledb_array_after_load",
    "disable_delta_encode_coords",
    "disable_delta_encode_for_coords",
    "disable_delta_encode_for_offsets",
    "disable_delta_encode_offsets",
    "disable_synced_writes",
    "discard_vcf_index",
    "do_ping_pong_buffering",
    "enable_bit_shuffle_gt",
    "enable_lz4_compression_gt",
    "enable_shared_posixfs_optimizations",
    "max_num_rows_in_array",
    "num_cells_per_tile",
    "num_converter_processes",
    "num_parallel_vcf_files",
    "offload_vcf_output_processing",
    "segment_size",
    "size_per_column_partition",
    "tiledb_compression_level",
    "tiledb_compression_type",
)

# GenomicsDB reads loaders and queries with one parser, so a loader may carry these.
_QUERY_AND_OUTPUT = (
    "attributes",
    "bypass_intersecting_intervals_phase",
    "combined_vcf_records_buffer_size_limit",
    "index_output_VCF",
    "max_diploid_alt_alleles_that_can_be_genotyped",
    "max_genotype_count",
    "produce_FILTER_field",
    "produce_GT_field",
    "produce_GT_with_min_PL_value_for_spanning_deletions",
    "query_attributes",
    "query_column_ranges",
    "query_contig_intervals",
    "query_filter",
    "query_row_ranges",
    "query_sample_names",
    "reference_genome",
    "scan_full",
    "sites_only_query",
    "vcf_header_filename",
    "vcf_output_filename",
    "vcf_output_format",
)

CALLSET_SOURCES = ("callset_mapping_file", "callset_mapping", "callsets")
"""The ways in which a loader or a vid can give its callsets, in order of precedence."""

_CALLSETS = (
    *CALLSET_SOURCES,
    "bcf_buffer_streams",
    "file_division",
    "sorted_csv_files",
    "split_files_paths",
    "unsorted_csv_files",
    "vcf_buffer_streams",
)

MAPPING_KEYS = Keys("contigs", "fields", "keep_unlisted_fields", "written_by", *_CALLSETS)
"""For vid and callset files alike, since one file may be both."""

LOADER_KEYS = Keys(
    "column_partitions",
    "delete_and_create_tiledb_array",
    "discard_missing_GTs",
    "fail_if_updating",
    "ignore_cells_not_in_partition",
    "interval_padding",
    "intervals",
    "lb_callset_row_idx",
    "no_mandatory_VCF_fields",
    "packed_intervals",
    "produce_combined_vcf",
    "produce_tiledb_array",
    "row_based_partitioning",
    "row_partitions",
    "skipped_files",
    "treat_deletions_as_intervals",
    "ub_callset_row_idx",
    "vid_mapping",
    "vid_mapping_file",
    "workspace",
    "written_by",
    *_CALLSETS,
    *_TUNING,
    *_QUERY_AND_OUTPUT,
    array=("array_name",),
)
