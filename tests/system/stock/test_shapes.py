"""The recipes of the manual, on tables as shops really have them."""

from collections import Counter
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from harness import concurrently, eventually
from harness.recipes import recipe
from harness.shop import PRODUCTS, Pool, create_products, outbox

SEOUL = 'zone = "Asia/Seoul"\n'


def in_seoul(**from_now):
    return (datetime.now(ZoneInfo("Asia/Seoul")) + timedelta(**from_now)).strftime("%Y-%m-%d %H:%M:%S")


def test_remaining_with_a_status_beside_it(hotrow, db):
    status = "ENUM('AVAILABLE', 'UNAVAILABLE', 'LOST')" if db.kind == "mysql" else "VARCHAR(20)"
    db.execute(
        f"CREATE TABLE book (id INT PRIMARY KEY, copies INT, rental_status {status}, name TEXT, price DECIMAL(9, 2),"
        f" version INT, updated_at {db.datetime}, deleted_at {db.datetime})"
    )
    db.insert(
        "book (id, copies, rental_status, name, price)", [(1, 2, "AVAILABLE", "토지", 9.25), (2, 1, "LOST", "", 1)]
    )
    pool = Pool(hotrow.serve(db.config + SEOUL + recipe("stock.md", "[stock.books]")), "books")

    def rows():
        return db.query("SELECT copies, rental_status, version FROM book ORDER BY id")

    assert pool.reserve({1: 1}, id="a").ok()["items"][0]["row"] == {"name": "토지", "price": 9.25}
    assert rows() == [(1, "AVAILABLE", 1), (1, "LOST", None)]
    assert (
        db.value(
            "SELECT COUNT(*) FROM book WHERE updated_at BETWEEN ? AND ?", in_seoul(minutes=-5), in_seoul(minutes=5)
        )
        == 1
    )
    pool.reserve({1: 1, 2: 1}, id="b", hold_ms=600_000).ok()
    assert rows() == [(0, "UNAVAILABLE", 2), (0, "LOST", 1)]

    db.execute("UPDATE book SET deleted_at = updated_at, name = 'renamed'")
    for refused in pool.reserve({1: 1}), pool.restock({1: 1}), pool.levels(1):
        refused.problem(404, "unknown_key")
    pool.confirm("b").ok()
    pool.release("b").ok()
    assert [row[:2] for row in rows()] == [(1, "AVAILABLE"), (1, "LOST")]
    assert outbox(db, "stock/books")[-1]["data"]["items"][0]["row"] == {"name": "토지", "price": 9.25}


def test_on_hand_with_held(hotrow, db):
    count = "INT UNSIGNED" if db.kind == "mysql" else "INT"
    db.execute(
        f"CREATE TABLE sku_stock (store_id INT, sku VARCHAR(20), stock {count}, lock_stock {count}, sale {count},"
        " PRIMARY KEY (store_id, sku))"
    )
    db.insert("sku_stock", [(1, "a", 10, None, None), (1, "over", 2, 5, 0)])
    pool = Pool(hotrow.serve(db.config + recipe("stock.md", "[stock.skus]")), "skus")
    key = (1, "a")

    def after(answer):
        answer.ok()
        return (*db.query("SELECT stock, lock_stock, sale FROM sku_stock WHERE sku = 'a'")[0], pool.available(key))

    assert after(pool.reserve({key: 3}, id="a", hold_ms=600_000)) == (10, 3, 0, 7)
    assert after(pool.reserve({key: 2}, id="b", hold_ms=600_000)) == (10, 5, 0, 5)
    assert after(pool.reserve({key: 1}, id="c")) == (9, 5, 1, 4)
    pool.reserve({key: 5}).problem(409, "sold_out")
    assert after(pool.confirm("a")) == (6, 2, 4, 4)
    assert after(pool.release("b")) == (6, 0, 4, 6)
    assert after(pool.release("a")) == (9, 0, 1, 9)
    assert after(pool.restock({key: 5})) == (14, 0, 1, 14)
    assert pool.reserve({(1, "over"): 1}).problem(409, "sold_out")["items"][0]["available"] == -3


