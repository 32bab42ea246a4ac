"""`add`: infers a load's configuration and runs it, in one step."""

import dataclasses
from collections.abc import Iterable, Mapping

import numpy as np
from msgspec import structs

from genarray.core.contigs import ContigMap
from genarray.core.errors import ConfigError, ConflictError, StoreError, abridged
from genarray.core.regions import Regions
from genarray.formats.files import input_file
from genarray.formats.name_maps import SampleMapLike
from genarray.formats.region_files import IntervalsLike
from genarray.formats.tabix import current_index
from genarray.fs.locations import LocationLike, listed_locations
from genarray.genomicsdb.config.known_inputs import KnownInput, write_known_inputs
from genarray.genomicsdb.config.own_files import foreign_files
from genarray.genomicsdb.config.settings import Loader
from genarray.ingest import conflicts as rules
from genarray.ingest.file_plan import plan_files
from genarray.ingest.folder_clashes import check_folders
from genarray.ingest.folders import SamplesLike
from genarray.ingest.infer import Cohort, infer_loader, restrict_cohort, survey_cohort
from genarray.ingest.plan import Plan
from genarray.ingest.replacements import check_all_are_replaced
from genarray.ingest.rows import reused_name_notes
from genarray.ingest.run import LoadReport, run_plans
from genarray.ingest.workspace import earlier_loader, refresh_config, workspace_folder
from genarray.runtime.budget import budget_for
from genarray.runtime.launcher import launched_world, own_ranks
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import DEFAULT_TUNING, MIB, Tuning
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Begin, Entry, Load
from genarray.storage.log.extents import (
    all_extents,
    committed_extents,
    last_abandoned,
    live_callsets,
    loads_of,
    pending_extents,
    visible_extents,
)
from genarray.storage.log.interval_sets import IntervalSets
from genarray.storage.log.state import State
from genarray.workflows.copies import find_copies
from genarray.workflows.folders import folder_opener
from genarray.workflows.further_intervals import without_repeats
from genarray.workflows.hooks import copy_sample_rows, keep_catalog_current, told


