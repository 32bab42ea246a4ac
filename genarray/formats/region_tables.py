"""A table of regions that is in memory, as the rows that a file of it would have."""

from itertools import chain
from typing import Any, Protocol

from genarray.core.errors import InputError, QueryError, abridged
from genarray.formats.list_files import (
    CONTIG_NAME,
    END_NAME,
    POS_NAME,
    START_NAME,
    Rows,
    column_named,
)

ORIGIN = "the table"


class Table(Protocol):
    """Of pandas, Polars or Arrow, or any other that speaks Arrow's stream protocol."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def is_table(given: object) -> bool:
    """One column is not a table, though it speaks the same protocol."""
    return hasattr(type(given), "columns") or hasattr(given, "schema")


def table_rows(table: Any, is_base_given: bool) -> Rows:
    """Under a heading. Only the columns of a region are kept, as others can hold anything."""
    names, columns = _columns(table)
    contig, end = column_named(names, CONTIG_NAME), column_named(names, END_NAME)
    starts = {column_named(names, START_NAME), column_named(names, POS_NAME)} - {None}
    if contig is not None and starts:
        kept = [n for n in range(len(names)) if n in (contig, end, *starts)]
        heading = [names[n] for n in kept]
    elif is_base_given and len(names) >= 3:
        kept, heading = [0, 1, 2], ["chrom", "start", "end"]
    else:
        raise QueryError(
            "a table of regions needs the columns chrom, start and end, or chrom and pos, but this "
            f"has {abridged(names) or 'none'}; Store.regions(table, base=0) takes the first three "
            "as BED's"
        )
    values = [_values(columns[n]) for n in kept]
    for name, each in zip(heading, values, strict=True):
        if None in each:
            raise InputError(f"row {each.index(None) + 1} of {ORIGIN} has no {name}")
    if end is None and (following := kept[-1] + 1) < len(names) and len(kept) == 2:
        # The reader looks whether this may be an end under another name.
        heading, values = [*heading, names[following]], [*values, _values(columns[following])]
    rows = ([str(cell).strip() for cell in row] for row in zip(*values, strict=True))
    return Rows(ORIGIN, enumerate(chain([heading], rows)))


def _columns(table: Any) -> tuple[list[str], list[Any]]:
    if hasattr(table, "iloc"):  # Arrow refuses a pandas column that mixes 22 and "X"
        if any(table.index.names):
            table = table.reset_index(allow_duplicates=True)
        return [*map(str, table.columns)], [column for _, column in table.items()]
    import pyarrow as pa  # slow to import, and of no use to a load

    table = pa.table(table)
    return table.column_names, table.columns


def _values(column: Any) -> list[object]:
    """A missing value is None, whatever the library calls it."""
    if hasattr(column, "iloc"):
        return list(column.astype(object).where(column.notna(), None))
    return list(column.to_pylist())
