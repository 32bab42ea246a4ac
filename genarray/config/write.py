"""Writes a workspace's loader, vid and callset JSON, in forms that GenomicsDB reads too."""

import json
from collections.abc import Iterable
from typing import Any

from genarray.config.document import Document, Node, read_json
from genarray.config.keys import MAPPING_KEYS
from genarray.config.settings import Callset, Loader, VidField
from genarray.config.vid import parse_fields
from genarray.model.contigs import COLUMN_LIMIT
from genarray.model.fields import GT, Field, FieldType
from genarray.model.places import Place, overwrite, place_of

FILE_NAMES = LOADER, VID, CALLSETS = "loader.json", "vid.json", "callsets.json"

_AUTHOR = "genarray"
_TYPES = {
    FieldType.FLAG: "flag",
    FieldType.INTEGER: "int",
    FieldType.INTEGER64: "int64",
    FieldType.FLOAT: "float",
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
    **{name: {_OPERATION: "sum"} for name in ("QUALapprox", "VarDP")},
    **{name: {_OPERATION: "element_wise_sum"} for name in ("RAW_MQandDP", "RAW_GT_COUNT")},
    **{
        name: {"type": "float" if "MQ" in name else "int", _OPERATION: "element_wise_sum"}
        | _BY_ALLELE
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
    mapping = Node({"fields": _fields(fields, ())}, Document("the store's fields"))
    return parse_fields(mapping.as_section(MAPPING_KEYS))


def foreign_files(workspace: Place) -> list[Place]:
    """Files that `write_config` would replace, but that genarray did not write."""
    present = {path: read_json(path) for name in FILE_NAMES if (path := workspace / name).is_file()}
    return [
        path
        for path, content in present.items()
        if not isinstance(content, dict) or content.get("written_by") != _AUTHOR
    ]


def follow_move(path: Place, settings: Any) -> None:
    """Our loader names its store in full. In a copy of the store, make it name the copy."""
    if not (isinstance(settings, dict) and settings.get("written_by") == _AUTHOR):
        return
    old, _, name = str(settings.get("vid_mapping_file")).rpartition("/")
    new, partitions = path.parent, settings.get("column_partitions")
    if (name, path.name) != (VID, LOADER) or old in ("", str(new)):
        return
    # The files alone may have been copied, to be edited.
    if (new / "log").exists() or ((new / VID).is_file() and not place_of(f"{old}/{VID}").is_file()):
        moves = {old: str(new)} | {f"{old}/{each}": str(new / each) for each in FILE_NAMES}
        for section in (settings, *(partitions if isinstance(partitions, list) else ())):
            for key, value in section.items() if isinstance(section, dict) else ():
                section[key] = moves.get(value, value) if isinstance(value, str) else value


def write_config(
    workspace: Place, loader: Loader, fields: Iterable[Field], filters: Iterable[str]
) -> None:
    contigs = [
        {"name": contig.name, "length": contig.length, "tiledb_column_offset": contig.offset}
        for contig in loader.vid.contigs
    ]
    vid = {"keep_unlisted_fields": True, "fields": _fields(fields, filters), "contigs": contigs}
    write_json(workspace / VID, vid)
    write_json(
        workspace / CALLSETS, {"callsets": [callset_entry(callset) for callset in loader.callsets]}
    )
    partitions = [
        {"begin": each.begin}
        | ({"end": each.stop - 1} if each.stop < COLUMN_LIMIT else {})
        | {"workspace": str(each.workspace), "array_name": each.array}
        for each in loader.partitions
    ]
    settings = {
        "vid_mapping_file": str(workspace / VID),
        "callset_mapping_file": str(workspace / CALLSETS),
        "lb_callset_row_idx": loader.lb_row,
        "column_partitions": partitions,
    }
    write_json(workspace / LOADER, settings)


def callset_entry(callset: Callset) -> dict[str, object]:
    first, *others = callset.sources
    files = {"filenames": callset.sources} if others else {"filename": first}
    place = {"row_idx": callset.row, "idx_in_file": callset.index_in_file}
    return {"sample_name": callset.name, **place, **files}


def _fields(fields: Iterable[Field], filters: Iterable[str]) -> list[dict[str, object]]:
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
    keys = _GATK_INFO.get(name, {}) if classes == ["INFO"] else {}
    return keys if (value_type == "char") == ("vcf_type" in keys) else {}


def write_json(path: Place, content: dict[str, object]) -> None:
    """With a line for each entry of a list. A file that already says so is left alone."""
    members = []
    for key, value in {"written_by": _AUTHOR, **content}.items():
        text = json.dumps(value)
        if isinstance(value, list):
            text = "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
        members.append(f'  "{key}": {text}')
    data = ("{\n" + ",\n".join(members) + "\n}\n").encode()
    if not (path.is_file() and path.read_bytes() == data):
        overwrite(path, data)
