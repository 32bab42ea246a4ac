"""`add`: infers a load's configuration and runs it, in one step."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from genarray.core.errors import ConfigError, ConflictError, StoreError, abridged
from genarray.formats.files import input_file
from genarray.formats.tabix import current_index
from genarray.fs.locations import LocationLike, listed_locations
from genarray.genomicsdb.config.settings import Loader
from genarray.ingest import conflicts as rules
from genarray.ingest.file_plan import plan_files
from genarray.ingest.infer import Cohort, infer_loader, survey_cohort
from genarray.ingest.plan import Plan
from genarray.ingest.replacements import check_all_are_replaced
from genarray.ingest.run import LoadReport, run_plans
from genarray.ingest.workspace import earlier_loader, refresh_config, workspace_folder
from genarray.runtime.budget import budget_for
from genarray.runtime.launcher import launched_world, own_ranks
from genarray.runtime.progress import Progress
from genarray.runtime.tuning import DEFAULT_TUNING, MIB, Tuning
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Entry
from genarray.storage.log.extents import (
    all_extents,
    last_abandoned,
    live_callsets,
    loads_of,
    pending_extents,
    visible_extents,
)
from genarray.storage.log.state import State
from genarray.workflows.copies import find_copies
from genarray.workflows.load import keep_catalog_current, told


def add_files(
    store: LocationLike,
    files: LocationLike | Iterable[LocationLike],
    *,
    replace: bool = False,
    force: bool = False,
    drop_others: bool = False,
    partitions: int | None = None,
    threads: int | None = None,
    memory: int | None = None,
    _tuning: Tuning = DEFAULT_TUNING,
    _progress: Progress | None = None,
) -> LoadReport:
    """Infer the configuration and load the files, as `genarray add` does.

    With `replace`, the files take the place of all that the store has of their samples; with
    `force` as well, even if that came from the very same files. A sample's file of which no new
    version is given is hidden only with `drop_others`.
    """
    if (force or drop_others) and not replace:
        raise ConfigError(f"{'force' if force else 'drop_others'} only goes with replace")
    workspace, world = workspace_folder(store), launched_world()
    cores = budget_for(1, 1, threads, memory).threads
    log, cohort = Log(workspace), survey_cohort(listed_locations(files))
    earlier = log.look(partial(earlier_loader, workspace))
    columns = (
        (cohort.sources[path], index, name)
        for path, names in cohort.samples.items()
        for index, name in enumerate(names)
    )
    cohort.copies = find_copies(log, log.look(all_extents), columns)
    wanted = world.size if world else cores if _gains_from_partitions(cohort, cores) else 1
    if partitions is None and wanted > len(earlier.partitions if earlier else ()):
        partitions = wanted
    plans: list[Plan] = []

    # Rows and columns are chosen inside the commit, so that two adds cannot choose the same.
    def reserve(state: State) -> list[Entry]:
        loader = infer_loader(
            workspace, cohort, state, earlier_loader(workspace, state), partitions
        )
        replaces = _replacement(loader, cohort, state, force) if replace else 0
        plans[:] = [plan_files(loader, 0, replaces).finished_by(["add", workspace, "--resume"])]
        plans[0].copies.update(cohort.copies)
        plans[0].notes.extend(_namesake_notes(loader, state))
        plans[0].notes.extend(_other_name_notes(loader, cohort, state))
        if replaces and not drop_others and plans[0].load.id not in state.loads:
            check_all_are_replaced(plans[0], workspace, state)
            plans[0].notes.extend(_fewer_files_notes(loader, state))
        return rules.begin(plans[0], workspace, ranks(), state)

    def ranks() -> list[int]:
        return own_ranks(len(plans[0].loader.partitions), None, str(workspace))

    is_new = log.commit(reserve) == 1
    plan = plans[0]
    if not (own := dict.fromkeys(ranks(), plan)):
        return told(LoadReport(len(plan.loader.partitions), created=is_new), world)
    had_samples = plan.as_of(log.state).has_samples
    report = run_plans(own, threads, memory, _tuning, _progress, keep_catalog_current)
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
        refresh_config(workspace, as_stored, cohort.headers)
    return told(dataclasses.replace(report, created=is_new), world)


def resume_adds(
    store: LocationLike,
    *,
    threads: int | None = None,
    memory: int | None = None,
    _progress: Progress | None = None,
) -> list[LoadReport]:
    """Finish each `add` that is unfinished, from the files that the log has for its samples."""
    workspace = workspace_folder(store)
    if not (state := Log(workspace).state).commit:
        raise StoreError(f"{store} has no add to resume")
    loads = [*loads_of(pending_extents(state)), *filter(None, [last_abandoned(state)])]
    return [
        add_files(
            workspace,
            [source.path for _, source in load.live_callsets()],
            replace=bool(load.replaces),
            force=bool(load.replaces),
            drop_others=bool(load.replaces),
            threads=threads,
            memory=memory,
            _progress=_progress,
        )
        for load in loads
        if load.command[:1] == ["add"]
    ]


def _with_live_files(loader: Loader, state: State) -> Loader:
    """With only those of its files that the store now has."""
    live = {(c.name, source.path) for c, source in live_callsets(visible_extents(state))}
    callsets = (
        dataclasses.replace(c, sources=tuple(p for p in c.sources if (c.name, p) in live))
        for c in loader.callsets
    )
    return dataclasses.replace(loader, callsets=tuple(c for c in callsets if c.sources))


def _is_unlisted(plan: Plan, listing: Loader | None) -> bool:
    """As after an add that was killed between its last commit and writing the files."""
    listed = {(c.row, path) for c in (listing.callsets if listing else ()) for path in c.sources}
    return any((c.row, source.path) not in listed for c, source in plan.load.live_callsets())


def _replacement(loader: Loader, cohort: Cohort, state: State, force: bool) -> int:
    """The load's `replaces`: 0 if a plain add would do the same."""
    given = {
        (callset.row, callset.index_in_file, cohort.sources[path].fingerprint)
        for callset in loader.callsets
        for path in callset.sources
    }
    rows = {callset.row for callset in loader.callsets}
    hides = any(
        (each.row, each.index_in_file, source.fingerprint) not in given
        for each, source in live_callsets(all_extents(state))
        if each.row in rows
    )
    restores = any(
        row in state.histories and fingerprint in state.histories[row].replaced
        for row, _, fingerprint in given
    )
    if not (force or hides or restores):
        return 0
    return 1 + max(
        (state.histories[row].replaced_in for row in rows & state.histories.keys()), default=0
    )


