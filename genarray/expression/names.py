"""What the names in an expression stand for."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import genotype_texts
from genarray.core.batch import ANY_ALLELES
from genarray.core.contigs import ContigMap
from genarray.core.errors import QueryError, abridged, nearest_hint
from genarray.core.fields import COUNT_FIELDS, GT, GT_FIELD, Field, FieldType
from genarray.core.genotypes import count_fields
from genarray.core.ragged import Array, Ragged
from genarray.core.regions import find_contig
from genarray.expression.values import Truth, Values, style_of

_TEXTS = ("CHROM", "ID", "REF", "ALT", "FILTER")
_NUMBERS = ("POS", "END", "QUAL")
_ALLELE_COUNTS = ("AC", "AN", "AF", "MAC", "MAF")
_SITE_COUNTS = (*_ALLELE_COUNTS, "N_SAMPLES", "N_MISSING", "F_MISSING")


class Table(Protocol):
    """Rows that are sites, or calls; those have one sample."""

    count: int
    samples: int

    def fixed(self, name: str) -> Values: ...
    def field(self, field: Field) -> Values: ...
    def genotypes(self) -> Ragged: ...


class BlankTable:
    """Has no values. Evaluating on it finds an expression's mistakes, and the fields it needs."""

    def __init__(self, count: int = 0, samples: int = 1) -> None:
        self.count, self.samples = count, samples
        self.fields: dict[str, Field] = {}

    def fixed(self, name: str) -> Values:
        return Values.single(pa.array([], pa.string() if name in _TEXTS else pa.float64()))

    def field(self, field: Field) -> Values:
        self.fields[field.key] = field
        items = pa.array([], pa.string() if field.type is FieldType.STRING else pa.float64())
        values = Values.single(items, field.key.startswith("FORMAT/"))
        return replace(
            values, style=style_of(field), is_scalar=values.per_sample and not field.is_list
        )

    def genotypes(self) -> Ragged:
        self.fields[GT] = GT_FIELD
        return Ragged.empty(0, np.int8)


class Schema(Protocol):
    """What a store knows by name."""

    contigs: ContigMap
    labels: dict[str, str]

    @property
    def fields(self) -> dict[str, Field]: ...


Spellings = Mapping[str, Callable[[str], str]]
"""For a column whose values are all known: a typed one as it is stored, or else an error."""


def spellings_in(schema: Schema, further_filters: Iterable[str] = ()) -> Spellings:
    stored = (key.removeprefix("FILTER/") for key in schema.labels if key.startswith("FILTER/"))
    filters = {"PASS", *stored, *further_filters}

    def find_filter(name: str) -> str:
        if name in filters or name == ".":
            return name
        hint = nearest_hint(name, filters) or f"; it has {abridged(sorted(filters), 20)}"
        raise QueryError(f"the store has no FILTER {name!r}{hint}")

    return {"CHROM": lambda name: find_contig(name, schema.contigs).name, "FILTER": find_filter}


class FieldNames:
    """A bare name is FORMAT's if there is one. `is_strict` refuses it if INFO has one too."""

    def __init__(
        self,
        fields: Mapping[str, Field],
        spellings: Spellings,
        aliases: Mapping[str, Field] | None = None,
        is_strict: bool = False,
    ) -> None:
        self._fields, self._aliases, self._is_strict = fields, aliases or {}, is_strict
        self._spellings = spellings

    def look_up(self, name: str, table: Table) -> Values | Truth:
        found = self._find(name, table)
        if isinstance(found, Truth):
            return found
        return replace(found, name=name.rpartition("/")[2])

    def _find(self, name: str, table: Table) -> Values | Truth:
        key = _key_of(name)
        if key in ("GT", GT):
            return _genotypes(table)
        if name.upper() in (*_TEXTS, *_NUMBERS) and name not in self._aliases:
            values = replace(table.fixed(name.upper()), spelling=self._spellings.get(name.upper()))
            return replace(values, style="FILTER") if name.upper() == "FILTER" else values
        if field := self._field(key):
            return replace(table.field(field), spelling=self._spellings.get(field.key))
        if (derived := key.removeprefix("INFO/").upper()) in _DERIVED:
            return _DERIVED[derived](table)
        if derived in _ALLELE_COUNTS:
            return (self._minor if derived[0] == "M" else self._count)(derived, table)
        known = [*self._aliases, *_TEXTS, *_NUMBERS, *_ALLELE_COUNTS, *_DERIVED]
        known += [key if "/" in name else field.name for key, field in self._fields.items()]
        # An annotation's column is easily written without its source.
        whole = next((each for each in known if each.lower().endswith(f".{name.lower()}")), name)
        raise QueryError(f"there is no field {name!r}{nearest_hint(whole, known)}")

    def _count(self, name: str, table: Table) -> Values:
        """AC, AN or AF: as the table has it, or else from the genotypes."""
        field = self._fields.get(key := f"INFO/{name}")
        if field and not field.type.is_text:
            return table.field(field)
        if not (counts := getattr(table, "counts", None)):  # sites have theirs, by declared sex
            calls, alleles = np.arange(table.count + 1) * table.samples, 1 + _alt_count(table)
            counts = count_fields(table.genotypes().grouped(calls), alleles)
        return Values.of_column(counts[key], COUNT_FIELDS[key])

    def _minor(self, name: str, table: Table) -> Values:
        counts = self._count("AC", table)
        own = counts.items.cast(pa.float64(), safe=False)
        total = self._count("AN", table).stretched(counts.counts).cast(pa.float64())
        minor = pc.min_element_wise(own, pc.subtract(total, own), skip_nulls=False)
        shares = pc.divide(minor, total).cast(pa.float32())
        return counts.with_items(minor if name == "MAC" else shares)

    def _field(self, key: str) -> Field | None:
        if field := self._aliases.get(key) or self._fields.get(key):
            return field
        of_calls, of_site = (self._fields.get(f"{kind}/{key}") for kind in ("FORMAT", "INFO"))
        if of_calls and of_site and self._is_strict:
            raise QueryError(f"{key} could be INFO/{key} or FORMAT/{key}; say which")
        return of_calls or of_site


