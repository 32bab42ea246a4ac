"""What a subset keeps of a joint file's records, besides its own samples' calls."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from genarray.core.arrow import distinct_texts
from genarray.core.batch import ALLELES, ANY_ALLELES, BLOCK, FILLER, FILTER, ID, Records
from genarray.core.fields import LAA, LEN, LOCAL_NUMBERS
from genarray.core.intervals import Int64s, Intervals
from genarray.core.names import NameFinder
from genarray.core.ragged import MISSING_FLOAT, Array, Ragged, expand, offsets_of

CUT_NOTE = (
    "the subset has no INFO that could tell of the other samples, but it has every site and ALT, "
    "as view -s does"
)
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


@dataclass(frozen=True, eq=False)
class Cut:
    """Of one joint file."""

    withheld: NameFinder
    numbers: Mapping[str, str]  # by key, as the file declares them

    def of(self, records: Records) -> Records:
        """An empty call is there only because another sample has a record."""
        columns = {key: each for key, each in records.columns.items() if not is_of_cohort(key)}
        for key, column in columns.items():
            # Mergers of structural variants name a record after the sample that it came from.
            if column.is_text and (key in (ID, FILTER) or key in _OF_THE_VARIANT):
                texts = (each for each in column.text_set() if not _NAMELESS.fullmatch(each))
                if telling := [each for each in texts if self.withheld.found_in(each)]:
                    columns[key] = column.where(column.find_in(Ragged.from_texts(telling)) < 0)
        kept = np.flatnonzero(records.cells["is_block"] != FILLER)
        records = Records(records.cells, columns).take(kept)
        if LEN in self.numbers and records:
            self._trim_blocks(records)
        return records

    def _trim_blocks(self, records: Records) -> None:
        """With LEN, a sample's block can begin on the line of another's variant. In place."""
        columns, (texts, kinds) = records.columns, distinct_texts(records.columns[ALLELES])
        lists = [text.split(",") for text in texts]
        places = [next((n for n, a in enumerate(each) if a in ANY_ALLELES), 0) for each in lists]
        counts, any_at = np.array([*map(len, lists)])[kinds], np.array(places)[kinds]
        is_trimmed = (records.cells["is_block"] == BLOCK) & (counts > 2) & (any_at > 0)
        if not is_trimmed.any():
            return
        plain = (f"{each[0][0]},{each[n]}" for each, n in zip(lists, places, strict=True))
        columns[ALLELES] = columns[ALLELES].where(~is_trimmed, Ragged.from_texts(plain).take(kinds))
        records.cells["qual"][is_trimmed] = MISSING_FLOAT

        # Local fields stand, unless one of their alleles has gone.
        laa = records.column_or_blank(LAA, np.int8)
        cell = expand(laa.lengths)[0]
        is_any = is_trimmed[cell] & (laa.values == any_at[cell])
        has_lost = np.zeros(len(records), bool)
        has_lost[cell[is_trimmed[cell] & ~is_any & (laa.values > 0)]] = True
        if is_any.any():
            columns[LAA] = Ragged(laa.offsets, np.where(is_any, 1, laa.values).astype(laa.dtype))
        for key, column in columns.items():
            number = self.numbers.get(key, "")
            if key == LAA or key.removeprefix("FORMAT/") in LOCAL_NUMBERS:
                columns[key] = column.where(~has_lost)
            elif key == ID or (number in ("A", "R", "G") and column.is_text):
                columns[key] = column.where(~is_trimmed)
            elif number in ("A", "R", "G"):
                columns[key] = _of_ref_and_any(column, number, is_trimmed, counts, any_at)


def with_cuts(records: Records, cuts: Iterable[tuple[Cut, Intervals]]) -> Iterator[Records]:
    """What each cut keeps of the cells of its callsets, and then all the other cells."""
    for cut, numbers in cuts:
        if (is_cut := numbers.contain(records.cells["callset"].astype(np.int64))).any():
            yield cut.of(records.take(np.flatnonzero(is_cut)))
            records = records.take(np.flatnonzero(~is_cut))
    yield records


def _of_ref_and_any(
    column: Ragged, number: str, is_trimmed: Array, counts: Int64s, any_at: Int64s
) -> Ragged:
    """The trimmed cells, which are of one sample, keep the values of those two alleles."""
    cell, place = expand(column.lengths)
    length, count, other = column.lengths[cell], counts[cell], any_at[cell]
    if number == "A":
        is_kept = (length == count - 1) & (place == other - 1)
    else:
        is_kept = (length == count) & ((place == 0) | (place == other))
    if number == "G":
        het = other * (other + 1) // 2
        is_diploid = length == count * (count + 1) // 2
        is_kept |= is_diploid & ((place == 0) | (place == het) | (place == het + other))
    is_kept |= ~is_trimmed[cell]
    return Ragged(offsets_of(is_kept)[column.offsets], column.values[is_kept])
