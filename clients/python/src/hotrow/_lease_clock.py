"""The holder's own reckoning of a lease, whether on a lock or on a job's run."""

import asyncio
import threading
import time

from .errors import LeaseLost

LONGEST_RENEWAL_S = 5


def renewal_timeout_s(left_s: float) -> float:
    """A renewal on a dead connection must leave time for another."""
    return min(left_s / 2, LONGEST_RENEWAL_S)


class LeaseClock:
    """Signals the loss when `safe_until` passes, by time.monotonic. Any thread may read it; only its loop writes."""

    def __init__(self, subject: str, safe_until: float):
        self.subject = subject  # such as "the lock 'report'"
        self.lost = asyncio.Event()
        self.lost_for_threads = threading.Event()
        self._run_until(safe_until)

    @property
    def left_s(self) -> float:
        return self._safe_until - time.monotonic()

    @property
    def is_held(self) -> bool:
        """It reads the time, so it is right even after a pause in which no background work could run."""
        return self.left_s > 0

    def check(self, error: type[LeaseLost] = LeaseLost) -> None:
        if not self.is_held:
            raise error(f"the lease on {self.subject} has ended")

    def extend(self, safe_until: float) -> None:
        if self.is_held:  # A lease that the holder may have seen as lost stays lost.
            self._timer.cancel()
            self._run_until(safe_until)

    def stop(self) -> None:
        """Ends the lease with no signal."""
        self._safe_until = 0.0
        self._timer.cancel()

    def lose(self) -> None:
        self.stop()
        self.lost.set()
        self.lost_for_threads.set()

    def _run_until(self, safe_until: float) -> None:
        self._safe_until = safe_until
        self._timer = asyncio.get_running_loop().call_later(self.left_s, self.lose)
