"""A caller that records every attempt."""

import contextlib
import itertools
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.chaos.history import TRANSIENT, Attempt, Json, Operation, Span
from harness.chaos.testbed import INSTANCES, Testbed
from harness.database import Connection
from harness.http import NoAnswer

_TASK_CALLS = ("enqueue", "cancel task", "claim runs", "renew runs", "finish runs")
_ROUTES = {
    **{name: f"POST /v1/stock/{{pool}}/{name}" for name in ("reserve", "confirm", "amend", "release", "restock")},
    "refund": "POST /v1/stock/{pool}/release",  # of some units
    "reservation": "GET /v1/stock/{pool}/reservation",
    **{name: f"POST /v1/counters/views/{name}" for name in ("add", "flush")},
    **{name: f"POST /v1/locks/{name}" for name in ("acquire", "renew")},
    **{name: f"POST /v1/rooms/sale/{name}" for name in ("join", "leave")},
    "buy": "POST /v1/stock/tickets/reserve",  # behind the room
    **{name: f"POST /v1/jobs/{{pool}}/{name.split()[0]}" for name in _TASK_CALLS},
    "like": "POST /v1/counters/likes/add",
    "unlock": "POST /v1/locks/release",
    "status": "GET /v1/locks",
    "apply": "POST /v1/workflows/orders/apply",
    "events": "GET /v1/stock/products/events",
    "values": "GET /v1/counters/views/values",
}
_CLAIM = "UPDATE hotrow_reservation SET state = 'claimed' WHERE pool = ? AND id = ? AND state = 'held'"


@dataclass
class Workload:
    """What the clients share."""

    testbed: Testbed
    operations: list[Operation] = field(default_factory=list)
    row_locks: list[Span] = field(default_factory=list)
    give_up_at: float = float("inf")
    ids: Iterator[int] = field(default_factory=itertools.count)
    orders: Iterator[int] = field(default_factory=itertools.count)
    adds: Iterator[int] = field(default_factory=itertools.count)
    viewed_key: int = 0


class Client:
    def __init__(self, workload: Workload, seed: str, instances: Sequence[int] = range(INSTANCES)):
        self.workload = workload
        self.instances = instances
        self.rng = random.Random(seed)
        self.user = self.new_id()
        self.cursor = 0
        self.spent_handles: dict[str, Json] = {}  # its last for each lock
        self.late_runs: list[str] = []  # the handles whose results it has kept back

    def of_one_instance(self) -> "Client":
        return Client(self.workload, str(self.rng.random()), [self.rng.choice(self.instances)])

    def new_id(self) -> str:
        return f"id-{next(self.workload.ids)}"

    def call(self, name: str, request: Json, pool: str = "products") -> Operation:
        return self.finish(self.try_once(name, request, pool))

    def try_once(self, name: str, request: Json, pool: str = "products") -> Operation:
        """It is recorded only by finish()."""
        return Operation(name, request, [self._attempt(name, request, pool)], pool)

    def finish(self, operation: Operation) -> Operation:
        """A request with an id is sent until its outcome is known. One that certainly failed may be left at that."""
        name, request = operation.name, operation.request
        while "id" in request and operation.code in TRANSIENT and time.monotonic() < self.workload.give_up_at:
            if not operation.chances and self.rng.random() < 0.3:
                break
            time.sleep(0.1)
            operation.attempts.append(self._attempt(name, request, operation.pool))
        self.workload.operations.append(operation)
        return operation

    def _attempt(self, name: str, request: Json, pool: str) -> Attempt:
        if name == "claim":
            return self._claim(request["id"], pool)
        number = self.rng.choice(self.instances)
        instance = self.workload.testbed.instances[number]
        method, path = _ROUTES[name].format(pool=pool).replace("//", "/").split()
        start = time.monotonic()
        try:
            response = instance.post(path, request) if method == "POST" else instance.get(path, **request)
        except NoAnswer as error:
            was_sent = not isinstance(error.__cause__, ConnectionRefusedError)
            return Attempt(start, time.monotonic(), "no_answer" if was_sent else "unavailable", instance=number)
        return Attempt(start, time.monotonic(), response.code, response.json, number)

    def _claim(self, id: str, pool: str) -> Attempt:
        """In a transaction of its own, which is at times slow to commit."""
        start, code = time.monotonic(), "unavailable"
        with contextlib.suppress(*Connection.Error), self.workload.testbed.connect() as connection:
            connection.begin()
            is_claimed = connection.execute(_CLAIM, pool, id) == 1
            time.sleep(self.rng.choices([0, 0.05, 0.6], [10, 4, 1])[0])
            code = "no_answer"
            connection.commit()
            code = "ok" if is_claimed else "wrong_state"
        return Attempt(start, time.monotonic(), code)
