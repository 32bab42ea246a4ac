from collections.abc import Callable

from genarray.model.contigs import Contig
from genarray.sources._records import TextRecords
from genarray.sources._text_blocks import TextBlocks
from genarray.sources._walker import Walker
from genarray.sources.scope import Scope

class LineWalker(Walker):
    def __init__(
        self,
        records: TextRecords | None,
        blocks: TextBlocks | None,
        contig_for: Callable[[str], Contig | None],
        scope: Scope,
    ) -> None: ...
