"""hotrow serve --testing."""

from datetime import datetime, timedelta

import pytest

from harness import Database, eventually, in_background
from harness.shop import HOUR_MS, PRODUCTS, Pool, create_products, stock_levels

VIEWS = '[counters.views]\ntable = "post"\nkey = "id"\ncolumn = "views"\nflush_every = "1h"\nonce_per = "1h"\n'
NIGHTLY = '[jobs.nightly]\nevery = "1d"\nsql = "UPDATE post SET nights = nights + 1"\n'


def create_shop(db):
    create_products(db, {1: 10})
    db.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views INT, nights INT)")
    db.insert("post", [(1, 0, 0)])


def time_between(earlier, later):
    return datetime.fromisoformat(later["created_at"]) - datetime.fromisoformat(earlier["created_at"])


def view(instance):
    return instance.post("/v1/counters/views/add", {"key": 1, "user": "kim"}).ok()["counted"]


def test_advance_answers_when_the_holds_and_jobs_that_fell_due_are_done(hotrow, db):
    create_shop(db)
    shop = hotrow.serve(db.config + PRODUCTS + NIGHTLY, "--testing")
    products = Pool(shop)
    first = products.reserve({1: 1}, id="short", hold_ms=HOUR_MS).ok()
    products.reserve({1: 2}, id="long", hold_ms=48 * HOUR_MS).ok()

    shop.post("/v1/testing/advance", {"ms": 24 * HOUR_MS}).ok()
    assert stock_levels(db) == {1: 8} and db.value("SELECT nights FROM post") == 1
    assert [products.state(id) for id in ("short", "long")] == ["expired", "held"]
    later = products.reserve({1: 1}).ok()
    assert timedelta(days=1) <= time_between(first, later) < timedelta(days=1, hours=1)
    for body in ({}, {"ms": -1}, {"ms": 2**62}):
        shop.post("/v1/testing/advance", body).problem(400, "invalid_request")


def test_reset_forgets_what_hotrow_has_stored_and_nothing_else(hotrow, db, redis, tmp_path):
    create_shop(db)
    shop = hotrow.serve(db.config + redis.config + PRODUCTS + VIEWS, "--testing")
    with Database.sqlite(tmp_path / "other.db") as other_db:
        create_shop(other_db)
        other = hotrow.serve(other_db.config + redis.config + VIEWS, "--testing")
    real = hotrow.serve(redis.config)
    for instance in (shop, other, real):
        instance.post("/v1/locks/acquire", {"name": "a", "lease_ms": HOUR_MS}).ok()
    assert view(shop) and view(other)
    first = Pool(shop).reserve({1: 1}, id="a", hold_ms=48 * HOUR_MS).ok()
    shop.post("/v1/testing/advance", {"ms": 24 * HOUR_MS}).ok()
    reader = in_background(lambda: shop.get("/v1/stock/products/events", after=1, wait_ms=HOUR_MS))

    shop.post("/v1/testing/reset").ok()
    assert stock_levels(db) == {1: 9} and db.value("SELECT views FROM post") == 0
    assert eventually(reader.done) and reader.result().code in ("ok", "gone")
    again = Pool(shop).reserve({1: 2}, id="a").ok()
    assert time_between(first, again) < timedelta(hours=1)
    assert [event["id"] for event in shop.get("/v1/stock/products/events").ok()["events"]] == ["1"]
    assert shop.get("/v1/counters/views/values", key=1).ok()["values"][0]["value"] == 0
    assert view(shop) and not view(other)
    assert [each.get("/v1/locks", name="a").ok()["holders"] for each in (shop, other, real)] == [0, 1, 1]


def test_reset_reaches_every_node_of_redis(hotrow, deployment):
    shop = hotrow.serve(deployment.config, "--testing")
    for _ in range(2):
        for name in "abcdefgh":
            shop.post("/v1/locks/acquire", {"name": name, "lease_ms": HOUR_MS}).ok()
        shop.post("/v1/testing/reset").ok()


@pytest.mark.parametrize("first, second", [([], ["--testing"]), (["--testing"], [])])
def test_a_database_is_for_tests_or_for_real(hotrow, db, first, second):
    create_shop(db)
    shop = hotrow.serve(db.config + PRODUCTS, *first)
    assert shop.get("/v1/info").ok()["testing"] == bool(first)
    assert shop.post("/v1/testing/reset").status == (200 if first else 404)
    refused = hotrow.run("serve", "--listen", "127.0.0.1:0", *second, config=db.config + PRODUCTS)
    assert refused.returncode == 1 and f"served with{'' if first else 'out'} --testing" in refused.stderr
