import enum

from genarray.core.intervals import Int64s
from genarray.core.ragged import Ragged
from genarray.genomicsdb.csv.reader import CsvLayout

COUNTED: int
"""Stands for a number of values that the line itself gives."""
ROW: int
BEGIN: int
LINE: int
END: int

class Kind(enum.IntEnum):
    NUMBERS = ...
    TEXT = ...
    FLAG = ...
    ALLELES = ...
    PHASED_ALLELES = ...

class CsvConverter:
    line_number: int
    """Of the latest line that was begun."""

    def __init__(self, layout: CsvLayout) -> None: ...
    def convert(self, lines: bytes) -> tuple[Int64s, Ragged]:
        """Take whole lines and the walker's TRAILER.

        For each line that is not empty, gives its ROW, BEGIN, LINE and END, and its VCF line.
        """
