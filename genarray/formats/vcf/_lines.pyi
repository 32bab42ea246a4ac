from collections.abc import Callable

from genarray.core.contigs import Contig
from genarray.formats.parsing._walker import Walker
from genarray.formats.scope import Scope
from genarray.formats.vcf._records import TextRecords
from genarray.formats.vcf._text_blocks import TextBlocks

class LineWalker(Walker):
    def __init__(
        self,
        records: TextRecords | None,
        blocks: TextBlocks | None,
        contig_for: Callable[[str], Contig | None],
        scope: Scope,
    ) -> None: ...
