"""Reads the records of one VCF that overlap a range of columns, a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genarray.model.batch import Blocks, Records
from genarray.model.contigs import Contig
from genarray.model.errors import InputError
from genarray.model.fields import Field
from genarray.model.sizes import Sizes
from genarray.sources._blocks import BlockBuilder
from genarray.sources._lines import TRAILER, LineReader
from genarray.sources._records import TextRecords
from genarray.sources.block_templates import ShapeTable, learn_template
from genarray.sources.files import InputFile, check_line_length
from genarray.sources.header import Header
from genarray.sources.index import read_index
from genarray.sources.selection import Selection
from genarray.sources.stretches import Stretch, indexed_stretches, whole_body

# Text is tokenised in portions that are still in the processor's cache from being inflated.
_FEED_BYTES = 180_000


class Target(NamedTuple):
    """Where one sample of a file goes."""

    index_in_file: int
    row: int
    callset: int


@dataclass(frozen=True)
class Chunk:
    records: Records
    blocks: Blocks | None
    taken: int  # the file's records in the range so far: where to resume
    crossing: int  # those of them that start left of the range
    column: int  # where the latest of them starts
    fraction: float  # of the file's work that is done
    fields: list[Field]  # learnt so far
    dropped: list[str]
    spans: list[tuple[int, int]]


class VcfReader:
    """`targets` are in row order. The first `skip` records in the range are stored already."""

    def __init__(
        self,
        file: InputFile,
        header: Header,
        targets: Sequence[Target],
        selection: Selection,
        shapes: ShapeTable,
        columns: tuple[int, int],
        skip: int,
        sizes: Sizes,
    ) -> None:
        self._file, self._header, self._selection, self._shapes = file, header, selection, shapes
        self._columns, self._sizes = columns, sizes
        self._bands = _bands(targets, sizes.band)
        slots = np.full(len(header.samples), -1, np.int64)
        if header.samples:
            slots[[target.index_in_file for target in targets]] = np.arange(len(targets))
        self._records = TextRecords(
            selection.field_for, header.samples, slots, np.array(self._bands["size"], np.int64)
        )
        self._first_line: int | None = None
        self._blocks = None
        if len(header.samples) == 1:
            self._blocks = BlockBuilder(
                lambda text: learn_template(text, selection.field_for, shapes),
                targets[0].row,
                targets[0].callset,
                sizes.window,
            )
        self._lines = LineReader(self._records, self._blocks, selection.contig_for, *columns, skip)

    def chunks(self, index: InputFile | None) -> Iterator[Chunk]:
        """At least one; the last has everything that was learnt."""
        if index:
            stretches = indexed_stretches(
                self._file, self._header, read_index(index), self._contig_for, *self._columns
            )
        else:
            stretches = [whole_body(self._file, self._header)]
        total, done = sum(stretch.file_bytes for stretch in stretches), 0
        for stretch in stretches:
            for file_bytes in self._tokenise(stretch):
                yield self._take((done + min(file_bytes, stretch.file_bytes)) / total)
            done += stretch.file_bytes
        yield self._take(1.0)

    def _contig_for(self, name: str) -> Contig | None:
        try:
            return self._selection.contig_for(name)
        except InputError as error:
            raise InputError(f"{self._file.path}: {error}") from None

    def _tokenise(self, stretch: Stretch) -> Iterator[int]:
        """Fill the builders, yielding the file bytes used whenever they should be emptied."""
        self._first_line = stretch.first_line
        step, fresh, file_bytes = self._sizes.chunk_bytes, 0, 0
        pending: list[bytes | bytearray] = []
        unfinished = 0  # bytes since the latest line end
        for piece in stretch.pieces:
            file_bytes += piece.stop - piece.start
            for at in range(0, len(piece.text), step):
                part = piece.text if len(piece.text) <= step else piece.text[at : at + step]
                pending.append(part)
                fresh += len(part)
                if (newline := part.rfind(b"\n")) < 0:
                    unfinished += len(part)
                    check_line_length(self._file, unfinished)
                    continue
                unfinished = len(part) - newline - 1
                if sum(map(len, pending)) < min(step, _FEED_BYTES):
                    continue
                while self._feed(pending, final=False) or fresh >= step:
                    fresh = 0
                    yield file_bytes
        if unfinished:
            self._check_last_line(b"".join(pending)[-unfinished:])
            pending.append(b"\n")
        while self._feed(pending, final=True):
            yield file_bytes

    def _feed(self, pending: list[bytes | bytearray], final: bool) -> bool:
        """Leave in `pending` what was not used. True if the builders are full."""
        text = b"".join([*pending, TRAILER])
        try:
            paused = self._lines.feed(text, final)
        except (InputError, UnicodeDecodeError) as error:
            raise self._located(error, text[self._lines.offset :]) from None
        pending[:] = [text[self._lines.offset : -len(TRAILER)]]
        return paused

    def _located(self, error: Exception, text: bytes) -> InputError:
        line = f":{self._first_line + self._lines.line_number}" if self._first_line else ""
        contig, *rest = text[:200].partition(b"\n")[0].decode(errors="replace").split("\t", 2)
        place = f" at {contig}:{rest[0]}:" if len(rest) == 2 else ""
        cause = error if isinstance(error, InputError) else "the text is not UTF-8"
        return InputError(f"{self._file.path}{line}:{place} {cause}")

    def _check_last_line(self, line: bytes) -> None:
        """Without a line end, dropped trailing fields cannot be told from a cut-off file."""
        columns = line.split(b"\t")
        if len(columns) < 10 or line.endswith(b"\r"):
            return
        if columns[-1].count(b":") < columns[8].count(b":") or line.endswith((b"\t", b":", b",")):
            place = b":".join(columns[:2]).decode(errors="replace")
            raise InputError(
                f"{self._file.path}: the last record, at {place}, seems cut off: it has no line "
                "end, and fewer fields than FORMAT names; if it is whole, add the line end"
            )

    def _take(self, fraction: float) -> Chunk:
        records = self._records.take()
        for name, values in self._bands.items():
            records.cells.reshape(-1, len(values))[name] = values
        selection = self._selection
        selection.observe(records, self._shapes.shapes())
        return Chunk(
            records,
            self._blocks.take() if self._blocks else None,
            self._lines.taken,
            self._lines.crossing,
            self._lines.column,
            fraction,
            list(selection.learnt.values()),
            sorted(selection.dropped),
            self._lines.spans(),
        )


def _bands(targets: Sequence[Target], most: int) -> dict[str, list[int]]:
    """Cut the targets into runs of consecutive rows and callsets."""
    rows: list[int] = []
    callsets: list[int] = []
    sizes: list[int] = []
    for _, row, callset in targets:
        if sizes and sizes[-1] < most and row - rows[-1] == callset - callsets[-1] == sizes[-1]:
            sizes[-1] += 1
        else:
            rows.append(row)
            callsets.append(callset)
            sizes.append(1)
    return {"row": rows, "callset": callsets, "size": sizes}
