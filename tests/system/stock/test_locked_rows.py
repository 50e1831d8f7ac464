"""Promise S3: what someone else has locked, or a frozen instance, keeps only the orders that need it."""

import signal
import threading

import pytest
from harness import concurrently, eventually, in_background
from harness.shop import PRODUCTS, Pool, codes, create_products, stock_levels

PATIENT = '[server]\ndeadline = "60s"\n'


def slow_down(postgres, writes, seconds):
    body = f"BEGIN PERFORM pg_sleep({seconds}); RETURN NEW; END"
    postgres.execute(f"CREATE FUNCTION dawdle() RETURNS trigger AS '{body}' LANGUAGE plpgsql")
    postgres.execute(f"CREATE TRIGGER slow BEFORE {writes} FOR EACH ROW EXECUTE FUNCTION dawdle()")


@pytest.mark.databases("mysql", "postgres")
def test_locked_rows_delay_only_the_orders_that_need_them(hotrow, db):
    locked = range(1, 41)  # more rows than hotrow has connections
    create_products(db, dict.fromkeys([0, *locked], 100))
    pool = Pool(hotrow.serve(PATIENT + db.config + PRODUCTS))
    admin = db.transaction()
    for key in locked:
        admin.execute("UPDATE product SET stock = 50 WHERE id = ?", key)
    waiting = [in_background(lambda key=key: pool.reserve({0: 1, key: 1, key % 40 + 1: 1})) for key in locked]
    for _ in range(50):
        pool.reserve({0: 1}).ok()
    assert not any(order.done() for order in waiting)
    admin.commit()
    assert codes(order.result() for order in waiting) == {"ok": 40}
    assert stock_levels(db) == {0: 10} | dict.fromkeys(locked, 48)


@pytest.mark.databases("mysql", "postgres")
def test_locked_rows_leave_the_others_a_connection_though_the_server_gives_few(hotrow, private_db):
    db, locked = private_db, range(1, 9)
    create_products(db, dict.fromkeys([0, *locked], 100))
    user, url = db.new_user()
    db.execute(f"GRANT ALL ON hotrow.* TO {user}" if db.kind == "mysql" else f"GRANT hotrow TO {user}")
    pool = Pool(shop := hotrow.serve(PATIENT + db.config_for(url) + PRODUCTS))
    db.execute(f"ALTER USER {user} WITH {'MAX_USER_CONNECTIONS' if db.kind == 'mysql' else 'CONNECTION LIMIT'} 3")
    admin = db.transaction()
    for key in locked:
        admin.execute("UPDATE product SET stock = 50 WHERE id = ?", key)
    waiting = [in_background(lambda key=key: pool.reserve({key: 1})) for key in locked]
    for _ in range(50):
        pool.reserve({0: 1}).ok()
    shop.wait_for_log("the database refuses another connection")
    assert codes(concurrently(lambda _: pool.levels(0), range(50))) == {"ok": 50}
    admin.commit()
    assert codes(order.result() for order in waiting) == {"ok": 8}


@pytest.mark.databases("postgres")
def test_busy_pools_let_reads_have_their_turn_at_a_single_connection(hotrow, private_db):
    db, names, stop = private_db, "abcd", threading.Event()
    create_products(db, {1: 10**9})
    slow_down(db, "UPDATE ON product", 0.1)
    user, url = db.new_user()
    db.execute(f"GRANT hotrow TO {user}")
    shop = hotrow.serve(db.config_for(url) + "".join(PRODUCTS.replace("products", name) for name in names))
    db.execute(f"ALTER USER {user} CONNECTION LIMIT 1")
    db.query("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = ?", user)
    eventually(lambda: Pool(shop, "a").levels(1).ok())

    def buy(name):
        while not stop.is_set():
            Pool(shop, name).reserve({1: 1}).ok()

    buyers = in_background(lambda: concurrently(buy, names * 4))
    try:
        shop.wait_for_log("the database refuses another connection")
        for _ in range(20):
            Pool(shop, "a").levels(1).ok()
    finally:
        stop.set()
    buyers.result()


