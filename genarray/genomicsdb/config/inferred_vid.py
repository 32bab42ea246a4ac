"""A vid's fields, inferred from what VCF headers declare."""

from collections.abc import Iterable

from genarray.core.fields import GT, Field, FieldType
from genarray.genomicsdb.config.document import Document, Node
from genarray.genomicsdb.config.keys import MAPPING_KEYS
from genarray.genomicsdb.config.settings import VidField
from genarray.genomicsdb.config.vid import GATK_OPERATIONS, GATK_UNBORROWED, parse_fields

_TYPES = {
    FieldType.FLAG: "flag",
    FieldType.INTEGER: "int",
    FieldType.INTEGER64: "int64",
    FieldType.FLOAT: "float",
    FieldType.DOUBLE: "float",
    FieldType.STRING: "char",
}
_BY_ALLELE: dict[str, object] = {
    "length": ["R", "VAR"],
    "vcf_type": "string",
    "vcf_delimiter": ["|", ","],
}
_OPERATION = "VCF_field_combine_operation"
# How GATK has its raw annotations combined, without which joint calling cannot finish them.
_GATK_INFO: dict[str, dict[str, object]] = {
    **{name: {_OPERATION: operation} for name, operation in GATK_OPERATIONS.items()},
    **{
        name: {"type": "float" if "MQ" in name else "int", _OPERATION: "element_wise_sum"}
        | _BY_ALLELE
        | ({"disable_remap_missing_with_non_ref": True} if name in GATK_UNBORROWED else {})
        for name in ("AS_RAW_MQ", "AS_SB_TABLE", "AS_QUALapprox", "AS_VarDP")
    },
    **{
        f"AS_RAW_{name}RankSum": {"type": ["float", "int"], _OPERATION: "histogram_sum"}
        | _BY_ALLELE
        for name in ("BaseQ", "MQ", "ReadPos")
    },
}


def inferred_fields(fields: Iterable[Field]) -> tuple[VidField, ...]:
    """As `init` would list them."""
    mapping = Node({"fields": field_entries(fields, ())}, Document("the store's fields"))
    return parse_fields(mapping.as_section(MAPPING_KEYS))


def field_entries(fields: Iterable[Field], filters: Iterable[str]) -> list[dict[str, object]]:
    shapes: dict[str, tuple[str, str, str | int]] = {}  # by the name in the vid
    classes: dict[str, list[str]] = {}

    def enter(kind: str, vcf_name: str, value_type: str, length: str | int) -> None:
        # One entry serves several classes only if they agree on the type and the length.
        name, shape = vcf_name, (vcf_name, value_type, length)
        while name == "ID" or shapes.setdefault(name, shape) != shape:
            name += f"_{kind}"
        classes.setdefault(name, []).append(kind)

    shapes["ID"], classes["ID"] = ("ID", "char", "VAR"), []
    for name in dict.fromkeys(["PASS", *filters]):
        enter("FILTER", name, "int", 1)
    for field in fields:
        length: str | int = max(int(field.number), 1) if field.number.isdigit() else field.number
        if length == "." or (field.type is FieldType.STRING and isinstance(length, int)):
            length = "VAR"
        kind = field.key.partition("/")[0]
        enter(
            kind, field.name, *(("int", "PP") if field.key == GT else (_TYPES[field.type], length))
        )
    return [
        {"name": name, "vcf_field_class": classes[name], "type": value_type, "length": length}
        | ({} if name == vcf_name else {"vcf_name": vcf_name})
        | _combining(vcf_name, value_type, classes[name])
        # ID goes last, so that PASS is the filter numbered 0.
        for name, (vcf_name, value_type, length) in sorted(
            shapes.items(), key=lambda p: p[0] == "ID"
        )
    ]


def _combining(name: str, value_type: str, classes: list[str]) -> dict[str, object]:
    keys = _GATK_INFO.get(name, {}) if "INFO" in classes else {}
    if "vcf_type" in keys and len(classes) > 1:
        return {}
    return keys if (value_type == "char") == ("vcf_type" in keys) else {}
