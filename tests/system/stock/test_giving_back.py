"""What a reservation gives back is what it took, and goes to the rows that it came from."""

import pytest
from harness import eventually
from harness.recipes import recipe
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels

HOUR = 3_600_000
CLAIM = "UPDATE hotrow_reservation SET state = 'claimed' WHERE pool = 'products' AND id = ? AND state = 'held'"
COUPONS = recipe("stock.md", "[stock.coupons]")


def serve_counts(hotrow, db, shape):
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, total INT, taken INT, sold INT)")
    db.insert("product", [(1, 10, 0, 0)])
    return Pool(hotrow.serve(db.config + PRODUCTS.replace('remaining = "stock"', shape) + 'sold = "sold"'))


def counts(db):
    return db.query("SELECT total, taken, sold FROM product")[0]


def end_holds(db):
    db.execute("UPDATE hotrow_reservation SET time_ms = 0 WHERE state = 'held'")


def test_expiry_after_a_recount_makes_no_units(hotrow, db):
    pool = serve_counts(hotrow, db, 'on_hand = "total"\nheld = "taken"')
    pool.reserve({1: 6}, id="a", hold_ms=HOUR).ok()
    db.execute("DELETE FROM product")
    db.insert("product", [(1, 10, 2, 0)])
    end_holds(db)
    eventually(lambda: pool.state("a") == "expired")
    assert counts(db) == (10, 0, 0)
    assert 'column taken of the row 1 lacks 4 units of the reservation "a"' in pool.instance.log


@pytest.mark.databases("sqlite")
def test_a_release_after_a_recount_makes_no_units(hotrow, db):
    pool = serve_counts(hotrow, db, 'capacity = "total"\nused = "taken"')
    pool.reserve({1: 6}, id="a").ok()
    db.execute("UPDATE product SET taken = 0, sold = 1")
    pool.release("a").ok()
    assert counts(db) == (10, 0, 0)


@pytest.mark.databases("sqlite")
def test_a_hold_whose_units_were_sold_after_a_recount_is_not_confirmed(hotrow, db):
    pool = serve_counts(hotrow, db, 'on_hand = "total"\nheld = "taken"')
    pool.reserve({1: 6}, id="a", hold_ms=HOUR).ok()
    pool.reserve({1: 3}, id="b", hold_ms=HOUR).ok()
    db.execute("UPDATE product SET taken = 0")
    pool.reserve({1: 6}).ok()
    assert pool.confirm("a").problem(409, "sold_out")["items"] == [{"key": 1, "requested": 6, "available": 4}]
    pool.confirm("b").ok()
    assert counts(db) == (1, 0, 9)


@pytest.mark.databases("sqlite")
def test_a_refund_of_an_unknown_id_is_not_found(pool):
    pool.release("mistyped", expect="confirmed").problem(404, "not_found")
    pool.reserve({1: 1}, id="mistyped").ok()


@pytest.mark.databases("mysql", "postgres")
@pytest.mark.parametrize("route", ["confirm", "reserve"])
def test_what_was_reported_as_expired_cannot_be_claimed(pool, db, route):
    pool.reserve({1: 6}, id="a", hold_ms=HOUR).ok()
    with db.transaction() as admin:
        admin.execute("UPDATE product SET stock = stock WHERE id = 1")
        end_holds(db)
        late = pool.confirm("a") if route == "confirm" else pool.reserve({1: 6}, id="a", hold_ms=HOUR)
        assert late.problem(409, "wrong_state")["state"] == "expired"
        assert db.execute(CLAIM, "a") == 0
        assert pool.state("a") == "expired"
    eventually(lambda: stock_levels(db)[1] == 10)
    assert [event["type"] for event in outbox(db)] == ["reservation.held", "reservation.expired"]


