from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from genarray.core.contigs import Contig
from genarray.formats.parsing._blocks import BlockBuilder
from genarray.formats.parsing._columns import RecordColumns
from genarray.formats.parsing._walker import Walker
from genarray.formats.source import Scope
from genarray.formats.vcf.header import Dictionaries

def record_positions(data: bytes | bytearray) -> NDArray[np.void]:
    """The `contig` (its number), `pos` and `size` of each whole record."""

class BcfBlocks(BlockBuilder): ...

class BcfWalker(Walker):
    def __init__(
        self,
        records: RecordColumns | None,
        blocks: BlockBuilder | None,
        contig_for: Callable[[str], tuple[Contig, int] | None],
        scope: Scope,
        dictionaries: Dictionaries,
    ) -> None: ...
