from genarray.core.ragged import Array, Ragged

def encode_records(
    fixed: Array,
    ids: Ragged,
    alleles: Ragged,
    filters: Ragged,
    info: dict[int, Ragged],
    calls: dict[int, Ragged],
    samples: int,
) -> bytes:
    """`fixed` has a row of int32 for each record: its CHROM, POS, length and QUAL as BCF has them.

    `alleles` are tokens, and `filters` and the keys are numbers in the header's dictionary.
    An INFO column has coded numbers or text, or for a flag booleans; an empty cell is no key.
    `calls` begin with GT, and each cell is a band. Raises OverflowError for what BCF cannot hold.
    """
