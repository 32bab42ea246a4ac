from collections.abc import Sequence

from genarray.core.ragged import Array, Ragged

def tsv_lines(columns: Sequence[tuple[Array, Ragged | None]], rows: int) -> bytes:
    """A column is places among some texts, or without those, numbers that are not negative."""
