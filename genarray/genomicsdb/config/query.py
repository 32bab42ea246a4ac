"""The query file."""

import json
import os
from collections.abc import Mapping
from typing import Any

from genarray.core.contigs import ContigMap
from genarray.core.validation import STRING
from genarray.fs.locations import Location, LocationLike, location_of
from genarray.genomicsdb.config.document import Document, Node, read_document
from genarray.genomicsdb.config.keys import LOADER_KEYS
from genarray.genomicsdb.config.loader import parse_gvcf_options, read_vid
from genarray.genomicsdb.config.ranges import (
    Range,
    parse_column_ranges,
    parse_contig_intervals,
    parse_row_ranges,
)
from genarray.genomicsdb.config.settings import GvcfOptions, Vid

EVERYTHING: Range = (0, 2**63 - 2)

_PER_RANK = ("workspace", "array", "query_column_ranges", "query_row_ranges")
_SELECTIONS = (
    "query_column_ranges",
    "query_contig_intervals",
    "query_row_ranges",
    "query_sample_names",
)


class QueryFile:
    """Most keys may have an entry for each rank, and ranges need the store's contigs."""

    def __init__(self, query: LocationLike | Mapping[str, Any]) -> None:
        if isinstance(query, Mapping):
            node = Node(
                json.loads(json.dumps(dict(query), default=os.fspath)), Document("the query")
            )
        else:
            node = read_document(query)
        self.origin = node.document.origin
        self._section = section = node.as_section(LOADER_KEYS)
        self._scans_all = section.flag("scan_full")
        if not (self._scans_all or any(key in section for key in _SELECTIONS)):
            raise node.error(f"expected scan_full, or one of the keys {', '.join(_SELECTIONS)}")
        for first, second in (_SELECTIONS[:2], _SELECTIONS[2:], ("attributes", "query_attributes")):
            if section.many(first) and section.many(second):
                raise section[second].error(f"a query cannot also have {first}")
        listed = section.many("attributes") or section.many("query_attributes")
        self.attributes = [each.as_text() for each in listed]
        expression = section.get("query_filter")
        self.filter = expression.as_kind(STRING).strip() or None if expression else None
        self.skips_earlier_calls = section.flag("bypass_intersecting_intervals_phase")
        self.rank_count = max(1, *(len(section.many(key)) for key in _PER_RANK))
        outputs = [each.as_path() for each in section.many("vcf_output_filename") if each.value]
        self.has_own_outputs = len({*outputs}) > 1
        if self.has_own_outputs and len({*outputs}) < len(outputs):
            raise section["vcf_output_filename"].error("give all ranks one file, or each its own")
        self.rank_count = max(self.rank_count, len(outputs) * self.has_own_outputs)

    def workspace(self, rank: int) -> Location | None:
        path = self._section.optional_path("workspace", rank, or_url=True)
        return location_of(path) if path else None

    def array(self, rank: int) -> str | None:
        node = self._section.get("array")
        return node.for_rank(rank).as_text() if node else None

    def vid(self, rank: int) -> Vid | None:
        has_vid = "vid_mapping_file" in self._section or "vid_mapping" in self._section
        return read_vid(self._section, rank) if has_vid else None

    def gvcf(self, rank: int) -> GvcfOptions:
        return parse_gvcf_options(self._section, rank)

    def columns(self, rank: int, contigs: ContigMap) -> list[Range]:
        if self._selects("query_column_ranges"):
            return parse_column_ranges(self._section["query_column_ranges"].for_rank(rank), contigs)
        if self._selects("query_contig_intervals"):
            return parse_contig_intervals(self._section["query_contig_intervals"], contigs)
        return [EVERYTHING]

    def rows(self, rank: int) -> list[Range] | None:
        if self._selects("query_row_ranges"):
            return parse_row_ranges(self._section["query_row_ranges"].for_rank(rank))
        return None

    def sample_names(self) -> list[str] | None:
        if self._selects("query_sample_names"):
            return list(
                dict.fromkeys(n.as_text() for n in self._section.many("query_sample_names"))
            )
        return None

    def _selects(self, key: str) -> bool:
        return bool(self._section.many(key)) and not self._scans_all
