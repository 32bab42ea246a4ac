"""A small GenomicsDB workspace, in any version and codec, which is damaged at any of its layers."""

import gzip
import json
import shutil
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import zstandard

from fuzz.case import CONTIGS, Reading
from fuzz.invariants import check_blocks, check_records, check_survey, require
from fuzz.mutations import mutate_binary, mutate_text, near, packed
from genarray.core.batch import BLOCK_LENGTH
from genarray.core.fields import merge_fields
from genarray.formats.folder_reader import FolderReader
from genarray.formats.folder_reader import Reading as FolderReading
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.scoping import block_bounds
from genarray.formats.source import Scope
from genarray.formats.vcf.block_templates import ShapeTable
from genarray.genomicsdb.workspace.folder import open_workspace
from genarray.ingest.folders import folder_survey

_I32, _I64, _F32, _BYTES = 0, 1, 2, 4
_WIDTHS = {_I32: 4, _I64: 8, _F32: 4, _BYTES: 1}
_ABSENT = {_I32: b"\xff\xff\xff\x7f", _F32: b"\xff\xff\x7f\x7f", _BYTES: b"\x7f"}
_NONE, _DELTA, _SHUFFLE, _RUNS = 0, 16, 32, 10
# Each with its type, and its values in a cell, or 0 if they vary.
_ATTRIBUTES = {
    "END": (_I64, 1),
    **dict.fromkeys(["REF", "ALT", "ID"], (_BYTES, 0)),
    "QUAL": (_F32, 1),
    "FILTER": (_I32, 0),
    "DP": (_I32, 1),
    "DB": (_BYTES, 1),
    "AF": (_F32, 0),
    "BIG": (_I64, 0),
    "SVLEN": (_I32, 0),
    **dict.fromkeys(["AS_RAW_MQ", "H_tuple_element_0", "H_tuple_element_1"], (_BYTES, 0)),
    "GT": (_I32, 0),
    "DP_FORMAT": (_I32, 1),
    "SB": (_I32, 4),
    "PID": (_BYTES, 0),
}
_INFO, _FORMAT = ({"vcf_field_class": [kind]} for kind in ("INFO", "FORMAT"))
_NESTED = _INFO | {"length": ["R", "VAR"], "vcf_delimiter": ["|", ","]}
_FIELDS = {
    "PASS": {"vcf_field_class": ["FILTER"], "type": "int"},
    "ID": {"type": "char", "length": "VAR"},
    "DP": {"vcf_field_class": ["INFO", "FORMAT"], "type": "int"},
    "DB": _INFO | {"type": "flag"},
    "AF": _INFO | {"type": "float", "length": "A", "VCF_field_combine_operation": "sum"},
    "BIG": _INFO | {"type": "int64", "length": "VAR"},
    "SVLEN": _INFO | {"type": "int", "length": "A"},
    "AS_RAW_MQ": _NESTED | {"type": "float", "VCF_field_combine_operation": "element_wise_sum"},
    "H": _NESTED | {"type": ["float", "int"], "VCF_field_combine_operation": "histogram_sum"},
    "GT": _FORMAT | {"type": "int", "length": "PP"},
    "SB": _FORMAT | {"type": "int", "length": 4},
    "PID": _FORMAT | {"type": "char", "length": "VAR"},
}
_ROWS = [0, 1, 2, 5]
_IMPORTS = [_ROWS], [_ROWS[:3], _ROWS[3:]], [_ROWS, _ROWS]
_HEADER = """\
##fileformat=VCFv4.4
##INFO=<ID=SVLEN,Number=A,Type=Integer,Description="">
##FORMAT=<ID=SB,Number=4,Type=Float,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO
"""

Damage = Callable[[str, bytes], bytes]
"""Takes the name of a layer, and some of its bytes."""


class Cell(NamedTuple):
    column: int
    row: int
    last: int
    values: dict[str, bytes]


class Workspace(msgspec.Struct):
    files: dict[str, bytes]
    expected: list[tuple[int, int, int]] | None  # each record's columns and row, unless damaged

    def write(self, folder: Path) -> Path:
        shutil.rmtree(folder, ignore_errors=True)
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


