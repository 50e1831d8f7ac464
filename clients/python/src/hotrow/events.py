"""The events of a pool or a workflow."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from msgspec import Struct

from ._blocking import Blocking, blocking, blocking_iterator, run_here
from ._call import Call
from ._cursor import Cursor
from ._resource import Resource
from ._session import Session
from .models import Event, TopicBacklog

POLL_S = 25  # shorter than the usual timeouts of proxies


class _Events(Struct):
    events: list[Event]


class _Backlog(Struct):
    topics: list[TopicBacklog]


class AsyncEventSource(Resource):
    async def events(self, after: int | None = None, *, follow: bool = True) -> AsyncIterator[Event]:
        """The events after that id, or from the oldest. Without `follow`, it ends when it has caught up."""
        while (page := await self._page(after, follow)) or follow:
            for event in page:
                after = event.id
                yield event

    async def consume(
        self, connection: object, consumer: str, handle: Callable[[Event], Awaitable[object]], *, follow: bool = True
    ) -> None:
        """Handles each event once, however many processes run this consumer.

        `handle` runs in the transaction on `connection` that moves the cursor, and must not end that transaction. If
        `handle` raises, the transaction rolls back and this call raises. Use the connection for nothing else.
        """
        cursor = Cursor(
            Session(connection, is_async=True), await self._transport.table_prefix(), consumer, self._source
        )
        await cursor.consume(lambda after: self._page(after, follow), handle, follow)

    async def backlog(self) -> list[TopicBacklog]:
        """How many events are waiting for the relay to each Kafka topic."""
        return (await self._get("backlog", {}, _Backlog)).topics

    async def _page(self, after: int | None, wait: bool) -> list[Event]:
        call = Call(self._source, "GET", self._path + "events", {"after": after}, _Events, POLL_S if wait else 0)
        return (await self._transport.call(call)).events


S = TypeVar("S", bound=AsyncEventSource, covariant=True)


class EventSource(Blocking[S]):
    events = blocking_iterator(AsyncEventSource.events)
    backlog = blocking(AsyncEventSource.backlog)

    def consume(
        self, connection: object, consumer: str, handle: Callable[[Event], object], *, follow: bool = True
    ) -> None:
        """As AsyncEventSource.consume. `handle` runs on the caller's thread."""
        source, run = self._inner, self._thread.run
        prefix = run(source._transport.table_prefix())
        cursor = Cursor(Session(connection, is_async=False), prefix, consumer, source._source)
        run_here(cursor.consume(lambda after: run(source._page(after, follow)), handle, follow))
