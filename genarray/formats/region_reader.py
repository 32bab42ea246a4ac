"""Chooses and reads the parts of a file that can hold records for a range of columns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import attrgetter

import numpy as np

from genarray.core.contigs import COLUMN_LIMIT, Contig
from genarray.core.errors import InputError
from genarray.core.intervals import Int64s
from genarray.formats.files import InputFile, Piece
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordRange, RecordSource, Scope
from genarray.formats.tabix import Index, IndexedContig, read_index
from genarray.formats.vcf.header import Header
from genarray.runtime.tuning import Tuning

_POS = re.compile(rb"([0-9]{1,18})\t")

_Positions = Int64s | list[int]
_Stretch = tuple[int, int | None, int]
"""Of a contig: the offset to read from, the first wanted POS if any is skipped, and the last."""


@dataclass
class _Seek:
    first_contig: str
    start: int
    stop: int
    last_contig: str
    last_pos: int | None  # None to read the last contig to its end
    estimated_stop: int
    next_contig: str | None  # in the file
    first_pos: int | None = None  # of the range, if records are skipped to reach it
    stop_column: int = COLUMN_LIMIT


def whole_body(file: InputFile, header: Header, in_bulk: bool = False) -> RecordRange:
    pieces = _after(file.pieces(in_bulk), header.byte_count)
    if header.bcf:
        return RecordRange(pieces, file.size, lambda: 1, ", record {}")
    return RecordRange(pieces, file.size, lambda: header.line_count + 1)


def checked_index(file: InputFile, header: Header, index_file: InputFile) -> Index:
    """Refuse an index whose first and last records are not the file's: it would hide others."""
    index = read_index(index_file, header.bcf.contigs if header.bcf else None)
    first_record = _first_record(header, whole_body(file, header).pieces)
    try:
        if not index.contigs:
            belongs = not first_record
        else:
            start, stop = index.contigs[0].start, index.contigs[-1].stop
            belongs = (
                _contig_of(header, first_record) == index.contigs[0].name
                and _first_record(header, pieces_between(file, start)) == first_record
                and not _first_record(header, pieces_between(file, stop))
            )
    except InputError as error:
        raise InputError(f"{error}, or else {_mismatch(file, index.path)}") from None
    if not belongs:
        raise _mismatch(file, index.path)
    return index


class FileSource(RecordSource):
    """A VCF or a BCF."""

    def __init__(self, file: InputFile, index: InputFile | None, header: Header) -> None:
        self.file, self.index, self.header = file, index, header
        self.origin, self.size, self.outline = file.path, file.size, file.outline
        self.fingerprint, self.accessories = file.fingerprint, index and index.fingerprint
        if file.is_bgzf and file.is_cheap_to_reread:
            self.waiting_bytes = 2**16

    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]:
        file, header = self.file, self.header
        if self.index is None:
            return [whole_body(file, header, in_bulk=True)]
        index = checked_index(file, header, self.index)
        # Whether an index counts LEN and SVLEN depends on the version of the program that made it.
        knows_ends = index.knows_ends and not header.length_keys
        stretches = _from_the_start if not knows_ends else _in_one_stretch
        if knows_ends and scope.wanted is not None:
            stretches = partial(_around_gaps, file, header, tuning.gap_bytes)
        try:
            seeks = _seeks(index, learner, scope, stretches)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from None
        return [
            RecordRange(
                _read_seek(file, header, index.path, seek),
                max(seek.estimated_stop - seek.start >> 16, 1),
                None if header.bcf else partial(_line_at, file, seek.start),
                runs_on=bool(header.bcf),
                trusts_lengths=bool(header.bcf) and knows_ends,
                stop=seek.stop_column,
            )
            for seek in seeks
        ]


