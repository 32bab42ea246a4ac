"""Files and folders that are written under a hidden name, so that none is seen half-written."""

import errno
import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from genarray.runtime.signals import unwinding_on_signals

DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}")

_SYNCS_AT_ONCE = 16  # a file system commits those that wait together in one go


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
            for _ in range(2):  # a thread may have added a file during the first
                shutil.rmtree(draft, ignore_errors=True)
        elif os.path.exists(draft):
            draft.unlink(missing_ok=True)


@contextmanager
def published(
    target: Path, shown: str | None = None, scratch: Path | None = None
) -> Iterator[Path]:
    """A path to write, which takes the target's place if the block succeeds.

    So do its companions: the files that are written beside it, such as an index. They are drafted
    beside the target, or in `scratch`, a folder on the same disk.
    """
    real = Path(os.path.realpath(target))
    place = scratch / real.name if scratch else real
    with unwinding_on_signals(), drafted(place, shown or str(target)) as folder:
        folder.mkdir(0o700)  # what it replaces may be private
        yield folder / target.name
        moves = {draft: target.with_name(draft.name) for draft in sorted(folder.iterdir())}
        moves |= {draft: real for draft, path in moves.items() if path == target}
        for draft, path in moves.items():
            _sync_tree(draft)
            keep_access(path, draft)
        try:
            _move(moves, target)
        except KeyboardInterrupt:  # a new .bed beside an old .bim would give wrong genotypes
            _move({draft: path for draft, path in moves.items() if draft.exists()}, target)
            raise
        for parent in {path.parent for path in moves.values()}:
            with suppress(PermissionError):  # one may write to a folder that one cannot read
                sync_folder(parent)


def keep_access(old: Path, new: Path) -> None:
    """Give `new` the mode and ACL of `old`, if that exists, and as far as allowed its owners."""
    with suppress(FileNotFoundError, PermissionError):  # some file systems have no modes
        before, made = old.stat(), new.stat()
        for owners in (-1, before.st_gid), (before.st_uid, -1):
            with suppress(OSError):
                os.chown(new, *owners)
        shutil.copystat(old, new)
        os.utime(new, ns=(made.st_atime_ns, made.st_mtime_ns))
        if new.stat().st_gid != before.st_gid:  # another group gets no more than anyone had
            new.chmod(before.st_mode & (~stat.S_IRWXG | (before.st_mode & stat.S_IRWXO) << 3))


def sync_folder(path: Path | str) -> None:
    try:
        sync(path)
    except OSError as error:
        if error.errno != errno.EINVAL:  # the file system has no such operation for folders
            raise


def sync(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_tree(path: Path) -> None:
    if not path.is_dir():
        return sync(path)
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
        for parent, _, names in os.walk(path):
            # Hard links of one file need one sync.
            files = {os.stat(each := f"{parent}/{name}").st_ino: each for name in names}
            list(pool.map(sync, files.values()))
            sync_folder(parent)


def _move(moves: dict[Path, Path], target: Path) -> None:
    for draft, path in moves.items():
        # An index of the earlier content would silently hide records.
        suffixes = [".tbi", ".csi", ".gzi", *[".idx"] * (".vcf" in path.name.lower())]
        for name in {path, target.with_name(draft.name)} if draft.is_file() else ():
            for suffix in suffixes:
                if os.path.isfile(f"{name}{suffix}"):
                    os.remove(f"{name}{suffix}")
        try:
            draft.replace(path)
        except OSError as error:
            if error.errno != errno.EXDEV:  # a companion of a link to another disk
                raise
            shutil.move(draft, path)
