"""`IndexedRecordReader` and `LoadTSVTable`."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genarray.core.arrow import compute, first_repeat
from genarray.core.contigs import Contig, ContigMap
from genarray.core.errors import InputError, abridged
from genarray.core.validation import OBJECT, STRING
from genarray.formats.files import input_file
from genarray.formats.tabix import find_index
from genarray.formats.tabix_table import IndexedTable, TableRows, split_cells, whole_numbers
from genarray.lunaris.columns import Nested, Plain
from genarray.lunaris.step import Step
from genarray.lunaris.stream import Batch, Core, Stream, Table, locus_order

MAX_ROWS_AT_POSITION = 1_000_000

_TYPES = {
    "String": pa.string(),
    "File": pa.string(),
    "Int": pa.int64(),
    "Float": pa.float64(),
    "Bool": pa.bool_(),
}
_COMPOUND = re.compile(rf"((Array|Map)\[)+({'|'.join(_TYPES)})\]+")


def indexed_record_reader(step: Step) -> Stream:
    step.check_arguments("file", "index", "idField", "idFields", "types", "fields")
    with step.blaming("file"):
        file = input_file(step.access.locate(step.text("file")))
    with step.blaming("index" if step.has("index") else "file"):
        named = step.optional("index", STRING)
        index = find_index(file) if named is None else input_file(step.access.locate(named))
        step.access.locate((index or file).path)  # the one beside the file may be a link
        table = IndexedTable(file, index)
    names, layout = _checked_names(step, table.names), table.layout
    id_field, *sub_id = _id_fields(step, names)
    has_end = layout.end not in (-1, layout.begin) and layout.end < len(names)
    end = names[layout.end] if has_end else None
    core = Core(id_field, names[layout.contig], names[layout.begin], end)
    wanted = {*step.chosen_fields(names), *core.names, *sub_id}
    fields, types = [name for name in names if name in wanted], _types(step, names)
    for name in types.keys() & core.names:
        if types[name] != ("Int" if name in (core.begin, core.end) else "String"):
            raise step.error("types", f"{name} is a core field, whose type cannot be changed")
    read = [name for name in fields if name != core.begin or name == id_field]

    def batches(chromosome: str) -> Iterator[Batch]:
        ranges, size = step.regions[chromosome], step.access.tuning.chunk_bytes
        with step.blaming("file"):
            chunks = table.rows(
                own_names[chromosome], ranges, [*map(names.index, read), len(names)], size
            )
            for begin, cells in _whole_positions(chunks, step.access.on_read):
                _check_width(cells.pop(), names)
                texts = dict(zip(read, cells, strict=True))
                ends = whole_numbers(texts[end]) if end else begin + 1
                has_id = np.asarray(pc.binary_length(texts[id_field]).fill_null(0)) > 0
                rows = np.flatnonzero(has_id & (ends >= 0) & ranges.overlap(begin, ends))
                rows = rows[locus_order(begin[rows], ends[rows])]
                if not np.array_equal(rows, np.arange(len(begin))):
                    texts = {name: each.take(rows) for name, each in texts.items()}
                numbers = {core.begin: begin[rows], end: ends[rows]}
                columns = {
                    name: Plain(pa.array(numbers[name]))
                    if name in numbers
                    else _typed(step, name, texts[name], types)
                    for name in fields
                }
                if len(rows):
                    yield Batch(begin[rows], ends[rows], texts[id_field], {**columns})

    contigs = ContigMap(Contig(name, number, 1) for number, name in enumerate(table.contigs))
    found = sorted((c.offset, name, c.name) for name in step.regions if (c := contigs.get(name)))
    own_names = {name: own for _, name, own in found}
    chromosomes = list(own_names)
    return Stream(core, fields, chromosomes, batches, sub_id[0] if sub_id else None)


def load_tsv_table(step: Step) -> Table:
    step.check_arguments("file", "idField", "fields", "types")
    with step.blaming("file"):
        file = input_file(step.access.locate(step.text("file")))
        start = b"".join(piece.text for piece in islice(file.pieces(), 16))
    heading = re.search(rb"^(?!##)#?(.*\S)", start.removeprefix(codecs.BOM_UTF8), re.M)
    listed = heading[1].decode(errors="replace").split("\t") if heading else []
    names = _checked_names(step, [name.strip() for name in listed])
    id_field, types = step.field("idField", names), _types(step, names)
    chosen = step.chosen_fields(names)
    fields = [id_field, *(name for name in names if name in chosen and name != id_field)]

    @cache
    def load() -> tuple[pa.Array, Nested]:
        text, limit = bytearray(), step.access.table_bytes
        with step.blaming("file"):
            for piece in file.pieces():
                step.access.on_read()
                text += piece.text
                if len(text) > limit:
                    raise InputError(f"a table may have at most {limit >> 20} MiB of text")
            body = bytes(text.removeprefix(codecs.BOM_UTF8)[heading.end() if heading else 0 :])
            cells = split_cells(file.path, body, [*map(names.index, fields), len(names)], ord("#"))
            _check_width(cells.pop(), names)
        keys, *columns = (_typed(step, *pair, types) for pair in zip(fields, cells, strict=True))
        rows = np.flatnonzero(pc.binary_length(keys.cells()).fill_null(0))
        texts = keys.cells().take(rows)
        if (at := first_repeat(np.zeros(len(rows), np.int64), texts)) is not None:
            raise step.error("idField", f"the id {str(texts[at])!r} is in the table more than once")
        table = Nested.of_fields(dict(zip(fields[1:], columns, strict=True)), len(keys))
        # A typed id is known both by its value and as it is written.
        return pa.concat_arrays([texts, cells[0].take(rows)]), table.take(np.tile(rows, 2))

    return load


def _checked_names(step: Step, names: list[str]) -> list[str]:
    while names and not names[-1]:
        names = names[:-1]
    if not names:
        raise step.error("file", "it has no line of column names, which starts with one #")
    if any("\r" in name or "\0" in name for name in names):
        raise step.error("file", "it must be UTF-8 text, whose lines end with LF or CRLF")
    if odd := [name for name, count in Counter(names).items() if count > 1 or not name]:
        raise step.error(
            "file", f"its columns need distinct names, unlike {abridged(map(repr, odd))}"
        )
    return names


def _check_width(surplus: pa.Array, names: list[str]) -> None:
    """R's row names shift every column by one."""
    if surplus.null_count < len(surplus):
        raise InputError(f"a row has more cells than the {len(names)} that the heading names")