@pytest.fixture
def blocked(hotrow, db):
    """An instance, the transaction that has locked its one product, and an order that waits for that."""
    create_products(db, {1: 10})
    shop = hotrow.serve(PATIENT + db.config + PRODUCTS)
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = 5")
    order = in_background(lambda: Pool(shop).reserve({1: 1}))
    eventually(db.sessions_that_wait)
    return shop, admin, order


@pytest.mark.databases("postgres")
def test_an_order_for_a_locked_row_that_is_then_deleted_is_told(blocked):
    _, admin, order = blocked
    admin.execute("DELETE FROM product")
    admin.commit()
    order.result().problem(404, "unknown_key")


@pytest.mark.databases("postgres")
def test_shutting_down_finishes_an_order_for_a_locked_row(blocked):
    shop, admin, order = blocked
    shop.send_signal(signal.SIGTERM)
    shop.wait_for_log("finishing what is in flight")
    admin.commit()
    order.result().ok()
    assert shop.wait() == 0


@pytest.mark.databases("postgres")
def test_an_order_that_has_waited_for_a_row_keeps_its_whole_deadline(blocked):
    _, admin, order = blocked
    slow_down(admin, "INSERT ON hotrow_event", 4)
    admin.commit()
    order.result().ok()


@pytest.mark.databases("postgres")
def test_a_wait_for_a_row_that_gets_no_answer_is_given_up_before_its_order(hotrow, db, proxy):
    create_products(db, {1: 10})
    network = proxy(db)
    pool = Pool(hotrow.serve('[server]\ndeadline = "30s"\n' + network.config + PRODUCTS))
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = 5")
    waiting = network.delay_reply(rb'OF "product"\n;', 60)
    order = in_background(lambda: pool.reserve({1: 1}))
    waiting.wait()
    admin.commit()
    order.result().ok()


@pytest.mark.databases("postgres")
def test_a_row_that_a_policy_bars_from_locking_is_not_tried_without_pause(hotrow, private_db, proxy):
    db = private_db
    create_products(db, {1: 10})
    user, url = db.new_user()
    db.execute(f"GRANT ALL ON SCHEMA public TO {user}; GRANT ALL ON product TO {user}")
    db.execute("ALTER TABLE product ENABLE ROW LEVEL SECURITY")
    db.execute("CREATE POLICY reading ON product FOR SELECT USING (true)")
    network = proxy(db)
    config = '[server]\ndeadline = "2s"\n' + db.config_for(url.replace(f":{db.server.port}/", f":{network.port}/"))
    Pool(hotrow.serve(config + PRODUCTS)).reserve({1: 1}).problem(503, "unavailable")
    assert 1 <= network.sent.count(b'OF "product" SKIP LOCKED') <= 50  # ten tries a second, of two each


def test_an_order_for_a_locked_row_is_unavailable_at_its_deadline(hotrow, db):
    create_products(db, {1: 10})
    pool = Pool(hotrow.serve('[server]\ndeadline = "1500ms"\n' + db.config + PRODUCTS))
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = 5")
    pool.reserve({1: 1}, id="a").problem(503, "unavailable")
    admin.commit()
    assert not pool.reserve({1: 1}, id="a").ok()["replayed"]
    assert stock_levels(db) == {1: 4}


@pytest.mark.databases("mysql", "postgres")
def test_an_overdue_hold_on_a_locked_row_cannot_be_confirmed(pool, db):
    pool.reserve({1: 1}, id="a", hold_ms=600_000).ok()
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = stock + 1 WHERE id = 1")
    pool.extend("a", 1).ok()
    eventually(lambda: pool.reserve({1: 1}, id="a", hold_ms=600_000).code == "wrong_state")
    assert pool.confirm("a").problem(409, "wrong_state")["state"] == "expired"
    admin.commit()
    eventually(lambda: stock_levels(db)[1] == 11)


@pytest.fixture
def members_only(hotrow, db):
    """A pool whose sales refer to members 1 and 2."""
    create_products(db, {1: 1000})
    db.execute("CREATE TABLE member (id INT PRIMARY KEY)")
    db.insert("member", [(1,), (2,)])
    db.execute("CREATE TABLE sale (ref VARCHAR(40), member INT, FOREIGN KEY (member) REFERENCES member (id))")
    record = 'record = { table = "sale", values = { ref = ":id", member = ":user" } }'
    return Pool(hotrow.serve(PATIENT + db.config + PRODUCTS + record))


