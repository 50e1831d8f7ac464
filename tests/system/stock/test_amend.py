"""Amending a reservation, and releasing some of its units. Promise S5: units are conserved."""

import pytest
from harness import eventually
from harness.shop import (
    HOUR_MS,
    PRODUCTS,
    Pool,
    claim,
    codes,
    create_products,
    event_types,
    in_one_batch,
    outbox,
    quantities,
    stock_levels,
)

RECORD = 'record.table = "line"\nrecord.values = { product = ":key", buyer = ":user", units = ":quantity" }\n'


def create_lines(db, constraint=""):
    db.execute(f"CREATE TABLE line (id {db.serial_key}, product BIGINT, buyer VARCHAR(20), units INT {constraint})")


def lines(db):
    return db.query("SELECT product, units FROM line ORDER BY product, id")


def test_amend_sets_the_lines_that_it_names(pool, db):
    first = pool.reserve({1: 2, 2: 2}, id="a", hold_ms=HOUR_MS).ok()
    amended = pool.amend("a", {"01": 5, 3: 1}, change="more").ok()
    assert amended["items"] == [{"key": 1, "quantity": 5}, {"key": 2, "quantity": 2}, {"key": 3, "quantity": 1}]
    assert amended["expires_at"] == first["expires_at"]
    assert outbox(db)[-1] == {"type": "reservation.amended", "subject": "a", "data": amended}
    assert stock_levels(db) == {1: 5, 2: 8, 3: 9}

    # A refusal keeps what the buyer had, and is not remembered.
    short = pool.amend("a", {1: 11, 2: 0}, change="less", hold_ms=1).problem(409, "sold_out")
    assert short["items"] == [{"key": 1, "requested": 6, "available": 5}]
    assert pool.amend("a", {2: 0, 9: 1}, change="less").problem(404, "unknown_key")["keys"] == [9]
    assert pool.reservation("a").ok() == amended

    amended = pool.amend("a", {1: 4, 2: 0, 3: 1}, change="less", hold_ms=2 * HOUR_MS).ok()
    assert quantities(amended) == {1: 4, 3: 1} and amended["expires_at"] > first["expires_at"]
    assert [(change["change"], quantities(change)) for change in amended["changes"]] == [
        ("more", {1: 3, 3: 1}),
        ("less", {1: -1, 2: -2}),
    ]
    assert first["created_at"] <= amended["changes"][0]["time"] <= amended["changes"][1]["time"]

    assert quantities(pool.amend("a", {2: 10}, hold_ms=1).ok()) == {1: 4, 2: 10, 3: 1}
    eventually(lambda: stock_levels(db) == {1: 10, 2: 10, 3: 10})
    assert pool.amend("a", {1: 1}).problem(409, "wrong_state")["state"] == "expired"
    assert pool.release_some("a", {1: 1}).problem(409, "wrong_state")["state"] == "expired"
    assert quantities(pool.reservation("a").ok()) == {1: 4, 2: 10, 3: 1}
    assert event_types(db) == ["held", "amended", "amended", "amended", "expired"]


def test_a_paid_order_is_amended_only_on_purpose(pool, db):
    pool.reserve({1: 2}, id="a", hold_ms=HOUR_MS).ok()
    assert pool.amend("a", {1: 3}, expect="confirmed").problem(409, "wrong_state")["state"] == "held"
    assert pool.release_some("a", {1: 1}, expect="confirmed").problem(409, "wrong_state")["state"] == "held"
    assert claim(db, "products", "a")
    assert pool.amend("a", {1: 3}).problem(409, "wrong_state")["state"] == "confirmed"
    assert pool.release_some("a", {1: 1}, expect="held").problem(409, "wrong_state")["state"] == "confirmed"
    confirmed_at = eventually(lambda: pool.reservation("a").ok()["confirmed_at"])
    amended = pool.amend("a", {1: 3}, expect="confirmed").ok()
    assert (amended["state"], amended["confirmed_at"]) == ("confirmed", confirmed_at)
    assert pool.reservation("a").ok() == amended
    assert stock_levels(db)[1] == 7


