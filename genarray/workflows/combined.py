"""`produce_combined_vcf`: the combined gVCF of what a load's ranks have stored."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from genarray.core.contigs import COLUMN_LIMIT
from genarray.core.errors import ConfigError
from genarray.genomicsdb.config.query import EVERYTHING
from genarray.genomicsdb.config.settings import Loader
from genarray.genomicsdb.query.answer import Answer
from genarray.genomicsdb.query.communicator import Communicator
from genarray.genomicsdb.query.parts import QueryPart
from genarray.genomicsdb.query.reference import Reference
from genarray.runtime.launcher import World
from genarray.runtime.team import aborting_on_failure
from genarray.runtime.tuning import Tuning
from genarray.scan.snapshot import Snapshot


@contextmanager
def combined_vcf(
    settings: Loader, loaders: dict[int, Loader], launched: World | None, tuning: Tuning
) -> Iterator[dict[int, Loader]]:
    """Gives the settings to load with, and writes once the block has loaded them.

    All is checked before the load, so that a mistake in the settings does not wait for hours.
    """
    origin, partitions, communicator = settings.origin, settings.partitions, None
    outputs = {partition.vcf_output_filename for partition in partitions}
    is_one_file = len(outputs) == 1
    if not is_one_file and len(outputs) < len(partitions):
        raise ConfigError(f"{origin}: give all partitions one vcf_output_filename, or each its own")
    if is_one_file and len(partitions) > 1 and partitions[0].rows:
        raise ConfigError(f"{origin}: each row partition needs a vcf_output_filename")
    if is_one_file and launched and launched.size > 1:
        communicator = Communicator.join(launched.size)
        if not communicator:
            raise ConfigError(
                f"{origin}: the ranks can write one combined VCF only with an mpi4py that works "
                "with this launcher; install it, or give each partition a vcf_output_filename"
            )
    if settings.gvcf.reference is None:
        raise ConfigError(f"{origin}: produce_combined_vcf needs reference_genome")
    is_partial = is_one_file and not communicator and 0 < len(loaders) < len(partitions)
    if is_partial and (path := partitions[0].vcf_output_filename):
        raise ConfigError(
            f"{origin}: each rank would replace the others' {path}; give each partition a "
            "vcf_output_filename, or load them all with one command"
        )

    guard = aborting_on_failure() if communicator else nullcontext()
    with guard, TemporaryDirectory() as scratch:
        for loader in loaders.values():
            Reference(loader.gvcf.reference or "", loader.vid.contigs)
        if not all(loader.produce_tiledb_array for loader in loaders.values()):
            loaders = {n: _moved(loader, Path(scratch)) for n, loader in loaders.items()}
        yield loaders
        parts = [_part(loader, rank) for rank, loader in loaders.items()]
        for group in [parts] if is_one_file else [[part] for part in parts]:
            Answer(group, "gvcf", tuning, communicator).write()


def _moved(loader: Loader, workspace: Path) -> Loader:
    partitions = tuple(replace(each, workspace=workspace) for each in loader.partitions)
    return replace(loader, partitions=partitions)


def _part(loader: Loader, rank: int) -> QueryPart:
    partition = loader.partitions[rank]
    low, high = partition.rows or (0, COLUMN_LIMIT)
    last = high - 1 if loader.ub_row is None else min(high - 1, loader.ub_row)
    options = replace(
        loader.gvcf,
        output=partition.vcf_output_filename,
        header_template=partition.vcf_header_filename,
    )
    snapshot = Snapshot(partition.workspace, partition.array, None)
    rows = [(max(low, loader.lb_row), last)]
    return QueryPart(
        rank, snapshot, loader.vid, [EVERYTHING], options, partition.begin, partition.stop, rows
    )
