"""Pools that run on the user's own SQL: `available`, `available_to_user` and `write`."""

import json
import re
from collections import Counter
from functools import partial

import pytest
from harness import concurrently, eventually
from harness.shop import HOUR_MS, PRODUCTS, Pool, Stock, claim, codes, create_products, in_one_batch, outbox, quantities

UNITS = "t.quantity + (SELECT COALESCE(SUM(quantity), 0) FROM movement WHERE sku = t.sku)"
MOVE = (
    "INSERT INTO movement (sku, quantity, order_id, user_id) "
    "SELECT l.row_key, -l.taken, l.id, l.user_id FROM :lines l WHERE l.taken <> 0"
)
RESTOCK = "INSERT INTO movement (sku, quantity) SELECT row_key, stocked FROM :rows WHERE stocked <> 0"
MOVED_BY_USER = "(SELECT COALESCE(SUM(quantity), 0) FROM movement WHERE user_id = :user)"


def section(name="products", table="inventory", key="sku", **settings):
    settings = {"table": table, "key": key, **settings}
    return f"[stock.{name}]\n" + "".join(f"{setting} = {json.dumps(value)}\n" for setting, value in settings.items())


def create_ledger(db, levels, options=""):
    db.execute(f"CREATE TABLE inventory (sku VARCHAR(20) PRIMARY KEY, quantity INT) {options}")
    db.execute(
        f"CREATE TABLE movement (id {db.serial_key}, sku VARCHAR(20), quantity INT, order_id VARCHAR(255),"
        f" user_id VARCHAR(255), CHECK (order_id <> 'cursed')) {options}"
    )
    db.insert("inventory", levels.items())


def salable(db):
    """By the application's own formula."""
    return dict(db.query(f"SELECT sku, {UNITS} FROM inventory t"))


def field(db, document, name):
    """SQL for a member of a JSON object, as text."""
    return db.pick(
        sqlite=f"json_extract({document}, '$.{name}')",
        mysql=f"JSON_VALUE({document}, '$.{name}')",
        postgres=f"({document} ->> '{name}')",
    )


def take_rows(db, table):
    with db.transaction() as reader:
        rows = reader.query(f"SELECT * FROM {table}")
        reader.execute(f"DELETE FROM {table}")
        reader.commit()
    return sorted(rows)


@pytest.fixture
def ledger(hotrow, db):
    """Ten each of tea and jam. `write` also copies all that it is told to told_line and told_row."""
    create_ledger(db, {"tea": 10, "jam": 10, "air": None})
    changes = "sku VARCHAR(20), held INT, sold INT, taken INT"
    db.execute(f"CREATE TABLE told_line ({changes}, quantity INT, state VARCHAR(20), has_deadline INT)")
    db.execute(f"CREATE TABLE told_row ({changes}, stocked INT)")
    write = [
        MOVE,
        RESTOCK + "; -- as in a script",
        "INSERT INTO told_line SELECT row_key, held, sold, taken, quantity, state,"
        " CASE WHEN expires_at IS NULL THEN 0 ELSE 1 END FROM :lines",
        "INSERT INTO told_row SELECT r.row_key, r.held, r.sold, r.taken, r.stocked FROM :rows AS r",
    ]
    return Pool(hotrow.serve(db.config + section(available=UNITS, write=write)))


def test_write_is_told_of_every_call_of_a_checkout(ledger, db):
    def check(answer, lines, tea, jam):
        answer.ok()
        assert take_rows(db, "told_line") == lines
        assert take_rows(db, "told_row") == [(*line[:4], 0) for line in lines]
        assert salable(db) == {"tea": tea, "jam": jam, "air": None}
        assert (ledger.available("tea"), ledger.available("jam")) == (tea, jam)

    hold = partial(ledger.reserve, {"tea": 3}, id="a", user="kim", hold_ms=HOUR_MS)
    check(hold(), [("tea", 3, 0, 3, 3, "held", 1)], 7, 10)
    check(hold(), [], 7, 10)
    check(ledger.extend("a", 2 * HOUR_MS), [("tea", 0, 0, 0, 3, "held", 1)], 7, 10)
    check(ledger.amend("a", {"jam": 4}), [("jam", 4, 0, 4, 4, "held", 1)], 7, 6)
    check(
        ledger.amend("a", {"jam": 2}, hold_ms=HOUR_MS),
        [("jam", -2, 0, -2, 2, "held", 1), ("tea", 0, 0, 0, 3, "held", 1)],
        7,
        8,
    )
    short = ledger.amend("a", {"jam": 1, "tea": 11}).problem(409, "sold_out")
    assert short["items"] == [{"key": "tea", "requested": 8, "available": 7}]
    check(ledger.confirm("a"), [("jam", -2, 2, 0, 2, "confirmed", 0), ("tea", -3, 3, 0, 3, "confirmed", 0)], 7, 8)
    check(ledger.release_some("a", {"tea": 1}), [("tea", 0, -1, -1, 2, "confirmed", 0)], 8, 8)
    check(ledger.amend("a", {"jam": 0}, expect="confirmed"), [("jam", 0, -2, -2, 0, "confirmed", 0)], 8, 10)
    check(ledger.release("a"), [("tea", 0, -2, -2, 2, "released", 0)], 10, 10)
    check(ledger.release("a"), [], 10, 10)
    assert db.query("SELECT DISTINCT order_id, user_id FROM movement") == [("a", "kim")]