@pytest.mark.parametrize("has_key", [True, False])
def test_pools_that_share_a_record_table_delete_only_their_own_rows(hotrow, db, has_key):
    create_products(db, {1: 10})
    db.execute(f"CREATE TABLE sale ({f'id {db.serial_key},' if has_key else ''} kind VARCHAR(9), ref VARCHAR(9))")
    record = 'record = {{ table = "sale", values = {{ kind = "{}", ref = ":id" }} }}\n'.format
    instance = hotrow.serve(
        db.config + "".join(PRODUCTS.replace("products", name) + record(name) for name in ("one", "two", "three"))
    )
    for name in "one", "two", "three":
        Pool(instance, name).reserve({1: 1}, id="o1").ok()
    Pool(instance, "two").release("o1").ok()
    assert sorted(db.column("SELECT kind FROM sale")) == ["one", "three"]
    db.execute("DELETE FROM sale WHERE kind = 'one'")
    Pool(instance, "one").release("o1").ok()
    assert db.column("SELECT kind FROM sale") == ["three"]


def create_coupon(db, user_type="BIGINT"):
    db.execute(
        f"CREATE TABLE coupon (id INT PRIMARY KEY, issued INT, total INT, starts_at {db.datetime},"
        f" ends_at {db.datetime})"
    )
    db.execute(
        f"CREATE TABLE coupon_issue (id {db.serial_key}, coupon_id INT, user_id {user_type},"
        f" issued_at {db.datetime}, note VARCHAR(9))"
    )
    db.insert("coupon", [(1, 1, 10, None, None)])


def serve_coupons(hotrow, db, per_user):
    return Pool(hotrow.serve(db.config + COUPONS.replace("per_user = 1", f"per_user = {per_user}")), "coupons")


def test_a_row_from_before_hotrow_counts_and_stays(hotrow, db):
    create_coupon(db)
    db.insert("coupon_issue (coupon_id, user_id, note)", [(1, 42, "redeemed")])
    pool = serve_coupons(hotrow, db, per_user=1)
    for spelling in 42, "042":
        pool.reserve({1: 1}, user=spelling).problem(409, "limit_reached")
    pool.reserve({1: 1}, user=" 42").problem(422, "rejected")

    pool = serve_coupons(hotrow, db, per_user=3)
    pool.reserve({1: 1}, user=42, id="a").ok()
    db.execute("UPDATE coupon_issue SET note = 'first' WHERE note IS NULL")
    pool.reserve({1: 1}, user=42, id="b", hold_ms=HOUR).ok()
    pool.reserve({1: 1}, user=42).problem(409, "limit_reached")
    pool.confirm("b").ok()
    pool.release("a").ok()
    assert db.column("SELECT note FROM coupon_issue ORDER BY id") == ["redeemed", None]
    pool.release("b").ok()
    assert db.column("SELECT note FROM coupon_issue") == ["redeemed"]


def assert_one_user(hotrow, db, spellings):
    pool = serve_coupons(hotrow, db, per_user=1)
    pool.reserve({1: 1}, user=spellings[0], id="a", hold_ms=HOUR).ok()
    assert {pool.reserve({1: 1}, user=user).code for user in spellings} == {"limit_reached"}
    pool.confirm("a").ok()
    assert {pool.reserve({1: 1}, user=user).code for user in spellings} == {"limit_reached"}
    pool.reserve({1: 1}, user="lee").ok()
    pool.release("a").ok()
    pool.reserve({1: 1}, user=spellings[-1]).ok()


def test_users_are_equal_as_the_record_table_compares_them(hotrow, db):
    create_coupon(db, db.caseless_text)
    assert_one_user(hotrow, db, ["Kim", "kim", *(["KÍM "] if db.kind == "mysql" else [])])


