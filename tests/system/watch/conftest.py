"""The `shop` fixture: one instance with every feature but Kafka. The `page` fixture: a browser."""

import pytest
from devkit.kafka import MockKafka
from harness.page import Page, start_chromium
from harness.topics import Topic, kafka_config

FEATURES = """
[stock.products]
table = "product"
key = "sku"
remaining = "stock"
include = ["name"]

[counters.views]
table = "product"
key = "sku"
column = "views"
flush_every = "1h"

[workflows.orders]
table = "orders"
key = "id"
column = "status"
actions.cancel = { from = ["placed"], to = "cancelled" }

[jobs.tidy]
every = "36500d"
sql = "UPDATE orders SET status = status"
"""


@pytest.fixture
def features(db):
    """Their config. The product "boots" has 100 units, and order 1 is placed."""
    db.execute("CREATE TABLE product (sku VARCHAR(100) PRIMARY KEY, name VARCHAR(100), stock BIGINT, views INT)")
    db.insert("product", [("boots", "Boots", 100, 0)])
    db.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, status VARCHAR(20))")
    db.insert("orders", [(1, "placed")])
    return FEATURES


@pytest.fixture
def shop(hotrow, db, redis, features):
    return hotrow.serve(db.config + redis.config + features)


@pytest.fixture
def kafka_shop(hotrow, db, redis, features, resources):
    """An instance, its broker, the topic of its orders, and that of its events, which does not exist yet."""
    kafka = resources.enter_context(MockKafka())
    orders, events = Topic(kafka, 1), Topic(kafka, None)
    for topic in (orders, events):
        resources.callback(topic.close)
    wiring = f'publish = {{ topic = "{events.name}" }}\nintake = {{ topic = "{orders.name}", key = "/sku" }}\n'
    config = features.replace("[stock.products]\n", f"[stock.products]\n{wiring}")
    config += "[rooms.sale]\nrate = 1\ncapacity = 1\n[limits.login]\nrate = 1\n"
    return hotrow.serve(db.config + redis.config + kafka_config(kafka.url) + config), kafka, orders, events


@pytest.fixture(scope="session")
def chromium():
    with start_chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """At the end, no script may have failed or been blocked."""
    yield Page(chromium)
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if entry["source"] != "network"] == []
