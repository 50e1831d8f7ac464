"""Pools in which each row is one unit, lines that take any matching row, and limits across rows."""

from functools import partial

import pytest
from harness import concurrently, eventually, in_background
from harness.shop import HOUR_MS, PRODUCTS, Pool, Stock, claim, codes, create_products, in_one_batch, quantities

SEATS = """
[stock.seats]
table = "seat"
key = "id"
status = { column = "state", available = "FREE", held = "HELD", sold_out = "SOLD" }
any = { by = ["concert_id", "zone"], order = "seat_no" }
"""
TWO_A_CONCERT = 'per_user = 2\nper_user_across = "concert_id"\n'
TICKETS = 'record = { table = "ticket", values = { seat_id = ":key", buyer = ":user", order_id = ":id" } }\n'
BINS = '[stock.bins]\ntable = "bin"\nkey = "id"\nany = { by = "sku", order = "rank_no DESC" }\n'


def create_seats(db, seats_a_zone=5):
    """Concerts 1 and 2, with zones A and B."""
    db.execute(
        "CREATE TABLE seat (id INT PRIMARY KEY, concert_id INT, zone VARCHAR(1), seat_no INT, state VARCHAR(10),"
        f" opens_at {db.datetime}, closes_at {db.datetime})"
    )
    db.execute("CREATE INDEX seat_by_zone ON seat (concert_id, zone, seat_no)")
    db.execute(f"CREATE TABLE ticket (id {db.serial_key}, seat_id INT, buyer VARCHAR(20), order_id VARCHAR(40))")
    rows = [
        (seat(concert, zone, n), concert, zone, n, "FREE")
        for concert in (1, 2)
        for zone in "AB"
        for n in range(1, seats_a_zone + 1)
    ]
    db.insert("seat (id, concert_id, zone, seat_no, state)", rows)


def seat(concert, zone, number):
    """The ids of a zone fall as its numbers rise, so that `order` differs from the primary key."""
    return concert * 100_000 + " AB".index(zone) * 10_000 + 10_000 - number


def any_of(quantity, concert=1, zone="A"):
    return {"any": {"concert_id": concert, "zone": zone}, "quantity": quantity}


def numbers(answer):
    """Of the seats of a reservation."""
    assert {line["quantity"] for line in answer.ok()["items"]} == {1}
    return [10_000 - line["key"] % 10_000 for line in answer.ok()["items"]]


def taken(db):
    return dict(db.query("SELECT id, state FROM seat WHERE state <> 'FREE'"))


def serve_seats(hotrow, db, settings=""):
    return Pool(hotrow.serve(db.config + SEATS + settings), "seats")


@pytest.fixture
def seats(hotrow, db):
    create_seats(db)
    return serve_seats(hotrow, db)


def test_a_seats_status_follows_its_reservation(seats, db):
    one, two, three = (seat(1, "A", n) for n in (1, 2, 3))
    seats.reserve({one: 1, two: 1}, id="a", hold_ms=HOUR_MS).ok()
    assert (taken(db), seats.available(one), seats.available(three)) == ({one: "HELD", two: "HELD"}, 0, 1)
    assert seats.reserve({three: 1, two: 1}).problem(409, "sold_out")["items"] == [
        {"key": two, "requested": 1, "available": 0}
    ]
    seats.reserve({three: 2}).problem(409, "sold_out")
    seats.amend("a", {one: 2}).problem(409, "sold_out")
    seats.amend("a", {one: 0, three: 1}).ok()
    seats.confirm("a").ok()
    assert taken(db) == {two: "SOLD", three: "SOLD"}
    seats.release_some("a", {two: 1}).ok()
    assert taken(db) == {three: "SOLD"}
    seats.release("a").ok()

    seats.reserve({one: 1}, hold_ms=1).ok()
    seats.reserve({two: 1}, id="paid", hold_ms=HOUR_MS).ok()
    assert claim(db, "seats", "paid")
    eventually(lambda: taken(db) == {two: "SOLD"})
    for refused in seats.restock({two: 1}), seats.adjust(count={two: 1}):
        assert "one unit" in refused.problem(400, "invalid_request")["detail"]
    assert codes(in_one_batch(db, seats.instance, [partial(seats.reserve, {one: 1})] * 8)) == {"ok": 1, "sold_out": 7}