@pytest.mark.databases("mysql", "postgres")
def test_a_lock_behind_a_foreign_key_delays_only_the_order_that_meets_it(members_only, db):
    admin = db.transaction()
    admin.query("SELECT id FROM member WHERE id = 1 FOR UPDATE")
    waiting = in_background(lambda: members_only.reserve({1: 1}, user=1))
    assert codes(concurrently(lambda _: members_only.reserve({1: 1}, user=2), range(60), workers=4)) == {"ok": 60}
    assert not waiting.done()
    admin.commit()
    waiting.result().ok()
    assert stock_levels(db) == {1: 939}


@pytest.mark.databases("mysql", "postgres")
def test_a_crowd_that_meets_a_lock_behind_a_foreign_key_lets_the_others_through(members_only, db):
    crowd = 6 if db.kind == "mysql" and not db.is_mariadb else 100  # on MySQL each costs a second
    admin, other_instance = db.transaction(), db.transaction()
    admin.query("SELECT id FROM member WHERE id = 1 FOR UPDATE")
    other_instance.execute("UPDATE hotrow_source SET last_id = last_id")  # so that all meet in one batch
    orders = [in_background(lambda n=n: members_only.reserve({1: 1}, user=1 + n % 2)) for n in range(2 * crowd)]
    members_only.available(1)
    other_instance.rollback()
    assert codes(order.result() for order in orders[1::2]) == {"ok": crowd}
    assert not any(order.done() for order in orders[::2])
    admin.commit()
    assert codes(order.result() for order in orders) == {"ok": 2 * crowd}
    assert stock_levels(db) == {1: 1000 - 2 * crowd}


@pytest.mark.databases("mysql", "postgres")
def test_reads_that_give_up_on_a_locked_table_leave_no_sessions_behind(hotrow, db):
    create_products(db, {1: 10})
    pool = Pool(hotrow.serve('[server]\ndeadline = "2s"\n' + db.config + PRODUCTS))
    admin = db.transaction()
    admin.execute("LOCK TABLES product WRITE" if db.kind == "mysql" else "LOCK TABLE product")
    reads = in_background(lambda: concurrently(lambda _: pool.levels(1), range(8)))
    eventually(db.sessions_that_wait)
    assert codes(reads.result()) == {"unavailable": 8}
    eventually(lambda: not db.sessions_that_wait())


@pytest.mark.databases("mysql", "postgres")
def test_the_server_ends_the_transaction_of_a_frozen_instance(pool, hotrow, db, proxy):
    network = proxy(db)
    frozen = hotrow.serve(network.config + PRODUCTS)
    locking = network.delay_reply(rb"hotrow_source WHERE", 2)
    order = in_background(lambda: Pool(frozen).reserve({1: 1}, id="frozen"))
    locking.wait()
    frozen.freeze()
    try:
        eventually(lambda: pool.reserve({1: 1}, id="other").code == "ok")
    finally:
        frozen.thaw()
    assert order.result().code in ("ok", "unavailable", "outcome_unknown")
    pool.reserve({1: 1}, id="frozen").ok()
    assert stock_levels(db)[1] == 8


@pytest.mark.databases("postgres")
def test_the_server_gives_up_sending_a_large_answer_to_a_frozen_instance(hotrow, db):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT, manual TEXT)")
    db.execute("INSERT INTO product VALUES (1, 10, ''), (2, 10, repeat('x', 30000000))")
    config = '[server]\ndeadline = "30s"\n' + db.config + PRODUCTS + 'include = ["manual"]'
    frozen, other = hotrow.serve(config), hotrow.serve(config)
    sending = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'ClientWrite'"

    def freeze_in_mid_answer():
        """It can miss, since an instance waits for the pool for only a second at a time."""
        frozen.thaw()
        with db.transaction() as gate:
            gate.execute("UPDATE hotrow_source SET last_id = last_id")
            in_background(lambda: Pool(frozen).reserve({2: 1}))
            eventually(db.sessions_that_wait)
            frozen.freeze()
        return eventually(lambda: db.value(f"SELECT COUNT(*) FROM {sending}"), timeout=4)

    try:
        eventually(freeze_in_mid_answer)
        Pool(other).reserve({1: 1}).ok()
    finally:
        frozen.thaw()