def _id_fields(step: Step, names: list[str]) -> list[str]:
    if not step.has("idFields"):
        return [step.field("idField", names)]
    if step.has("idField") or len(step.texts("idFields")) not in (1, 2):
        raise step.error("idFields", "expected the id and a sub-id, in place of idField")
    return step.fields("idFields", names)


def _types(step: Step, names: list[str]) -> dict[str, str]:
    types = step.optional("types", OBJECT) or {}
    for name, kind in types.items():
        step.field("types", names, name)
        if not isinstance(kind, str) or not (kind in _TYPES or _COMPOUND.fullmatch(kind)):
            raise step.error("types", f"{str(kind)[:40]!r} is no type; one is {', '.join(_TYPES)}")
    return types


def _typed(step: Step, name: str, texts: pa.Array, types: dict[str, str]) -> Plain:
    kind = _TYPES.get(types.get(name, "String"))
    if kind == pa.string():
        return Plain(texts)
    given = compute("if_else", pc.is_in(texts, pa.array(["", "."], pa.string())), None, texts)
    odd = given.drop_null()
    try:
        if kind == pa.bool_():
            odd = odd.filter(pc.invert(pc.is_in(odd, pa.array(["true", "false"], pa.string()))))
        if len(odd) and kind in (None, pa.bool_()):
            raise pa.ArrowInvalid(f"it has {str(odd[0])[:40]!r}")
        return Plain(given.cast(kind or pa.string()), np.asarray(texts.is_valid()))
    except pa.ArrowInvalid as error:
        advice = "without a type, filters still take its numbers as numbers"
        raise step.error("types", f"{name} is not all {types[name]}: {error}; {advice}") from None


def _whole_positions(
    chunks: Iterable[TableRows], on_read: Callable[[], None]
) -> Iterator[TableRows]:
    held: TableRows | None = None
    for begin, cells in chunks:
        on_read()
        if held:
            begin = np.concatenate([held.begin, begin])
            cells = [pa.concat_arrays(pair) for pair in zip(held.cells, cells, strict=True)]
        # tabix takes 0 and 1 for one position, so they may come in either order.
        cut = int(begin.clip(1).searchsorted(max(begin[-1], 1)))
        if len(begin) - cut > MAX_ROWS_AT_POSITION:
            raise InputError(f"over {MAX_ROWS_AT_POSITION:,} rows begin at {begin[-1]}")
        yield TableRows(begin[:cut], [each[:cut] for each in cells])
        held = TableRows(begin[cut:], [each[cut:] for each in cells])
    if held:
        yield held
