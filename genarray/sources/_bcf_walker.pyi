from collections.abc import Callable

from genarray.model.contigs import Contig
from genarray.model.intervals import Int64s
from genarray.sources._bcf_blocks import BcfBlocks
from genarray.sources._bcf_records import BcfRecords
from genarray.sources._walker import Walker
from genarray.sources.header import Dictionaries
from genarray.sources.scope import Scope

def record_places(data: bytes | bytearray) -> Int64s:
    """The contig's number, the POS and the size of each whole record."""

class BcfWalker(Walker):
    def __init__(
        self,
        records: BcfRecords | None,
        blocks: BcfBlocks | None,
        contig_for: Callable[[str], Contig | None],
        scope: Scope,
        dictionaries: Dictionaries,
    ) -> None: ...
