"""What each route does to a reservation, one call at a time."""

from datetime import datetime, timedelta, timezone

from harness import eventually
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels


def test_an_order_takes_all_its_lines_or_none(pool, db):
    taken = pool.reserve({1: 3, "02": 10}, id="a", user=7, data={"note": "it's \\ 한글"}).ok()
    assert taken == {
        "id": "a",
        "state": "confirmed",
        "items": [{"key": 1, "quantity": 3}, {"key": "02", "quantity": 10}],
        "user": "7",
        "expires_at": None,
        "data": {"note": "it's \\ 한글"},
        "created_at": taken["created_at"],
        "confirmed_at": taken["created_at"],
        "released_at": None,
        "changes": [],
        "replayed": False,
    }
    assert pool.reservation("a").ok() == taken

    short = pool.reserve({1: 8, 2: 1, 3: 1}, id="b").problem(409, "sold_out")["items"]
    assert short == [{"key": 1, "requested": 8, "available": 7}, {"key": 2, "requested": 1, "available": 0}]
    unknown = [4, 2**64 - 1, -1]
    assert pool.reserve(dict.fromkeys([3, *unknown], 1)).problem(404, "unknown_key")["keys"] == unknown
    # Lines that name one row are summed.
    assert pool.reserve({3: 6, "3": 5}).problem(409, "sold_out")["items"][0]["requested"] == 11
    assert stock_levels(db) == {1: 7, 2: 0, 3: 10}
    assert pool.levels(1, "03").ok() == {"levels": [{"key": "1", "available": 7}, {"key": "03", "available": 10}]}
    assert pool.levels(1, 4).problem(404, "unknown_key")["keys"] == ["4"]
    assert outbox(db) == [{"type": "reservation.confirmed", "subject": "a", "data": taken}]

    # A refusal is not remembered.
    pool.reservation("b").problem(404, "not_found")
    pool.restock({1: 1, 2: 1}).ok()
    pool.reserve({1: 8, 2: 1, 3: 1}, id="b").ok()


def test_two_equal_lines_are_held_against_the_stock_together(hotrow, db):
    create_products(db, {1: 3})
    order = {"id": "a", "items": [{"key": 1, "quantity": 2}] * 2}
    refusal = hotrow.serve(db.config + PRODUCTS).post("/v1/stock/products/reserve", order).problem(409, "sold_out")
    assert refusal["items"] == [{"key": 1, "requested": 4, "available": 3}]
    assert stock_levels(db) == {1: 3}


def test_an_id_takes_stock_once(pool, db):
    first = pool.reserve({1: 2, 2: 1}, id="a", data={"x": 1, "y": 2.50}).ok()
    again = pool.reserve({"2": 1, "01": 1, 1: 1}, id="a", data={"y": 2.50, "x": 1}).ok()
    assert again == first | {"replayed": True}
    for items, other in [
        ({1: 2}, {}),
        ({1: 2, 2: 2}, {}),
        ({1: 2, 2: 1}, {"user": "u"}),
        ({1: 2, 2: 1}, {"hold_ms": 9}),
    ]:
        pool.reserve(items, id="a", data={"x": 1, "y": 2.50}, **other).problem(422, "id_reused")
    pool.reserve({1: 2, 2: 1}, id="a").problem(422, "id_reused")
    pool.restock({1: 2, 2: 1}, id="a").problem(422, "id_reused")
    # Ids are compared byte for byte.
    for id in ["A", "a ", "á", "'\\\"; --"]:
        assert not pool.reserve({3: 1}, id=id).ok()["replayed"]
        assert pool.reserve({3: 1}, id=id).ok()["replayed"]

    assert pool.restock({1: 5}, id="d").ok() == {"id": "d", "items": [{"key": 1, "quantity": 5}], "replayed": False}
    assert pool.restock({1: 5}, id="d").ok()["replayed"]
    pool.release("d").problem(422, "id_reused")
    pool.reservation("d").problem(404, "not_found")
    assert stock_levels(db) == {1: 13, 2: 9, 3: 6}
    assert len(outbox(db)) == 6