def add_files(
    store: LocationLike,
    files: LocationLike | Iterable[LocationLike] = (),
    *,
    sample_name_map: SampleMapLike | None = None,
    samples: SamplesLike = None,
    samples_where: str | None = None,
    intervals: IntervalsLike | None = None,
    interval_padding: int = 0,
    replace: bool = False,
    force: bool = False,
    drop_others: bool = False,
    partitions: int | None = None,
    threads: int | None = None,
    memory: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
    _progress: Progress | None = None,
    _chosen: Mapping[str, KnownInput] | None = None,
) -> LoadReport:
    """Load files into a new or existing store, as `genarray add` does. Returns a `LoadReport`.

    Files that the store already has are skipped, so it is safe to call it again.

    Args:
        store: The store's folder or URL.
        files: Paths or URLs of gVCFs, VCFs, BCFs, other stores or GenomicsDB workspaces.
        sample_name_map: Further files, with names for their samples: GATK's sample map, a dict of
            paths by name, or rows of a name, a path and perhaps an index.
        samples: If all the files are stores or workspaces, copy only these of their samples.
        samples_where: Choose those samples by an expression on their sample tables.
        intervals: Regions, or files of them. Only the records that overlap them are loaded.
        interval_padding: Widen each of `intervals` by this many bases on both sides.
        replace: Replace all the stored calls of these files' samples.
        force: With `replace`, load even unchanged files again, to repair a damaged store.
        drop_others: With `replace`, also drop a sample's stored files for which you give no new
            version.
        partitions: Split the genome into this many ranges, which can load in parallel.
        threads: Threads for this process. By default, its share of the cores.
        memory: Bytes of memory for this process. By default, 512 MiB for each partition that it
            works on.

    Example:
        >>> genarray.add_files("cohort", ["data/new/late1.g.vcf.gz"]).samples
        1
        >>> genarray.open("cohort").samples[-1]
        'late1'
    """
    if (force or drop_others) and not replace:
        raise ConfigError(f"{'force' if force else 'drop_others'} only goes with replace")
    workspace, world = workspace_folder(store), launched_world()
    cores = budget_for(1, 1, threads, memory).threads
    log, inputs = Log(workspace), listed_locations(files)
    cohort = survey_cohort(
        inputs, sample_name_map, folder_opener(), samples, samples_where, _chosen
    )
    earlier, seen = log.look(lambda state: (earlier_loader(workspace, state), state.commit))
    restrict_cohort(cohort, intervals, interval_padding, workspace, log.state, earlier)
    cohort.copies = find_copies(log, log.look(all_extents), cohort.callsets)
    wanted = world.size if world else cores if _gains_from_partitions(cohort, cores) else 1
    if partitions is None and wanted > len(earlier.partitions if earlier else ()):
        partitions = wanted
    plans: list[Plan] = []

    # Rows and columns are chosen inside the commit, so that two adds cannot choose the same.
    def reserve(state: State) -> list[Entry]:
        listing = earlier if state.commit == seen else earlier_loader(workspace, state)
        loader = infer_loader(workspace, cohort, state, listing, partitions)
        replaces = _replacement(loader, state, force) if replace else 0
        plans[:] = [plan_files(loader, 0, replaces).finished_by(["add", workspace, "--resume"])]
        plans[0] = without_repeats(plans[0], workspace, state)
        plans[0].copies.update(cohort.copies)
        plans[0].notes.extend(reused_name_notes(loader.callsets, state))
        plans[0].notes.extend(_other_name_notes(loader, cohort, state))
        if replaces and not drop_others and plans[0].load.id not in state.loads:
            check_all_are_replaced(plans[0], workspace, state)
            plans[0].notes.extend(_fewer_files_notes(loader, state))
        check_folders(plans[0], workspace, state)
        return _with_map(rules.begin(plans[0], workspace, ranks(), state), cohort)

    def ranks() -> list[int]:
        return own_ranks(len(plans[0].loader.partitions), None, str(workspace))

    is_new = log.commit(reserve) == 1
    plan = plans[0]
    if not (own := dict.fromkeys(ranks(), plan)):
        return told(LoadReport(len(plan.loader.partitions), created=is_new), world)
    had_samples = plan.as_of(log.state).has_samples
    report = run_plans(
        own,
        threads,
        memory,
        _tuning,
        _progress,
        keep_catalog_current,
        opened=[log],
        before=copy_sample_rows,
    )
    if had_samples and not log.look(plan.as_of).has_samples:
        raise ConflictError(
            "another command removed or replaced these samples as they were loading"
        )

    def as_stored(state: State, listing: Loader | None) -> Loader:
        loader = _with_live_files(infer_loader(workspace, cohort, state, listing, None), state)
        cuts = plan.loader.partitions if report.loaded or not listing else listing.partitions
        return dataclasses.replace(loader, partitions=cuts)

    # Last, so that the configuration never names a file that was refused.
    if report.loaded or _is_unlisted(plan.as_of(log.state), earlier):
        indexed = {path: each for path, each in cohort.inputs.items() if each.index or each.choices}
        if indexed and not foreign_files(workspace):
            write_known_inputs(workspace, indexed)
        refresh_config(log, as_stored, cohort.headers)
    return told(dataclasses.replace(report, created=is_new), world)


def resume_adds(
    store: LocationLike,
    *,
    threads: int | None = None,
    memory: int | None = None,
    _progress: Progress | None = None,
) -> list[LoadReport]:
    """Finish each interrupted add, from the files that the store's log names.

    It returns a `LoadReport` for each add that it finished.

    Args:
        store: The store's folder or URL.
        threads: Threads for this process. By default, its share of the cores.
        memory: Bytes of memory for this process. By default, 512 MiB for each partition that it
            works on.

    Example:
        >>> genarray.resume_adds("cohort")  # nothing was interrupted
        []
    """
    workspace = workspace_folder(store)
    if not (state := (log := Log(workspace)).state).commit:
        raise StoreError(f"{store} has no add to resume")
    loads = [*loads_of(pending_extents(state)), *filter(None, [last_abandoned(state)])]
    reports = []
    for load in (each for each in loads if each.command[:1] == ["add"]):
        [begin] = log.files.begins(state.began[load.id])
        paths = load.callsets.live.source_texts("path")  # without those of removed samples
        live = {*paths}
        report = add_files(
            workspace,
            paths,
            sample_name_map=[line for line in begin.sample_map if line[1] in live],
            intervals=_regions_of(load, state),
            replace=bool(load.replaces),
            force=bool(load.replaces),
            drop_others=bool(load.replaces),
            threads=threads,
            memory=memory,
            _progress=_progress,
            _chosen={path: KnownInput(choices=(each,)) for path, each in begin.folders.items()},
        )
        reports.append(report)
    return reports