def test_write_is_told_of_expiry_claims_and_deliveries(ledger, db):
    ledger.reserve({"tea": 3}, id="late", hold_ms=1).ok()
    eventually(lambda: salable(db)["tea"] == 10)
    assert take_rows(db, "told_line") == [("tea", -3, 0, -3, 3, "expired", 1), ("tea", 3, 0, 3, 3, "held", 1)]

    ledger.reserve({"tea": 2}, id="paid", hold_ms=HOUR_MS).ok()
    assert claim(db, "products", "paid")
    eventually(lambda: ("tea", -2, 2, 0, 2, "confirmed", 0) in db.query("SELECT * FROM told_line"))
    ledger.reserve({"tea": 1}, hold_ms=HOUR_MS).ok()
    take_rows(db, "told_line")
    take_rows(db, "told_row")

    ledger.restock({"tea": 5}).ok()
    counted = ledger.adjust(count={"tea": 4}, by={"jam": -12}).ok()["items"]
    assert [(item["before"], item["after"], item["held"]) for item in counted] == [(13, 4, 1), (10, -2, 0)]
    assert take_rows(db, "told_row") == [("jam", 0, 0, 0, -12), ("tea", 0, 0, 0, -9), ("tea", 0, 0, 0, 5)]
    assert (take_rows(db, "told_line"), salable(db)) == ([], {"tea": 3, "jam": -2, "air": None})

    ledger.reserve({"air": 10**6}).ok()
    assert ledger.available("air") is None
    ledger.adjust(count={"air": 1}).problem(400, "invalid_request")


def test_a_row_below_zero_sells_nothing_but_confirms_and_takes_back(ledger, db):
    for id in "ab":
        ledger.reserve({"tea": 2}, id=id, hold_ms=HOUR_MS).ok()
    db.insert("movement (sku, quantity)", [("tea", -11)])
    assert ledger.reserve({"tea": 1}).problem(409, "sold_out")["items"][0]["available"] == -5
    ledger.confirm("a").ok()
    ledger.amend("b", {"tea": 1}).ok()
    ledger.release("b").ok()
    assert salable(db)["tea"] == -3


def test_a_write_that_one_order_violates_rejects_that_order_alone(ledger, db):
    ids = ["a", "b", "c", "cursed", "d", "e", "f"]
    answers = in_one_batch(db, ledger.instance, [partial(ledger.reserve, {"tea": 1}, id=id) for id in ids])
    assert [answer.code for answer in answers] == ["rejected" if id == "cursed" else "ok" for id in ids]
    assert sorted(db.column("SELECT order_id FROM movement")) == list("abcdef")
    ledger.reservation("cursed").problem(404, "not_found")


def test_a_hold_and_its_changes_may_wait_for_one_batch(ledger, db):
    for n in range(4):
        ledger.reserve({"tea": 2}, id=str(n), hold_ms=HOUR_MS).ok()
    calls = [partial(ledger.release_some, str(n), {"tea": 1}) for n in range(4)]
    calls += [partial(ledger.confirm, str(n)) for n in range(4)]
    calls += [partial(ledger.reserve, {"tea": 1}, id="twice")] * 2
    assert codes(in_one_batch(db, ledger.instance, calls)) == {"ok": 10}
    assert salable(db)["tea"] == 5
    assert db.query("SELECT SUM(held), SUM(sold) FROM told_line") == [(0, 5)]
    assert db.query("SELECT SUM(held), SUM(sold) FROM told_row") == [(0, 5)]


