"""The commands that look after a store."""

import argparse
import dataclasses
import json
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import genarray
from genarray.cli import arguments, selection
from genarray.cli.arguments import UPKEEP_STORE, argument, command, flag, named, one_of, option
from genarray.cli.messages import counted, inform, say, size_text
from genarray.core.errors import StoreError, abridged
from genarray.core.lines import read_lines

if TYPE_CHECKING:
    from genarray.maintenance.status import PartitionStatus

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_LONGEST = timedelta(days=36500)


@command("genarray status cohort", *UPKEEP_STORE, arguments.PATIENCE, arguments.JSON)
def status(options: argparse.Namespace) -> None:
    """Show how far loading has got, and how to finish it.

    Each partition is pending, running, crashed or done. The exit status is 0 in every case, so a
    script should read --json.
    """
    entries = genarray.status(options.store, rank=options.rank, patience=options.patience)
    if options.json:
        print(json.dumps([dataclasses.asdict(entry) for entry in entries], indent=2))
        return
    has_several = len({entry.workspace for entry in entries}) > 1
    lines = [
        f"partition {each.rank}{f' in {each.workspace}' if has_several else ''}: {_details(each)}"
        for each in entries
    ]
    lines += dict.fromkeys(line for each in entries for line in each.intervals)
    left = [entry for entry in entries if entry.state in ("pending", "crashed")]
    if to_run := dict.fromkeys(entry.command for entry in left if entry.command):
        lines += ["To finish what is left:", *(f"  {each}" for each in to_run)]
    if not all(entry.command for entry in left):
        lines.append("A partition that is loaded from iterators needs its program run again.")
    print("".join(f"{line}\n" for line in lines), end="")


def _details(entry: "PartitionStatus") -> str:
    text: str = entry.state
    text += f" on {entry.host}" if entry.host else ""
    text += f" at {entry.progress:.0%}" if entry.progress is not None else ""
    if entry.heartbeat:
        silence = (datetime.now(UTC) - datetime.fromisoformat(entry.heartbeat)).total_seconds()
        text += f", last heartbeat {f'{silence:.0f} s ago' if silence < 3600 else entry.heartbeat}"
    text += f"; {entry.reason}" if entry.reason else ""
    text += f"; still to load: {abridged(entry.samples_left, 4)}" if entry.samples_left else ""
    return text


@command(
    "genarray log cohort --headers",
    *UPKEEP_STORE,
    flag("--headers", "also show each input file's header"),
    arguments.JSON,
)
def log(options: argparse.Namespace) -> None:
    """Show the store's history: who changed what, and when.

    Each change has a snapshot number, which the commands that read a store take as --snapshot.
    """
    headers = options.headers or options.json
    events = genarray.history(options.store, headers=headers, rank=options.rank)
    if options.json:
        print(json.dumps(events, indent=2))
        return
    workspace = None
    for event in events:
        if event["workspace"] != workspace:
            print(f"Workspace: {(workspace := event['workspace'])}")
        snapshot = f"snapshot {event['snapshot']}{'' if event['is_kept'] else ' (vacuumed)'}"
        print(f"{snapshot}  {event['time']}  {event['user']}  genarray {event['version']}")
        for line in _event_lines(event):
            print(f"    {line}")


def _event_lines(event: dict[str, Any]) -> Iterator[str]:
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
        case "reserve":
            yield f"reserved rows for {abridged(event['samples'])}"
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
        case "samples":
            origin = f", from {event['origin']}" if event["origin"] else ""
            changes = [f"; set {abridged(event['columns'])}{origin}"] * bool(event["columns"])
            changes += [f"; dropped {abridged(event['dropped'])}"] * bool(event["dropped"])
            yield f"wrote the sample table{''.join(changes)}"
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


@command(
    "genarray remove cohort NA12878 NA12891",
    *UPKEEP_STORE,
    argument("samples", "a sample's name", metavar="SAMPLE", nargs="*"),
    selection.SAMPLES_FILE,
)
def remove(options: argparse.Namespace) -> None:
    """Remove samples from a store.

    Queries leave the samples out at once. To erase their calls from the disk too, run genarray
    compact and then genarray vacuum --now.
    """
    names = [*options.samples]
    if options.samples_file:
        names += [line.strip() for line in read_lines(options.samples_file)]
    if not names:
        options.parser.error("give at least one SAMPLE, or a --samples-file that has one")
    removed = genarray.remove_samples(options.store, names, rank=options.rank)
    if earlier := [name for name in dict.fromkeys(names) if name not in removed]:
        say(options, f"nothing to do for {abridged(earlier)}: already removed")
    if removed:
        say(
            options,
            f"removed {abridged(removed)}; to erase the calls from the disk too, run "
            "genarray compact and then genarray vacuum --now",
        )


