"""Stocktakes and write-offs, which know about open holds."""

from decimal import Decimal

import pytest
from harness import concurrently, eventually, in_background
from harness.shop import (
    CHECKOUT,
    HOUR_MS,
    PRODUCTS,
    Pool,
    Stock,
    claim,
    codes,
    create_checkout,
    create_products,
    event_types,
    outbox,
    stock_levels,
)

SHAPES = {"remaining": 'remaining = "a"', "on_hand": 'on_hand = "a"\nheld = "b"', "used": 'capacity = "a"\nused = "b"'}
STATUS = '\nstatus = { column = "status", available = "IN", sold_out = "OUT" }\n'


def serve_shape(hotrow, db, shape, units, column_type="INT"):
    """A pool whose product 1 has these units."""
    db.execute(f"CREATE TABLE product (id BIGINT PRIMARY KEY, a {column_type}, b INT, status VARCHAR(3))")
    db.insert("product", [(1, units, 0, "IN")])
    return Pool(hotrow.serve(db.config + PRODUCTS.replace('remaining = "stock"', SHAPES[shape]) + STATUS))


def figures(answer):
    (item,) = answer.ok()["items"]
    return item["before"], item["after"], item["held"]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_count_includes_the_held_units(hotrow, db, shape):
    def level():
        return pool.available(1), db.value("SELECT status FROM product")

    pool = serve_shape(hotrow, db, shape, 100)
    pool.reserve({1: 10}).ok()
    pool.reserve({1: 25}, id="a", hold_ms=HOUR_MS).ok()
    pool.reserve({1: 5}, id="b", user="kim", hold_ms=HOUR_MS).ok()
    pool.amend("a", {1: 20}).ok()
    pool.amend("b", {1: 10}).ok()
    assert (figures(pool.adjust(count={1: 40})), level()) == ((90, 40, 30), (10, "IN"))
    assert (figures(pool.adjust(count={1: 40})), level()) == ((40, 40, 30), (10, "IN"))
    assert (figures(pool.adjust(by={1: -10})), level()) == ((40, 30, 30), (0, "OUT"))
    assert (figures(pool.adjust(count={1: 12})), level()) == ((30, 12, 30), (-18, "OUT"))
    pool.reserve({1: 1}).problem(409, "sold_out")
    pool.confirm("b").ok()
    pool.extend("a", 1).ok()
    eventually(lambda: level() == (2, "IN"))
    assert (figures(pool.adjust(count={1: 0})), level()) == ((2, 0, 0), (0, "OUT"))
    assert (figures(pool.adjust(by={1: 7})), level()) == ((0, 7, 0), (7, "IN"))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_claimed_hold_counts_as_sold(hotrow, db, shape):
    """The hold's other pool has a record that is rejected, which keeps hotrow from finishing the claim."""
    create_checkout(db)
    db.execute("CREATE TABLE part (id BIGINT PRIMARY KEY, a INT, b INT)")
    db.insert("part", [(1, 100, 0)])
    db.execute("CREATE UNIQUE INDEX one_use ON coupon_use (code)")
    db.insert("coupon_use (code, user_id)", [("WELCOME", "lee")])
    shop = hotrow.serve(f'{db.config}{CHECKOUT}[stock.parts]\ntable = "part"\nkey = "id"\n{SHAPES[shape]}')
    pool = Pool(shop, "parts")
    Stock(shop).reserve({"parts": {1: 20}, "coupons": {"WELCOME": 1}}, id="paid", user="kim", hold_ms=HOUR_MS).ok()
    pool.reserve({1: 10}, hold_ms=HOUR_MS).ok()
    assert claim(db, "coupons", "paid")
    assert figures(pool.adjust(count={1: 40})) == (80, 40, 10)
    assert pool.available(1) == 30
    db.execute("DELETE FROM coupon_use")
    pool.release_some("paid", {1: 1}).ok()
    assert (figures(pool.adjust(by={1: 0})), pool.available(1)) == ((41, 41, 10), 31)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_count_replaces_a_fraction_and_a_difference_keeps_it(hotrow, db, shape):
    pool = serve_shape(hotrow, db, shape, 10.25, "DECIMAL(10, 2)")
    pool.reserve({1: 2}, hold_ms=HOUR_MS).ok()
    assert figures(pool.adjust(by={1: -11})) == (10.25, -0.75, 2)
    assert figures(pool.adjust(count={1: 3}, id="up")) == (-0.75, 3, 2)
    assert figures(pool.adjust(count={1: 3}, id="up")) == (-0.75, 3, 2)
    assert pool.available(1) == 1
    db.execute("UPDATE product SET a = a + 0.5")
    assert figures(pool.adjust(count={1: 3})) == (3.5, 3, 2)
    assert Decimal(db.value("SELECT a FROM product")) == (1 if shape == "remaining" else 3)


def test_a_count_includes_the_holds_of_another_pool_on_the_same_column(hotrow, db):
    create_products(db, {1: 100})
    shop = hotrow.serve(db.config + PRODUCTS + PRODUCTS.replace("products", "gifts"))
    Pool(shop, "gifts").reserve({1: 30}, id="a", hold_ms=HOUR_MS).ok()
    assert figures(Pool(shop).adjust(count={1: 40})) == (100, 40, 30)
    Pool(shop, "gifts").release("a").ok()
    assert stock_levels(db) == {1: 40}