def test_a_write_that_does_not_lower_available_never_commits(hotrow, db):
    create_ledger(db, {"tea": 10})
    wrong = {
        "sign": MOVE.replace("-l.taken", "l.taken"),
        "one": MOVE.replace("-l.taken", "-1"),
        "nothing": MOVE + " AND 1 = 0",
        "unlimited": "UPDATE inventory SET quantity = NULL WHERE sku IN (SELECT row_key FROM :rows)",
    }
    pools = "".join(section(name, available=UNITS, write=write) for name, write in wrong.items())
    shop = hotrow.serve(db.config + pools + section("holds", available=UNITS, write=MOVE.replace("l.taken", "l.held")))
    for name in wrong:
        for answer in in_one_batch(db, shop, [partial(Pool(shop, name).reserve, {"tea": 2})] * 3):
            assert "write is wrong" in answer.problem(422, "rejected")["detail"]
        assert f"stock/{name}: write is wrong" in shop.log
        assert outbox(db, f"stock/{name}") == []
    assert (salable(db), db.query("SELECT * FROM movement")) == ({"tea": 10}, [])

    holds = Pool(shop, "holds")
    holds.reserve({"tea": 2}, id="a", hold_ms=HOUR_MS).ok()
    assert "write is wrong" in holds.confirm("a").problem(422, "rejected")["detail"]
    assert (holds.state("a"), salable(db)) == ("held", {"tea": 8})
    for refused in holds.restock({"tea": 1}), holds.adjust(by={"tea": 1}):
        assert "stocked" in refused.problem(400, "invalid_request")["detail"]


def test_beside_a_shape_available_only_replaces_the_reckoning(hotrow, db):
    create_products(db, {1: 10, 2: 0})
    db.execute("CREATE TABLE listing (product_id BIGINT PRIMARY KEY, copy INT, backorders INT)")
    db.insert("listing", [(1, 10, 0), (2, 0, 1)])
    config = section(
        table="product",
        key="id",
        remaining="stock",
        available="(SELECT CASE WHEN backorders = 0 THEN t.stock - 3 END FROM listing WHERE product_id = t.id)",
        write="UPDATE listing SET copy = (SELECT stock FROM product WHERE id = product_id)"
        " WHERE product_id IN (SELECT row_key FROM :rows)",
    )
    pool = Pool(hotrow.serve(db.config + config))
    assert codes(in_one_batch(db, pool.instance, [partial(pool.reserve, {1: 1, 2: 1})] * 9)) == {"ok": 7, "sold_out": 2}
    pool.restock({1: 2}).ok()
    rows = db.query("SELECT stock, copy FROM product JOIN listing ON product_id = id ORDER BY id")
    assert (rows, pool.available(1), pool.available(2)) == ([(5, 5), (-7, -7)], 2, None)


def test_an_order_sees_what_write_takes_from_its_row_for_the_orders_before_it(hotrow, db):
    create_products(db, {1: 100, 2: 6, 3: 1})
    gifts = "(SELECT COALESCE(SUM(taken), 0) FROM :rows WHERE row_key = 1)"
    gift = f"UPDATE product SET stock = stock - {gifts} WHERE id = 2"
    pool = Pool(hotrow.serve(db.config + PRODUCTS + f'write = "{gift}"'))
    in_one_batch(db, pool.instance, [partial(pool.reserve, {key: 1}) for key in [3] + [1] * 6 + [2] * 6])
    left = 6
    for event in pool.instance.get("/v1/stock/products/events").ok()["events"]:
        key = event["data"]["items"][0]["key"]
        assert key != 2 or left > 0
        left -= key != 3
    assert pool.available(2) == left


# Rows that share a quantity.


def shared_capacity(db, capacity):
    """The config of a pool in which adult and child tickets come out of one capacity."""
    create_ledger(db, {"adult": capacity, "child": capacity})
    return db.config + section(available="t.quantity + (SELECT COALESCE(SUM(quantity), 0) FROM movement)", write=MOVE)


def tickets_sold(db):
    return -db.value("SELECT COALESCE(SUM(quantity), 0) FROM movement")


