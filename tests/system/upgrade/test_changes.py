"""The config or the schema changes under what hotrow has stored."""

import pytest
from harness import eventually
from harness.shop import PRODUCTS, Pool, create_products, stock_levels

on_sqlite = pytest.mark.databases("sqlite")
HOUR = 3_600_000
TWO_COLUMNS = PRODUCTS.replace('remaining = "stock"', 'on_hand = "stock"\nheld = "held"')
GOODS = PRODUCTS.replace("products", "goods")
ORDERS = '[workflows.orders]\ntable = "product"\nkey = "id"\ncolumn = "state"\nactions.pay = { from = "a", to = "b" }\n'


@pytest.fixture
def shop(db):
    for table in "product", "other":
        db.execute(f"CREATE TABLE {table} (id INT PRIMARY KEY, code INT UNIQUE, stock INT, held INT, state VARCHAR(9))")
        db.insert(table, [(1, 2, 10, 0, "a")])
    db.execute("CREATE TABLE sale (ref VARCHAR(40))")


def refusal(hotrow, config):
    """What both `check` and `serve` say, neither of which may succeed."""
    checked, served = hotrow.run("check", config=config), hotrow.run("serve", config=config)
    assert (checked.returncode, served.returncode) == (1, 1)
    assert served.stderr.strip().partition("; ")[2] in checked.stdout
    return served.stderr


def test_another_shape_is_refused_until_the_holds_have_ended(hotrow, db, shop):
    old = Pool(hotrow.serve(db.config + TWO_COLUMNS))
    old.reserve({1: 6}, id="a", hold_ms=HOUR).ok()
    said = refusal(hotrow, db.config + PRODUCTS)
    assert "its open holds would mean something else" in said and 'held was "held" and is not set' in said
    old.confirm("a").ok()

    new = Pool(hotrow.serve(db.config + PRODUCTS))
    assert "restart it" in old.reserve({1: 1}, hold_ms=HOUR).problem(503, "unavailable")["detail"]
    new.release("a").ok()
    assert db.query("SELECT stock, held FROM product") == [(10, 0)]


@on_sqlite
def test_a_sale_is_never_released_into_other_rows_or_columns(hotrow, db, shop):
    Pool(hotrow.serve(db.config + PRODUCTS)).reserve({1: 6}, id="a").ok()
    for changed in [
        PRODUCTS.replace('"product"', '"other"'),
        PRODUCTS.replace('"id"', '"code"'),
        PRODUCTS.replace('"stock"', '"held"'),
        PRODUCTS + 'sold = "held"',
        PRODUCTS + 'record = { table = "sale", values = { ref = ":id" } }',
    ]:
        assert "confirmed reservations" in refusal(hotrow, db.config + changed)
    harmless = PRODUCTS.replace('"product"', '"main.PRODUCT"') + 'where = "held = 0"\nper_user = 1\ninclude = "code"'
    Pool(hotrow.serve(db.config + harmless)).release("a").ok()


@on_sqlite
def test_a_column_that_was_only_renamed_can_be_accepted(hotrow, db, shop):
    Pool(hotrow.serve(db.config + PRODUCTS)).reserve({1: 6}, id="a", hold_ms=HOUR).ok()
    db.execute("ALTER TABLE product RENAME COLUMN stock TO units")
    config = db.config + PRODUCTS.replace('"stock"', '"units"')
    assert "`hotrow accept stock.products`" in refusal(hotrow, config)
    assert hotrow.run("accept", "stock.products", config=config).returncode == 0
    Pool(hotrow.serve(config)).release("a").ok()
    assert db.value("SELECT units FROM product") == 10


def test_a_renamed_pool_keeps_its_holds_ids_limits_and_events(hotrow, db, shop):
    old = Pool(hotrow.serve(db.config + PRODUCTS + "per_user = 3"))
    old.reserve({1: 3}, id="sold", user="kim").ok()
    old.reserve({1: 2}, id="held", user="lee", hold_ms=HOUR).ok()
    config = db.config + GOODS + "per_user = 3"
    said = refusal(hotrow, config)
    assert all(f"`hotrow {command}`" in said for command in ["rename stock.products stock.goods", "accept stock.goods"])
    assert "open holds" in hotrow.run("retire", "stock.products", config=config).stderr
    assert hotrow.run("rename", "stock.products", "stock.goods", config=config).returncode == 0

    old.reserve({1: 1}, user="park").problem(503, "unavailable")
    new = Pool(hotrow.serve(config), "goods")
    assert new.reserve({1: 3}, id="sold", user="kim").ok()["replayed"]
    new.reserve({1: 1}, user="kim").problem(409, "limit_reached")
    db.execute("UPDATE hotrow_reservation SET time_ms = 0 WHERE state = 'held'")
    eventually(lambda: stock_levels(db) == {1: 7})
    assert [event["id"] for event in new.instance.get("/v1/stock/goods/events").ok()["events"]] == ["1", "2", "3"]


