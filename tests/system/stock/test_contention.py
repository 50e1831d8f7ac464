"""Promises S1 and S2 with many callers, two instances, and other writers."""

import random
import threading
from collections import Counter

import pytest
from harness import concurrently, eventually, in_background
from harness.shop import PRODUCTS, Pool, codes, create_products, outbox, stock_levels

CLAIM = "UPDATE hotrow_reservation SET state = 'claimed' WHERE pool = ? AND id = ? AND state = 'held'"


@pytest.fixture
def two(hotrow, db):
    """two(levels) gives the pool on each of two instances."""

    def start(levels, settings=""):
        create_products(db, levels)
        return concurrently(lambda _: Pool(hotrow.serve(db.config + PRODUCTS + settings)), range(2))

    return start


@pytest.mark.parametrize("buyers, units", [(1000, 100), (120, 4)])
def test_buyers_on_two_instances_get_exactly_the_stock(two, db, buyers, units):
    pools = two({1: units})
    answers = concurrently(lambda n: pools[n % 2].reserve({1: 1}, id=str(n)), range(buyers), workers=120)
    assert codes(answers) == {"ok": units, "sold_out": buyers - units}
    assert stock_levels(db) == {1: 0}
    assert sorted(event["subject"] for event in outbox(db)) == sorted(a.json["id"] for a in answers if a.code == "ok")


def test_one_id_sent_fifty_times_at_once_takes_stock_once(two, db):
    pools = two({1: 100})
    for id in "abcde":
        answers = concurrently(lambda n: pools[n % 2].reserve({1: 1}, id=id).ok(), range(50))
        assert sum(not answer["replayed"] for answer in answers) == 1
    assert stock_levels(db) == {1: 95}
    assert len(outbox(db)) == 5


def test_opposite_orders_with_cancels_never_deadlock(two, db):
    pools = two({1: 1000, 2: 1000})

    def order(n):
        pools[n % 2].reserve({1: 1, 2: 2} if n % 4 < 2 else {2: 2, 1: 1}, id=str(n)).ok()
        if n % 3 == 0:
            pools[1 - n % 2].release(str(n)).ok()

    concurrently(order, range(300))
    assert stock_levels(db) == {1: 800, 2: 600}


def test_other_writers_with_guarded_updates_share_the_stock(two, db):
    pools = two({1: 400, 2: 400})
    over = threading.Event()

    def sell_by_hand(key):
        session, sold = db.connect(), 0
        while not over.wait(0.002):
            sold += session.execute("UPDATE product SET stock = stock - 1 WHERE id = ? AND stock >= 1", key)
        return sold

    by_hand = [in_background(lambda key=key: sell_by_hand(key)) for key in (1, 2)]
    answers = codes(concurrently(lambda n: pools[n % 2].reserve({1: 1, 2: 1}), range(500), workers=16))
    over.set()
    assert set(answers) <= {"ok", "sold_out"}
    left = {key: 400 - answers["ok"] - sold.result() for key, sold in zip((1, 2), by_hand)}
    assert stock_levels(db) == left and min(left.values()) == 0


def test_payment_races_expiry_and_one_of_them_wins(two, db):
    pools = two({1: 1000})

    def race(n):
        pools[0].reserve({1: 1}, id=str(n), hold_ms=random.Random(n).choice([1, 20, 50, 100, 200, 60_000])).ok()
        return pools[1].confirm(str(n))

    answers = codes(concurrently(race, range(1000)))
    assert set(answers) == {"ok", "wrong_state"}
    assert stock_levels(db) == {1: answers["wrong_state"]}
    assert Counter(event["type"] for event in outbox(db)) == {
        "reservation.held": 1000,
        "reservation.confirmed": answers["ok"],
        "reservation.expired": answers["wrong_state"],
    }


def test_a_callers_claim_races_expiry_and_one_of_them_wins(two, db):
    pools = two({1: 100})
    db.execute("CREATE TABLE purchase (id VARCHAR(20) PRIMARY KEY)")

    def buy(n):
        id = str(n)
        pools[0].reserve({1: 1}, id=id, hold_ms=1 if n < 98 else 60_000).ok()
        if n == 0:
            eventually(lambda: pools[0].state(id) == "expired")
        expiry = in_background(lambda: pools[1].extend(id, 1)) if n < 98 else None  # expires it on the spot
        with db.connect() as session:
            session.begin()
            claimed = session.execute(CLAIM, "products", id) == 1
            if claimed:
                session.insert("purchase", [(id,)])
            session.commit()
        if expiry:
            assert expiry.result().code in ("ok", "wrong_state")
        eventually(lambda: pools[1].state(id) == ("confirmed" if claimed else "expired"))
        return claimed

    claims = sum(concurrently(buy, range(100), workers=8))
    eventually(lambda: sum(event["type"] == "reservation.confirmed" for event in outbox(db)) == claims)
    assert 2 <= claims < 100
    assert stock_levels(db) == {1: 100 - claims}
    assert db.value("SELECT COUNT(*) FROM purchase") == claims


@pytest.mark.databases("mysql", "postgres")
@pytest.mark.parametrize("commits, state, left", [(True, "confirmed", 7), (False, "expired", 8)])
def test_an_open_claim_delays_expiry_and_nothing_else(pool, db, commits, state, left):
    pool.reserve({1: 1}, id="claimed", hold_ms=600_000).ok()
    db.execute("UPDATE hotrow_reservation SET time_ms = time_ms - 598000")
    caller = db.transaction()
    assert caller.execute(CLAIM, "products", "claimed") == 1
    pool.reserve({1: 1}, id="later", hold_ms=2000).ok()
    eventually(lambda: pool.state("later") == "expired")
    pool.reserve({1: 2}).ok()
    assert pool.state("claimed") == "held"
    caller.commit() if commits else caller.rollback()
    eventually(lambda: outbox(db)[-1]["type"] == f"reservation.{state}" and outbox(db)[-1]["subject"] == "claimed")
    assert stock_levels(db)[1] == left


@pytest.mark.databases("mysql")
def test_snapshot_isolation_on_the_server_changes_nothing(hotrow, private_db):
    if private_db.is_mariadb:  # MySQL has no such setting
        private_db.execute("SET GLOBAL innodb_snapshot_isolation = ON")
    create_products(private_db, {1: 1000})
    pools = [Pool(hotrow.serve(private_db.config + PRODUCTS)) for _ in range(2)]
    assert codes(concurrently(lambda n: pools[n % 2].reserve({1: 1}), range(400))) == {"ok": 400}
    assert stock_levels(private_db) == {1: 600}
