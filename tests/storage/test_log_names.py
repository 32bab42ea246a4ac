"""The log's tags and keys are the stored format, whatever the code calls them."""

from pathlib import Path

from msgspec import inspect

from genarray.core.callsets import Callset, Callsets, Source
from genarray.core.contigs import Contig, ContigMap
from genarray.genomicsdb.config.inferred_vid import inferred_fields
from genarray.genomicsdb.config.settings import Loader, Partition, Vid
from genarray.ingest import plan
from genarray.ingest.headers import HeaderUnion
from genarray.storage.log.entries import Commit
from genarray.storage.log.state import State
from genarray.storage.log.tables import PackedTable

PINNED = Path(__file__).with_name("log_names.txt")


def stored_names(kind, path):
    """A line for each structure: how it is reached, and its keys. An array's are in order."""
    match kind:
        case inspect.StructType() | inspect.DataclassType() | inspect.NamedTupleType():
            tag = getattr(kind, "tag", None)
            path += f"<{kind.tag_field}={tag}>" if tag else ""
            is_array = getattr(kind, "array_like", isinstance(kind, inspect.NamedTupleType))
            keys = " ".join(field.encode_name for field in kind.fields)
            yield f"{path}: [{keys}]" if is_array else f"{path}: {{{keys}}}"
            for field in kind.fields:
                yield from stored_names(field.type, f"{path}.{field.encode_name}")
        case inspect.UnionType():
            for each in kind.types:
                yield from stored_names(each, path)
        case inspect.ListType(item_type=item) | inspect.DictType(value_type=item):
            yield from stored_names(item, path)


def listing():
    roots = {"commit": Commit, "checkpoint": State, "table": PackedTable}
    return [
        line for name, root in roots.items() for line in stored_names(inspect.type_info(root), name)
    ]


def test_tags_and_keys_stay():
    assert listing() == PINNED.read_text().splitlines()


def test_a_load_keeps_its_id_and_its_digest(monkeypatch):
    """Otherwise a rerun would not recognise the load that it is to resume."""
    monkeypatch.setattr(plan, "VERSION", "0")
    monkeypatch.setattr(plan, "PARSER_VERSION", 0)
    vid = Vid("vid.json", ContigMap([Contig("chr1", 0, 1000)]), inferred_fields([]))
    callsets = Callsets.of([Callset("A", 0, 0, 0)], [Source("/a.vcf")])
    loader = Loader("loader.json", (Partition(0, 0, 1000, Path("/ws"), "calls"),), vid, callsets)
    load = plan.assemble_plan(
        loader, HeaderUnion(), [(Source("/a.vcf", "f"), "vcf")], callsets
    ).load
    assert (load.id, load.schema) == ("d129fd86028be651f625", "93e75a66ad6a304ae6ef")