def _seeks(
    index: Index,
    learner: SchemaLearner,
    scope: Scope,
    stretches_of: Callable[[IndexedContig, _Positions, _Positions], list[_Stretch]],
) -> list[_Seek]:
    seeks: list[_Seek] = []
    previous_stop = None
    following = [*(each.name for each in index.contigs), None][1:]
    for indexed, after in zip(index.contigs, following, strict=True):
        contig, name = learner.contig_for(indexed.name), indexed.name
        if contig and (bounds := _positions_in(contig, scope)):
            own = []
            for start, first_pos, last_pos in stretches_of(indexed, *bounds):
                seek = _Seek(name, start, indexed.stop, name, None, indexed.stop, after, first_pos)
                if last_pos < contig.length:
                    seek.last_pos, seek.stop_column = last_pos, contig.offset + last_pos
                    positions, offsets = indexed.landmarks
                    seek.estimated_stop = int(offsets[positions >= last_pos].min(initial=seek.stop))
                own.append(seek)
            for seek, later in pairwise(own):
                seek.stop, seek.next_contig = later.start, name
            joins = seeks and seeks[-1].stop == previous_stop and seeks[-1].last_pos is None
            # An earlier contig of the file may lie to the right of a stretch's end.
            if joins and own[0].start == indexed.start and own[0].stop_column >= scope.stop:
                earlier = seeks.pop()
                own[0].first_contig, own[0].start = earlier.first_contig, earlier.start
                own[0].first_pos = earlier.first_pos
            seeks += own
        previous_stop = indexed.stop
    return seeks


def _positions_in(contig: Contig, scope: Scope) -> tuple[_Positions, _Positions] | None:
    """Where the intervals that are sought start and stop."""
    if scope.stop <= contig.offset or contig.stop <= scope.begin:
        return None
    if scope.wanted is None:
        return [max(scope.begin - contig.offset, 0)], [scope.stop - contig.offset]
    columns = scope.sought.clip(contig.offset, contig.stop)
    return (columns.starts - contig.offset, columns.stops - contig.offset) if columns else None


def _from_the_start(
    indexed: IndexedContig, starts: _Positions, stops: _Positions
) -> list[_Stretch]:
    return [(indexed.start, None, int(stops[-1]))]


def _in_one_stretch(
    indexed: IndexedContig, starts: _Positions, stops: _Positions
) -> list[_Stretch]:
    if not (first := int(starts[0])):
        return _from_the_start(indexed, starts, stops)
    return [(indexed.first_overlapping(first), first + 1, int(stops[-1]))]


def _around_gaps(
    file: InputFile,
    header: Header,
    gap_bytes: int,
    indexed: IndexedContig,
    starts: _Positions,
    stops: _Positions,
) -> list[_Stretch]:
    """A seek costs several blocks, so a small gap between two intervals is read through."""

    def offset_for(position: int) -> int:
        """Before all the records at the first one's POS, since they are numbered in turn."""
        if not position or (offset := indexed.first_overlapping(position)) == indexed.start:
            return indexed.start
        record = _first_record(header, pieces_between(file, offset))
        return min(indexed.first_overlapping(_position_of(header, record)), offset)

    starts, stops = np.asarray(starts), np.asarray(stops)
    wide = np.flatnonzero(starts[1:] - stops[:-1] > 1 << indexed.min_shift)
    lefts, rights = indexed.gaps(stops[wide], starts[wide + 1])
    pays = rights - lefts > gap_bytes << 16
    found, first, offset = [], int(starts[0]), offset_for(int(starts[0]))
    for number, left in zip(wide[pays].tolist(), lefts[pays].tolist(), strict=True):
        if (right := offset_for(int(starts[number + 1]))) - left > gap_bytes << 16:
            found.append((offset, first + 1, int(stops[number])))
            first, offset = int(starts[number + 1]), right
    return [*found, (offset, first + 1, int(stops[-1]))]


def _position_of(header: Header, record: bytes) -> int:
    """From 0. If it has none, the load will say what is wrong with the record."""
    if header.bcf:
        return int.from_bytes(record[12:16], "little", signed=True)
    found = _POS.match(record, record.find(b"\t") + 1)
    return int(found[1]) - 1 if found else 0


def _mismatch(file: InputFile, index_path: str) -> InputError:
    return InputError(
        f"{index_path} is not the index of {file.path}; make it again with bcftools index -f"
    )


def _first_record(header: Header, pieces: Iterator[Piece]) -> bytes:
    """The start of it; in text, that of the first line that is not blank."""
    text = b""
    for piece in pieces:
        text = text + piece.text if header.bcf else (text + piece.text).lstrip()
        if len(text) > 4096 or (b"\n" in text and not header.bcf):
            break
    return text[:4096] if header.bcf else text[:4096].partition(b"\n")[0]


