from collections.abc import Callable

from genarray.core.contigs import Contig
from genarray.core.intervals import Int64s
from genarray.formats.bcf._bcf_blocks import BcfBlocks
from genarray.formats.bcf._bcf_records import BcfRecords
from genarray.formats.parsing._walker import Walker
from genarray.formats.scope import Scope
from genarray.formats.vcf.header import Dictionaries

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