def test_a_status_that_someone_else_has_set_is_left_alone(seats, db):
    one, two, three = (seat(1, "A", n) for n in (1, 2, 3))
    seats.reserve({one: 1, two: 1}, id="a", hold_ms=HOUR_MS).ok()
    db.execute("UPDATE seat SET state = 'SOLD' WHERE id = ?", one)
    db.execute("UPDATE seat SET state = NULL WHERE id = ?", three)
    assert [item["key"] for item in seats.confirm("a").problem(409, "sold_out")["items"]] == [one]
    seats.release("a").ok()
    assert taken(db) == {one: "SOLD"}
    seats.reserve({three: 1}).problem(409, "sold_out")
    assert numbers(seats.reserve_lines(any_of(2))) == [2, 4]


def test_codes_have_a_flag_and_no_status_for_a_hold(hotrow, db):
    db.execute("CREATE TABLE voucher (id INT PRIMARY KEY, code VARCHAR(20) UNIQUE, used BOOLEAN)")
    db.insert("voucher", [(1, None, False), (2, "ZED", False), (3, "OLD", True), (4, "ABE", False)])
    config = '[stock.codes]\ntable = "voucher"\nkey = "code"\nany = { by = [] }\n'
    status = 'status = { column = "used", available = false, sold_out = true }'
    pool = Pool(hotrow.serve(db.config + config + status), "codes")
    assert quantities(pool.reserve_lines({"any": {}}, id="a", hold_ms=HOUR_MS).ok()) == {"ZED": 1}
    assert quantities(pool.reserve_lines({"any": {}}, id="b", hold_ms=HOUR_MS).ok()) == {"ABE": 1}
    pool.reserve_lines({"any": {}}).problem(409, "sold_out")
    pool.confirm("a").ok()
    pool.release("b").ok()
    assert db.column("SELECT id FROM voucher WHERE used ORDER BY id") == [2, 3]


def test_any_takes_matching_seats_in_order(seats, db):
    order = partial(seats.reserve_lines, id="a", hold_ms=HOUR_MS)
    first = order(any_of(2, 2, "B"))
    assert quantities(first.ok()) == {seat(2, "B", 1): 1, seat(2, "B", 2): 1}
    again = order({"quantity": 2, "any": {"zone": "B", "concert_id": "2"}}).ok()
    assert again == first.ok() | {"replayed": True}
    for other in any_of(3, 2, "B"), any_of(2, 2, "A"), {"any": {"zone": "B"}, "quantity": 2}:
        order(other).problem(422, "id_reused")

    short = seats.reserve_lines(any_of(1), any_of(4, 2, "B")).problem(409, "sold_out")
    assert short["items"] == [{"any": {"concert_id": 2, "zone": "B"}, "requested": 4, "available": 3}]
    for nowhere in any_of(1, 3), any_of(1, 2**63), any_of(1, zone="AA"), any_of(1, zone="A' OR '' = '"):
        assert seats.reserve_lines(nowhere).problem(409, "sold_out")["items"][0]["available"] == 0
    assert len(taken(db)) == 2

    assert sorted(numbers(seats.reserve_lines(any_of(1), {"key": seat(1, "A", 1)}, any_of(2)))) == [1, 2, 3, 4]
    assert sorted(numbers(seats.reserve_lines({"any": {"concert_id": 2}, "quantity": 4}))) == [1, 2, 3, 3]
    seats.reserve_lines({"any": {}, "quantity": 11}).problem(409, "sold_out")
    assert len(numbers(seats.reserve_lines({"any": {}, "quantity": 10}))) == 10
    assert order(any_of(2, 2, "B")).ok() == again


