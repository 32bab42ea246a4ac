"""What each fetched field does in a combined gVCF."""

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from genarray.core.batch import FILTER, ID, QUAL
from genarray.core.errors import QueryError
from genarray.core.fields import GT, Field, FieldType, PartlyNumeric, is_per_call
from genarray.genomicsdb.query.allele_specific import Call, NestedField
from genarray.genomicsdb.query.attributes import DEPTH, Attribute

INFO_DP = "INFO/DP"


class Use(enum.IntEnum):
    UNUSED = 0  # but for a rule that names it
    FORMAT = 1
    SUM = 2
    MEAN = 3
    MEDIAN = 4
    ELEMENTS = 5
    CONCATENATE = 6
    NESTED = 7
    UNION = 8


_USES = {
    "move_to_FORMAT": Use.FORMAT,
    "sum": Use.SUM,
    "mean": Use.MEAN,
    "median": Use.MEDIAN,
    "element_wise_sum": Use.ELEMENTS,
    "histogram_sum": Use.NESTED,
    "concatenate": Use.CONCATENATE,
    DEPTH: Use.UNUSED,
}


@dataclass(frozen=True)
class Role:
    key: str
    use: Use
    field: Field | None = None
    name: str = ""
    number: str = "1"
    borrows: bool = True  # the values of <NON_REF>, for an allele that a call lacks
    is_shared: bool = False
    combine: Callable[[Sequence[Call]], str] | None = None


class Roles(list[Role]):
    """In the order of the output."""

    def __init__(self, attributes: Sequence[Attribute], has_filter: bool = False) -> None:
        last = {each.key: 1 for each in attributes if each.operation == "histogram_sum"}
        places = {GT: -1, "FORMAT/DP": 1} | last
        ordered = sorted(attributes, key=lambda each: places.get(each.key, 0))
        names = {each.field.name for each in attributes if each.field and is_per_call(each.key)}
        super().__init__(role for each in ordered for role in _role(each, has_filter, names))
        self.keeps_phase = any(each.key == GT and each.length == "PP" for each in attributes)

    def get(self, key: str) -> Role | None:
        return next((role for role in self if role.key == key), None)

    @property
    def combined(self) -> list[Role]:
        """Those that INFO has, but for DP."""
        return [role for role in self if role.field and role.use not in (Use.UNUSED, Use.FORMAT)]

    def declarations(self, with_format: bool = True) -> Iterator[Field]:
        """For the header. A flag is written as a number."""
        yield Field(INFO_DP, FieldType.INTEGER, "1", "Depth over all samples")
        for role in self:
            if (field := role.field) and (with_format or role.use is not Use.FORMAT):
                key = f"{'FORMAT' if role.use is Use.FORMAT else 'INFO'}/{role.name}"
                if field.type is FieldType.FLAG:
                    yield Field(key, FieldType.INTEGER, "1", field.description)
                else:
                    yield Field(key, field.type, field.number, field.description)


def _role(attribute: Attribute, has_filter: bool, format_names: set[str]) -> Iterator[Role]:
    field, entry, key = attribute.field, attribute.entry, attribute.key
    use = Use.FORMAT if is_per_call(key) else _USES.get(attribute.operation or "")
    if key == ID or (key == FILTER and has_filter):
        yield Role(key, Use.UNION)
    elif key == QUAL and use and use in (Use.SUM, Use.MEAN, Use.MEDIAN):
        yield Role(key, use)
    elif field and entry and use is not None:
        name, combine = field.name, None
        is_text = field.type is FieldType.STRING and not isinstance(field, PartlyNumeric)
        if attribute.is_nested and use in (Use.ELEMENTS, Use.NESTED):
            use, combine = Use.NESTED, NestedField(entry, use is Use.NESTED).combine
        elif use is Use.NESTED or (is_text and Use.SUM <= use <= Use.ELEMENTS):
            raise QueryError(
                f"{attribute.name} cannot be combined by {attribute.operation}, as its type in the "
                f"store is {field.type.value}; change the vid, or leave it out of the attributes"
            )
        elif use is Use.FORMAT and not is_per_call(key) and name in format_names:
            name += "_INFO"
        is_whole_text = field.type is FieldType.STRING and not field.is_list
        yield Role(
            key,
            use,
            field,
            name,
            "1" if is_whole_text else attribute.length,
            entry.remap_missing_with_non_ref,
            attribute.is_shared,
            combine,
        )
