import re
import stat
import tomllib
from urllib.parse import urlsplit

import pytest

from harness import Database

SHOP = """
product (id {id}, name VARCHAR(80), price DECIMAL(10, 2), low_stock INT, stock_quantity INT, sale_count INT,
    view_count BIGINT, like_count INT, review_count INT, version INT, updated_at {time}, deleted_at {time},
    starts_at {time})
pms_sku_stock (id {id}, sku_code VARCHAR(64), stock INT, low_stock INT, lock_stock INT)
inventory (store_id INT, sku VARCHAR(40), quantity DECIMAL(12, 4), reserved INT, PRIMARY KEY (store_id, sku))
coupon (code VARCHAR(20) PRIMARY KEY, discount_amount INT, total_quantity INT, issued_quantity INT,
    valid_from {time}, valid_until {time})
"ConcertShow" ("showId" {id}, "seatsBooked" INT, "Capacity" INT)
product_variant (id {id}, in_stock INT, quantity INT)
orders (id {id}, order_status VARCHAR(20), total INT, quantity INT, updated_at {time})
payment (id {id}, state SMALLINT)
order_item (id {id}, product_id INT, quantity INT)
cart_items (id {id}, quantity INT)
stock_movement (id {id}, quantity INT, stock INT)
address (id {id}, city VARCHAR(40), state VARCHAR(40))
message (id {id}, "read" INT, views TEXT, stock_id INT)
hotrow_other (id {id}, stock INT, views INT)
"""

PREFIXED = """
cart_item (it_id {id}, it_name VARCHAR(40), it_stock_qty INT, it_hit INT)
cart_order_line (id {id}, it_id INT, quantity INT)
cart_price_history (id {id}, it_id INT, price INT)
cart_post (wr_id {id}, wr_hit INT, wr_good INT, wr_comment INT)
cart_page (page_id {id}, viewed INT)
cart_notice (id {id}, user_id INT, viewed INT)
cart_link (id_link {id}, id_stock INT, id_view INT)
"""

# Each table with a count has one sign that a plain pool would be wrong, except for `pen`.
DOUBTFUL = """
pen (id {id}, stock INT)
book (id {id}, stock INT)
book_reservations (id {id}, book_id INT)
toy (id {id}, stock INT)
journal (id {id}, subject BIGINT, delta INT, FOREIGN KEY (subject) REFERENCES toy (id))
inventory (id {id}, sku VARCHAR(20), quantity INT)
stock_log (id {id}, sku VARCHAR(20), qty INT)
fares (id {id}, capacity INT, sold INT)
orders (id {id}, reserved_until {time})
order_line (id {id}, order_id INT, fare_id INT, quantity INT)
coupon (id {id}, used INT, usage_limit INT)
coupon_history (id {id}, coupon_id INT)
lamp (id {id}, stock INT, available_stock INT)
shirt (id {id}, stock INT)
shirt_size (id {id}, shirt_id INT, stock INT)
chair (id {id}, stock INT, "allowBackorder" BOOLEAN)
family (id {id}, track_inventory BOOLEAN)
model (id {id}, family_id INT)
shelf (id {id}, model_id INT, stock INT)
"""


def create_tables(db, tables):
    for table in re.split(r"\n(?=\S)", tables.strip()):
        db.execute("CREATE TABLE " + table.format(id=db.serial_key, time=db.datetime))


@pytest.fixture
def shop(db):
    create_tables(db, SHOP)
    return db


def init(hotrow, url, *more, file="hotrow.toml", env=None):
    """The text that it wrote, which `check` has passed."""
    assert hotrow.run("init", "--database", url, *more, env=env).returncode == 0
    assert hotrow.run("check", "--config", file, env=env).returncode == 0
    return (hotrow.folder / file).read_text()


