"""What the dashboard and the metrics say of a source that is blocked, and of those beside it."""

import pytest
from harness import concurrently, eventually, in_background
from harness.metrics import Metrics
from harness.shop import BY_DATA, Pool

COUPONS = '[stock.coupons]\ntable = "coupon"\nkey = "id"\nremaining = "stock"\n'
RENTALS = '[stock.rentals]\ntable = "product"\nkey = "sku"\nremaining = "stock"\n' + BY_DATA.format("stock")

pytestmark = pytest.mark.databases("mysql", "postgres")


@pytest.fixture
def serve(hotrow, db, redis, features):
    db.execute("CREATE TABLE coupon (id BIGINT PRIMARY KEY, stock INT)")
    db.insert("coupon", [(1, 10)])
    server = '[server]\ndeadline = "{}"\n'
    config = db.config + redis.config + features + COUPONS
    return lambda deadline, more="": hotrow.serve(server.format(deadline) + config + more)


def overview(shop):
    return shop.get("/dashboard/overview").ok()


def troubles(shop):
    return {each["source"]: each for each in overview(shop)["troubles"]}


def levels(shop):
    """By pool, the level of its first row, or None if that cannot be read."""
    return {pool["name"]: pool["rows"] and pool["rows"][0]["available"] for pool in overview(shop)["pools"]}


def lock_table(db, table, *, lets_readers_in=False):
    admin = db.transaction()
    if db.kind == "mysql":
        admin.execute(f"LOCK TABLES {table} {'READ' if lets_readers_in else 'WRITE'}")
    else:
        admin.execute(f"LOCK TABLE {table} IN {'' if lets_readers_in else 'ACCESS'} EXCLUSIVE MODE")
    return admin


def test_a_locked_table_is_reported_without_any_order_and_the_rest_stays_fresh(serve, db):
    shop = serve("1h", RENTALS)
    with lock_table(db, "product"):
        eventually(lambda: troubles(shop).keys() == {"stock/products", "stock/rentals"})
        first = troubles(shop)
        assert "has locked the table product" in first["stock/products"]["reason"]

        # Callers whose reads are stuck take all the connections that their table may have.
        readers = in_background(lambda: concurrently(lambda _: Pool(shop, "rentals").level_by_data("boots"), range(24)))
        eventually(lambda: db.sessions_that_wait() >= 16)
        Pool(shop, "coupons").reserve({1: 1}).ok()
        shop.post("/v1/jobs/tidy/pause").ok()
        eventually(lambda: levels(shop) == {"coupons": "9", "products": None, "rentals": None})
        eventually(lambda: overview(shop)["jobs"][0]["paused"])
        assert troubles(shop) == first
        metrics = Metrics(shop)
        assert metrics.value("hotrow_trouble_seconds", source="stock/products") > 0
        assert metrics.value("hotrow_trouble_seconds", source="stock/coupons") == 0
        assert metrics.value("hotrow_stock_holds", name="products") == 0
    readers.result()
    eventually(lambda: levels(shop).items() >= {"coupons": "9", "products": "100"}.items() and not troubles(shop))

    for table, source in [("coupon", "stock/coupons"), ("orders", "workflows/orders")]:
        with lock_table(db, table, lets_readers_in=True):
            eventually(lambda: troubles(shop).keys() == {source})


@pytest.mark.databases("postgres")
def test_a_read_that_runs_out_of_time_costs_only_its_own_figures(serve, db):
    shop = serve("1h")
    with lock_table(db, "hotrow_job"):
        assert "takes too long" in eventually(lambda: troubles(shop))["jobs"]["reason"]
        Pool(shop, "coupons").reserve({1: 1}).ok()
        eventually(lambda: levels(shop) == {"coupons": "9", "products": "100"})
        assert troubles(shop).keys() == {"jobs"}


def test_orders_that_wait_for_a_locked_row_and_then_fail_are_one_period_of_trouble(serve, db):
    shop = serve("2s")
    with db.transaction() as admin:
        admin.execute("UPDATE product SET stock = 99")
        order = in_background(lambda: Pool(shop).reserve({"boots": 1}))
        waiting = eventually(lambda: troubles(shop))
        assert waiting.keys() == {"stock/products"} and "boots" in waiting["stock/products"]["reason"]
        order.result().problem(503, "unavailable")
        Pool(shop).reserve({"boots": 1}).problem(503, "unavailable")
        assert Metrics(shop).value("hotrow_trouble_seconds", source="stock/products") >= 3
        assert levels(shop) == {"coupons": "10", "products": "100"}
    eventually(lambda: not troubles(shop))
