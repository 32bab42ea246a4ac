"""Runs an export: chooses this process's shards, and makes each appear whole or not at all."""

import glob
import importlib
import inspect
import os
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from genarray.core.errors import QueryError, nearest_hint
from genarray.export.formats import FOLDERS, FORMATS, WITHOUT_FIELDS
from genarray.export.job import Job
from genarray.fs.drafts import published
from genarray.fs.locations import location_of
from genarray.runtime.launcher import launched_world
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import Tuning
from genarray.scan.request import Selection
from genarray.scan.shards import Shard, shard_of, shards_of
from genarray.scan.snapshot import Snapshot

_SUFFIXES = re.compile(r"(\.(parquet|pq|json|jsonl|ndjson|zarr|vcz|gz))*\Z", re.I)


def export(
    snapshot: Snapshot,
    tuning: Tuning,
    selection: Selection,
    format: str,
    output: str | os.PathLike[str],
    options: Mapping[str, object],
    rank: int | None,
    progress: Progress | None = None,
) -> list[Path]:
    """Returns the files and folders that it made."""
    if format not in FORMATS:
        hint = nearest_hint(format, FORMATS) or f"; one is {', '.join(FORMATS)}"
        raise QueryError(f"there is no format {format!r}{hint}")
    write = importlib.import_module(f"genarray.export.{format}").write
    if foreign := options.keys() - inspect.getfullargspec(write).kwonlyargs:
        raise QueryError(f"the format {format} has no option {min(foreign)}")
    if selection.fields is not None and format in WITHOUT_FIELDS:
        raise QueryError(f"the format {format} has no fields to choose")
    if output == "-" or not isinstance(path := location_of(output), Path):
        raise QueryError(f"{output}: an export is written to files; copy it from there")
    shards, progress, made = _own_shards(snapshot, path, rank), progress or Progress(), list[Path]()
    for target in shards.values() if format in FOLDERS else ():
        if target.exists() and not (target.is_dir() and not any(target.iterdir())):
            raise QueryError(
                f"{target} exists and is not an empty folder; delete it, or choose another"
            )
    progress.start(list(shards))
    with closing(progress):
        for shard, target in shards.items():
            job = Job(snapshot, tuning, selection, shard, progress)
            made += _write_whole(partial(write, job, **options), target)
            progress.advance(shard, 1, 0)
    return made


def _own_shards(snapshot: Snapshot, path: Path, rank: int | None) -> dict[Shard, Path]:
    world = launched_world() if rank is None else None
    if rank is None and (world is None or world.size == 1):
        return {Shard(): path}
    shards = shards_of(snapshot)
    shard_of(snapshot, rank)  # refuses one that the store lacks
    ranks = world.share(len(shards)) if world else [rank or 0]
    stem = _SUFFIXES.sub("", path.name, count=1)
    digits, suffix = max(len(str(len(shards) - 1)), 4), path.name[len(stem) :]
    paths = [path.with_name(f"{stem}.{n:0{digits}}{suffix}") for n in range(len(shards) + 1)]
    if stale := next(path.parent.glob(f"{glob.escape(paths[-1].name)}*"), None):
        raise QueryError(
            f"{stale} would pass for a shard of this export; delete the earlier shards"
        )
    if world:
        world.tell_share("exports", ranks, range(len(shards)))
    return {shards[n]: paths[n] for n in ranks}


def _write_whole(write: Callable[[Path], None], target: Path) -> list[Path]:
    """A format may write files beside its target."""
    if not target.parent.is_dir():
        raise QueryError(f"the folder {target.parent} does not exist")
    with published(target) as draft:
        write(draft)
        paths = {each: target.with_name(each.name) for each in sorted(draft.parent.iterdir())}
        for each, path in paths.items():
            if each.is_file() and path.exists() and not path.is_file():
                raise QueryError(f"{path} is a folder or a device; name a file")
    return list(paths.values())
