"""A fragment, which one import wrote into one array: its book-keeping, and its tiles."""

import gzip
import io
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import InputError
from genarray.core.intervals import Int64s
from genarray.fs.locations import Location, backend
from genarray.genomicsdb.workspace.codecs import Codec, ValueLayout
from genarray.genomicsdb.workspace.schema import Attribute, Schema

MARKER, BOOK_KEEPING = "__tiledb_fragment.tdb", "__book_keeping.tdb.gz"

_PORTION = 2**20  # bytes of book-keeping that are inflated at once
# No REF is empty, and `&`, which stands for <NON_REF>, is a whole ALT.
_ONE_BYTE_EACH: dict[str, Callable[[bytes], bool]] = {
    "REF": lambda tile: True,
    "ALT": lambda tile: tile == b"&" * len(tile),
}
_SPOOLED_BYTES = 2**24
_BOX = FIRST_ROW, LAST_ROW, FIRST_COLUMN, LAST_COLUMN = range(4)


class Tiles(NamedTuple):
    """One attribute in consecutive tiles. One that has no values there may be left empty."""

    offsets: list[bytes]  # if the count varies
    values: list[bytes]


@dataclass(frozen=True, eq=False)
class Fragment:
    folder: Location
    schema: Schema
    sizes: Mapping[str, int]  # of its files

    def boxes(self) -> Iterator[Int64s]:
        """The rows and columns that each tile spans, for some tiles at a time."""
        with self.book_keeping() as book:
            yield from book.boxes()

    @contextmanager
    def book_keeping(self) -> Iterator["_Book"]:
        try:
            with gzip.GzipFile(fileobj=_File(self, BOOK_KEEPING, _PORTION // 4)) as stream:
                yield _Book(self, stream)
        except EOFError:
            raise self.fault(BOOK_KEEPING, "the file is cut off") from None
        except (gzip.BadGzipFile, zlib.error):
            raise self.fault(BOOK_KEEPING, "the file is damaged") from None

    def fault(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.folder / name}: {problem}; copy the workspace again")


class _File(io.RawIOBase):
    """Is read ahead, and open only for a read, so that thousands can be in use at once."""

    def __init__(self, fragment: Fragment, name: str, ahead: int) -> None:
        self._fragment, self.name, self._ahead = fragment, name, ahead
        self.size = fragment.sizes.get(name, 0)
        self._start, self._data, self._at = 0, b"", 0

    def fault(self, problem: str) -> InputError:
        is_there = self.name in self._fragment.sizes
        return self._fragment.fault(self.name, problem if is_there else "the file is missing")

    def slices(self, bounds: list[int]) -> list[bytes]:
        start, stop = bounds[0], bounds[-1]
        if stop > self.size:
            raise self.fault("the file is cut off")
        if start < stop and not self._start <= start <= stop <= self._start + len(self._data):
            end = min(max(stop, start + self._ahead), self.size)
            [self._data] = backend(self._fragment.folder).read_ranges(self.name, [(start, end)])
            self._start = start
            if len(self._data) < end - start:
                raise self.fault("the file changed while it was being read")
        data, origin = self._data, self._start
        if len(data) > self._ahead:
            self._data = b""
        return [data[first - origin : last - origin] for first, last in pairwise(bounds)]

    def read(self, size: int = -1) -> bytes:
        if not self.size:
            raise self.fault("the file is cut off")
        start, self._at = self._at, min(self._at + size, self.size)
        return self.slices([start, self._at])[0]


class _Book:
    """The book-keeping as a stream, since a large array's has gigabytes."""

    def __init__(self, fragment: Fragment, stream: io.BufferedIOBase) -> None:
        self._fragment, self._stream = fragment, stream
        self.check(self.number() in (0, 32), "the file is damaged")

    def check(self, is_sound: object, problem: str) -> None:
        if not is_sound:
            raise self._fragment.fault(BOOK_KEEPING, problem)

    def number(self) -> int:
        return int(next(self.numbers(1))[0])

    def numbers(self, count: int) -> Iterator[Int64s]:
        for start in range(0, 8 * count, _PORTION):
            size = min(_PORTION, 8 * count - start)
            if len(data := self._stream.read(size)) < size:
                raise EOFError
            yield np.frombuffer(data, "<i8")

    def boxes(self) -> Iterator[Int64s]:
        [*self.numbers(4)]  # the domain
        latest = 0
        for numbers in self.numbers(4 * self.number()):
            boxes = numbers.reshape(-1, len(_BOX))
            columns = np.append(latest, boxes[:, FIRST_COLUMN:])
            self.check(
                0 <= numbers.min() <= numbers.max() < COLUMN_LIMIT
                and (np.diff(columns) >= 0).all()
                and (boxes[:, FIRST_ROW] <= boxes[:, LAST_ROW]).all(),
                "its tiles are out of order",
            )
            latest = columns[-1]
            yield boxes

    def finish(self) -> None:
        """Reading past the end has gzip check its sum."""
        self.check(not self._stream.read(1), "it does not fit the array's schema")


class _List(NamedTuple):
    """A list of the book-keeping, where it has been put aside."""

    spool: IO[bytes]
    start: int
    length: int
    total: int  # of its numbers

    def between(self, first: int, stop: int) -> Int64s:
        self.spool.seek(self.start + 8 * first)
        return np.frombuffer(self.spool.read(8 * (min(stop, self.length) - first)), "<i8")


class _TileFile:
    def __init__(self, file: _File, codec: Codec, layout: ValueLayout, starts: _List) -> None:
        self.file, self.codec, self._layout, self._starts = file, codec, layout, starts

    def tiles(self, first: int, sizes: list[int], plain_start: int) -> list[bytes]:
        """Those of size 0 are not decoded. Uncompressed tiles begin at `plain_start`."""
        if not self.codec.compression:
            return self.file.slices(np.cumsum([plain_start, *sizes]).tolist())
        bounds = self._starts.between(first, first + len(sizes) + 1).tolist()
        bounds = [*bounds, self.file.size][: len(sizes) + 1]
        [data] = self.file.slices([bounds[0], bounds[-1]])
        tiles = self.codec.decode(data, bounds, sizes, self._layout)
        if (count := len(tiles)) < len(sizes):
            is_last = first + count + 1 == self._starts.length or bounds[count] == bounds[count + 1]
            raise self.file.fault(
                "the file is cut off or damaged" if is_last else f"tile {first + count} is damaged"
            )
        return tiles


def new_spool() -> IO[bytes]:
    """A file for book-keeping, which stays in memory while it is small."""
    return tempfile.SpooledTemporaryFile(_SPOOLED_BYTES)


class FragmentReader:
    """Keeps the book-keeping in `spool`, which it may share with others."""

    def __init__(self, fragment: Fragment, spool: IO[bytes], ahead_bytes: int) -> None:
        self.fragment, self._spool, schema = fragment, spool, fragment.schema
        attributes, everything = schema.attributes, (*schema.attributes, schema.coordinates)
        with fragment.book_keeping() as self._book:
            self._columns = self._put_aside(box[:, FIRST_COLUMN:] for box in self._book.boxes())
            self.tile_count = self._columns.length // 2
            self._book.check(self._book.number() == self.tile_count, "the file is damaged")
            for _ in self._book.numbers(4 * self.tile_count):  # each tile's first and last cell
                pass
            starts = [self._list(rises=True) for _ in (*everything, *attributes)]
            self._value_sizes = {each.name: self._list(rises=False) for each in attributes}
            self._last_cells = self._book.number()
            self._book.finish()
        is_filled = 0 < self._last_cells <= schema.capacity
        self._book.check(is_filled or not self.tile_count, "the file is damaged")
        self._ahead = ahead_bytes // len(starts)
        self._first_files, self._value_files = {}, {}
        for each, own in zip(everything, starts, strict=False):
            item = each.dtype.itemsize
            layout = ValueLayout(8, 1, item)
            if each.count:
                layout = ValueLayout(item, each.count, each.cell_bytes, each is schema.coordinates)
            codec = each.codec if each.count else each.offset_codec
            file = self._first_files[each.name] = self._open(each.name, codec, layout, own)
            cells = (self.tile_count - 1) * schema.capacity + self._last_cells
            if not codec.compression and file.file.size < cells * each.cell_bytes:
                raise file.file.fault("the file is cut off")
        for each, own in zip(attributes, starts[len(everything) :], strict=True):
            if not each.count:
                layout = ValueLayout(each.dtype.itemsize, 1, each.dtype.itemsize)
                file = self._open(f"{each.name}_var", each.codec, layout, own)
                self._value_files[each.name] = file
                is_listed = self._value_sizes[each.name].length == own.length
                self._book.check(is_listed or not each.codec.compression, "the file is damaged")

    @cached_property
    def tile_bytes(self) -> int:
        """What a tile takes once it is decoded, on average."""
        schema, values = self.fragment.schema, 0
        for name, each in self._value_files.items():
            sizes = self._value_sizes[name]
            values += sizes.total if each.codec.compression else each.file.size
        fixed = sum(each.cell_bytes for each in (*schema.attributes, schema.coordinates))
        return fixed * schema.capacity + values // max(self.tile_count, 1)

    @cached_property
    def _counting(self) -> bytes:
        return np.arange(self.fragment.schema.capacity, dtype="<i8").tobytes()

    def _list(self, rises: bool) -> _List:
        def checked(latest: int = 0) -> Iterator[Int64s]:
            for numbers in self._book.numbers(count):
                steps = np.diff(numbers, prepend=latest) if rises else numbers
                self._book.check(min(steps.min(), numbers.min()) >= 0, "the file is damaged")
                latest = numbers[-1]
                yield numbers

        count = self._book.number()
        self._book.check(count in (0, self.tile_count), "it does not fit the array's schema")
        return self._put_aside(checked())

    def _put_aside(self, portions: Iterator[Int64s]) -> _List:
        start = self._spool.seek(0, io.SEEK_END)
        length = total = 0
        for portion in portions:
            self._spool.write(portion.tobytes())
            length, total = length + portion.size, total + int(portion.sum(dtype=float))
        return _List(self._spool, start, length, total)

    def _open(self, name: str, codec: Codec, layout: ValueLayout, starts: _List) -> _TileFile:
        file = _File(self.fragment, f"{name}.tdb", self._ahead)
        if codec.compression and self.tile_count:
            self._book.check(starts.length, "it does not fit the array's schema")
            if starts.between(starts.length - 1, starts.length)[0] > file.size:
                raise file.fault("the file is cut off")
        return _TileFile(file, codec, layout, starts)

    def columns(self, first: int, stop: int) -> Int64s:
        """The first and the last of each of those tiles."""
        return self._columns.between(2 * first, 2 * stop).reshape(-1, 2)

    def sharing_columns(self, first: int, stop: int) -> tuple[int, int]:
        """Those tiles, and all that have cells at the same columns."""
        low, high = self.columns(first, stop).ravel()[[0, -1]]
        while first and self.columns(first - 1, first)[0, 1] == low:
            first -= 1
        while stop < self.tile_count and self.columns(stop, stop + 1)[0, 0] == high:
            stop += 1
        return first, stop

    def numbers(self, attribute: Attribute, first: int, stop: int) -> Int64s:
        """Of the coordinates, or of END."""
        return np.frombuffer(b"".join(self.read(attribute, first, stop).values), "<i8")

    def value_sizes(self, attribute: Attribute, first: int, stop: int) -> Int64s:
        """The bytes that each of those tiles has of an attribute whose count varies."""
        if attribute.codec.compression:
            return self._value_sizes[attribute.name].between(first, stop)
        return np.array([*map(len, self.read(attribute, first, stop).values)], np.int64)

    def read(self, attribute: Attribute, first: int, stop: int) -> Tiles:
        capacity, width = self.fragment.schema.capacity, attribute.cell_bytes
        sizes = [capacity * width] * (stop - first)
        if stop == self.tile_count:
            sizes[-1] = self._last_cells * width
        file, start = self._first_files[attribute.name], first * capacity * width
        if attribute.count:
            return Tiles([], file.tiles(first, sizes, start))
        values = self._value_files[attribute.name]
        if values.codec.compression:
            value_sizes = self._value_sizes[attribute.name].between(first, stop).tolist()
            if not (any(value_sizes) or stop == self.tile_count):
                return Tiles([b""] * len(sizes), [b""] * len(sizes))
            tiles = values.tiles(first, value_sizes, 0)
            if not file.codec.compression:
                return Tiles(file.tiles(first, sizes, start), tiles)
            # Offsets are not decoded where they can only be 0, or can only count up by one.
            is_plain = _ONE_BYTE_EACH.get(attribute.name, lambda tile: False)
            known = [not tile or (len(tile) == capacity and is_plain(tile)) for tile in tiles]
            known[-1] &= stop < self.tile_count  # whose decoding shows that the file is whole
            offsets = file.tiles(
                first, [0 if k else n for k, n in zip(known, sizes, strict=True)], 0
            )
            return Tiles(
                [e or (t and self._counting) for e, t in zip(offsets, tiles, strict=True)], tiles
            )
        # Only the next tile's first offset says where plain values end.
        if stop < self.tile_count:
            sizes.append((capacity if stop + 1 < self.tile_count else self._last_cells) * width)
        offsets = file.tiles(first, sizes, start)
        bounds = [int.from_bytes(tile[:8], "little") for tile in offsets]
        if bounds != sorted(bounds):
            raise file.file.fault("its offsets are out of order")
        bounds += [max(values.file.size, bounds[-1])] * (stop == self.tile_count)
        return Tiles(offsets[: stop - first], values.file.slices(bounds))