def test_refunds_never_give_back_more_than_was_taken(pool, db):
    pool.reserve({1: 3, 2: 1}, id="a").ok()
    assert quantities(pool.release_some("a", {1: 2}).ok()) == {1: 1, 2: 1}
    for too_much, keys in ({1: 2, 2: 1}, [1]), ({3: 1}, [3]), ({9: 1}, [9]), ({1: 1, "01": 1}, [1]):
        assert pool.release_some("a", too_much).problem(409, "wrong_state")["keys"] == keys
    assert stock_levels(db) == {1: 9, 2: 9, 3: 10}
    assert quantities(pool.release("a").ok()) == {1: 1, 2: 1}
    assert pool.release_some("a", {1: 1}).problem(409, "wrong_state")["state"] == "released"

    pool.reserve({1: 5}, id="b").ok()
    refunds = [lambda n=n: pool.release_some("b", {1: 2}, change=str(n % 4)) for n in range(8)]
    assert codes(in_one_batch(db, pool.instance, refunds)) == {"ok": 4, "wrong_state": 4}
    assert stock_levels(db) == {1: 9, 2: 10, 3: 10}


def test_the_last_unit_releases_the_reservation(pool, db):
    pool.reserve({1: 2}, id="held", hold_ms=HOUR_MS).ok()
    pool.reserve({1: 2}, id="sold").ok()
    for ended in pool.amend("held", {1: 0}).ok(), pool.release_some("sold", {1: 2}).ok():
        assert (ended["state"], ended["items"], ended["expires_at"]) == ("released", [], None)
        assert ended["released_at"] == ended["changes"][0]["time"]
        assert pool.release(ended["id"]).ok() == ended | {"replayed": True}
        assert pool.amend(ended["id"], {1: 1}).problem(409, "wrong_state")["state"] == "released"
    assert not claim(db, "products", "held")
    assert event_types(db) == ["held", "confirmed", "amended", "released", "amended", "released"]
    assert stock_levels(db)[1] == 10


def test_a_change_and_the_first_reserve_are_replayed(pool, db):
    def reserve_again(items):
        return pool.reserve(items, id="a", hold_ms=HOUR_MS)

    reserve_again({1: 2, 2: 1}).ok()
    pool.amend("a", {1: 5, 2: 0}, change="edit").ok()
    now = pool.release_some("a", {1: 1}, change="drop").ok() | {"replayed": True}
    assert pool.amend("a", {"2": 0, "01": 5}, change="edit").ok() == now
    assert pool.release_some("a", {1: 1}, change="drop").ok() == now
    assert reserve_again({1: 2, 2: 1}).ok() == now
    for different in [
        reserve_again({1: 4}),
        pool.amend("a", {1: 5}, change="edit"),
        pool.amend("a", {1: 6, 2: 0}, change="edit"),
        pool.amend("a", {1: 5, 2: 0}, change="edit", hold_ms=1),
        pool.amend("a", {1: 1}, change="drop"),
        pool.release_some("a", {2: 1}, change="drop"),
    ]:
        different.problem(422, "id_reused")

    # A change's id belongs to its reservation.
    pool.reserve({3: 2}, id="b").ok()
    assert not pool.release_some("b", {3: 1}, change="drop").ok()["replayed"]

    for end, state in (pool.confirm, "confirmed"), (pool.release, "released"):
        end("a").ok()
        again = pool.amend("a", {1: 5, 2: 0}, change="edit").ok()
        assert (again["state"], again["replayed"]) == (state, True)
    reserve_again({1: 2, 2: 1}).problem(409, "wrong_state")
    assert stock_levels(db) == {1: 10, 2: 10, 3: 9}
    assert event_types(db).count("amended") == 3


