"""A source whose records come from a Python iterator, and so can be read only once."""

import hashlib
from collections.abc import Iterable, Iterator

from genarray.core.errors import InputError
from genarray.core.fields import FieldType
from genarray.formats.files import Piece
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.source import RecordRange, RecordSource, Scope
from genarray.formats.vcf.header import Header
from genarray.formats.vcf.objects import RecordPrinter
from genarray.ingest.sources._pull import Puller
from genarray.runtime.tuning import Tuning

_PULL_BYTES = 2**16


class StreamSource(RecordSource):
    size = 1
    accessories = None
    gave_nothing = False
    can_be_reread = False

    def __init__(self, origin: str, header: Header, records: Iterable[object]) -> None:
        self.origin, self.header, self._records = origin, header, iter(records)
        # Equal to no stored one until all the records have been seen.
        self.fingerprint = f"unread {origin}"

    def record_ranges(
        self, learner: SchemaLearner, scope: Scope, tuning: Tuning
    ) -> list[RecordRange]:
        fields = (*self.header.fields, *learner.declared.values())
        floats = {field.key for field in fields if field.type is FieldType.FLOAT}
        puller = Puller(self._records, RecordPrinter(self.origin, self.header.samples, floats))
        pieces = self._pieces(puller, min(tuning.chunk_bytes, _PULL_BYTES))
        return [RecordRange(pieces, 0, lambda: 1, ", record {}")]

    def _pieces(self, puller: Puller, size: int) -> Iterator[Piece]:
        digest, total, is_read = hashlib.sha256(), 0, False
        while not is_read:
            try:
                text = puller.pull(size)
            except UnicodeEncodeError as error:
                if error.encoding != "utf-8":  # and so is the iterator's own
                    raise
                # Python decodes bad bytes to lone surrogates, for example on standard input.
                line = error.object[:60]
                raise InputError(f"{self.origin}: a line is not UTF-8: {line!r}") from error
            digest.update(text)
            total += len(text)
            if is_read := len(text) < size:
                self.fingerprint, self.gave_nothing = digest.hexdigest()[:24], not total
            yield Piece(text, 0, 0)
