"""Show who did what to a store, and when."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

import genarray
from genarray.cli import arguments
from genarray.cli.messages import counted
from genarray.core.errors import abridged

EXAMPLE = "genarray log cohort --headers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)
    parser.add_argument("--headers", action="store_true", help="also show each input file's header")
    arguments.add_json(parser)


def run(options: argparse.Namespace) -> None:
    events = genarray.history(
        options.store, headers=options.headers or options.json, rank=options.rank
    )
    if options.json:
        print(json.dumps(events, indent=2))
        return
    workspace = None
    for event in events:
        if event["workspace"] != workspace:
            print(f"Workspace: {(workspace := event['workspace'])}")
        snapshot = f"snapshot {event['snapshot']}{'' if event['is_kept'] else ' (vacuumed)'}"
        print(f"{snapshot}  {event['time']}  {event['user']}  genarray {event['version']}")
        for line in _lines(event):
            print(f"    {line}")


def _lines(event: dict[str, Any]) -> Iterator[str]:
    load = f"load {event.get('load', '')[:8]}"
    match event["action"]:
        case "load" | "replace":
            aim = ", to replace its samples" if event["action"] == "replace" else ""
            aim += ", to erase what is there" if event["erases"] else ""
            partitions = counted(event["partitions"], "partition")
            yield f"began {load}{aim}: {partitions}, parser version {event['parser_version']}"
            for file in event["files"]:
                records = counted(file["records"], "record")
                yield f"  {file['path']}: {records} of {abridged(file['samples']) or 'no sample'}"
                yield from (f"    {line}" for line in file.get("header", "").splitlines())
        case "claim":
            yield f"claimed partition {event['rank']} of {load}"
        case "publish":
            ending = "; the load is finished" if event["is_last"] else ""
            records = counted(event["records"], "record")
            yield f"stored {records} in partition {event['rank']} of {load}{ending}"
        case "abandon":
            yield f"abandoned {load}: {event['reason']}"
        case "remove":
            yield f"removed {', '.join(event['samples'])}"
        case "rename":
            yield f"renamed {event['old']} to {event['new']}"
        case "compact":
            loads, segments = counted(event["parts"], "load"), counted(event["segments"], "segment")
            yield f"compacted the data of {loads} in one partition, writing {segments}"
        case "vacuum":
            yield f"vacuumed, keeping the snapshots from {event['oldest']} on"
        case "reference":
            yield f"set the catalog's reference to {event['path']}"
        case "catalog":
            yield f"catalogued {counted(event['parts'], 'load')} in partition {event['rank']}"
        case "annotate":
            files = abridged(event["paths"])
            yield f"annotated with {event['source']} {event['edition']}, from {files}"
        case "drop":
            yield f"dropped {event['source'] or 'the catalog'}"
        case "prune":
            yield "pruned the catalog"
