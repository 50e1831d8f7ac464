"""Finding reservations, and the times that they show."""

import json
from datetime import datetime, timedelta, timezone

import pytest
from harness import eventually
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
    in_one_batch,
    outbox,
    quantities,
)


def ids(pool, **query):
    page = pool.reservations(**query).ok()
    assert page["cursor"] is None
    return [reservation["id"] for reservation in page["reservations"]]


def pages(pool, **query):
    while True:
        page = pool.reservations(**query).ok()
        yield [reservation["id"] for reservation in page["reservations"]]
        if page["cursor"] is None:
            return
        query["cursor"] = page["cursor"]


def wait_until_after(pool, time):
    """Until hotrow's clock has passed `time`."""
    eventually(lambda: pool.release(pool.reserve({3: 1}).ok()["id"]).ok()["released_at"] > time)


def test_a_list_has_the_latest_change_first_and_can_be_filtered(pool, db):
    for id, items in ("sold", {1: 1}), ("dropped", {1: 1}), ("expired", {1: 1}), ("a", {1: 1, 2: 1}), ("b", {2: 1}):
        pool.reserve(items, id=id, user="kim", hold_ms=HOUR_MS).ok()
    pool.reserve({1: 1}, id="other's", user="Kim", hold_ms=HOUR_MS).ok()
    pool.reserve({1: 1}, id="nobody's", hold_ms=HOUR_MS).ok()
    pool.extend("expired", 1).ok()
    eventually(lambda: pool.state("expired") == "expired")
    pool.release("dropped").ok()
    pool.confirm("sold").ok()
    assert ids(pool, user="kim") == ["sold", "dropped", "expired", "b", "a"]
    assert pool.reservations(user="Kim").ok()["reservations"] == [pool.reservation("other's").ok()]
    assert ids(pool, user="lee") == []
    for state, found in ("held", ["b", "a"]), ("confirmed", ["sold"]), ("released", ["dropped"]):
        assert ids(pool, user="kim", state=state) == found
    assert ids(pool, user="kim", state="expired") == ["expired"]
    assert ids(pool, state="held") == ["nobody's", "other's", "b", "a"]
    assert ids(pool, state="held", key="02") == ["b", "a"]
    assert ids(pool, state="held", key=1, user="kim") == ["a"]
    assert ids(pool, state="held", key=9) == []

    amended = pool.amend("a", {1: 0, 3: 1}).ok()
    assert [ids(pool, state="held", key=key) for key in (1, 2, 3)] == [["nobody's", "other's"], ["a", "b"], ["a"]]
    wait_until_after(pool, amended["changes"][0]["time"])
    pool.extend("b", HOUR_MS).ok()
    assert ids(pool, user="kim")[:2] == ["b", "a"]
    assert claim(db, "products", "a")
    assert ids(pool, state="held", key=2) == ["b"]
    assert ids(pool, user="kim", state="confirmed") == ["a", "sold"]