def test_a_hold_is_confirmed_extended_and_released(pool, db):
    def ends_in(reservation):
        return datetime.fromisoformat(reservation["expires_at"]) - datetime.now(timezone.utc)

    held = pool.reserve({1: 4}, id="a", hold_ms=600_000).ok()
    assert held["state"] == "held" and timedelta(minutes=9) < ends_in(held) <= timedelta(minutes=10, seconds=1)
    assert ends_in(pool.extend("a", 3_600_000).ok()) > timedelta(minutes=59)
    assert pool.reserve({1: 4}, id="a", hold_ms=600_000).ok()["replayed"]
    assert stock_levels(db)[1] == 6

    assert [pool.confirm("a").ok()["replayed"] for _ in range(2)] == [False, True]
    assert pool.extend("a", 1000).problem(409, "wrong_state")["state"] == "confirmed"
    assert pool.release("a", expect="held").problem(409, "wrong_state")["state"] == "confirmed"
    assert stock_levels(db)[1] == 6

    assert [pool.release("a", expect="confirmed").ok()["replayed"] for _ in range(2)] == [False, True]
    assert pool.confirm("a").problem(409, "wrong_state")["state"] == "released"
    assert pool.reserve({1: 4}, id="a", hold_ms=600_000).problem(409, "wrong_state")["state"] == "released"
    assert stock_levels(db)[1] == 10
    assert [event["type"] for event in outbox(db)] == [f"reservation.{to}" for to in ["held", "confirmed", "released"]]


def test_a_hold_expires_and_skips_a_deleted_row(pool, db):
    pool.reserve({1: 4, 2: 1}, id="a", hold_ms=600_000).ok()
    db.execute("DELETE FROM product WHERE id = 2")
    assert pool.reserve({1: 4, 2: 1}, id="a", hold_ms=600_000).ok()["replayed"]
    pool.extend("a", 1).ok()
    eventually(lambda: stock_levels(db) == {1: 10, 3: 10})
    assert pool.confirm("a").problem(409, "wrong_state")["state"] == "expired"
    assert pool.extend("a", 1000).problem(409, "wrong_state")["state"] == "expired"
    assert pool.release("a").ok() == pool.reservation("a").ok()
    assert [event["type"] for event in outbox(db)] == ["reservation.held", "reservation.expired"]
    assert stock_levels(db) == {1: 10, 3: 10}


def test_releasing_an_unknown_id_blocks_a_late_reserve(pool, db):
    pool.confirm("late").problem(404, "not_found")
    released = pool.release("late").ok()
    assert (released["state"], released["items"]) == ("released", [])
    assert pool.reserve({1: 1}, id="late").problem(409, "wrong_state")["state"] == "released"
    assert stock_levels(db)[1] == 10


def test_an_order_of_the_most_lines_with_the_most_data(hotrow, db):
    create_products(db, dict.fromkeys(range(5001), 1))
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    pool.reserve(dict.fromkeys(range(5001), 1)).problem(413, "too_large")
    pool.reserve(dict.fromkeys(range(5000), 1), id="big", data="'" * 65_000).ok()
    assert db.value("SELECT SUM(stock) FROM product") == 1
    assert pool.release("big").ok()["data"] == "'" * 65_000
    assert db.value("SELECT SUM(stock) FROM product") == 5001


def test_finished_reservations_are_kept_for_as_long_as_told(hotrow, db):
    create_products(db, {1: 10})
    pool = Pool(hotrow.serve(db.config + PRODUCTS + 'retain = "1s"'))
    pool.reserve({1: 1}, id="open", hold_ms=600_000).ok()
    pool.reserve({1: 1}, id="finished").ok()
    eventually(lambda: pool.reservation("finished").code == "not_found")
    assert pool.state("open") == "held"
    assert stock_levels(db) == {1: 8}
