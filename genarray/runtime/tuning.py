"""Every size that shapes a load or a scan. None of them changes an answer."""

from dataclasses import dataclass

MIB = 2**20

DEFAULT_PATIENCE = 60.0
"""Seconds without a heartbeat, after which a worker is taken for dead."""


@dataclass(frozen=True)
class Tuning:
    window: int = 4096
    """Columns in which the blocks of one run start."""
    band: int = 2048
    """Samples in one cell of a multi-sample file."""
    packed_band: int = 16
    """Samples in the average cell, from which genotypes and decimals are packed."""
    batch_sources: int = 128
    """Files whose cells are sorted together, and so share tiles."""
    open_sources: int = 1024
    """Files that are read side by side, and so share a segment."""
    open_bytes: int = 96 * MIB
    """Memory for those files. Fewer are read side by side if they would take more."""
    chunk_bytes: int = 2 * MIB
    """Text tokenised at once."""
    gap_bytes: int = MIB // 8
    """Of a file, between two intervals, from which a load seeks past them."""
    batch_bytes: int = 64 * MIB
    """Tokenised data held before it is sorted and written."""
    segment_bytes: int = 3072 * MIB
    """Tokenised data in one segment; about a third as much is stored."""
    short_span: int = 1024
    """The longest record of the first length class."""
    mark_bytes: int = MIB // 4
    """Data between the marks by which a scan plans its steps."""
    step_bytes: int = 16 * MIB
    """Stored data that a scan decodes at once."""
    piece_bytes: int = 256 * MIB
    """Stored data that is joint-called as one piece, which is kept if the run is killed."""
    slice_calls: int = 2**19
    """Calls in one streamed genotype slice."""
    pair_bytes: int = 16 * MIB
    """Counts of the pairs of samples whose kinship is estimated together."""
    page_rows: int = 2**15
    """Spellings in one page of the catalog, and rows in one chunk of a page of counts."""
    count_page_bytes: int = 32 * MIB
    """Chunks in one page of counts."""
    counted_sources: int = 256
    """Files whose samples are counted together, at all the sites that any of them has."""

    @property
    def held_bytes(self) -> int:
        return min(self.batch_bytes, self.segment_bytes)


DEFAULT_TUNING = Tuning()
