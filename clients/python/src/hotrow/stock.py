"""Pools, and orders over several pools."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from ._blocking import Blocking, blocking, run_here
from ._call import Call
from ._session import Session
from ._transport import Transport
from ._wire import as_text, by_given_key, encode, milliseconds, present, timestamp
from .errors import NotClaimed, Refusal, WrongState
from .events import AsyncEventSource, EventSource
from .models import Adjusted, Id, Item, Items, Key, Number, Quantities, Restocked
from .reservations import AsyncBoundReservation, blocking_bound, blocking_bound_iterator

ItemsT = TypeVar("ItemsT")


class _Page(Struct):
    reservations: list[AsyncBoundReservation]
    cursor: str | None


class _Level(Struct):
    key: Key
    available: Number | None


class _Levels(Struct):
    levels: list[_Level]


class _Reservations(ABC, Generic[ItemsT]):
    """The calls that exist both with a pool and without one."""

    _transport: Transport
    _path: str

    async def reserve(
        self,
        id: Id,
        items: ItemsT,
        *,
        user: Id | None = None,
        hold: timedelta | None = None,
        data: Any = None,
        ticket: str | None = None,
    ) -> AsyncBoundReservation:
        """Takes every line or none. With `hold`, the units return after that time unless you confirm them."""
        body = {"id": id, "user": user, "hold_ms": milliseconds("hold", hold), "data": data, "ticket": ticket}
        return await self._write("reserve", body, items)

    async def confirm(self, id: Id) -> AsyncBoundReservation:
        """Turns a hold into a sale."""
        return await self._write("confirm", {"id": id})

    async def extend(self, id: Id, hold: timedelta) -> AsyncBoundReservation:
        """Makes a hold expire that long from now."""
        return await self._write("extend", {"id": id, "hold_ms": milliseconds("hold", hold)})

    async def amend(
        self,
        id: Id,
        items: ItemsT,
        *,
        change: Id,
        hold: timedelta | None = None,
        expect: Literal["held", "confirmed"] = "held",
        ticket: str | None = None,
    ) -> AsyncBoundReservation:
        """Gives each line named its new quantity. `change` is the id of this edit."""
        body = {"id": id, "change": change, "hold_ms": milliseconds("hold", hold), "expect": expect, "ticket": ticket}
        return await self._write("amend", body, items)

    async def release(
        self,
        id: Id,
        items: ItemsT | None = None,
        *,
        change: Id | None = None,
        expect: Literal["held", "confirmed"] | None = None,
    ) -> AsyncBoundReservation:
        """Returns all the units, whether held or sold. With `items` and `change`, it returns only those units."""
        return await self._write("release", {"id": id, "change": change, "expect": expect}, items)

    async def cancel(self, id: Id, items: ItemsT | None = None, *, change: Id | None = None) -> AsyncBoundReservation:
        """A release that only gives up a hold."""
        return await self.release(id, items, change=change, expect="held")

    async def refund(self, id: Id, items: ItemsT | None = None, *, change: Id | None = None) -> AsyncBoundReservation:
        """A release that only takes back what was confirmed."""
        return await self.release(id, items, change=change, expect="confirmed")

    async def reservation(self, id: Id) -> AsyncBoundReservation:
        call = Call(self._route(None), "GET", self._path + "reservation", {"id": id}, AsyncBoundReservation)
        return (await self._transport.call(call))._bound_to(owner=self)

    async def _write(
        self, route: str, body: Mapping[str, object], items: ItemsT | None = None
    ) -> AsyncBoundReservation:
        lines = None if items is None else self._lines(items)
        call = Call(self._route(lines), "POST", self._path + route, {**body, "items": lines}, AsyncBoundReservation)
        if route == "reserve":
            call.is_lasting = _has_ended
        return (await self._transport.call(call))._bound_to(owner=self)

    @abstractmethod
    def _lines(self, items: ItemsT) -> list[dict[str, object]]: ...

    @abstractmethod
    def _route(self, lines: list[dict[str, object]] | None) -> str: ...


class AsyncStock(_Reservations[Mapping[str, Items]]):
    """Orders over several pools. `items` has the lines of each pool: {"products": {7: 2}, "coupons": {"TEN": 1}}."""

    def __init__(self, transport: Transport):
        self._transport = transport
        self._path = "/v1/stock/"

    def _lines(self, items: Mapping[str, Items]) -> list[dict[str, object]]:
        return [{"pool": pool, **line} for pool, some in items.items() for line in _lines_of(some)]

    def _route(self, lines: list[dict[str, object]] | None) -> str:
        return min((f"stock/{as_text(line['pool'])}" for line in lines or ()), default="stock")


class AsyncPool(AsyncEventSource, _Reservations[Items]):
    """One pool. `items` is a quantity for each key, such as {7: 2}, or a list of Item."""

    _KIND = "stock"

    async def restock(self, id: Id, items: Quantities) -> Restocked:
        return await self._post("restock", {"id": id, "items": _lines_of(items)}, Restocked)

    async def adjust(
        self, id: Id, *, count: Quantities | None = None, by: Quantities | None = None, actor: Id | None = None
    ) -> Adjusted:
        """`count` is what a stocktake found, with the units on hold. `by` is a signed change."""
        lines = [{"key": key, "count": number} for key, number in (count or {}).items()]
        lines += [{"key": key, "by": number} for key, number in (by or {}).items()]
        return await self._post("adjust", {"id": id, "items": lines, "actor": actor}, Adjusted)

    async def levels(self, *keys: Key, data: Any = None, skip_missing: bool = False) -> dict[Key, Number | None]:
        """The units that are available of each key. None means unlimited."""
        if not keys:
            return {}
        query = {
            "key": [as_text(key) for key in keys],
            "data": None if data is None else encode(data).decode(),
            "missing": "skip" if skip_missing else None,
        }
        levels = (await self._get("levels", query, _Levels)).levels
        return by_given_key(keys, ((level.key, level.available) for level in levels))

    async def reservations(
        self,
        *,
        user: Id | None = None,
        state: str | None = None,
        key: Key | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        page_size: int = 100,
    ) -> AsyncIterator[AsyncBoundReservation]:
        """The latest change comes first. It needs `user` or state="held"."""
        query = {
            "user": user,
            "state": state,
            "key": None if key is None else as_text(key),
            "since": timestamp("since", since),
            "until": timestamp("until", until),
            "limit": page_size,
        }
        while True:
            page = await self._get("reservations", query, _Page)
            for reservation in page.reservations:
                yield reservation._bound_to(owner=self)
            if page.cursor is None:
                return
            query["cursor"] = page.cursor

    async def claim(self, connection: object, id: Id) -> None:
        """Confirms a hold if the transaction on `connection` commits. After NotClaimed, roll back.

        Always claim an order over several pools through the same pool.
        """
        await _claim(Session(connection, is_async=True), await self._transport.table_prefix(), self._name, id)

    def _lines(self, items: Items) -> list[dict[str, object]]:
        return _lines_of(items)

    def _route(self, lines: list[dict[str, object]] | None) -> str:
        return self._source


class Stock(Blocking[AsyncStock]):
    """The blocking form of AsyncStock."""

    reserve = blocking_bound(AsyncStock.reserve)
    confirm = blocking_bound(AsyncStock.confirm)
    extend = blocking_bound(AsyncStock.extend)
    amend = blocking_bound(AsyncStock.amend)
    release = blocking_bound(AsyncStock.release)
    cancel = blocking_bound(AsyncStock.cancel)
    refund = blocking_bound(AsyncStock.refund)
    reservation = blocking_bound(AsyncStock.reservation)


class Pool(EventSource[AsyncPool]):
    """The blocking form of AsyncPool."""

    reserve = blocking_bound(AsyncPool.reserve)
    confirm = blocking_bound(AsyncPool.confirm)
    extend = blocking_bound(AsyncPool.extend)
    amend = blocking_bound(AsyncPool.amend)
    release = blocking_bound(AsyncPool.release)
    cancel = blocking_bound(AsyncPool.cancel)
    refund = blocking_bound(AsyncPool.refund)
    reservation = blocking_bound(AsyncPool.reservation)
    restock = blocking(AsyncPool.restock)
    adjust = blocking(AsyncPool.adjust)
    levels = blocking(AsyncPool.levels)
    reservations = blocking_bound_iterator(AsyncPool.reservations)

    def claim(self, connection: object, id: Id) -> None:
        """As AsyncPool.claim."""
        prefix = self._thread.run(self._inner._transport.table_prefix())
        run_here(_claim(Session(connection, is_async=False), prefix, self._inner._name, id))


def _has_ended(refusal: Refusal) -> bool:
    """No attempt with the id of an ended reservation can take stock any more."""
    return isinstance(refusal, WrongState)


def _lines_of(items: Items) -> list[dict[str, object]]:
    if hasattr(items, "items"):
        return [{"key": key, "quantity": quantity} for key, quantity in items.items()]
    given = list(items) if isinstance(items, Iterable) else [items]
    if not all(isinstance(item, Item) for item in given):
        raise TypeError("items must be a quantity for each key, such as {7: 2}, or a list of Item")
    return [present({"key": it.key, "any": it.any, "quantity": it.quantity, "data": it.data}) for it in given]


async def _claim(session: Session, table_prefix: str, pool: str, id: Id) -> None:
    await session.require_transaction("a claim")
    statement = f"UPDATE {table_prefix}reservation SET state = 'claimed' WHERE pool = ? AND id = ? AND state = 'held'"
    if await session.execute(statement, pool, as_text(id)) != 1:
        raise NotClaimed(f"{id!r} is not an open hold in the pool {pool!r}")
