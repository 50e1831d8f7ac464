"""Carries out calls: routes each to an instance, and retries it within the deadline."""

import asyncio
import time
from collections.abc import Coroutine
from http import HTTPStatus
from typing import Any, TypeVar

from ._call import Answer, Call
from ._instance import Instance
from ._retry import Failure, Retries, failure_of, unavailable
from ._routing import Router
from ._session import in_own_transaction
from ._settings import Settings
from ._wire import NoReply, Reply, Request, try_decode
from .errors import HotrowError
from .models import Info

T = TypeVar("T")


class _Connections:
    """What belongs to one event loop."""

    def __init__(self, settings: Settings):
        self.instances = {url: Instance(url, settings) for url in settings.urls}
        self.closed = asyncio.Event()
        self.background: set[asyncio.Task[None]] = set()


class Transport:
    """It connects at its first call on an event loop, so it can be made before the loop, or before a fork."""

    def __init__(self, settings: Settings):
        self._settings = settings
        self._router = Router(settings.urls)
        self._by_loop: dict[asyncio.AbstractEventLoop, _Connections] = {}
        self._info: Info | None = None  # from any instance that has answered
        self._is_closed = False

    async def call(self, call: Call[T]) -> T:
        return (await self.answer(call)).value

    async def answer(self, call: Call[T]) -> Answer[T]:
        instances = self._connections().instances
        # It is encoded once, since the caller's objects may change before a retry.
        request = call.request(call.wait_s, self.traceparent())
        now = time.monotonic()
        budget_s = min(self._settings.deadline_s, call.within_s)
        retries = Retries(call, budget_s, len(instances) > 1, in_own_transaction.get(), now)
        url = self._router.choose(call.route, now)
        while True:
            began = time.monotonic()
            result = await self._attempt(call, request, url, instances[url], retries)
            if isinstance(result, Answer):
                self._router.succeeded(url)
                return result
            now = time.monotonic()
            retries.record(url, result, took_s=now - began)
            if result.instance_failed:
                self._router.failed(url, now)
            self._raise_if_nobody_is_there(retries)
            url = self._router.choose(call.route, now)
            pause_s = retries.pause_before(url, now)
            if pause_s is None or not await self.pause(pause_s):
                raise retries.final_error(result.error)

    def traceparent(self) -> str | None:
        return self._settings.current_traceparent()

    async def table_prefix(self) -> str:
        info = self._info
        if info is None:
            info = await self.call(Call("", "GET", "/v1/info", {}, Info))
        return info.table_prefix

    async def get_from_each(self, path: str) -> dict[str, bytes | None]:
        """One attempt on every instance. Gives the body of each success, and None for each failure."""
        instances = self._connections().instances
        deadline = time.monotonic() + self._settings.deadline_s
        attempts = [each.exchange(Request("GET", path), deadline, joinable=False) for each in instances.values()]
        return dict(zip(instances, map(_body_of_success, await asyncio.gather(*attempts)), strict=True))

    async def pause(self, seconds: float) -> bool:
        """Returns False, at once, if the client is closed before the time is over."""
        if not self._is_closed and seconds > 0:
            closed = asyncio.create_task(self._connections().closed.wait())
            try:
                await asyncio.wait([closed], timeout=seconds)
            finally:
                closed.cancel()
        return not self._is_closed

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        """`work` must end soon after the client is closed, since `close` waits for it."""
        if self._is_closed:
            work.close()
            return
        tasks = self._connections().background
        tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(tasks.discard)

    async def close(self) -> None:
        self._is_closed = True
        if connections := self._by_loop.pop(asyncio.get_running_loop(), None):
            connections.closed.set()
            await asyncio.gather(*(instance.close() for instance in connections.instances.values()))
            await asyncio.gather(*connections.background)

    def _connections(self) -> _Connections:
        if self._is_closed:
            raise HotrowError("the client is closed")
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            for ended in [other for other in list(self._by_loop) if other.is_closed()]:
                self._by_loop.pop(ended, None)
            self._by_loop[loop] = _Connections(self._settings)
        return self._by_loop[loop]

    async def _attempt(
        self, call: Call[T], request: Request, url: str, instance: Instance, retries: Retries
    ) -> Answer[T] | Failure:
        if instance.info is None:
            verdict = await instance.shake_hands(retries.attempt_deadline(time.monotonic()))
            if isinstance(verdict, Failure):
                return verdict
            self._info = verdict
        now = time.monotonic()
        if call.wait_s:
            request = call.request(retries.wait_left_s(now), request.traceparent)
        joinable = call.joinable and not call.wait_s
        outcome = await instance.exchange(request, retries.attempt_deadline(now), joinable=joinable)
        body = _body_of_success(outcome)
        value = None if body is None else try_decode(body, call.returns)
        return failure_of(url, outcome) if value is None else Answer(value, now, retries.in_doubt)

    def _raise_if_nobody_is_there(self, retries: Retries) -> None:
        """Until an instance has answered, unreachable instances mean wrong URLs, and not a restart."""
        causes = [str(failure.error) for failure in retries.failures.values() if failure.unreachable]
        if self._info is None and len(causes) == len(self._settings.urls):
            raise unavailable(f"no instance has ever answered, so check the URL ({'; '.join(causes)})")


def _body_of_success(outcome: Reply | NoReply) -> bytes | None:
    return outcome.body if isinstance(outcome, Reply) and outcome.status == HTTPStatus.OK else None
