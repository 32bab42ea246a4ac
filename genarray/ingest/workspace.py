"""Keeps the configuration files in a workspace in step with its log."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from genarray.core.callsets import Callsets
from genarray.core.errors import ConfigError
from genarray.core.fields import FieldType, merge_fields
from genarray.core.intervals import are_same
from genarray.fs.locations import Location, LocationLike, store_location
from genarray.genomicsdb.config.loader import read_loader
from genarray.genomicsdb.config.own_files import (
    LOADER,
    check_not_genomicsdb,
    foreign_files,
    has_own_loader,
)
from genarray.genomicsdb.config.settings import Loader, VidField, merge_callsets
from genarray.genomicsdb.config.write import write_config
from genarray.ingest.headers import HeaderUnion
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Publish, Remove, Rename
from genarray.storage.log.extents import (
    PartitionExtent,
    committed_extents,
    live_callsets,
    pending_extents,
    visible_extents,
)
from genarray.storage.log.files import LogFiles
from genarray.storage.log.state import State


def workspace_folder(store: LocationLike) -> Location:
    workspace = store_location(store)
    if workspace.is_file():
        raise ConfigError(f"{store} is a file; the store's folder comes first, then the VCFs")
    if not LogFiles(workspace).path(1).is_file():
        check_not_genomicsdb(workspace, may_be_new=True)
    return workspace


def earlier_loader(workspace: Location, state: State) -> Loader | None:
    """The workspace's own loader, with its callsets brought up to date with the log."""
    if not has_own_loader(workspace):
        return None
    loader = read_loader(workspace / LOADER)
    listed, names, dropped = loader.callsets, {}, []
    if not (numbers := np.flatnonzero(listed.on_rows(state.histories))).size:
        return loader
    changed = listed.take(numbers)
    are_live = changed.among(live_callsets(visible_extents(state)), "row", "path")
    for number, (callset, source), is_live in zip(
        numbers.tolist(), changed.with_sources(), are_live.tolist(), strict=True
    ):
        history = state.histories[callset.row]
        if callset.name in (history.name, *history.former_names):
            if history.is_removed or (source.path in history.replaced.values() and not is_live):
                dropped.append(number)
            elif callset.name != history.name:
                names[number] = history.name
    return replace(loader, callsets=listed.renamed(names).without(dropped).live)


def refresh_config(
    log: Log,
    added: Callable[[State, Loader | None], Loader] | None = None,
    headers: HeaderUnion | None = None,
) -> None:
    """Bring genarray's own files up to date with the log, and list what was `added`."""
    workspace = log.workspace
    # Another process may be doing the same. Whichever writes last has seen every commit.
    while True:
        state, seen = log.look(lambda state: (state, state.commit))
        earlier = earlier_loader(workspace, state)
        if added and not foreign_files(workspace):
            write_merged(workspace, added(state, earlier), earlier, headers or HeaderUnion(), state)
        elif earlier:
            listed = earlier.callsets
            first_row = min(earlier.lb_row, listed.rows.max(initial=0))
            loader = replace(earlier, callsets=listed.where(listed.rows >= first_row))
            write_merged(workspace, loader, earlier, HeaderUnion(), state)
        if not _has_changed_samples(log, seen):
            return


def _has_changed_samples(log: Log, since: int) -> bool:
    later = range(since + 1, log.look(lambda state: state.commit) + 1)
    entries = (entry for number in later for entry in log.files.commit(number).entries)
    return any(isinstance(entry, Publish | Remove | Rename) for entry in entries)


def text_entries(loader: Loader | None, state: State) -> tuple[VidField, ...]:
    """Those of the workspace's vid that are text though no loaded header said so: the user's."""
    inferred = {
        field.key
        for schema in state.schemas.values()
        for field in schema.fields
        if field.type is FieldType.STRING and field.key not in schema.made_text
    }
    return tuple(
        entry
        for entry in (loader.vid.fields if loader else ())
        if any(f.type is FieldType.STRING and f.key not in inferred for f in entry.declarations)
    )


def write_merged(
    workspace: Location, loader: Loader, earlier: Loader | None, headers: HeaderUnion, state: State
) -> Loader:
    """The files list every callset, but load only from the first row that has work left."""
    committed = committed_extents(state)
    pending = _pending(state)
    listed = earlier.callsets if earlier else Callsets.of()
    # A callset file cannot give one path to two samples, so it lists the latest.
    if (is_reused := listed.among(loader.callsets, "path", "index")).any():
        listed = listed.where(~is_reused | listed.among(loader.callsets, "row", "path", "index"))
    merged = merge_callsets(listed, loader.callsets)
    unfinished = _unfinished(listed, pending, committed)
    first_rows = np.append(unfinished.rows, loader.callsets.rows)
    # Those of an add that ran beside this one, or was killed before it could list them.
    others = live_callsets(each for each in committed if not each.load.is_per_rank)
    others = others.where(~np.isin(others.rows, merged.rows))
    is_taken = others.among(listed, "name") | others.among(loader.callsets, "name")
    others = others.where(others.are("vcf") & ~is_taken & ~others.among(pending, "name"))
    others = others.where(others.is_first("path", "index") & ~others.among(merged, "path", "index"))
    given = loader.wanted
    loader = replace(
        loader,
        callsets=merge_callsets(merged, others),
        lb_row=int(first_rows.min()) if len(first_rows) else 0,
    )
    if state.intervals or loader.intervals or (earlier and earlier.intervals):
        loader = _for_one_set_of_intervals(loader, given, earlier, unfinished)

    entries = earlier.vid.fields if earlier else ()
    fields = merge_fields(field for entry in entries for field in entry.declarations)
    filters = [entry.vcf_name for entry in entries if "FILTER" in entry.classes]
    labels = (label.partition("/") for label in headers.labels)
    filters += [name for kind, _, name in labels if kind == "FILTER"]
    texts = {f.key: f for entry in text_entries(earlier, state) for f in entry.declarations}
    fields |= {
        key: field if field.type.is_text else texts.get(key, field)
        for key, field in headers.fields.items()
    }
    write_config(workspace, loader, fields.values(), filters)
    return loader


def unfinished_callsets(listed: Callsets, state: State) -> Callsets:
    """Those that are not stored, or not in every partition."""
    return _unfinished(listed, _pending(state), committed_extents(state))


def _unfinished(listed: Callsets, pending: Callsets, committed: list[PartitionExtent]) -> Callsets:
    is_stored = listed.among(live_callsets(committed), "name", "path")
    return listed.where(listed.among(pending, "name") | ~is_stored)


def _pending(state: State) -> Callsets:
    waiting = pending_extents(state).items()
    awaited = {id(each): each for extent, each in waiting if extent.load.id not in state.replacing}
    return Callsets.concatenate(list(awaited.values()))


def _for_one_set_of_intervals(
    loader: Loader, given: Callsets, earlier: Loader | None, unfinished: Callsets
) -> Loader:
    """It skips the files that were not given for its intervals. An earlier `init` comes first."""
    waiting = unfinished.where(~unfinished.among(given, "path"))
    if earlier and (waiting := waiting.where(earlier.takes(waiting))):
        if are_same(loader.intervals, earlier.intervals):
            given = Callsets.concatenate([given, waiting])
        else:
            given, loader = waiting, replace(loader, intervals=earlier.intervals)
    listed = replace(loader, skipped_files=()).wanted
    skipped = listed.where(~listed.among(given, "path") & ~listed.are("stream"))
    return replace(loader, skipped_files=tuple(skipped.source_texts("path")))
