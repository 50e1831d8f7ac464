"""Promises S3 and S7: other writers, large orders, damaged data and expiry leave an order its turn."""

import threading
import time
import uuid

import pytest
from harness import concurrently, eventually, in_background
from harness.shop import PRODUCTS, Pool, codes, create_products, in_one_batch, outbox, stock_levels

PATIENT = '[server]\ndeadline = "60s"\n'
CLAIM = "UPDATE hotrow_reservation SET state = 'claimed' WHERE pool = 'products' AND id = ? AND state = 'held'"


def create_order_lines(db):
    db.execute("CREATE TABLE line (ref VARCHAR(40), product BIGINT, FOREIGN KEY (product) REFERENCES product (id))")


def never_free_together(db, keys, stop):
    """Three writers queue for each row, so that the rows are never all free."""

    def write(key):
        with db.connect() as writer:
            while not stop.is_set():
                writer.begin()
                writer.execute("UPDATE product SET stock = stock WHERE id = ?", key)
                writer.execute("INSERT INTO line VALUES ('writer', ?)", key)
                time.sleep(0.05)
                writer.commit()

    return in_background(lambda: concurrently(write, list(keys) * 3))


@pytest.mark.databases("mysql", "postgres")
def test_a_cart_gets_past_writers_that_keep_each_of_its_rows_busy(hotrow, db):
    keys, stop = [2, 9, 10, 11], threading.Event()
    create_products(db, dict.fromkeys(keys, 100))
    create_order_lines(db)
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    writers = never_free_together(db, keys, stop)
    try:
        eventually(lambda: db.value("SELECT COUNT(*) FROM line") >= 24)
        for _ in range(3):
            pool.reserve(dict.fromkeys(keys, 1)).ok()
    finally:
        stop.set()
    writers.result()
    assert stock_levels(db) == dict.fromkeys(keys, 97)


@pytest.mark.databases("mysql")
def test_a_cart_gets_past_buyers_whose_foreign_keys_lock_its_rows(hotrow, db):
    keys, stop = [1, 2, 3, 4], threading.Event()
    create_products(db, dict.fromkeys(keys, 10**6))
    create_order_lines(db)
    pool = Pool(hotrow.serve(db.config + PRODUCTS))

    def buy(key):
        with db.connect() as buyer:
            while not stop.is_set():
                id = uuid.uuid4().hex
                pool.reserve({key: 1}, id=id, hold_ms=600_000).ok()
                buyer.begin()
                assert buyer.execute(CLAIM, id) == 1
                buyer.execute("INSERT INTO line VALUES (?, ?)", id, key)
                time.sleep(0.05)
                buyer.commit()

    buyers = in_background(lambda: concurrently(buy, keys * 6))
    try:
        eventually(lambda: db.value("SELECT COUNT(*) FROM line") >= 48)
        assert codes(concurrently(lambda _: pool.reserve(dict.fromkeys(keys, 1)), range(12), workers=3)) == {"ok": 12}
    finally:
        stop.set()
    buyers.result()


@pytest.mark.databases("postgres")
def test_a_cart_waits_for_its_rows_in_key_order_and_not_for_long(hotrow, db):
    create_products(db, {9: 10, 10: 10, 11: 10})
    pool = Pool(hotrow.serve(PATIENT + db.config + PRODUCTS))
    short, long = db.transaction(), db.transaction()
    short.execute("UPDATE product SET stock = stock WHERE id = 11")
    cart = in_background(lambda: pool.reserve({9: 1, 10: 1, 11: 1}))
    eventually(db.sessions_that_wait)
    long.execute("UPDATE product SET stock = stock WHERE id = 10")
    short.commit()

    def free_rows():
        return db.column("SELECT id FROM product ORDER BY id FOR UPDATE SKIP LOCKED")

    eventually(lambda: free_rows() == [11])  # it has 9, and waits for 10
    pool.reserve({9: 1}).ok()
    assert free_rows() == [9, 11] and not cart.done()
    long.commit()
    cart.result().ok()


@pytest.mark.databases("mysql", "postgres")
def test_an_order_behind_its_callers_own_transaction_is_told_which(hotrow, db):
    create_products(db, {1: 10})
    create_order_lines(db)
    shop = hotrow.serve('[server]\ndeadline = "4s"\n' + db.config + PRODUCTS)
    with db.transaction() as caller:
        if db.kind == "mysql":
            caller.execute("INSERT INTO line VALUES ('a', 1)")
            holder = f"connection {caller.value('SELECT CONNECTION_ID()')} has locked"
        else:
            caller.execute("UPDATE product SET stock = stock")
            holder = f"backend process {caller.value('SELECT pg_backend_pid()')} has locked"
        detail = Pool(shop).reserve({1: 1}).problem(503, "unavailable")["detail"]
    assert holder in detail and "the row 1 of stock/products" in detail and "the caller's own" in detail
    shop.wait_for_log(holder)