def make_workspace(rng: Random, mutates: bool) -> Workspace:
    cells = sorted((cell for row in _ROWS for cell in _records(rng, row)), key=lambda c: c[:2])
    cut, state = rng.choice([0, 0, 30, CONTIGS.offsets[1] + 20]), rng.getstate()
    layers: list[str] = []

    def note(layer: str, data: bytes) -> bytes:
        layers.append(layer)
        return data

    files = _files(rng, cells, int(cut), note)
    if not mutates:
        return Workspace(files, [(cell.column, cell.last + 1, cell.row) for cell in cells])

    # The same again, but for one piece. Most damage is done under the codecs, which would see it.
    dice = Random(rng.getrandbits(32))
    layer = dice.choice([*["values"] * 6, *dict.fromkeys(layers)])
    turns = iter(range(-dice.randrange(layers.count(layer) or 1), len(layers)))

    def damage(kind: str, data: bytes) -> bytes:
        if kind != layer or next(turns):
            return data
        if kind == "text":
            return mutate_text(dice, data, data)
        if kind in ("values", "book-keeping") and dice.random() < 0.8:
            size = 8 if kind == "book-keeping" else min(dice.choice([1, 4, 8]), len(data))
            at = dice.randrange(len(data) // size) * size
            number = near(dice, int.from_bytes(data[at : at + size], "little"))
            return data[:at] + packed(number, size) + data[at + size :]
        return mutate_binary(dice, data, data)

    rng.setstate(state)
    return Workspace(_files(rng, cells, int(cut), damage), None)


def read_workspace(case: bytes, reading: Reading, scratch: Path) -> bool:
    made = msgspec.msgpack.decode(case, type=Workspace)
    if not (workspace := open_workspace(made.write(scratch / "workspace"))):
        return False
    members, scope, readings = [*workspace.members(None)], Scope(reading.begin, reading.stop), []
    workspace.notes(None)
    check_survey(folder_survey([source for source, _ in members]))
    numbers = {name: number for number, name in enumerate(workspace.samples)}
    wanted = {n for n in numbers.values() if reading.sample_mask >> n & 1} or {0}
    for source, header in members:
        own = [
            (at, n, n) for at, name in enumerate(header.samples) if (n := numbers[name]) in wanted
        ]
        readings += [FolderReading(source, np.array(own), scope)] if own else []
    learner = SchemaLearner(CONTIGS, merge_fields(members[0][1].fields), keep_all=True)
    tuning = replace(reading.tuning, batch_sources=reading.row_step)
    shapes, found = ShapeTable(), list[tuple[int, int, int]]()
    for chunk in FolderReader(readings, learner).chunks(shapes, tuning):
        require(0 <= chunk.fraction <= 1, "progress is a fraction")
        for records in chunk.records:
            check_records(records, {**learner.declared, **learner.learnt})
            found += zip(records.starts, records.stops, records.cells["row"], strict=True)
        for blocks in chunk.blocks:
            check_blocks(blocks, shapes.shapes())
            rows = blocks.cells["row"].repeat(blocks.columns[BLOCK_LENGTH].lengths)
            found += zip(*block_bounds(blocks), rows, strict=True)
    require(len({(start, row) for start, _, row in found}) == len(found), "no record comes twice")
    if made.expected is not None:
        expected = [(start, stop, numbers[f"S{row}"]) for start, stop, row in made.expected]
        expected = [
            e for e in expected if e[0] < scope.stop and scope.begin < e[1] and e[2] in wanted
        ]
        require(sorted(found) == sorted(expected), "the records are those that were written")
    return bool(found)


def _records(rng: Random, row: int) -> Iterator[Cell]:
    for contig in CONTIGS:
        column = contig.offset + (2**32 if contig.length > 2**32 and row > 1 else 0)
        for _ in range(rng.randint(row == 0, 4)):
            length, values = rng.choice([1, 3, 20]), {"REF": b"A", "ALT": b"&"}
            values |= {"GT": _ints(0, 0, 0), "DP_FORMAT": _ints(rng.choice([3, 300, -(2**31)]))}
            if rng.random() < 0.5:
                values |= dict(rng.sample(_VARIANT, 6)) | {"REF": b"A" * length, "ALT": b"C|&"}
                values |= rng.choice([{}, _HISTOGRAM])
            yield Cell(column, row, column + length - 1, values)
            column += length + rng.choice([0, 0, 4])


def _ints(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def _nested(form: str, *groups: list[float]) -> bytes:
    values = [struct.pack(f"<{len(group)}{form}", *group) for group in groups]
    bounds = [0, *accumulate(map(len, values))]
    tail = struct.pack(f"<{len(bounds) + 1}Q", len(groups), *bounds)
    return struct.pack("<Q", bounds[-1]) + b"".join(values) + tail


_VARIANT = [
    ("ID", b"rs1"),
    ("QUAL", struct.pack("<f", 0.5)),
    ("FILTER", _ints(0, -1)),
    ("DP", _ints(70_000)),
    ("DB", b"\1"),
    ("SVLEN", _ints(-2, 0)),
    ("AF", struct.pack("<2f", 0.25, 1e-9)),
    ("BIG", struct.pack("<q", 2**40)),
    ("AS_RAW_MQ", _nested("f", [1e7], [0.125, 3e38], [])),
    ("GT", _ints(1, 1, -1)),
    ("SB", _ints(1, 2, 3, -(2**31) + 1)),
    ("PID", "é_1".encode()),
]
_HISTOGRAM = {
    "H_tuple_element_0": _nested("f", [], [-0.5, 2]),
    "H_tuple_element_1": _nested("i", [], [1, 2]),
}


def _files(rng: Random, cells: list[Cell], cut: int, damage: Damage) -> dict[str, bytes]:
    def text(content: object) -> bytes:
        return damage("text", json.dumps(content).encode())

    joined = rng.choice([1, 1, 3])
    contigs = {c.name: {"length": c.length, "tiledb_column_offset": c.offset} for c in CONTIGS}
    callsets = {
        f"S{row}": {"row_idx": row, "idx_in_file": row * (row < joined)}
        | {"stream_name" if cut else "filename": f"file{row * (row >= joined)}"}
        for row in _ROWS
    }
    files = {
        "vidmap.json": text({"contigs": contigs, "fields": _FIELDS}),
        "callset.json": text({"callsets": callsets}),
    }
    if rng.random() < 0.3:
        files["vcfheader.vcf"] = damage("text", _HEADER.encode())
    for first, last in [(0, cut - 1), (cut, 2**63 - 2)][not cut :]:
        array, coder = f"from{first}", _Coder(rng, damage)
        files[f"{array}/__array_schema.tdb"] = damage("schema", coder.schema())
        bounds = text({"min_column": first, "max_column": last})
        files[f"{array}/genomicsdb_meta_dir/genomicsdb_column_bounds.json"] = bounds
        own = [cell for cell in cells if cell.column <= last and cell.last >= first]
        for time, rows in enumerate(rng.choice(_IMPORTS)):
            kept = [cell for cell in own if cell.row in rows]
            kept += [c._replace(column=c.last, last=c.column) for c in kept if c.last > c.column]
            written = coder.fragment(sorted(kept, key=lambda cell: cell[:2]))
            files |= {f"{array}/__uuid_{time}/{name}": data for name, data in written.items()}
    return files


class _Coder:
    def __init__(self, rng: Random, damage: Damage) -> None:
        self._damage, self._version = damage, rng.choice([0, 1, 2, 2, 2])
        self._capacity, self._codec = (
            rng.choice([1, 5, 1000, 1000]),
            rng.choice([0, 0, 1, 2, 3, _RUNS]),
        )
        self._delta = _DELTA * (self._version == 2)
        self._members = rng.choice([1, 1, 3])

    def _codec_of(self, name: str) -> int:
        return self._codec + _SHUFFLE * (name == "GT" and self._version == 2 and self._codec == 3)

    def schema(self) -> bytes:
        def texts(*items: bytes) -> bytes:
            return b"".join(_ints(len(each)) + each for each in items)

        count, (types, counts) = len(_ATTRIBUTES), zip(*_ATTRIBUTES.values(), strict=True)
        parts = [
            struct.pack("<I", 0xFFFFFFFF - self._version) + texts(b"", b"/array"),
            struct.pack("<3Bqi", 0, 1, 1, self._capacity, count),
            texts(*(name.encode() for name in _ATTRIBUTES)),
            _ints(2) + texts(b"samples", b"position", bytes(32), b""),
            bytes([*types, _I64]) + _ints(*(each or 2**31 - 1 for each in counts)),
            bytes([*map(self._codec_of, _ATTRIBUTES), self._codec + self._delta]),
            bytes(count + 1) * (self._version > 0),
            (bytes([self._codec + self._delta]) * count + bytes(count)) * (self._version > 1),
        ]
        return b"".join(parts)

    def fragment(self, cells: list[Cell]) -> dict[str, bytes]:
        tiles = [cells[at : at + self._capacity] for at in range(0, len(cells), self._capacity)]
        stored: dict[str, list[bytes]] = {}
        sizes: dict[str, list[int]] = {}
        for name, (kind, count) in _ATTRIBUTES.items():
            width, codec = _WIDTHS[kind], self._codec_of(name)
            values = [[_value(cell, name, kind, count) for cell in tile] for tile in tiles]
            joined = [b"".join(tile) for tile in values]
            if count:
                stored[name] = [self._tile(each, codec, count * width) for each in joined]
                continue
            ends = accumulate((len(each) for tile in values for each in tile), initial=0)
            offsets = [np.fromiter(ends, "<i8", len(tile)).tobytes() for tile in tiles]
            stored[name] = [self._tile(each, self._codec + self._delta, width) for each in offsets]
            stored[f"{name}_var"] = [each and self._tile(each, codec, width) for each in joined]
            sizes[name] = [*map(len, joined)]
        places = [np.array([(c.row, c.column) for c in tile], "<i8") for tile in tiles]
        codec = self._codec + self._delta
        stored["__coords"] = [self._tile(each.tobytes(), codec, 8, lanes=2) for each in places]

        def listed(numbers: list[int]) -> list[int]:
            return [len(numbers), *numbers] if self._codec else [0]

        words = [32, 0, 2**62, 0, 2**62, len(tiles)]
        words += [bound(each[:, n]) for each in places for n in (0, 1) for bound in (min, max)]
        words += [len(tiles), *(number for each in places for number in each[[0, -1]].ravel())]
        for name in *_ATTRIBUTES, "__coords", *(f"{name}_var" for name in _ATTRIBUTES):
            words += listed([0, *accumulate(map(len, stored.get(name, [])))][:-1])
        words += [word for name in _ATTRIBUTES for word in listed(sizes.get(name, []))]
        words.append(len(tiles[-1]) if tiles else 0)
        book = self._damage("book-keeping", np.array(words, "<i8").tobytes())
        step = len(book) // self._members + 1
        members = (
            gzip.compress(book[at : at + step], 1, mtime=0) for at in range(0, len(book), step)
        )
        files = {f"{name}.tdb": b"".join(parts) for name, parts in stored.items()}
        files["__book_keeping.tdb.gz"] = b"".join(members)
        files = {name: data and self._damage("file", data) for name, data in files.items()}
        return files | {"__tiledb_fragment.tdb": b""}

    def _tile(self, data: bytes, codec: int, run_bytes: int, lanes: int = 1) -> bytes:
        data = self._damage("values", data)
        if codec & 15 == _NONE:
            return data
        data = data + bytes(-len(data) % (8 * lanes if codec & _DELTA or lanes > 1 else run_bytes))
        if codec & _DELTA:
            numbers = np.frombuffer(data, "<i8").reshape(-1, lanes)
            data = np.diff(numbers, axis=0, prepend=0).tobytes()
        if codec & _SHUFFLE:
            whole = len(data) - len(data) % 32
            bits = np.unpackbits(np.frombuffer(data[:whole], np.uint8), bitorder="little")
            data = np.packbits(bits.reshape(-1, 32).T, bitorder="little").tobytes() + data[whole:]
        if codec & 15 == _RUNS and lanes > 1:
            rows, columns = np.frombuffer(data, "<i8").reshape(-1, 2).T
            return b"".join([packed(len(rows), 8), rows.tobytes(), _runs(columns.tobytes(), 8)])
        coders: dict[int, Callable[[bytes], bytes]] = {
            1: zlib.compress,
            2: zstandard.compress,
            3: lambda data: pa.compress(data, "lz4_raw", asbytes=True),
            _RUNS: lambda data: _runs(data, run_bytes),
        }
        return coders[codec & 15](data)


def _value(cell: Cell, name: str, kind: int, count: int) -> bytes:
    if name == "END":
        return struct.pack("<q", cell.last)
    return cell.values.get(name) or _ABSENT.get(kind, b"") * count


def _runs(data: bytes, size: int) -> bytes:
    runs = groupby(data[at : at + size] for at in range(0, len(data), size))
    return b"".join(value + struct.pack(">H", len([*run])) for value, run in runs)