class CallNames(FieldNames):
    """Refuses a site's counts, which over one call would pass for the cohort's."""

    def look_up(self, name: str, table: Table) -> Values | Truth:
        key = _key_of(name)
        count = key.removeprefix("INFO/").upper()
        if count in _SITE_COUNTS and key not in self._fields:
            own = [each for each in (f"INFO/{count}", f"FORMAT/{count}") if each in self._fields]
            hint = f"for the record's own value, write {' or '.join(own)}"
            if not own:
                hint = f"INFO/{count} would be the record's own value, but the store has none"
            raise QueryError(
                f"{count} is counted over a site, and this filter tests single calls; filter "
                f"sites with view or genotypes ({hint})"
            )
        return super().look_up(name, table)


def _key_of(name: str) -> str:
    name = re.sub("^INFO/", "INFO/", name, flags=re.I)
    return re.sub("^(FMT|FORMAT)/", "FORMAT/", name, flags=re.I)


def genotype_classes(text: str) -> set[str]:
    """bcftools' words for a genotype."""
    alleles = re.findall(r"[^/|]+", text)
    if "." in alleles or not alleles:
        return {"mis"}
    has_ref, alts = "0" in alleles, {*alleles} - {"0"}
    classes = {"alt" if alts else "ref"}
    if len(alleles) == 1:
        return classes | {"hap", "A" if alts else "R"}
    if len({*alleles}) == 1:
        return classes | {"hom", "AA" if alts else "RR"}
    return classes | {"het", "RA" if has_ref else "Aa"}


def _genotypes(table: Table) -> Values:
    texts = Values.single(genotype_texts(table.genotypes()), True)
    return replace(texts, style="GT", is_scalar=True)


def _are_any_of(table: Table, *classes: str) -> Array:
    calls = _genotypes(table).marks(lambda text: not genotype_classes(text).isdisjoint(classes))
    return calls.reshape(table.count, table.samples)


def _by_alt(describe: Callable[[str, str], object], kind: pa.DataType, table: Table) -> Values:
    alts = table.fixed("ALT")
    refs = table.fixed("REF").stretched(alts.counts)
    pairs = pc.binary_join_element_wise(refs, alts.items.fill_null("."), ",").dictionary_encode()
    described = [describe(*pair.upper().split(",")) for pair in pairs.dictionary.to_pylist()]
    return alts.with_items(pa.array(described, kind).take(pairs.indices))


def _variant_type(ref: str, alt: str) -> str:
    if alt in (".", ref, *ANY_ALLELES):
        return "ref"
    if not alt.isalpha():
        return "overlap" if alt == "*" else "bnd" if {*alt} & {*"[]."} else "other"
    while ref and alt and ref[0] == alt[0]:
        ref, alt = ref[1:], alt[1:]
    while ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    if len(ref) == len(alt):
        return "snp" if len(ref) == 1 else "mnp"
    return "other" if ref and alt else "indel"


def _types(table: Table) -> Values:
    types = _by_alt(_variant_type, pa.string(), table)
    is_variant = np.asarray(pc.not_equal(types.items, "ref"))
    # <NON_REF> beside a variant says nothing of the site's type.
    kept = is_variant | np.repeat(types.how_many(is_variant) == 0, types.counts)
    return replace(types.picked(kept), style="TYPE")


def _length_change(ref: str, alt: str) -> int | None:
    return len(alt) - len(ref) if alt.isalpha() else None


def _alt_count(table: Table) -> Array:
    alts = table.fixed("ALT")
    return alts.counts - alts.are_absent()


_DERIVED: dict[str, Callable[[Table], Values | Truth]] = {
    "TYPE": _types,
    "ILEN": lambda table: _by_alt(_length_change, pa.int64(), table),
    "N_ALT": lambda table: Values.single(pa.array(_alt_count(table))),
    "N_SAMPLES": lambda table: Values.single(pa.array(np.full(table.count, table.samples))),
    "N_MISSING": lambda table: Values.single(pa.array(_are_any_of(table, "mis").sum(axis=1))),
    "F_MISSING": lambda table: Values.single(
        pa.array((_are_any_of(table, "mis").sum(axis=1) / max(table.samples, 1)).astype(np.float32))
    ),
    "ISHOMREF": lambda table: Truth.of_calls(_are_any_of(table, "ref")),
    "ISHOMALT": lambda table: Truth.of_calls(_are_any_of(table, "AA", "A")),
    "ISHET": lambda table: Truth.of_calls(_are_any_of(table, "het")),
}
