"""Records that copy values, keys that are dates or have no unique index, and levels of rows that are missing."""

import json
from functools import partial

import pytest
from harness import in_background
from harness.shop import HOUR_MS, Pool, codes, in_one_batch, quantities

COUPONS = '[stock.coupons]\ntable = "coupon"\nkey = "id"\nremaining = "stock"\nrecord.table = "issued"\n'
BY_SKU = '[stock.products]\ntable = "product"\nkey = "sku"\nremaining = "stock"\nwhere = "live = 1"\n'


def record_values(**values):
    values = {"order_id": ":id", **values}
    return "".join(f"record.values.{column} = {json.dumps(value)}\n" for column, value in values.items())


def texts(db, query):
    """The drivers give dates and decimals in different types."""
    return [tuple(None if cell is None else str(cell) for cell in row) for row in db.query(query)]


def test_a_record_copies_the_row_as_it_is_when_the_order_is_confirmed(hotrow, db):
    copied = f"name VARCHAR(40), price DECIMAL(9, 2), last_day DATE, ends_at {db.datetime}, stackable BOOLEAN"
    db.execute(f"CREATE TABLE coupon (id INT PRIMARY KEY, stock INT, {copied})")
    db.execute(f"CREATE TABLE issued (id {db.serial_key}, order_id VARCHAR(40), place INT, {copied})")
    db.insert("coupon", [(1, 10, "it's \\ 할인", "2.25", "2027-03-01", "2027-03-01 20:30:00", True)])
    db.insert("coupon (id, stock)", [(2, 10)])
    columns = ["name", "price", "last_day", "ends_at", "stackable"]
    values = record_values(place=":row.stock", **{column: f":row.{column}" for column in columns})
    pool = Pool(hotrow.serve(db.config + COUPONS + values), "coupons")

    pool.reserve({1: 1, 2: 1}, id="a").ok()
    listed = ", ".join(columns).replace("ends_at", "datetime(ends_at)" if db.kind == "sqlite" else "ends_at")
    assert db.query(f"SELECT {listed} FROM issued ORDER BY id") == db.query(f"SELECT {listed} FROM coupon ORDER BY id")

    pool.reserve({1: 1}, id="b", hold_ms=HOUR_MS).ok()
    db.execute("UPDATE coupon SET name = 'renamed'")
    pool.confirm("b").ok()
    pool.release("a").ok()
    assert db.query("SELECT order_id, name FROM issued") == [("b", "renamed")]

    assert codes(in_one_batch(db, pool.instance, [partial(pool.reserve, {2: 1})] * 6)) == {"ok": 6}
    assert db.column("SELECT place FROM issued WHERE order_id <> 'b' ORDER BY place") == [5, 6, 7, 8, 9, 10]

    misspelt = hotrow.run("serve", config=db.config + COUPONS + record_values(name=":row.nmae")).stderr
    assert "stock.coupons.record.values.name" in misspelt and 'write "name"' in misspelt


def test_a_record_copies_fields_of_the_lines_data_or_else_the_orders(hotrow, db):
    db.execute("CREATE TABLE coupon (id INT PRIMARY KEY, stock INT)")
    db.execute(
        f"CREATE TABLE issued (id {db.serial_key}, order_id VARCHAR(40), note VARCHAR(40) NOT NULL, city VARCHAR(40),"
        f" amount INT, is_gift BOOLEAN, due DATE, extra {db.pick(sqlite='JSON', mysql='JSON', postgres='JSONB')})"
    )
    db.insert("coupon", [(1, 10), (2, 10)])
    fields = {name: f":data.{name}" for name in ("note", "amount", "is_gift", "due", "extra")}
    pool = Pool(hotrow.serve(db.config + COUPONS + record_values(city=":data.to.city", **fields)), "coupons")
    data = {"note": "\\'); -- :id", "to": {"city": "서울"}, "amount": -3, "is_gift": True, "due": "2027-03-01"}
    lines = [{"key": 1}, {"key": 2, "data": {"note": 7, "to": "me"}}]
    pool.reserve_lines(*lines, id="a", data=data | {"extra": {"a": ["'"]}}, hold_ms=HOUR_MS).ok()
    pool.confirm("a").ok()
    assert texts(db, "SELECT note, city, amount, CASE WHEN is_gift THEN 1 END, due FROM issued ORDER BY id") == [
        (data["note"], "서울", "-3", "1", "2027-03-01"),
        ("7", None, None, None, None),
    ]
    extra = db.value("SELECT extra FROM issued WHERE extra IS NOT NULL")
    assert (extra if db.kind == "postgres" else json.loads(extra)) == {"a": ["'"]}
    pool.release("a").ok()

    sent = [{"note": "first"}, None, {"note": None}, {"note": "\0"}, [], {"note": "last"}]
    answers = in_one_batch(db, pool.instance, [partial(pool.reserve, {1: 1}, data=each) for each in sent])
    assert [answer.code for answer in answers] == ["ok", *["rejected"] * 4, "ok"]
    assert (sorted(db.column("SELECT note FROM issued")), pool.available(1)) == (["first", "last"], 8)


