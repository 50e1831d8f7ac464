"""Jobs, with their tasks and workers."""

import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from ._blocking import Blocking, blocking, run_here
from ._call import Call
from ._lease_clock import LeaseClock
from ._resource import Resource
from ._session import Session, resolved
from ._task_row import TaskRow, due_fields
from ._wire import id_or_new
from ._worker import Handler, Worker
from .errors import Refusal, WrongState
from .models import Id, JobStatus, Run, Task
from .runs import Assignment, AsyncClaimedRun, ClaimedRun

_ASYNC_HANDLER = "Hotrow cannot await a handler; use AsyncHotrow"


class _Runs(Struct):
    runs: list[Run]


class AsyncJob(Resource):
    _KIND = "jobs"

    async def run(self, *, id: Id | None = None) -> JobStatus:
        """Requests one run, and does not wait for it."""
        return await self._post("run", {"id": id_or_new(id)}, JobStatus)

    async def pause(self, *, id: Id | None = None) -> JobStatus:
        return await self._post("pause", {"id": id_or_new(id)}, JobStatus)

    async def resume(self, *, id: Id | None = None) -> JobStatus:
        return await self._post("resume", {"id": id_or_new(id)}, JobStatus)

    async def runs(self) -> list[Run]:
        """The newest comes first."""
        return (await self._get("runs", {}, _Runs)).runs

    async def enqueue(
        self, id: Id, payload: Any = None, *, at: datetime | None = None, delay: timedelta | None = None
    ) -> Task:
        """Adds a task, which is due at once unless you give `at` or `delay`."""
        return await self._post("enqueue", {"id": id, "payload": payload, **due_fields(at, delay)}, Task)

    async def enqueue_in(
        self,
        connection: object,
        id: Id,
        payload: Any = None,
        *,
        at: datetime | None = None,
        delay: timedelta | None = None,
    ) -> None:
        """Adds a task if the transaction on `connection` commits. A used id raises the driver's duplicate-key error."""
        row = TaskRow(self._name, id, payload, at, delay, self._transport.traceparent())
        await row.insert(Session(connection, is_async=True), await self._transport.table_prefix())

    async def cancel(self, id: Id) -> Task:
        """Raises WrongState if the task is running, has succeeded or has failed."""
        call = Call(self._source, "POST", self._path + "cancel", {"id": id}, Task, is_lasting=_has_finished)
        return await self._transport.call(call)

    async def task(self, id: Id) -> Task:
        return await self._get("task", {"id": id}, Task)

    def worker(
        self, handle: Callable[[AsyncClaimedRun], Awaitable[object]], *, concurrency: int = 1
    ) -> contextlib.AbstractAsyncContextManager[None]:
        """Handles the job's ticks and tasks in the background, for a block. A handler fails by raising.

        Leaving the block waits for the handlers under way. A run can be handled twice, so make `handle` idempotent.
        """
        return self._worker(lambda run, clock: resolved(handle(AsyncClaimedRun(run, clock))), concurrency)

    def _worker(self, handle: Handler, concurrency: int) -> Worker:
        return Worker(self._transport, self._source, self._path, handle, concurrency)


class Job(Blocking[AsyncJob]):
    """The blocking form of AsyncJob."""

    run = blocking(AsyncJob.run)
    pause = blocking(AsyncJob.pause)
    resume = blocking(AsyncJob.resume)
    runs = blocking(AsyncJob.runs)
    enqueue = blocking(AsyncJob.enqueue)
    cancel = blocking(AsyncJob.cancel)
    task = blocking(AsyncJob.task)

    def enqueue_in(
        self,
        connection: object,
        id: Id,
        payload: Any = None,
        *,
        at: datetime | None = None,
        delay: timedelta | None = None,
    ) -> None:
        """As AsyncJob.enqueue_in."""
        transport = self._inner._transport
        row = TaskRow(self._inner._name, id, payload, at, delay, transport.traceparent())
        run_here(row.insert(Session(connection, is_async=False), self._thread.run(transport.table_prefix())))

    @contextlib.contextmanager
    def worker(self, handle: Callable[[ClaimedRun], object], *, concurrency: int = 1) -> Iterator[None]:
        """As AsyncJob.worker. The handlers run on a pool of `concurrency` threads."""
        if inspect.iscoroutinefunction(handle):
            raise TypeError(_ASYNC_HANDLER)

        async def handle_on_thread(run: Assignment, clock: LeaseClock) -> None:
            try:
                outcome = threads.submit(_error_of, handle, ClaimedRun(run, clock))
            except RuntimeError:
                clock.lose()  # The program is ending, which is no fault of the run's.
                raise
            if (error := await asyncio.wrap_future(outcome)) is not None:
                raise error

        worker = self._inner._worker(handle_on_thread, concurrency)
        with ThreadPoolExecutor(concurrency, "hotrow-worker") as threads, self._thread.enter(worker):
            yield


def _error_of(handle: Callable[[ClaimedRun], object], run: ClaimedRun) -> Exception | None:
    """Returns the error, because asyncio cannot carry a StopIteration, and a SystemExit would stop the loop."""
    try:
        return TypeError(_ASYNC_HANDLER) if inspect.iscoroutine(handle(run)) else None
    except Exception as error:
        return error
    except BaseException as error:
        return RuntimeError(f"the handler raised {error!r}")


def _has_finished(refusal: Refusal) -> bool:
    """A running task may yet wait for a retry, and a late attempt would then cancel it."""
    return isinstance(refusal, WrongState) and refusal.state != "running"