def test_only_increases_face_where_the_window_and_the_limit(hotrow, db):
    db.execute(f"CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT, live INT, ends {db.datetime}, most INT)")
    db.insert("product", [(key, 10, 1, None, 5) for key in (1, 2, 3, 4)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS + 'where = "live = 1"\ncloses_at = "ends"\nper_user = "most"'))
    pool.reserve({1: 3, 2: 3, 3: 3, 4: 3}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    db.execute("UPDATE product SET live = 0 WHERE id = 1")
    db.execute("UPDATE product SET ends = '2020-01-01 00:00:00' WHERE id = 2")
    db.execute("UPDATE product SET most = 1 WHERE id = 3")
    db.execute("DELETE FROM product WHERE id = 4")
    refusals = [pool.amend("a", {key: 4}).code for key in (1, 2, 3, 4)]
    assert refusals == ["unknown_key", "closed", "limit_reached", "unknown_key"]
    pool.amend("a", {1: 3, 2: 3, 3: 3, 4: 3}).ok()
    assert quantities(pool.amend("a", {1: 2, 2: 2, 3: 2, 4: 2}).ok()) == {1: 2, 2: 2, 3: 2, 4: 2}
    assert stock_levels(db) == {1: 8, 2: 8, 3: 8}


def test_units_return_to_the_row_that_gave_them(hotrow, db):
    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, sku VARCHAR(9), gone INT, stock INT, UNIQUE (sku, gone))")
    db.insert("product", [(1, "tea", 0, 10)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS.replace('"id"', '"sku"') + 'where = "gone = 0"'))
    pool.reserve({"tea": 3}, id="a").ok()
    db.execute("UPDATE product SET gone = 1")
    db.insert("product", [(2, "tea", 0, 10)])
    pool.release_some("a", {"tea": 1}).ok()
    pool.amend("a", {"tea": 1}, expect="confirmed").ok()
    pool.release("a").ok()
    assert stock_levels(db) == {1: 10, 2: 10}


