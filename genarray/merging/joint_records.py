"""What a subset keeps of a joint file's records, besides its own samples' calls."""

import re

import numpy as np

from genarray.core.batch import FILLER, FILTER, ID, Records
from genarray.core.names import NameFinder
from genarray.core.ragged import Ragged

# A caller may put a sum over the cohort in any other field, or one sample's value.
_OF_THE_VARIANT = {
    f"INFO/{name}"
    for name in (
        *("END", "SVLEN", "SVTYPE", "SVCLAIM", "IMPRECISE", "CIPOS", "CIEND", "CILEN"),
        *("MATEID", "CHR2", "POS2", "END2"),
    )
}
# Looking for names is slow, and nearly all IDs are of these forms.
_NAMELESS = re.compile(r"(rs[0-9]+;?)+|(chr)?([0-9]+|[XYM])[:_][0-9]+([:_][ACGTN]+){2}")


def is_of_cohort(key: str) -> bool:
    return key.startswith("INFO/") and key not in _OF_THE_VARIANT


def without_others(records: Records, withheld: NameFinder) -> Records:
    """An empty call is there only because another sample has a record."""
    columns = {key: column for key, column in records.columns.items() if not is_of_cohort(key)}
    for key, column in columns.items():
        # Mergers of structural variants name a record after the sample that it came from.
        if column.is_text and (key in (ID, FILTER) or key in _OF_THE_VARIANT):
            texts = (each for each in column.text_set() if not _NAMELESS.fullmatch(each))
            if telling := [each for each in texts if withheld.found_in(each)]:
                columns[key] = column.where(column.find_in(Ragged.from_texts(telling)) < 0)
    kept = np.flatnonzero(records.cells["is_block"] != FILLER)
    return Records(records.cells, columns).take(kept)
