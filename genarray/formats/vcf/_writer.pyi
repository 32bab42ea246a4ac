from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged
from genarray.formats.vcf.writer import BlockLines

def value_texts(ragged: Ragged, rounds: bool) -> Ragged:
    """Each cell's values, joined by commas."""

def line_prefixes(fixed: list[Ragged], info: dict[str, Ragged]) -> Ragged:
    """The first eight columns, from the texts of seven and those of INFO's values by name.

    An empty text is `.` in the first, and absent in INFO. There, `;` is a name without a value.
    """

class LineWriter:
    def __init__(
        self,
        prefixes: Ragged,
        columns: dict[str, Ragged],
        samples: int,
        has_gt_always: bool,
        rounds: bool,
        has_phase_marks: bool,
        blocks: BlockLines | None = None,
    ) -> None:
        """`prefixes` are the first eight columns. Each column's cell is a band of all the samples.

        With `has_gt_always`, GT must come first, and a sample without one is `./.`. With `rounds`,
        floats have GenomicsDB's six digits.
        Without `has_phase_marks`, GT starts with an allele.
        """

    def write(self, sites: Int64s, most_bytes: int) -> tuple[bytes, int]:
        """Whole lines for the first of those sites, and how many."""

    def call_texts(self, ploidy: int) -> Ragged:
        """Of the first site: FORMAT, the column of no call, each sample's, and spare room.

        Each starts with a tab. A sample without GT is written at that ploidy. The writer is spent.
        """
