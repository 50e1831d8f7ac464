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
# The pools use the same keys, so that units which return to the wrong pool find a row there.
POOLS = {"products": INITIAL_STOCK, "coupons": {1: 30, 2: 30, 3: 10}, "points": {1: 50, 2: 50, 3: 50}}
NO_POOL = ""
# So many orders must get past one that waits for a row. A single one might just have arrived first.
PASSERS = 3

# The adds to one key are of 1, 4, 16 and so on. So each digit of its value in base 4 says how often one has counted.
ADDS_PER_KEY = 30
BASE = 4

LIKED_KEYS = 3

ROOM_RATE, ROOM_CAPACITY = 5, 2
ROOM_PASS = 3  # in seconds, and so also the time within which a user must poll
# The statement of the first stores the id of its task.
SQL_JOB, WORKER_JOB = "note", "remind"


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
    pool: str = "products"  # the one in its route, if it is about stock; or the job in its route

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

    def lines(self, pool: str) -> dict[int, int]:
        """The quantity that it asks for each key of that pool."""
        items = self.request.get("items", ())
        return {line["key"]: line["quantity"] for line in items if line.get("pool", self.pool) == pool}


@dataclass
class Fault:
    name: str
    start: float
    end: float
    loses_redis_data: bool = False
    instance: int = 0


@dataclass
class PoolTables:
    stock: dict[int, int]  # the units that are available
    reservations: dict[str, str]  # each id's state
    events: list[Json]
    sold_outside: dict[int, int] = field(default_factory=dict)  # by another writer
    held: dict[int, int] | None = None  # if a column has the units on hold


@dataclass
class Tables:
    """The database, once everything has stopped."""

    pools: dict[str, PoolTables]
    orders: dict[int, str]  # the states of those that are no longer "placed"
    order_events: list[Json]
    views: dict[int, int]
    likes: dict[int, int]
    marks: set[tuple[str, int]]  # user and key
    fenced_writes: list[tuple[str, int]]  # name and token, in the order of their commits
    succeeded_ticks: list[int]
    job_effects: int
    tasks: dict[str, str]  # each id's state; no two jobs share an id
    task_effects: list[str]

    @property
    def products(self) -> PoolTables:
        return self.pools["products"]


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
