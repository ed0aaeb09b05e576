"""Every wait in edgekit ends: at its deadline, or when the user interrupts."""

import threading
import time

TICK = 0.2
"""The longest that any thread blocks before it looks at its deadline again, in seconds."""


class Cancelled(Exception):
    """The job was interrupted; its threads unwind with this."""


class Deadline:
    def __init__(self, seconds: float = float("inf"), cancelled: threading.Event | None = None) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds
        self._cancelled = cancelled or threading.Event()

    def within(self, seconds: float) -> "Deadline":
        """A deadline for one step: no later than this one, and cancelled with it."""
        return Deadline(min(seconds, self._end - time.monotonic()), self._cancelled)

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        if time.monotonic() >= self._end:
            raise TimeoutError(f"no answer within {self.seconds:.0f} s")