def test_it_proposes_the_likely_columns_and_no_others(hotrow, shop):
    tables = shop.tables()
    text = init(hotrow, shop.url)
    config = tomllib.loads(text)
    assert {name: {**pool, "table": None} for name, pool in config["stock"].items()} == {
        name: {"table": None, "key": "id", **pool}
        for name, pool in {
            "product": {
                "remaining": "stock_quantity",
                "sold": "sale_count",
                "where": "deleted_at IS NULL",
                "touch": "updated_at",
                "version": "version",
            },
            "product_variant": {"remaining": "quantity"},
            "pms_sku_stock": {"on_hand": "stock", "held": "lock_stock"},
            "inventory": {"key": ["store_id", "sku"], "on_hand": "quantity", "held": "reserved"},
            "concert_show": {"key": "showId", "used": "seatsBooked", "capacity": "Capacity"},
            "coupon": {
                "key": "code",
                "used": "issued_quantity",
                "capacity": "total_quantity",
                "opens_at": "valid_from",
                "closes_at": "valid_until",
            },
        }.items()
    }
    assert config["counters"] == {
        "product_view_count": {"table": "product", "key": "id", "column": "view_count"},
        "product_like_count": {"table": "product", "key": "id", "column": "like_count", "floor": 0},
    }
    assert re.findall(r"^# \[workflows\.(\w+)\]", text, re.MULTILINE) == ["orders", "payment"]
    assert "workflows" not in config and shop.tables() == tables


def test_the_result_serves_at_once_and_with_its_workflows_uncommented(hotrow, shop):
    shop.insert("product (id, stock_quantity)", [(1, 5)])
    shop.insert("orders (id, order_status)", [(1, "NEW"), (2, 'PAID "${X}"\n[a]')])
    text = init(hotrow, shop.url)
    served = hotrow.start("serve", "--listen", "127.0.0.1:0").wait_until_listening()
    served.post("/v1/stock/product/reserve", {"id": "a", "items": [{"key": 1}]}).ok()
    served.post("/v1/counters/product_view_count/add", {"key": 1}).ok()
    assert served.stop() == 0
    assert shop.query("SELECT stock_quantity, sale_count, view_count FROM product") == [(4, 1, 1)]

    opened = hotrow.serve(re.sub(r"^# (?=\[workflows|\w+ = (?!\"\$))", "", text, flags=re.MULTILINE))
    opened.post("/v1/workflows/orders/apply", {"key": 1, "action": "example"}).ok()
    assert shop.column("SELECT order_status FROM orders") == ['PAID "${X}"\n[a]'] * 2


@pytest.mark.databases("sqlite")
def test_it_sees_through_the_prefixes_of_tables_and_columns(hotrow, db):
    create_tables(db, PREFIXED)
    config = tomllib.loads(init(hotrow, db.url))
    assert list(config["stock"].values()) == [{"table": "cart_item", "key": "it_id", "remaining": "it_stock_qty"}]
    assert {counter["column"]: counter["table"] for counter in config["counters"].values()} == {
        "it_hit": "cart_item",
        "wr_hit": "cart_post",
        "wr_good": "cart_post",
        "viewed": "cart_page",
    }
    assert len(config["counters"]) == 4


def test_a_pool_that_would_ignore_a_ledger_a_copy_or_a_flag_is_a_comment(hotrow, db):
    create_tables(db, DOUBTFUL)
    text = init(hotrow, db.url)
    assert list(tomllib.loads(text)["stock"]) == ["pen"]
    reasons = {name: reason for reason, name in re.findall(r"Left out: (.*)\n# \[stock\.(\w+)\]", text)}
    for name, reason in {
        "book": '"book_reservations" looks like a ledger',
        "toy": '"journal" looks like a ledger',
        "inventory": '"stock_log" looks like a ledger',
        "fares": '"order_line" looks like a ledger',
        "coupon": '"coupon_history" looks like a ledger',
        "lamp": "looks like a copy",
        "shirt": '"shirt_size" has a count too',
        "shirt_size": '"shirt" has a count too',
        "chair": '"allowBackorder" of table "chair" looks like a flag',
        "shelf": '"track_inventory" of table "family" looks like a flag',
    }.items():
        assert reason in reasons[name]