def test_each_pool_lists_its_part_of_an_order(hotrow, db):
    create_checkout(db)
    stock = Stock(shop := hotrow.serve(db.config + CHECKOUT))
    products, points = Pool(shop), Pool(shop, "points")
    stock.reserve({"products": {1: 2}, "points": {"kim": 300}}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    Pool(shop, "coupons").reserve({"WELCOME": 1}, id="a", user="lee").ok()
    assert [quantities(found) for found in points.reservations(user="kim").ok()["reservations"]] == [{"kim": 300}]
    assert [ids(Pool(shop, "coupons"), user=user) for user in ("kim", "lee")] == [[], ["a"]]
    points.amend("a", {"kim": 0}).ok()
    assert (ids(points, state="held"), ids(points, state="held", key="kim")) == (["a"], [])
    assert claim(db, "points", "a")
    assert (ids(products, state="held"), ids(products, user="kim", state="confirmed")) == ([], ["a"])


def test_a_key_is_matched_as_its_columns_compare(hotrow, db):
    db.execute(f"CREATE TABLE product (store INT, sku {db.caseless_text}, stock INT, PRIMARY KEY (store, sku))")
    db.insert("product", [(1, "Tea", 10), (2, "Tea", 10)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS.replace('"id"', '["store", "sku"]')))
    pool.reserve({(1, "tea"): 3}, id="a", hold_ms=HOUR_MS).ok()
    assert [ids(pool, state="held", key=json.dumps([store, "TEA"])) for store in (1, 2)] == [["a"], []]
    assert pool.adjust(count={(1, "TEA"): 5}).ok()["items"][0]["held"] == 3
    assert pool.release_some("a", {(1, "tEa"): 1}).ok()["items"] == [{"key": [1, "tea"], "quantity": 2}]


def test_pages_have_each_reservation_once(hotrow, db):
    create_products(db, {1: 1000, 2: 1000})
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    orders = [lambda n=n: pool.reserve({1: 1, 2: 1}, id=f"주문 '{n}", user="kim", hold_ms=HOUR_MS) for n in range(102)]
    assert codes(in_one_batch(db, pool.instance, orders)) == {"ok": 102}  # so most have the same time
    latest_first = [event["subject"] for event in reversed(outbox(db))]
    assert list(pages(pool, user="kim")) == [latest_first[:100], latest_first[100:]]
    for query in {"user": "kim"}, {"state": "held"}, {"state": "held", "key": 2}:
        assert list(pages(pool, limit=34, **query)) == [latest_first[at:at + 34] for at in (0, 34, 68)]

    # A reservation that changes moves to the front, and takes no other's place.
    reading = pages(pool, user="kim", limit=60)
    next(reading)
    for id in latest_first[59], latest_first[70], latest_first[101]:
        pool.confirm(id).ok()
    assert list(reading) == [latest_first[60:70] + latest_first[71:101]]
    confirmed = [[latest_first[at]] for at in (101, 70, 59)]
    assert list(pages(pool, user="kim", state="confirmed", limit=1)) == confirmed


def test_since_is_inclusive_and_until_is_exclusive(pool):
    times = []
    for id in "abc":
        times.append(pool.reserve({1: 1}, id=id, user="kim", hold_ms=HOUR_MS).ok()["created_at"])
        wait_until_after(pool, times[-1])
    for query in {"user": "kim"}, {"state": "held"}:
        assert ids(pool, since=times[1], **query) == ["c", "b"]
        assert ids(pool, until=times[1], **query) == ["a"]
        assert ids(pool, since=times[1], until=times[2], **query) == ["b"]
        assert ids(pool, since=times[2], until=times[1], **query) == []
    in_seoul = datetime.fromisoformat(times[1]).astimezone(timezone(timedelta(hours=9))).isoformat()
    assert ids(pool, user="kim", since=in_seoul) == ["c", "b"]
    assert pool.instance.get(f"{pool.path}/reservations?user=kim&until={in_seoul}").ok()["reservations"][0]["id"] == "a"

    confirmed_at = pool.confirm("a").ok()["confirmed_at"]
    assert (ids(pool, user="kim", since=confirmed_at), ids(pool, user="kim", until=times[1])) == (["a"], [])


def test_a_refunded_order_can_be_told_from_a_dropped_hold(pool):
    def times(reservation):
        return [reservation[name] for name in ("created_at", "confirmed_at", "released_at")]

    held = pool.reserve({1: 2}, id="refunded", user="kim", hold_ms=HOUR_MS).ok()
    assert times(held) == [held["created_at"], None, None]
    wait_until_after(pool, held["created_at"])
    paid = pool.confirm("refunded").ok()
    wait_until_after(pool, paid["confirmed_at"])
    pool.release_some("refunded", {1: 1}).ok()
    refunded = pool.release("refunded").ok()
    assert times(refunded)[:2] == [held["created_at"], paid["confirmed_at"]]
    assert refunded["created_at"] < refunded["confirmed_at"] < refunded["released_at"]

    pool.reserve({1: 1}, id="dropped", user="kim", hold_ms=HOUR_MS).ok()
    dropped = pool.release("dropped").ok()
    assert dropped["confirmed_at"] is None and dropped["created_at"] <= dropped["released_at"]
    assert pool.reservations(user="kim", state="released").ok()["reservations"] == [dropped, refunded]

    sold = pool.reserve({1: 1}).ok()
    assert times(sold) == [sold["created_at"], sold["created_at"], None]
    lapsing = pool.reserve({1: 1}, id="expired", hold_ms=1).ok()
    eventually(lambda: pool.state("expired") == "expired")
    assert times(pool.reservation("expired").ok()) == [lapsing["created_at"], None, None]


@pytest.mark.databases("sqlite")
def test_bad_queries_are_refused(pool):
    for _ in range(2):
        pool.reserve({1: 1}, user="kim", hold_ms=HOUR_MS).ok()
    cursor = pool.reservations(user="kim", limit=1).ok()["cursor"]
    mistyped = cursor[:14] + ("2" if cursor[14] != "2" else "3") + cursor[15:]
    for query, field in [
        ({}, "user"),
        ({"state": "confirmed"}, "user"),
        ({"user": ""}, "user"),
        ({"user": ["kim", "lee"]}, "user"),
        ({"usr": "kim"}, "usr"),
        ({"user": "kim", "key": 1}, "key"),
        ({"state": "held", "key": "one"}, "key"),
        ({"state": "held", "key": [1, 2]}, "key"),
        ({"user": "kim", "state": "paid"}, "state"),
        *[({"user": "kim", "limit": limit}, "limit") for limit in (0, -1, 1001, "ten", 2**64)],
        *[({"user": "kim", "since": time}, "since") for time in ("2027-03-01", "2027-03-01T20:00:00", "1", "")],
        ({"user": "kim", "until": "2027-02-30T00:00:00Z"}, "until"),
        *[({"user": "kim", "cursor": bad}, "cursor") for bad in ("1", "null", mistyped, cursor[:-2], cursor + "00")],
        ({"user": "lee", "cursor": cursor}, "cursor"),
        ({"state": "held", "cursor": cursor}, "cursor"),
    ]:
        assert field in pool.reservations(**query).problem(400, "invalid_request")["detail"], query
    Pool(pool.instance, "goods").reservations(user="kim").problem(404, "not_found")
