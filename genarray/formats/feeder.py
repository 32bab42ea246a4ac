"""Feeds a source's bytes to its walker, and says where in the source any fault lies."""

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace

from genarray.core.errors import InputError
from genarray.core.fields import Field
from genarray.formats.bcf._bcf_walker import BcfWalker
from genarray.formats.files import CACHED_BYTES, Piece, check_line_length
from genarray.formats.parsing._blocks import BlockBuilder
from genarray.formats.parsing._columns import RecordColumns
from genarray.formats.parsing._walker import TRAILER
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordRange, RecordSource, Scope
from genarray.formats.vcf._lines import LineWalker
from genarray.runtime.tuning import Tuning

_NO_CALL = re.compile(r"\.(?:[/|]\.)*")
_FEWER_FIELDS = "fewer fields than FORMAT names"
_MOST_CHECKED = 1024  # alleles or ploidy


class Feeder:
    def __init__(
        self,
        source: RecordSource,
        learner: SchemaLearner,
        scope: Scope,
        tuning: Tuning,
        records: RecordColumns | None = None,
        blocks: BlockBuilder | None = None,
    ) -> None:
        self._origin, self._header, self._fields = source.origin, source.header, learner.declared
        scope = replace(scope, late_lengths=bool(source.header.length_keys))
        parts, bcf = (records, blocks, learner.place_of, scope), source.header.bcf
        self.walker = BcfWalker(*parts, bcf) if bcf else LineWalker(*parts)
        self._ranges, self._step = source.record_ranges(learner, scope, tuning), tuning.chunk_bytes
        self._stop = scope.stop
        self._pending: list[bytes] = []
        self._file_bytes = 0  # of the current range
        self._fresh = 0  # text since the walker was emptied
        self._unfinished = 0  # text since the latest line end

    def fractions(self) -> Iterator[float]:
        """Feeds it all, yielding how much is done whenever the walker should be emptied."""
        total, done = max(sum(each.file_bytes for each in self._ranges), 1), 0
        for record_range in self._ranges:
            for file_bytes in self._feed_range(record_range):
                yield (done + min(file_bytes, record_range.file_bytes)) / total
            done += record_range.file_bytes
        yield 1.0

    def _feed_range(self, record_range: RecordRange) -> Iterator[int]:
        """Yields the file bytes used, after each `step` of input or when the builders are full."""
        self._record_range, self._lines_before = record_range, self.walker.line_number
        self._pending, self.walker.passed = [], False
        self.walker.trusts_lengths = record_range.trusts_lengths
        self.walker.range_stop = min(record_range.stop, self._stop)
        self._file_bytes = self._fresh = self._unfinished = 0
        step, parts = self._step, self._parts(record_range.pieces)
        enough = min(step, CACHED_BYTES)
        while self._gather(parts, enough):
            while self._feed(final=False) or self._fresh >= step:
                self._fresh = 0
                yield self._file_bytes
            if record_range.runs_on and self.walker.passed:
                return
            # So that a long record is not copied once for every piece of it.
            enough = max(min(step, CACHED_BYTES), len(self._pending[0]) * 3 // 2)
        lines = b"".join(self._pending).rsplit(b"\n", 2) if self._unfinished else []
        *_, earlier, last_line = b"", b"", *lines
        problem = _why_cut_off(last_line, earlier, self._fields)
        if last_line and not problem:
            self._pending.append(b"\n")
        while self._feed(final=True):
            yield self._file_bytes
        if self._pending[0]:
            error = InputError(problem or "the last record is cut off")
            raise self._located(error, bytes(self._pending[0]))

    def _parts(self, pieces: Iterator[Piece]) -> Iterator[bytes]:
        """Their texts, none longer than a step. A source that waits between chunks keeps none."""

        def cut(piece: Piece) -> list[bytes]:
            self._file_bytes += piece.stop - piece.start
            if 0 < len(piece.text) <= self._step:
                return [piece.text]
            starts = range(0, len(piece.text), self._step)
            return [piece.text[at : at + self._step] for at in reversed(starts)]

        for parts in map(cut, pieces):
            while parts:
                yield parts.pop()

    def _gather(self, parts: Iterator[bytes], enough: int) -> bool:
        """Until that much is pending, with a new line end. False if the parts run out first."""
        held = sum(map(len, self._pending))
        for part in parts:
            self._pending.append(part)
            self._fresh, held = self._fresh + len(part), held + len(part)
            if not self._header.bcf:
                if (newline := part.rfind(b"\n")) < 0:
                    self._unfinished += len(part)
                    check_line_length(self._origin, self._unfinished)
                    continue
                self._unfinished = len(part) - newline - 1
            if held >= enough:
                return True
        return False

    def _feed(self, final: bool) -> bool:
        """Leave pending what was not used. True if the builders are full."""
        text = b"".join([*self._pending, TRAILER])
        self._pending.clear()
        try:
            paused = self.walker.feed(text, final)
        except (InputError, UnicodeDecodeError) as error:
            raise self._located(error, text[self.walker.offset : -len(TRAILER)]) from None
        self._pending.append(text[self.walker.offset : -len(TRAILER)])
        return paused

    def _located(self, error: Exception, record: bytes) -> InputError:
        cause = error if isinstance(error, InputError) else InputError("the text is not UTF-8")
        line, place = "", self._place(record)
        if first_line := self._record_range.first_line:
            number = first_line() + self.walker.line_number - self._lines_before
            line = self._record_range.line_label.format(number)
        samples = self._header.samples
        names_sample = len(samples) == 1 and not str(cause).startswith("sample ")
        sample = f" (sample {samples[0]})" if names_sample else ""
        return type(cause)(f"{self._origin}{line}:{place} {cause}{sample}")

    def _place(self, record: bytes) -> str:
        if self._header.bcf:
            number, start = struct.unpack_from("<2i", record, 8) if len(record) > 15 else (-1, 0)
            contig = self._header.bcf.contigs.get(number)
            return f" at {contig}:{start + 1}:" if contig else ""
        contig, *rest = record[:200].partition(b"\n")[0].decode(errors="replace").split("\t", 2)
        return f" at {contig}:{rest[0]}:" if len(rest) == 2 else ""


def _why_cut_off(line: bytes, earlier: bytes, fields: Mapping[str, Field]) -> str | None:
    """Tells a whole last line that lacks its line end from one that was cut off.

    Values that are left out count as a cut, unless the `earlier` line leaves them out too.
    """
    columns = line.decode(errors="replace").split("\t")
    if len(columns) < 8 or line.endswith(b"\r") or not line.strip():
        return None
    sign, before = _sign_of_a_cut(columns, fields), earlier.decode(errors="replace").rstrip()
    others = before.split("\t")
    if len(others) == len(columns) > 9 and (others[0], others[8]) == (columns[0], columns[8]):
        call, other = columns[-1], others[-1]
        if columns[8].startswith("GT") and ":" not in call and _ploidy(call) < _ploidy(other):
            sign = sign or "its last genotype has fewer alleles than on the line before"
        elif sign == _FEWER_FIELDS and call.count(":") == other.count(":"):
            sign = None
    return sign and (
        f"the last record seems cut off: it has no line end, and {sign}; "
        "if it is whole, add the line end"
    )


def _ploidy(call: str) -> int:
    return len(re.findall(r"[0-9]+|\.", call.partition(":")[0]))


def _sign_of_a_cut(columns: list[str], fields: Mapping[str, Field]) -> str | None:
    if not columns[-1] or columns[-1][-1] in ":,;=":
        return "its last value is empty"
    ploidy = 2
    if len(columns) < 10:
        name, _, text = columns[7].rpartition(";")[2].partition("=")
        key = f"INFO/{name}"
    else:
        keys, values = columns[8].split(":"), columns[-1].split(":")
        if len(values) < len(keys):
            return None if _NO_CALL.fullmatch(columns[-1]) else _FEWER_FIELDS
        key, text = f"FORMAT/{keys[-1]}", values[-1]
        if keys[0] == "GT":
            ploidy = _ploidy(values[0])
    alts = columns[4].count(",") + 1
    if key not in fields or text == "." or columns[4] == "." or max(alts, ploidy) > _MOST_CHECKED:
        return None
    expected = fields[key].count(alts, ploidy) or 0
    return f"fewer values than {key} declares" if text.count(",") + 1 < expected else None
