"""Files and folders that are written under a hidden name, so that none is seen half-written."""

import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}")


@contextmanager
def drafted(target: Path, shown: str | None = None) -> Iterator[Path]:
    """Gives a free path beside `target`, and deletes whatever is left there when the block ends.

    A failure to write there names `shown`, by default the target.
    """
    # Not tempfile's, which ignore the umask: a group could not read what one member wrote.
    draft = target.with_name(f".{uuid.uuid4().hex}")
    try:
        yield draft
    except OSError as error:
        # A failed write names no file, and the draft's name would mean nothing.
        if not ((error.errno and not error.filename) or draft.name in str(error)):
            raise
        reason = os.strerror(error.errno) if error.errno == errno.ENOSPC else error.strerror
        raise OSError(error.errno, reason or str(error), shown or str(target)) from error
    finally:
        if os.path.isdir(draft):
            shutil.rmtree(draft, ignore_errors=True)
        elif os.path.exists(draft):
            draft.unlink(missing_ok=True)


@contextmanager
def published(target: Path, shown: str | None = None) -> Iterator[Path]:
    """A draft, which takes the target's name if the block succeeds."""
    with drafted(target, shown) as draft:
        yield draft
        draft.replace(target)
