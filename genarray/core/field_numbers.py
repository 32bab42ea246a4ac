"""The Number that each source gives a field, which no other source's header changes."""

from collections.abc import Iterable, Mapping, Sequence, Set

from genarray.core.fields import Field, widest_number

Numbers = Mapping[str, str]
"""By key: a Number as VCF spells it, or ALT_DEPTH."""

ALT_DEPTH = "1A"
"""The Number=1 of a depth that counts the ALT's reads, beside a field that counts REF's."""
REF_DEPTHS = {f"FORMAT/AD{strand}": f"FORMAT/RD{strand}" for strand in ("", "F", "R")}
"""VarScan's fields for REF, by those for the ALT."""


def numbers_of(fields: Iterable[Field]) -> dict[str, str]:
    """Those of one header."""
    numbers = {field.key: field.number for field in fields}
    paired = (key for key, ref in REF_DEPTHS.items() if numbers.get(key) == "1" and ref in numbers)
    return numbers | dict.fromkeys(paired, ALT_DEPTH)


def disputed(sources: Sequence[Numbers], schema: Iterable[Field]) -> list[dict[str, str]]:
    """Of each source's Numbers, those of the fields for which the schema's is not everyone's."""
    distinct = {id(each): each for each in sources}
    pairs = {pair for each in distinct.values() for pair in each.items()}
    common = {field.key: field.number for field in schema}
    keys = {key for key, number in pairs if common.get(key, number) != number}
    kept = {at: {k: n for k, n in each.items() if k in keys} for at, each in distinct.items()}
    return [kept[id(each)] for each in sources]


def common_number(key: str, numbers: Set[str]) -> str:
    """What the field is declared as, among sources that give it these."""
    if key in REF_DEPTHS and "R" in numbers and numbers <= {"R", "A", ALT_DEPTH}:
        return "R"
    return widest_number({"1" if each == ALT_DEPTH else each for each in numbers})
