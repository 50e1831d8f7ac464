"""All that the checker knows of a run. Times are seconds on one monotonic clock."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

UNKNOWN = {"outcome_unknown", "no_answer"}
TRANSIENT = {"unavailable", "overloaded", *UNKNOWN}

SCARCE_STOCK = {1: 20, 2: 20, 3: 5}
# These never sell out. Another writer often locks the second, and a constraint forbids any sale of the third.
FREE, LOCKED, FORBIDDEN = 4, 5, 6
INITIAL_STOCK = SCARCE_STOCK | dict.fromkeys([FREE, LOCKED, FORBIDDEN], 1_000_000)
# So many orders must get past one that waits for a row. A single one might just have arrived first.
PASSERS = 3

# The adds to one key are of 1, 4, 16 and so on. So each digit of its value in base 4 says how often one has counted.
ADDS_PER_KEY = 30
BASE = 4

LIKED_KEYS = 3


@dataclass
class Span:
    start: float
    end: float

    def spans(self, other: "Span") -> bool:
        return self.start < other.start and other.end < self.end


@dataclass
class Attempt(Span):
    code: str  # "ok", a problem's code, or "no_answer"
    answer: Json = field(default_factory=dict)
    instance: int = 0

    def is_passed_by(self, other: "Attempt") -> bool:
        return other.code == "ok" and other.instance == self.instance and self.spans(other)


@dataclass
class Operation:
    """One request, and each time that it was sent."""

    name: str  # the last word of its route
    request: Json
    attempts: list[Attempt]

    @property
    def start(self) -> float:
        return self.attempts[0].start

    @property
    def end(self) -> float:
        return self.attempts[-1].end

    @property
    def code(self) -> str:
        return self.attempts[-1].code

    @property
    def answer(self) -> Json:
        return self.attempts[-1].answer

    @property
    def ok(self) -> bool:
        return self.code == "ok"

    @property
    def chances(self) -> int:
        """How many of its attempts may have taken effect."""
        return sum(attempt.code == "ok" or attempt.code in UNKNOWN for attempt in self.attempts)


@dataclass
class Fault:
    name: str
    start: float
    end: float
    loses_redis_data: bool = False
    instance: int = 0


@dataclass
class Tables:
    """The database, once everything has stopped."""

    stock: dict[int, int]
    sold_outside: dict[int, int]  # by another writer
    reservations: dict[str, str]  # each id's state
    stock_events: list[Json]
    orders: dict[int, str]  # the states of those that are no longer "placed"
    order_events: list[Json]
    views: dict[int, int]
    likes: dict[int, int]
    marks: set[tuple[str, int]]  # user and key
    fenced_writes: list[tuple[str, int]]  # name and token, in the order of their commits
    succeeded_ticks: list[int]
    job_effects: int


@dataclass
class History:
    operations: list[Operation]
    faults: list[Fault]
    tables: Tables
    row_locks: list[Span]  # another writer had the product LOCKED locked throughout each
    redis_connections: list[list[float]]  # when each instance opened one

    def all(self, *names: str) -> list[Operation]:
        return [operation for operation in self.operations if operation.name in names]

    def ok(self, *names: str) -> list[Operation]:
        return [operation for operation in self.all(*names) if operation.ok]

    def losses(self, start: float, end: float = float("inf")) -> int:
        """How often Redis may have lost data between two times."""
        return sum(fault.loses_redis_data and fault.start <= end and start <= fault.end for fault in self.faults)

    def reconnects_during(self, attempt: Attempt) -> bool:
        return any(attempt.start <= time <= attempt.end for time in self.redis_connections[attempt.instance])