@pytest.mark.databases("postgres")
def test_users_are_equal_under_a_collation_that_is_not_deterministic(hotrow, db):
    db.execute("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
    create_coupon(db, "TEXT COLLATE loose")
    assert_one_user(hotrow, db, ["Kim", "kim", "KÍM"])


@pytest.mark.databases("sqlite")
def test_holds_from_before_the_limit_count_for_their_user(hotrow, db):
    create_coupon(db)
    unlimited = Pool(hotrow.serve(db.config + COUPONS.replace("per_user = 1", "")), "coupons")
    unlimited.reserve({1: 1}, user=42, id="a", hold_ms=HOUR).ok()
    pool = serve_coupons(hotrow, db, per_user=1)
    pool.reserve({1: 1}, user="042").problem(409, "limit_reached")
    pool.release("a").ok()
    pool.reserve({1: 1}, user="042").ok()


@pytest.mark.databases("postgres")
def test_a_release_deletes_one_row_of_a_partitioned_table(hotrow, db):
    create_products(db, {1: 10})
    db.execute("CREATE TABLE sale (n SERIAL, product INT, buyer INT) PARTITION BY LIST (n)")
    for n in 1, 2:
        db.execute(f"CREATE TABLE sale_{n} PARTITION OF sale FOR VALUES IN ({n})")
    record = 'record = { table = "sale", values = { product = ":key", buyer = ":user" } }'
    pool = Pool(hotrow.serve(db.config + PRODUCTS + record))
    for id in "ab":
        pool.reserve({1: 1}, id=id, user=7).ok()
    pool.release("a").ok()
    assert db.value("SELECT COUNT(*) FROM sale") == 1


@pytest.mark.databases("postgres")
def test_a_row_that_a_policy_hides_is_not_taken_for_deleted(hotrow, private_db):
    db = private_db
    create_products(db, {1: 10, 2: 10})
    db.execute("CREATE TABLE sale (ref TEXT)")
    user, url = db.new_user()
    db.execute(f"GRANT ALL ON product, sale TO {user}; GRANT CREATE ON SCHEMA public TO {user}")
    pool = Pool(hotrow.serve(db.config_for(url) + PRODUCTS + 'record = { table = "sale", values = { ref = ":id" } }'))
    pool.reserve({1: 6}, id="a").ok()
    pool.reserve({2: 6}, id="b").ok()
    for table in "product", "sale":
        db.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        assert "row-level security" in pool.release("a").problem(422, "rejected")["detail"]
        db.execute(f"CREATE POLICY reading ON {table} FOR SELECT TO {user} USING (true)")
        db.execute(f"CREATE POLICY updating ON {table} FOR UPDATE TO {user} USING (true)")
    pool.release("a").problem(422, "rejected")
    db.execute(f"CREATE POLICY deleting ON sale FOR DELETE TO {user} USING (true)")
    db.execute("DELETE FROM product WHERE id = 2")
    for id in "ab":
        pool.release(id).ok()
    assert (stock_levels(db), db.column("SELECT ref FROM sale")) == ({1: 10}, [])


@pytest.mark.databases("postgres")
def test_records_that_a_policy_hides_are_not_left_uncounted(hotrow, private_db):
    db = private_db
    create_coupon(db)
    db.insert("coupon_issue (coupon_id, user_id)", [(1, 42)])
    user, url = db.new_user()
    for things in "ALL TABLES IN SCHEMA", "ALL SEQUENCES IN SCHEMA", "SCHEMA":
        db.execute(f"GRANT ALL ON {things} public TO {user}")
    db.execute("ALTER TABLE coupon_issue ENABLE ROW LEVEL SECURITY")
    db.execute("CREATE POLICY inserting ON coupon_issue FOR INSERT WITH CHECK (true)")
    pool = Pool(hotrow.serve(db.config_for(url) + COUPONS), "coupons")
    assert "row-level security" in pool.reserve({1: 1}, user=42).problem(503, "unavailable")["detail"]


def create_soft_deleted(db):
    columns = "id INT PRIMARY KEY, sku VARCHAR(20), stock INT, state VARCHAR(9), deleted_at INT"
    if db.kind == "mysql":
        live = "live INT AS (IF(deleted_at IS NULL, 1, NULL))"
        db.execute(f"CREATE TABLE product ({columns}, {live}, UNIQUE (sku, live))")
    else:
        db.execute(f"CREATE TABLE product ({columns})")
        db.execute("CREATE UNIQUE INDEX live_sku ON product (sku) WHERE deleted_at IS NULL")
    db.insert("product (id, sku, stock, state, deleted_at)", [(1, "tea", 50, "new", 1), (2, "tea", 10, "new", None)])


BY_SKU = 'table = "product"\nkey = "sku"\nwhere = "deleted_at IS NULL"\n'


def test_a_key_that_is_unique_among_live_rows(hotrow, db):
    create_soft_deleted(db)
    db.execute("CREATE TABLE sale (ref VARCHAR(9), sku VARCHAR(20))")
    instance = hotrow.serve(
        f'{db.config}[stock.products]\n{BY_SKU}remaining = "stock"\n'
        'record = { table = "sale", values = { ref = ":id", sku = ":key" } }\n'
        f'[workflows.w]\n{BY_SKU}column = "state"\nactions.list = {{ from = "new", to = "listed" }}'
    )
    pool = Pool(instance)
    assert pool.reserve({"tea": 4}, id="a").ok()["items"] == [{"key": "tea", "quantity": 4}]
    instance.post("/v1/workflows/w/apply", {"key": "tea", "action": "list"}).ok()
    assert instance.get("/v1/workflows/w/events").ok()["events"][0]["subject"] == "tea"
    assert (stock_levels(db), db.column("SELECT sku FROM sale")) == ({1: 50, 2: 6}, ["tea"])

    db.execute("UPDATE product SET deleted_at = 2 WHERE id = 2")
    pool.reserve({"tea": 1}).problem(404, "unknown_key")
    db.insert("product (id, sku, stock, state)", [(3, "tea", 7, "new")])
    assert pool.reserve({"tea": 4}, id="a").ok()["replayed"]
    pool.release("a").ok()
    assert (stock_levels(db), pool.available("tea")) == ({1: 50, 2: 10, 3: 7}, 7)
    assert instance.get("/v1/workflows/w/history", key="tea").ok() == {"state": "new", "transitions": []}


@pytest.mark.databases("sqlite")
def test_a_key_that_two_rows_match_is_rejected(hotrow, db):
    create_soft_deleted(db)
    config = f'{db.config}[stock.products]\n{BY_SKU}remaining = "stock"\n'
    assert "partial index's condition" in hotrow.run("serve", config=config.replace("where", "#")).stderr
    pool = Pool(hotrow.serve(config.replace("deleted_at IS NULL", "stock > 0")))
    assert "more than one row" in pool.reserve({"tea": 1}).problem(422, "rejected")["detail"]
    assert stock_levels(db) == {1: 50, 2: 10}


@pytest.mark.databases("sqlite")
def test_limits_and_holds_outlast_the_coming_and_going_of_soft_deletion(hotrow, db):
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, sku TEXT, stock INT, deleted_at INT)")
    db.insert("product", [(1, "tea", 10, None)])
    config = f'{db.config}[stock.products]\n{BY_SKU}remaining = "stock"\nper_user = 1'
    for id, condition in ("a", ""), ("b", "WHERE deleted_at IS NULL"), ("c", ""):
        db.execute("DROP INDEX IF EXISTS by_sku")
        db.execute(f"CREATE UNIQUE INDEX by_sku ON product (sku) {condition}")
        assert hotrow.run("accept", "stock.products", config=config).returncode == 0
        pool = Pool(hotrow.serve(config))
        pool.reserve({"tea": 1}, id=id, user=id, hold_ms=HOUR).ok()
        pool.reserve({"tea": 1}, user="a").problem(409, "limit_reached")
    for id in "abc":
        pool.release(id).ok()
    assert stock_levels(db) == {1: 10}


@pytest.mark.databases("sqlite")
def test_rows_of_another_kind_do_not_count_and_any_primary_key_will_do(hotrow, db):
    create_products(db, {1: 10})
    key = "id BLOB PRIMARY KEY DEFAULT (randomblob(12))"
    db.execute(f"CREATE TABLE award ({key}, kind TEXT, target INT, owner INT, UNIQUE (kind, target, owner))")
    db.insert("award (kind, target, owner)", [("badge", 1, 42)])
    record = 'record = { table = "award", values = { kind = "coupon", target = ":key", owner = ":user" } }\n'
    Pool(hotrow.serve(db.config + PRODUCTS + record + "per_user = 1")).reserve({1: 1}, id="a", user=42).ok()
    Pool(hotrow.serve(db.config + PRODUCTS + record)).release("a").ok()
    assert db.column("SELECT kind FROM award") == ["badge"]
    Pool(hotrow.serve(db.config + PRODUCTS + record + "per_user = 1")).reserve({1: 1}, user=42).ok()
