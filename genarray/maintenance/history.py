"""`log`: who did what to a store, and when."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from genarray.fs.locations import LocationLike
from genarray.runtime.launcher import is_same_on_every_rank
from genarray.storage.log import catalog_entries as catalog
from genarray.storage.log import entries
from genarray.storage.log.commits import Log
from genarray.storage.log.headers import unpack_headers
from genarray.storage.log.state import State
from genarray.storage.targets import Unit, find_targets

Event = dict[str, Any]


def history(store: LocationLike, *, headers: bool = False, rank: int | None = None) -> list[Event]:
    """Who changed the store and when, oldest first, as the dicts of `genarray log --json`.

    Args:
        store: The store's folder or URL, or its loader JSON.
        headers: Also give the text of each input file's header.
        rank: Work only on this partition's workspace. By default, on all.

    Example:
        >>> [event["action"] for event in genarray.history("cohort")][:2]
        ['load', 'publish']
    """
    unit: Unit = "once" if is_same_on_every_rank() else "workspace"
    targets = find_targets(store, rank, may_be_empty=True, unit=unit)
    return [event for target in targets for event in _Reader(target.log, headers).events()]


class _Reader:
    def __init__(self, log: Log, with_headers: bool) -> None:
        self._log, self._with_headers, self._state = log, with_headers, State()
        self._files: dict[str, list[Event]] = {}  # by load
        self._counts: defaultdict[tuple[str, int], dict[int, int]] = defaultdict(dict)

    def events(self) -> Iterator[Event]:
        """A load's record counts grow as its later commits are read."""
        for number in range(1, self._log.state.commit + 1):
            commit = self._log.files.commit(number)
            self._state.apply(commit)
            for details in filter(None, map(self._describe, commit.entries)):
                yield {
                    "workspace": str(self._log.workspace),
                    "snapshot": number,
                    "is_kept": number >= self._log.state.oldest,
                    "time": commit.time,
                    "user": commit.user,
                    "version": commit.version,
                    **details,
                }

    def _describe(self, entry: entries.Entry) -> Event | None:
        match entry:
            case entries.Begin():
                return self._begun(entry)
            case entries.Stage(load, rank):
                counts = self._counts[load, rank] if entry.step else {}
                counts |= entry.started
                self._counts[load, rank] = counts
            case entries.Publish(load, rank):
                return self._published(self._state.loads[load], rank)
            case entries.Reserve(rows):
                return {"action": "reserve", "samples": list(rows)}
            case entries.Lease(load, rank):
                return {"action": "claim", "load": load, "rank": rank}
            case entries.Abort(load, reason):
                return {"action": "abandon", "load": load, "reason": reason}
            case entries.Remove(samples):
                return {"action": "remove", "samples": list(samples)}
            case entries.Rename(old, new):
                return {"action": "rename", "old": old, "new": new}
            case entries.SetSamples(columns=columns, dropped=dropped, origin=origin):
                details = {"columns": columns, "dropped": dropped, "origin": origin}
                return {"action": "samples", **details, "pars": entry.pars}
            case entries.Rewrite():
                return {"action": "compact", "parts": 1, "segments": len(entry.new)}
            case entries.Merge():
                return {
                    "action": "compact",
                    "parts": len(entry.parts),
                    "segments": len(entry.segments),
                }
            case entries.Vacuum():
                return {"action": "vacuum", "oldest": entry.oldest}
            case catalog.SetReference(path):
                return {"action": "reference", "path": path}
            case catalog.Catalogued(parts, _, rank):
                return {"action": "catalog", "rank": rank, "parts": len(parts)}
            case catalog.Annotate(name, catalog.Annotation(version, paths)):
                return {"action": "annotate", "source": name, "edition": version, "paths": paths}
            case catalog.Annotate(name):
                return {"action": "drop", "source": name}
            case catalog.DropCatalog():
                return {"action": "drop", "source": None}
            case catalog.Pruned():
                return {"action": "prune"}
        return None

    def _begun(self, entry: entries.Begin) -> Event:
        load = entry.load
        files: list[Event] = [
            {"path": source.path, "fingerprint": source.fingerprint, "samples": [], "records": 0}
            for source in load.sources
        ]
        if self._with_headers:
            headers = unpack_headers(entry)
            for file in files:
                file["header"] = headers.get(file["path"], b"").decode(errors="replace")
        for callset in load.callsets:
            files[callset.source]["samples"] += [] if callset.gone else [callset.name]
        self._files[load.id] = files
        return {
            "action": "replace" if load.replaces else "load",
            "load": load.id,
            "erases": load.erases,
            "parser_version": load.parser,
            "partitions": len(load.partitions),
            "files": files,
        }

    def _published(self, load: entries.Load, rank: int) -> Event:
        counts, by_rows = self._counts.pop((load.id, rank), {}), load.partitions[rank].rows
        for source, count in counts.items():
            file = self._files[load.id][source]
            # Each row partition reads all the records of a file that it has samples of.
            file["records"] = max(file["records"], count) if by_rows else file["records"] + count
        return {
            "action": "publish",
            "load": load.id,
            "rank": rank,
            "records": sum(counts.values()),
            "is_last": self._state.is_published(load),
        }