@pytest.mark.parametrize("record", ["", RECORD], ids=["plain", "recorded"])
def test_the_allowance_follows(hotrow, db, record):
    create_products(db, {1: 100, 2: 100})
    create_lines(db)
    pool = Pool(hotrow.serve(db.config + PRODUCTS + "per_user = 5\n" + record))

    def allows_exactly(units, key=1):
        pool.reserve({key: units + 1}, user="kim").problem(409, "limit_reached")
        return pool.release(pool.reserve({key: units}, user="kim").ok()["id"]).ok()

    pool.reserve({1: 1}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    assert pool.amend("a", {1: 6}).problem(409, "limit_reached")["keys"] == [1]
    pool.amend("a", {1: 4, 2: 2}).ok()
    assert allows_exactly(1) and allows_exactly(3, key=2)
    pool.release_some("a", {1: 1}).ok()
    assert allows_exactly(2)
    pool.confirm("a").ok()
    pool.release_some("a", {1: 2}).ok()
    assert allows_exactly(4)
    pool.amend("a", {1: 6}, expect="confirmed").problem(409, "limit_reached")
    pool.amend("a", {1: 2, 2: 0}, expect="confirmed").ok()
    assert allows_exactly(3) and allows_exactly(5, key=2)
    pool.release("a").ok()
    assert allows_exactly(5)


def test_an_order_from_before_the_limit_counts_once_it_grows(hotrow, db):
    create_products(db, {1: 100})
    before = Pool(hotrow.serve(db.config + PRODUCTS))
    before.reserve({1: 4}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    assert before.instance.stop() == 0
    pool = Pool(hotrow.serve(db.config + PRODUCTS + "per_user = 5"))
    pool.amend("a", {1: 3}).ok()
    pool.amend("a", {1: 6}).problem(409, "limit_reached")
    pool.amend("a", {1: 4}).ok()
    pool.reserve({1: 2}, user="kim").problem(409, "limit_reached")
    pool.release("a").ok()
    pool.reserve({1: 6}, user="kim").problem(409, "limit_reached")
    pool.reserve({1: 5}, user="kim").ok()


def test_records_follow(hotrow, db):
    create_products(db, {1: 10, 2: 10, 3: 10})
    create_lines(db)
    pool = Pool(hotrow.serve(db.config + PRODUCTS + RECORD))
    pool.reserve({1: 3}, user="kim").ok()  # its record looks like the next one's
    pool.reserve({1: 1, 3: 1}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    pool.amend("a", {1: 3, 2: 2, 3: 0}).ok()
    assert lines(db) == [(1, 3)]
    pool.confirm("a").ok()
    pool.release_some("a", {1: 1}).ok()
    assert lines(db) == [(1, 3), (1, 2), (2, 2)]
    pool.amend("a", {1: 4, 2: 0, 3: 1}, expect="confirmed").ok()
    assert lines(db) == [(1, 3), (1, 4), (3, 1)]
    pool.amend("a", {2: 5}, expect="confirmed").ok()
    refunds = [lambda key=key: pool.release_some("a", {key: 1}) for key in (1, 1, 2, 2, 3)]
    assert codes(in_one_batch(db, pool.instance, refunds)) == {"ok": 5}
    assert lines(db) == [(1, 3), (1, 2), (2, 3)]
    pool.release("a").ok()

    pool.reserve({2: 3, 3: 1}, id="claimed", user="kim", hold_ms=HOUR_MS).ok()
    assert claim(db, "products", "claimed")
    pool.release_some("claimed", {2: 1, 3: 1}).ok()
    assert lines(db) == [(1, 3), (2, 2)]
    assert stock_levels(db) == {1: 7, 2: 8, 3: 10}


def test_kept_records_never_change_and_go_on_counting(hotrow, db):
    create_products(db, {1: 10})
    create_lines(db)
    pool = Pool(hotrow.serve(db.config + PRODUCTS + RECORD + 'record.on_release = "keep"\nper_user = 5'))
    pool.reserve({1: 3}, id="a", user="kim").ok()
    pool.release_some("a", {1: 2}).ok()
    pool.amend("a", {1: 4}, expect="confirmed").problem(409, "limit_reached")
    pool.amend("a", {1: 3}, expect="confirmed").ok()
    assert (lines(db), stock_levels(db)) == ([(1, 3), (1, 2)], {1: 7})


def test_a_rejected_record_leaves_the_reservation_as_it_was(hotrow, db):
    create_products(db, {1: 10})
    create_lines(db, "CHECK (units > 1)")
    pool = Pool(hotrow.serve(db.config + PRODUCTS + RECORD))
    taken = pool.reserve({1: 3}, id="a", user="kim").ok()
    pool.release_some("a", {1: 2}).problem(422, "rejected")
    assert (pool.reservation("a").ok(), lines(db), stock_levels(db)) == (taken, [(1, 3)], {1: 7})


@pytest.mark.databases("postgres")
def test_check_asks_for_the_right_to_lower_a_records_quantity(hotrow, private_db):
    db = private_db
    create_products(db, {1: 10})
    create_lines(db)
    assert hotrow.serve(db.config + PRODUCTS + RECORD).stop() == 0
    user, url = db.new_user()
    db.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {user}")
    db.execute(f"GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO {user}")
    db.execute(f"REVOKE UPDATE ON line FROM {user}")
    checked = hotrow.run("check", config=db.config_for(url) + PRODUCTS + RECORD)
    assert "UPDATE" in checked.stdout + checked.stderr


@pytest.mark.parametrize(
    ("shape", "start", "held", "sold"),
    [
        ('remaining = "a"', (5, 0), (0, 0), (2, 0)),
        ('on_hand = "a"\nheld = "b"', (5, 0), (5, 5), (2, 0)),
        ('capacity = "a"\nused = "b"', (5, 0), (5, 5), (5, 3)),
    ],
    ids=["remaining", "on_hand", "used"],
)
def test_counts_sold_and_status_follow(hotrow, db, shape, start, held, sold):
    def row():
        return db.query("SELECT a, b, sales, status FROM product")[0]

    db.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, a INT, b INT, sales INT, status VARCHAR(3))")
    db.insert("product", [(1, *start, 0, "IN")])
    settings = '\nsold = "sales"\nstatus = { column = "status", available = "IN", sold_out = "OUT" }'
    pool = Pool(hotrow.serve(db.config + PRODUCTS.replace('remaining = "stock"', shape) + settings))
    pool.reserve({1: 1}, id="a", hold_ms=HOUR_MS).ok()
    pool.amend("a", {1: 5}).ok()
    assert row() == (*held, 0, "OUT")
    pool.release_some("a", {1: 1}).ok()
    assert row()[2:] == (0, "IN")
    pool.confirm("a").ok()
    pool.amend("a", {1: 5}, expect="confirmed").ok()
    assert row()[2:] == (5, "OUT")
    pool.release_some("a", {1: 2}).ok()
    assert row() == (*sold, 3, "IN")
    pool.release("a").ok()
    assert row() == (*start, 0, "IN")


def test_bad_changes_are_refused_and_change_nothing(pool, db):
    held = pool.reserve({1: 2}, id="a", hold_ms=HOUR_MS).ok()
    good = {"id": "a", "change": "c", "items": [{"key": 1, "quantity": 1}]}
    for_both = [
        ({"change": None}, "change"),
        ({"change": ""}, "change"),
        ({"change": "c" * 1000}, "change"),
        ({"items": None}, "items"),
        ({"items": []}, "items"),
        ({"items": [{"quantity": 1}]}, "items[0].key"),
        ({"items": [{"key": 1, "quantity": -1}]}, "items[0].quantity"),
        ({"items": [{"key": 1, "quantity": 1.5}]}, "items[0].quantity"),
        ({"items": [{"key": 1, "quantity": 2**63 - 1}] * 2}, "items[1].quantity"),
        ({"items": [{"key": 1, "qty": 1}]}, "qty"),
        ({"expect": "released"}, "expect"),
        ({"expect": "paid"}, "expect"),
        ({"hold_ms": 0}, "hold_ms"),
        ({"hold_ms": 1000, "expect": "confirmed"}, "hold_ms"),
    ]
    for route, own in ("amend", {"key": 1}), ("release", {"key": 1, "quantity": 0}):
        for bad, field in [*for_both, ({"items": [own]}, "items[0].quantity")]:
            answer = pool.instance.post(f"{pool.path}/{route}", good | bad)
            assert answer.code in ("invalid_request", "too_large") and field in answer.json["detail"], (route, bad)
    assert pool.reservation("a").ok() == held

    pool.amend("unknown", {1: 1}).problem(404, "not_found")
    pool.release_some("unknown", {1: 1}).problem(404, "not_found")
    pool.reserve({2: 1}, id="unknown").ok()
    pool.restock({2: 1}, id="delivery").ok()
    pool.release_some("delivery", {2: 1}).problem(422, "id_reused")
    assert stock_levels(db) == {1: 8, 2: 10, 3: 10}


@pytest.mark.databases("sqlite")
def test_a_reservation_has_at_most_500_changes(pool, db):
    pool.reserve({1: 1}, id="a", hold_ms=HOUR_MS).ok()
    for n in range(500):
        pool.amend("a", {1: 2 + n % 2}, change=str(n)).ok()
    assert "500 changes" in pool.amend("a", {1: 1}).problem(413, "too_large")["detail"]
    pool.release_some("a", {1: 1}).problem(413, "too_large")
    assert pool.amend("a", {1: 3}, change="499").ok()["replayed"]
    pool.confirm("a").ok()
    assert len(pool.release("a").ok()["changes"]) == 500
    assert stock_levels(db)[1] == 10


def test_the_changes_of_a_reservation_have_at_most_10000_lines(hotrow, db):
    keys = range(2500)
    create_products(db, dict.fromkeys(keys, 10))
    pool = Pool(hotrow.serve('[server]\ndeadline = "60s"\n' + db.config + PRODUCTS))
    pool.reserve({0: 1}, id="a", hold_ms=HOUR_MS).ok()
    for quantity in 2, 3, 4, 5:
        pool.amend("a", dict.fromkeys(keys, quantity)).ok()
    assert "10000 lines" in pool.amend("a", {0: 1}).problem(413, "too_large")["detail"]
    pool.release("a").ok()
    assert set(stock_levels(db).values()) == {10}
