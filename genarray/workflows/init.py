"""`init`: writes the configuration of a load that other processes will run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from genarray.core.callsets import SAME_FILE, Callsets
from genarray.core.errors import ConfigError, abridged
from genarray.core.intervals import are_same
from genarray.formats.name_maps import SampleMapLike
from genarray.formats.region_files import IntervalsLike
from genarray.fs.locations import LocationLike, listed_locations, location_of
from genarray.genomicsdb.config.known_inputs import (
    KnownInput,
    read_known_inputs,
    write_known_inputs,
)
from genarray.genomicsdb.config.own_files import foreign_files
from genarray.genomicsdb.config.settings import Loader, merge_callsets
from genarray.ingest import conflicts as rules
from genarray.ingest.clashes import check_no_clash
from genarray.ingest.contigs import check_sums, stated_sums
from genarray.ingest.duplicates import Namings
from genarray.ingest.file_plan import plan_files
from genarray.ingest.folder_clashes import check_folders
from genarray.ingest.folders import SamplesLike
from genarray.ingest.infer import Cohort, infer_loader, restrict_cohort, survey_cohort
from genarray.ingest.workspace import (
    earlier_loader,
    unfinished_callsets,
    workspace_folder,
    write_merged,
)
from genarray.storage.log.commits import Log
from genarray.storage.log.extents import all_extents, committed_extents, live_callsets, loads_of
from genarray.workflows.copies import find_copies
from genarray.workflows.folders import folder_opener
from genarray.workflows.further_intervals import without_repeats


def init_workspace(
    store: LocationLike,
    files: Iterable[LocationLike] = (),
    *,
    sample_name_map: SampleMapLike | None = None,
    samples: SamplesLike = None,
    samples_where: str | None = None,
    intervals: IntervalsLike | None = None,
    interval_padding: int = 0,
    partitions: int | None = None,
    append: bool = False,
) -> Loader:
    """Write the configuration that loads the files, as `genarray init` does."""
    workspace = workspace_folder(store)
    if foreign := foreign_files(workspace):
        raise ConfigError(
            f"genarray did not write {abridged(foreign)}, and will not replace it; "
            "use genarray add, or another folder"
        )
    log = Log(workspace)
    if all_extents(log.state) and not append:
        raise ConfigError(f"{workspace} already holds a store; use --append to add samples to it")
    cohort = survey_cohort(
        listed_locations(files), sample_name_map, folder_opener(), samples, samples_where
    )
    cohort.samples |= dict.fromkeys(cohort.bare, ())  # they are given for their contigs
    earlier = earlier_loader(workspace, log.state) if append else None
    restrict_cohort(cohort, intervals, interval_padding, workspace, log.state, earlier)
    loader = infer_loader(workspace, cohort, log.state, earlier, partitions)
    sums = stated_sums(loader.vid.contigs, cohort.headers)
    check_sums(sums, loads_of(all_extents(log.state)), workspace, log.state)
    earlier = earlier and _without_restaged(log, earlier, loader)
    if earlier and not are_same(earlier.intervals, loader.intervals):
        _check_nothing_waits(log, earlier, loader)
    if append or cohort.sample_map or cohort.folder_samples:
        _check_would_load(log, loader, earlier, cohort)
    loader = write_merged(workspace, loader, earlier, cohort.headers, log.state)
    kept = {*earlier.callsets.source_texts("path")} if earlier else ()
    write_known_inputs(workspace, cohort.inputs, kept)
    return loader


def _without_restaged(log: Log, earlier: Loader, loader: Loader) -> Loader:
    """An `init` that is tried again in another task's folder takes the place of the first."""
    listed, given = earlier.callsets, loader.callsets
    is_moved = listed.among(given, "name", "index") & ~listed.among(given, "name", "path")
    is_moved &= ~listed.among(live_callsets(all_extents(log.state)), "name", "path")
    if not is_moved.any():
        return earlier

    def outlined(callsets: Callsets, known: Mapping[str, KnownInput]) -> list[object]:
        return [
            (
                each.name,
                each.index_in_file,
                known.get(source.path, KnownInput()).outline or source.path,
            )
            for each, source in callsets.with_sources()
        ]

    again = {*outlined(given.where(given.among(listed, "name")), loader.known_inputs)}
    moved = outlined(listed.where(is_moved), earlier.known_inputs)
    is_moved[is_moved] = [each in again for each in moved]
    return replace(earlier, callsets=listed.where(~is_moved))


def _check_nothing_waits(log: Log, earlier: Loader, loader: Loader) -> None:
    """A loader has one set of intervals."""
    waiting = unfinished_callsets(earlier.wanted, log.state)
    if waiting := waiting.where(~waiting.among(loader.callsets, "path")):
        raise ConfigError(
            f"{earlier.origin} has yet to load {abridged(waiting.distinct_names())}, for other "
            "intervals; run genarray load first"
        )


def _check_would_load(log: Log, loader: Loader, earlier: Loader | None, cohort: Cohort) -> None:
    """Only the files that share a name or their records with another are opened again."""
    state, given = log.state, loader.callsets
    extents = all_extents(state)
    held, copies = live_callsets(extents), find_copies(log, extents, given)
    waiting = _waiting_namesakes(log, earlier, given)
    firsts = given.find_in(given, "name")
    is_doubtful = np.bincount(firsts, minlength=len(given))[firsts] > 1
    is_doubtful |= given.among(held, "name") & ~given.among(held, *SAME_FILE)
    is_doubtful |= given.among(waiting, "name")
    is_doubtful[Namings(held, given, copies).doubtful] = True
    if not is_doubtful.any():
        return
    doubtful = merge_callsets(waiting, given.where(is_doubtful))
    inputs = read_known_inputs(log.workspace) | cohort.inputs
    plan = plan_files(replace(loader, callsets=doubtful, inputs=inputs))
    plan = without_repeats(plan, log.workspace, state)
    plan.copies.update(copies)
    rules.begin(plan, log.workspace, range(len(loader.partitions)), state)
    check_folders(plan, log.workspace, state)
    check_no_clash(plan, log.workspace, state)


def _waiting_namesakes(log: Log, earlier: Loader | None, given: Callsets) -> Callsets:
    """The other files of those samples that an earlier `init` listed, and that are not stored."""
    listed = earlier.callsets if earlier else Callsets.of()
    listed = listed.where(listed.among(given, "name") & ~listed.among(given, "name", "path"))
    stored = live_callsets(committed_extents(log.state))
    listed = listed.where(listed.are("vcf") & ~listed.among(stored, "name", "path"))
    is_there = [location_of(source.path).exists() for _, source in listed.with_sources()]
    return listed.where(np.array(is_there, bool))