def test_odd_names_stay_names(hotrow, db):
    names = ['a"b\\c ${HOME}', "x\n[server]\r\x7f#\u2028y", "상품", "재고", "a.b", "a b", "p" * 63]
    for name in names:
        quoted = name.replace('"', '""')
        db.execute(f'CREATE TABLE "{quoted}" ("{quoted}" INT PRIMARY KEY, "Stock Quantity" INT, status INT)')
    db.execute('CREATE TABLE "no\n[key]" (id INT, stock INT)')
    pools = tomllib.loads(init(hotrow, db.url))["stock"]
    assert sorted(pool["table"].replace("$${", "${") for pool in pools.values()) == sorted(names)


@pytest.mark.databases("mysql")
def test_what_check_would_reject_is_a_comment_with_the_mend(hotrow, db):
    db.execute("CREATE TABLE product (id INT PRIMARY KEY, stock INT, hits INT) ENGINE = MyISAM")
    db.execute("CREATE TABLE book (id INT, stock INT)")
    db.execute("CREATE TABLE toy (id INT PRIMARY KEY, stock BOOLEAN)")
    text = init(hotrow, db.url)
    assert set(tomllib.loads(text)) == {"server", "database"}
    assert "ENGINE = InnoDB\n# [stock.product]" in text
    assert re.search(r"unique index on the key's columns.*\n# \[stock.book\]", text)
    assert "toy" not in text


@pytest.mark.databases("sqlite")
def test_counters_are_comments_without_a_redis_server(hotrow, shop, tmp_path):
    text = init(hotrow, shop.url, env={"PATH": str(tmp_path)})
    assert set(tomllib.loads(text)) == {"server", "database", "stock"}
    assert "needs the program redis-server" in text and "# [counters.product_view_count]" in text


def test_an_empty_database_and_a_config_in_another_folder(hotrow, resources, tmp_path):
    resources.enter_context(Database.sqlite(tmp_path / "shop.db"))
    (tmp_path / "etc").mkdir()
    text = init(hotrow, "sqlite:shop.db", "--config", "etc/shop.toml", file="etc/shop.toml")
    assert tomllib.loads(text)["database"] == {"url": "sqlite:../shop.db", "zone": "UTC"}
    assert "# [stock.products]" in text


@pytest.mark.databases("postgres")
def test_a_password_is_kept_private_or_left_in_the_environment(hotrow, db, tmp_path):
    password = urlsplit(db.url).password
    done = hotrow.run("init", "--database", db.url)
    assert "only you may read it" in done.stdout and password not in done.stdout + done.stderr
    assert stat.S_IMODE((tmp_path / "hotrow.toml").stat().st_mode) == 0o600

    url = db.url.replace(f":{password}@", ":${DB_PASSWORD}@")
    text = init(hotrow, url, "--config", "other.toml", file="other.toml", env={"DB_PASSWORD": password})
    assert tomllib.loads(text)["database"] == {"url": url, "zone": "UTC"}


@pytest.mark.databases("sqlite")
def test_it_overwrites_nothing_and_writes_nothing_on_failure(hotrow, db, tmp_path):
    (tmp_path / "mine.toml").write_text("mine")
    (tmp_path / "link.toml").symlink_to("target.toml")
    for url, file, said in [
        (db.url, "mine.toml", "cannot create mine.toml: File exists"),
        (db.url, "link.toml", "cannot create link.toml: File exists"),
        (db.url, "no/such.toml", "cannot create no/such.toml"),
        ("sqlite:absent.db", "new.toml", "--database: cannot use"),
        ("oracle://u:secret@h/d", "new.toml", "--database: it names no database"),
    ]:
        done = hotrow.run("init", "--database", url, "--config", file)
        assert done.returncode == 1 and said in done.stderr and "secret" not in done.stderr
    assert (tmp_path / "mine.toml").read_text() == "mine"
    assert sorted(file.name for file in tmp_path.glob("*.toml")) == ["link.toml", "mine.toml"]
