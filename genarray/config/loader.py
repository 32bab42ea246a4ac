"""The loader file, and the vid and callset mappings that it names or holds."""

import functools
import os
from collections.abc import Callable
from typing import TypeVar

from genarray.config.callsets import parse_callsets
from genarray.config.document import Node, Section, read_document
from genarray.config.keys import CALLSET_SOURCES, LOADER_KEYS, MAPPING_KEYS
from genarray.config.partitions import ContigSource, listed_place, parse_partitions
from genarray.config.settings import Callset, Loader, Partition, Vid
from genarray.config.vid import parse_contigs, parse_vid
from genarray.model.contigs import ContigMap

T = TypeVar("T")


def read_loader(path: str | os.PathLike[str], rank: int | None = None) -> Loader:
    """Read a loader file with its vid and callsets.

    `rank` matters only where the mapping files are per-rank lists: it picks that rank's files.
    Without it, all of the files are read, and they must agree.
    """
    loader = read_document(path).as_section(LOADER_KEYS)
    place = None if rank is None else listed_place(*_read_quietly(path), rank)
    vid_key = _vid_key(loader)
    vid_mappings = _read_mappings(loader, vid_key, place)
    vid = _agreed(loader[vid_key], [parse_vid(mapping) for mapping in vid_mappings], _vid_content)
    partitions = parse_partitions(loader, lambda: vid.contigs)
    if any(key in loader for key in CALLSET_SOURCES):
        callsets = _read_callsets(loader, place)
    else:
        callsets = _agreed(loader[vid_key], [_read_callsets(each, place) for each in vid_mappings])
    lb_row, ub_row = _parse_row_bounds(loader)
    return Loader(
        origin=os.fspath(path),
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
        reference_genome=loader.optional_path("reference_genome", place or 0),
    )


def read_layout(path: str | os.PathLike[str]) -> tuple[Partition, ...]:
    """Read only a loader's partitions, without warnings, and without its vid if possible."""
    return parse_partitions(*_read_quietly(path))


def _read_quietly(path: str | os.PathLike[str]) -> tuple[Section, ContigSource]:
    loader = read_document(path, quiet=True).as_section(LOADER_KEYS)

    @functools.cache
    def read_contigs() -> ContigMap:
        # Ranks share their contigs, so any rank's vid that is on this host will do.
        files = enumerate(loader.many("vid_mapping_file"))
        place = next((place for place, file in files if os.path.exists(file.as_path())), 0)
        [mapping] = _read_mappings(loader, _vid_key(loader), place)
        return parse_contigs(mapping)

    return loader, read_contigs


def _vid_key(loader: Section) -> str:
    return loader.preferred("vid_mapping_file", "vid_mapping") or "vid_mapping_file"


def _vid_content(vid: Vid) -> object:
    return list(vid.contigs), vid.fields, vid.keep_unlisted_fields


def _read_callsets(holder: Section, place: int | None) -> tuple[Callset, ...]:
    """The callsets that a loader or a vid gives, if any."""
    key = holder.preferred(*CALLSET_SOURCES)
    if key is None:
        return ()
    mappings = [holder] if key == "callsets" else _read_mappings(holder, key, place)
    return _agreed(holder[key], [parse_callsets(mapping) for mapping in mappings])


def _read_mappings(holder: Section, key: str, place: int | None) -> list[Section]:
    """The mapping inline under `key`, or one for each distinct file that `key` names."""
    node = holder[key]
    if not key.endswith("_file"):
        return [node.as_section(MAPPING_KEYS)]
    references = node.as_one_or_many() if place is None else [node.for_place(place)]
    if not references:
        raise node.mismatch("at least one file")
    mappings = []
    for path, reference in {reference.as_path(): reference for reference in references}.items():
        if not os.path.exists(path):
            is_relative = not reference.as_text().startswith(("/", "file:"))
            hint = "; a relative path starts at the working directory" if is_relative else ""
            raise reference.error(f"there is no file {path}{hint}")
        mappings.append(read_document(path, quiet=node.document.quiet).as_section(MAPPING_KEYS))
    return mappings


def _agreed(node: Node, readings: list[T], content: Callable[[T], object] = lambda x: x) -> T:
    """What the files of a per-rank list all say."""
    first, *others = readings
    if any(content(other) != content(first) for other in others):
        raise node.error("the ranks' files differ, so load each partition with --rank")
    return first


def _parse_row_bounds(loader: Section) -> tuple[int, int | None]:
    lower = loader.integer("lb_callset_row_idx", default=0)
    node = loader.get("ub_callset_row_idx")
    if node is None:
        return lower, None
    upper = node.as_int(maximum=None)
    if upper < lower:
        raise node.mismatch(f"a row of at least lb_callset_row_idx, {lower}")
    return lower, upper
