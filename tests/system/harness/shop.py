"""Stock over HTTP, and the tables that most stock tests use."""

import json
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .database import Connection, Database
from .http import Http, Response
from .waiting import eventually, in_background

PRODUCTS = '[stock.products]\ntable = "product"\nkey = "id"\nremaining = "stock"\n'
# With this setting, reads of levels share no query. Each takes a connection, and must give some data.
BY_DATA = 'available = "CASE WHEN :data IS NULL THEN 0 ELSE t.{} END"\n'
HOUR_MS = 3_600_000

# A pool of each shape. Lines added right after it are further settings of `products`.
CHECKOUT = f"""
[stock.coupons]
table = "coupon"
key = "code"
used = "issued"
capacity = "total"
per_user = 1
record.table = "coupon_use"
record.values = {{ code = ":key", user_id = ":user", order_id = ":id" }}

[stock.points]
table = "wallet"
key = "user_id"
on_hand = "balance"
held = "frozen"

{PRODUCTS}"""


def create_products(db: Database, levels: dict[int, int | None]) -> None:
    """The table of PRODUCTS."""
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT)")
    db.insert("product", levels.items())


def create_checkout(db: Database) -> None:
    """The tables of CHECKOUT: 10 each of products 1 to 3, 5 of the coupon WELCOME, and 1,000 points for kim and lee."""
    create_products(db, {1: 10, 2: 10, 3: 10})
    db.execute("CREATE TABLE coupon (code VARCHAR(20) PRIMARY KEY, issued INT, total INT)")
    db.execute(f"CREATE TABLE coupon_use (id {db.serial_key}, code VARCHAR(20), user_id VARCHAR(20), order_id TEXT)")
    db.execute("CREATE TABLE wallet (user_id VARCHAR(20) PRIMARY KEY, balance INT, frozen INT)")
    db.insert("coupon", [("WELCOME", 0, 5)])
    db.insert("wallet", [("kim", 1000, 0), ("lee", 1000, 0)])


def claim(caller: Connection, pool: str, id: str) -> bool:
    """Claims a hold with the statement that the manual gives."""
    statement = "UPDATE hotrow_reservation SET state = 'claimed' WHERE pool = ? AND id = ? AND state = 'held'"
    return caller.execute(statement, pool, id) == 1


def quantities(answer: dict[str, Any]) -> dict[Any, Any]:
    """The `items` of a reservation or of a change, in the form that Pool or Stock takes."""
    found: dict[Any, Any] = {}
    for line in answer["items"]:
        (found.setdefault(line["pool"], {}) if "pool" in line else found)[line["key"]] = line["quantity"]
    return found


def stock_levels(db: Database) -> dict[int, int]:
    return {key: level for key, level in db.query("SELECT id, stock FROM product")}


def codes(answers: Iterable[Response]) -> Counter[str]:
    return Counter(answer.code for answer in answers)


def expand_events(text: str) -> Iterator[dict[str, Any]]:
    """Of one row of hotrow_event, as docs/internals.md describes it."""
    above: list[str] = []
    for line in text.split("\n")[:-1]:
        stored = re.findall(r"\t|[^\t,]*,|[^\t,]+", line)
        above = [above[place] if field == "\t" else field for place, field in enumerate(stored)]
        full = "".join(above)
        subject = full.partition('","subject":')[2].partition(',"data":')[0]
        yield json.loads(full.replace("\x01", subject))


def outbox(db: Database, source: str = "stock/products") -> list[dict[str, Any]]:
    """The stored events, which must be numbered from 1 without a gap."""
    events: list[dict[str, Any]] = []
    rows = db.query("SELECT first_id, last_id, events FROM hotrow_event WHERE source = ? ORDER BY last_id", source)
    for first_id, last_id, lines in rows:
        assert first_id == len(events) + 1
        events += expand_events(lines if isinstance(lines, str) else lines.decode())
        assert last_id == len(events)
    return events


def event_types(db: Database, pool: str = "products") -> list[str]:
    """Of a pool's stored events, without the part before the dot."""
    return [event["type"].partition(".")[2] for event in outbox(db, f"stock/{pool}")]