def _namesake_notes(loader: Loader, state: State) -> list[str]:
    new = {callset.name for callset in loader.callsets if callset.row >= state.free_row}
    return [
        f"{name} is added as a new sample; the store's earlier {name} was "
        + ("removed" if history.is_removed else f"renamed to {history.name}")
        for history in state.histories.values()
        for name in new.intersection([history.name, *history.former_names])
    ]


def _other_name_notes(loader: Loader, cohort: Cohort, state: State) -> list[str]:
    known = [
        f"{path} as {each.name}"
        for each in loader.callsets
        for path in each.sources
        if cohort.samples[path][each.index_in_file] != each.name and each.row not in state.histories
    ]
    return [f"known under another name, and not added twice: {abridged(known, 3)}"] if known else []


def _fewer_files_notes(loader: Loader, state: State) -> list[str]:
    """One new file can overlap several old ones, and so take the place of all of them."""
    held: defaultdict[int, set[str]] = defaultdict(set)
    for callset, source in live_callsets(e for e in visible_extents(state) if e.part):
        held[callset.row].add(source.path)
    fewer = [each for each in loader.callsets if len(each.sources) < len(held[each.row])]
    if not fewer:
        return []
    paths = sorted({path for each in fewer for path in held[each.row].difference(each.sources)})
    return [
        f"fewer files are given than the store has for {abridged(each.name for each in fewer)}, "
        f"and they take the place of {abridged(paths)}"
    ]


def _gains_from_partitions(cohort: Cohort, cores: int) -> bool:
    """Threads read one file each, so a few large files fill the cores only if they are cut up."""
    files = [input_file(path) for path in cohort.samples] if len(cohort.samples) < cores else []
    return sum(file.size for file in files) > 32 * MIB and all(map(current_index, files))
