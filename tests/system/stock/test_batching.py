"""Requests that share a transaction get what they would get one by one. tests/cpp has the same as a property."""

from functools import partial

import pytest
from harness.shop import PRODUCTS, Pool, codes, create_products, in_one_batch, stock_levels


def order_at_once(db, pool, keys):
    return in_one_batch(db, pool.instance, [partial(pool.reserve, {key: 1}) for key in keys])


def test_a_condition_on_the_count_sees_the_orders_before_it(hotrow, db):
    create_products(db, {1: 10})
    pool = Pool(hotrow.serve(db.config + PRODUCTS + 'where = "stock > 5"'))
    assert codes(order_at_once(db, pool, [1] * 10)) == {"ok": 5, "unknown_key": 5}
    assert stock_levels(db) == {1: 5}


def test_an_included_count_is_as_it_was_at_the_orders_own_turn(hotrow, db):
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, stock INT, version INT)")
    db.insert("product", [(1, 100, 0)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS + 'include = "stock"\nversion = "version"'))
    seen = [answer.ok()["items"][0]["row"]["stock"] for answer in order_at_once(db, pool, [1] * 60)]
    assert sorted(seen) == list(range(41, 101))
    assert db.query("SELECT stock, version FROM product") == [(40, 60)]


def test_a_condition_sees_the_orders_before_it_through_a_view(hotrow, db):
    create_products(db, {1: 10, 2: 10})
    db.execute("CREATE VIEW warehouse AS SELECT SUM(stock) AS units FROM product")
    pool = Pool(hotrow.serve(db.config + PRODUCTS + 'where = "(SELECT units FROM warehouse) > 14"'))
    assert codes(order_at_once(db, pool, [1, 2] * 6)) == {"ok": 6, "unknown_key": 6}


@pytest.mark.databases("sqlite", "postgres")  # a trigger of MySQL cannot change its own table
def test_an_order_sees_what_a_trigger_takes_for_the_orders_before_it(hotrow, db):
    create_products(db, {1: 100, 2: 6, 3: 1})
    gift = "UPDATE product SET stock = stock - OLD.stock + NEW.stock WHERE id = 2;"
    if db.kind == "postgres":
        db.execute(f"CREATE FUNCTION gift() RETURNS trigger AS 'BEGIN {gift} RETURN NULL; END' LANGUAGE plpgsql")
    action = f"BEGIN {gift} END" if db.kind == "sqlite" else "EXECUTE FUNCTION gift()"
    db.execute(f"CREATE TRIGGER gift AFTER UPDATE ON product FOR EACH ROW WHEN (NEW.id = 1) {action}")
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    order_at_once(db, pool, [3] + [1] * 6 + [2] * 6)
    left = 6
    for event in pool.instance.get("/v1/stock/products/events").ok()["events"]:
        key = event["data"]["items"][0]["key"]
        assert key != 2 or left > 0
        left -= key != 3
    assert stock_levels(db) == {1: 94, 2: left, 3: 0}


def assert_one_booking_a_room(hotrow, db, guard):
    instance = hotrow.serve(
        db.config + '[workflows.bookings]\ntable = "booking"\nkey = "id"\ncolumn = "state"\n'
        f'actions.confirm = {{ from = "placed", to = "confirmed", where = "{guard}" }}'
    )
    calls = [partial(instance.post, "/v1/workflows/bookings/apply", {"key": n, "action": "confirm"}) for n in range(9)]
    assert codes(in_one_batch(db, instance, calls)) == {"ok": 3, "wrong_state": 6}
    assert db.column("SELECT room FROM booking WHERE state = 'confirmed' ORDER BY room") == [0, 1, 2]


def test_a_guard_on_other_rows_sees_the_transitions_before_it(hotrow, db):
    db.execute("CREATE TABLE booking (id INT PRIMARY KEY, room INT, state VARCHAR(20))")
    db.insert("booking", [(n, n // 3, "placed") for n in range(9)])
    guard = "NOT EXISTS (SELECT 1 FROM booking b WHERE b.room = booking.room AND b.state = 'confirmed')"
    assert_one_booking_a_room(hotrow, db, guard)


@pytest.mark.databases("sqlite", "postgres")
def test_a_transition_sees_what_a_trigger_does_for_those_before_it(hotrow, db):
    db.execute("CREATE TABLE booking (id INT PRIMARY KEY, room INT, state VARCHAR(20))")
    db.insert("booking", [(n, n // 3, "placed") for n in range(9)])
    decline = "UPDATE booking SET state = 'declined' WHERE room = NEW.room AND state = 'placed';"
    if db.kind == "postgres":
        db.execute(f"CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN {decline} RETURN NULL; END $$ LANGUAGE plpgsql")
    action = f"BEGIN {decline} END" if db.kind == "sqlite" else "EXECUTE FUNCTION f()"
    db.execute(f"CREATE TRIGGER decline AFTER UPDATE ON booking FOR EACH ROW WHEN (NEW.state = 'confirmed') {action}")
    assert_one_booking_a_room(hotrow, db, "")