def test_a_key_may_be_a_date(hotrow, db):
    db.execute("CREATE TABLE slot (day DATE PRIMARY KEY, stock INT)")
    db.execute("CREATE TABLE night (room INT, day DATE, rooms INT, PRIMARY KEY (room, day))")
    db.execute("CREATE TABLE visit (order_id VARCHAR(40), day DATE)")
    db.execute("CREATE TABLE stay (room INT, day DATE, units INT)")
    first, second = "2027-02-28", "2027-03-01"
    db.insert("slot", [(first, 2), (second, 2)])
    db.insert("night", [(7, first, 1), (7, second, 1), (8, second, 1)])
    shop = hotrow.serve(
        f"""{db.config}
        [stock.slots]
        table = "slot"
        key = "day"
        remaining = "stock"
        record = {{ table = "visit", values = {{ order_id = ":id", day = ":key" }} }}

        [stock.nights]
        table = "night"
        key = ["room", "day"]
        any = {{ by = "day" }}
        available = "t.rooms - (SELECT COALESCE(SUM(units), 0) FROM stay WHERE room = t.room AND day = t.day)"
        write = "INSERT INTO stay SELECT row_key_1, row_key_2, taken FROM :rows"
        """
    )
    slots, nights = Pool(shop, "slots"), Pool(shop, "nights")
    assert quantities(slots.reserve({first: 2, second: 1}, id="a").ok()) == {first: 2, second: 1}
    assert slots.reserve({first: 1}).problem(409, "sold_out")["items"][0]["key"] == first
    slots.release_some("a", {first: 2}).ok()
    assert (texts(db, "SELECT day FROM visit"), slots.available(first), slots.available(second)) == ([(second,)], 2, 1)
    for missing in "2027-03-02", "9999-12-31", "0001-01-01":
        slots.reserve({missing: 1}).problem(404, "unknown_key")
    for bad in "2027-02-29", "2027-3-1", "2027-03-01T00:00:00Z", 20270301, "today":
        assert "must be a date" in slots.reserve({bad: 1}).problem(400, "invalid_request")["detail"]

    nights.reserve({(7, first): 1, (7, second): 1}, id="a", hold_ms=HOUR_MS).ok()
    assert nights.reserve_lines({"any": {"day": second}}).ok()["items"] == [{"key": [8, second], "quantity": 1}]
    nights.reserve_lines({"any": {"day": second}}).problem(409, "sold_out")
    nights.release("a").ok()
    assert [nights.available(key) for key in [(7, first), (7, second), (8, second)]] == [1, 1, 0]


def create_versions(db):
    """Products that are replaced by a new row, with no index on their key."""
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, sku VARCHAR(20), stock INT, live INT)")
    db.insert("product", [(1, "tea", 50, 0), (2, "tea", 10, 1), (3, "jam", 10, 1), (4, "two", 5, 1), (5, "two", 5, 1)])


def stock(db):
    return db.column("SELECT stock FROM product ORDER BY id")


def test_a_key_need_only_be_unique_among_the_rows_that_pass_where(hotrow, db):
    create_versions(db)
    pool = Pool(hotrow.serve(db.config + BY_SKU + 'available = "t.stock - 1"\nany = { by = "sku" }'))
    calls = [partial(pool.reserve, {sku: 1}) for sku in ["jam", "jam", "two", "jam"]]
    answers = in_one_batch(db, pool.instance, calls)
    assert [answer.code for answer in answers] == ["ok", "ok", "rejected", "ok"]
    assert "more than one row" in answers[2].json["detail"]

    assert quantities(pool.reserve({"tea": 4}, id="a", hold_ms=HOUR_MS).ok()) == {"tea": 4}
    assert quantities(pool.reserve_lines({"any": {"sku": "tea"}}, id="b").ok()) == {"tea": 1}
    db.execute("UPDATE product SET live = 1 - live WHERE sku = 'tea'")
    pool.reserve({"tea": 9}).ok()
    pool.amend("a", {"tea": 5}).problem(404, "unknown_key")
    pool.amend("a", {"tea": 3}).ok()
    assert (stock(db), pool.available("tea")) == ([41, 6, 7, 5, 5], 40)
    pool.release("a").ok()
    pool.release("b").ok()
    assert stock(db) == [41, 10, 7, 5, 5]

    refused = hotrow.run("serve", config=db.config + BY_SKU.replace("where", "# where")).stderr
    assert "stock.products.key" in refused and "`where`" in refused


@pytest.mark.databases("mysql", "postgres")
def test_without_an_index_a_locked_row_delays_only_its_own_orders(hotrow, db):
    create_versions(db)
    pool = Pool(hotrow.serve('[server]\ndeadline = "60s"\n' + db.config + BY_SKU))
    admin = db.transaction()
    admin.execute("UPDATE product SET stock = 3 WHERE id = 2")
    waiting = in_background(lambda: pool.reserve({"tea": 2}))
    for _ in range(5):
        pool.reserve({"jam": 1}).ok()
    assert not waiting.done()
    admin.commit()
    waiting.result().ok()
    assert stock(db) == [50, 1, 5, 5, 5]


def test_levels_can_skip_the_keys_that_have_no_row(hotrow, db):
    create_versions(db)
    db.insert("product", [(6, "old", 1, 0)])
    own_sql = BY_SKU.replace("products", "reckoned") + 'available = "t.stock - 1"'
    shop = hotrow.serve(db.config + BY_SKU + own_sql)
    for name, available in ("products", 10), ("reckoned", 9):
        levels = partial(shop.get, f"/v1/stock/{name}/levels")
        keys = ["none", "jam", "old", "tea"]
        found = levels(key=keys, missing="skip").ok()["levels"]
        assert found == [{"key": key, "available": available} for key in ("jam", "tea")]
        assert levels(key="none", missing="skip").ok() == {"levels": []}
        assert levels(key=keys).problem(404, "unknown_key")["keys"] == ["none", "old"]
        assert "missing" in levels(key=keys, missing="yes").problem(400, "invalid_request")["detail"]