def test_two_ticket_types_never_sell_more_than_their_one_capacity(hotrow, db):
    config = shared_capacity(db, 10)
    pools = [Pool(hotrow.serve(config)) for _ in range(2)]
    assert len(pools[0].reserve({"adult": 6, "child": 6}).problem(409, "sold_out")["items"]) == 1
    assert tickets_sold(db) == 0

    calls = [partial(pools[0].reserve, {kind: 1}) for kind in ["adult", "child"] * 8]
    assert codes(in_one_batch(db, pools[0].instance, calls)) == {"ok": 10, "sold_out": 6}
    assert tickets_sold(db) == 10

    db.execute("UPDATE inventory SET quantity = 40")
    answers = concurrently(lambda n: pools[n % 2].reserve({("adult", "child")[n // 2 % 2]: 1}), range(60))
    assert (codes(answers), tickets_sold(db)) == ({"ok": 30, "sold_out": 30}, 40)


def test_an_amendment_swaps_ticket_types_that_share_a_capacity(hotrow, db):
    pool = Pool(hotrow.serve(shared_capacity(db, 5)))
    pool.reserve({"adult": 2}, id="a", hold_ms=HOUR_MS).ok()
    assert quantities(pool.amend("a", {"adult": 0, "child": 2}).ok()) == {"child": 2}
    pool.reserve({"adult": 3}).ok()
    # At a full capacity, a swap takes two changes.
    pool.amend("a", {"adult": 1, "child": 1}).problem(409, "sold_out")
    pool.amend("a", {"child": 1}).ok()
    assert quantities(pool.amend("a", {"adult": 1}).ok()) == {"adult": 1, "child": 1}
    pool.amend("a", {"adult": 0, "child": 3}).problem(409, "sold_out")
    assert tickets_sold(db) == 5

    assert claim(db, "products", "a")
    pool.release("a").ok()
    assert tickets_sold(db) == 3
    assert "write is wrong" not in pool.instance.log


def test_an_amendment_cannot_swap_into_a_row_that_is_taken(hotrow, db):
    """These expressions stop at 0, so a second booking would not show in them."""
    create_ledger(db, {"attic": 1, "barn": 1, "cabin": 1})
    config = section(
        available=f"CASE WHEN {UNITS} > 0 THEN 1 ELSE 0 END",
        available_to_user="CASE WHEN t.sku = 'cabin' AND :user <> 'vip' THEN 0 END",
        write=MOVE,
    )
    pool = Pool(hotrow.serve(db.config + config))
    pool.reserve({"attic": 1}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    pool.reserve({"barn": 1}, user="lee").ok()
    swaps = [pool.amend("a", {"attic": 0, "barn": 1}), pool.amend("a", {"attic": 0, "barn": 0, "cabin": 1})]
    assert [swap.code for swap in swaps] == ["sold_out", "limit_reached"]
    assert salable(db) == {"attic": 0, "barn": 0, "cabin": 1}


def test_a_limit_that_stops_at_zero_holds_within_a_batch(hotrow, db):
    create_ledger(db, {"attic": 1, "barn": 1})
    once = "CASE WHEN EXISTS (SELECT 1 FROM guest WHERE name = :user) THEN 0 ELSE 1 END"
    db.execute("CREATE TABLE guest (name VARCHAR(9))")
    write = [MOVE, "INSERT INTO guest SELECT user_id FROM :lines"]
    pool = Pool(hotrow.serve(db.config + section(available=UNITS, available_to_user=once, write=write)))
    calls = [lambda: pool.reserve({"none": 1}, user="lee")]
    calls += [lambda room=room: pool.reserve({room: 1}, user="kim") for room in ("attic", "barn")]
    assert codes(in_one_batch(db, pool.instance, calls)) == {"unknown_key": 1, "ok": 1, "limit_reached": 1}


def test_two_pools_on_one_seat_sell_it_once(hotrow, db):
    db.execute("CREATE TABLE seat (id INT PRIMARY KEY, state VARCHAR(9))")
    db.insert("seat", [(1, "FREE"), (2, "FREE")])
    seats = 'table = "seat"\nkey = "id"\nstatus = { column = "state", available = "FREE", sold_out = "SOLD" }\n'
    stock = Stock(hotrow.serve(f"{db.config}[stock.early]\n{seats}[stock.late]\n{seats}[stock.vip]\n{seats}"))
    stock.reserve({"early": {1: 1}, "late": {1: 1}}).problem(409, "sold_out")
    stock.reserve({"early": {1: 1}, "late": {2: 1}, "vip": {2: 1}}).problem(409, "sold_out")
    stock.reserve({"early": {1: 1}, "late": {2: 1}}).ok()


def test_a_replay_names_the_same_pools_and_removed_lines_are_bounded(hotrow, db):
    create_ledger(db, {"tea": 5})
    shop = hotrow.serve(db.config + "".join(section(name, available=UNITS, write=MOVE) for name in ("a", "b")))

    def send(route, lines, **fields):
        return shop.post(f"/v1/stock/{route}", {"id": "x", "items": lines, **fields})

    send("reserve", [{"pool": "a", "key": "tea", "data": 1}], hold_ms=HOUR_MS).ok()
    send("reserve", [{"pool": "b", "key": "tea", "data": 1}], hold_ms=HOUR_MS).problem(422, "id_reused")
    large = [{"pool": "a", "key": n, "quantity": 0, "data": "x" * 60_000} for n in range(20)]
    send("amend", large[:10], change="1").ok()
    send("amend", large[10:], change="2").problem(413, "too_large")


def test_an_order_over_two_pools_that_share_a_ledger_is_judged_whole(hotrow, db):
    create_ledger(db, {"tea": 5})
    pools = "".join(section(name, available=UNITS, write=MOVE) for name in ("shop", "outlet"))
    stock = Stock(hotrow.serve(db.config + pools))
    stock.reserve({"shop": {"tea": 3}, "outlet": {"tea": 3}}).problem(409, "sold_out")
    stock.reserve({"shop": {"tea": 1}, "outlet": {"tea": 2}}, id="a", hold_ms=HOUR_MS).ok()
    stock.amend("a", {"shop": {"tea": 2}, "outlet": {"tea": 1}}).ok()
    stock.confirm("a").ok()
    assert salable(db) == {"tea": 2}
    stock.release("a").ok()
    assert salable(db) == {"tea": 5}


# available_to_user


def test_a_users_limit_holds_over_rows_batches_and_instances(hotrow, db):
    create_ledger(db, {"tea": 100, "jam": 100})
    config = db.config + section(available=UNITS, available_to_user=f"4 + {MOVED_BY_USER}", write=MOVE)
    pools = [Pool(hotrow.serve(config)) for _ in range(2)]
    pool = pools[0]
    assert "user is required" in pool.reserve({"tea": 1}).problem(400, "invalid_request")["detail"]
    pool.reserve({"tea": 3, "jam": 2}, user="kim").problem(409, "limit_reached")
    pool.reserve({"tea": 4}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    assert pool.reserve({"jam": 1}, user="kim").problem(409, "limit_reached")["keys"] == ["jam"]
    pool.amend("a", {"tea": 5}).problem(409, "limit_reached")
    pool.amend("a", {"tea": 1, "jam": 4}).problem(409, "limit_reached")
    pool.amend("a", {"tea": 1}).ok()
    pool.amend("a", {"jam": 3}).ok()
    pool.confirm("a").ok()
    pool.release_some("a", {"jam": 1}).ok()
    pool.reserve({"tea": 1}, user="kim").ok()

    calls = [partial(pool.reserve, {sku: 1}, user="lee") for sku in ["tea", "jam"] * 4]
    assert codes(in_one_batch(db, pool.instance, calls)) == {"ok": 4, "limit_reached": 4}
    answers = concurrently(lambda n: pools[n % 2].reserve({("tea", "jam")[n // 2 % 2]: 1}, user=f"u{n % 3}"), range(36))
    assert codes(answers) == {"ok": 12, "limit_reached": 24}
    assert set(db.column("SELECT SUM(quantity) FROM movement GROUP BY user_id")) == {-4}


def test_a_limit_that_hotrow_does_not_lower_still_bounds_an_amendment(hotrow, db):
    create_products(db, {1: 100, 2: 100})
    db.execute("CREATE TABLE member (name VARCHAR(20) PRIMARY KEY, quota INT)")
    db.insert("member", [("kim", 2), ("vip", None)])
    pool = Pool(
        hotrow.serve(db.config + PRODUCTS + 'available_to_user = "(SELECT quota FROM member WHERE name = :user)"')
    )
    pool.reserve({1: 50}, user="vip").ok()
    pool.reserve({1: 3}, user="kim").problem(409, "limit_reached")
    pool.reserve({1: 1}, id="a", user="kim", hold_ms=HOUR_MS).ok()
    pool.amend("a", {1: 0, 2: 50}).problem(409, "limit_reached")
    pool.amend("a", {1: 0, 2: 2}).ok()


# :data


@pytest.fixture
def rentals(hotrow, db):
    """One van and two bikes. A line's data has the day on which it starts, and the one on which it is back."""
    db.execute("CREATE TABLE vehicle (name VARCHAR(20) PRIMARY KEY, fleet INT)")
    db.execute("CREATE TABLE booking (ref VARCHAR(40), name VARCHAR(20), units INT, starts DATE, ends DATE)")
    db.insert("vehicle", [("van", 1), ("bike", 2)])

    def day(document, name):
        return field(db, document, name) if db.kind == "sqlite" else f"CAST({field(db, document, name)} AS DATE)"

    config = section(
        table="vehicle",
        key="name",
        available="t.fleet - (SELECT COALESCE(SUM(units), 0) FROM booking WHERE name = t.name"
        f" AND starts < {day(':data', 'to')} AND ends > {day(':data', 'from')})",
        write=f"INSERT INTO booking SELECT l.id, l.row_key, l.taken, {day('l.data', 'from')}, {day('l.data', 'to')}"
        " FROM :lines l WHERE l.taken <> 0",
    )
    return Pool(hotrow.serve(db.config + config))


def march(first, last):
    return {"from": f"2027-03-{first:02}", "to": f"2027-03-{last:02}"}


def free_in(pool, key, data):
    return pool.instance.get(f"{pool.path}/levels", key=key, data=json.dumps(data)).ok()["levels"][0]["available"]


def test_a_rental_takes_only_its_own_dates(rentals, db):
    rentals.reserve({"van": 1}, id="a", data=march(1, 5), hold_ms=HOUR_MS).ok()
    rentals.reserve({"van": 1}, data=march(4, 8)).problem(409, "sold_out")
    rentals.reserve({"van": 1}, data=march(5, 8)).ok()
    assert [free_in(rentals, "van", march(day, day + 1)) for day in (4, 7, 8)] == [0, 0, 1]
    assert "data" in rentals.levels("van").problem(400, "invalid_request")["detail"]
    rentals.instance.get(f"{rentals.path}/levels", key="van", data="{").problem(400, "invalid_request")
    rentals.confirm("a").ok()
    rentals.release("a").ok()
    assert free_in(rentals, "van", march(1, 5)) == 1

    # Each of these overlaps all the others on the 20th, and no two are the same.
    calls = [partial(rentals.reserve, {"bike": 1}, data=march(20 - n, 21 + n)) for n in range(6)]
    calls += [partial(rentals.reserve, {"van": 1}, data=march(day, day + 1)) for day in [*range(10, 15)] * 2]
    answers = in_one_batch(db, rentals.instance, calls)
    assert (codes(answers[:6]), codes(answers[6:])) == ({"ok": 2, "sold_out": 4}, {"ok": 5, "sold_out": 5})
    assert (free_in(rentals, "bike", march(20, 21)), free_in(rentals, "van", march(10, 11))) == (0, 0)


def test_a_line_has_its_own_data_or_else_the_orders(rentals, db):
    lines = [{"key": "van", "data": march(10, 12)}, {"key": "bike"}]
    order = partial(rentals.reserve_lines, id="a", data=march(1, 3), hold_ms=HOUR_MS)
    assert order(*lines).ok()["items"] == [{**line, "quantity": 1} for line in lines]
    assert order({"key": "bike"}, {"key": "van", "data": dict(reversed(march(10, 12).items()))}).ok()["replayed"]
    order({"key": "van", "data": march(10, 13)}, {"key": "bike"}).problem(422, "id_reused")
    order({"key": "van"}, {"key": "bike"}).problem(422, "id_reused")
    assert [free_in(rentals, key, march(day, day + 1)) for key in ("van", "bike") for day in (1, 10)] == [1, 0, 1, 2]

    two = rentals.reserve_lines({"key": "bike", "data": march(20, 21)}, {"key": "bike", "data": march(22, 23)})
    assert "different data" in two.problem(400, "invalid_request")["detail"]
    rentals.reserve_lines({"key": "bike", "data": march(20, 21)}, {"key": "bike"}, data=march(20, 21)).ok()
    assert free_in(rentals, "bike", march(20, 21)) == 0

    moved = {"key": "van", "quantity": 1, "data": march(15, 16)}
    rentals.amend_lines("a", moved).problem(400, "invalid_request")
    rentals.amend("a", {"van": 0}).ok()
    rentals.amend_lines("a", moved).ok()
    assert [free_in(rentals, "van", march(day, day + 1)) for day in (10, 15)] == [1, 0]
    rentals.release("a").ok()
    assert set(db.column("SELECT SUM(units) FROM booking WHERE ref = 'a' GROUP BY name, starts")) == {0}


def test_an_order_without_usable_dates_takes_nothing_and_spoils_no_other(rentals, db):
    assert "data" in rentals.reserve({"van": 1}).problem(400, "invalid_request")["detail"]
    bad = [{}, march(9, 2), {"from": "soon", "to": "later"}, [1], {"from": "\0"}]
    calls = [partial(rentals.reserve, {"van": 1}, data=data) for data in [march(1, 2), *bad, march(2, 3)]]
    answers = in_one_batch(db, rentals.instance, calls)
    assert [answer.code for answer in answers] == ["ok", *["rejected"] * len(bad), "ok"]
    assert db.value("SELECT COUNT(*) FROM booking") == 2


# Callers' text.


def test_callers_text_reaches_the_sql_only_as_data(hotrow, db):
    texts = ["it's", "\\", "\\'); --", '" ` /* #', ":user :data :lines", "? $1 %s {}", "hotrow_k0", "한글 🍵"]
    create_ledger(db, dict.fromkeys(texts, 10))
    db.execute("CREATE TABLE note (order_id VARCHAR(255), note VARCHAR(255), remark VARCHAR(255))")
    config = section(
        available=f"CASE WHEN {field(db, ':data', 'note')} = t.sku THEN {UNITS} ELSE 0 END",
        available_to_user=f"CASE WHEN :user = t.sku THEN 1 + {MOVED_BY_USER} ELSE 0 END -- not :this",
        write=[MOVE, f"INSERT INTO note SELECT id, {field(db, 'data', 'note')}, ':lines;' /* :rows */ FROM :lines"],
    )
    pool = Pool(hotrow.serve(db.config + config))
    calls = [partial(pool.reserve, {text: 1}, id=text, user=text, data={"note": text}) for text in texts]
    assert codes(in_one_batch(db, pool.instance, calls)) == {"ok": len(texts)}
    assert sorted(db.query("SELECT sku, order_id, user_id FROM movement")) == sorted((text,) * 3 for text in texts)
    assert sorted(db.query("SELECT * FROM note")) == sorted((text, text, ":lines;") for text in texts)
    for text in texts:
        assert free_in(pool, text, {"note": text}) == 9
        pool.reserve({text: 1}, user=text, data={"note": text}).problem(409, "limit_reached")
        pool.release(text).ok()
    assert set(salable(db).values()) == {10}


def test_a_value_that_an_expression_cannot_read_rejects_that_order_alone(hotrow, db):
    create_products(db, {1: 100})
    db.execute(f"CREATE TABLE ban (name {db.pick(sqlite='TEXT', mysql='TEXT CHARSET latin1', postgres='INT')})")
    db.insert("ban", [("0",)])
    user = "json(:user)" if db.kind == "sqlite" else ":user"
    limit = f'available_to_user = "(SELECT 1 - COUNT(*) FROM ban WHERE name = {user})"'
    pool = Pool(hotrow.serve(db.config + PRODUCTS + limit))
    calls = [partial(pool.reserve, {1: 1}, user=user) for user in ["1", "2", "3", "🍵", "4", "0"]]
    answers = in_one_batch(db, pool.instance, calls)
    assert [answer.code for answer in answers] == ["ok", "ok", "ok", "rejected", "ok", "limit_reached"]


@pytest.mark.databases("mysql")
@pytest.mark.parametrize("collation", ["utf8mb4_unicode_520_ci", "utf8mb4_bin", "utf8mb3_unicode_ci", "latin1_bin"])
def test_the_tables_need_not_have_the_default_collation(hotrow, db, collation):
    create_ledger(db, {"thé": 10, "jam": 10}, f"COLLATE {collation}")
    write = [
        "DELETE m FROM movement m JOIN :lines l ON m.order_id = l.id AND m.sku = l.row_key AND m.user_id = l.user_id",
        "INSERT INTO movement (sku, quantity, order_id, user_id) SELECT row_key, -quantity, id, user_id FROM :lines"
        " WHERE state IN ('held', 'confirmed')",
        "UPDATE inventory JOIN :rows r ON r.row_key = sku SET quantity = quantity + r.stocked",
    ]
    config = section(available=UNITS, available_to_user=f"3 + {MOVED_BY_USER}", write=write)
    pool = Pool(hotrow.serve(db.config + config))
    calls = [partial(pool.reserve, {"thé": 1, "jam": 1}, id=id, user=id, hold_ms=HOUR_MS) for id in ("é", "b", "c")]
    assert codes(in_one_batch(db, pool.instance, calls)) == {"ok": 3}
    pool.amend("é", {"thé": 3}).problem(409, "limit_reached")
    pool.amend("é", {"thé": 2}).ok()
    pool.confirm("é").ok()
    pool.release("b").ok()
    pool.restock({"thé": 5}).ok()
    assert salable(db) == {"thé": 12, "jam": 8}


# Speed.


@pytest.mark.databases("mysql", "postgres")
def test_a_batch_has_as_many_statements_for_300_orders_as_for_3(hotrow, db, proxy):
    create_ledger(db, {f"sku{n}": 1000 for n in range(300)})
    db.execute(f"CREATE TABLE batch (id {db.serial_key}, size INT)")
    network = proxy(db)
    write = [MOVE, "INSERT INTO batch (size) SELECT COUNT(*) FROM :lines"]
    config = section(available=UNITS, available_to_user=f"9 + {MOVED_BY_USER}", write=write)
    pool = Pool(hotrow.serve('[server]\ndeadline = "60s"\n' + network.config + config))

    def statements_of_last_batch(orders):
        """Counts by the tables that they name, since other statements are sent in the background."""
        calls = [partial(pool.reserve, {f"sku{n}": 1}, user=f"u{n}") for n in range(orders)]
        assert codes(in_one_batch(db, pool.instance, calls)) == {"ok": orders}
        batch = re.split(r"SELECT last_id, [^;]* FOR (?:NO KEY )?UPDATE", network.sent.decode("latin1"))[-1]
        tables = r"[\"`]inventory[\"`]|INSERT INTO \S+"
        statements = re.split("[;\0]", batch)  # the header of each message has a NUL
        return Counter(found[0] for statement in statements if (found := re.search(tables, statement)))

    few = statements_of_last_batch(3)
    assert few["INSERT INTO movement"] == 1
    assert statements_of_last_batch(300) == few
    assert db.value("SELECT size FROM batch ORDER BY id DESC LIMIT 1") > 3


# Bad settings.


def test_check_names_the_setting_its_line_and_the_servers_words(hotrow, db):
    create_ledger(db, {"tea": 10})
    syntax, no_number = "syntax", db.pick(sqlite="not a number", mysql="not a number", postgres="operator does not")
    reads_data = f"{field(db, ':data', 'n')} IS NULL"
    mistakes = [
        ("available", "t.quantity +", syntax),
        ("available", "t.quantitty", "quantitty"),
        ("available", "(SELECT COUNT(*) FROM nowhere)", "nowhere"),
        ("available", "t.sku", no_number),
        ("available", "t.quantity + :user", '":user" stands for nothing'),
        ("available", "1; DELETE FROM inventory", "more than one statement"),
        ("available", "'unended", "does not end"),
        ("available_to_user", ":usr", '":usr" stands for nothing'),
        ("available_to_user", "(SELECT COUNT(*) FROM movement WHERE buyer = :user)", "buyer"),
        ("write", "INSERT INTO movement SELEKT 1", syntax),
        ("write", [MOVE, MOVE.replace("l.id", "l.order_number")], "order_number"),
        ("write", MOVE.replace("l.taken", "l.stocked"), "stocked"),
        ("write", MOVE.replace(":lines", ":items"), '":items" stands for nothing'),
        ("write", f"{MOVE}; {MOVE}", "more than one statement"),
        ("write", "DROP TABLE movement", "start it with INSERT"),
    ]
    good = {"available": UNITS, "write": [MOVE, "UPDATE inventory SET quantity = 0"]}
    config = db.config + section("good", **good)
    lines = []
    for n, (setting, text, _) in enumerate(mistakes):
        config += section(f"m{n}", **{key: value for key, value in good.items() if key != setting}, **{setting: text})
        lines.append(config.count("\n"))
    config += section("by_data", available=f"CASE WHEN {reads_data} THEN 0 ELSE 1 END", write=MOVE)
    config += 'status = { column = "quantity", available = 1, sold_out = 0 }\n'

    checked = hotrow.run("check", config=config)
    assert checked.returncode == 1
    report = checked.stdout + checked.stderr
    for n, (setting, _, words) in enumerate(mistakes):
        about_it = report.split(f".toml:{lines[n]}: stock.m{n}.{setting}: ", 1)[1].split(".toml:")[0]
        assert words in about_it, about_it
    assert "stock.by_data.status: " in report and "stock.good." not in report
    assert (db.tables(), salable(db)) == (["inventory", "movement"], {"tea": 10})

    refused = hotrow.run("serve", config=db.config + section(available=UNITS))
    assert refused.returncode == 1 and "stock.products.available: nothing would lower it" in refused.stderr


@pytest.mark.databases("mysql")
def test_a_write_to_a_table_without_transactions_is_refused(hotrow, db):
    create_ledger(db, {"tea": 10})
    db.execute("ALTER TABLE movement ENGINE = MyISAM")
    refused = hotrow.run("serve", config=db.config + section(available=UNITS, write=MOVE))
    assert "stock.products.write" in refused.stderr and "ALTER TABLE movement ENGINE = InnoDB" in refused.stderr