def create_coupons(db, *coupons):
    db.execute(
        "CREATE TABLE coupon (id INT PRIMARY KEY, issued INT, total INT,"
        f" starts_at {db.datetime}, ends_at {db.datetime})"
    )
    db.execute(
        f"CREATE TABLE coupon_issue (id {db.serial_key}, coupon_id INT NOT NULL, user_id BIGINT NOT NULL,"
        f" issued_at {db.datetime} NOT NULL, FOREIGN KEY (coupon_id) REFERENCES coupon (id))"
    )
    db.insert("coupon", coupons)


COUPONS = recipe("stock.md", "[stock.coupons]")


def issued(db):
    return db.query("SELECT coupon_id, user_id FROM coupon_issue ORDER BY coupon_id, user_id")


def test_used_with_a_capacity_and_a_window(hotrow, db):
    soon, before = in_seoul(hours=1), in_seoul(hours=-1)
    create_coupons(
        db, (1, None, 2, before, soon), (2, 7, None, None, None), (3, 0, 5, soon, None), (4, 0, 5, None, before)
    )
    pool = Pool(hotrow.serve(db.config + SEOUL + COUPONS), "coupons")
    assert "user" in pool.reserve({1: 1}).problem(400, "invalid_request")["detail"]
    assert pool.reserve({1: 1, 3: 1}, user=1).problem(409, "not_open")["keys"] == [3]
    assert pool.reserve({1: 1, 4: 1}, user=1).problem(409, "closed")["keys"] == [4]
    if db.kind != "sqlite":  # which stores anything in any column
        pool.reserve({1: 1}, user="not a number").problem(422, "rejected")

    pool.reserve({1: 1, 2: 1}, user=1, id="a").ok()
    assert pool.reserve({1: 1}, user=1).problem(409, "limit_reached")["keys"] == [1]
    pool.reserve({1: 1}, user=2, id="b", hold_ms=600_000).ok()
    pool.reserve({1: 1}, user=3).problem(409, "sold_out")
    assert issued(db) == [(1, 1), (2, 1)]

    # Confirming a hold ignores the window.
    db.execute("UPDATE coupon SET ends_at = ? WHERE id = 1", before)
    pool.confirm("b").ok()
    pool.restock({1: 3, 2: 3}).ok()
    pool.release("a").ok()
    assert issued(db) == [(1, 2)]
    assert db.query("SELECT issued, total FROM coupon WHERE id < 3 ORDER BY id") == [(1, 5), (7, None)]
    assert [pool.available(1), pool.available(2)] == [4, None]
    pool.reserve({2: 1}, user=1).ok()


def test_a_limit_from_a_column_outlives_retain_and_release_deletes_one_row(hotrow, db):
    create_coupons(db, (1, 0, 3, None, None))
    config = COUPONS.replace("per_user = 1", 'per_user = "total"')
    first = hotrow.serve(db.config + config)
    pool = Pool(first, "coupons")
    for id in "abc":
        pool.reserve({1: 1}, user=5, id=id).ok()
    pool.release("b").ok()
    assert issued(db) == [(1, 5), (1, 5)]
    pool = Pool(hotrow.serve(db.config + config + 'retain = "1ms"'), "coupons")
    eventually(lambda: pool.reservation("a").code == "not_found")
    db.execute("UPDATE coupon SET issued = 0")
    pool.reserve({1: 2}, user=5).problem(409, "limit_reached")


def test_a_record_that_is_kept_keeps_the_users_count(hotrow, db):
    create_coupons(db, (1, 0, 5, None, None))
    config = COUPONS.replace("record.table", 'record.on_release = "keep"\nrecord.table')
    pool = Pool(hotrow.serve(db.config + config), "coupons")
    pool.reserve({1: 1}, user=1, id="held", hold_ms=600_000).ok()
    pool.release("held").ok()
    pool.reserve({1: 1}, user=1, id="taken").ok()
    pool.release("taken").ok()
    pool.reserve({1: 1}, user=1).problem(409, "limit_reached")
    assert (issued(db), pool.available(1)) == ([(1, 1)], 5)


