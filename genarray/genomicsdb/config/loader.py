"""The loader file, and the vid and callset mappings that it names or holds."""

import functools

from genarray.core.callsets import Callsets
from genarray.core.contigs import ContigMap
from genarray.fs.locations import LocationLike, location_of
from genarray.genomicsdb.config.callsets import parse_callsets, parse_own_callsets
from genarray.genomicsdb.config.document import (
    Document,
    Node,
    Section,
    read_bytes,
    read_document,
    read_json,
)
from genarray.genomicsdb.config.intervals import parse_intervals
from genarray.genomicsdb.config.keys import CALLSET_SOURCES, LOADER_KEYS, MAPPING_KEYS
from genarray.genomicsdb.config.own_files import follow_move
from genarray.genomicsdb.config.partitions import parse_partitions
from genarray.genomicsdb.config.settings import GvcfOptions, Loader, Partition, Vid
from genarray.genomicsdb.config.vid import parse_contigs, parse_vid

_FORMATS = {"v": "v", "z": "z", "b": "b", "bu": "u", "u": "u"}


def read_loader(path: LocationLike, rank: int = 0) -> Loader:
    """Read a loader file with its vid and callsets.

    `rank` matters only where the mapping files are per-rank lists: it picks that rank's files.
    """
    loader = _read_settings(path)
    vid_mapping = _read_mapping(loader, _vid_key(loader), rank)
    vid = parse_vid(vid_mapping)
    partitions = parse_partitions(loader, lambda: vid.contigs)
    holder = loader if any(loader.get(key) for key in CALLSET_SOURCES) else vid_mapping
    callsets = _read_callsets(holder, rank)
    per_rank = any(
        len({node.as_path(or_url=True) for node in section.many(key)}) > 1
        for section, key in ((loader, "vid_mapping_file"), (holder, "callset_mapping_file"))
    )
    lb_row, ub_row = _parse_row_bounds(loader)
    return Loader(
        origin=str(path),
        partitions=partitions,
        vid=vid,
        callsets=callsets,
        lb_row=lb_row,
        ub_row=ub_row,
        delete_and_create=loader.flag("delete_and_create_tiledb_array"),
        fail_if_updating=loader.flag("fail_if_updating"),
        treat_deletions_as_intervals=loader.flag("treat_deletions_as_intervals", default=True),
        discard_missing_gts=loader.flag("discard_missing_GTs"),
        no_mandatory_vcf_fields=loader.flag("no_mandatory_VCF_fields"),
        ignore_cells_not_in_partition=loader.flag("ignore_cells_not_in_partition"),
        produce_tiledb_array=loader.flag("produce_tiledb_array", default=True),
        produce_combined_vcf=loader.flag("produce_combined_vcf"),
        gvcf=parse_gvcf_options(loader, rank),
        only_rank=rank if per_rank else None,
        intervals=parse_intervals(loader, vid.contigs),
        skipped_files=tuple(node.as_path(or_url=True) for node in loader.many("skipped_files")),
    )


def read_layout(path: LocationLike) -> tuple[Partition, ...]:
    """Read only a loader's partitions, without warnings, and without its vid if possible."""
    loader = _read_settings(path, quiet=True)

    @functools.cache
    def read_contigs() -> ContigMap:
        # Ranks share their contigs, so any rank's vid that is on this host will do.
        files = enumerate(loader.many("vid_mapping_file"))
        rank = next(
            (rank for rank, file in files if location_of(file.as_path(or_url=True)).exists()), 0
        )
        return parse_contigs(_read_mapping(loader, _vid_key(loader), rank))

    return parse_partitions(loader, read_contigs)


def read_vid(holder: Section, rank: int) -> Vid:
    return parse_vid(_read_mapping(holder, _vid_key(holder), rank))


def read_loader_vid(path: LocationLike, rank: int) -> Vid:
    return read_vid(_read_settings(path, quiet=True), rank)


def _read_settings(path: LocationLike, quiet: bool = False) -> Section:
    document = read_document(path, quiet=quiet)
    follow_move(location_of(path), document.value)
    return document.as_section(LOADER_KEYS)


def _vid_key(loader: Section) -> str:
    return loader.preferred("vid_mapping_file", "vid_mapping") or "vid_mapping_file"


def _read_callsets(holder: Section, rank: int) -> Callsets:
    """The callsets that a loader or a vid gives, if any."""
    key = holder.preferred(*CALLSET_SOURCES)
    if key is None:
        return Callsets.of()
    if not key.endswith("_file"):
        return parse_callsets(holder if key == "callsets" else _read_mapping(holder, key, rank))
    path = _mapping_path(holder, key, rank)
    content, document = read_bytes(path), Document(path, holder.node.document.quiet)
    return parse_own_callsets(content, document) or parse_callsets(
        Node(read_json(path, content), document).as_section(MAPPING_KEYS)
    )


def _read_mapping(holder: Section, key: str, rank: int) -> Section:
    """The mapping inline under `key`, or in the rank's file that `key` names."""
    if not key.endswith("_file"):
        return holder[key].as_section(MAPPING_KEYS)
    path, quiet = _mapping_path(holder, key, rank), holder.node.document.quiet
    return read_document(path, quiet=quiet).as_section(MAPPING_KEYS)


def _mapping_path(holder: Section, key: str, rank: int) -> str:
    reference = holder[key].for_rank(rank)
    path = reference.as_path(or_url=True)
    if not location_of(path).exists():
        is_relative = not (reference.as_text().startswith("/") or "://" in reference.as_text())
        hint = "; a relative path starts at the working directory" if is_relative else ""
        raise reference.error(f"there is no file {path}{hint}")
    return path


def _parse_row_bounds(loader: Section) -> tuple[int, int | None]:
    lower = loader.integer("lb_callset_row_idx", default=0)
    node = loader.get("ub_callset_row_idx")
    if node is None:
        return lower, None
    upper = node.as_int(maximum=None)
    if upper < lower:
        raise node.mismatch(f"a row of at least lb_callset_row_idx, {lower}")
    return lower, upper


def parse_gvcf_options(section: Section, rank: int) -> GvcfOptions:
    """The keys that shape a combined gVCF, which a query and a loader share."""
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
