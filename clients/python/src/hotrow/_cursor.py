"""Hands each event to a consumer once, with a cursor that moves in the consumer's own transaction."""

from collections.abc import Awaitable, Callable

from ._session import Session, resolved
from ._wire import as_text
from .errors import Gone
from .models import Event

LONGEST_CONSUMER_BYTES = 255

ReadPage = Callable[[int | None], list[Event] | Awaitable[list[Event]]]


class Cursor:
    """A consumer's row in hotrow_cursor. A position is the id of the last event handled, or None before the first."""

    def __init__(self, session: Session, table_prefix: str, consumer: str, source: str):
        if not 0 < len(consumer.encode()) <= LONGEST_CONSUMER_BYTES:
            raise ValueError(f"a consumer's name must have 1 to {LONGEST_CONSUMER_BYTES} bytes")
        self._session = session
        self._table = f"{table_prefix}cursor"
        self._key = as_text(consumer), source

    async def consume(self, read_page: ReadPage, handle: Callable[[Event], object], follow: bool) -> None:
        if await self._session.in_transaction():
            raise ValueError("consume would commit the connection's open transaction; end that first")
        while True:
            position = await self._position()
            try:
                events = await resolved(read_page(position))
            except Gone:
                if await self._position() == position:
                    raise
                continue  # Another process has moved on meanwhile.
            if not events and not follow:
                return
            for event in events:
                async with self._session.transaction():
                    if not await self._move(position, event.id):
                        break
                    async with self._session.same_transaction(f"the handler of event {event.id}"):
                        await resolved(handle(event))
                position = event.id

    async def _position(self) -> int | None:
        async with self._session.transaction():  # Its end lets the next read have a new snapshot.
            statement = f"SELECT last_id FROM {self._table} WHERE consumer = ? AND source = ?"
            return await self._session.integer(statement, *self._key)

    async def _move(self, old: int | None, new: int) -> bool:
        """Returns False if another process has moved it first."""
        if old is not None:
            update = f"UPDATE {self._table} SET last_id = ? WHERE consumer = ? AND source = ? AND last_id = ?"
            return await self._session.execute(update, new, *self._key, old) == 1
        row = f"INTO {self._table} (consumer, source, last_id) VALUES (?, ?, ?)"
        insert = f"INSERT IGNORE {row}" if self._session.engine == "mysql" else f"INSERT {row} ON CONFLICT DO NOTHING"
        return await self._session.execute(insert, *self._key, new) == 1
