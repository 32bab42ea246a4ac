"""The fields of a query, as GenomicsDB names and orders them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from genarray.core.batch import FILTER, ID, QUAL
from genarray.core.errors import QueryError, nearest_hint
from genarray.core.fields import GT, Field, FieldType
from genarray.genomicsdb.config.inferred_vid import inferred_fields
from genarray.genomicsdb.config.settings import SUMS, Vid, VidField

END, REF, ALT = "END", "REF", "ALT"
DEPTH = "depth"  # the operation of INFO/DP

_FIXED = (END, REF, ALT, ID, QUAL, FILTER)
_MEDIANS = "BaseQRankSum ClippingRankSum MQRankSum ReadPosRankSum MQ MQ0 ExcessHet"
_DEFAULT_OPERATIONS = dict.fromkeys(_MEDIANS.split(), "median") | {"RAW_MQ": "sum", "DP": DEPTH}


@dataclass(frozen=True)
class Attribute:
    name: str
    field: Field | None = None  # as it is to be read; None for REF, QUAL and the like
    entry: VidField | None = None
    length: str = "1"
    operation: str | None = None

    @property
    def key(self) -> str:
        return self.field.key if self.field else self.name

    @property
    def is_nested(self) -> bool:
        return bool(self.entry and self.entry.is_nested)

    @property
    def is_shared(self) -> bool:
        """Whether each sample of a joint file gets a share of it, so that sums come out whole."""
        return self.field is not None and self.operation in (*SUMS, DEPTH)


def known_attributes(vid: Vid | None, stored: Mapping[str, Field]) -> dict[str, Attribute]:
    """In GenomicsDB's stored order. Without a vid, or with `init`'s, the store's fields count."""
    entries = list(vid.fields if vid else ())
    if vid is None or vid.keep_unlisted_fields:
        listed = {field.key for entry in entries for field in entry.declarations}
        entries += inferred_fields(field for key, field in stored.items() if key not in listed)
    by_name = {entry.name: entry for entry in reversed(entries)}
    known = {name: Attribute(name) for name in _FIXED if name != ID or ID in by_name}
    if QUAL in by_name:
        known[QUAL] = Attribute(QUAL, operation=by_name[QUAL].combine_operation)
    for kind in ("INFO", "FORMAT"):
        for entry, declared in _declarations(entries, kind):
            name = entry.name
            if name in known or (kind == "FORMAT" and "INFO" in entry.classes):
                name = f"{name}_{kind}"
            field = stored.get(declared.key, declared)
            # `init`'s vid has only the latest load's length.
            if vid and vid.keep_unlisted_fields and field.number == "." != declared.number:
                entry = replace(entry, lengths=entry.lengths if field.type.is_text else ("VAR",))
            known[name] = _attribute(name, entry, field)
    return known


def choose_attributes(
    known: Mapping[str, Attribute], asked: Sequence[str], needs_alleles: bool
) -> list[Attribute]:
    """In the order of GenomicsDB's output, which its readers of CSV depend on."""
    for name in asked:
        if name not in known:
            raise QueryError(f"the vid has no field {name!r}{nearest_hint(name, known)}")
    names = dict.fromkeys([*(asked or known), END])
    lengths = {known[name].length for name in names}
    if needs_alleles or lengths & {"A", "R", "G"}:
        names |= dict.fromkeys([ALT, REF])
    if "G" in lengths:
        names |= dict.fromkeys(each.name for each in known.values() if each.key == GT)
    order = list(names)
    for place, name in enumerate(name for name in (END, REF, ALT) if name in names):
        at = order.index(name)
        order[place], order[at] = name, order[place]
    return [known[name] for name in order]


def _declarations(entries: list[VidField], kind: str) -> Iterator[tuple[VidField, Field]]:
    for entry in entries:
        for declared in entry.declarations:
            is_fixed = kind == "INFO" and entry.name in _FIXED
            if declared.key.startswith(f"{kind}/") and not is_fixed:
                yield entry, declared


def _attribute(name: str, entry: VidField, field: Field) -> Attribute:
    length, operation = entry.lengths[0], None
    if field.key.startswith("INFO/"):
        operation = entry.combine_operation or _DEFAULT_OPERATIONS.get(entry.vcf_name)
        # GenomicsDB's own tools declare DP as a sum, and then still apply its special rule.
        operation = DEPTH if (entry.vcf_name, operation) == ("DP", "sum") else operation
    if entry.is_nested:
        field = Field(field.key, FieldType.STRING, "1", field.description)
    elif field.is_list and length == "1":
        length = "VAR"
    return Attribute(name, field, entry, length, operation)
