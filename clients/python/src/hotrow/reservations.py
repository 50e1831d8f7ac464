"""Reservations that know the pool or the stock that gave them, so that they have their own calls."""

import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeAlias, TypeVar

from msgspec.structs import astuple

from ._blocking import Blocking, LoopThread, blocking_iterator
from .models import Id, Items, Reservation

if TYPE_CHECKING:
    from .stock import _Reservations

A = TypeVar("A")
B = TypeVar("B", bound="_Bound")
P = ParamSpec("P")

AnyItems: TypeAlias = Items | Mapping[str, Items]  # in the form that the reservation's pool or stock takes


class _Bound(Reservation, frozen=True, dict=True):
    """What it is bound to is not a field, so it is compared, pickled and encoded as a plain Reservation is."""

    def _bound_to(self: B, **attributes: object) -> B:
        vars(self).update(attributes)
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reservation) and astuple(self) == astuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[type[Reservation], tuple[Any, ...]]:
        return Reservation, astuple(self)


class AsyncBoundReservation(_Bound, frozen=True):
    """Each call is that of its pool or stock, with this id. It returns a new object with the new state."""

    async def confirm(self) -> "AsyncBoundReservation":
        return await self._owner().confirm(self.id)

    async def extend(self, hold: timedelta) -> "AsyncBoundReservation":
        return await self._owner().extend(self.id, hold)

    async def amend(
        self,
        items: AnyItems,
        *,
        change: Id,
        hold: timedelta | None = None,
        expect: Literal["held", "confirmed"] = "held",
        ticket: str | None = None,
    ) -> "AsyncBoundReservation":
        return await self._owner().amend(self.id, items, change=change, hold=hold, expect=expect, ticket=ticket)

    async def cancel(self, items: AnyItems | None = None, *, change: Id | None = None) -> "AsyncBoundReservation":
        return await self._owner().cancel(self.id, items, change=change)

    async def refund(self, items: AnyItems | None = None, *, change: Id | None = None) -> "AsyncBoundReservation":
        return await self._owner().refund(self.id, items, change=change)

    def _owner(self) -> "_Reservations[Any]":
        owner: _Reservations[Any] = vars(self)["owner"]
        return owner


def blocking_bound(
    method: Callable[Concatenate[A, P], Coroutine[Any, Any, AsyncBoundReservation]],
) -> Callable[Concatenate[Any, P], "BoundReservation"]:
    """As `blocking`, for a method that returns a reservation."""

    @functools.wraps(method)
    def call(self: Blocking[A], /, *args: P.args, **kwargs: P.kwargs) -> "BoundReservation":
        return _on_thread(self._thread.run(method(self._inner, *args, **kwargs)), self._thread)

    return call


def blocking_bound_iterator(
    method: Callable[Concatenate[A, P], AsyncIterator[AsyncBoundReservation]],
) -> Callable[Concatenate[Blocking[A], P], Iterator["BoundReservation"]]:
    @functools.wraps(method)
    def iterate(self: Blocking[A], /, *args: P.args, **kwargs: P.kwargs) -> Iterator[BoundReservation]:
        return (_on_thread(found, self._thread) for found in blocking_iterator(method)(self, *args, **kwargs))

    return iterate


class BoundReservation(_Bound, frozen=True):
    """The blocking form of AsyncBoundReservation."""

    confirm = blocking_bound(AsyncBoundReservation.confirm)
    extend = blocking_bound(AsyncBoundReservation.extend)
    amend = blocking_bound(AsyncBoundReservation.amend)
    cancel = blocking_bound(AsyncBoundReservation.cancel)
    refund = blocking_bound(AsyncBoundReservation.refund)


def _on_thread(reservation: AsyncBoundReservation, thread: LoopThread) -> BoundReservation:
    return BoundReservation(*astuple(reservation))._bound_to(_inner=reservation, _thread=thread)
