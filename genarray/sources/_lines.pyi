from collections.abc import Callable

from genarray.model.contigs import Contig
from genarray.sources._blocks import BlockBuilder
from genarray.sources._records import TextRecords

TRAILER: bytes
"""Must follow the text that is fed, since numbers are read a word at a time."""

class LineReader:
    """Takes the records that overlap columns `begin` to `stop`, but for the first `skip` of them.

    `contig_for` is asked once about each contig, and returns None to leave its records out.
    """

    taken: int
    """Records that overlapped the columns so far, the skipped ones included."""
    crossing: int
    """Those of them that start before `begin`."""
    column: int
    """Where the latest of them starts."""
    offset: int
    """How much of the text the latest `feed` used; after an error, where the bad line starts."""
    line_number: int
    """Lines fed before that offset."""

    def __init__(
        self,
        records: TextRecords,
        blocks: BlockBuilder | None,
        contig_for: Callable[[str], Contig | None],
        begin: int,
        stop: int,
        skip: int,
    ) -> None: ...
    def feed(self, text: bytes, final: bool) -> bool:
        """Read whole lines. Returns True if it paused because the builders need emptying.

        Unless `final`, the last whole line is only looked at, to see whether it starts inside the
        record before it, and must be fed again.
        """

    def spans(self) -> list[tuple[int, int]]:
        """For each contig, the columns from the first record taken to the last."""
