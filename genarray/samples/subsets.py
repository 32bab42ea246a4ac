"""The table without a trace of the samples that it leaves out, or of names that they have lost."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.errors import GenarrayWarning, abridged
from genarray.core.names import LONG_NAME, NameFinder
from genarray.samples.table import SampleTable
from genarray.samples.values import FAMILY, IS_AFFECTED, PARENTS, PHENOTYPE, SEX, typed

_LEAST_GROUP = 3


def subset(table: SampleTable, samples: Sequence[str], others: Collection[str]) -> SampleTable:
    """A parent who was never sequenced is not among the `others`, and so keeps their name."""
    own = table.of(samples)
    if not (others and own.columns):
        return own
    texts = dict(without_names(own, others, table).texts)
    for column in PARENTS.keys() & texts.keys():
        texts[column] = _without(texts[column], others)
    cleared = [c for c in _searched(own) if texts[c].null_count > own.texts[c].null_count]
    if cleared:
        note = f"values that name other samples are left out of {abridged(cleared)}"
        warnings.warn(note, GenarrayWarning, stacklevel=2)
    tell_of_labels(SampleTable(texts), others, table)
    return SampleTable(texts)


def after_moves(table: SampleTable, moves: Mapping[str, str]) -> SampleTable:
    """`moves` has the new name for each old one, which is empty if the sample was removed."""
    lost = [old for old, new in moves.items() if old != new]
    return without_names(table.moved(moves), lost, table)


def without_names(own: SampleTable, names: Collection[str], whole: SampleTable) -> SampleTable:
    """Clears the texts that have those names. The `whole` table shows which are groups' labels."""
    if not (finder := NameFinder(names)):
        return own
    texts = dict(own.texts)
    for column in _searched(own):
        mentions = _mentions(own, column, finder, whole)
        if telling := mentions.keys() - _labels(whole, column, mentions):
            is_family = column == FAMILY
            texts[column] = (
                own.families_renamed(telling) if is_family else _without(texts[column], telling)
            )
    return SampleTable(texts)


def tell_of_cleared(before: SampleTable, after: SampleTable) -> None:
    """Both have the same samples in the same order, under whichever names."""
    changed = []
    for column in _searched(after):
        old, new = before.text(column), after.texts[column]
        is_changed = pc.and_(old.is_valid(), pc.not_equal(old, new).fill_null(True))
        if (samples := after.where(is_changed).samples) and column == FAMILY:
            note = f"the family of {abridged(samples)} is now named after its first member"
            warnings.warn(note, GenarrayWarning, stacklevel=3)
        elif samples:
            changed.append(f"{column} of {abridged(samples)}")
    if changed:
        note = "cleared from the sample table, for having a name that a sample has lost: "
        warnings.warn(note + "; ".join(changed), GenarrayWarning, stacklevel=3)


def tell_of_labels(cleared: SampleTable, names: Collection[str], whole: SampleTable) -> None:
    """Only the user can be sure that what still has such a name is a label."""
    finder = NameFinder(names)
    kept = [
        f"{value!r} in {column}"
        for column in (_searched(cleared) if finder else ())
        for value in _mentions(cleared, column, finder, whole)
    ]
    if kept:
        note = f"kept as a group's label, though it has a sample's name: {abridged(kept)}"
        warnings.warn(f"{note}; genarray samples --set changes it", GenarrayWarning, stacklevel=3)


def _searched(table: SampleTable) -> list[str]:
    return [column for column in table.columns if column != SEX and column not in PARENTS]


def _mentions(
    own: SampleTable, column: str, finder: NameFinder, whole: SampleTable
) -> dict[str, set[str]]:
    """The values that have names, with those names."""
    if not pa.types.is_string(typed(column, whole.text(whole.named_like(column))).type):
        return {}
    values = own.texts[column].unique().drop_null().to_pylist()
    if column == PHENOTYPE:
        values = [each for each in values if each.lower() not in IS_AFFECTED]
    mentions = {value: found for value in values if (found := finder.found_in(value))}
    # S1_b, if that is a sample, does not tell of S1.
    present = {*own.samples} if mentions else set()
    return {
        value: found
        for value, found in mentions.items()
        if value not in present or (value.casefold() in found and column != FAMILY)
    }


def _labels(whole: SampleTable, column: str, mentions: Mapping[str, set[str]]) -> set[str]:
    """Those that have a short name by chance, as the population EUR or the batch B1 may."""
    short = {
        value
        for value, names in mentions.items()
        if max(map(len, names)) < LONG_NAME and len(value.split()) <= 2
    }
    if not short:
        return short
    cells = whole.text(whole.named_like(column)).to_pylist()
    if column == FAMILY:  # which is often named after a member
        members = zip(cells, whole.samples, strict=True)
        short -= {cell for cell, name in members if name.casefold() in mentions.get(cell, ())}
    sizes, anyone = Counter(filter(None, cells)), NameFinder(whole.samples)
    peers = [each for each in sizes if each not in mentions and not anyone.found_in(each)]

    def is_label(value: str) -> bool:
        words = value.split()
        return (len(words) == 1 and sizes[value] >= _LEAST_GROUP) or any(
            len(theirs := peer.split()) == len(words)
            and sum(map(str.__ne__, words, theirs)) == 1
            and (sizes[value] > 1 or (sizes[peer] > 1 and len(peer) == len(value)))
            for peer in peers
        )

    return {*filter(is_label, short)}


def _without(texts: pa.Array, values: Collection[str]) -> pa.Array:
    return pc.if_else(pc.is_in(texts, pa.array([*values], pa.string())), None, texts)
