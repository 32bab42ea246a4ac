"""Feeds a source's bytes to its walker, and says where in the source any fault lies."""

import struct
from collections.abc import Iterator, Mapping

from genarray.core.errors import InputError
from genarray.core.fields import Field
from genarray.formats.files import check_line_length
from genarray.formats.parsing._walker import TRAILER, Walker
from genarray.formats.region_reader import RecordRange
from genarray.formats.vcf.header import Header
from genarray.formats.vcf.last_line import why_cut_off

# Text is tokenised in portions that are still in the processor's cache from being inflated.
_FEED_BYTES = 180_000


class Feeder:
    def __init__(
        self, origin: str, header: Header, fields: Mapping[str, Field], walker: Walker, step: int
    ) -> None:
        self._origin, self._header, self._fields = origin, header, fields
        self._walker, self._step = walker, step
        self._pending: list[bytes | bytearray] = []

    def feed(self, record_range: RecordRange) -> Iterator[int]:
        """Yields the file bytes used, after each `step` of input or when the builders are full."""
        self._record_range, self._lines_before = record_range, self._walker.line_number
        self._pending, self._walker.passed = [], False
        self._walker.trusts_lengths = record_range.trusts_lengths
        step, fresh, file_bytes = self._step, 0, 0
        held, enough = 0, min(step, _FEED_BYTES)
        unfinished = 0  # bytes since the latest line end
        for piece in record_range.pieces:
            file_bytes += piece.stop - piece.start
            for at in range(0, len(piece.text), step):
                part = piece.text if len(piece.text) <= step else piece.text[at : at + step]
                self._pending.append(part)
                fresh, held = fresh + len(part), held + len(part)
                if not self._header.bcf:
                    if (newline := part.rfind(b"\n")) < 0:
                        unfinished += len(part)
                        check_line_length(self._origin, unfinished)
                        continue
                    unfinished = len(part) - newline - 1
                if held < enough:
                    continue
                while self._feed(final=False) or fresh >= step:
                    fresh = 0
                    yield file_bytes
                if record_range.runs_on and self._walker.passed:
                    return
                held = len(self._pending[0])
                # So that a long record is not copied once for every piece of it.
                enough = max(min(step, _FEED_BYTES), held + held // 2)
        lines = b"".join(self._pending).rsplit(b"\n", 2) if unfinished else []
        *_, earlier, last_line = b"", b"", *lines
        problem = why_cut_off(last_line, earlier, self._fields)
        if last_line and not problem:
            self._pending.append(b"\n")
        while self._feed(final=True):
            yield file_bytes
        if self._pending[0]:
            error = InputError(problem or "the last record is cut off")
            raise self._located(error, bytes(self._pending[0]))

    def _feed(self, final: bool) -> bool:
        """Leave pending what was not used. True if the builders are full."""
        text = b"".join([*self._pending, TRAILER])
        self._pending.clear()
        try:
            paused = self._walker.feed(text, final)
        except (InputError, UnicodeDecodeError) as error:
            raise self._located(error, text[self._walker.offset : -len(TRAILER)]) from None
        self._pending.append(text[self._walker.offset : -len(TRAILER)])
        return paused

    def _located(self, error: Exception, record: bytes) -> InputError:
        cause = error if isinstance(error, InputError) else InputError("the text is not UTF-8")
        line, place = "", self._place(record)
        if first_line := self._record_range.first_line:
            number = first_line() + self._walker.line_number - self._lines_before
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
