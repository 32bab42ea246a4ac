"""What an array's attributes mean, by the vid: which VCF field each holds, and in what form."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from genarray.core.errors import InputError, abridged
from genarray.core.fields import GT, Field
from genarray.core.intervals import Int64s
from genarray.genomicsdb.config.settings import SUMS, Vid, VidField
from genarray.genomicsdb.workspace.schema import Attribute, Schema

Kind = Literal["integers", "floats", "text", "flag", "alleles", "phased alleles", "spelled"]

UNLISTED_FILTER = "Unlisted"
"""Stands for a filter that the vid did not list, and whose name GenomicsDB therefore lost."""

_FIXED = {"ID": "u1", "REF": "u1", "ALT": "u1", "QUAL": "<f4", "FILTER": "<i4", "END": "<i8"}
_SINGLE = "QUAL", "END"
_STORED_AS = {"int": "<i4", "int64": "<i8", "float": "<f4", "string": "u1", "flag": "u1"}
_KINDS: dict[str, Kind] = {"float": "floats", "string": "text", "flag": "flag"}
_SUMMED_BY_DEFAULT = "DP", "RAW_MQ"
# As GATK writes them.
_DECIMALS = {"AS_RAW_MQ": 2} | {f"AS_RAW_{each}RankSum": 1 for each in ("BaseQ", "MQ", "ReadPos")}


@dataclass(frozen=True)
class Reading:
    """How the kernel takes one attribute."""

    attribute: Attribute | None
    kind: Kind = "text"
    key: int = 0  # in the dictionary
    per_call: bool = False
    parts: int = 1  # attributes that the field has, from this one on; 0 in the later ones
    is_nested: bool = False
    delimiters: bytes = b"|,"  # between groups, and within one
    decimals: int = 0  # the least that a float is spelled with
    # If a joint file's value is divided among its samples; a histogram's bins are only repeated.
    share: Literal["sum", "bins"] | None = None
    dtype: np.dtype | None = None  # of its values, where the attribute has only their bytes


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Numbers the names of fields and filters, as the header of a BCF does. END is 0."""

    keys: dict[str, int]
    filter_keys: Int64s  # by GenomicsDB's number, from -1; -1 for what has no name

    @classmethod
    def of(cls, vid: Vid) -> "Dictionary":
        numbered = [UNLISTED_FILTER, *(name for e in vid.fields for name in e.numbered_names)]
        keys = {name: key for key, name in enumerate(dict.fromkeys(["END", *numbered])) if name}
        return cls(keys, np.array([keys.get(name, -1) for name in numbered], np.int64))

    @property
    def names(self) -> dict[int, str]:
        return {key: name for name, key in self.keys.items()}


@dataclass(frozen=True, eq=False)
class Meanings:
    end: Attribute
    readings: list[Reading]  # ID, REF, ALT, QUAL and FILTER; then INFO's; then FORMAT's
    fields: list[Field]  # as the vid declares those


def meanings_of(origin: str, schema: Schema, vid: Vid, dictionary: Dictionary) -> Meanings:
    unread = {attribute.name: attribute for attribute in schema.attributes}
    if lacking := [name for name in _FIXED if name != "ID" and name not in unread]:
        raise InputError(
            f"{origin}: the array has no {abridged(lacking)}, as under no_mandatory_VCF_fields, "
            "so its records cannot be restored"
        )
    for name, dtype in _FIXED.items():
        count = int(name in _SINGLE)
        if (each := unread.get(name)) and (each.dtype, each.count) != (np.dtype(dtype), count):
            raise InputError(f"{origin}: {name} is not of the type that GenomicsDB gives it")
    *fixed, end = (unread.pop(name, None) for name in _FIXED)
    assert end
    readings, fields = [*map(Reading, fixed)], []
    listed = [(entry, field) for entry in vid.fields for field in entry.declarations]
    listed.sort(key=lambda pair: (pair[1].key[0] == "F", pair[1].key != GT))  # INFO, GT, FORMAT
    for entry, field in listed:
        is_twin = field.key.startswith("FORMAT/") and "INFO" in entry.classes
        names = [entry.name + "_FORMAT" * is_twin]
        if len(entry.types) > 1:
            names = [f"{names[0]}_tuple_element_{part}" for part in range(len(entry.types))]
        if all(name in unread for name in names):
            parts = [unread.pop(name) for name in names]
            key = dictionary.keys[entry.vcf_name]
            readings += _readings(f"{origin}: {names[0]}", entry, field, parts, key)
            fields.append(field)
    if unread:
        raise InputError(
            f"{origin}: {vid.origin} does not list {abridged(unread)}; is it the vid that the "
            "array was loaded with?"
        )
    return Meanings(end, readings, fields)


def _readings(
    where: str, entry: VidField, field: Field, parts: list[Attribute], key: int
) -> Iterator[Reading]:
    is_nested, is_tuple = len(entry.lengths) > 1, len(parts) > 1
    delimiters = "".join(entry.delimiters).encode() or (b"|," if is_nested else b",")
    is_spelled = is_nested or is_tuple
    has_text = not {"string", "flag"}.isdisjoint(entry.types)
    if is_spelled and (has_text or len(entry.lengths) > 2 or len(delimiters) != len(entry.lengths)):
        raise InputError(
            f"{where}: of nested fields, genarray reads numbers in two dimensions, with a "
            "delimiter for each"
        )
    operation = entry.combine_operation or "sum" * (entry.vcf_name in _SUMMED_BY_DEFAULT)
    per_call = field.key.startswith("FORMAT/")
    is_shared = operation in SUMS and not (per_call or has_text)
    for number, (type_name, attribute) in enumerate(zip(entry.types, parts, strict=True)):
        stored = np.dtype("u1" if is_nested else _STORED_AS[type_name])
        kind = "spelled" if is_spelled else _KINDS.get(type_name, "integers")
        if field.key == GT:
            kind = "phased alleles" if entry.lengths[0] == "PP" else "alleles"
        is_fit = attribute.dtype == stored and not (is_nested and attribute.count)
        if not is_fit or (field.key == GT and (is_spelled or type_name != "int")):
            raise InputError(
                f"{where} is not stored as the vid's {type_name}; is it the vid that the array "
                "was loaded with?"
            )
        are_bins = operation == "histogram_sum" and not number
        yield Reading(
            attribute,
            kind,
            key,
            per_call,
            0 if number else len(parts),
            is_nested,
            (delimiters * 2)[:2] if is_spelled else b"|,",
            _DECIMALS.get(entry.vcf_name, 0),
            ("bins" if are_bins else "sum") if is_shared else None,
            np.dtype(_STORED_AS[type_name]),
        )
