"""Show which partitions are pending, running, crashed or done, and what finishes the rest."""

import argparse
import dataclasses
import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import genarray
from genarray.cli import arguments
from genarray.core.errors import abridged

if TYPE_CHECKING:
    from genarray.maintenance.status import PartitionStatus

EXAMPLE = "genarray status cohort"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_upkeep_store(parser)
    arguments.add_patience(parser)
    arguments.add_json(parser)


def run(options: argparse.Namespace) -> None:
    entries = genarray.status(options.store, rank=options.rank, patience=options.patience)
    if options.json:
        print(json.dumps([dataclasses.asdict(entry) for entry in entries], indent=2))
        return
    has_several = len({entry.workspace for entry in entries}) > 1
    lines = [
        f"partition {each.rank}{f' in {each.workspace}' if has_several else ''}: {_details(each)}"
        for each in entries
    ]
    left = [entry for entry in entries if entry.state in ("pending", "crashed")]
    if commands := dict.fromkeys(entry.command for entry in left if entry.command):
        lines += ["To finish what is left:", *(f"  {command}" for command in commands)]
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
    return text + (
        f"; still to load: {abridged(entry.samples_left, 4)}" if entry.samples_left else ""
    )
