from genarray.genomicsdb.config.settings import GvcfOptions
from genarray.genomicsdb.query._info import InfoWriter
from genarray.genomicsdb.query.combine_ops import Roles
from genarray.genomicsdb.query.kinds import Merger
from genarray.genomicsdb.query.reference import Reference
from genarray.genomicsdb.query.stretch import Stretch

class LineWriter(InfoWriter):
    first_column: int
    stop_column: int
    """The columns of the lines that were written last."""
    opens_midway: bool
    """Whether no call begins with the first of them, which is also the stretch's first."""
    closes_midway: bool
    """Whether the last of them ends only because the stretch does."""

    def __init__(
        self,
        stretch: Stretch,
        roles: Roles,
        merger: Merger,
        reference: Reference,
        options: GvcfOptions,
    ) -> None: ...
    def write(self, size: int) -> bytes:
        """The next lines: at least `size` bytes, unless they are the last."""
