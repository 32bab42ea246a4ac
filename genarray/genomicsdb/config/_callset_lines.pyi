from genarray.core.intervals import Int64s
from genarray.core.ragged import Array, Ragged

def split_lines(
    content: bytes, start: int, stop: int
) -> tuple[tuple[Int64s, Array], Int64s, tuple[Int64s, Array]] | None:
    """The names, still escaped; the rows, sources and indexes; and the sources' paths.

    None if there is anything else between `start` and `stop`.
    """

def unusual(column: Ragged, are_paths: bool) -> Int64s:
    """The cells that JSON would escape, and the paths that may not be absolute and normal."""

def joined_lines(
    before: bytes,
    names: Ragged,
    rows: Int64s,
    sources: Int64s,
    indexes: Int64s,
    paths: Ragged,
    after: bytes,
) -> bytes:
    """The names and paths are escaped already. Neighbours with one row and index share a line."""
