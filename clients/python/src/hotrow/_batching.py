"""Joins one instance's concurrent calls into POST /v1/batch, with no timer.

A lone call goes to its own route. While other calls are outstanding, calls queue, and the next batch leaves
whenever no earlier batch is waiting for its response's head. The server sends that head before any call has ended,
so a slow call delays no other. A head that is overdue, as on a dead connection, stops holding the queue back.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from dataclasses import dataclass
from http import HTTPStatus

from msgspec import Raw, Struct

from ._http import Http
from ._wire import NoReply, Reply, Request, encode, try_decode

LARGEST_JOINED_BYTES = 16 * 1024
SMALLEST_SPLIT_CALLS = 50
MOST_CALLS = 1000
MOST_BYTES = 1024 * 1024
LONGEST_HEAD_WAIT_S = 1
RETRY_AFTER_S = 1  # A line has no headers, so this stands for what the call's own route would say.

_NO_LINE = NoReply("the batch ended without this call's answer", was_sent=True)


class _Entry(Struct, omit_defaults=True):
    method: str
    path: str
    body: Raw | None = None
    traceparent: str | None = None


class _Line(Struct):
    index: int
    status: int
    body: Raw


@dataclass(slots=True)
class _Queued:
    request: Request
    deadline: float
    outcome: asyncio.Future[Reply | NoReply]
    was_sent: bool = False

    def finish(self, outcome: Reply | NoReply) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)

    def time_out(self) -> None:
        self.finish(NoReply("no response came in time", self.was_sent, timed_out=True))


class Batcher:
    def __init__(self, http: Http):
        self._http = http
        self._loop = asyncio.get_running_loop()
        self._outstanding = 0
        self._queue: deque[_Queued] = deque()
        self._sender: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()  # The loop's own references to them are weak.

    async def exchange(self, request: Request, deadline: float) -> Reply | NoReply:
        """Behaves as Http.exchange does."""
        if request.size > LARGEST_JOINED_BYTES:
            return await self._http.exchange(request, deadline)
        self._outstanding += 1
        try:
            if self._outstanding == 1:
                return await self._http.exchange(request, deadline)
            return await self._join(request, deadline)
        finally:
            self._outstanding -= 1

    async def drain(self) -> None:
        """Waits for the batches under way, which end at once when the connections are closed."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _join(self, request: Request, deadline: float) -> Reply | NoReply:
        call = _Queued(request, deadline, self._loop.create_future())
        self._queue.append(call)
        if self._sender is None:
            self._sender = self._start(self._send_queue())
        timeout = self._loop.call_later(deadline - time.monotonic(), call.time_out)
        try:
            return await call.outcome
        finally:
            timeout.cancel()

    async def _send_queue(self) -> None:
        await asyncio.sleep(0)  # Callers that are ready to run join this batch, even under an eager task factory.
        while calls := self._take_batch():
            has_head = asyncio.Event()
            self._start(self._send_batch(calls, has_head))
            overdue = self._loop.call_later(LONGEST_HEAD_WAIT_S, has_head.set)
            await has_head.wait()
            overdue.cancel()
        self._sender = None

    def _take_batch(self) -> list[_Queued]:
        # If one batch took every caller, the client and the server would take turns to be idle.
        most_calls = min(max(self._outstanding // 2, SMALLEST_SPLIT_CALLS), MOST_CALLS)
        calls: list[_Queued] = []
        size = 0
        while self._queue and len(calls) < most_calls and size < MOST_BYTES:
            call = self._queue.popleft()
            if not call.outcome.done():  # Otherwise it has timed out, or its caller was cancelled.
                call.was_sent = True
                calls.append(call)
                size += call.request.size
        return calls

    async def _send_batch(self, calls: list[_Queued], has_head: asyncio.Event) -> None:
        async def read_lines(lines: AsyncIterator[bytes]) -> None:
            has_head.set()
            async for text in lines:
                if (line := try_decode(text, _Line)) and 0 <= line.index < len(calls):
                    retry_after_s = RETRY_AFTER_S if line.status == HTTPStatus.SERVICE_UNAVAILABLE else 0
                    calls[line.index].finish(Reply(line.status, bytes(line.body), retry_after_s))

        try:
            outcome = await self._http.exchange(_batch_of(calls), max(call.deadline for call in calls), read_lines)
        finally:
            has_head.set()
        status = outcome.status if isinstance(outcome, Reply) else None
        if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE):
            # No call was started, and one of them may be the cause. Each gets its own answer.
            await asyncio.gather(*map(self._send_alone, calls))
        for call in calls:
            call.finish(_NO_LINE if status == HTTPStatus.OK else outcome)

    async def _send_alone(self, call: _Queued) -> None:
        if not call.outcome.done():
            call.finish(await self._http.exchange(call.request, call.deadline))

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _batch_of(calls: list[_Queued]) -> Request:
    requests = (call.request for call in calls)
    entries = [
        _Entry(each.method, each.path, Raw(each.body) if each.body else None, each.traceparent) for each in requests
    ]
    return Request("POST", "/v1/batch", encode({"calls": entries}))
