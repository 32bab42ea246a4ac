"""Runs cases under watch, and keeps those that go wrong."""

import faulthandler
import resource
import sys
import traceback
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzz.case import Case
from fuzz.targets import read_case
from genarray.core.errors import GenarrayError

_MAX_GROWTH_BYTES = 2**29  # of the process's peak, over one case
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Campaign:
    """`name` starts the names of the files that it leaves in `folder`."""

    def __init__(self, folder: Path, name: str, timeout: float) -> None:
        self._folder, self._name, self._timeout = folder, name, timeout
        self.running = folder / f"{name}-running.json"
        self.outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._seen: set[str] = set()

    def run(self, cases: Iterable[Case]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as scratch, self.running.open("wb", buffering=0) as running:
            for number, case in enumerate(cases):
                # Beforehand, since a crash or a hang ends the process.
                running.seek(0)
                running.truncate(running.write(case.encode()))
                faulthandler.dump_traceback_later(self._timeout, exit=True)
                try:
                    outcome = _outcome(case, Path(scratch))
                except Exception as error:
                    outcome = "failed"
                    self._keep(case, number, error)
                finally:
                    faulthandler.cancel_dump_traceback_later()
                self.outcomes[case.target][outcome] += 1
        self.running.unlink()

    @property
    def failures(self) -> int:
        return sum(counts["failed"] for counts in self.outcomes.values())

    def summary(self) -> str:
        lines = [f"{'target':10}{'inputs':>10}{'loaded':>8}{'with records':>14}{'failed':>8}"]
        total = sum(self.outcomes.values(), Counter[str]())
        for target, counts in [*sorted(self.outcomes.items()), ("all", total)]:
            inputs = max(counts.total(), 1)
            loaded, filled = (
                (counts["records"] + counts["empty"]) / inputs,
                counts["records"] / inputs,
            )
            lines.append(
                f"{target:10}{counts.total():10,}{loaded:8.0%}{filled:14.0%}{counts['failed']:8,}"
            )
        return "\n".join(lines)

    def _keep(self, case: Case, number: int, error: Exception) -> None:
        """Only the first to fail at each place."""
        frames = traceback.extract_tb(error.__traceback__)[-2:]
        place = repr([type(error), *((frame.filename, frame.lineno) for frame in frames)])
        if place not in self._seen:
            self._seen.add(place)
            path = self._folder / f"{self._name}-{number}-{case.target}.json"
            path.write_bytes(case.encode())
            traceback.print_exception(error)
            print(f"Saved as {path}\n", file=sys.stderr)


def _outcome(case: Case, scratch: Path) -> str:
    before = _peak_bytes()
    try:
        # numpy only warns of an overflow.
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            outcome = "records" if read_case(case, scratch) else "empty"
    except GenarrayError:
        outcome = "refused"
    if (growth := _peak_bytes() - before) > _MAX_GROWTH_BYTES:
        raise MemoryError(f"{len(case.data):,} bytes of input took {growth >> 20} MiB")
    return outcome


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT
