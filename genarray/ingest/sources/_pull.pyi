from collections.abc import Iterator

from genarray.formats.vcf.objects import RecordPrinter

class Puller:
    def __init__(self, iterator: Iterator[object], printer: RecordPrinter) -> None: ...
    def pull(self, size: int) -> bytes:
        """Whole lines: at least `size` bytes of them, unless the iterator has ended."""
