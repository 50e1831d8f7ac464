"""The intake settings `data` and `release`."""

import pytest
from harness import eventually
from harness.shop import PRODUCTS, Pool, create_products, outbox, stock_levels
from harness.topics import kafka_config

only_sqlite = pytest.mark.databases("sqlite")
POINTERS = 'id = "/orderId", items = "/lines", key = "/key", quantity = "/count", release = "/returned"'
BY_DAY = """
[stock.products]
table = "product"
key = "id"
available = "t.stock - (SELECT TOTAL(units) FROM booking WHERE product = t.id AND day = json_extract(:data, '$.day'))"
write = "INSERT INTO booking SELECT row_key, json_extract(data, '$.day'), taken FROM :lines"
"""


@pytest.fixture
def orders(new_topic):
    return new_topic(1)


@pytest.fixture
def serve(hotrow, db, kafka, orders):
    create_products(db, {1: 5, 2: 5})
    db.execute("CREATE TABLE booking (product INT, day INT, units INT)")

    def start(pool, pointers=POINTERS):
        intake = f'intake = {{ topic = "{orders.name}", group = "{orders.name}", {pointers} }}\n'
        return hotrow.serve(f"{db.config}\n{kafka_config(kafka.url)}{pool}{intake}")

    return start


def order(id, count=1, **fields):
    return {"orderId": id, "lines": [{"key": 1, "count": count}], **fields}


def returned(id, flag=True):
    return {"orderId": id, "returned": flag}


def deliver(topic, messages, total):
    topic.send(messages)
    eventually(lambda: sum(topic.committed()) == total, timeout=120)


def story(db):
    """For each id, the state or the refusal's code of each of its events."""
    found = {}
    for event in outbox(db):
        found.setdefault(event["data"]["id"], []).append(event["data"].get("code", event["data"]["state"]))
    return found


@only_sqlite
def test_a_return_gives_the_units_back_once(serve, db, orders):
    taken = [order("a", 2), order("null", returned=None), order("false", returned=False), order("many", 9)]
    shop = serve(PRODUCTS)
    deliver(orders, taken, 4)
    assert stock_levels(db)[1] == 1
    Pool(shop).reserve({2: 3}, id="http").ok()

    returns = [returned("a"), returned("a", "2030-03-08"), returned("many"), returned("early"), returned("http", 0)]
    deliver(orders, [*returns, {"returned": True}], 10)
    deliver(orders, [*taken, order("early"), *returns], 20)
    assert stock_levels(db) == {1: 3, 2: 5}
    assert story(db) == {
        "a": ["confirmed", "released"],
        "null": ["confirmed"],
        "false": ["confirmed"],
        "many": ["sold_out"],
        "http": ["confirmed", "released"],
        "early": ["released", "wrong_state"],
        f"{orders.name}:0:9": ["invalid_request"],
    }


@only_sqlite
def test_a_return_never_overtakes_its_order(serve, db, orders):
    """Orders for one row with different data need a batch each, and a refusal takes a second request."""
    pairs = [(order(f"day {day}", 9 if day % 5 == 0 else 1, day=day), returned(f"day {day}")) for day in range(20)]
    orders.send(message for pair in pairs for message in pair)
    serve(BY_DAY)
    deliver(orders, [], 40)
    assert story(db) == {f"day {day}": ["confirmed", "released"] if day % 5 else ["sold_out"] for day in range(20)}
    assert db.value("SELECT SUM(units) FROM booking") == 0


@only_sqlite
def test_each_line_has_its_own_data(serve, db, orders):
    def booking(id, *lines):
        return {"orderId": id, "lines": [{"key": key, "count": 5, "when": when} for key, when in lines]}

    monday, tuesday = {"day": 1}, {"day": 2}
    messages = [
        booking("a", (1, monday), (2, tuesday)),
        booking("b", (1, tuesday), (2, monday)),
        booking("full", (2, tuesday)),
        booking("no data", (1, None)),
        booking("one row twice", (1, {"day": 3}), (1, {"day": 4})),
    ]
    shop = serve(BY_DAY, POINTERS + ', data = "/when"')
    deliver(orders, messages + messages, 10)
    assert story(db) == {
        "a": ["confirmed"],
        "b": ["confirmed"],
        "full": ["sold_out"],
        "no data": ["invalid_request"],
        "one row twice": ["invalid_request"],
    }
    assert db.query("SELECT * FROM booking ORDER BY 1, 2") == [(1, 1, 5), (1, 2, 5), (2, 1, 5), (2, 2, 5)]
    reservation = shop.get("/v1/stock/products/reservation", id="a").ok()
    assert ([line["data"] for line in reservation["items"]], reservation["data"]) == ([monday, tuesday], messages[0])


@only_sqlite
def test_release_needs_the_orders_own_id(hotrow, db):
    intake = 'intake = { topic = "orders", key = "/key", release = "/returned" }\n'
    done = hotrow.run("migrate", "--print", config=db.config + kafka_config("127.0.0.1:1") + PRODUCTS + intake)
    assert done.returncode != 0 and "stock.products.intake.id" in done.stderr
