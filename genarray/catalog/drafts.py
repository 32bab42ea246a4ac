"""Pages that a process has written, and has yet to commit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from genarray.catalog.rows import in_pages
from genarray.storage.log.catalog_entries import CountPage, PageRef
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.state import State
from genarray.storage.log.workers import Worker
from genarray.storage.pages import Chunk, write_count_page, write_page
from genarray.storage.segment.folders import CATALOG, discard


class OutdatedError(Exception):
    """Another process has changed what the pages were derived from."""


class Drafts:
    def __init__(self, log: Log, worker: Worker, page_rows: int) -> None:
        self._log, self._worker, self._page_rows = log, worker, page_rows
        self._uncommitted: list[PageRef] = []

    @property
    def is_given_up(self) -> bool:
        """By a vacuum that took this process for dead."""
        return self._worker.id in self._log.given_up

    def write_page(self, rows: pa.Table) -> PageRef:
        self._uncommitted.append(write_page(self._log.workspace, self._worker.id, rows))
        return self._uncommitted[-1]

    def write(self, steps: Iterable[pa.Table]) -> list[PageRef]:
        return [self.write_page(page) for page in in_pages(steps, self._page_rows)]

    def write_counts(self, steps: Iterable[pa.Table], page_bytes: int) -> list[CountPage]:
        chunks, pages = map(Chunk.of, in_pages(steps, self._page_rows)), []
        for first in chunks:
            held, size = [first], len(first.content)
            while size < page_bytes and (chunk := next(chunks, None)):
                held.append(chunk)
                size += len(chunk.content)
            pages.append(write_count_page(self._log.workspace, self._worker.id, held))
            self._uncommitted.append(pages[-1])
        return pages

    def commit(self, entries: Callable[[State], Sequence[Entry]]) -> None:
        """`entries` must name all that was written, or raise OutdatedError."""
        written, self._uncommitted = self._uncommitted, []

        def propose(state: State) -> Sequence[Entry]:
            try:
                if self.is_given_up:
                    raise OutdatedError
                return entries(state)
            except OutdatedError:
                self._uncommitted = written
                raise

        self._log.commit(propose)

    def discard(self) -> None:
        for page in self._uncommitted:
            discard(self._log.workspace, page)
        self._uncommitted = []


@contextmanager
def drafting(log: Log, page_rows: int, rank: int = 0) -> Iterator[Drafts]:
    """A heartbeat keeps vacuum from the pages; those not committed are deleted at the end."""
    with Worker(log.workspace, CATALOG, rank, CATALOG) as worker:
        worker.tells_why = False
        drafts = Drafts(log, worker, page_rows)
        try:
            yield drafts
        finally:
            drafts.discard()