def _with_map(entries: list[Entry], cohort: Cohort) -> list[Entry]:
    """The log keeps it for `--resume`, which may find the files mended."""
    lines = [line[:3] for each in cohort.sample_map.values() for line in each]
    folders = {path: each.choices[-1] for path, each in cohort.inputs.items() if each.choices}
    return [
        structs.replace(each, sample_map=lines, folders=folders)
        if isinstance(each, Begin)
        else each
        for each in entries
    ]


def _regions_of(load: Load, state: State) -> Regions | None:
    contigs = ContigMap(state.schemas[load.schema].contigs)
    return Regions.at(state.intervals[load.intervals].columns, contigs) if load.intervals else None


def _with_live_files(loader: Loader, state: State) -> Loader:
    """With only those of its files that the store now has."""
    is_live = loader.callsets.among(live_callsets(visible_extents(state)), "name", "path")
    return dataclasses.replace(loader, callsets=loader.callsets.where(is_live))


def _is_unlisted(plan: Plan, listing: Loader | None) -> bool:
    """As after an add that was killed between its last commit and writing the files."""
    live = plan.load.callsets.live
    return not live.among(listing.callsets, "row", "path").all() if listing else bool(live)


def _replacement(loader: Loader, state: State, force: bool) -> int:
    """The load's `replaces`: 0 if a plain add would do the same."""
    given, held = loader.callsets, live_callsets(all_extents(state))
    hides = (
        not held.where(held.among(given, "row")).among(given, "row", "index", "fingerprint").all()
    )
    if state.intervals or loader.intervals:
        scopes = {
            (s.intervals, s.held) for _, s in held.where(held.among(given, "row")).with_sources()
        }
        hides |= bool(scopes - {(IntervalSets().add(loader.intervals), "")})
    changed = given.where(given.on_rows(state.histories))
    pasts = [(state.histories[each.row], source) for each, source in changed.with_sources()]
    restores = any(source.fingerprint in history.replaced for history, source in pasts)
    if not (force or hides or restores):
        return 0
    return 1 + max((history.replaced_in for history, _ in pasts), default=0)


def _other_name_notes(loader: Loader, cohort: Cohort, state: State) -> list[str]:
    given = loader.callsets
    is_other = ~given.among(cohort.callsets, "name", "path", "index")
    others = given.where(is_other & ~given.on_rows(state.histories))
    known = [f"{source.path} as {each.name}" for each, source in others.with_sources()]
    return [f"known under another name, and not added twice: {abridged(known, 3)}"] if known else []


def _fewer_files_notes(loader: Loader, state: State) -> list[str]:
    """One new file can overlap several old ones, and so take the place of all of them."""
    given, held = loader.callsets, live_callsets(committed_extents(state))
    held = held.where(held.among(given, "row"))
    held = held.where(held.is_first("row", "path"))
    old = np.bincount(held.find_in(given, "row"), minlength=len(given))
    fewer = given.where(np.bincount(given.find_in(given, "row"), minlength=len(given)) < old)
    if not fewer:
        return []
    lost = held.where(held.among(fewer, "row") & ~held.among(given, "row", "path"))
    return [
        f"fewer files are given than the store has for {abridged(fewer.distinct_names())}, "
        f"and they take the place of {abridged(sorted(lost.source_texts('path')))}"
    ]


def _gains_from_partitions(cohort: Cohort, cores: int) -> bool:
    """Threads read one file each, so a few large files fill the cores only if they are cut up."""
    if any(each.choices for each in cohort.inputs.values()):
        return False
    files = [input_file(path) for path in cohort.samples] if len(cohort.samples) < cores else []
    for file in files:
        file.index_path = cohort.inputs[file.path].index
    return sum(file.size for file in files) > 32 * MIB and all(map(current_index, files))
