"""What a load needs of a source of records, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.intervals import Int64s, Intervals
from genarray.core.ragged import Array
from genarray.core.regions import Regions
from genarray.formats.files import Piece
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.vcf.header import Header
from genarray.runtime.tuning import Tuning


@dataclass(frozen=True)
class Scope:
    """The records that overlap columns `begin` to `stop`, but for the first `skip` of them."""

    begin: int
    stop: int
    skip: int = 0
    in_column_order: bool = False
    """Whether contigs too must come in order."""
    refusal: str | None = None
    """What to say of a record outside the columns, if that is an error."""
    late_lengths: bool = False
    """Whether END and REF may understate a length, so that all that starts to the left is taken."""
    wanted: Intervals | None = None
    """If given, a record must also overlap these, though perhaps in another partition."""
    held: Intervals | None = None
    """A record that overlaps these is in the store already, and is left out."""

    def takes(self, starts: Int64s, stops: Int64s) -> Array:
        """For each record that covers those columns, whether it is in the scope."""
        taken = (starts < self.stop) & (stops > self.begin)
        if self.wanted is not None:
            taken &= self.wanted.overlap(starts, stops)
        return taken if self.held is None else taken & ~self.held.overlap(starts, stops)

    @property
    def sought(self) -> Intervals:
        """Each of its records overlaps these columns, so a source need look nowhere else."""
        if self.wanted is None:
            return Intervals.of([(self.begin, self.stop)])
        return _with_bounds(self.wanted, self.begin, self.stop)


@lru_cache(maxsize=16)
def _with_bounds(wanted: Intervals, begin: int, stop: int) -> Intervals:
    """A record may cross a partition's bound to reach an interval. All sources ask the same."""
    return wanted.clip(begin, stop) | Intervals.points(np.array([begin, stop - 1]))


@dataclass(frozen=True)
class RecordRange:
    """Whole records of a source."""

    pieces: Iterator[Piece]
    file_bytes: int  # roughly, for progress
    first_line: Callable[[], int] | None  # its number, which only a message needs
    line_label: str = ":{}"
    runs_on: bool = False  # past the range, so that its reader must see when to stop
    trusts_lengths: bool = False  # chosen by the lengths that a BCF's records state
    stop: int = COLUMN_LIMIT  # the column from which it has nothing more to give


class RecordSource(ABC):
    origin: str  # its name, in the log and in messages
    header: Header
    size: int  # its weight in the load's progress
    fingerprint: str  # equal for the same records
    outline = ""  # if it is a file's, as `InputFile` has it
    naming = ""  # as the log's `Source` has it
    loaded_for: Regions | None = None  # if it has only the records that overlap these
    may_lack_reaching = False  # some of those that only reach into them from the left
    can_be_reread = True
    waiting_bytes = 2**20  # of memory, at most, between two of its chunks
    accessories: object  # what else, if it changed, could mend a load that failed

    @abstractmethod
    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]:
        """Those that can hold the scope's records, in the source's order."""
