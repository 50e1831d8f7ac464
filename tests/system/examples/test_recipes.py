"""Each recipe on its own schema, judged by its application's formula and not by the recipe's."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

import pytest

from harness import Database, eventually, shared_url
from harness.examples import EXAMPLES
from harness.shop import HOUR_MS, Pool, codes, in_one_batch

RECIPES = EXAMPLES / "recipes"
STAY = {"from": "2040-03-02", "to": "2040-03-05"}
LIVE = "version_id = 0x0fa91ce3e96a4bc2be4bd9ce752c3425"


def assert_two_uses_left(served, name, keys):
    """User 9 has used the coupon, and a user may use it once. The keys share its uses."""
    pool, first, last = Pool(served, name), keys[0], keys[-1]
    assert pool.reserve({first: 1}, id="201", user="9").code == "limit_reached"
    pool.reserve({first: 1}, id="202", user="1").ok()
    assert pool.reserve({last: 1}, id="203", user="1").code == "limit_reached"
    pool.reserve({last: 1}, id="204", user="2").ok()
    assert pool.reserve({first: 1}, id="205", user="3").code == "sold_out"
    pool.release("202").ok()
    pool.reserve({first: 1}, id="206", user="1").ok()


def concert(db, served):
    seats = "SELECT status, seat_ids, total_price FROM concert_reservation WHERE id = ?"
    assert db.query(seats, 101) == [("CANCELED", "[1]", 70000)]
    items = [{"any": {"concert_session_id": 1}, "quantity": 3}]
    served.post("/v1/stock/seats/reserve", {"id": "103", "items": items}).ok()
    assert db.query(seats, 103) == [("CONFIRMED", "[1,2,3]", 180000)]


def gnuboard(db, served):
    db.execute("INSERT INTO g5_shop_cart VALUES (90, 201, 'tea', 'large', '쇼핑', 1, 0)")
    options = Pool(served, "options")
    options.reserve({1: 3}, id="201").ok()
    assert options.available(1) == 7
    db.execute("UPDATE g5_shop_cart SET ct_status = '배송', ct_stock_use = 1 WHERE ct_id = 90")
    db.execute("UPDATE g5_shop_item_option SET io_stock_qty = 7")
    options.release_some("201", {1: 1}).ok()
    assert db.value("SELECT io_stock_qty FROM g5_shop_item_option") == options.available(1) == 8

    served.post("/v1/counters/free_views/add", {"key": 1}).ok()
    for _ in range(2):
        served.post("/v1/counters/free_likes/add", {"key": 1, "user": "kim"}).ok()
    assert served.stop() == 0
    assert db.query("SELECT wr_hit, wr_good FROM g5_write_free") == [(1, 1)]
    assert db.query("SELECT bo_table, wr_id, mb_id FROM g5_board_good") == [("free", 1, "kim")]


def hievents(db, served):
    tickets = Pool(served, "tickets")
    assert tickets.reserve({1: 6, 2: 20}).code == "sold_out"
    tickets.reserve({1: 5, 2: 20}).ok()
    assert tickets.available(1) == tickets.available(2) == 0
    assert [Pool(served, "promotions").reserve({1: 1}).code for _ in range(3)] == ["ok", "ok", "sold_out"]


def opencart(db, served):
    assert_two_uses_left(served, "coupons", [1])
    assert sorted(db.column("SELECT order_id FROM oc_coupon_history")) == [50, 204, 206]
    assert [Pool(served, "options").reserve({1: 6}).code for _ in range(2)] == ["ok", "sold_out"]
    Pool(served).reserve({1: Pool(served).available(1) - 1}).ok()
    assert Pool(served).available(2) == 1
    served.post("/v1/counters/product_views/add", {"key": 1}).ok()
    assert served.stop() == 0
    assert db.query("SELECT product_id, viewed FROM oc_product_viewed") == [(1, 1)]


def prestashop(db, served):
    assert Pool(served).reserve({1: 1}).code == "sold_out"
    db.execute("UPDATE ps_configuration SET value = '1'")
    assert Pool(served).available(3) is None


def qloapps(db, served):
    def book(id, quantity, stay):
        items = [{"any": {"id_product": 1}, "quantity": quantity}]
        return served.post("/v1/stock/rooms/reserve", {"id": id, "items": items, "data": stay}).code

    assert [book("201", 5, STAY), book("202", 4, STAY), book("203", 1, STAY)] == ["sold_out", "ok", "sold_out"]
    assert book("204", 5, {"from": STAY["to"], "to": "2040-03-06"}) == "ok"
    assert book("205", 1, {"from": "2040-06-02", "to": "2040-06-01"}) == "sold_out"


def saleor(db, served):
    db.execute("INSERT INTO discount_vouchercustomer SELECT 0, id, '9' FROM discount_vouchercode WHERE used = 1")
    assert_two_uses_left(served, "vouchers", ["SPRING", "FRIEND"])


def woocommerce(db, served):
    Pool(served).reserve({3: 2}, id="201").ok()
    lookup = "SELECT stock_quantity, stock_status FROM wp_wc_product_meta_lookup WHERE product_id > 1 ORDER BY 1"
    assert db.query(lookup) == [(None, "instock"), (-1, "onbackorder")]
    Pool(served).reserve({1: 1}, id="103", hold_ms=HOUR_MS).ok()
    before = Pool(served).available(1)
    db.execute("UPDATE wp_wc_orders SET status = 'wc-on-hold' WHERE id = 103")
    assert Pool(served).available(1) == before


@dataclass
class Application:
    database: str
    pool: str
    key: Any  # with 10 units left; or a list of 4 free rows, each of which is one unit
    left: str  # the application's formula
    copies: str = "1 = 1"  # true while its other columns agree with that
    unlimited: Any = None  # a key that never sells out
    new_order: str | None = None  # what it saves before it calls hotrow
    data: Callable[[int], Any] | None = None  # by the order's number
    more: Callable[..., object] | None = None  # checks of what only this recipe has


APPLICATIONS = {
    "concert": Application(
        "mysql",
        "seats",
        [1, 2, 3, 4],
        "SELECT COUNT(*) FROM concert_seat WHERE concert_session_id = 1 AND status = 'AVAILABLE'",
        """NOT EXISTS (SELECT 1 FROM concert_seat s LEFT JOIN concert_reservation r
             ON r.status <> 'CANCELED' AND JSON_CONTAINS(r.seat_ids, CONCAT(s.id))
           WHERE CONCAT(s.status) <> COALESCE(r.status, 'AVAILABLE'))""",
        new_order="INSERT INTO concert_reservation (id) VALUES (?)",
        more=concert,
    ),
    "gnuboard": Application(
        "mysql",
        "items",
        "tea",
        """SELECT it_stock_qty - (SELECT SUM(ct_qty) FROM g5_shop_cart
             WHERE ct_stock_use = 0 AND ct_status IN ('주문', '입금', '준비')) FROM g5_shop_item""",
        new_order="INSERT INTO g5_shop_cart VALUES (NULL, ?, 'tea', '', '쇼핑', 1, 0)",
        more=gnuboard,
    ),
    "hievents": Application(
        "postgres",
        "tickets",
        1,
        """SELECT initial_quantity_available - quantity_sold - (SELECT SUM(quantity) FROM order_items
             JOIN orders ON id = order_id WHERE status = 'RESERVED' AND reserved_until > now())
           FROM product_prices WHERE id = 1""",
        "(SELECT used_capacity FROM capacity_assignments) = (SELECT quantity_sold FROM product_prices WHERE id = 1)",
        unlimited=3,
        more=hievents,
    ),
    "magento": Application(
        "mysql",
        "salable",
        "MUG",
        """SELECT quantity + (SELECT SUM(quantity) FROM inventory_reservation WHERE stock_id = 2 AND sku = 'MUG') - 1
           FROM inventory_stock_2 WHERE sku = 'MUG'""",
        """(SELECT SUM(quantity) FROM inventory_stock_2)
           = (SELECT SUM(quantity) FROM inventory_source_item WHERE source_code <> 'outlet')""",
        unlimited="POSTER",
    ),
    "mall": Application(
        "mysql",
        "skus",
        1,
        "SELECT stock - lock_stock FROM pms_sku_stock",
        more=lambda db, served: assert_two_uses_left(served, "coupons", [1]),
    ),
    "opencart": Application(
        "mysql",
        "products",
        2,
        "SELECT quantity FROM oc_product WHERE product_id = 2",
        "(SELECT SUM(quantity * IF(master_id, -1, 1)) FROM oc_product) = 15",
        unlimited=3,
        more=opencart,
    ),
    "oscar": Application(
        "postgres",
        "records",
        1,
        "SELECT num_in_stock - COALESCE(num_allocated, 0) FROM partner_stockrecord WHERE id = 1",
        "(SELECT num_allocated FROM partner_stockrecord WHERE id = 2) IS NULL",
        unlimited=2,
    ),
    "prestashop": Application(
        "mysql",
        "products",
        2,
        "SELECT quantity FROM ps_stock_available WHERE id_stock_available = 2",
        """(SELECT SUM(quantity * IF(id_product_attribute, 1, -1)) FROM ps_stock_available WHERE id_product = 1) = 0
           AND (SELECT MIN(physical_quantity = quantity + reserved_quantity) FROM ps_stock_available)""",
        unlimited=4,
        more=prestashop,
    ),
    "qloapps": Application(
        "mysql",
        "rooms",
        [1, 2, 3, 4],
        """SELECT COUNT(*) FROM qlo_htl_room_information WHERE id NOT IN (SELECT id_room FROM (
             SELECT id_room, date_from, date_to FROM qlo_htl_booking_detail WHERE NOT is_refunded
             UNION SELECT id_room, date_from, date_to FROM qlo_htl_cart_booking_data
             UNION SELECT id_room, date_from, date_to FROM qlo_htl_room_disable_dates) taken
           WHERE date_from < '2040-03-05' AND date_to > '2040-03-02')""",
        data=lambda order: STAY,
        more=qloapps,
    ),
    "saleor": Application(
        "postgres",
        "stocks",
        1,
        """SELECT quantity - (SELECT SUM(quantity_allocated) FROM warehouse_allocation)
             - (SELECT SUM(quantity_reserved) FROM warehouse_reservation WHERE reserved_until > now())
           FROM warehouse_stock WHERE id = 1""",
        """(SELECT SUM(quantity_allocated) FROM warehouse_stock)
           = (SELECT SUM(quantity_allocated) FROM warehouse_allocation)""",
        unlimited=2,
        data=lambda order: {"checkout_line": str(UUID(int=order)), "order_line": str(UUID(int=1000 + order))},
        more=saleor,
    ),
    "shopware": Application(
        "mysql",
        "products",
        str(UUID(int=2)),
        f"SELECT stock FROM product WHERE parent_id IS NOT NULL AND {LIVE}",
        f"""(SELECT MIN(available_stock = stock AND available = (stock > 0 OR is_closeout <=> 0)) FROM product)
            AND (SELECT stock FROM product WHERE NOT {LIVE}) = 99""",
        unlimited=str(UUID(int=3)),
    ),
    "sylius": Application(
        "mysql",
        "variants",
        "CAP",
        "SELECT on_hand - on_hold FROM sylius_product_variant WHERE tracked",
        "(SELECT on_hand = 0 AND on_hold = 0 FROM sylius_product_variant WHERE NOT tracked)",
        unlimited="GUIDE",
        more=lambda db, served: assert_two_uses_left(served, "coupons", ["SPRING"]),
    ),
    "woocommerce": Application(
        "mysql",
        "products",
        1,
        """SELECT meta_value - (SELECT SUM(stock_quantity) FROM wp_wc_reserved_stock JOIN wp_wc_orders ON id = order_id
             WHERE status = 'wc-pending' AND expires > NOW())
           FROM wp_postmeta WHERE post_id = 1 AND meta_key = '_stock'""",
        """(SELECT meta_value FROM wp_postmeta WHERE post_id = 1 AND meta_key = '_stock') + 0
           = (SELECT stock_quantity FROM wp_wc_product_meta_lookup WHERE product_id = 1)""",
        unlimited=2,
        new_order="INSERT INTO wp_wc_orders VALUES (?, 'wc-pending')",
        more=woocommerce,
    ),
}


def create_schema(db, name, rename=lambda text: text):
    for statement in rename((RECIPES / name / "schema.sql").read_text()).split(";\n")[:-1]:
        db.execute(statement)


def init(hotrow, db):
    assert hotrow.run("init", "--database", db.url).returncode == 0
    return (hotrow.folder / "hotrow.toml").read_text()


def sections(config):
    parsed = tomllib.loads(re.sub(r" +-- if \w+", "", config))
    return parsed["stock"], parsed.get("counters")


def test_every_recipe_is_tested_and_listed():
    names = sorted(file.parent.name for file in RECIPES.glob("*/hotrow.toml"))
    assert names == list(APPLICATIONS) == re.findall(r"^\| \[(\w+)\]", (RECIPES / "README.md").read_text(), re.M)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_init_writes_the_recipe_and_the_application_agrees_after_each_step(hotrow, resources, name):
    app = APPLICATIONS[name]
    db = resources.enter_context(Database.fresh(shared_url(app.database)))
    create_schema(db, name)
    recipe = (RECIPES / name / "hotrow.toml").read_text()
    written = init(hotrow, db)
    assert sections(written) == sections(recipe) and "Stop doing: " in written and "Caches that miss" in written
    served = hotrow.serve(recipe, env={"DATABASE_URL": db.url})
    pool = Pool(served, app.pool)
    has_seats = isinstance(app.key, list)
    start = 4 if has_seats else 10
    crowd = range(110, 120)

    def reserve(order, items, **fields):
        return pool.reserve(items, id=str(order), **({"data": app.data(order)} if app.data else {}), **fields)

    def units(first, last):
        return dict.fromkeys(app.key[first:last], 1) if has_seats else {app.key: last - first}

    def assert_taken(count):
        assert db.value(app.left) == start - count
        assert db.value(f"SELECT {app.copies}")
        assert has_seats or pool.available(app.key) == start - count

    for order in (101, 102, 103, *crowd) if app.new_order else ():
        db.execute(app.new_order, order)
    assert_taken(0)
    reserve(101, units(0, 1), hold_ms=HOUR_MS).ok()
    assert_taken(1)
    pool.amend("101", units(0, 3)).ok()
    assert_taken(3)
    pool.amend("101", {app.key[2]: 0} if has_seats else units(0, 2)).ok()
    assert_taken(2)
    pool.extend("101", 2 * HOUR_MS).ok()
    assert_taken(2)
    pool.confirm("101").ok()
    assert_taken(2)
    pool.release_some("101", units(1, 2), expect="confirmed").ok()
    assert_taken(1)

    reserve(102, units(1, start), hold_ms=HOUR_MS).ok()
    assert_taken(start)
    assert reserve(104, units(0, 1)).code == "sold_out"
    pool.extend("102", 1).ok()
    eventually(lambda: db.value(app.left) > 0)
    assert pool.state("102") == "expired"
    assert_taken(1)

    if has_seats:
        assert pool.restock(units(0, 1)).code == "invalid_request"
    else:
        pool.restock({app.key: 5}).ok()
        assert_taken(-4)
        pool.adjust(count={app.key: 7}).ok()
        start = db.value(app.left) + 1
        assert start - 1 == (5 if name == "mall" else 7)  # mall's own column says that others hold two
        assert_taken(1)
    pool.release("101").ok()
    assert_taken(0)

    orders = [partial(reserve, n, units(n % 4, n % 4 + 1), **({"hold_ms": HOUR_MS} if n % 2 else {})) for n in crowd]
    answers = in_one_batch(db, served, orders)
    assert codes(answers) == {"ok": start, "sold_out": len(crowd) - start}
    assert_taken(start)
    in_one_batch(db, served, [partial(pool.release, answer.ok()["id"]) for answer in answers if answer.code == "ok"])
    assert_taken(0)

    if app.unlimited:
        reserve(105, {app.unlimited: 500}).ok()
        assert_taken(0)
    if app.more:
        app.more(db, served)


@pytest.mark.databases("mysql")
def test_init_finds_each_prefix_and_leaves_out_what_does_not_fit(hotrow, db):
    for prefix in ("blog_", "blog_2_"):
        create_schema(db, "woocommerce", lambda text: text.replace("wp_", prefix))
    create_schema(db, "magento", lambda text: re.sub(r"(TABLE|INTO) ", r"\1 m2", text))
    db.execute("DROP TABLE m2cataloginventory_stock_item")
    create_schema(db, "sylius")
    db.execute("ALTER TABLE sylius_order DROP COLUMN state")
    create_schema(db, "prestashop")
    db.execute("ALTER TABLE ps_stock_available DROP COLUMN out_of_stock")

    text = init(hotrow, db)
    pools = {pool["table"]: name for name, pool in tomllib.loads(text)["stock"].items()}
    assert set(pools) == {"blog_postmeta", "blog_2_postmeta", "m2inventory_stock_2", "sylius_product_variant"}
    assert 'table "sylius_order" has no column "state"' in text and "PrestaShop" not in text
    served = hotrow.serve(text)
    assert Pool(served, pools["m2inventory_stock_2"]).available("MUG") == 11
    Pool(served, pools["blog_2_postmeta"]).reserve({1: 3}, id="60").ok()
    assert [Pool(served, pools[f"{prefix}postmeta"]).available(1) for prefix in ("blog_", "blog_2_")] == [10, 7]
    checked = hotrow.run("check")
    assert checked.returncode == 0 and "this user cannot" not in checked.stdout
