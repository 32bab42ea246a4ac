"""Keeps the configuration files in a workspace in step with its log."""

from collections.abc import Callable
from dataclasses import replace

from genarray.core.errors import ConfigError
from genarray.core.fields import FieldType, merge_fields
from genarray.fs.locations import Location, LocationLike, store_location
from genarray.genomicsdb.config.loader import read_loader
from genarray.genomicsdb.config.own_files import (
    LOADER,
    check_not_genomicsdb,
    foreign_files,
    has_own_loader,
)
from genarray.genomicsdb.config.settings import Callset, Loader, VidField, merge_callsets
from genarray.genomicsdb.config.write import write_config
from genarray.ingest.headers import HeaderUnion
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Publish, Remove, Rename
from genarray.storage.log.extents import live_callsets, pending_extents, visible_extents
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
    live = {(c.row, source.path) for c, source in live_callsets(visible_extents(state))}
    callsets = []
    for callset in loader.callsets:
        history = state.histories.get(callset.row)
        if history and callset.name in (history.name, *history.former_names):
            old = {path for path in history.replaced.values() if (callset.row, path) not in live}
            sources = tuple(
                path for path in callset.sources if path not in old and not history.is_removed
            )
            callset = replace(callset, name=history.name, sources=sources)
        callsets += [callset] if callset.sources else []
    return replace(loader, callsets=tuple(callsets))


def refresh_config(
    workspace: Location,
    added: Callable[[State, Loader | None], Loader] | None = None,
    headers: HeaderUnion | None = None,
) -> None:
    """Bring genarray's own files up to date with the log, and list what was `added`."""
    log = Log(workspace)
    # Another process may be doing the same. Whichever writes last has seen every commit.
    while True:
        state, seen = log.state, log.state.commit
        earlier = earlier_loader(workspace, state)
        if added and not foreign_files(workspace):
            write_merged(workspace, added(state, earlier), earlier, headers or HeaderUnion(), state)
        elif earlier:
            listed = tuple(each for each in earlier.callsets if each.row >= earlier.lb_row)
            loader = replace(earlier, callsets=listed or earlier.callsets[-1:])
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
    committed = [extent for extent in visible_extents(state) if extent.part]
    loaded = {(callset.name, source.path) for callset, source in live_callsets(committed)}
    pending = {
        name
        for extent, names in pending_extents(state).items()
        if extent.load.id not in state.replacing
        for name in names
    }
    listed = earlier.callsets if earlier else ()
    unfinished = [
        callset.row
        for callset in listed
        if callset.name in pending
        or any((callset.name, path) not in loaded for path in callset.sources)
    ]
    taken = {key for each in (*listed, *loader.callsets) for key in (each.name, each.row)}
    # Those of an add that ran beside this one, or was killed before it could list them.
    others = [
        Callset(c.name, c.row, c.index_in_file, (source.path,))
        for c, source in live_callsets(each for each in committed if not each.load.is_per_rank)
        if source.kind == "vcf" and c.name not in pending and taken.isdisjoint((c.name, c.row))
    ]
    merged = replace(
        loader,
        callsets=merge_callsets([*listed, *loader.callsets, *others]),
        lb_row=min([*unfinished, *(callset.row for callset in loader.callsets)], default=0),
    )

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
    write_config(workspace, merged, fields.values(), filters)
    return merged
