"""Promise W1, and what each setting of a workflow does."""

from collections import Counter

import pytest
from harness import NoAnswer, concurrently, eventually, in_background
from harness.recipes import recipe
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels

ORDERS = PRODUCTS + recipe("workflows.md", "[workflows.orders]")


class Orders:
    def __init__(self, instance):
        self.instance = instance
        self.pool = Pool(instance)

    def apply(self, key, action, **fields):
        return self.instance.post("/v1/workflows/orders/apply", {"key": key, "action": action, **fields})

    def history(self, key):
        return self.instance.get("/v1/workflows/orders/history", key=key)


@pytest.fixture
def shop(hotrow, db):
    """shop(n) gives orders 0 to n - 1, all placed, each with one of 1,000 units."""

    def start(count, **reserved):
        create_products(db, {1: 1000})
        db.execute(
            "CREATE TABLE orders (id BIGINT PRIMARY KEY, status SMALLINT, type VARCHAR(10), fee INT, version INT,"
            f" cancelled_by VARCHAR(20), cancelled_at {db.datetime}, CHECK (cancelled_by <> 'nobody'))"
        )
        db.insert("orders (id, status, type)", [(n, 0, "DELIVERY") for n in range(count)])
        orders = Orders(hotrow.serve(db.config + ORDERS))
        concurrently(lambda n: orders.pool.reserve({1: 1}, id=n, **reserved).ok(), range(count))
        return orders

    return start


def test_customer_and_store_cancel_at_once_and_stock_comes_back_once(shop, hotrow, db):
    sides = {"customer": shop(1000), "store": Orders(hotrow.serve(db.config + ORDERS))}
    calls = [(n, actor) for n in range(1000) for actor in sides]
    answers = concurrently(lambda call: sides[call[1]].apply(call[0], "cancel", actor=call[1]), calls)
    cancelled_by = dict(db.query("SELECT id, cancelled_by FROM orders WHERE status = 4 AND version = 1"))
    for (n, actor), answer in zip(calls, answers):
        if actor == cancelled_by[n]:
            assert answer.ok()["to"] == "cancelled"
        else:
            lost = answer.problem(409, "wrong_state")
            assert (lost["state"], lost["last"]["actor"]) == ("cancelled", cancelled_by[n])
    assert stock_levels(db) == {1: 1000}
    assert len(outbox(db, "workflows/orders")) == 1000
    assert Counter(event["type"] for event in outbox(db))["reservation.released"] == 1000


def test_one_transition_from_twenty_clients_happens_once(shop, db):
    orders = shop(1)
    assert Counter(concurrently(lambda _: orders.apply(0, "cancel").code, range(20))) == {"ok": 1, "wrong_state": 19}
    assert db.query("SELECT status, version FROM orders") == [(4, 1)]
    assert stock_levels(db) == {1: 1000}
    assert [event["type"] for event in outbox(db)] == ["reservation.confirmed", "reservation.released"]
    assert len(outbox(db, "workflows/orders")) == 1


def test_a_customer_who_loses_to_the_confirmation_can_cancel_for_a_fee(shop, db):
    orders = shop(100, hold_ms=600_000)

    def race(n):
        confirming = in_background(lambda: orders.apply(n, "confirm", actor="store"))
        if n == 0:
            confirming.result()
        cancelled = orders.apply(n, "cancel", actor="customer")
        assert {confirming.result().code, cancelled.code} == {"ok", "wrong_state"}
        if cancelled.code == "ok":
            return 0
        assert cancelled.json["state"] == "confirmed"
        assert (cancelled.json["last"]["action"], cancelled.json["last"]["actor"]) == ("confirm", "store")
        orders.apply(n, "cancel_with_fee", actor="customer", expect="confirmed").ok()
        return 3000

    fees = concurrently(race, range(100))
    assert db.column("SELECT fee FROM orders ORDER BY id") == fees
    assert db.value("SELECT COUNT(cancelled_at) FROM orders") == 100
    assert stock_levels(db) == {1: 1000}
    history = orders.history(0).ok()
    assert history["state"] == "cancelled"
    assert [(step["action"], step["from"], step["to"], step["actor"]) for step in history["transitions"]] == [
        ("confirm", "placed", "confirmed", "store"),
        ("cancel_with_fee", "confirmed", "cancelled", "customer"),
    ]


def test_an_id_gets_the_same_answer_again(shop, db):
    orders = shop(2)
    first = orders.apply(0, "confirm", id="a", actor=7, data={"n": 1}).ok()
    orders.apply(0, "cancel_with_fee").ok()
    assert orders.apply("00", "confirm", id="a", actor="7", data={"n": 1}).ok() == first | {"replayed": True}
    orders.apply(1, "confirm", id="a", actor=7, data={"n": 1}).problem(422, "id_reused")
    orders.apply(0, "confirm", id="a", actor=8, data={"n": 1}).problem(422, "id_reused")
    assert outbox(db, "workflows/orders")[0] == {"type": "workflow.applied", "subject": "0", "data": first}


