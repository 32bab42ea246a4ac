from collections.abc import Callable

from genarray.core.batch import Blocks

class BlockBuilder:
    """Collects the reference blocks of a single-sample source.

    `learn` makes a template from a record's bytes, or returns None.
    """

    def __init__(
        self, learn: Callable[[bytes], object], row: int, callset: int, window: int
    ) -> None: ...
    def take(self) -> Blocks:
        """Hand over the blocks read so far."""
