"""Spreads the steps of one job over the cores, without changing their order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def usable_cores(on_node: int) -> int:
    if not hasattr(os, "sched_getaffinity"):
        return max((os.cpu_count() or 1) // on_node, 1)
    # A launcher that binds each rank to its own cores is itself free to use them all.
    own = os.sched_getaffinity(0)
    return max(min(len(own), len(own | os.sched_getaffinity(os.getppid())) // on_node), 1)


def map_ahead(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """As `map`, but up to `threads` further results are made while the caller uses one."""
    items = iter(items)
    first = list(islice(items, 2 if threads > 1 else 0))
    if len(first) < 2:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(threads)
    try:
        pending: deque[Future[R]] = deque(pool.submit(function, item) for item in first)
        first.clear()
        for item in items:
            pending.append(pool.submit(function, item))
            del item  # or it would outlive its result
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Follower:
    """Runs one task after another, on a thread of its own if it `is_apart`."""

    def __init__(self, is_apart: bool) -> None:
        self._pool = ThreadPoolExecutor(1) if is_apart else None
        self._running: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """No task outlives this, since the caller may go on to delete what it writes."""
        if self._pool:
            self._pool.shutdown()

    def run(self, task: Callable[[], None]) -> None:
        """Once the one before has ended, whose failure is raised here."""
        self.wait()
        if self._pool:
            self._running = self._pool.submit(task)
        else:
            task()

    def wait(self) -> None:
        if self._running:
            self._running.result()
