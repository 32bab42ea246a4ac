from collections.abc import Iterator

from genarray.formats.vcf.objects import Speller

class Puller:
    def __init__(self, iterator: Iterator[object], speller: Speller) -> None: ...
    def pull(self, size: int) -> bytes:
        """Whole lines: at least `size` bytes of them, unless the iterator has ended."""
