"""A table or a store that is blocked keeps only the calls that need it, and those only until their deadline."""

import time

import pytest
from harness import concurrently, eventually, in_background
from harness.shop import BY_DATA, PRODUCTS, Pool, codes, create_products

COUPONS = '[stock.coupons]\ntable = "coupon"\nkey = "id"\nremaining = "stock"\n'
VIEWS = '[counters.views]\ntable = "post"\nkey = "id"\ncolumn = "views"\nflush_every = "1h"\n'
UNSHARED_READS = PRODUCTS + BY_DATA.format("stock")
DEADLINE = 3
SERVER = f'[server]\ndeadline = "{DEADLINE}s"\n'

pytestmark = pytest.mark.databases("mysql", "postgres")


def lock_table(db, table):
    """Keeps readers out too, until the session that it returns is closed."""
    admin = db.transaction()
    admin.execute(f"LOCK TABLES {table} WRITE" if db.kind == "mysql" else f"LOCK TABLE {table}")
    return admin


def timed(call):
    start = time.monotonic()
    return call(), time.monotonic() - start


def behind_another(call):
    """The answer and the seconds of a call that is nearly late when the batch before it is given up."""
    first = in_background(call)
    time.sleep(0.3)
    second = timed(call)
    first.result()
    return second


@pytest.fixture
def counting(hotrow, db, private_redis):
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT)")
    db.insert("post", [(1, 0)])
    return hotrow.serve(SERVER + db.config + private_redis.config + VIEWS)


@pytest.mark.parametrize("callers", [24, 64])
def test_an_alter_behind_a_report_keeps_only_its_own_pools_readers(hotrow, db, callers):
    create_products(db, {1: 10})
    db.execute("CREATE TABLE coupon (id BIGINT PRIMARY KEY, stock INT)")
    db.insert("coupon", [(1, 10)])
    shop = hotrow.serve('[server]\ndeadline = "60s"\n' + db.config + UNSHARED_READS + COUPONS)
    report, admin = db.transaction(), db.connect()
    report.query("SELECT * FROM product")
    alter = in_background(lambda: admin.execute("ALTER TABLE product ADD COLUMN note INT"))
    try:
        eventually(db.sessions_that_wait)
        readers = in_background(lambda: concurrently(lambda _: Pool(shop).level_by_data(1), range(callers)))
        eventually(lambda: db.sessions_that_wait() > 16)

        Pool(shop, "coupons").reserve({1: 1}).ok()
        assert Pool(shop, "coupons").available(1) == 9
        shop.get("/v1/stock/products/events").ok()
        shop.get("/readyz").ok()
        assert not readers.done()
    finally:
        report.commit()
        alter.result()
    assert codes(readers.result()) == {"ok": callers}


def test_a_read_of_a_locked_counter_ends_by_its_deadline(db, counting):
    with lock_table(db, "post"):
        answer, seconds = behind_another(lambda: counting.get("/v1/counters/views/values", key=1))
    answer.problem(503, "unavailable")
    assert seconds < DEADLINE + 1


@pytest.mark.databases("sqlite")
def test_an_add_to_a_silent_redis_ends_by_its_deadline(counting, private_redis):
    counting.post("/v1/counters/views/add", {"key": 1}).ok()
    private_redis.server.freeze()
    try:
        answer, seconds = behind_another(lambda: counting.post("/v1/counters/views/add", {"key": 1}))
    finally:
        private_redis.server.thaw()
    assert answer.code in ("unavailable", "outcome_unknown")
    assert seconds < DEADLINE + 1


def test_a_wait_for_events_ends_one_deadline_after_its_wait(hotrow, db):
    create_products(db, {1: 10})
    shop = hotrow.serve(SERVER + db.config + PRODUCTS)
    reader = in_background(lambda: timed(lambda: shop.get("/v1/stock/products/events", wait_ms=1000)))
    time.sleep(0.7)
    with lock_table(db, "hotrow_source"):
        answer, seconds = reader.result()
    answer.problem(503, "unavailable")
    assert seconds < 1 + DEADLINE + 1


def test_many_pools_on_one_locked_table_leave_the_other_tables_their_reads(hotrow, db):
    names = "abcdef"
    db.execute(f"CREATE TABLE product (id BIGINT PRIMARY KEY, {', '.join(f'{name} INT' for name in names)})")
    db.execute("CREATE TABLE coupon (id BIGINT PRIMARY KEY, stock INT)")
    db.insert("product", [(1,) * 7])
    db.insert("coupon", [(1, 10)])
    pools = "".join(
        f'[stock.{name}]\ntable = "product"\nkey = "id"\nremaining = "{name}"\n{BY_DATA.format(name)}' for name in names
    )
    shop = hotrow.serve('[server]\ndeadline = "60s"\n' + db.config + pools + COUPONS)
    with lock_table(db, "product"):
        callers = [Pool(shop, name) for name in names * 18]
        readers = in_background(lambda: concurrently(lambda pool: pool.level_by_data(1), callers, workers=108))
        eventually(lambda: db.sessions_that_wait() >= 16)
        for _ in range(50):
            assert Pool(shop, "coupons").available(1) == 10
    assert codes(readers.result()) == {"ok": 108}


@pytest.mark.databases("postgres")
def test_a_job_takes_the_place_of_an_idle_connection_when_the_server_gives_no_more(hotrow, private_db):
    db = private_db
    create_products(db, {1: 10})
    user, url = db.new_user()
    db.execute(f"GRANT hotrow TO {user}")
    job = '[jobs.refill]\ncron = "@yearly"\nsql = "UPDATE product SET stock = 11"\n'
    shop = hotrow.serve('[server]\ndeadline = "60s"\n' + db.config_for(url) + UNSHARED_READS + job)
    db.execute(f"ALTER USER {user} CONNECTION LIMIT 8")
    with lock_table(db, "product"):
        readers = in_background(lambda: concurrently(lambda _: Pool(shop).level_by_data(1), range(16)))
        shop.wait_for_log("the database refuses another connection")
    assert codes(readers.result()) == {"ok": 16}
    shop.post("/v1/jobs/refill/run").ok()
    eventually(lambda: db.value("SELECT stock FROM product") == 11)