def restore_events(db: Database, last_id: int) -> None:
    """Takes the only source's events and relays back, as a backup from after that event would."""
    with db.transaction() as admin:
        admin.execute("UPDATE hotrow_source SET last_id = ?", last_id)
        admin.execute("DELETE FROM hotrow_event WHERE last_id > ?", last_id)
        admin.execute("UPDATE hotrow_relay SET last_id = ? WHERE last_id > ?", last_id, last_id)
        admin.commit()


class Stock:
    """The routes without a pool. `items` maps each pool's name to a Pool's `items`. An id is made up unless given."""

    def __init__(self, instance: Http):
        self.instance = instance
        self.path = "/v1/stock"

    def reserve(self, items: dict[Any, Any], **fields: Any) -> Response:
        return self._with_items("reserve", items, fields)

    def reserve_lines(self, *lines: dict[str, Any], **fields: Any) -> Response:
        """With the lines as the route takes them, for those that have `any` or `data`."""
        return self.instance.post(f"{self.path}/reserve", {"id": uuid.uuid4().hex, "items": lines, **fields})

    def amend_lines(self, id: str, *lines: dict[str, Any], **fields: Any) -> Response:
        body = {"id": id, "change": uuid.uuid4().hex, "items": lines, **fields}
        return self.instance.post(f"{self.path}/amend", body)

    def confirm(self, id: str) -> Response:
        return self.instance.post(f"{self.path}/confirm", {"id": id})

    def extend(self, id: str, hold_ms: int) -> Response:
        return self.instance.post(f"{self.path}/extend", {"id": id, "hold_ms": hold_ms})

    def amend(self, id: str, items: dict[Any, Any], **fields: Any) -> Response:
        return self._with_items("amend", items, {"id": id, "change": uuid.uuid4().hex, **fields})

    def release(self, id: str, **fields: Any) -> Response:
        return self.instance.post(f"{self.path}/release", {"id": id, **fields})

    def release_some(self, id: str, items: dict[Any, Any], **fields: Any) -> Response:
        return self._with_items("release", items, {"id": id, "change": uuid.uuid4().hex, **fields})

    def reservation(self, id: str) -> Response:
        return self.instance.get(f"{self.path}/reservation", id=id)

    def state(self, id: str) -> str:
        return str(self.reservation(id).ok()["state"])

    def _lines(self, items: dict[Any, Any]) -> list[dict[str, Any]]:
        return [
            {"pool": pool, "key": key, "quantity": quantity}
            for pool, some in items.items()
            for key, quantity in some.items()
        ]

    def _with_items(self, route: str, items: dict[Any, Any], fields: dict[str, Any]) -> Response:
        body = {"id": uuid.uuid4().hex, "items": self._lines(items), **fields}
        return self.instance.post(f"{self.path}/{route}", body)


class Pool(Stock):
    """`items` maps each key to its quantity, with a tuple for a composite key. An id is made up unless given."""

    def __init__(self, instance: Http, name: str = "products"):
        super().__init__(instance)
        self.path += f"/{name}"

    def restock(self, items: dict[Any, Any], **fields: Any) -> Response:
        return self._with_items("restock", items, fields)

    def adjust(
        self, *, count: dict[Any, Any] | None = None, by: dict[Any, Any] | None = None, **fields: Any
    ) -> Response:
        lines = [{"key": key, "count": number} for key, number in (count or {}).items()]
        lines += [{"key": key, "by": number} for key, number in (by or {}).items()]
        return self.instance.post(f"{self.path}/adjust", {"id": uuid.uuid4().hex, "items": lines, **fields})

    def reservations(self, **query: object) -> Response:
        return self.instance.get(f"{self.path}/reservations", **query)

    def levels(self, *keys: object) -> Response:
        return self.instance.get(f"{self.path}/levels", key=[json.dumps(k) if type(k) is tuple else k for k in keys])

    def level_by_data(self, key: object) -> Response:
        return self.instance.get(f"{self.path}/levels", key=key, data="{}")

    def available(self, key: object) -> Any:
        return self.levels(key).ok()["levels"][0]["available"]

    def _lines(self, items: dict[Any, Any]) -> list[dict[str, Any]]:
        return [{"key": key, "quantity": quantity} for key, quantity in items.items()]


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
