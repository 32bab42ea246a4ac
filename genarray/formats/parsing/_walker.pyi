from collections.abc import Callable

from genarray.core.contigs import Contig
from genarray.formats.parsing._blocks import BlockBuilder
from genarray.formats.parsing._columns import RecordColumns
from genarray.formats.source import Scope

TRAILER: bytes
"""Must follow the data that is fed, since numbers are read a word at a time."""

class Walker:
    """Takes the records in a scope: into `records`, or without those, as copies of their bytes.

    `records` and `blocks` are of the walker's own format.
    `contig_for` is asked once about each contig, and answers as `SchemaLearner.place_of` does.
    """

    taken: int
    """Records that overlapped the columns so far, the skipped ones included."""
    crossing: int
    """Those of them that start before the columns."""
    column: int
    """Where the latest of them starts."""
    passed: bool
    """Set by a record that starts at `range_stop` or later."""
    range_stop: int
    """At first, the scope's stop."""
    trusts_lengths: bool
    """Whether what is fed was chosen by the lengths that a BCF's records state."""
    offset: int
    """How much of the data the latest `feed` used; after an error, where the bad record starts."""
    line_number: int
    """Lines fed before that offset."""

    def __init__(
        self,
        records: RecordColumns | None,
        blocks: BlockBuilder | None,
        contig_for: Callable[[str], tuple[Contig, int] | None],
        scope: Scope,
    ) -> None: ...
    def feed(self, text: bytes, final: bool) -> bool:
        """Read whole records. Returns True if it paused because the builders need emptying.

        Unless `final`, the last whole record may only be looked at, to see whether it starts
        inside the one before it, and must then be fed again.
        """

    def take_spans(self) -> list[tuple[int, int]]:
        """For each contig, the columns from the first record taken since last time to the last."""

    def take_copies(self) -> bytes: ...
