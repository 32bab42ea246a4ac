"""Finds a variant in the catalog, from any spelling of it, its id, an rsID or its gene."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.catalog.names import Names, rows_with_ids
from genarray.catalog.normalise import REASONS, Outcome, Split, normalise
from genarray.catalog.placements import placements
from genarray.catalog.reader import Catalog, Found
from genarray.core.errors import QueryError
from genarray.core.intervals import Intervals
from genarray.core.regions import find_contig
from genarray.scan.reference_check import is_another_build
from genarray.sites.svlen import parse_svlens

Variant = str | int | tuple[str, int, str, str]

_BREAKEND = r"[A-Za-z.]*+[\[\]][^\[\]\s]++[\[\]][A-Za-z.]*+|\.[A-Za-z]++|[A-Za-z]++\."
# From the right, since a contig's name may hold any of the separators.
_SPELLING = re.compile(
    r"(?P<contig>.+?)[-:_\s]+(?P<pos>[0-9][0-9,]{0,14})(?:-(?P<end>[0-9]{1,12})(?=:))?[-:_\s]*"
    r"(?P<ref>[A-Za-z]++)[-:_/>\s]+"
    rf"(?P<alts>(?:(?:{_BREAKEND}|[A-Za-z*]++|<[^<>\s]++>)(?:[/,]|\Z|(?=:)))++)"
    r"(?:(?<=>):(?P<svlen>[0-9]{1,9}))?"
)

_RSID = re.compile(r"rs[0-9]{1,12}", re.I)
_ACCESSION = re.compile(r"[A-Za-z]{3,}[0-9]{3,}(\.[0-9]+)?")  # such as COSV123, or nsv123
_AS_NAME = "ID="  # before a name that would pass for an id, a spelling or a gene
_NO_NAMES = "no record has an ID; attach dbSNP's with genarray annotate --columns ID"

_LONGEST = 10**6  # deletion that is spelled out, and repeat that is allowed for without the FASTA
_DELETIONS, _DUPLICATIONS = ("<DEL>", "<DEL:"), ("<DUP>", "<DUP:")


class _Spelling(NamedTuple):
    contig: str
    pos: int
    alleles: str
    end: int | None = None
    svlen: str = ""


class _Key(NamedTuple):
    column: int
    span: int  # in a question, 0 for any
    ref: str
    alt: str
    svlen: int = 0


class _Wanted(NamedTuple):
    text: str
    key: _Key
    doubt: str = ""  # why "never seen" would be the wrong answer
    is_id: bool = False

    def matches(self, other: _Key) -> bool:
        """Of a variant in its column. A symbolic allele stands for all that it may be."""
        key = self.key
        if self.is_id or not key.alt.startswith("<"):
            return key == other
        # A subtype's name goes on from its type's: <DUP:TANDEM> is a <DUP>.
        short, long = sorted((each.alt[:-1] + ":" for each in (key, other)), key=len)
        ends_alike = key.span in (0, other.span) or (
            other.span == 1 and other.svlen == key.span - 1
        )
        is_as_long = not (key.svlen and other.svlen) or key.svlen == other.svlen
        # REF only pads such an allele, so a record that has it wrong is of the same variant.
        has_ref = not self.doubt or key.ref == other.ref
        return long.startswith(short) and ends_alike and is_as_long and has_ref


def find_variants(
    catalog: Catalog, asked: Variant | Iterable[Variant], in_files: Iterable[str] = ()
) -> Found:
    """One that the catalog lacks is left out. One that it could not have is an error.

    Of those `in_files`, such a one is only left unanswered, unless the files as a whole do not fit.
    """
    items = asked if isinstance(asked, Iterable) and not _is_one(asked) else [asked]
    typed = [":".join(map(str, i)) if isinstance(i, tuple) else str(i).strip() for i in items]
    texts = dict.fromkeys([*typed, *in_files])
    ids = {text: int(text) for text in texts if text.isdecimal() and len(text) < 19}
    spelled, genes, problems = dict[str, _Spelling](), dict[str, Intervals](), dict[str, str]()
    names = {}
    for text in (text for text in texts if text not in ids):
        try:
            if _is_gene(catalog, text):
                genes[text] = catalog.columns(text)
            else:
                spelled[text] = _parse(text, catalog)
        except QueryError as error:
            problems[text] = str(error)
            if not _is_gene(catalog, text):
                names[text] = text.removeprefix(_AS_NAME)
    named = Names(catalog, {*names.values()})
    pairs = [*ids.items(), *((t, n) for t, name in names.items() for n in named.ids.get(name, ()))]
    by_id = _keys_of_ids(catalog, {number for _, number in pairs})
    wanted = [_Wanted(text, by_id[n], is_id=True) for text, n in pairs if n in by_id]
    problems |= {
        text: f"the catalog has no variant with the id {number}"
        for text, number in ids.items()
        if number not in by_id
    }
    implied = {text: named.spellings.get(name, {}) for text, name in names.items()}
    for text in (text for each in implied.values() for text in each):
        try:
            spelled[text] = _parse(text, catalog)
        except QueryError as error:
            problems[text] = str(error)
    # What the catalog has as it is written is in its final form, and needs no reference.
    as_written = list(_as_written(catalog, spelled))
    found, seen = _search(catalog, [*wanted, *as_written])
    if len(seen.intersection(as_written)) < len(spelled):
        wanted += _normalised(catalog, spelled, problems)
        doubted = {each.text for each in wanted if each.doubt}
        wanted += (each for each in as_written if each.text not in doubted)
        found, seen = _search(catalog, [*wanted, *_in_repeats(catalog, wanted)])
    elif further := _in_repeats(catalog, as_written):
        found, seen = _search(catalog, [*wanted, *as_written, *further])
    doubts = {each.text: each.doubt for each in wanted if each.doubt and each not in seen}
    problems |= doubts
    answered = {each.text for each in seen}
    for text, spellings in implied.items():
        if text in answered or not answered.isdisjoint(spellings):
            answered.add(text)
            del problems[text]
        elif reasons := [problems[each] for each in spellings if each in problems]:
            problems[text] = f"{text}: {reasons[0]}"
        elif _is_name(text):
            problems[text] = f"cannot look {text[:200]} up: {_NO_NAMES}"
            if named.has_any:
                del problems[text]
    problems = {text: problems[text] for text in texts if text in problems}
    if fatal := [text for text in typed if text in problems]:
        hint = "" if is_variant(fatal[0]) else catalog.snapshot.genes.hint(fatal[0])
        raise QueryError(problems[fatal[0]] + hint)
    if doubts and is_another_build(len(doubts), len(spelled)):
        first = next(iter(doubts.values()))
        raise QueryError(f"{first} So it is with {len(doubts):,} of the variants.")
    if problems and len(problems) == len(texts):
        raise QueryError(problems[next(iter(texts))])
    if genes:
        found, filled = _with_genes(catalog, found, genes)
        answered |= filled
    unseen = (text for text in texts if text not in answered and text not in problems)
    return found._replace(
        unseen=[f"a variant in {text}" if text in genes else text for text in unseen],
        unanswered=[*problems.values()],
    )


def is_variant(text: str) -> bool:
    """Whether it has the form of an id, of an rsID or of a spelling."""
    return text.isdecimal() or _is_name(text) or bool(_SPELLING.fullmatch(text))


def spelled_position(text: str) -> tuple[str, int] | None:
    """The contig and POS of a spelling. The contig may be unknown."""
    match = _SPELLING.fullmatch(text)
    return (match["contig"], int(match["pos"].replace(",", ""))) if match else None


def spelling_of(row: Mapping[str, Any]) -> str:
    """Of a row of `variants`. No other variant has the same."""
    end = f"-{row['end']}" if row["alt"].startswith("<") else ""
    svlen = f":{row['svlen']}" if row.get("svlen") else ""
    return f"{row['contig']}:{row['pos']}{end}:{row['ref']}:{row['alt']}{svlen}"


def is_listed_variant(catalog: Catalog, text: str) -> bool:
    """Whether a line of a list can be looked up."""
    return is_variant(text) or _is_gene(catalog, text) or bool(_ACCESSION.fullmatch(text))


def _is_name(text: str) -> bool:
    return text.startswith(_AS_NAME) or bool(_RSID.fullmatch(text))


def _is_gene(catalog: Catalog, text: str) -> bool:
    """RS1 is a gene, and rs1 is not."""
    genes = catalog.snapshot.genes
    return bool(genes) and not (is_variant(text) and text[:2] != "RS") and genes.has(text)


def _with_genes(
    catalog: Catalog, found: Found, genes: dict[str, Intervals]
) -> tuple[Found, set[str]]:
    """Also with all the variants that overlap them, and the genes that have any."""
    regions = Intervals.of(pair for each in genes.values() for pair in each)
    ids = np.concatenate([regions.starts[:0], *(v.rows["variant_id"] for v in found.steps)])
    steps, covered = [], Intervals.of([])
    for variants in catalog.listing.steps(regions | found.columns):
        starts, stops = variants.columns, variants.columns + variants.spans
        is_asked = np.isin(variants.rows["variant_id"], ids)
        steps.append(variants.where(regions.overlap(starts, stops) | is_asked))
        covered |= Intervals.covering(starts, stops)
    filled = {
        text for text, each in genes.items() if covered.overlap(each.starts, each.stops).any()
    }
    return Found(regions | found.columns, steps), filled


def _keys(rows: pa.Table) -> list[_Key]:
    spans = pc.subtract(rows["stop"], rows["column"])
    columns = rows["column"], spans, rows["ref"], rows["alt"], rows["svlen"]
    return list(map(_Key, *(each.to_pylist() for each in columns)))


def _keys_of_ids(catalog: Catalog, ids: set[int]) -> dict[int, _Key]:
    found: dict[int, _Key] = {}
    for rows in rows_with_ids(catalog, ids):
        found |= zip(rows["variant_id"].to_pylist(), _keys(rows), strict=True)
    return found


def _as_written(catalog: Catalog, spelled: dict[str, _Spelling]) -> Iterator[_Wanted]:
    for text, (name, pos, alleles, *_) in spelled.items():
        contig, (ref, alt, *others) = find_contig(name, catalog.genome), alleles.upper().split(",")
        if alt.isalpha() and not others and 1 <= pos <= contig.length:
            yield _Wanted(text, _Key(contig.offset + pos - 1, len(ref), ref, alt))


def _as_symbol(wanted: _Wanted) -> _Key | None:
    """Of a deletion or a duplication of known length, which could lie elsewhere in a repeat."""
    _, span, ref, alt, svlen = key = wanted.key
    if wanted.is_id or wanted.doubt:
        return None
    if alt.startswith(_DELETIONS + _DUPLICATIONS):
        length = span - 1 if span > 1 else svlen
        return key._replace(span=length + 1, svlen=0) if length else None
    # Callers differ in the size from which they write a deletion as <DEL>.
    return key._replace(ref=alt, alt="<DEL>") if span > 1 and alt == ref[0] else None


def _in_repeats(catalog: Catalog, wanted: list[_Wanted]) -> list[_Wanted]:
    """The catalog does not move a symbolic allele, so it is sought wherever it could be written."""
    symbols = [*{(each.text, key): None for each in wanted if (key := _as_symbol(each))}]
    if not symbols:
        return []
    try:
        genome = catalog.reference
    except QueryError:
        if _has_any_like(catalog, [key for _, key in symbols]):
            raise
        return []
    contigs, positions = genome.locate(np.array([key.column for _, key in symbols], np.int64))
    return [
        _Wanted(text, key._replace(column=key.column + place - pos))
        for (text, key), contig, pos in zip(
            symbols, contigs.tolist(), positions.tolist(), strict=True
        )
        for place in placements(genome, contig, pos, key.span - 1)
    ]


def _has_any_like(catalog: Catalog, keys: list[_Key]) -> bool:
    """Whether some symbolic allele near one of these has the length of one."""
    near = Intervals.of((max(k.column - _LONGEST, 0), k.column + _LONGEST) for k in keys)
    lengths = [key.span - 1 for key in keys]
    for variants in catalog.listing.steps(near):
        own = np.where(variants.spans > 1, variants.spans - 1, variants.rows["svlen"])
        if np.isin(own[np.asarray(pc.starts_with(variants.rows["alt"], "<"))], lengths).any():
            return True
    return False


def _spelled_out(catalog: Catalog, spelling: _Spelling) -> _Spelling:
    """The other way round: a <DEL> becomes the deletion of its bases."""
    (name, pos, alleles, end, svlen), genome = spelling, catalog.reference
    contig, end = genome.get(name), end if end and end > pos else pos + int(svlen or 0)
    if not (contig and alleles.upper().rpartition(",")[2].startswith(_DELETIONS)):
        return spelling
    if not 0 < pos < end <= min(contig.length, pos + _LONGEST):
        return spelling
    bases = genome.bases(int(genome.numbers_of([name])[0]), pos, end - pos + 1).decode()
    return _Spelling(name, pos, f"{bases},{bases[0]}")


def _search(catalog: Catalog, wanted: list[_Wanted]) -> tuple[Found, set[_Wanted]]:
    by_column, steps, seen = defaultdict(list), [], set[_Wanted]()
    for each in wanted:
        by_column[each.key.column].append(each)
    points = Intervals.of((column, column + 1) for column in by_column)
    for variants in catalog.listing.steps(points):
        asking = [
            [each for each in by_column[key.column] if each.matches(key)]
            for key in _keys(variants.rows)
        ]
        steps.append(variants.where(np.array([*map(bool, asking)], bool)))
        seen.update(*asking)
    return Found(points, steps), seen


def _is_one(asked: object) -> bool:
    is_fields = (
        isinstance(asked, tuple)
        and len(asked) == 4
        and re.fullmatch("[A-Za-z]+|<.+>", str(asked[3]))
    )
    return bool(is_fields) or isinstance(asked, str)


def _normalised(
    catalog: Catalog, spelled: dict[str, _Spelling], problems: dict[str, str]
) -> Iterator[_Wanted]:
    """Those that the catalog would skip go to `problems`."""
    others = [(t, s) for t, each in spelled.items() if (s := _spelled_out(catalog, each)) != each]
    texts, spellings = zip(*spelled.items(), *others, strict=True)
    genome = catalog.reference
    contigs = genome.numbers_of([each.contig for each in spellings])
    pos = np.array([each.pos for each in spellings], np.int64)
    ends = np.array([each.end or 0 for each in spellings], np.int64)
    alleles = pa.array([each.alleles for each in spellings], pa.string())
    svlens = pa.array([each.svlen for each in spellings], pa.string())
    split = Split.of(alleles, parse_svlens(alleles, svlens, ends - pos + 1))
    found = normalise(genome, contigs, pos, split, ends - pos + 1)
    for record in sorted({*range(len(spelled))} - {*split.record[found.kept].tolist()}):
        reason = REASONS[found.outcome[split.record.searchsorted(record)]]
        problems[texts[record]] = f"the catalog cannot have {texts[record][:200]!r}: {reason}"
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
        span = 0 if alt.startswith("<") and not ends[record] else int(found.span[row])
        key = _Key(int(found.column[row]), span, ref, alt, int(found.svlen[row]))
        yield _Wanted(texts[record], key, doubt)


def _parse(text: str, catalog: Catalog) -> _Spelling:
    if _is_name(text) or not (match := _SPELLING.fullmatch(text)):
        raise QueryError(f"cannot read the variant {text[:200]!r}; write it as chr7:100:G:T")
    catalog.check_not_skipped(match["contig"])
    try:
        find_contig(match["contig"], catalog.genome)
    except QueryError as error:
        raise QueryError(f"the catalog cannot have {text[:200]!r}: {error}") from None
    alts = match["alts"].replace("/", ",").rstrip(",")
    end = int(match["end"]) if match["end"] else None
    pos = int(match["pos"].replace(",", ""))
    return _Spelling(match["contig"], pos, f"{match['ref']},{alts}", end, match["svlen"] or "")
