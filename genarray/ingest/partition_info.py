"""A partition, in the terms in which a caller reads its input."""

from collections.abc import Iterator
from dataclasses import dataclass

from genarray.core.contigs import ContigMap
from genarray.genomicsdb.config.settings import Partition


@dataclass(frozen=True)
class PartitionInfo:
    """Iterating over it gives its `regions`."""

    rank: int
    regions: list[str]
    """In column order, as bcftools, cyvcf2 and pysam take them: `chr1`, `chr1:9-` or `chr1:1-8`."""
    intervals: list[tuple[str, int, int]]
    """The same as contig, first and last position: 1-based and inclusive."""
    rows: range | None
    """For a row partition, the rows that it stores."""

    def __iter__(self) -> Iterator[str]:
        return iter(self.regions)


def describe_partition(partition: Partition, contigs: ContigMap) -> PartitionInfo:
    regions, intervals = [], []
    for contig in contigs:
        first = max(partition.begin - contig.offset, 0) + 1
        last = min(partition.stop - contig.offset, contig.length)
        if first <= last:
            is_whole = (first, last) == (1, contig.length)
            stated = last if last < contig.length else ""  # and so the telomere too
            regions.append(contig.name if is_whole else f"{contig.name}:{first}-{stated}")
            intervals.append((contig.name, first, last))
    rows = range(*partition.rows) if partition.rows else None
    return PartitionInfo(partition.rank, regions, intervals, rows)
