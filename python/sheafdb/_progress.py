"""A progress bar on standard error."""

from __future__ import annotations

import shutil
import sys
import time

_WIDTH = 20
_SECONDS_BETWEEN_DRAWINGS = 0.1


class Progress:
    """Unless `shown` decides, it is drawn in a terminal or a notebook. `total` may be unknown."""

    def __init__(self, label: str, total: int | None, shown: bool | None) -> None:
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = is_watched if shown is None else shown
        self._label = label
        self._total = total
        self._rows = 0
        self._started = self._drawn = time.monotonic()

    def __enter__(self) -> Progress:
        self._draw("")
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("\n")

    def add(self, rows: int) -> None:
        self._rows += rows
        if time.monotonic() - self._drawn >= _SECONDS_BETWEEN_DRAWINGS:
            self._draw("")

    def _draw(self, end: str) -> None:
        if not self._shown:
            return
        self._drawn = time.monotonic()
        state = f"{self._rows:,} rows, {self._drawn - self._started:.1f} s"
        if self._total:
            bar = "#" * (_WIDTH * self._rows // self._total)
            state = f"[{bar:{_WIDTH}}] {100 * self._rows // self._total:3}% {state}"
        # A line that wraps could not be drawn over.
        room = max(shutil.get_terminal_size().columns - len(state) - 2, 0)
        print(f"\r{self._label[:room]} {state}", end=end, file=sys.stderr, flush=True)