@on_sqlite
@pytest.mark.parametrize("command", [("retire", "stock.products"), ("accept", "stock.goods")])
def test_a_new_pool_may_take_the_table_of_a_retired_one_or_share_it(hotrow, db, shop, command):
    old = Pool(hotrow.serve(db.config + PRODUCTS))
    old.reserve({1: 3}, id="a").ok()
    hotrow.serve(db.config + GOODS.replace("goods", "elsewhere").replace('"product"', '"other"'))
    refusal(hotrow, db.config + GOODS)
    assert hotrow.run(*command, config=db.config + GOODS).returncode == 0
    Pool(hotrow.serve(db.config + GOODS), "goods").reserve({1: 1}).ok()
    assert old.reserve({1: 1}).code == ("ok" if command[0] == "accept" else "unavailable")
    assert old.state("a") == "confirmed"
    assert hotrow.run("check", config=db.config + PRODUCTS).returncode == (0 if command[0] == "accept" else 1)


@on_sqlite
def test_a_workflow_keeps_its_history_to_its_table(hotrow, db, shop):
    payment = {"key": 1, "action": "pay", "id": "click"}
    hotrow.serve(db.config + ORDERS).post("/v1/workflows/orders/apply", payment).ok()
    assert "history" in refusal(hotrow, db.config + ORDERS.replace('"product"', '"other"'))
    renamed = db.config + ORDERS.replace("orders", "sales")
    assert "hotrow rename workflows.orders workflows.sales" in refusal(hotrow, renamed)
    assert hotrow.run("rename", "workflows.orders", "workflows.sales", config=renamed).returncode == 0
    assert hotrow.serve(renamed).post("/v1/workflows/sales/apply", payment).ok()["replayed"]


@on_sqlite
def test_the_commands_refuse_a_wrong_name(hotrow, db, shop):
    config = db.config + PRODUCTS + GOODS
    hotrow.serve(config)
    for arguments, complaint in [
        (["retire", "products"], "write stock.NAME"),
        (["retire", "stock.product"], 'did you mean "stock.products"'),
        (["accept", "stock.good"], 'did you mean "goods"'),
        (["rename", "stock.products", "stock.goods"], "has this name already"),
        (["rename", "stock.products", "counters.goods"], "another kind"),
        (["rename", "stock.products", "stock.a'b"], "cannot be a name"),
    ]:
        done = hotrow.run(*arguments, config=config)
        assert done.returncode == 1 and complaint in done.stderr


@pytest.mark.databases("mysql")
def test_a_key_column_that_is_converted_is_bound_again(hotrow, db):
    db.execute("CREATE TABLE product (id VARCHAR(20) CHARACTER SET utf8mb3 PRIMARY KEY, stock INT)")
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    db.execute("ALTER TABLE product MODIFY id VARCHAR(20) CHARACTER SET utf8mb4")
    db.insert("product", [("tea😀", 5)])
    eventually(lambda: pool.reserve({"tea😀": 1}).code == "ok", timeout=15)
    assert stock_levels(db) == {"tea😀": 4}


def test_a_pool_stops_while_its_table_no_longer_fits(hotrow, db):
    db.execute("CREATE TABLE product (id INT NOT NULL, stock INT)")
    db.execute("CREATE UNIQUE INDEX by_id ON product (id)")
    db.insert("product", [(1, 10)])
    pool = Pool(hotrow.serve(db.config + PRODUCTS))
    db.execute("DROP INDEX by_id" + (" ON product" if db.kind == "mysql" else ""))
    eventually(lambda: "validation fails: stock.products.key: the key is not unique" in pool.instance.log, timeout=15)
    assert "not unique" in pool.reserve({1: 1}).problem(503, "unavailable")["detail"]
    db.execute("CREATE UNIQUE INDEX again ON product (id)")
    eventually(lambda: pool.reserve({1: 1}).code == "ok")


@on_sqlite
def test_creating_the_tables_is_logged(hotrow, db):
    create_products(db, {1: 10})
    assert "creating the hotrow_ tables" in hotrow.serve(db.config + PRODUCTS).log
    assert "creating" not in hotrow.serve(db.config + PRODUCTS).log


@pytest.mark.databases("mysql", "postgres")
def test_the_tables_can_live_in_a_schema_of_their_own(hotrow, private_db):
    db = private_db
    create_products(db, {1: 10})
    config = db.config + 'schema = "own"\n' + PRODUCTS
    pool = Pool(hotrow.serve(config))
    pool.reserve({1: 4}, id="a", hold_ms=HOUR).ok()
    assert db.execute("UPDATE own.hotrow_reservation SET state = 'claimed' WHERE id = 'a' AND state = 'held'") == 1
    eventually(lambda: len(pool.instance.get("/v1/stock/products/events").ok()["events"]) == 2)
    assert db.tables() == ["product"]
    assert hotrow.run("check", config=config).returncode == 0

    for moved in db.config + PRODUCTS, config.replace('"own"', '"elsewhere"'):
        assert "tables are in \"own\"" in refusal(hotrow, moved)
    db.execute("CREATE SCHEMA neighbour")
    db.execute("CREATE TABLE neighbour.product (id INT PRIMARY KEY, stock INT)")
    assert "a schema of its own" in refusal(hotrow, config.replace('"product"', '"neighbour.product"'))


@pytest.mark.databases("postgres")
def test_tables_beside_the_users_are_not_left_behind(hotrow, db):
    assert hotrow.run("migrate", config=db.config).returncode == 0
    assert "tables are beside yours" in refusal(hotrow, db.config + 'schema = "own"')