@pytest.mark.databases("postgres")
def test_large_orders_leave_small_ones_their_room_and_their_turn(hotrow, db):
    lines = dict.fromkeys(range(5000), 1)
    create_products(db, dict.fromkeys(lines, 100))
    shop = hotrow.serve('[server]\ndeadline = "3m"\n' + db.config + PRODUCTS)
    shop.timeout = 200
    with db.transaction() as other_instance:
        other_instance.execute("UPDATE hotrow_source SET last_id = last_id")
        large = [in_background(lambda: Pool(shop).reserve(lines)) for _ in range(12)]
        eventually(lambda: any(order.done() for order in large), timeout=120)
        small = in_background(lambda: Pool(shop).reserve({1: 1}, id="small"))
        queued = 'hotrow_queued_requests{source="stock/products"} 10'  # and one large order is in flight
        eventually(lambda: small.done() or queued in shop.get("/metrics").text)
    small.result().ok()
    assert set(codes(order.result() for order in large)) == {"ok", "overloaded"}
    assert [event["subject"] for event in outbox(db)].index("small") <= 2


@pytest.mark.parametrize("body", ["{not json", "[]", '{"items": 7}', '{"items": [{}]}'])
def test_a_damaged_reservation_fails_alone(hotrow, db, body):
    create_products(db, {1: 100})
    shop = hotrow.serve(db.config + PRODUCTS)
    pool = Pool(shop)
    for id in "damaged", "whole":
        pool.reserve({1: 1}, id=id, hold_ms=600_000).ok()
    db.execute("UPDATE hotrow_reservation SET body = ? WHERE id = 'damaged'", body)
    calls = [lambda: pool.release("damaged")] + [lambda: pool.reserve({1: 1})] * 10
    release, *orders = in_one_batch(db, shop, calls)
    assert '"damaged" is damaged' in release.problem(422, "rejected")["detail"]
    assert codes(orders) == {"ok": 10}

    db.execute("UPDATE hotrow_reservation SET time_ms = 0 WHERE state = 'held'")
    eventually(lambda: stock_levels(db) == {1: 89})
    shop.wait_for_log('cannot finish the hold "damaged"')


def add_due_holds(db, count, key):
    body = f'{{"items":[{{"key":{key},"quantity":1}}],"hold_ms":1}}'
    rows = [(f"{key}-{n:05}", "products", "held", key, body) for n in range(count)]
    with db.transaction() as admin:
        for first in range(0, count, 500):
            values = ", ".join("('%s', '%s', '%s', %d, '%s')" % row for row in rows[first:first + 500])
            admin.execute(f"INSERT INTO hotrow_reservation (id, pool, state, time_ms, body) VALUES {values}")
        admin.commit()


def test_one_instance_expires_a_crowd_of_holds_and_another_takes_over(hotrow, db):
    create_products(db, {1: 0, 2: 10})
    doomed = hotrow.serve(db.config + PRODUCTS, crash_at="stock.after_commit:2")
    add_due_holds(db, 4000, key=1)
    doomed.wait_for_crash()
    assert 0 < stock_levels(db)[1] < 4000 and db.value("SELECT expiry_lease_ms FROM hotrow_source") > 0

    db.execute("UPDATE hotrow_source SET expiry_lease_ms = expiry_lease_ms + 600000")
    before = stock_levels(db)[1]
    pools = [Pool(hotrow.serve(db.config + PRODUCTS)) for _ in range(2)]
    for pool in pools:
        pool.reserve({2: 1}).ok()
    time.sleep(1.5)  # three rounds of expiry
    assert stock_levels(db)[1] == before

    db.execute("UPDATE hotrow_source SET expiry_lease_ms = 1")
    eventually(lambda: stock_levels(db)[1] == 4000)
    assert sum(event["type"] == "reservation.expired" for event in outbox(db)) == 4000


@pytest.mark.databases("mysql", "postgres")
def test_due_holds_of_a_locked_row_do_not_hide_the_others(hotrow, db):
    create_products(db, {1: 0, 2: 0})
    hotrow.serve(PATIENT + db.config + PRODUCTS)
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = stock WHERE id = 1")
    add_due_holds(db, 2500, key=1)
    add_due_holds(db, 10, key=2)
    eventually(lambda: stock_levels(db) == {1: 0, 2: 10})
    admin.commit()
    eventually(lambda: stock_levels(db) == {1: 2500, 2: 10})


@pytest.mark.databases("postgres")
def test_holds_that_could_not_expire_come_back_quickly_once_they_can(hotrow, db):
    create_products(db, {1: 0})
    db.execute("ALTER TABLE product ADD CONSTRAINT is_empty CHECK (stock = 0)")
    shop = hotrow.serve(db.config + PRODUCTS)
    add_due_holds(db, 100, key=1)
    eventually(lambda: shop.log.count("cannot finish") >= 100)
    db.execute("ALTER TABLE product DROP CONSTRAINT is_empty")
    eventually(lambda: stock_levels(db) == {1: 100})