def test_refusals_change_nothing(shop, db):
    orders = shop(4, hold_ms=600_000)
    db.execute("UPDATE orders SET type = 'PICKUP', status = 1 WHERE id = 1")
    db.execute("UPDATE orders SET status = 9 WHERE id = 2")
    db.execute("INSERT INTO orders (id, status) VALUES (4, NULL), (5, 0)")
    orders.pool.extend("3", 1).ok()
    eventually(lambda: orders.pool.state("3") == "expired")
    before = db.query("SELECT * FROM orders ORDER BY id")

    orders.apply(0, "cancle").problem(404, "not_found")
    orders.apply(0, "cancel", expect="plased").problem(400, "invalid_request")
    assert orders.apply(0, "cancel", expect="confirmed").problem(409, "wrong_state")["state"] == "placed"
    orders.apply(0, "cancel", actor="nobody").problem(422, "rejected")
    assert orders.apply(1, "cancel_with_fee").problem(409, "wrong_state")["state"] == "confirmed"
    assert orders.apply(2, "cancel").problem(409, "wrong_state")["state"] == "9"
    orders.apply(3, "confirm").problem(409, "wrong_state")
    assert orders.apply(4, "cancel").problem(409, "wrong_state")["state"] is None
    orders.apply(5, "cancel").problem(404, "not_found")
    assert orders.apply(6, "cancel").problem(404, "unknown_key")["keys"] == [6]
    orders.history(6).problem(404, "unknown_key")
    assert db.query("SELECT * FROM orders ORDER BY id") == before
    assert stock_levels(db) == {1: 997}
    assert outbox(db, "workflows/orders") == []

    orders.apply(5, "confirm", reservation=None).ok()
    orders.apply(3, "cancel", reservation="2").ok()
    assert stock_levels(db) == {1: 998}


def test_a_guard_sees_what_the_transition_before_it_set(hotrow, db):
    db.execute("CREATE TABLE orders (id VARCHAR(9) PRIMARY KEY, status VARCHAR(9), courier INT, gone INT)")
    db.insert("orders", [(f"o{n}", "OPEN", None, None) for n in range(10)] + [("old", "OPEN", None, 1)])
    orders = Orders(hotrow.serve(db.config + """
        [workflows.orders]
        table = "orders"
        key = "id"
        column = "status"
        where = "gone IS NULL"
        include = ["id"]
        actions.take = { from = "OPEN", to = "OPEN", where = "courier IS NULL", set = { courier = ":actor" } }
    """))
    answers = concurrently(lambda n: orders.apply(f"o{n // 20}", "take", actor=n), range(200))
    winners = {answer.json["row"]["id"]: int(answer.json["actor"]) for answer in answers if answer.code == "ok"}
    assert Counter(answer.code for answer in answers) == {"ok": 10, "wrong_state": 190}
    assert dict(db.query("SELECT id, courier FROM orders WHERE gone IS NULL")) == winners
    orders.apply("old", "take").problem(404, "unknown_key")


@pytest.mark.databases("mysql", "postgres")
@pytest.mark.parametrize("lock", ["UPDATE orders SET fee = 1 WHERE id = 0", "UPDATE product SET stock = stock + 0"])
def test_a_locked_row_delays_only_the_transitions_that_need_it(shop, db, lock):
    orders = shop(20)
    admin = db.transaction()
    admin.execute(lock)
    waiting = in_background(lambda: orders.apply(0, "cancel"))
    for n in range(1, 20):
        orders.apply(n, "cancel", reservation=None).ok()
    assert not waiting.done()
    admin.commit()
    waiting.result().ok()
    assert stock_levels(db) == {1: 981}


@pytest.mark.parametrize("point, committed", [("workflow.before_commit", False), ("workflow.after_commit", True)])
def test_a_crash_keeps_the_state_and_the_stock_together(shop, hotrow, db, point, committed):
    orders = shop(1)
    doomed = hotrow.serve(db.config + ORDERS, crash_at=point)
    with pytest.raises(NoAnswer):
        Orders(doomed).apply(0, "cancel", id="a")
    doomed.wait_for_crash()
    assert (db.value("SELECT status FROM orders"), stock_levels(db)[1]) == ((4, 1000) if committed else (0, 999))
    assert orders.apply(0, "cancel", id="a").ok()["replayed"] == committed
    assert stock_levels(db) == {1: 1000}
