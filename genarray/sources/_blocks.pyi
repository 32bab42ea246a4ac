from collections.abc import Callable

from genarray.model.batch import Blocks
from genarray.sources.block_templates import Template

class BlockBuilder:
    """Collects the reference blocks of a single-sample file."""

    def __init__(
        self, learn: Callable[[bytes], Template | None], row: int, callset: int, window: int
    ) -> None: ...
    def take(self) -> Blocks:
        """Hand over the blocks read so far."""
