"""What a worker's handler gets."""

import asyncio
import threading
from datetime import datetime
from typing import Any

from msgspec import Struct

from ._lease_clock import LeaseClock


class Assignment(Struct, frozen=True):
    """A run, as a claim's answer has it."""

    handle: str
    job: str
    id: str | None
    tick: datetime
    attempt: int
    token: int
    payload: Any
    traceparent: str | None = None

    @property
    def subject(self) -> str:
        work = f"the tick {self.tick}" if self.id is None else f"the task {self.id!r}"
        return f"{work} of the job {self.job!r}"


class _ClaimedRun:
    def __init__(self, assignment: Assignment, clock: LeaseClock):
        self.job = assignment.job
        self.id = assignment.id
        self.tick = assignment.tick
        self.attempt = assignment.attempt
        self.token = assignment.token
        self.payload = assignment.payload
        self.traceparent = assignment.traceparent
        self._clock = clock

    @property
    def is_held(self) -> bool:
        return self._clock.is_held

    def check(self) -> None:
        """Raises LeaseLost unless the run is still this worker's."""
        self._clock.check()


class AsyncClaimedRun(_ClaimedRun):
    """One attempt at a task, or at a scheduled tick if `id` is None. `tick` is when it fell due."""

    @property
    def lost(self) -> asyncio.Event:
        """It is set when the run has timed out or may have gone to another worker. The handler should then stop."""
        return self._clock.lost


class ClaimedRun(_ClaimedRun):
    """The blocking form of AsyncClaimedRun."""

    @property
    def lost(self) -> threading.Event:
        return self._clock.lost_for_threads
