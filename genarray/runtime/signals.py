"""Lets a process clear up when a scheduler or a closed terminal ends it."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Terminated(KeyboardInterrupt):
    """Its argument is the signal's number."""


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP raise Terminated, and end the process only once that leaves the block.

    A signal that the program handles or ignores, as under nohup, is left alone.
    """
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    taken = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _terminate)
    caught = None
    try:
        yield
    except Terminated as error:
        caught = error.args[0]
        raise
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if caught in taken:
            signal.raise_signal(caught)


def _terminate(number: int, frame: object) -> None:
    # A launcher and a scheduler may each send one, and the second must not stop the clearing up.
    if not isinstance(sys.exception(), Terminated):
        raise Terminated(number)
