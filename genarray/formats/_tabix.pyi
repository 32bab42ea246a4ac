from genarray.core.intervals import Int64s

def read_bins(data: bytes, at: int, is_csi: bool, bin_limit: int) -> tuple[Int64s, int, int, int]:
    """Return the bins, the virtual offsets between which the contig lies, and where the bins end.

    A bin is its number, the offset of its first record and (CSI only) that of the first record to
    overlap it.
    """
