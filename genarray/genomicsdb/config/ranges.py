"""A query's ranges of columns and of rows, in all their forms. Both ends are included."""

from collections.abc import Callable

from genarray.core.contigs import Contig, ContigMap
from genarray.core.errors import QueryError
from genarray.core.regions import find_contig
from genarray.genomicsdb.config.document import Keys, Node

Range = tuple[int, int]

_LISTS = Keys("column_or_interval_list", "range_list")
_LOW_HIGH = Keys("low", "high")
_COLUMN = Keys("contig_position", "tiledb_column")
_POSITION = Keys("contig", "position")
_INTERVAL = Keys("contig_interval", tiledb_column_interval=("column_interval",))
_BOUNDS = Keys("begin", "end")
_CONTIG_BOUNDS = Keys("contig", "begin", "end")


def parse_column_ranges(entry: Node, contigs: ContigMap) -> list[Range]:
    return _merged([_column_range(item, contigs) for item in _items(entry)])


def parse_contig_intervals(listed: Node, contigs: ContigMap) -> list[Range]:
    return _merged([_contig_interval(item, contigs) for item in listed.as_list()])


def parse_row_ranges(entry: Node) -> list[Range]:
    return _merged([_plain_range(item) for item in _items(entry)])


def _merged(ranges: list[Range]) -> list[Range]:
    """In order. Ranges that overlap become one, so that nothing is answered twice."""
    merged: list[Range] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], last)
        else:
            merged.append((first, last))
    return merged


def _items(entry: Node) -> list[Node]:
    if isinstance(entry.value, dict):
        if not entry.value:  # protobuf JSON leaves an empty list out
            return []
        return entry.as_one_of(_LISTS)[1].as_list()
    if not isinstance(entry.value, list):
        raise entry.mismatch("a list of ranges for each rank, as in [[[0, 100]]]")
    return entry.as_list()


def _ordered(first: int, last: int) -> Range:
    return min(first, last), max(first, last)


def _plain_range(node: Node, read: Callable[[Node], int] = Node.as_int) -> Range:
    if isinstance(node.value, dict):
        section = node.as_section(_LOW_HIGH)
        return _ordered(read(section["low"]), read(section["high"]))
    bounds = node.as_one_or_many()
    if len(bounds) not in (1, 2):
        raise node.mismatch("a number or a pair of numbers")
    return _ordered(read(bounds[0]), read(bounds[-1]))


def _column_range(node: Node, contigs: ContigMap) -> Range:
    if isinstance(node.value, str):
        contig = _contig(node, node.value, contigs)
        return contig.offset, contig.stop - 1
    if not isinstance(node.value, dict) or len(node.value) != 1:
        return _plain_range(node)
    [member] = node.children()
    if member.key == "column" and isinstance(member.value, dict):
        form, inner = member.as_one_of(_COLUMN)
        if form == "tiledb_column":
            return inner.as_int(), inner.as_int()
        locus = inner.as_section(_POSITION)
        pos = _position(locus["position"])
        return _on_contig(inner, locus["contig"].as_text(), (pos, pos), contigs)
    if member.key in ("column_interval", "columnInterval"):
        form, inner = member.as_one_of(_INTERVAL)
        if form == "contig_interval":
            return _contig_interval(inner, contigs)
        bounds = inner.as_section(_BOUNDS)
        return _ordered(bounds["begin"].as_int(), bounds["end"].as_int())
    if member.key in ("low", "high") and not contigs.get(str(member.key)):
        return _plain_range(node)
    return _on_contig(member, str(member.key), _plain_range(member, _position), contigs)


def _contig_interval(node: Node, contigs: ContigMap) -> Range:
    section = node.as_section(_CONTIG_BOUNDS)
    if "begin" not in section and "end" not in section:
        contig = _contig(node, section["contig"].as_text(), contigs)
        return contig.offset, contig.stop - 1
    bounds = _position(section["begin"]), _position(section.get("end") or section["begin"])
    return _on_contig(node, section["contig"].as_text(), _ordered(*bounds), contigs)


def _position(node: Node) -> int:
    return node.as_int(minimum=1)


def _contig(node: Node, name: str, contigs: ContigMap) -> Contig:
    try:
        return find_contig(name, contigs)
    except QueryError as error:
        raise node.error(str(error)) from None


def _on_contig(node: Node, name: str, positions: Range, contigs: ContigMap) -> Range:
    contig, (first, last) = _contig(node, name, contigs), positions
    if first > contig.length:
        raise node.error(f"position {first} is past the end of {name}, of length {contig.length}")
    return contig.offset + first - 1, contig.offset + min(last, contig.length) - 1
