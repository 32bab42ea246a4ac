"""Which records of a source are wanted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scope:
    """Those that overlap columns `begin` to `stop`, but for the first `skip` of them."""

    begin: int
    stop: int
    skip: int = 0
    in_column_order: bool = False
    """Whether contigs too must come in order."""
    refusal: str | None = None
    """What to say of a record outside the columns, if that is an error."""
    late_lengths: bool = False
    """Whether END and REF may understate a length, so that all that starts to the left is taken."""
