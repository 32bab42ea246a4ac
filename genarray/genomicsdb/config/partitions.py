"""A loader's partitions: their bounds, and the array that each is stored in."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from genarray.core.contigs import COLUMN_LIMIT, ContigMap
from genarray.core.errors import nearest_hint
from genarray.fs.locations import location_of
from genarray.genomicsdb.config.document import Keys, Node, Section
from genarray.genomicsdb.config.settings import Partition

_GENERATE_NAME = "generate_array_name_from_partition_bounds"
_PARTITION_KEYS = Keys(
    "begin",
    "end",
    "vcf_header_filename",
    "vcf_output_filename",
    "workspace",
    _GENERATE_NAME,
    array=("array_name",),
)
_BOUND_KEYS = Keys("contig_position", "tiledb_column")
_POSITION_KEYS = Keys("contig", "position")

ContigSource = Callable[[], ContigMap]
"""Called only when contigs are needed, so that most layouts are read without their vid."""


def parse_partitions(loader: Section, contigs: ContigSource) -> tuple[Partition, ...]:
    """Return the partitions by rank, which is the order in which they are listed."""
    key = partitions_key(loader)
    axis = key.removesuffix("_partitions")
    bound = partial(_parse_bound, contigs=contigs if axis == "column" else None)
    starts = _parse_starts(loader[key], axis, bound)
    limits = [begin for begin, _, _ in starts[1:]] + [COLUMN_LIMIT]
    partitions = []
    for stop, (begin, rank, entry) in zip(limits, starts, strict=True):
        if node := entry.get("end"):
            if (end := bound(node)) < begin:
                raise node.error(f"{axis} {end} is before the partition's begin, {axis} {begin}")
            stop = min(stop, end + 1)
        rows = None
        if axis == "row":
            begin, stop, rows = 0, COLUMN_LIMIT, (begin, stop)
        if "array" not in entry and entry.flag(_GENERATE_NAME):
            array_node = entry[_GENERATE_NAME]
            if rows:
                raise array_node.error("a row partition has no contig to be named after")
            array = _generate_array_name(array_node, begin, stop, contigs())
        else:
            array_node = _holder("array", entry, loader)["array"].for_rank(rank)
            array = array_node.as_text()
        _check_array_name(array, array_node)
        home = _holder("workspace", entry, loader)["workspace"].for_rank(rank)
        workspace = home.as_path(or_url=True)
        if workspace.startswith("http"):
            raise home.mismatch("a folder, or a URL on s3://, gs:// or az://")
        output, header = (
            _holder(key, entry, loader).optional_path(key, rank)
            for key in ("vcf_output_filename", "vcf_header_filename")
        )
        partitions.append(
            Partition(rank, begin, stop, location_of(workspace), array, output, header, rows)
        )
    return tuple(sorted(partitions, key=lambda partition: partition.rank))


def partitions_key(loader: Section) -> str:
    has_rows, has_columns = (loader.many(key) for key in ("row_partitions", "column_partitions"))
    if has_rows and has_columns:
        raise loader["row_partitions"].error("a loader cannot also have column_partitions")
    by_rows = loader.flag("row_based_partitioning", default=bool(has_rows))
    if has_columns if by_rows else has_rows:
        listed = "column_partitions" if by_rows else "row_partitions"
        raise loader["row_based_partitioning"].error(f"contradicts the loader's {listed}")
    return "row_partitions" if by_rows else "column_partitions"


def _parse_starts(
    listed: Node, axis: str, bound: Callable[[Node], int]
) -> list[tuple[int, int, Section]]:
    """Each partition's begin, rank and entry, in the order of the axis."""
    entries = [node.as_section(_PARTITION_KEYS) for node in listed.as_list()]
    if not entries:
        raise listed.mismatch("at least one partition")
    starts = []
    for rank, entry in enumerate(entries):
        if (begin := bound(node := entry["begin"])) >= COLUMN_LIMIT:
            raise node.error(f"{axis} {begin} is past the last {axis}, {COLUMN_LIMIT - 1}")
        starts.append((begin, rank, entry))
    starts.sort()
    for (begin, _, left), (following, _, right) in pairwise(starts):
        if begin == following:
            raise right["begin"].error(f"{left.node.key_path} also begins at {axis} {begin}")
    return starts


def _holder(key: str, entry: Section, loader: Section) -> Section:
    """Where a partition gets a key from: the top level fills its gaps."""
    return loader if key in loader and key not in entry else entry


def _parse_bound(node: Node, contigs: ContigSource | None) -> int:
    if contigs is None or not isinstance(node.value, dict):  # a row is always a plain number
        return node.as_int(maximum=None)
    if len(node.value) != 1:
        raise node.error(
            "expected one key (a contig's name, 'tiledb_column' or 'contig_position'), "
            f"found {len(node.value)}"
        )
    [member] = node.children()
    form = _BOUND_KEYS.names.get(str(member.key))
    if form == "tiledb_column":
        return member.as_int(maximum=None)
    if form == "contig_position":
        locus = member.as_section(_POSITION_KEYS)
        return _column_at(locus["contig"].as_text(), locus["position"], member, contigs())
    positions = member.as_one_or_many()
    if len(positions) not in (1, 2):
        raise member.mismatch("a position or a pair of positions")
    # GenomicsDB ignores the second of a pair, in `begin` and in `end`.
    return _column_at(str(member.key), positions[0], node, contigs())


def _column_at(contig_name: str, position: Node, bound: Node, contigs: ContigMap) -> int:
    contig = contigs.get(contig_name)
    if contig is None:
        hint = nearest_hint(contig_name, [*contigs.names, *_BOUND_KEYS.listed])
        raise bound.error(f"the vid has no contig {contig_name!r}{hint}")
    pos = position.as_int(minimum=1)
    if pos > contig.length:
        raise position.error(
            f"position {pos} is past the end of contig {contig_name!r}, of length {contig.length}"
        )
    return contig.offset + pos - 1


def _generate_array_name(request: Node, begin: int, stop: int, contigs: ContigMap) -> str:
    """`contig$begin$end`, 1-based, for the part of the partition on its first contig."""
    contig = next((each for each in contigs if each.offset <= begin < each.stop), None)
    if contig is None:
        raise request.error(f"cannot name the array, because column {begin} is in no contig")
    return f"{contig.name}${begin - contig.offset + 1}${min(stop, contig.stop) - contig.offset}"


def _check_array_name(name: str, node: Node) -> None:
    if name in (".", "..") or "/" in name or "\\" in name or len(name.encode()) > 255:
        raise node.error(f"expected an array name that can be one folder's name, found {name!r}")
    # Some file systems ignore case.
    if name.lower() == "log":
        raise node.error(f"an array cannot be named {name!r}: the workspace keeps its log there")