def test_an_amendment_adds_any_seats(seats, db):
    seats.reserve_lines(any_of(2), id="a", hold_ms=HOUR_MS).ok()
    more = partial(seats.amend_lines, "a", change="more")
    assert numbers(more(any_of(1))) == numbers(more(any_of(1))) == [1, 2, 3]
    more(any_of(2)).problem(422, "id_reused")
    seats.amend_lines("a", {"key": seat(1, "A", 1), "quantity": 0}, any_of(4, zone="C")).problem(409, "sold_out")
    assert numbers(seats.amend_lines("a", {"key": seat(1, "A", 1), "quantity": 0}, any_of(1))) == [2, 3, 4]
    assert numbers(seats.reserve_lines(any_of(2), id="a", hold_ms=HOUR_MS)) == [2, 3, 4]
    seats.confirm("a").ok()
    assert sorted(numbers(seats.amend_lines("a", any_of(1), expect="confirmed"))) == [1, 2, 3, 4]
    assert taken(db) == {seat(1, "A", n): "SOLD" for n in (1, 2, 3, 4)}
    seats.release("a").ok()
    assert taken(db) == {}


@pytest.mark.databases("sqlite")
def test_bad_lines_with_any_are_refused(hotrow, db):
    create_seats(db, 1500)
    create_products(db, {1: 10})
    shop = hotrow.serve(db.config + SEATS + PRODUCTS)
    seats = Pool(shop, "seats")
    for line, words in [
        ({"any": {"seat_no": 1}}, "concert_id, zone"),
        ({"any": {"concert_id": "x"}}, "items[0].any.concert_id"),
        ({"any": {"zone": None}}, "items[0].any.zone"),
        ({"any": {"zone": ["A", "B"]}}, "items[0].any.zone"),
        ({"any": True}, "items[0].any"),
        ({"any": {}, "key": 1}, "either key or any"),
        (any_of(0), "positive"),
    ]:
        assert words in seats.reserve_lines(line).problem(400, "invalid_request")["detail"]
    assert "`any`" in Pool(shop).reserve_lines({"any": {}}).problem(400, "invalid_request")["detail"]
    release = shop.post(f"{seats.path}/release", {"id": "a", "change": "b", "items": [any_of(1)]})
    assert "only for reserve and amend" in release.problem(400, "invalid_request")["detail"]

    for quantity in 5001, 5500, 2**63 - 1:
        seats.reserve_lines({"any": {}, "quantity": quantity}).problem(413, "too_large")
    assert taken(db) == {}


def test_twenty_buyers_on_two_instances_need_one_attempt_each(hotrow, db):
    create_seats(db, 41)
    pools = [serve_seats(hotrow, db, TWO_A_CONCERT + TICKETS) for _ in range(2)]
    answers = concurrently(lambda n: pools[n % 2].reserve_lines(any_of(2), user=f"u{n}"), range(20))
    assert sorted(number for answer in answers for number in numbers(answer)) == list(range(1, 41))
    assert sorted(db.column("SELECT seat_id FROM ticket")) == sorted(taken(db))

    answers = concurrently(lambda n: pools[n % 2].reserve_lines(any_of(2, zone="B"), user=f"v{n}"), range(30))
    assert codes(answers) == {"ok": 20, "sold_out": 10}
    assert sorted(n for answer in answers if answer.code == "ok" for n in numbers(answer)) == list(range(1, 41))