def test_an_unlimited_row_stays_unlimited(hotrow, db):
    pool = serve_shape(hotrow, db, "used", None)
    pool.reserve({1: 2}, hold_ms=HOUR_MS).ok()
    assert "unlimited" in pool.adjust(count={1: 5}).problem(400, "invalid_request")["detail"]
    assert figures(pool.adjust(by={1: -5})) == (None, None, 2)
    assert db.query("SELECT a, b, status FROM product") == [(None, 2, "IN")]


def test_an_adjustment_is_applied_once_and_shares_its_ids_with_orders(pool, db):
    db.execute("UPDATE product SET stock = NULL WHERE id = 3")
    first = pool.adjust(count={1: 4, 3: 2}, by={2: -3}, id="take", actor="kim").ok()
    assert first["items"] == [
        {"key": 1, "before": 10, "after": 4, "held": 0},
        {"key": 3, "before": 0, "after": 2, "held": 0},
        {"key": 2, "before": 10, "after": 7, "held": 0},
    ]
    assert (first["actor"], first["replayed"]) == ("kim", False)
    assert outbox(db) == [{"type": "stock.adjusted", "subject": "take", "data": first}]
    pool.reserve({1: 1}, id="order").ok()
    assert pool.adjust(count={3: 2, "01": 4}, by={2: -3}, id="take", actor="kim").ok() == first | {"replayed": True}
    for different in [
        pool.adjust(count={1: 4, 3: 2}, by={2: -3}, id="take"),
        pool.adjust(count={1: 4, 3: 2}, id="take", actor="kim"),
        pool.adjust(count={1: 4}, by={2: -3, 3: 2}, id="take", actor="kim"),
        pool.adjust(by={1: 1}, id="order"),
        pool.reserve({1: 4}, id="take"),
        pool.restock({1: 4}, id="take"),
        pool.release("take"),
    ]:
        different.problem(422, "id_reused")
    pool.reservation("take").problem(404, "not_found")
    assert pool.reservations(user="kim").ok()["reservations"] == []
    assert stock_levels(db) == {1: 3, 2: 7, 3: 2}


def test_adjustments_among_holds_each_see_the_ones_before(pool, db):
    calls = [lambda: pool.adjust(by={1: 1}), lambda: pool.reserve({1: 1}, hold_ms=HOUR_MS)] * 5
    assert codes(concurrently(lambda call: call(), calls)) == {"ok": 10}
    holds, seen = 0, []
    for event in outbox(db):
        if event["type"] == "reservation.held":
            holds += 1
        else:
            (item,) = event["data"]["items"]
            assert item["held"] == holds
            seen.append(item["after"])
    assert (seen, stock_levels(db)[1]) == ([11, 12, 13, 14, 15], 10)


@pytest.mark.databases("mysql", "postgres")
def test_a_count_waits_for_its_row_and_delays_no_other(hotrow, db):
    create_products(db, {1: 10, 2: 10})
    pool = Pool(hotrow.serve('[server]\ndeadline = "60s"\n' + db.config + PRODUCTS))
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = 7 WHERE id = 1")
    waiting = in_background(lambda: pool.adjust(count={1: 5}))
    for _ in range(5):
        pool.adjust(by={2: -1}).ok()
    admin.commit()
    assert (figures(waiting.result()), stock_levels(db)) == ((7, 5, 0), {1: 5, 2: 5})


def test_bad_adjustments_are_refused_and_change_nothing(hotrow, db):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock BIGINT CHECK (stock >= 0))")
    db.insert("product", [(1, 10), (2, 10)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    for bad, words in [
        ({"key": 2}, "either count or by"),
        ({"key": 2, "count": 1, "by": 1}, "either count or by"),
        ({"key": 2, "count": -1}, "items[1].count"),
        ({"key": 2, "count": 1.5}, "items[1].count"),
        ({"key": 2, "by": 2**63}, "items[1].by"),
        ({"key": 2, "quantity": 1}, "quantity"),
        ({"count": 1}, "items[1].key"),
        ({"key": "01", "count": 1}, "same row"),
        ({"key": 1, "by": 2**63 - 1}, "same row"),
    ]:
        answer = pool.instance.post(f"{pool.path}/adjust", {"id": "a", "items": [{"key": 1, "by": 1}, bad]})
        assert words in answer.problem(400, "invalid_request")["detail"]
    pool.adjust().problem(400, "invalid_request")
    assert "actor" in pool.adjust(by={1: 1}, actor="").problem(400, "invalid_request")["detail"]
    assert pool.adjust(count={1: 5, 9: 5}).problem(404, "unknown_key")["keys"] == [9]
    for impossible in -11, 2**63 - 1, -(2**63):
        pool.adjust(by={1: 1, 2: impossible}).problem(422, "rejected")
    Pool(pool.instance, "goods").adjust(by={1: 1}).problem(404, "not_found")
    assert (stock_levels(db), event_types(db)) == ({1: 10, 2: 10}, [])
