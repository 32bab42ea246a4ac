"""How a load or an export tells of its progress."""

import threading
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from datetime import timedelta
from typing import Any, TextIO

# A batch log gets its first line soon, and later ones less and less often.
_FIRST_LINE_SECONDS = 2.0
_LONGEST_WAIT_SECONDS = 60.0


class Progress:
    """Counts. On a stream it also shows a bar, or else plain lines."""

    def __init__(
        self, stream: TextIO | None = None, label: str = "", verb: str = "", as_bar: bool = False
    ) -> None:
        self._stream, self._label, self._verb, self._as_bar = stream, label, verb, as_bar
        self._bar: Any = None
        self._started, self._next_line = time.monotonic(), _FIRST_LINE_SECONDS
        self._lock = threading.Lock()
        self._fractions: dict[Hashable, float] = {}
        self.records: Counter[Hashable] = Counter()  # by part

    def start(self, parts: Sequence[Hashable]) -> None:
        self._fractions, self.records = dict.fromkeys(parts, 0.0), Counter()
        self._started, self._next_line = time.monotonic(), _FIRST_LINE_SECONDS
        if self._as_bar:
            from tqdm import tqdm  # slow to import, and of no use to a rank in a batch job

            layout = self._verb + " {percentage:3.0f}% |{bar}| {desc}"
            self._bar = tqdm(total=1.0, file=self._stream, bar_format=layout, leave=False)

    def advance(self, part: Hashable, fraction: float, records: int) -> None:
        """That part is now `fraction` done, and `records` more were read."""
        with self._lock:
            self._fractions[part] = fraction
            self.records[part] += records
            if self._stream is not None:
                self._show(self._stream)

    def close(self) -> None:
        """Leave the terminal ready for a message."""
        if self._bar is not None:
            self._bar.close()

    def _show(self, stream: TextIO) -> None:
        fraction = min(sum(self._fractions.values()) / len(self._fractions), 1.0)
        elapsed = time.monotonic() - self._started
        left = timedelta(seconds=round(elapsed / fraction - elapsed)) if fraction > 1e-6 else "?"
        records = self.records.total()
        rate = records / max(elapsed, 1e-3)
        status = f"{records:,} records, {rate:,.0f}/s, {left} left"
        if self._bar is not None:
            self._bar.set_description_str(status, refresh=False)
            self._bar.update(fraction - self._bar.n)
        elif elapsed >= self._next_line:
            self._next_line = elapsed + min(elapsed, _LONGEST_WAIT_SECONDS)
            stream.write(f"{self._label}{fraction:.0%}, {status}\n")
            stream.flush()
