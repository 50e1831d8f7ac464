"""A pool over HTTP, and the plain table that most stock tests use."""

import json
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .database import Database
from .http import Http, Response
from .waiting import eventually, in_background

PRODUCTS = '[stock.products]\ntable = "product"\nkey = "id"\nremaining = "stock"\n'


def create_products(db: Database, levels: dict[int, int | None]) -> None:
    """The table of PRODUCTS."""
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT)")
    db.insert("product", levels.items())


def stock_levels(db: Database) -> dict[int, int]:
    return {key: level for key, level in db.query("SELECT id, stock FROM product")}


def codes(answers: Iterable[Response]) -> Counter[str]:
    return Counter(answer.code for answer in answers)


def outbox(db: Database, source: str = "stock/products") -> list[dict[str, Any]]:
    """The stored events, which must be numbered from 1 without a gap."""
    events: list[dict[str, Any]] = []
    rows = db.query("SELECT first_id, last_id, events FROM hotrow_event WHERE source = ? ORDER BY last_id", source)
    for first_id, last_id, lines in rows:
        assert first_id == len(events) + 1
        events += map(json.loads, lines.splitlines())
        assert last_id == len(events)
    return events


def restore_events(db: Database, last_id: int) -> None:
    """Takes the only source's events and relays back, as a backup from after that event would."""
    with db.transaction() as admin:
        admin.execute("UPDATE hotrow_source SET last_id = ?", last_id)
        admin.execute("DELETE FROM hotrow_event WHERE last_id > ?", last_id)
        admin.execute("UPDATE hotrow_relay SET last_id = ? WHERE last_id > ?", last_id, last_id)
        admin.commit()


class Pool:
    """`items` maps each key to its quantity, with a tuple for a composite key. An id is made up unless given."""

    def __init__(self, instance: Http, name: str = "products"):
        self.instance = instance
        self.path = f"/v1/stock/{name}"

    def reserve(self, items: dict[Any, Any], **fields: Any) -> Response:
        return self._with_items("reserve", items, fields)

    def restock(self, items: dict[Any, Any], **fields: Any) -> Response:
        return self._with_items("restock", items, fields)

    def confirm(self, id: str) -> Response:
        return self.instance.post(f"{self.path}/confirm", {"id": id})

    def extend(self, id: str, hold_ms: int) -> Response:
        return self.instance.post(f"{self.path}/extend", {"id": id, "hold_ms": hold_ms})

    def release(self, id: str, **fields: Any) -> Response:
        return self.instance.post(f"{self.path}/release", {"id": id, **fields})

    def reservation(self, id: str) -> Response:
        return self.instance.get(f"{self.path}/reservation", id=id)

    def state(self, id: str) -> str:
        return str(self.reservation(id).ok()["state"])

    def levels(self, *keys: object) -> Response:
        return self.instance.get(f"{self.path}/levels", key=[json.dumps(k) if type(k) is tuple else k for k in keys])

    def available(self, key: object) -> Any:
        return self.levels(key).ok()["levels"][0]["available"]

    def _with_items(self, route: str, items: dict[Any, Any], fields: dict[str, Any]) -> Response:
        lines = [{"key": key, "quantity": quantity} for key, quantity in items.items()]
        return self.instance.post(f"{self.path}/{route}", {"id": uuid.uuid4().hex, "items": lines, **fields})


def in_one_batch(db: Database, instance: Http, calls: Sequence[Callable[[], Response]]) -> list[Response]:
    """Keeps the instance's pools and workflows waiting until all of the calls are queued, or in its first batch."""

    def taken_in() -> float:
        lines = instance.get("/metrics").text.splitlines()
        counted = ("hotrow_queued_requests{", "hotrow_batch_size_sum{")
        return sum(float(line.split()[-1]) for line in lines if line.startswith(counted))

    before = taken_in()
    with db.transaction() as other_instance:
        other_instance.execute("UPDATE hotrow_source SET last_id = last_id")
        answers = [in_background(call) for call in calls]
        eventually(lambda: taken_in() >= before + len(calls))
    return [answer.result() for answer in answers]
