"""One input and how it is to be read: all that a replay needs."""

from pathlib import Path

import msgspec

from genarray.core.contigs import COLUMN_LIMIT, UNKNOWN_LENGTH, Contig, ContigMap
from genarray.core.fields import Field
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning

# One spans several of an index's windows, and one has a name longer than a machine word.
CONTIGS = ContigMap(
    [
        Contig("1", 0, 200_000),
        Contig("chr2", 200_000, 300),
        Contig("unplaced_scaffold", 2**32 - 20, UNKNOWN_LENGTH),
    ]
)


class Reading(msgspec.Struct, frozen=True):
    action: str = "load"  # or excerpt, or survey
    begin: int = 0
    stop: int = COLUMN_LIMIT
    skip: int = 0
    strict: bool = False  # whether a stream must stay in the range, and a CSV be sorted
    keep_all: bool = True
    unlisted: tuple[str, ...] = ()  # the fields that the vid leaves out
    sample_mask: int = -1  # a bit for each sample that is wanted
    row_step: int = 1
    other_fields: tuple[Field, ...] = ()  # as the cohort's other headers declare them
    tuning: Tuning = DEFAULT_TUNING


class Case(msgspec.Struct, frozen=True):
    target: str
    data: bytes
    index: bytes | None = None
    reading: Reading = Reading()

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def read(cls, path: Path) -> "Case":
        return msgspec.json.decode(path.read_bytes(), type=cls)
