"""Claims a job's runs, renews their leases while their handlers work, and reports the results."""

import asyncio
import os
import socket
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from msgspec import Struct

from ._call import Answer, Call
from ._lease_clock import LeaseClock, renewal_timeout_s
from ._log import log
from ._transport import Transport
from ._wire import id_or_new
from .runs import Assignment

T = TypeVar("T")

HIGHEST_CONCURRENCY = 1000  # as many runs as one claim or renewal may have
POLL_S = 20
PAUSE_AFTER_ERROR_S = 1
SAFE_SHARE_OF_LEASE = 0.9  # It allows for clocks that run apart.
LONGEST_ERROR_BYTES = 1000
MOST_RESULTS = 100  # This keeps a finish below the limit of a body.

Handler = Callable[[Assignment, LeaseClock], Awaitable[object]]


class _Claimed(Struct):
    runs: list[Assignment]
    lease_ms: int
    waited_ms: int


class _Renewed(Struct):
    lease_ms: int
    lost: set[str]


class _Result(Struct, omit_defaults=True):
    handle: str
    error: str | None = None


class _Finished(Struct):
    lost: list[str]


class Worker:
    """It works in the background during an `async with` block, which it can enter once."""

    def __init__(self, transport: Transport, source: str, path: str, handle: Handler, concurrency: int):
        if not 1 <= concurrency <= HIGHEST_CONCURRENCY:
            raise ValueError(f"concurrency must be from 1 to {HIGHEST_CONCURRENCY}")
        self._transport = transport
        self._source = source
        self._path = path
        self._handle = handle
        self._concurrency = concurrency
        self._claim_id = id_or_new(None)  # It stays until an answer comes, so that a lost answer loses no run.
        self._lease_s = 0.0
        self._runs: set[asyncio.Task[None]] = set()
        self._clocks: dict[str, LeaseClock] = {}  # by handle, until the run's result has been reported
        self._results: list[_Result] = []
        self._finishing = asyncio.Lock()

    async def __aenter__(self) -> None:
        await self._claim(wait_s=0)  # The caller learns here of a wrong URL, key or job.
        self._claimer = asyncio.create_task(self._keep_claiming())
        self._renewer = asyncio.create_task(self._keep_renewing())

    async def __aexit__(self, *exception: object) -> None:
        """Waits for the runs under way. If that wait is cancelled, so are their handlers."""
        self._claimer.cancel()
        try:
            await asyncio.gather(*self._runs, return_exceptions=True)
        finally:
            self._renewer.cancel()

    async def _keep_claiming(self) -> None:
        pause_s = 0
        while await self._transport.pause(pause_s):
            pause_s = 0
            if len(self._runs) == self._concurrency:
                await asyncio.wait(self._runs, return_when=asyncio.FIRST_COMPLETED)
                continue
            try:
                await self._claim(POLL_S)
            except Exception as error:
                self._warn("claim", error)
                pause_s = PAUSE_AFTER_ERROR_S

    async def _claim(self, wait_s: float) -> None:
        free = self._concurrency - len(self._runs)
        body = {"id": self._claim_id, "max": free, "worker": f"{socket.gethostname()}:{os.getpid()}"}
        answer = await self._post("claim", body, _Claimed, wait_s=wait_s)
        self._claim_id = id_or_new(None)
        self._lease_s = answer.value.lease_ms / 1000
        safe_until = answer.sent_at + answer.value.waited_ms / 1000 + SAFE_SHARE_OF_LEASE * self._lease_s
        for run in answer.value.runs:
            self._clocks[run.handle] = clock = LeaseClock(run.subject, safe_until)
            self._runs.add(task := asyncio.create_task(self._work(run, clock)))
            task.add_done_callback(self._runs.discard)

    async def _work(self, run: Assignment, clock: LeaseClock) -> None:
        try:
            clock.check()
            await self._handle(run, clock)
        except asyncio.CancelledError:
            clock.lose()  # A handler on a thread goes on, and nothing renews its lease any more.
            raise
        except Exception as error:
            log.exception("%s has failed", clock.subject)
            if clock.is_held:  # A handler that was told to stop is not at fault, and another worker takes over.
                await self._finish(_Result(run.handle, _described(error)))
        else:
            await self._finish(_Result(run.handle))
        finally:
            self._clocks.pop(run.handle).stop()

    async def _keep_renewing(self) -> None:
        began = time.monotonic()
        while await self._transport.pause(began + self._lease_s / 4 - time.monotonic()):
            began = time.monotonic()
            if held := {handle: clock for handle, clock in self._clocks.items() if clock.is_held}:
                try:
                    await self._renew(held)
                except Exception as error:
                    self._warn("renew", error)
        for clock in self._clocks.values():
            clock.lose()

    async def _renew(self, held: dict[str, LeaseClock]) -> None:
        answer = await self._post("renew", {"handles": list(held)}, _Renewed, within_s=renewal_timeout_s(self._lease_s))
        self._lease_s = answer.value.lease_ms / 1000
        for handle, clock in held.items():
            if handle in answer.value.lost:
                clock.lose()
            else:
                clock.extend(answer.sent_at + SAFE_SHARE_OF_LEASE * self._lease_s)

    async def _finish(self, result: _Result) -> None:
        """Results that come during a finish share the next one. The lock is fair, so `result` has left by the end."""
        self._results.append(result)
        async with self._finishing:
            results, self._results = self._results[:MOST_RESULTS], self._results[MOST_RESULTS:]
            if results:
                await self._report(results)

    async def _report(self, results: list[_Result]) -> None:
        give_up_at = time.monotonic() + self._lease_s
        while True:
            try:
                answer = await self._post("finish", {"results": results}, _Finished)
            except Exception as error:
                self._warn("finish", error)
                if time.monotonic() > give_up_at or not await self._transport.pause(PAUSE_AFTER_ERROR_S):
                    return
            else:
                for handle in answer.value.lost:
                    log.warning("the result of the run %r of %s came too late to be recorded", handle, self._source)
                return

    async def _post(self, route: str, body: Mapping[str, object], returns: type[T], **timing: Any) -> Answer[T]:
        call = Call(self._source, "POST", self._path + route, body, returns, joinable=False, **timing)
        return await self._transport.answer(call)

    def _warn(self, route: str, error: Exception) -> None:
        log.warning("could not %s the runs of %s: %s", route, self._source, error)


def _described(error: Exception) -> str:
    text = "".join(traceback.format_exception_only(error)).strip()
    return text.encode(errors="replace")[:LONGEST_ERROR_BYTES].decode(errors="ignore")
