"""Leases on locks, which renew themselves in the background."""

import asyncio
import contextlib
import threading
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from msgspec import Struct

from ._blocking import Blocking, run_here
from ._call import Answer, Call
from ._lease_clock import LeaseClock, renewal_timeout_s
from ._log import log
from ._session import Session
from ._transport import Transport
from ._wire import as_text, id_or_new, milliseconds, seconds
from .errors import Fenced, HotrowError, LeaseLost, NotHeld, OutcomeUnknown

T = TypeVar("T")

LONGEST_RENEWAL_PAUSE_S = 10


@dataclass(frozen=True)
class LockRequest:
    names: tuple[str, ...]  # sorted, which is the order of their fences
    wait: timedelta
    lease: timedelta
    shared: bool
    permits: int = 1

    @property
    def route(self) -> str:
        return f"locks/{self.names[0]}"

    @property
    def subject(self) -> str:
        return f"the lock {' and '.join(map(repr, self.names))}"

    def call(self) -> Call["_Grant"]:
        body = {
            **({"name": self.names[0]} if len(self.names) == 1 else {"names": self.names}),
            "mode": "shared" if self.shared else "exclusive",
            "permits": None if self.permits == 1 else self.permits,
            "lease_ms": milliseconds("lease", self.lease),
            "id": id_or_new(None),
        }
        return Call(self.route, "POST", "/v1/locks/acquire", body, _Grant, seconds("wait", self.wait), joinable=False)


def valid_names(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise TypeError("names must be a list of names, not one string")
    if not (found := {as_text(name) for name in names}):
        raise ValueError("give the name of at least one lock")
    return tuple(sorted(found))  # Code points sort as their UTF-8 bytes do.


class _Grant(Struct):
    handle: str
    expires_in_ms: int
    waited_ms: int
    token: int = 0
    tokens: dict[str, int] = {}  # of a multi-lock, in place of `token`


def _safe_until(answer: Answer[_Grant]) -> float:
    """A little before the earliest time at which the lease can end, to allow for clocks that run apart."""
    left_s = answer.value.expires_in_ms / 1000
    return answer.sent_at + answer.value.waited_ms / 1000 + left_s - min(left_s / 10, 0.1 + left_s / 100)


class AsyncLease:
    """A grant of one or more locks. `tokens` has each one's fencing token. `lost` is set if it ends too early."""

    def __init__(self, transport: Transport, request: LockRequest, table_prefix: str, grant: Answer[_Grant]):
        self._transport = transport
        self._request = request
        self._table_prefix = table_prefix
        self._handle = grant.value.handle
        self._clock = LeaseClock(request.subject, _safe_until(grant))
        self._watchdog = asyncio.create_task(self._keep())
        self.tokens: Mapping[str, int] = grant.value.tokens or {request.names[0]: grant.value.token}
        self.lost = self._clock.lost

    @property
    def name(self) -> str:
        if len(self.tokens) > 1:
            raise ValueError("a multi-lock has a token for each name; use `tokens`")
        return self._request.names[0]

    @property
    def token(self) -> int:
        return self.tokens[self.name]

    @property
    def is_held(self) -> bool:
        return self._clock.is_held

    def check(self) -> None:
        """Raises LeaseLost unless the lease is held."""
        self._clock.check()

    async def fence(self, connection: object) -> None:
        """Call this first in a transaction, which then cannot overwrite a later holder. After Fenced, roll back."""
        await self._fence(Session(connection, is_async=True))

    async def _fence(self, session: Session) -> None:
        if self._request.shared or self._request.permits > 1:
            raise ValueError("only an exclusive lease can fence, because holders that overlap would refuse each other")
        await session.require_transaction("a fence")
        self._clock.check(Fenced)
        for name in self._request.names:
            highest = await _raise_token(session, f"{self._table_prefix}fence", name, self.tokens[name])
            if highest != self.tokens[name]:
                raise Fenced(f"token {self.tokens[name]} of the lock {name!r} is stale: {highest} has committed")

    async def _keep(self) -> None:
        clock = self._clock
        while await self._transport.pause(min(clock.left_s / 3, LONGEST_RENEWAL_PAUSE_S)) and clock.is_held:
            try:
                renewal = await self._transport.answer(self._call("renew", _Grant, renewal_timeout_s(clock.left_s)))
            except NotHeld:
                break
            except Exception as error:
                if isinstance(error.__cause__, NotHeld):
                    break
                log.warning("could not renew %s: %s", clock.subject, error)
            else:
                clock.extend(_safe_until(renewal))
        clock.lose()

    async def _release(self) -> bool:
        """Returns whether the lease was held until now. If hotrow cannot be told, the lease expires by itself."""
        left_s = self._clock.left_s
        self._clock.stop()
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
                log.warning("could not release %s: %s", self._clock.subject, error)
        if not was_held:
            self._clock.lose()
        return was_held

    def _call(self, route: str, returns: type[T], within_s: float) -> Call[T]:
        path, body = f"/v1/locks/{route}", {"handle": self._handle}
        return Call(self._request.route, "POST", path, body, returns, within_s=within_s, joinable=route != "renew")


class Lease(Blocking[AsyncLease]):
    """The blocking form of AsyncLease."""

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def token(self) -> int:
        return self._inner.token

    @property
    def tokens(self) -> Mapping[str, int]:
        return self._inner.tokens

    @property
    def lost(self) -> threading.Event:
        return self._inner._clock.lost_for_threads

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
async def locked(transport: Transport, request: LockRequest) -> AsyncIterator[AsyncLease]:
    call = request.call()

    async def acquire() -> AsyncLease:
        grant = await transport.answer(call)
        return AsyncLease(transport, request, await transport.table_prefix(), grant)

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
        raise LeaseLost(f"the lease on {request.subject} ended before its block did")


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
