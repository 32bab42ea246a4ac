from collections.abc import Callable

from genarray.core.contigs import Contig
from genarray.formats.parsing._blocks import BlockBuilder
from genarray.formats.parsing._walker import Walker
from genarray.formats.source import Scope
from genarray.formats.vcf._records import TextRecords

class TextBlocks(BlockBuilder): ...

class LineWalker(Walker):
    def __init__(
        self,
        records: TextRecords | None,
        blocks: TextBlocks | None,
        contig_for: Callable[[str], Contig | None],
        scope: Scope,
    ) -> None: ...