def test_a_trigger_rejects_only_the_request_that_it_objects_to(hotrow, db):
    create_coupons(db, (1, 0, 1000, None, None))
    if db.kind == "postgres":
        db.execute("CREATE FUNCTION ban() RETURNS trigger AS 'BEGIN RAISE ''banned''; END' LANGUAGE plpgsql")
    db.execute(
        "CREATE TRIGGER ban BEFORE INSERT ON coupon_issue FOR EACH ROW "
        + db.pick(
            sqlite="WHEN NEW.user_id < 0 BEGIN SELECT RAISE(ROLLBACK, 'banned'); END",
            mysql="IF NEW.user_id < 0 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'banned'; END IF",
            postgres="WHEN (NEW.user_id < 0) EXECUTE FUNCTION ban()",
        )
    )
    pool = Pool(hotrow.serve(db.config + COUPONS), "coupons")
    answers = concurrently(lambda n: pool.reserve({1: 1}, user=n if n % 20 else -1 - n), range(200))
    assert Counter(answer.json.get("detail") for answer in answers) == {None: 190, "banned": 10}
    assert (len(issued(db)), pool.available(1)) == (190, 810)


def test_nulls_decimals_and_negative_numbers_get_the_arithmetic_as_written(hotrow, db):
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, stock DECIMAL(12, 3))")
    db.insert("product", [(1, None), (2, 2.5), (3, -1.25)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    assert [line["available"] for line in pool.reserve({1: 1, 2: 3, 3: 1}).json["items"]] == [0, 2.5, -1.25]
    pool.reserve({2: 2}).ok()
    pool.restock({1: 4, 3: 1}).ok()
    assert db.column("SELECT stock FROM product ORDER BY id") == [4, Decimal("0.5"), Decimal("-0.25")]
    assert [pool.available(key) for key in (1, 2, 3)] == [4, 0.5, -0.25]


@pytest.mark.databases("mysql", "postgres")
def test_columns_that_know_their_zone_ignore_the_setting(hotrow, db):
    instant = db.pick(sqlite="", mysql="TIMESTAMP(3) NULL", postgres="TIMESTAMPTZ")
    db.execute(f"CREATE TABLE product (id INT PRIMARY KEY, stock INT, ends {instant}, touched {instant})")
    db.execute(
        "INSERT INTO product (id, stock, ends)"
        " VALUES (1, 5, now() + INTERVAL '1' HOUR), (2, 5, now() - INTERVAL '1' HOUR)"
    )
    pool = Pool(hotrow.serve(db.config + SEOUL + PRODUCTS + 'closes_at = "ends"\ntouch = "touched"\ninclude = "ends"'))
    pool.reserve({2: 1}).problem(409, "closed")
    ends = datetime.fromisoformat(pool.reserve({1: 1}).ok()["items"][0]["row"]["ends"])
    assert timedelta(minutes=55) < ends - datetime.now(timezone.utc) <= timedelta(hours=1)
    near = "touched BETWEEN now() - INTERVAL '5' MINUTE AND now() + INTERVAL '5' MINUTE"
    assert db.column(f"SELECT id FROM product WHERE {near}") == [1]


def test_floating_point_counts_are_read_with_their_exponent(hotrow, db):
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, stock DOUBLE PRECISION)")
    db.insert("product", [(1, 2e15)])
    assert Pool(hotrow.serve(db.config + PRODUCTS)).available(1) == 2 * 10**15


def test_release_deletes_the_record_of_exactly_its_id(hotrow, db):
    create_products(db, {1: 10})
    db.execute("CREATE TABLE sale (ref VARCHAR(9))")
    pool = Pool(hotrow.serve(db.config + PRODUCTS + 'record = { table = "sale", values = { ref = ":id" } }'))
    for id in "aB", "Ab", "AB":
        pool.reserve({1: 1}, id=id).ok()
    pool.release("Ab").ok()
    assert sorted(db.column("SELECT ref FROM sale")) == ["AB", "aB"]


def test_an_order_older_than_the_limit_gives_no_allowance_back(hotrow, db):
    create_products(db, {1: 10})
    Pool(hotrow.serve(db.config + PRODUCTS)).reserve({1: 1}, id="old", user="ann").ok()
    pool = Pool(hotrow.serve(db.config + PRODUCTS + "per_user = 1"))
    pool.reserve({1: 1}, user="ann").ok()
    pool.release("old").ok()
    pool.reserve({1: 1}, user="ann").problem(409, "limit_reached")


def test_a_pools_name_is_never_taken_for_a_column(hotrow, db):
    create_products(db, {1: 10})
    pool = Pool(hotrow.serve(db.config + PRODUCTS.replace("products", "asked_user") + "per_user = 1"), "asked_user")
    assert [pool.reserve({1: 1}, user="kim").code for _ in range(2)] == ["ok", "limit_reached"]