def test_one_batch_hands_out_seats_to_filters_that_overlap(seats, db):
    lines = [any_of(1), {"any": {"concert_id": 1}}, {"any": {"zone": "A"}}, {"any": {}}] * 2
    calls = [partial(seats.reserve_lines, line) for line in lines]
    calls += [partial(seats.reserve_lines, any_of(2, 2, "B"), id="twice")] * 2
    db.execute("UPDATE seat SET seat_no = seat_no + 10 WHERE concert_id = 1 AND zone = 'A'")
    answers = in_one_batch(db, seats.instance, calls)
    keys = [key for answer in answers[:-1] for key in quantities(answer.ok())]
    assert sorted(keys) == sorted(taken(db)) and len(keys) == 10
    assert answers[-1].ok()["items"] == answers[-2].ok()["items"]


@pytest.mark.databases("mysql", "postgres")
def test_locked_seats_are_passed_over_or_else_waited_for(hotrow, db):
    create_seats(db, 4)
    seats = Pool(hotrow.serve('[server]\ndeadline = "60s"\n' + db.config + SEATS), "seats")
    admins = [db.transaction(), db.transaction()]
    for number, admin in enumerate(admins, 1):
        admin.execute("UPDATE seat SET state = 'SOLD' WHERE id = ?", seat(1, "A", number))
    assert numbers(seats.reserve_lines(any_of(1))) == [3]
    assert seats.reserve_lines(any_of(4)).problem(409, "sold_out")["items"][0]["available"] == 3

    waiting = [in_background(lambda: seats.reserve_lines(any_of(2))) for _ in range(2)]
    for number in range(1, 5):
        assert numbers(seats.reserve_lines(any_of(1, 2))) == [number]
    admins[0].commit()
    seats.reserve_lines(any_of(4, 2, "B")).ok()
    assert not any(order.done() for order in waiting)
    admins[1].rollback()
    won, lost = sorted((order.result() for order in waiting), key=lambda answer: answer.status)
    assert (sorted(numbers(won)), lost.code) == ([2, 4], "sold_out")


def test_any_keeps_to_where_and_the_window(hotrow, db):
    create_seats(db)
    past, future = "2001-01-01 00:00:00", "2099-01-01 00:00:00"
    db.execute("UPDATE seat SET opens_at = ? WHERE concert_id = 2 AND zone = 'A'", future)
    db.execute("UPDATE seat SET closes_at = ? WHERE concert_id = 2 AND zone = 'B'", past)
    db.execute("UPDATE seat SET opens_at = ? WHERE id = ?", future, seat(1, "A", 1))
    db.execute("UPDATE seat SET opens_at = ?, closes_at = ? WHERE id = ?", past, future, seat(1, "A", 3))
    seats = serve_seats(hotrow, db, 'opens_at = "opens_at"\ncloses_at = "closes_at"\nwhere = "seat_no <> 2"\n')
    assert numbers(seats.reserve_lines(any_of(2))) == [3, 4]
    seats.reserve_lines(any_of(5, zone="B")).problem(409, "sold_out")
    seats.reserve_lines(any_of(2, 2, "A")).problem(409, "not_open")
    seats.reserve_lines(any_of(2, 2, "B")).problem(409, "closed")
    assert len(taken(db)) == 2


