"""The gate turns losers away without SQL's locks, and never changes who wins."""

import itertools
from collections import Counter
from itertools import takewhile

import pytest
from harness import concurrently, deployments, eventually, in_background
from harness.recipes import recipe
from harness.shop import PRODUCTS, Pool, codes, create_products, stock_levels

GATED = PRODUCTS + "gate = true\n"


def test_a_hundred_coupons_go_to_a_hundred_users_though_redis_is_wiped(hotrow, db, private_redis):
    window = f"starts_at {db.datetime}, ends_at {db.datetime}"
    db.execute(f"CREATE TABLE coupon (id INT PRIMARY KEY, issued INT, total INT, {window})")
    db.execute(f"CREATE TABLE coupon_issue (coupon_id INT, user_id INT, issued_at {db.datetime})")
    db.execute("INSERT INTO coupon (id, issued, total) VALUES (1, 0, 100)")
    config = db.config + private_redis.config + recipe("stock.md", "[stock.coupons]") + "gate = true"
    pools = [Pool(hotrow.serve(config), "coupons") for _ in range(2)]
    wins = itertools.count(1)

    def click(n):
        code = pools[n % 2].reserve({1: 1}, user=n // 3).code
        if code == "ok" and next(wins) in (30, 60):
            private_redis.client.flushall()
        return code

    answers = Counter(concurrently(click, range(3000)))
    assert answers["ok"] == 100 and set(answers) == {"ok", "limit_reached", "sold_out"}
    assert db.query("SELECT COUNT(*), COUNT(DISTINCT user_id) FROM coupon_issue") == [(100, 100)]
    assert db.value("SELECT issued FROM coupon") == 100


def test_losers_and_retries_are_answered_while_every_lock_is_taken(hotrow, db, redis):
    create_products(db, {1: 2})
    pool = Pool(hotrow.serve(db.config + redis.config + GATED))
    won = pool.reserve({1: 2}, id="winner").ok()
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = stock")
    admin.execute("UPDATE hotrow_source SET last_id = last_id")
    for answer in concurrently(lambda _: pool.reserve({1: 1}), range(100)):
        assert answer.problem(409, "sold_out")["items"] == [{"key": 1, "requested": 1, "available": 0}]
    assert pool.reserve({1: 2}, id="winner").ok() == won | {"replayed": True}
    pool.reserve({1: 1}, id="winner").problem(422, "id_reused")
    pool.reserve({2: 1}).problem(404, "unknown_key")
    admin.rollback()


def test_admitted_orders_that_fail_leave_no_unit_unsold(hotrow, db, redis):
    create_products(db, {1: 20})
    db.execute("CREATE TABLE sale (ref VARCHAR(40), member INT CHECK (member >= 0))")
    record = 'record = { table = "sale", values = { ref = ":id", member = ":user" } }'
    pool = Pool(hotrow.serve(db.config + redis.config + GATED + record))
    answers = concurrently(lambda n: pool.reserve({1: 1}, user=-1 if n < 40 else n).code, range(60))
    assert answers[40:] == ["ok"] * 20
    assert stock_levels(db) == {1: 0}


@pytest.mark.databases("sqlite")
def test_the_count_admits_what_there_is_and_heals(hotrow, db, redis):
    create_products(db, {1: 5})
    pool = Pool(hotrow.serve(db.config + redis.config + GATED))
    count = redis.prefix + "gate:products:1"
    redis.client.set(count, 5)
    pool.reserve({1: 2}, id="a").ok()
    pool.reserve({1: 2}, id="a").ok()
    eventually(lambda: int(redis.client.get(count)) == 3)

    # A count that is too high accepts nothing, and one that is too low refuses nothing.
    redis.client.set(count, 1000)
    pool.reserve({1: 4}).problem(409, "sold_out")
    redis.client.set(count, 0)
    pool.reserve({1: 1}).ok()

    # A count that is gone is made anew from SQL, and expires by itself.
    redis.client.delete(count)
    with redis.client.monitor() as monitor:
        pool.reserve({1: 1}).ok()
        redis.client.get(count + ":end")
        seen = takewhile(lambda command: command != f"GET {count}:end", (each["command"] for each in monitor.listen()))
        assert f"SET {count} 2 NX PX 1000" in seen
    eventually(lambda: redis.keys() == [])


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("fault", ["go_down", "black_hole"])
def test_without_redis_everything_goes_to_sql(hotrow, db, redis, proxy, fault):
    create_products(db, {1: 20})
    network = proxy(redis)
    pool = Pool(hotrow.serve(db.config + network.config + GATED))
    getattr(network, fault)()
    assert Counter(concurrently(lambda _: pool.reserve({1: 1}).code, range(100))) == {"ok": 20, "sold_out": 80}
    network.heal()


@pytest.mark.databases("sqlite")
def test_it_takes_places_on_any_deployment(hotrow, db, deployment):
    create_products(db, {1: 5, 2: 5})
    shop = hotrow.serve(db.config + deployment.config + GATED)
    count = deployment.prefix + "gate:products:1"
    deployment.primary(count).call("SET", count, 5, db=deployment.db)
    Pool(shop).reserve({1: 2}).ok()
    assert int(deployment.primary(count).call("GET", count, db=deployment.db)) == 3
    answers = concurrently(lambda _: Pool(shop).reserve({1: 1, 2: 1}).code, range(20))
    assert Counter(answers) == {"ok": 3, "sold_out": 17}


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("kind, fault", [("Sentinel", "failover"), ("Cluster", "failover"), ("Cluster", "move")])
def test_a_sale_goes_on_and_the_gate_follows_when_its_primary_changes(hotrow, db, deploy, kind, fault):
    create_products(db, {1: 300})
    redis = deploy(getattr(deployments, kind)())
    pool = Pool(hotrow.serve(db.config + redis.config + GATED))
    sale = in_background(lambda: concurrently(lambda _: pool.reserve({1: 1}), range(900), workers=8))
    eventually(lambda: stock_levels(db)[1] < 300)
    count = redis.prefix + "gate:products:1"
    old = redis.primary(count)
    if fault == "move":
        with redis.moving_slot(count):
            pass
    else:
        old.kill()
    assert codes(sale.result()) == {"ok": 300, "sold_out": 600}
    eventually(lambda: redis.primary(count) is not old)

    def takes_a_place():
        db.execute("UPDATE product SET stock = 5 WHERE id = 1")
        redis.primary(count).call("SET", count, 5)
        pool.reserve({1: 2}).ok()
        return redis.primary(count).call("GET", count) == "3"

    eventually(takes_a_place)
