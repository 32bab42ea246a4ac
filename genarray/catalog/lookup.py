"""Finds a variant in the catalog, from any spelling of it or from its id."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.normalise import REASONS, SYMBOLS, Outcome, Split, normalise
from genarray.catalog.reader import Catalog, Found
from genarray.core.errors import QueryError
from genarray.core.intervals import Intervals
from genarray.core.regions import find_contig
from genarray.storage.pages import read_page

Variant = str | int | tuple[str, int, str, str]

# From the right, since a contig's name may hold any of the separators.
_SPELLING = re.compile(
    r"(?P<contig>.+?)[-:_\s]+(?P<pos>[0-9][0-9,]{0,14})(?:-(?P<end>[0-9]{1,12})(?=:))?[-:_\s]*"
    r"(?P<ref>[A-Za-z]++)[-:_/>\s]+(?P<alts>(?:(?:[A-Za-z*]++|<[^<>\s]++>)(?:[/,]|\Z))++)"
)


class _Spelling(NamedTuple):
    contig: str
    pos: int
    alleles: str
    end: int | None = None


_Key = tuple[int, int, str, str]  # column, span, REF and ALT


class _Wanted(NamedTuple):
    text: str
    key: _Key
    doubt: str = ""  # why "never seen" would be the wrong answer


def find_variants(catalog: Catalog, asked: Variant | Iterable[Variant]) -> Found:
    """One that the catalog lacks is left out. One that it could not have is an error."""
    items = asked if isinstance(asked, Iterable) and not _is_one(asked) else [asked]
    texts = [":".join(map(str, i)) if isinstance(i, tuple) else str(i).strip() for i in items]
    ids = {text: int(text) for text in texts if text.isdecimal() and len(text) < 19}
    by_id = _keys_of_ids(catalog, ids.values())
    if unknown := [number for number in ids.values() if number not in by_id]:
        raise QueryError(f"the catalog has no variant with the id {unknown[0]}")
    wanted = [_Wanted(text, by_id[number]) for text, number in ids.items()]
    spelled = {text: _parse(text, catalog) for text in texts if text not in ids}
    # What the catalog has as it is written is in its final form, and needs no reference.
    found = _search(catalog, [*wanted, *_as_written(catalog, spelled)], texts)
    if found.unseen:
        found = _search(catalog, [*wanted, *_normalised(catalog, spelled)], texts)
    return found


def is_variant(text: str) -> bool:
    """Whether it has the form of an id or of a spelling."""
    return text.isdecimal() or bool(_SPELLING.fullmatch(text))


def _keys(rows: pa.Table) -> list[_Key]:
    spans = pc.subtract(rows["stop"], rows["column"])
    columns = rows["column"], spans, rows["ref"], rows["alt"]
    return list(zip(*(each.to_pylist() for each in columns), strict=True))


def _keys_of_ids(catalog: Catalog, ids: Iterable[int]) -> dict[int, _Key]:
    """No index leads to an id, so the pages are searched."""
    left, found = {*ids}, dict[int, _Key]()
    for home, state in catalog.listing.catalogs.items():
        for page in sorted(state.pages, key=lambda page: page.last_id):
            if left and min(left) <= page.last_id:
                rows = read_page(home, page)
                rows = rows.filter(pc.is_in(rows["variant_id"], pa.array(left, pa.int64())))
                found |= zip(rows["variant_id"].to_pylist(), _keys(rows), strict=True)
                left -= found.keys()
    return found


def _as_written(catalog: Catalog, spelled: dict[str, _Spelling]) -> Iterator[_Wanted]:
    for text, (name, pos, alleles, _) in spelled.items():
        contig, (ref, alt, *others) = find_contig(name, catalog.genome), alleles.upper().split(",")
        if alt.isalpha() and not others and 1 <= pos <= contig.length:
            yield _Wanted(text, (contig.offset + pos - 1, len(ref), ref, alt))


def _search(catalog: Catalog, wanted: list[_Wanted], texts: list[str]) -> Found:
    keys, steps, seen = {each.key for each in wanted}, [], set[_Key]()
    points = Intervals.of((column, column + 1) for column, *_ in keys)
    for variants in catalog.listing.steps(points):
        # A symbolic allele without an end has the span 0, and stands for all that start there.
        own = [
            {(at, n, ref, alt) for n in (span, 0)} for at, span, ref, alt in _keys(variants.rows)
        ]
        steps.append(variants.where(np.array([not keys.isdisjoint(each) for each in own])))
        seen.update(*own)
    if doubts := [each.doubt for each in wanted if each.doubt and each.key not in seen]:
        raise QueryError(doubts[0])
    answered = {each.text for each in wanted if each.key in seen}
    return Found(points, steps, [text for text in texts if text not in answered])


def _is_one(asked: object) -> bool:
    is_fields = isinstance(asked, tuple) and len(asked) == 4 and str(asked[3]).strip("<>").isalpha()
    return is_fields or isinstance(asked, str)


def _normalised(catalog: Catalog, spelled: dict[str, _Spelling]) -> Iterator[_Wanted]:
    texts, spellings, genome = list(spelled), spelled.values(), catalog.reference
    contigs = genome.numbers_of([each.contig for each in spellings])
    split = Split.of(pa.array([each.alleles for each in spellings], pa.string()))
    pos = np.array([each.pos for each in spellings], np.int64)
    ends = np.array([each.end or 0 for each in spellings], np.int64)
    found = normalise(genome, contigs, pos, split, ends - pos + 1)
    for record in sorted({*range(len(texts))} - {*split.record[found.kept].tolist()}):
        reason = REASONS[found.outcome[split.record == record][0]]
        raise QueryError(f"the catalog cannot have {texts[record]!r}: {reason}")
    for row in found.kept.tolist():
        record, doubt = split.record[row], ""
        ref, alt = found.ref[row].as_py(), found.alt[row].as_py()
        if found.outcome[row] == Outcome.WRONG_REF:
            length = min(len(split.ref[row].as_py()), 40)
            bases = genome.bases(contigs[record], int(pos[record]), length).decode()
            doubt = (
                f"the REF of {texts[record]!r} is not the reference's, which has {bases} there; "
                "is it from another build, or are REF and ALT swapped?"
            )
        span = 0 if alt in SYMBOLS and not ends[record] else int(found.span[row])
        yield _Wanted(texts[record], (int(found.column[row]), span, ref, alt), doubt)


def _parse(text: str, catalog: Catalog) -> _Spelling:
    if not (match := _SPELLING.fullmatch(text)):
        raise QueryError(f"cannot read the variant {text[:200]!r}; write it as chr7:100:G:T")
    catalog.check_not_skipped(match["contig"])
    alts = match["alts"].replace("/", ",").rstrip(",")
    end = int(match["end"]) if match["end"] else None
    pos = int(match["pos"].replace(",", ""))
    return _Spelling(match["contig"], pos, f"{match['ref']},{alts}", end)