def test_per_user_counts_across_the_seats_of_a_concert(hotrow, db):
    create_seats(db, 20)
    pools = [serve_seats(hotrow, db, TWO_A_CONCERT) for _ in range(2)]
    seats = pools[0]
    seats.reserve_lines(any_of(2), any_of(1, zone="B"), user="kim").problem(409, "limit_reached")
    seats.reserve_lines(any_of(2), any_of(2, 2), id="a", user="kim", hold_ms=HOUR_MS).ok()
    seats.reserve({seat(1, "B", 1): 1}, user="kim").problem(409, "limit_reached")
    seats.amend_lines("a", any_of(1)).problem(409, "limit_reached")
    seats.amend_lines("a", {"key": seat(2, "A", 1), "quantity": 0}, any_of(1)).problem(409, "limit_reached")
    seats.amend_lines("a", {"key": seat(1, "A", 1), "quantity": 0}, any_of(1, zone="B")).ok()
    seats.confirm("a").ok()

    # A seat that has moved leaves the count that it entered.
    db.execute("UPDATE seat SET concert_id = 9 WHERE id = ?", seat(1, "B", 1))
    seats.release_some("a", {seat(1, "B", 1): 1}).ok()
    seats.reserve_lines(any_of(1), user="kim").ok()
    seats.reserve_lines(any_of(1), user="kim").problem(409, "limit_reached")

    calls = [partial(seats.reserve_lines, any_of(1, zone=zone), user=user) for zone in "ABAB" for user in "xy"]
    assert codes(in_one_batch(db, seats.instance, calls)) == {"ok": 4, "limit_reached": 4}
    answers = concurrently(
        lambda n: pools[n % 2].reserve_lines(any_of(1, 2, "AB"[n // 2 % 2]), user=f"u{n % 3}"), range(24)
    )
    assert codes(answers) == {"ok": 6, "limit_reached": 18}


def test_per_user_across_counts_the_records_that_others_wrote(hotrow, db):
    create_seats(db)
    db.execute("UPDATE seat SET state = 'SOLD' WHERE zone = 'B' AND seat_no = 5")
    db.insert("ticket (seat_id, buyer)", [(seat(1, "B", 5), "kim"), (seat(2, "B", 5), "lee")])
    seats = serve_seats(hotrow, db, TWO_A_CONCERT + TICKETS)
    seats.reserve_lines(any_of(2), user="kim").problem(409, "limit_reached")
    seats.reserve_lines(any_of(2, 2), user="kim").ok()
    seats.reserve_lines(any_of(1), id="a", user="kim", hold_ms=HOUR_MS).ok()
    seats.reserve({seat(1, "B", 1): 1}, user="kim").problem(409, "limit_reached")
    seats.confirm("a").ok()
    seats.reserve_lines(any_of(1), user="kim").problem(409, "limit_reached")
    seats.release("a").ok()

    calls = [partial(seats.reserve_lines, any_of(1), user=user) for user in ["kim", "lee"] * 4]
    assert codes(in_one_batch(db, seats.instance, calls)) == {"ok": 3, "limit_reached": 5}
    assert sorted(db.column("SELECT buyer FROM ticket WHERE seat_id < 200000")) == ["kim", "kim", "lee", "lee"]


def test_an_order_takes_any_seats_together_with_another_pool(hotrow, db):
    create_seats(db)
    create_products(db, {1: 1})
    stock = Stock(hotrow.serve(db.config + SEATS + PRODUCTS))
    order = partial(stock.reserve_lines, {"pool": "seats", **any_of(2)}, {"pool": "products", "key": 1})
    expected = {"seats": {seat(1, "A", 1): 1, seat(1, "A", 2): 1}, "products": {1: 1}}
    assert quantities(order(id="a").ok()) == quantities(order(id="a").ok()) == expected
    assert order().problem(409, "sold_out")["items"][0]["pool"] == "products"
    short = stock.reserve_lines({"pool": "seats", **any_of(4)}).problem(409, "sold_out")["items"]
    assert short == [{"pool": "seats", "any": {"concert_id": 1, "zone": "A"}, "requested": 4, "available": 3}]
    stock.release("a").ok()
    assert taken(db) == {}


# `any` on counts.


def create_bins(db):
    db.execute("CREATE TABLE bin (id INT PRIMARY KEY, sku VARCHAR(20), rank_no INT, stock INT, held INT)")
    db.insert("bin", [(1, "tea", 1, 10, 0), (2, "tea", 2, 4, 0), (3, "tea", 3, 0, 0), (4, "jam", 9, 50, 0)])


def tea(quantity):
    return {"any": {"sku": "tea"}, "quantity": quantity}


@pytest.mark.parametrize(
    "shape",
    [
        'on_hand = "stock"\nheld = "held"',
        'capacity = "stock"\nused = "held"',
        'available = "t.stock - t.held"\nwrite = """UPDATE bin SET held = held +'
        ' (SELECT taken FROM :rows WHERE row_key = bin.id) WHERE id IN (SELECT row_key FROM :rows)"""',
    ],
    ids=["on_hand", "capacity", "own_sql"],
)
def test_any_spreads_a_quantity_over_rows_with_counts(hotrow, db, shape):
    create_bins(db)
    bins = Pool(hotrow.serve(db.config + BINS + shape), "bins")
    assert bins.reserve_lines(tea(15)).problem(409, "sold_out")["items"][0]["available"] == 14
    assert quantities(bins.reserve_lines(tea(3), id="a", hold_ms=HOUR_MS).ok()) == {2: 3}
    assert quantities(bins.amend_lines("a", tea(3)).ok()) == {2: 4, 1: 2}
    assert quantities(bins.reserve_lines(tea(1), {"key": 1, "quantity": 2}, id="b").ok()) == {1: 3}
    bins.release("a").ok()
    answers = in_one_batch(db, bins.instance, [partial(bins.reserve_lines, tea(3))] * 5)
    assert codes(answers) == {"ok": 3, "sold_out": 2}
    assert [bins.available(key) for key in (1, 2, 3, 4)] == [2, 0, 0, 50]


def test_any_moves_on_from_a_row_that_no_longer_meets_where(hotrow, db):
    create_bins(db)
    bins = Pool(hotrow.serve(db.config + BINS + 'remaining = "stock"\nwhere = "stock > 2"'), "bins")
    answers = in_one_batch(db, bins.instance, [partial(bins.reserve_lines, tea(1))] * 12)
    assert codes(answers) == {"ok": 10, "sold_out": 2}
    assert db.column("SELECT stock FROM bin ORDER BY id") == [2, 2, 0, 50]


@pytest.mark.databases("sqlite")
def test_lines_with_different_data_get_different_rows(hotrow, db):
    create_bins(db)
    bins = Pool(hotrow.serve(db.config + BINS + 'remaining = "stock"'), "bins")
    answer = bins.reserve_lines({**tea(1), "data": "gift"}, {**tea(1), "data": "plain"}).ok()
    assert answer["items"] == [{"key": 2, "quantity": 1, "data": "gift"}, {"key": 1, "quantity": 1, "data": "plain"}]
    bins.reserve_lines({**tea(1), "data": "gift"}, id="a", hold_ms=HOUR_MS).ok()
    assert quantities(bins.amend_lines("a", {**tea(1), "data": "plain"}).ok()) == {2: 1, 1: 1}


def test_check_reports_mistakes_in_the_settings_for_seats(hotrow, db):
    create_seats(db, 1)
    mistakes = [
        (SEATS.replace('"zone"', '"zome"'), "any.by", 'write "zone"'),
        (SEATS.replace('"seat_no"', '"seat_no DSC"'), "any.order", "seat_no DSC"),
        (SEATS.replace('"state"', '"seat_no"'), "status.available", "of the column's type"),
        (SEATS + TWO_A_CONCERT.replace("concert_id", "concert"), "per_user_across", 'write "concert_id"'),
    ]
    sections = [text.replace("seats]", f"m{n}]") for n, (text, _, _) in enumerate(mistakes)]
    checked = hotrow.run("check", config=db.config + "".join(sections))
    for n, (_, setting, words) in enumerate(mistakes):
        assert words in (checked.stdout + checked.stderr).split(f"stock.m{n}.{setting}: ")[1].split(".toml:")[0]
    for text, setting in [
        (SEATS + 'per_user_across = "concert_id"', "per_user_across"),
        (SEATS + 'remaining = "seat_no"', "status.held"),
        (SEATS.replace("HELD", "FREE"), "status.held"),
    ]:
        assert f"stock.seats.{setting}: " in hotrow.run("serve", config=db.config + text).stderr
