"""What calls take and return. Fields that a later server adds are ignored."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Protocol, TypeAlias

import msgspec
from msgspec import Struct, field

Key: TypeAlias = int | str | tuple[int | str, ...]
Id: TypeAlias = int | str
Number: TypeAlias = int | Decimal


class Quantities(Protocol):
    """A number for each key, such as {7: 2}. Unlike Mapping[Key, int], this type accepts a dict[int, int]."""

    def items(self) -> Iterable[tuple[Key, int]]: ...


class Item(Struct, frozen=True):
    """A line of a request, for when it needs `data`, or `any` in place of `key`."""

    key: Key | None = None
    quantity: int = 1
    any: Mapping[str, int | str] | None = None
    data: Any = None


Items: TypeAlias = Quantities | Iterable[Item]


class Info(Struct, frozen=True):
    name: str
    version: str
    api: int
    testing: bool = False
    table_prefix: str = "hotrow_"
    role: str | None = None


class Line(Struct, frozen=True):
    key: Key
    quantity: int
    pool: str | None = None
    row: dict[str, Any] | None = None
    data: Any = None


class Change(Struct, frozen=True):
    change: str
    time: datetime
    items: list[Line]


class Reservation(Struct, frozen=True):
    id: str
    state: str
    items: list[Line]
    user: str | None
    expires_at: datetime | None
    data: Any
    created_at: datetime | None = None
    confirmed_at: datetime | None = None
    released_at: datetime | None = None
    changes: list[Change] = []
    replayed: bool = False


class Restocked(Struct, frozen=True):
    id: str
    items: list[Line]
    replayed: bool


class Adjustment(Struct, frozen=True):
    key: Key
    before: Number | None
    after: Number | None
    held: Number


class Adjusted(Struct, frozen=True):
    id: str
    items: list[Adjustment]
    actor: str | None
    replayed: bool


class Shortage(Struct, frozen=True):
    requested: int
    available: Number
    key: Key | None = None
    any: dict[str, int | str] | None = None
    pool: str | None = None


class PoolKey(Struct, frozen=True):
    pool: str
    key: Key


class Flushed(Struct, frozen=True):
    rows: int
    deferred: int
    dropped: int


class LockStatus(Struct, frozen=True):
    mode: str | None
    holders: int
    waiters: int
    expires_in_ms: int | None
    permits: int | None = None  # of a semaphore that is held


class Allowance(Struct, frozen=True):
    """A rate limit's answer, which is true if the take was allowed."""

    allowed: bool
    remaining: int
    retry_after_ms: int

    @property
    def retry_after(self) -> timedelta:
        """When the same take would be allowed, and 0 if it was."""
        return timedelta(milliseconds=self.retry_after_ms)

    def __bool__(self) -> bool:
        return self.allowed


class LastTransition(Struct, frozen=True):
    action: str
    actor: str | None
    time: datetime


class Transition(LastTransition, frozen=True):
    from_state: str = field(name="from")
    to_state: str = field(name="to")


class Applied(Transition, frozen=True):
    key: Key
    data: Any
    replayed: bool
    row: dict[str, Any] | None = None


class History(Struct, frozen=True):
    state: str | None
    transitions: list[Transition]


class Event(Struct, frozen=True):
    id: int
    source: str
    type: str
    subject: str
    time: datetime
    data: dict[str, Any]
    traceparent: str | None = None

    @property
    def reservation(self) -> Reservation:
        """`data` with types, for an event whose data is a reservation."""
        return msgspec.convert(self.data, Reservation)


class Place(Struct, frozen=True):
    """Where a user stands in a waiting room. The fields of the other state are None."""

    state: str  # "waiting" or "admitted"
    position: int | None
    wait_ms: int | None
    poll_ms: int | None
    ticket: str | None
    expires_at: datetime | None

    @property
    def wait(self) -> timedelta:
        """An estimate of the time until admission, and 0 once admitted."""
        return timedelta(milliseconds=self.wait_ms or 0)

    @property
    def poll(self) -> timedelta:
        """When to join again, and 0 once admitted."""
        return timedelta(milliseconds=self.poll_ms or 0)


class RoomStatus(Struct, frozen=True):
    waiting: int
    inside: int


class TopicBacklog(Struct, frozen=True):
    topic: str
    waiting: int
    since: datetime | None


class Run(Struct, frozen=True):
    tick: datetime
    attempt: int
    token: int
    manual: bool
    state: str
    instance: str
    started_at: datetime
    finished_at: datetime | None
    error: str | None


class Task(Struct, frozen=True):
    id: str
    state: str
    at: datetime
    payload: Any
    attempts: int
    error: str | None
    finished_at: datetime | None
    replayed: bool = False


class TaskCounts(Struct, frozen=True):
    due: int
    running: int
    failed: int
    oldest_due: datetime | None


class JobStatus(Struct, frozen=True):
    name: str
    paused: bool
    next_tick: datetime | None
    running: Run | None
    last_run: Run | None
    next_retry: datetime | None = None
    tasks: TaskCounts | None = None


class Problem(Struct, frozen=True):
    """The body of an error response."""

    code: str
    detail: str = ""
    keys: list[Key | PoolKey] = []
    items: list[Shortage] = []
    state: str | None = None
    last: LastTransition | None = None
    row_locked: bool = False
