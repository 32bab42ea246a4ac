from collections.abc import Callable, Sequence

from genarray.core.batch import Records
from genarray.core.fields import Field
from genarray.core.intervals import Int64s

KEEP_AS_TEXT: str

class RecordColumns:
    """Collects records as typed columns.

    `field_for` is asked once about each key, and returns None to drop it. `slots` gives each of
    the file's samples its place in the bands laid end to end, or -1 to leave it out.
    """

    def __init__(
        self,
        field_for: Callable[[str], Field | None],
        samples: Sequence[str],
        slots: Int64s,
        band_sizes: Int64s,
    ) -> None: ...
    def miscounted(self) -> set[str]:
        """The list fields of which some record had more or fewer values than declared."""

    def take(self) -> Records:
        """Hand over the records read so far; their row, callset and size are left to fill in."""
