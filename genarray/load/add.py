"""`add`: infers a load's configuration and runs it, in one step."""

from collections.abc import Iterable
from dataclasses import replace

from genarray.config.write import foreign_files
from genarray.load import rules
from genarray.load.file_plan import plan_files
from genarray.load.infer import Cohort, infer_loader, survey_cohort
from genarray.load.plan import Plan
from genarray.load.progress import Progress
from genarray.load.ranks import share_resources
from genarray.load.run import LoadReport, own_ranks, run_plans
from genarray.load.workspace import StrPath, earlier_loader, workspace_folder, write_merged
from genarray.model.launcher import launched_world
from genarray.model.sizes import DEFAULT_SIZES, MIB, Sizes
from genarray.sources.files import InputFile
from genarray.sources.index import find_index
from genarray.storage.entries import Entry, State
from genarray.storage.log import Log


def add_files(
    store: StrPath,
    files: Iterable[StrPath],
    *,
    partitions: int | None = None,
    threads: int | None = None,
    memory: int | None = None,
    sizes: Sizes = DEFAULT_SIZES,
    progress: Progress | None = None,
) -> LoadReport:
    """Infer the configuration and load the files, as `genarray add` does."""
    workspace, world = workspace_folder(store), launched_world()
    cores = share_resources(1, 1, threads, memory).threads
    cohort, log, earlier = survey_cohort(files), Log(workspace), earlier_loader(workspace)
    wanted = world.size if world else cores if _gains_from_partitions(cohort, cores) else 1
    if partitions is None and wanted > len(earlier.partitions if earlier else ()):
        partitions = wanted
    plans: list[Plan] = []

    # Rows and columns are chosen inside the commit, so that two adds cannot choose the same.
    def reserve(state: State) -> list[Entry]:
        plans[:] = [plan_files(infer_loader(workspace, cohort, state, earlier, partitions))]
        return rules.begin(plans[0], workspace, ranks(), state)

    def ranks() -> list[int]:
        return own_ranks(len(plans[0].loader.partitions), None, str(workspace))

    log.commit(reserve)
    if not ranks():
        return LoadReport(len(plans[0].loader.partitions))
    shares = dict.fromkeys(ranks(), plans[0])
    report = run_plans(shares, threads, memory, sizes, progress or Progress())
    # Last, so that the configuration never names a file that was refused.
    if report.loaded and not foreign_files(workspace):
        state, earlier = Log(workspace).state, earlier_loader(workspace)
        loader = infer_loader(workspace, cohort, state, earlier, None)
        loader = replace(loader, partitions=plans[0].loader.partitions)
        write_merged(workspace, loader, earlier, cohort, state)
    return report


def _gains_from_partitions(cohort: Cohort, cores: int) -> bool:
    """Threads read one file each, so a few large files fill the cores only if they are cut up."""
    files = [InputFile(path) for path in cohort.samples] if len(cohort.samples) < cores else []
    return sum(file.size for file in files) > 32 * MIB and all(map(find_index, files))