@command(
    "genarray rename cohort NA12878 daughter",
    *UPKEEP_STORE,
    argument(
        "old", "the sample's current name, or a file of old and new names", metavar="OLD", nargs="?"
    ),
    argument("new", "the new name, which no other sample may have", metavar="NEW", nargs="?"),
    arguments.list_option(
        "--sample-name-map F", "a file with an old name and a new name on each line"
    ),
)
def rename(options: argparse.Namespace) -> None:
    """Rename one sample, or many from a file.

    The samples keep their calls, and their places in the order of samples.
    """
    old, new, names = options.old, options.new, options.sample_name_map
    is_file = old is not None and new is None and (old == "-" or os.path.exists(old))
    if (names is not None) + is_file + (new is not None) != 1 or (names and old):
        options.parser.error("give OLD and NEW, or a file of old and new names")
    given = {old: new} if new is not None else names or old
    if renamed := genarray.rename_samples(options.store, given, rank=options.rank):
        say(options, f"renamed {abridged(f'{a} to {b}' for a, b in renamed.items())}")
    elif new is not None:
        say(options, f"nothing to do: the sample is already called {new}")
    else:
        undoing = "to undo a swap, go by way of a third name"
        say(options, f"nothing to do: the samples have been so renamed already; {undoing}")


@command("mpirun -n 8 genarray compact cohort", *UPKEEP_STORE, *arguments.LOAD_LIMITS)
def compact(options: argparse.Namespace) -> None:
    """Merge many small loads, so that queries stay fast.

    Also rewrites the segments that hold removed or replaced samples, without those samples' calls.
    The old segments stay on the disk until genarray vacuum deletes them.
    """
    from genarray.maintenance.compact import CompactReport

    def tell(report: CompactReport) -> None:
        inform(
            options,
            f"{counted(report.old_segments, 'segment')} ({size_text(report.old_bytes)}) rewritten "
            f"as {report.new_segments:,} ({size_text(report.new_bytes)}) so far",
        )

    given = named(options, "rank", "threads", "memory")
    report = genarray.compact(options.store, _on_commit=tell, **given)
    done = "done; genarray vacuum deletes the old segments"
    inform(options, done if report.old_segments else "nothing to do: the store is compact")


def period(text: str) -> timedelta:
    match = re.fullmatch(r"0|([0-9]{1,9}(?:\.[0-9]+)?) ?([smhdw])", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"expected a time such as 90m, 12h or 30d, not {text!r}")
    seconds = float(match[1]) * _SECONDS[match[2]] if match[1] else 0
    return timedelta(seconds=min(seconds, _LONGEST.total_seconds()))


@command(
    "genarray vacuum cohort --keep 30d",
    *UPKEEP_STORE,
    one_of(
        option(
            "--keep TIME",
            "keep the snapshots, and the work of crashed loads, from this period, such as 12h or "
            "30d (default: 7d)",
            type=period,
        ),
        arguments.shorthand(
            "--now",
            "keep only the latest snapshot; a query still running on an earlier one may fail",
            "keep",
            timedelta(0),
        ),
    ),
    flag("-n --dry-run", "report what would be deleted, and delete nothing"),
)
def vacuum(options: argparse.Namespace) -> None:
    """Free disk space by deleting old snapshots' files.

    Deletes only files that no kept snapshot and no running load needs. Afterwards the older
    snapshots cannot be read.
    """
    from genarray.maintenance.vacuum import DEFAULT_KEEP

    keep = DEFAULT_KEEP if options.keep is None else options.keep
    report = genarray.vacuum(options.store, keep=keep, dry_run=options.dry_run, rank=options.rank)
    verb = "would delete" if options.dry_run else "deleted"
    say(options, f"{verb} {counted(report.segments, 'segment')} ({size_text(report.bytes)})")
    if report.kept_bytes:
        say(
            options,
            f"earlier snapshots keep {size_text(report.kept_bytes)}, with any samples that they "
            "had; --now deletes that too",
        )
    if report.uncompacted:
        say(
            options,
            f"warning: the calls of {abridged(report.uncompacted)} are still on the disk; "
            "run genarray compact, and then this again",
        )


@command("mpirun -n 8 genarray verify cohort", *UPKEEP_STORE)
def verify(options: argparse.Namespace) -> None:
    """Check a store for damage.

    Compares the log and every stored byte with their checksums. Lists each problem, and exits with
    status 1 if there is any.
    """
    report = genarray.verify(options.store, rank=options.rank)
    for problem in report.problems:
        say(options, problem)
    if report.problems:
        raise StoreError(f"{options.store} has {counted(len(report.problems), 'problem')}")
    checked = f"{counted(report.commits, 'commit')} and {counted(report.segments, 'segment')}"
    say(options, f"{checked} ({size_text(report.bytes)}) are intact")
