"""The vid mapping: contigs and fields."""

import re
from itertools import pairwise

from genarray.core.contigs import COLUMN_LIMIT, Contig, ContigMap
from genarray.core.fields import GT, Field, FieldType
from genarray.genomicsdb.config.document import Keys, Node, Section
from genarray.genomicsdb.config.own_files import AUTHOR
from genarray.genomicsdb.config.settings import Vid, VidField

_CONTIG_KEYS = Keys("length", "tiledb_column_offset", name=("contig_name", "chromosome_name"))
_FIELD_KEYS = Keys(
    "VCF_field_combine_operation",
    "disable_remap_missing_with_non_ref",
    "length",
    "type",
    "vcf_delimiter",
    "vcf_field_class",
    "vcf_name",
    "vcf_type",
    name=("field_name",),
)
_UNBORROWED = "disable_remap_missing_with_non_ref"
_LENGTH_KEYS = Keys("fixed_length", "variable_length_descriptor")

_CLASSES = {name: name for name in ("INFO", "FORMAT", "FILTER")}
_VCF_TYPES = {
    "int": FieldType.INTEGER,
    "int64": FieldType.INTEGER64,
    "float": FieldType.FLOAT,
    "string": FieldType.STRING,
    "flag": FieldType.FLAG,
}
_TYPES = {name: name for name in _VCF_TYPES} | {
    "integer": "int",
    "integer64": "int64",
    "char": "string",
    "character": "string",
    "bool": "flag",
    "boolean": "flag",
}
_OPERATIONS = {
    name: name
    for name in (
        "sum",
        "mean",
        "median",
        "element_wise_sum",
        "histogram_sum",
        "concatenate",
        "move_to_FORMAT",
        "none",
    )
} | {"elementwise_sum": "element_wise_sum"}

_PER_ALLELE = ("A", "R", "G")
_LENGTHS = {name: name for name in (*_PER_ALLELE, "P", "PP")} | {
    "PHASED_PLOIDY": "PP",
    "FIXED": "1",
}
_DEFAULT_LENGTHS = {
    "AC": "A",
    "AD": "R",
    "AF": "A",
    "GT": "PP",
    "PGT": "VAR",
    "PID": "VAR",
    "PL": "G",
    "SB": "4",
}
# What GenomicsDBImport adds to a vid. One that genarray wrote has these even if it does not say so.
GATK_OPERATIONS = {
    **dict.fromkeys(["QUALapprox", "VarDP", "MQ_DP", "TREE_SCORE"], "sum"),
    **dict.fromkeys(["ASSEMBLED_HAPS", "FILTERED_HAPS"], "sum"),
    **dict.fromkeys(["RAW_MQandDP", "RAW_GT_COUNT", "HAPCOMP", "HAPDOM"], "element_wise_sum"),
}
GATK_UNBORROWED = "AS_RAW_MQ", "AS_SB_TABLE"


def parse_vid(mapping: Section) -> Vid:
    return Vid(
        origin=mapping.node.document.origin,
        contigs=parse_contigs(mapping),
        fields=parse_fields(mapping),
        keep_unlisted_fields=mapping.flag("keep_unlisted_fields"),
    )


def parse_contigs(mapping: Section) -> ContigMap:
    contigs = []
    entries = _by_name(mapping["contigs"], _CONTIG_KEYS)
    for name, entry in entries.items():
        contig = Contig(name, entry.integer("tiledb_column_offset"), entry.integer("length"))
        if contig.stop > COLUMN_LIMIT:
            raise entry.node.error(
                f"ends at column {contig.stop - 1}, past the last column, {COLUMN_LIMIT - 1}"
            )
        contigs.append(contig)
    contig_map = ContigMap(contigs)
    for left, right in pairwise(contig_map):
        if right.offset < left.stop:
            raise entries[right.name].node.error(
                f"contig {right.name!r} begins at column {right.offset}, inside contig "
                f"{left.name!r} (columns {left.offset} to {left.stop - 1})"
            )
    return contig_map


def _by_name(listed: Node, keys: Keys) -> dict[str, Section]:
    entries: dict[str, Section] = {}
    for name, entry in listed.as_named_sections(keys):
        if (first := entries.setdefault(name, entry)) is not entry:
            raise entry.node.error(f"{name!r} is already the name of {first.node.key_path}")
    return entries


def parse_fields(mapping: Section) -> tuple[VidField, ...]:
    entries = _by_name(mapping["fields"], _FIELD_KEYS) if "fields" in mapping else {}
    is_own = (author := mapping.get("written_by")) is not None and author.value == AUTHOR
    return tuple(_parse_field(name, entry, is_own) for name, entry in entries.items())


def _parse_field(name: str, entry: Section, is_own: bool) -> VidField:
    vcf_name = node.as_text() if (node := entry.get("vcf_name")) else name
    classes = dict.fromkeys(node.as_choice(_CLASSES) for node in entry.many("vcf_field_class"))
    types = tuple(node.as_choice(_TYPES) for node in entry["type"].as_one_or_many())
    if not types:
        raise entry["type"].mismatch("at least one type")
    lengths = tuple(_parse_length(node) for node in entry.many("length"))
    lengths = lengths or (_DEFAULT_LENGTHS.get(vcf_name, "1"),)
    vcf_types = (node.as_choice(_TYPES),) if (node := entry.get("vcf_type")) else types
    operation = entry.get("VCF_field_combine_operation")
    usual = GATK_OPERATIONS.get(vcf_name) if is_own and "string" not in types else None
    borrows = not entry.flag(_UNBORROWED)
    if is_own and _UNBORROWED not in entry:
        borrows = vcf_name not in GATK_UNBORROWED
    return VidField(
        name=name,
        vcf_name=vcf_name,
        classes=tuple(classes),
        types=types,
        lengths=lengths,
        declarations=tuple(
            _declare(f"{field_class}/{vcf_name}", vcf_types, lengths)
            for field_class in classes
            if field_class != "FILTER"
        ),
        combine_operation=operation.as_choice(_OPERATIONS) if operation else usual,
        delimiters=tuple(node.as_text() for node in entry.many("vcf_delimiter")),
        remap_missing_with_non_ref=borrows,
    )


def _parse_length(node: Node) -> str:
    """One dimension of a field's length."""
    if isinstance(node.value, dict):
        _, node = node.as_one_of(_LENGTH_KEYS)
    if isinstance(node.value, str) and not re.fullmatch("[0-9]+", node.value):
        return _LENGTHS.get(node.value.upper().removeprefix("BCF_VL_"), "VAR")
    return str(node.as_int())


def _declare(key: str, types: tuple[str, ...], lengths: tuple[str, ...]) -> Field:
    """Say in a VCF header's terms what the vid says in terms of GenomicsDB's storage."""
    if key == GT or len(types) > 1 or len(lengths) > 1:
        return Field(key, FieldType.STRING, "1")
    field_type, length = _VCF_TYPES[types[0]], lengths[0]
    if field_type is FieldType.FLAG:
        number = "0"
    elif length in _PER_ALLELE:
        number = length
    elif field_type is FieldType.STRING:
        number = "1"  # the vid's length counts characters
    else:
        number = length if length.isdigit() else "."
    return Field(key, field_type, number)
