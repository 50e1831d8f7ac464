"""The two entry points."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from ssl import SSLContext
from typing import Any

from msgspec import Struct

from ._blocking import Blocking, LoopThread, blocking
from ._call import Call
from ._settings import Settings, valid_api_key, valid_deadline, valid_urls
from ._transport import Transport
from .counters import AsyncCounter, Counter
from .jobs import AsyncJob, Job
from .limits import AsyncLimit, Limit
from .locks import AsyncLease, Lease, LockRequest, locked, valid_names
from .models import Info, JobStatus, LockStatus
from .rooms import AsyncRoom, Room
from .stock import AsyncPool, AsyncStock, Pool, Stock
from .workflows import AsyncWorkflow, Workflow

DEFAULT_DEADLINE = timedelta(seconds=30)
DEFAULT_LEASE = timedelta(seconds=30)
NO_WAIT = timedelta(0)


class _Jobs(Struct):
    jobs: list[JobStatus]


class AsyncHotrow:
    """The client for asyncio. Make one for the whole program. It connects at its first call.

    `deadline` bounds a call with all its retries, beyond any wait that the call asks for. `traceparent` gives the
    current W3C trace context. `ssl` replaces the system's certificate authorities.
    """

    def __init__(
        self,
        urls: str | Iterable[str],
        *,
        api_key: str | None = None,
        deadline: timedelta = DEFAULT_DEADLINE,
        batching: bool = True,
        traceparent: Callable[[], str | None] | None = None,
        ssl: SSLContext | None = None,
    ):
        settings = Settings(
            valid_urls(urls), valid_api_key(api_key), valid_deadline(deadline), batching, traceparent, ssl
        )
        self._transport = Transport(settings)

    @property
    def stock(self) -> AsyncStock:
        """Orders over several pools."""
        return AsyncStock(self._transport)

    def pool(self, name: str) -> AsyncPool:
        return AsyncPool(self._transport, name)

    def counter(self, name: str) -> AsyncCounter:
        return AsyncCounter(self._transport, name)

    def workflow(self, name: str) -> AsyncWorkflow:
        return AsyncWorkflow(self._transport, name)

    def room(self, name: str) -> AsyncRoom:
        return AsyncRoom(self._transport, name)

    def job(self, name: str) -> AsyncJob:
        return AsyncJob(self._transport, name)

    def limit(self, name: str) -> AsyncLimit:
        return AsyncLimit(self._transport, name)

    def lock(
        self,
        name: str,
        *,
        wait: timedelta = NO_WAIT,
        lease: timedelta = DEFAULT_LEASE,
        shared: bool = False,
        permits: int = 1,
    ) -> contextlib.AbstractAsyncContextManager[AsyncLease]:
        """Holds the lock for a block. Entering raises Busy after `wait`, and leaving raises LeaseLost after a loss.

        The lease is renewed in the background, so `lease` is only how long a dead holder keeps the lock. The lock is
        not re-entrant. With `permits` it is a semaphore, which that many may hold at once.
        """
        return locked(self._transport, LockRequest(valid_names([name]), wait, lease, shared, permits))

    def lock_all(
        self, names: Iterable[str], *, wait: timedelta = NO_WAIT, lease: timedelta = DEFAULT_LEASE, shared: bool = False
    ) -> contextlib.AbstractAsyncContextManager[AsyncLease]:
        """As `lock`, for all of these locks or none. Callers cannot deadlock, whatever the order of their names."""
        return locked(self._transport, LockRequest(valid_names(names), wait, lease, shared))

    async def lock_status(self, name: str) -> LockStatus:
        return await self._transport.call(Call(f"locks/{name}", "GET", "/v1/locks", {"name": name}, LockStatus))

    async def jobs(self) -> list[JobStatus]:
        return (await self._transport.call(Call("jobs", "GET", "/v1/jobs", {}, _Jobs))).jobs

    async def info(self) -> Info:
        """Call this at start-up to learn of a wrong URL or key then."""
        return await self._transport.call(Call("", "GET", "/v1/info", {}, Info, joinable=False))

    async def openapi(self) -> dict[str, Any]:
        return await self._transport.call(Call("", "GET", "/openapi.json", {}, dict[str, Any], joinable=False))

    async def alive(self) -> dict[str, bool]:
        """For each URL, whether its process responds."""
        return {url: body is not None for url, body in (await self._transport.get_from_each("/healthz")).items()}

    async def ready(self) -> dict[str, bool]:
        """For each URL, whether the instance is ready for calls."""
        return {url: body is not None for url, body in (await self._transport.get_from_each("/readyz")).items()}

    async def metrics(self) -> dict[str, str]:
        """The Prometheus text of each instance that gives it."""
        return {url: body.decode() for url, body in (await self._transport.get_from_each("/metrics")).items() if body}

    async def close(self) -> None:
        """Ends the calls under way, and signals loss to the holders of leases."""
        await self._transport.close()

    async def __aenter__(self) -> "AsyncHotrow":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class Hotrow(Blocking[AsyncHotrow]):
    """The blocking form of AsyncHotrow. Share one among all threads, whose calls it then joins into batches."""

    def __init__(
        self,
        urls: str | Iterable[str],
        *,
        api_key: str | None = None,
        deadline: timedelta = DEFAULT_DEADLINE,
        batching: bool = True,
        traceparent: Callable[[], str | None] | None = None,
        ssl: SSLContext | None = None,
    ):
        inner = AsyncHotrow(
            urls, api_key=api_key, deadline=deadline, batching=batching, traceparent=traceparent, ssl=ssl
        )
        super().__init__(inner, LoopThread(on_close=inner.close))

    lock_status = blocking(AsyncHotrow.lock_status)
    jobs = blocking(AsyncHotrow.jobs)
    info = blocking(AsyncHotrow.info)
    openapi = blocking(AsyncHotrow.openapi)
    alive = blocking(AsyncHotrow.alive)
    ready = blocking(AsyncHotrow.ready)
    metrics = blocking(AsyncHotrow.metrics)

    @property
    def stock(self) -> Stock:
        """Orders over several pools."""
        return Stock(self._inner.stock, self._thread)

    def pool(self, name: str) -> Pool:
        return Pool(self._inner.pool(name), self._thread)

    def counter(self, name: str) -> Counter:
        return Counter(self._inner.counter(name), self._thread)

    def workflow(self, name: str) -> Workflow:
        return Workflow(self._inner.workflow(name), self._thread)

    def room(self, name: str) -> Room:
        return Room(self._inner.room(name), self._thread)

    def job(self, name: str) -> Job:
        return Job(self._inner.job(name), self._thread)

    def limit(self, name: str) -> Limit:
        return Limit(self._inner.limit(name), self._thread)

    @contextlib.contextmanager
    def lock(
        self,
        name: str,
        *,
        wait: timedelta = NO_WAIT,
        lease: timedelta = DEFAULT_LEASE,
        shared: bool = False,
        permits: int = 1,
    ) -> Iterator[Lease]:
        """As AsyncHotrow.lock."""
        with self._thread.enter(self._inner.lock(name, wait=wait, lease=lease, shared=shared, permits=permits)) as held:
            yield Lease(held, self._thread)

    @contextlib.contextmanager
    def lock_all(
        self, names: Iterable[str], *, wait: timedelta = NO_WAIT, lease: timedelta = DEFAULT_LEASE, shared: bool = False
    ) -> Iterator[Lease]:
        """As AsyncHotrow.lock_all."""
        with self._thread.enter(self._inner.lock_all(names, wait=wait, lease=lease, shared=shared)) as held:
            yield Lease(held, self._thread)

    def close(self) -> None:
        """As AsyncHotrow.close. Garbage collection, or the end of the program, does this too."""
        self._thread.close()

    def __enter__(self) -> "Hotrow":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
