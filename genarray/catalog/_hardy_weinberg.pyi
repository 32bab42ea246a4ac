from genarray.core.intervals import Int64s
from genarray.core.ragged import Array

def fill_log_factorials(out: Array) -> None: ...
def exact_tests(tables: Int64s, log_factorials: Array, out: Array) -> None:
    """A table has the diploids with two copies, one and none, and the haploids with one and none.

    The factorials must reach the number of all their alleles. An empty table gives NaN.
    """
