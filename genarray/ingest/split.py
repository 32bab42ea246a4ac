"""`split`: a folder for each rank, with all that a host without the shared disk needs."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from genarray.core.errors import ConfigError, GenarrayWarning
from genarray.core.fields import merge_fields
from genarray.formats.bgzf import bgzipped
from genarray.formats.files import InputFile
from genarray.formats.reader import vcf_excerpt
from genarray.formats.region_reader import FileSource
from genarray.formats.schema_learner import SchemaLearner
from genarray.formats.tabix import current_index
from genarray.formats.vcf.header import read_header
from genarray.fs.drafts import published
from genarray.fs.locations import LocationLike
from genarray.genomicsdb.config.loader import read_layout, read_loader
from genarray.genomicsdb.config.settings import Loader
from genarray.genomicsdb.config.write import write_rank_config
from genarray.genomicsdb.csv.reader import CsvLayout, csv_excerpt
from genarray.ingest.file_plan import Listed, callsets_by_file, has_rows, open_input
from genarray.ingest.folders import folder_of
from genarray.ingest.plan import dropped_note
from genarray.runtime.launcher import launched_world, own_ranks
from genarray.runtime.threads import usable_cores
from genarray.runtime.tuning import DEFAULT_TUNING, Tuning

_MAX_THREADS = 8
_COPY_BYTES = 2**23


def split_files(
    loader: LocationLike,
    output: str | os.PathLike[str],
    *,
    rank: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
) -> list[Path]:
    """Cut a load's inputs by partition, as `genarray split` does. Returns the folders.

    Args:
        loader: The loader JSON that `genarray init` wrote, or one written for GenomicsDB.
        output: Where to make the folders partition_0, partition_1 and so on.
        rank: Work only on this partition. By default, on all.

    Example:
        >>> [folder.name for folder in genarray.split_files("planned/loader.json", "parts")]
        ['partition_0']
    """
    count = len(read_layout(loader))
    ranks = own_ranks(count, rank, str(loader))
    folders = {number: Path(output, f"partition_{number}").absolute() for number in ranks}
    if taken := [folder for folder in folders.values() if folder.exists()]:
        raise ConfigError(f"{taken[0]} exists already; remove it, or choose another folder")
    dropped: set[str] = set()
    settings = None
    for number, folder in folders.items():
        if settings is None or settings.only_rank is not None:
            settings = read_loader(loader, number)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with published(folder) as draft:
            draft.mkdir()
            dropped |= _fill(draft, settings, number, _tuning)
    if settings and dropped:
        warnings.warn(dropped_note(settings.vid, sorted(dropped)), GenarrayWarning, stacklevel=2)
    if rank is None and (world := launched_world()):
        world.tell_share("did", ranks, range(count))
    return list(folders.values())


def _fill(folder: Path, loader: Loader, rank: int, tuning: Tuning) -> set[str]:
    _, files = callsets_by_file(loader)
    if held := next(filter(None, (folder_of(e.path, loader.known_inputs) for e in files)), None):
        raise ConfigError(f"{held} is a folder, and only files can be split; use genarray add -L")
    names = _file_names([each.path for each in files], is_whole=bool(loader.partitions[rank].rows))
    write_rank_config(folder, loader, rank, names)
    pool = ThreadPoolExecutor(min(usable_cores(1), _MAX_THREADS))
    try:
        targets = (folder / name for name in names.values())
        found = pool.map(partial(_write, loader, rank, tuning), files, targets)
        return {key for dropped in found for key in dropped}
    finally:
        pool.shutdown(wait=False)  # after a signal, the draft must go before a long file is done


def _file_names(paths: Iterable[str], is_whole: bool) -> dict[str, str]:
    names = {path: os.path.basename(path) for path in paths}
    if not is_whole:
        names = {
            path: name if name.lower().endswith(".bcf") else re.sub(r"\.b?gz$", "", name) + ".gz"
            for path, name in names.items()
        }
    # Some file systems ignore case.
    if max(Counter(name.lower() for name in names.values()).values()) > 1:
        return {path: f"{number}_{name}" for number, (path, name) in enumerate(names.items())}
    return names


def _write(loader: Loader, rank: int, tuning: Tuning, listed: Listed, target: Path) -> set[str]:
    """Returns what the vid has no columns for."""
    partition, vid = loader.partitions[rank], loader.vid
    if partition.rows:
        if has_rows(listed, partition.rows):
            _copy(open_input(loader, listed), target)
        return set()
    file = open_input(loader, listed)
    dropped: set[str] = set()
    texts: Iterable[bytes]
    if listed.kind == "vcf":
        source = FileSource(file, current_index(file), read_header(file))
        fields = merge_fields(source.header.fields)
        learner = SchemaLearner(
            vid.contigs, fields, vid.keep_unlisted_fields, source.header.contigs
        )
        texts = vcf_excerpt(source, learner, partition.begin, partition.stop, tuning)
        dropped = learner.dropped
    else:
        texts = csv_excerpt(file, CsvLayout.of(vid), partition.begin, partition.stop)
    with target.open("wb") as output:
        output.writelines(bgzipped(texts))
    return dropped


def _copy(file: InputFile, target: Path) -> None:
    with target.open("wb") as output:
        output.writelines(file.read(at, _COPY_BYTES) for at in range(0, file.size, _COPY_BYTES))
    os.utime(target, ns=(file.modified, file.modified))  # a part of its fingerprint
