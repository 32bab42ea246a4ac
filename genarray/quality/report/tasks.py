"""The report's timeline: what each rank did, and when."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element

from genarray.catalog.outcomes import RECORDS
from genarray.core.markup import tag
from genarray.quality.report.charts import Bar, timeline
from genarray.quality.report.markup import table
from genarray.storage.log.catalog_entries import Catalogued
from genarray.storage.log.commits import Log
from genarray.storage.log.entries import Abort, Commit, Stage

_STYLES = {"read": "kind0", "write": "kind1", "catalog": "kind2", "abandoned": "failed"}
_MOST_COMMITS, _MOST_RUNS, _PAUSE_SECONDS = 5000, 3, 60


class Task(NamedTuple):
    start: float
    stop: float
    rank: int
    name: str
    items: int  # records
    note: str = ""


def tasks_section(logs: Iterable[Log]) -> Iterator[Element]:
    runs = _runs(sorted(task for log in logs for task in _tasks(log)))[-_MOST_RUNS:]
    yield tag("h2", "Timeline")
    yield tag(
        "p", f"The latest work on the store. A pause of {_PAUSE_SECONDS} s starts a new chart."
    )
    for run in reversed(runs):
        lanes, bars = _laid_out(run)
        when = datetime.fromtimestamp(run[0].start, UTC).strftime("From %Y-%m-%d %H:%M:%S UTC")
        by_name = {name: own for name in _STYLES if (own := [t for t in run if t.name == name])}
        yield timeline(when, lanes, bars, {name: _STYLES[name] for name in by_name})
        rows = [
            (name, len(own), sum(t.items for t in own), sum(t.stop - t.start for t in own))
            for name, own in by_name.items()
        ]
        yield table(("Task", "Times", "Records", "Seconds"), rows)
        yield from (tag("p", f"Abandoned: {t.note}") for t in by_name.get("abandoned", ()))


def _tasks(log: Log) -> Iterator[Task]:
    taken: defaultdict[tuple[str, int], dict[int, int]] = defaultdict(dict)
    for number in range(max(log.state.commit - _MOST_COMMITS, 0), log.state.commit):
        commit = log.files.read(number + 1, Commit)[0]
        for entry in commit.entries:
            match entry:
                case Stage(load, rank, step, times=(began, read, ended)):
                    before = taken[load, rank] if step else {}
                    records = sum(n - before.get(source, 0) for source, n in entry.taken.items())
                    # A draft that began before the first commit that is read has no known start.
                    if before or not step:
                        yield Task(began, read, rank, "read", records)
                        yield Task(read, ended, rank, "write", records)
                    taken[load, rank] = before | entry.taken
                case Catalogued(_, tallies, rank, began, ended):
                    counts = (each for tally in tallies for each in tally.counts.values())
                    records = sum(each.get(RECORDS, 0) for each in counts)
                    yield Task(began, ended, rank, "catalog", records)
                case Abort(_, reason):
                    moment = datetime.fromisoformat(commit.time).timestamp()
                    yield Task(moment, moment + 1, 0, "abandoned", 0, reason)


def _runs(tasks: list[Task]) -> list[list[Task]]:
    runs: list[list[Task]] = []
    reach = -float("inf")
    for task in tasks:
        if task.start > reach + _PAUSE_SECONDS:
            runs.append([])
        runs[-1].append(task)
        reach = max(reach, task.stop)
    return runs


def _laid_out(run: list[Task]) -> tuple[list[str], list[Bar]]:
    """A task joins the first of its rank's lanes that has ended, or else opens another."""
    lanes: list[str] = []
    bars, origin = [], run[0].start
    ends: dict[int, float] = {}
    for task in sorted(run, key=lambda task: task.rank):
        if f"rank {task.rank}" not in lanes[-len(ends) :]:
            ends = {}
        lane = next((lane for lane, end in ends.items() if end <= task.start), len(lanes))
        if lane == len(lanes):
            lanes.append("" if ends else f"rank {task.rank}")
        ends[lane] = task.stop
        what = task.note or f"{task.items:,} records"
        title = f"{task.name}: {what}, {task.stop - task.start:.2f} s"
        bars.append(Bar(lane, task.start - origin, task.stop - origin, _STYLES[task.name], title))
    return lanes, bars
