"""What the callers do. Each method that `Client.ROLES` lists is one turn of one kind of caller."""

import contextlib
import itertools
import random
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.chaos.history import ADDS_PER_KEY, BASE, INITIAL_STOCK, TRANSIENT, Attempt, Json, Operation
from harness.chaos.stage import INSTANCES, Stage
from harness.database import Connection
from harness.http import NoAnswer
from harness.recipes import DOCS
from harness.waiting import concurrently

_ROUTES = {
    **{name: f"POST /v1/stock/products/{name}" for name in ("reserve", "confirm", "release", "restock")},
    **{name: f"POST /v1/counters/views/{name}" for name in ("add", "flush")},
    **{name: f"POST /v1/locks/{name}" for name in ("acquire", "renew")},
    "unlock": "POST /v1/locks/release",
    "apply": "POST /v1/workflows/orders/apply",
    "events": "GET /v1/stock/products/events",
    "values": "GET /v1/counters/views/values",
}


@dataclass
class Crowd:
    """What the clients share."""

    stage: Stage
    operations: list[Operation] = field(default_factory=list)
    give_up_at: float = float("inf")
    ids: Iterator[int] = field(default_factory=itertools.count)
    orders: Iterator[int] = field(default_factory=itertools.count)
    adds: Iterator[int] = field(default_factory=itertools.count)
    viewed_key: int = 0


class Client:
    def __init__(self, crowd: Crowd, seed: str, instances: Sequence[int] = range(INSTANCES)):
        self.crowd = crowd
        self.instances = instances
        self.dice = random.Random(seed)
        self.cursor = 0

    def shop(self) -> None:
        order: Json = {"id": self._new_id(), "items": self._lines(most=3)}
        if self.dice.random() < 0.5:
            order["hold_ms"] = self.dice.randint(50, 1000)
        taken = self.call("reserve", order)
        if taken.ok and self.dice.random() < 0.2:
            self.call("reserve", order)
        if taken.ok and "hold_ms" in order and self.dice.random() < 0.6:
            self.call("confirm", {"id": order["id"]})
        if taken.chances and (not taken.ok or self.dice.random() < 0.6):
            self.call("release", {"id": order["id"]})
        if taken.code == "sold_out" and self.dice.random() < 0.5:
            self.call("restock", {"id": self._new_id(), "items": self._lines(most=10)})

    def contest(self) -> None:
        """Holds stock for an order, which is then confirmed and cancelled at once."""
        key = next(self.crowd.orders)
        if self.call("reserve", {"id": str(key), "items": self._lines(most=1), "hold_ms": 3_600_000}).ok:
            moves = [{"key": key, "action": action, "id": self._new_id()} for action in ("confirmed", "released")]
            concurrently(lambda move: self.call("apply", move), self.dice.sample(moves, 2))

    def follow(self) -> None:
        if (page := self.call("events", {"after": self.cursor, "wait_ms": 100})).ok:
            self.cursor += len(page.answer["events"])

    def view(self) -> Operation:
        self.crowd.viewed_key, place = key, _ = divmod(next(self.crowd.adds), ADDS_PER_KEY)
        id = {"id": self._new_id()} if self.dice.random() < 0.5 else {}
        return self.call("add", {"key": key, "by": BASE**place, **id})

    def count(self) -> None:
        key = self.crowd.viewed_key
        self.call("values", {"key": [key, max(key - 1, 0), self.dice.randint(0, key)]})
        if self.dice.random() < 0.1:
            self.call("flush", {})

    def lock(self) -> None:
        name, mode = self.dice.choice("ab"), self.dice.choice(["exclusive", "exclusive", "shared"])
        wanted = {"name": name, "mode": mode, "id": self._new_id(), "wait_ms": 500}
        if not (grant := self.call("acquire", {**wanted, "lease_ms": self.dice.choice([100, 400, 2500])})).ok:
            return
        handle = {"handle": grant.answer["handle"]}
        time.sleep(self.dice.choices([0.01, 0.1, 0.6], [20, 4, 1])[0])  # at times past the lease
        if self.dice.random() < 0.3:
            self.call("renew", handle)
        if mode == "exclusive" and self.dice.random() < 0.3:
            self._write_fenced(name, grant.answer["token"])
        self.call("unlock", handle)

    ROLES = [shop, shop, shop, contest, follow, view, view, count, lock, lock, lock, lock]

    def is_served(self) -> bool:
        """Whether a new call to each feature succeeds."""
        lines, order = self._lines(most=1), next(self.crowd.orders)
        calls = [
            self.call("restock", {"id": self._new_id(), "items": lines}),
            self.call("reserve", {"id": str(order), "items": lines, "hold_ms": 3_600_000}),
            self.call("apply", {"key": order, "action": "confirmed", "id": self._new_id()}),
            self.call("events", {"after": 0}),
            self.view(),
            self.call("flush", {}),
            self.call("values", {"key": [0]}),
        ]
        for name in "ab":
            grant = self.call("acquire", {"name": name, "mode": "exclusive", "wait_ms": 5000, "lease_ms": 2500})
            if not grant.ok:
                return False
            self._write_fenced(name, grant.answer["token"])
            calls += [self.call(step, {"handle": grant.answer["handle"]}) for step in ("renew", "unlock")]
        return all(call.ok for call in calls)

    def call(self, name: str, request: Json) -> Operation:
        """A request with an id is sent until its outcome is known. One that certainly failed may be left at that."""
        operation = Operation(name, request, [self._attempt(name, request)])
        while "id" in request and operation.code in TRANSIENT and time.monotonic() < self.crowd.give_up_at:
            if not operation.chances and self.dice.random() < 0.3:
                break
            time.sleep(0.1)
            operation.attempts.append(self._attempt(name, request))
        self.crowd.operations.append(operation)
        return operation

    def _attempt(self, name: str, request: Json) -> Attempt:
        number = self.dice.choice(self.instances)
        instance = self.crowd.stage.instances[number]
        method, path = _ROUTES[name].split()
        start = time.monotonic()
        try:
            response = instance.post(path, request) if method == "POST" else instance.get(path, **request)
        except NoAnswer as error:
            was_sent = not isinstance(error.__cause__, ConnectionRefusedError)
            return Attempt(start, time.monotonic(), "no_answer" if was_sent else "unavailable", instance=number)
        return Attempt(start, time.monotonic(), response.code, response.json, number)

    def _write_fenced(self, name: str, token: int) -> None:
        family = "MySQL and MariaDB" if self.crowd.stage.db.kind == "mysql" else "PostgreSQL and SQLite"
        (fence,) = re.findall(rf"-- {family}\n(.*?);", (DOCS / "locks.md").read_text(), re.DOTALL)
        with contextlib.suppress(*Connection.Error), self.crowd.stage.connect() as connection:
            connection.begin()
            connection.execute(fence, name, token)
            connection.insert("fenced (name, token)", [(name, token)])
            connection.commit()

    def _new_id(self) -> str:
        return f"id-{next(self.crowd.ids)}"

    def _lines(self, most: int) -> list[Json]:
        keys = self.dice.sample(list(INITIAL_STOCK), self.dice.randint(1, len(INITIAL_STOCK)))
        return [{"key": key, "quantity": self.dice.randint(1, most)} for key in keys]
