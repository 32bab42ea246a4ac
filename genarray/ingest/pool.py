"""Runs a process's partitions on its threads, and abandons the load if one meets bad data."""

import threading
from collections import deque
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial

from genarray.core.errors import ConflictError, InputError
from genarray.ingest.partition import BusyError, CancelledError, PartitionLoader
from genarray.storage.log.entries import Abort
from genarray.storage.log.extents import unsettled_loads
from genarray.storage.log.state import Part, State

_LONGEST_PAUSE = 2.0


def run_loaders(
    loaders: list[PartitionLoader], workers: int, cancelled: threading.Event
) -> list[Part]:
    waiting, lock = deque(loaders), threading.Lock()
    parts: list[Part] = []
    failures: list[tuple[PartitionLoader, BaseException]] = []

    def work() -> None:
        refusals, pause = 0, 0.05
        while not cancelled.is_set():
            with lock:
                if not waiting:
                    return
                loader = waiting.popleft()
            try:
                parts.extend(filter(None, [loader.run()]))
                refusals = 0
            except BusyError:
                # Its worker may yet die, so it is looked at again after the others.
                waiting.append(loader)
                refusals += 1
            except BaseException as error:
                failures.append((loader, error))
                raise
            if refusals and refusals >= len(waiting):
                cancelled.wait(pause)
                refusals, pause = 0, min(2 * pause, _LONGEST_PAUSE)

    with ThreadPoolExecutor(workers) as pool:
        try:
            wait([pool.submit(work) for _ in range(workers)], return_when=FIRST_EXCEPTION)
        finally:
            cancelled.set()
    for loader, error in sorted(failures, key=lambda failure: failure[0].rank):
        if isinstance(error, InputError | ConflictError):
            abort = Abort(loader.plan.load.id, str(error), isinstance(error, ConflictError))
            for log in {each.log for each in loaders}:
                log.commit(partial(_abort_if_live, abort))
        if not isinstance(error, CancelledError):
            raise error
    return parts


def _abort_if_live(abort: Abort, state: State) -> list[Abort]:
    if abort.load not in state.loads or abort.load in state.aborted:
        return []
    # Compact and vacuum take a finished load for good.
    is_old = 0 < max(state.published.get(abort.load, {}).values(), default=0) <= state.final
    return [] if is_old and abort.load not in unsettled_loads(state) else [abort]
