"""Names and discards the folders of segments, and of the catalog's pages."""

import uuid
from contextlib import suppress

from genarray.fs.locations import Location, backend
from genarray.storage.log.catalog_entries import PageRef
from genarray.storage.log.entries import SegmentRef
from genarray.storage.log.losses import SEGMENT_NAME
from genarray.storage.log.workers import leave_tombstone

CATALOG = "catalog"
"""The folder of the catalog's pages, which are named as segments are."""
SAMPLE_TABLE = "sample-table"
"""The folder of the sample table's."""


def new_segment_name(array: str, worker: str) -> str:
    """By the worker's id, vacuum knows whose segment it is before any commit names it."""
    return f"{array}/segment-{worker}{uuid.uuid4().hex[:8]}"


def discard(workspace: Location, written: SegmentRef | PageRef) -> None:
    """Only for what no commit names. If this fails, vacuum will do it."""
    try:
        backend(workspace / written.path).remove_tree()
    except OSError:
        with suppress(OSError):
            leave_tombstone(workspace, SEGMENT_NAME.findall(written.path)[-1])
