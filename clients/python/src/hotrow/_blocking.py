"""Makes the blocking API out of the async one, so that each call is written once and keeps its exact types."""

import asyncio
import atexit
import contextlib
import functools
import os
import selectors
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from .errors import HotrowError

P = ParamSpec("P")
T = TypeVar("T")
A = TypeVar("A", covariant=True)

# A forked child shares its parent's epoll object, and would unregister the parent's sockets from it when it exits.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class _RunningLoop:
    """A loop and its thread. It does not refer to its LoopThread, so that a client which nobody uses is collected."""

    def __init__(self, on_close: Callable[[], Coroutine[Any, Any, None]]):
        self.loop = asyncio.SelectorEventLoop(_Selector())
        self._on_close = on_close
        self._process = os.getpid()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="hotrow", daemon=True)
        atexit.register(self.close)
        self._thread.start()

    def stop(self) -> None:
        """It does not block, so the garbage collector may call it on any thread."""
        if os.getpid() == self._process:
            with contextlib.suppress(RuntimeError):  # The loop is closed already.
                self.loop.call_soon_threadsafe(self._stopping.set)

    def close(self) -> None:
        if os.getpid() == self._process:
            self.stop()
            self._thread.join()

    def _run(self) -> None:
        with contextlib.closing(self.loop):
            self.loop.run_until_complete(self._finish_when_stopped())
        atexit.unregister(self.close)

    async def _finish_when_stopped(self) -> None:
        await self._stopping.wait()
        await self._on_close()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others)
        await self.loop.shutdown_asyncgens()


class LoopThread:
    """An event loop on a thread of its own. It starts at its first use in each process, so it survives a fork."""

    def __init__(self, on_close: Callable[[], Coroutine[Any, Any, None]]):
        self._on_close = on_close
        self._locks: dict[int, threading.Lock] = {}  # A child must not inherit a lock that another thread held.
        self._by_process: dict[int, _RunningLoop] = {}
        self._is_closed = False

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Blocks until `work` has ended. `work` sees the caller's context variables."""
        with self._lock():
            if self._is_closed:
                work.close()
                raise HotrowError("the client is closed")
            running = self._by_process.get(os.getpid()) or self._start()
            future = asyncio.run_coroutine_threadsafe(work, running.loop)
        try:
            return future.result()
        finally:
            future.cancel()  # This matters after a KeyboardInterrupt.

    @contextlib.contextmanager
    def enter(self, block: contextlib.AbstractAsyncContextManager[T]) -> Iterator[T]:
        """Enters and leaves `block` on the loop. An exception from the body takes precedence over one from leaving."""
        value = self.run(block.__aenter__())
        try:
            yield value
        except BaseException:
            # The exception stays on this thread, because a KeyboardInterrupt or a SystemExit would stop the loop.
            with contextlib.suppress(HotrowError):
                self.run(block.__aexit__(None, None, None))
            raise
        self.run(block.__aexit__(None, None, None))

    def close(self) -> None:
        with self._lock():
            self._is_closed = True
            running = self._by_process.pop(os.getpid(), None)
        if running:
            running.close()

    def _lock(self) -> threading.Lock:
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def _start(self) -> _RunningLoop:
        self._by_process[os.getpid()] = running = _RunningLoop(self._on_close)
        weakref.finalize(self, running.stop)
        return running


class Blocking(Generic[A]):
    """The base of a class whose methods block on those of an async object."""

    def __init__(self, inner: A, thread: LoopThread):
        self._inner = inner
        self._thread = thread


def blocking(method: Callable[Concatenate[A, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Blocking[A], P], T]:
    @functools.wraps(method)
    def call(self: Blocking[A], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._thread.run(method(self._inner, *args, **kwargs))

    return call


def blocking_iterator(
    method: Callable[Concatenate[A, P], AsyncIterator[T]],
) -> Callable[Concatenate[Blocking[A], P], Iterator[T]]:
    @functools.wraps(method)
    def iterate(self: Blocking[A], /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = method(self._inner, *args, **kwargs)

        async def next_item() -> T | None:
            return await anext(items, None)

        while (item := self._thread.run(next_item())) is not None:
            yield item

    return iterate


def run_here(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that only blocks, and never suspends, on the caller's thread, where its connection belongs."""
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    work.close()
    raise TypeError("Hotrow cannot await anything; use AsyncHotrow")
