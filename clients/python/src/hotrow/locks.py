"""Leases on locks, which renew themselves in the background."""

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any, TypeVar

from msgspec import Struct

from ._blocking import Blocking, run_here
from ._call import Answer, Call
from ._session import Session
from ._transport import Transport
from ._wire import as_text, id_or_new, milliseconds, seconds
from .errors import Fenced, HotrowError, LeaseLost, NotHeld, OutcomeUnknown

T = TypeVar("T")

LONGEST_RENEWAL_PAUSE_S = 10
LONGEST_RENEWAL_S = 5

_log = logging.getLogger("hotrow")


class _Grant(Struct):
    handle: str
    token: int
    expires_in_ms: int
    waited_ms: int


def _safe_until(answer: Answer[_Grant]) -> float:
    """A little before the earliest time at which the lease can end, to allow for clocks that run apart."""
    left_s = answer.value.expires_in_ms / 1000
    return answer.sent_at + answer.value.waited_ms / 1000 + left_s - min(left_s / 10, 0.1 + left_s / 100)


class AsyncLease:
    """A grant of a lock. `token` is its fencing token, and `lost` is set if it ends before its block does."""

    def __init__(self, transport: Transport, name: str, shared: bool, table_prefix: str, grant: Answer[_Grant]):
        self.name = name
        self.token = grant.value.token
        self.lost = asyncio.Event()
        self._transport = transport
        self._shared = shared
        self._table_prefix = table_prefix
        self._handle = grant.value.handle
        self._safe_until = _safe_until(grant)
        self._lost_for_threads = threading.Event()
        self._watchdog = asyncio.create_task(self._keep())

    @property
    def is_held(self) -> bool:
        """It reads the clock, so it is right even after a pause in which no background work could run."""
        return self._left_s() > 0

    def check(self) -> None:
        """Raises LeaseLost unless the lease is held."""
        if not self.is_held:
            raise LeaseLost(f"the lease on the lock {self.name!r} has ended")

    async def fence(self, connection: object) -> None:
        """Call this first in a transaction, which then cannot overwrite a later holder. After Fenced, roll back."""
        await self._fence(Session(connection, is_async=True))

    async def _fence(self, session: Session) -> None:
        if self._shared:
            raise ValueError("only an exclusive lease can fence, because shared holders would refuse each other")
        await session.require_transaction("a fence")
        if not self.is_held:
            raise Fenced(f"the lease on the lock {self.name!r} has ended")
        highest = await _raise_token(session, f"{self._table_prefix}fence", self.name, self.token)
        if highest != self.token:
            raise Fenced(f"token {self.token} of the lock {self.name!r} is stale: {highest} has committed")

    async def _keep(self) -> None:
        while await self._transport.pause(min(self._left_s() / 3, LONGEST_RENEWAL_PAUSE_S)) and self.is_held:
            renewal_s = min(self._left_s() / 2, LONGEST_RENEWAL_S)  # A dead connection must leave time for another.
            try:
                renewal = await self._transport.answer(self._call("renew", _Grant, renewal_s))
            except NotHeld:
                break
            except Exception as error:
                if isinstance(error.__cause__, NotHeld):
                    break
                _log.warning("could not renew the lock %r: %s", self.name, error)
            else:
                if self.is_held:  # A lease that the holder may have seen as lost stays lost.
                    self._safe_until = _safe_until(renewal)
        self._lose()

    async def _release(self) -> bool:
        """Returns whether the lease was held until now. If hotrow cannot be told, the lease expires by itself."""
        left_s, self._safe_until = self._left_s(), 0
        self._watchdog.cancel()
        was_held = left_s > 0
        try:
            # A lease that is lost by our clock may still be there, and is worth a moment of the caller's time.
            await self._transport.call(self._call("release", dict[str, Any], max(left_s, 1)))
        except NotHeld:
            was_held = False
        except HotrowError as error:
            first_attempt_succeeded = isinstance(error, OutcomeUnknown) and isinstance(error.__cause__, NotHeld)
            if not first_attempt_succeeded:
                _log.warning("could not release the lock %r: %s", self.name, error)
        if not was_held:
            self._lose()
        return was_held

    def _lose(self) -> None:
        self._safe_until = 0
        self.lost.set()
        self._lost_for_threads.set()

    def _left_s(self) -> float:
        return self._safe_until - time.monotonic()

    def _call(self, route: str, returns: type[T], within_s: float) -> Call[T]:
        path, body = f"/v1/locks/{route}", {"handle": self._handle}
        return Call(f"locks/{self.name}", "POST", path, body, returns, within_s=within_s, joinable=route != "renew")


class Lease(Blocking[AsyncLease]):
    """The blocking form of AsyncLease."""

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def token(self) -> int:
        return self._inner.token

    @property
    def lost(self) -> threading.Event:
        return self._inner._lost_for_threads

    @property
    def is_held(self) -> bool:
        return self._inner.is_held

    def check(self) -> None:
        """As AsyncLease.check."""
        self._inner.check()

    def fence(self, connection: object) -> None:
        """As AsyncLease.fence."""
        run_here(self._inner._fence(Session(connection, is_async=False)))


@contextlib.asynccontextmanager
async def locked(
    transport: Transport, name: str, wait: timedelta, lease: timedelta, shared: bool
) -> AsyncIterator[AsyncLease]:
    name = as_text(name)
    body = {
        "name": name,
        "mode": "shared" if shared else "exclusive",
        "lease_ms": milliseconds("lease", lease),
        "id": id_or_new(None),
    }
    call = Call(f"locks/{name}", "POST", "/v1/locks/acquire", body, _Grant, seconds("wait", wait), joinable=False)

    async def acquire() -> AsyncLease:
        grant = await transport.answer(call)
        return AsyncLease(transport, name, shared, await transport.table_prefix(), grant)

    acquiring = asyncio.create_task(acquire())
    try:
        held = await asyncio.shield(acquiring)
    except asyncio.CancelledError:
        if call.wait_s:
            acquiring.cancel()  # Hanging up leaves the lock's queue.
        transport.in_background(_release_unwanted(acquiring))
        raise
    try:
        yield held
    finally:
        was_held = await held._release()
    if not was_held:  # An exception from the block takes precedence.
        raise LeaseLost(f"the lease on the lock {name!r} ended before its block did")


async def _release_unwanted(acquiring: asyncio.Task[AsyncLease]) -> None:
    await asyncio.wait([acquiring])
    if not acquiring.cancelled() and acquiring.exception() is None:
        await acquiring.result()._release()


async def _raise_token(session: Session, table: str, name: str, token: int) -> int | None:
    """Returns the lock's highest token. Its row stays locked, so the transactions of two holders never overlap."""
    on_conflict = "ON DUPLICATE KEY UPDATE" if session.engine == "mysql" else "ON CONFLICT (name) DO UPDATE SET"
    higher = f"CASE WHEN {table}.token > ? THEN {table}.token ELSE ? END"
    upsert = f"INSERT INTO {table} (name, token) VALUES (?, ?) {on_conflict} token = {higher}"
    await session.execute(upsert, name, token, token, token)
    # On MySQL a plain read could come from the transaction's older snapshot.
    latest = " FOR UPDATE" if session.engine == "mysql" else ""
    return await session.integer(f"SELECT token FROM {table} WHERE name = ?{latest}", name)