def _contig_of(header: Header, record: bytes) -> str | None:
    if not record:
        return None
    if header.bcf:
        return header.bcf.contigs.get(int.from_bytes(record[8:12], "little"))
    return record.partition(b"\t")[0].decode(errors="replace")


def _line_at(file: InputFile, offset: int) -> int:
    return 1 + sum(piece.text.count(b"\n") for piece in pieces_between(file, 0, offset))


# A thousand sources may wait between chunks, so what follows keeps no piece that it has given.


def _after(pieces: Iterator[Piece], skipped: int) -> Iterator[Piece]:
    def rest(piece: Piece) -> Piece:
        nonlocal skipped
        cut, skipped = skipped, max(skipped - len(piece.text), 0)
        return piece._replace(text=piece.text[cut:]) if cut else piece

    return filter(attrgetter("text"), map(rest, pieces))


def pieces_between(
    file: InputFile, start: int, stop: int = 2**63, bulk_stop: int = 0
) -> Iterator[Piece]:
    """The text between two virtual offsets; by default, to the file's end.

    It comes in larger pieces up to `bulk_stop`, as far as which the caller expects to read.
    """
    first, last, skipped = start >> 16, stop >> 16, start & 0xFFFF
    blocks, offset = file.bgzf_blocks(first, min(bulk_stop >> 16, last)), first

    def next_piece() -> Piece:
        nonlocal offset
        piece = next(blocks)
        offset = piece.stop
        if first < piece.start < last:
            return piece
        cut = skipped if piece.start == first else 0
        if cut > len(piece.text):
            raise _shorter_than_indexed(file)
        end = stop & 0xFFFF if piece.start == last else None
        return piece._replace(text=piece.text[cut:end]) if cut or end is not None else piece

    if first + bool(skipped) > file.size:
        raise _shorter_than_indexed(file)
    while offset <= last and offset < file.size:
        yield next_piece()


def _shorter_than_indexed(file: InputFile) -> InputError:
    return InputError(f"{file.path}: the file is shorter than its index says")


def _read_seek(file: InputFile, header: Header, index_path: str, seek: _Seek) -> Iterator[Piece]:
    for offset, contig in ((seek.start, seek.first_contig), (seek.stop, seek.next_contig)):
        if _contig_of(header, _first_record(header, pieces_between(file, offset))) != contig:
            raise _mismatch(file, index_path)
    if not header.bcf and _skips_a_record(file, seek):
        raise _mismatch(file, index_path)
    pieces = pieces_between(file, seek.start, seek.stop, seek.estimated_stop)
    if header.bcf or seek.last_pos is None:
        yield from pieces
    else:
        yield from _until_past(pieces, seek.last_contig, seek.last_pos)


def _skips_a_record(file: InputFile, seek: _Seek) -> bool:
    """Whether the line before the seek's first, if it starts in the same block, is in the range."""
    if seek.first_pos is None:
        return False
    before = next(file.bgzf_blocks(seek.start >> 16)).text[: seek.start & 0xFFFF]
    line_start = b"\n" + seek.first_contig.encode() + b"\t"
    at = before.rfind(line_start)
    pos = _POS.match(before, at + len(line_start)) if at >= 0 else None
    return pos is not None and int(pos[1]) >= seek.first_pos


def _until_past(pieces: Iterator[Piece], contig: str, last_pos: int) -> Iterator[Piece]:
    """Up to the end of a line that starts after the position, since it may cut an earlier one."""
    line_start = b"\n" + contig.encode() + b"\t"
    is_past = is_done = False

    def cut(piece: Piece) -> Piece:
        nonlocal is_past, is_done
        text, at = piece.text, -1
        if not is_past and (at := text.rfind(line_start)) >= 0:
            pos = _POS.match(text, at + len(line_start))
            is_past = pos is not None and int(pos[1]) > last_pos
        is_done = is_past and (newline := text.find(b"\n", at + 1)) >= 0
        return piece._replace(text=text[: newline + 1]) if is_done else piece

    return map(cut, iter(lambda: None if is_done else next(pieces, None), None))
