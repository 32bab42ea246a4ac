"""INFO and FORMAT fields: what a header declares, and how declarations combine."""

import enum
from collections.abc import Iterable, Set
from math import comb

import msgspec

GT = "FORMAT/GT"
END = "INFO/END"
LEN = "FORMAT/LEN"
SVLEN = "INFO/SVLEN"
LAA = "FORMAT/LAA"
AD, GQ, DP, MIN_DP, PL = "FORMAT/AD", "FORMAT/GQ", "FORMAT/DP", "FORMAT/MIN_DP", "FORMAT/PL"
AC, AN, AF = "INFO/AC", "INFO/AN", "INFO/AF"
# VCF 4.5's local fields. A store keeps their Numbers, LA, LR and LG, as `.`.
LOCAL_NUMBERS = {"LEC": "A", "LAF": "A", "LAD": "R", "LADF": "R", "LADR": "R"}
LOCAL_NUMBERS |= dict.fromkeys(["LPL", "LGL", "LGP", "LPP"], "G")


class FieldType(enum.Enum):
    """Value types, from narrowest to widest."""

    FLAG = "Flag"
    INTEGER = "Integer"
    INTEGER64 = "Integer64"
    FLOAT = "Float"
    DOUBLE = "Float64"  # floats beside integers that they would round; it moves as its digits
    STRING = "String"

    @property
    def is_integer(self) -> bool:
        return self in (FieldType.INTEGER, FieldType.INTEGER64)

    @property
    def is_text(self) -> bool:
        """Flags count as text, because files do write values after them."""
        return self in (FieldType.FLAG, FieldType.STRING)

    @property
    def has_tokens(self) -> bool:
        return self in (FieldType.DOUBLE, FieldType.STRING)

    def widened(self, other: "FieldType") -> "FieldType":
        """The narrowest type that holds the values of both."""
        if self is other:
            return self
        if self.is_text or other.is_text:
            return FieldType.STRING
        return max(self, other, key=list(FieldType).index)


class Field(msgspec.Struct, frozen=True, array_like=True):
    """One field. `key` is `INFO/<name>` or `FORMAT/<name>`; `number` is spelled as in VCF."""

    key: str
    type: FieldType
    number: str
    description: str = ""

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]

    @property
    def is_list(self) -> bool:
        return self.number not in ("0", "1")

    def count(self, alts: int, ploidy: int) -> int | None:
        """How many values it should have; None if any number will do."""
        if self.number.isdigit():
            return int(self.number)
        counts = {"A": alts, "R": alts + 1, "G": comb(alts + ploidy, ploidy)}
        return counts.get(self.number) if alts else None

    def widened(self, other: "Field") -> "Field":
        """The declaration that covers the values of both."""
        number = widest_number({self.number, other.number})
        description = self.description or other.description
        return Field(self.key, self.type.widened(other.type), number, description)


class PartlyNumeric(Field, frozen=True):
    """Text, but numbers in some sources."""


GT_FIELD = Field(GT, FieldType.STRING, "1", "Genotype")
END_FIELD = Field(END, FieldType.INTEGER, "1", "Last position of the record")
SVLEN_FIELD = Field(SVLEN, FieldType.INTEGER, "A", "Length of a structural variant")
COUNT_FIELDS = {
    AC: Field(AC, FieldType.INTEGER, "A", "Count of each ALT allele in the genotypes"),
    AN: Field(AN, FieldType.INTEGER, "1", "Count of all called alleles"),
    AF: Field(AF, FieldType.FLOAT, "A", "Frequency of each ALT allele"),
}


def widest_number(numbers: Set[str]) -> str:
    """The Number that covers them all."""
    return max(numbers) if len(numbers) == 1 or numbers == {"0", "1"} else "."


def is_per_call(key: str) -> bool:
    """Whether the field has a value for each sample, not one for the record."""
    return key.startswith("FORMAT/")


def merge_fields(fields: Iterable[Field]) -> dict[str, Field]:
    """Combine declarations by key, in order of first appearance."""
    merged: dict[str, Field] = {}
    for field in fields:
        known = merged.setdefault(field.key, field)
        if known != field:
            merged[field.key] = known.widened(field)
    return merged
